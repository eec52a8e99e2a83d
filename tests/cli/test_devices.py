"""`devices`, `actions`, and devices in `doctor`."""

import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from housecall.cli import app
from tests.servers.process import HOST, free_ports

EXAMPLE = Path(__file__).parents[2] / "examples" / "devices"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


@pytest.fixture
def estate(home):
    shutil.copytree(EXAMPLE, home, dirs_exist_ok=True)
    return home


def test_an_empty_home_says_how_to_begin():
    for command in ("list", "check"):
        result = run("devices", command, "--json")
        assert (result.exit_code, result.stdout, "docs/devices.md" in result.stderr) == (0, "", True)
    assert "host.restart-service" in run("actions", "list").stdout


def test_the_example_is_listed_shown_and_checked(estate):
    [device] = lines(run("devices", "list", "--json"))
    assert (device["name"], device["connections"], device["actions"]["release.switch"]) == ("here", ["shell"], ["cli"])
    assert "release.switch" in run("devices", "list").stdout
    assert {each["name"].split(".")[0] for each in lines(run("actions", "list", "--device", "here", "--json"))} == {
        "host",
        "release",
    }
    shown = run("actions", "show", "release.switch").stdout
    assert "Undo     release.switch folder={folder} version={before.version}" in shown
    assert [each["ok"] for each in lines(run("actions", "check", "--json"))] == [True]
    assert [(each["name"], each["ok"]) for each in lines(run("doctor", "--json"))] == [("device here: shell", True)]


def test_doctor_names_a_dead_device_a_misspelt_one_and_a_bad_action(estate):
    dead = f"{{http: {{url: 'http://{HOST}:{free_ports()[0]}', bearer_token: t0p-Secret-77}}}}"
    (estate / "housecall.yaml").write_text(f"devices:\n  api: {dead}\n  web: {{shel: local}}\n")
    (estate / "actions" / "bad.yaml").write_text("format: 1\nactions:\n  a: {descripton: x}\n")
    result = run("doctor", "--json")
    assert result.exit_code == 1
    assert [each["name"] for each in lines(result)] == ["device api: http", "device web", "actions"]
    assert "bad.yaml, line 3" in lines(result)[2]["detail"]
    assert run("actions", "check", estate / "actions" / "bad.yaml").exit_code == 1
    listed = run("devices", "list", "--json")
    assert ("t0p-Secret" in listed.output, listed.stderr.count("warning:")) == (False, 2)


@pytest.mark.parametrize("command", ["devices check hera", "actions list --device hera", "actions show release.swich"])
def test_an_unknown_name_is_bad_input(estate, command):
    result = run(*command.split())
    assert (result.exit_code, "did you mean" in result.stderr) == (2, True)
