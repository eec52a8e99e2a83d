"""The command as a real process, in the surroundings that users give it."""

import json
import os
import subprocess
import sys
from importlib.metadata import version

import pytest

from housecall.store import open_store
from tests.reports.samples import slow_price

HOUSECALL = [sys.executable, "-m", "housecall"]


def run(*arguments, **variables):
    inherited = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    return subprocess.run([*HOUSECALL, *map(str, arguments)], env=inherited | variables, capture_output=True)


@pytest.fixture
def stored(home):
    with open_store(home) as store:
        store.runs.add(slow_price(warnings=("größe 支付",)), None)


@pytest.mark.parametrize("command", ["", "diagnose", "runs delete"])
def test_help_imports_nothing_heavy(command):
    result = run(*command.split(), "--help", PYTHONPROFILEIMPORTTIME="1")
    imported = {line.split("|")[-1].strip().split(".")[0] for line in result.stderr.decode().splitlines()}
    assert result.stdout.startswith(f"Usage: housecall {command}".encode())
    assert "typer" in imported
    assert not imported & {"polars", "numpy", "pydantic", "sqlalchemy", "jinja2", "rich", "yaml"}


def test_the_version_is_the_installed_one():
    assert run("--version").stdout.decode().strip() == f"housecall {version('housecall')}"


@pytest.mark.parametrize("closed", ["stdout", "stderr"])
def test_a_closed_pipe_gives_no_traceback(stored, closed):
    reading, writing = os.pipe()
    os.close(reading)
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, closed: writing}
    result = subprocess.run([*HOUSECALL, "show", "last", "--json"], **streams)
    os.close(writing)
    if closed == "stdout":
        assert (result.returncode, result.stderr) == (141, b"")
    else:
        assert (result.returncode, json.loads(result.stdout)["verdict"]) == (0, "cause_found")


def test_an_ascii_terminal_still_gets_the_report(stored):
    result = run("show", "last", PYTHONIOENCODING="ascii")
    assert result.returncode == 0
    assert rb"gr\xf6\xdfe" in result.stdout
    assert result.stdout.isascii()


def test_no_color_is_respected(stored):
    assert b"31m" in run("show", "last", FORCE_COLOR="1", TERM="xterm").stdout
    assert b"31m" not in run("show", "last", FORCE_COLOR="1", TERM="xterm", NO_COLOR="1").stdout


def test_a_real_run_can_be_brought_back_and_replayed(tmp_path):
    bundle = tmp_path / "incident"
    bundle.mkdir()
    rows = [
        f"2025-03-04T03:{minute:02}:00Z,{service},latency_ms,{(late if minute >= 30 else 20) + minute % 3}"
        for minute in range(40)
        for service, late in (("price", 900), ("stock", 20))
    ]
    (bundle / "metrics.csv").write_text("\n".join(["time,service,metric,value", *rows]))
    first, missing = map(json.loads, run("diagnose", bundle, tmp_path / "missing", "--json").stdout.splitlines())
    assert first["causes"][0]["component"] == "price"
    assert list(missing) == ["error"]

    assert json.loads(run("show", first["id"], "--json", "--bundle", tmp_path / "replay.zip").stdout) == first
    assert json.loads(run("diagnose", tmp_path / "replay.zip", "--json").stdout)["causes"] == first["causes"]
