"""A full disk, staged with a limit on the size of files, with /dev/full, and with SQLite's limit on pages."""

import errno
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from datetime import timedelta
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

import housecall
from housecall.api import capturing
from housecall.api.running import keep
from housecall.cli import app
from housecall.core.errors import HousecallError
from housecall.core.events import Focus
from housecall.signals.bundle import read_bundle
from housecall.store import open_store, sqlite
from housecall.workflows.isolation import Children
from tests.hardship.processes import PATIENCE, ROOT, disk_full, hear, room_for, run, started
from tests.reports.samples import slow_price
from tests.servers.process import PLAIN, answers, wait_until
from tests.serving import alert, configure


def no_space(*_, **__):
    raise OSError(errno.ENOSPC, "No space left on device")


def limit_pages(monkeypatch, most):
    def cramped(*arguments, connect=sqlite.connect):
        (connection := connect(*arguments)).execute(f"PRAGMA max_page_count = {most}")
        return connection

    monkeypatch.setattr(sqlite, "connect", cramped)


def cli(*words):
    return CliRunner().invoke(app, list(map(str, words)))


def test_a_diagnosis_that_cannot_be_stored_is_shown_and_half_a_page_replaces_nothing(bundle, tmp_path):
    (page := tmp_path / "pages" / "report.html").parent.mkdir()
    page.write_text("yesterday's")
    status, out, errors = run("diagnose", bundle, "--html", page, first=room_for(1000))
    assert (status, out.split()[:3]) == (2, ["CAUSE", "FOUND", "price"])
    assert ("This run was not stored" in errors, f"Cannot write {page}" in errors) == (True, True)
    assert [path.read_text() for path in page.parent.iterdir()] == ["yesterday's"]


def test_a_report_is_stored_even_if_its_bundle_does_not_fit(home, monkeypatch):
    with open_store(home):
        limit_pages(monkeypatch, (home / "housecall.db").stat().st_size // 4096 + 20)
    kept = keep(slow_price(), os.urandom(2**20), home)
    with open_store(home) as store:
        assert store.runs.get(kept.id) == kept
    assert kept.warnings == ("The disk has no room for the bundle, so only the report was stored.",)


def test_a_configuration_that_cannot_be_written_leaves_the_old_one_in_force(home, monkeypatch):
    (home / "housecall.yaml").write_text("lookback: 1h")
    monkeypatch.setattr(os, "fsync", no_space)
    result = cli("init", "--prometheus", "http://127.0.0.1:9090", "--force")
    assert (result.exit_code, "No space left" in result.stderr) == (2, True)
    assert {path.name: path.read_text() for path in home.iterdir()} == {"housecall.yaml": "lookback: 1h"}


@pytest.mark.parametrize("name", ["capture", "capture.zip"])
def test_half_a_capture_is_not_left_to_be_diagnosed(bundle, home, monkeypatch, name):
    monkeypatch.setattr(capturing, "read_live", lambda *_: read_bundle(bundle))
    monkeypatch.setattr(os, "fsync", no_space)
    monkeypatch.setattr(zipfile.ZipFile, "extractall", lambda self, out: no_space(self.extract("bundle.json", out)))
    with pytest.raises(HousecallError, match="No space left"):
        capturing.capture(home / name, Focus(), None, None, None, home, print)
    assert list(home.iterdir()) == []


def test_a_backup_with_no_room_names_its_file_and_keeps_the_last_one(home, tmp_path, monkeypatch):
    def cramped(path, *others, connect=sqlite3.connect, **options):
        connection = connect(path, *others, **options)
        if ".backup-" in str(path):
            connection.execute("PRAGMA max_page_count = 2")
        return connection

    with open_store(home) as store:
        store.runs.add(slow_price())
    (file := tmp_path / "nightly.zip").write_text("last night's")
    monkeypatch.setattr(sqlite3, "connect", cramped)
    result = cli("backup", file, "--force")
    assert (result.exit_code, result.stderr) == (2, f"error: Cannot write {file}: No space left on device.\n")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["last night's"]


def test_a_stop_that_cannot_be_stored_says_that_nothing_is_stopped(monkeypatch):
    limit_pages(monkeypatch, 1)
    result = cli("stop")
    assert (result.exit_code, "NOT stopped" in result.stderr, "Free a little" in result.stderr) == (2, True, True)


def test_a_full_temporary_folder_is_blamed_on_neither_the_bundle_nor_a_bug(bundle, tmp_path, monkeypatch):
    stored = housecall.diagnose(bundle)
    zipfile.ZipFile(archive := tmp_path / "bundle.zip", "w").close()
    monkeypatch.setattr(tempfile, "mkdtemp", no_space)
    for result in (cli("diagnose", archive), cli("ask", "What broke?", "--run", stored.id)):
        assert (result.exit_code, "TMPDIR" in result.stderr, "a bug" in result.stderr) == (2, True, False)


def test_the_service_runs_its_jobs_without_a_temporary_folder(tmp_path, monkeypatch):
    (tmp_path / "touching.py").write_text("import json; open(json.loads(input())['file'], 'w').close()")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(tempfile, "TemporaryFile", no_space)
    Children().run("touching", {"file": str(tmp_path / "done")}, timedelta(seconds=PATIENCE))
    assert (tmp_path / "done").exists()


@pytest.mark.parametrize("words", ["--help", "--version"])
def test_a_full_standard_output_is_named(words):
    with Path("/dev/full").open("w") as full:
        status, _, errors = run(words, stdout=full)
    assert (status, errors) == (2, "error: Cannot write to standard output: No space left on device.\n")


def test_a_job_that_ends_on_a_full_disk_does_not_keep_its_place_in_the_queue():
    command = [sys.executable, "-B", "-m", "tests.hardship.stranding"]
    assert subprocess.check_output(command, cwd=ROOT, text=True, timeout=2 * PATIENCE) == "first second\n"


def test_the_server_acknowledges_only_what_it_stored_and_recovers_when_there_is_room(home, monkeypatch):
    monkeypatch.setenv("HOUSECALL_TOKEN", token := "t" * 32)
    configure(home)
    with started("serve", "--port", 0) as process:
        url = json.loads(hear(process, "Listening").splitlines()[-1])["url"]
        with httpx.Client(base_url=f"{url}/api/v1", headers={"Authorization": f"Bearer {token}"}, **PLAIN) as client:

            def post(name):
                return client.post("/webhooks/alertmanager", json={"alerts": [alert(name)]}, timeout=PATIENCE)

            assert post("Before").status_code == 200
            with disk_full(process):
                assert post("During").status_code == 503
            assert post("After").status_code == 200
            wait_until(lambda: answers(f"{url}/readyz"), "readiness")
            stored = client.get("/alerts", timeout=PATIENCE).json()["items"]
        process.terminate()
        process.wait(PATIENCE)
        assert (process.returncode, "has space" in process.stderr.read()) == (0, True)
    assert sorted(each["labels"]["alertname"] for each in stored) == ["After", "Before"]
