import json

import numpy as np
import pytest
from typer.testing import CliRunner

from housecall.cli import app
from tests.estates import Estate

SECRET = "hunter2-Zx81qq"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def full(tmp_path):
    estate = Estate(tmp_path / "full", days=1).add("db", "disk_used_ratio", 0.95, path=f"nfs://me:{SECRET}@filer/a")
    estate.log("db", "ready", np.arange(0, 24, 0.5))
    return estate.log("db", f"cannot reach postgres://me:{SECRET}@peer/a", [0, 0.1, 0.2, 0.3], "error").write()


def test_json_has_a_line_for_each_bundle_and_marks_what_is_new(full, tmp_path):
    result = run("inspect", full, tmp_path / "missing", full, "--json")

    first, bad, again = lines(result)
    assert (result.exit_code, list(bad)) == (2, ["error"])
    assert first["findings"][0].keys() >= {"id", "component", "summary", "severity", "evidence"}
    assert [[one["new"] for one in report["findings"]] for report in (first, again)] == [[True, True], [False, False]]


def test_a_run_is_stored_without_its_secrets_and_replays(full, tmp_path, home):
    (report,) = lines(run("inspect", full, "--json"))
    shown = run("show", "last", "-v", "--bundle", tmp_path / "again.zip", "--html", tmp_path / "page.html")
    (again,) = lines(run("inspect", tmp_path / "again.zip", "--json"))

    assert [one["summary"] for one in again["findings"]] == [one["summary"] for one in report["findings"]]
    assert "95% used" in shown.stdout
    assert SECRET not in shown.output + (tmp_path / "page.html").read_text()
    assert SECRET.encode() not in (home / "housecall.db").read_bytes()


def test_findings_are_listed_dismissed_snoozed_and_reopened(full):
    run("inspect", full)
    disk, log = (one["id"] for one in lines(run("findings", "--json")))

    assert "is dismissed" in run("findings", "dismiss", disk).stdout
    assert "snoozed until" in run("findings", "snooze", log, "--for", "2d").stdout
    assert lines(run("findings", "list", "--json")) == []
    assert [one["status"] for one in lines(run("findings", "--all", "--json"))] == ["dismissed", "snoozed"]
    assert "dismissed or snoozed" in run("inspect", full).stdout
    run("findings", "reopen", disk)
    assert disk in run("findings").stdout
    for wrong in (["dismiss", "zz"], ["snooze", disk, "--for", "soon"], ["snooze", disk, "--for", "0s"]):
        assert run("findings", *wrong).exit_code == 2


def test_quiet_prints_only_news(full):
    assert ["NEW" in run("inspect", full, "--quiet").output, run("inspect", full, "--quiet").stdout] == [True, ""]
    assert run("inspect", full, full, "--quiet").output == ""


def test_with_no_bundle_and_no_configuration_it_says_what_to_do():
    result = run("inspect")

    assert (result.exit_code, "housecall init" in result.stderr) == (2, True)
