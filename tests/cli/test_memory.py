import json

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from housecall.store import open_store
from tests.memory.runs import row


def memory(*arguments):
    return CliRunner().invoke(app, ["memory", *map(str, arguments)], catch_exceptions=False)


def objects(*arguments):
    return [json.loads(line) for line in memory(*arguments, "--json").stdout.splitlines()]


@pytest.fixture
def written(tmp_path):
    def write(*rows):
        file = tmp_path / "runs.jsonl"
        file.write_text("".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in rows))
        return file

    return write


def test_malformed_rows_are_reported_by_line_and_the_others_kept(written):
    result = memory("add", written(row(id="a"), "", "{oops", row(success="maybe"), row(id="b")), "--json")

    said = json.loads(result.stdout)
    assert (result.exit_code, said["added"], said["merged"]) == (2, 2, 1)
    assert [each["line"] for each in said["rejected"]] == [3, 4]
    assert "line 4: success" in result.stderr
    assert [each["trajectory_id"] for each in objects("search", "--task", "free disk space")] == ["a"]


def test_a_missing_file_does_not_cost_the_next(written, tmp_path):
    result = memory("add", tmp_path / "none.jsonl", written(row(producer=None)), "--producer", "bob")

    assert (result.exit_code, result.stdout) == (2, "Added 1 run.\n")
    assert "none.jsonl: No such file" in result.stderr


def test_an_agent_searches_midway_and_reports_how_it_went(written):
    memory("add", written(row()))

    steps = written({"observation": "disk 99% full", "action": "du -sh /var/*"})
    (hit,) = objects("search", "--task", "free disk space", "--steps", steps, "--observation", "9G /var/log")

    assert hit["steps"][0]["action"] == "logrotate --force"
    assert objects("report", hit["receipt"], "--failure") == [{"counted": 1}]
    assert objects("stats")[0]["producers"][0]["standing"] is not None
    assert objects("train")[0]["kept"] is False


def test_an_unrelated_task_prints_nothing_and_is_no_error(written):
    memory("add", written(row()))

    result = memory("search", "--task", "bake a cake", "--json")

    assert (result.exit_code, result.stdout) == (0, "")


def test_a_shown_run_can_be_added_to_another_space(written, home):
    memory("add", written(row(id="a")))
    (home / "housecall.yaml").write_text("memory: {space: shop}")
    assert objects("list") == []

    memory("add", written(*objects("show", "a", "--space", "default")))

    assert [(each["id"], each["length"]) for each in objects("list")] == [("a", 3)]
    assert memory("rebuild").stdout == "Indexed 3 steps of 1 run.\n"


def test_deleting_says_when_a_run_stays_and_is_audited(written, home):
    memory("add", written(row(id="a"), row(id="b", producer="bob")))

    assert "stays, as b by bob" in memory("delete", "a").stderr
    assert objects("delete", "--producer", "bob") == [{"deleted": 1}]
    with open_store(home) as store:
        assert [each.target for each in store.access.audit().items] == ["default/bob/*", "default/*/a"]


@pytest.mark.parametrize("command", [["search", "--task", "disk space"], ["list"], ["show", "a"], ["stats"]])
def test_a_producers_text_cannot_drive_the_terminal(written, command):
    planted = "disk space \x1b[2J [bold]"
    memory("add", written(row(planted, [(planted, planted)], id="a", producer=planted)))

    shown = memory(*command).stdout

    assert "\x1b" not in shown
    assert r"\x1b[2J [bold]" in shown
