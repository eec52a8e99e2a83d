import json
from datetime import UTC, datetime, timedelta

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.store import open_store
from tests.reports.samples import saying, slow_price


def housecall(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def listed():
    return [json.loads(line)["id"] for line in housecall("runs", "--json").stdout.splitlines()]


@pytest.fixture
def stored(home):
    now = datetime.now(UTC)
    with open_store(home) as store:
        store.runs.add(slow_price(id="aa11", created_at=now - timedelta(days=40)), b"PK\r\n\xff")
        store.runs.add(slow_price(id="bb22", created_at=now, verdict="inconclusive"), None)


def test_a_run_comes_back_by_prefix_or_as_the_last(stored):
    assert housecall("show", "a").stdout.startswith("CAUSE FOUND  price")
    assert json.loads(housecall("show", "last", "--json").stdout)["id"] == "bb22"
    assert housecall("show", "a", "--html", "-").stdout.startswith("<!DOCTYPE html>")


def test_an_unknown_run_is_bad_input(stored):
    result = housecall("show", "cc")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "No stored run starts with 'cc'" in result.stderr


def test_what_a_run_read_can_be_saved_or_piped(stored, tmp_path):
    housecall("show", "aa", "--bundle", tmp_path / "replay.zip")
    assert (tmp_path / "replay.zip").read_bytes() == b"PK\r\n\xff"
    assert (tmp_path / "replay.zip").stat().st_mode & 0o777 == 0o600
    assert housecall("show", "aa", "--bundle", "-").stdout_bytes == b"PK\r\n\xff"


def test_a_run_without_a_bundle_writes_no_empty_zip(stored, tmp_path):
    result = housecall("show", "bb", "--bundle", tmp_path / "replay.zip")
    assert "stored without its bundle" in result.stderr
    assert not (tmp_path / "replay.zip").exists()


def test_the_listing_is_newest_first_and_names_no_lead(stored):
    _, newer, older = housecall("runs").stdout.splitlines()
    assert newer.startswith("bb22")
    assert newer.endswith("inconclusive")
    assert "  price spends 812 ms" in older
    assert len(older) <= 80


def test_a_listing_that_is_cut_says_so(stored):
    result = housecall("runs", "--limit", "1", "--json")
    assert len(result.stdout.splitlines()) == 1
    assert "older runs" in result.stderr


def test_a_listing_shows_users_text_as_text(home):
    with open_store(home) as store:
        store.runs.add(saying("[b]\x1b[2J\n"))
    assert r"[b]\x1b[2J" in housecall("runs").stdout.splitlines()[1]


def test_an_empty_home_lists_nothing_and_is_no_error():
    result = housecall("runs", "--json")
    assert (result.exit_code, result.stdout) == (0, "")


def test_runs_are_deleted_by_age_or_by_id(stored):
    assert housecall("runs", "delete", "--older-than", "30d").stdout == "Deleted 1 run.\n"
    assert listed() == ["bb22"]
    assert json.loads(housecall("runs", "delete", "bb", "--json").stdout) == {"deleted": 1}
    assert listed() == []


@pytest.mark.parametrize(
    "arguments", [[], ["aa", "--older-than", "1d"], ["--older-than", "soon"], ["--older-than", "6m"], ["aa", "zz"]]
)
def test_a_doubtful_request_deletes_nothing(stored, arguments):
    assert housecall("runs", "delete", *arguments).exit_code == 2
    assert listed() == ["bb22", "aa11"]
