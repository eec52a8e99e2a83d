"""The command's conventions. The diagnosis itself is scripted, except where a test says otherwise."""

import json
from datetime import UTC, datetime

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.core.errors import BundleError
from tests.reports.samples import slow_price


class Panic(BaseException):
    pass


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """Each call's options. A bundle's name says how its diagnosis ends."""
    calls = []
    failures = {
        "bad": BundleError("holds nothing to analyse"),
        "bug": KeyError("postgres://app:hunter2secret@db/shop \x1b[2J"),
        "panic": Panic("out of bounds"),
        "interrupt": KeyboardInterrupt(),
    }

    def diagnose(bundle, *, progress, **options):
        calls.append(options)
        progress("reading")
        if bundle in failures:
            raise failures[bundle]
        return slow_price(id=f"run-{bundle}", bundle=bundle, warnings=("the clock of web is 3 s ahead",))

    monkeypatch.setattr("housecall.api.diagnose", diagnose)
    monkeypatch.chdir(tmp_path)
    return calls


def diagnose(*arguments):
    return CliRunner().invoke(app, ["diagnose", *arguments], catch_exceptions=False)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_one_bundle_gives_one_screen(asked):
    result = diagnose("a")
    assert result.exit_code == 0
    assert result.stdout.startswith("CAUSE FOUND  price\n")
    assert len(result.stdout.splitlines()) <= 23 < len(diagnose("a", "--verbose").stdout.splitlines())


def test_json_stands_alone_and_warnings_go_to_standard_error(asked):
    result = diagnose("a", "b", "--json")
    assert [line["id"] for line in lines(result)] == ["run-a", "run-b"]
    assert "warning: a: the clock of web is 3 s ahead" in result.stderr
    assert "warning: b: commands.json: failed" in result.stderr


@pytest.mark.parametrize("broken", ["bad", "bug", "panic"])
def test_a_broken_bundle_keeps_its_place_and_the_rest_still_run(asked, broken):
    result = diagnose("a", broken, "b", "--json")
    first, error, last = lines(result)
    assert (first["id"], list(error), last["id"]) == ("run-a", ["error"], "run-b")
    assert error["error"].startswith(f"{broken}: ")
    assert result.exit_code == 2


def test_without_json_an_error_goes_to_standard_error_alone(asked):
    result = diagnose("bad")
    assert (result.exit_code, result.stdout, result.stderr) == (2, "", "error: bad: holds nothing to analyse\n")


def test_an_unset_variable_does_not_mean_the_current_folder(asked):
    assert lines(diagnose("", "--json")) == [{"error": "A bundle's name is empty."}]


def test_a_bug_is_placed_but_spills_no_secret_or_traceback(asked):
    result = diagnose("bug", "--json")
    assert "Unexpected KeyError at housecall" in result.stderr
    for spilt in ("hunter2secret", "Traceback", "\x1b"):
        assert spilt not in result.stdout + result.stderr


def test_ctrl_c_stops_at_once_and_keeps_what_was_finished(asked):
    result = diagnose("a", "interrupt", "b", "--json")
    assert (result.exit_code, [line["id"] for line in lines(result)]) == (130, ["run-a"])


def test_the_options_reach_the_diagnosis(asked):
    diagnose("a", "--at", "2025-03-04T11:12:00+08:00", "--service", "web", "--namespace", "shop")
    (given,) = ({name: value for name, value in call.items() if value is not None} for call in asked)
    assert given == {
        "at": datetime(2025, 3, 4, 3, 12, tzinfo=UTC),
        "service": "web",
        "namespace": "shop",
        "use_model": True,
    }


def test_files_are_written_beside_the_terminal_view(asked, tmp_path):
    result = diagnose("a", "--markdown", "r.md", "--html", "r.html")
    assert result.stdout.startswith("CAUSE FOUND")
    assert (tmp_path / "r.md").read_text(encoding="utf-8").startswith("# Cause found")
    assert (tmp_path / "r.html").read_text(encoding="utf-8").startswith("<!DOCTYPE html>")


def test_a_dash_takes_standard_output_for_itself(asked):
    result = diagnose("a", "b", "--markdown", "-")
    assert result.stdout.count("# Cause found") == 2
    assert "CAUSE FOUND" not in result.stdout


def test_several_bundles_get_a_file_each(asked, tmp_path):
    result = diagnose("a", "bad", "b", "--html", "r.html")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["r-1.html", "r-3.html"]
    assert "run-b" in (tmp_path / "r-3.html").read_text(encoding="utf-8")
    assert "Wrote r-3.html" in result.stderr


def test_a_file_that_cannot_be_written_does_not_cost_the_result(asked, tmp_path):
    (tmp_path / "r-1.md").mkdir()
    result = diagnose("a", "b", "--json", "--markdown", "r.md")
    assert [line["id"] for line in lines(result)] == ["run-a", "run-b"]
    assert "Cannot write r-1.md" in result.stderr
    assert result.exit_code == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--at", "teatime"], "--at: 'teatime' is not a time"),
        (["--at", "3:12"], '--at needs a date too: --at "20'),
        (["--json", "--markdown", "-"], "would share standard output"),
        (["b", "--html", "-"], "takes one bundle"),
        (["--html", "missing/r.html"], "there is no folder missing"),
        (["--html", "."], "is a folder"),
        (["--html", "r", "--markdown", "./r"], "different file"),
        (["--jsno"], "No such option"),
    ],
)
def test_bad_usage_is_refused_before_any_work(asked, arguments, message):
    result = diagnose("a", *arguments)
    assert (result.exit_code, result.stdout, asked) == (2, "", [])
    assert message in result.stderr
