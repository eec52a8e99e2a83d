"""The built-in actions for hosts, through the real guard. Files and processes are real; systemctl is a stand-in."""

import os
import subprocess
from pathlib import Path

import pytest

from housecall.devices.shell import files
from tests.devices.guarded import Guarded

# One service, web, with the alias www. Its state is in files beside the script.
SYSTEMCTL = """#!/bin/sh
cd "$(dirname "$0")"
[ "$1" = --no-ask-password ] && shift
for unit; do :; done
case $1 in
show)
  case $unit in
  web.service | www.service) echo LoadState=loaded ;;
  *) printf '%s\\n' "Id=$unit" LoadState=not-found ActiveState=inactive; exit ;;
  esac
  printf '%s\\n' Id=web.service "ActiveState=$(cat active)" "InvocationID=$(cat runs)" CanReload=yes MainPID=7 \\
    "ReloadResult=$(cat reload)" "StateChangeTimestampMonotonic=$(wc -l < log)"
  exit ;;
start | restart) echo active > active; echo $$ > runs ;;
stop) echo inactive > active ;;
esac
echo "$*" >> log
"""


@pytest.fixture
def host(home, tmp_path):
    for name, text in {"systemctl": SYSTEMCTL, "active": "active", "runs": "1", "reload": "success", "log": ""}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "systemctl").chmod(0o755)
    return Guarded(home, shell={"local": True, "env": {"PATH": f"{tmp_path}:{os.defpath}"}})


def test_a_service_is_stopped_started_again_restarted_and_reloaded(host, tmp_path):
    assert host("host.stop-service", "cli", unit="web").outcome == "done"
    assert host("host.check-service", unit="web").outputs["active"] == "inactive"
    assert host("host.reload-service", "cli", unit="web").remedy.action == "host.start-service"
    assert host("host.start-service", "cli", unit="web").outcome == "done"
    assert host("host.start-service", "cli", unit="web").strategy is None
    assert host("host.restart-service", "cli", unit="web").outcome == "done"
    assert host("host.reload-service", "cli", unit="web").outcome == "done"
    assert (tmp_path / "log").read_text().split()[::2] == ["stop", "start", "restart", "reload"]


def test_a_reload_that_systemd_says_failed_is_not_done(host, tmp_path):
    (tmp_path / "reload").write_text("exit-code")
    attempt = host("host.reload-service", "cli", settle=0.01, unit="web")
    assert (attempt.outcome, "ended in exit-code" in attempt.observed) == ("partial", True)


def test_a_service_has_one_name(host, tmp_path):
    assert "alias of web.service" in host("host.stop-service", "cli", unit="www").reason
    assert "not-found" in host("host.start-service", "cli", unit="backup.timer").reason
    assert "wbe.service is not-found" in host("host.stop-service", "cli", unit="wbe").reason
    assert (tmp_path / "log").read_text() == ""


def test_a_process_is_paused_resumed_and_ended_but_only_under_its_own_name(host):
    with subprocess.Popen(["sleep", "600"]) as process:
        try:
            assert "is sleep, not nginx" in host("host.stop-process", "cli", pid=process.pid, name="nginx").reason
            assert host("host.pause-process", "cli", pid=process.pid, name="sleep").outcome == "done"
            assert ") T " in Path(f"/proc/{process.pid}/stat").read_text()
            assert host.undo("cli").outcome == "done"
            assert host("host.stop-process", "cli", pid=process.pid, name="sleep").outcome == "done"
            assert process.wait() == -15
        finally:
            process.kill()


def test_writing_copying_and_removing_a_file_are_undone(host, tmp_path):
    file = tmp_path / "app.conf"
    assert host("host.write-file", "api", path=str(file), content="workers 4\n").outcome == "done"
    assert (host.undo("cli").outcome, file.exists()) == ("done", False)
    file.write_text(original := "password=hunter2secret\n")
    assert host("host.copy-file", "cli", source=str(tmp_path / "runs"), path=str(file)).outcome == "done"
    assert (file.read_text(), "hunter2" in host.change.model_dump_json()) == ("1", False)
    assert (host.undo("api").outcome, file.read_text()) == ("done", original)
    assert (host("host.remove-file", "api", path=str(file)).outcome, file.exists()) == ("done", False)
    assert (host.undo("api").outcome, file.read_text()) == ("done", original)


def test_what_was_never_there_is_not_taken_for_removed_or_ended(host, tmp_path):
    for action, arguments in (
        ("host.remove-file", {"path": str(tmp_path / "ap.lock")}),
        ("host.stop-process", {"pid": 2**22, "name": "nginx"}),  # ids end below it
    ):
        assert "only looks done: there is no" in host(action, "cli", **arguments).reason
        assert host(action, "cli", missing_ok=True, **arguments).outcome == "done"
        assert not any("exists" in each for each in host.change.requires)


def test_only_the_newest_copies_of_a_file_are_kept_and_the_oldest_of_them_can_be_put_back(host, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MOST_KEPT", 2)
    (folder := tmp_path / "a *").mkdir()
    file, namesake = (folder / f"{'n' * 50}.{end}" for end in ("conf", "other"))

    def kept():
        return sorted(each.read_text() for each in folder.glob(".*"))

    undos = []
    for path, was, content in ((namesake, "other", "x"), (file, "0", "1"), (file, "1", "2"), (file, "2", "3")):
        path.write_text(was)
        host("host.write-file", "api", path=str(path), content=content)
        undos.append(host.change.undo)
        for each in folder.glob(".*"):
            os.utime(each, (0, each.stat().st_mtime - 60))
    assert kept() == ["1", "2", "other"]
    assert host("host.restore-file", "api", **undos[2].arguments).outcome == "done"
    assert (file.read_text(), kept()) == ("1", ["2", "3", "other"])


def test_a_kept_copy_that_was_edited_is_not_put_back(host, tmp_path):
    host("host.write-file", "api", path=str(tmp_path / "runs"), content="2")
    next(tmp_path.glob(".runs.housecall-*")).write_text("edited")
    assert "missing or was changed" in host.undo("api").reason


def test_a_log_is_emptied_under_its_writer(host, tmp_path):
    with (file := tmp_path / "app.log").open("a", buffering=1) as writer:
        writer.write("old\n" * 1000)
        assert host("host.truncate-file", "api", path=str(file)).outcome == "done"
        writer.write("new\n")
    assert (file.read_text(), host.change.undo) == ("new\n", None)


def test_the_example_switches_a_release_and_back(home, tmp_path):
    declared = (Path(__file__).parents[2] / "examples/devices/actions/releases.yaml").read_text()
    host = Guarded(home, declared, shell="local", capabilities=["releases"])
    for version in ("v1", "v2"):
        (tmp_path / "releases" / version).mkdir(parents=True)
    (current := tmp_path / "current").symlink_to("releases/v2")
    assert host("release.switch", "cli", folder=str(tmp_path), version="v1").outputs == {"previous": "v2"}
    assert current.resolve().name == "v1"
    assert (host.undo("cli").outcome, current.resolve().name) == ("done", "v2")
