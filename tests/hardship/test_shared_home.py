"""A home that cannot be written to, and one that another command is using."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

import housecall
from housecall.store import open_store, sqlite
from tests.hardship.processes import run


@pytest.fixture
def bound_by_permissions():
    """What to start a command with. Root ignores a file's mode until it gives up that right."""
    if os.geteuid():
        return []
    under = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"]
    if not shutil.which("setpriv") or subprocess.run([*under, "true"]).returncode:
        pytest.skip("root cannot give up its rights here")
    return under


def test_a_read_only_home_is_read_and_a_diagnosis_is_still_given(home, bundle, bound_by_permissions):
    stored = housecall.diagnose(bundle)
    (home / "housecall.db").chmod(0o400)
    home.chmod(0o500)
    try:
        shown, diagnosed = (run(*words, under=bound_by_permissions) for words in (["runs"], ["diagnose", bundle]))
    finally:
        home.chmod(0o700)
    assert (shown[0], stored.id in shown[1], shown[2]) == (0, True, "")
    assert (diagnosed[0], diagnosed[1].split()[:3]) == (0, ["CAUSE", "FOUND", "price"])
    assert ("not stored" in diagnosed[2], "HOUSECALL_HOME" in diagnosed[2]) == (True, True)


def test_a_server_that_starts_while_a_command_writes_waits_its_turn(home, monkeypatch):
    with open_store(home) as store, closing(sqlite3.connect(home / "housecall.db")) as command:
        command.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(sqlite.time, "sleep", lambda _: command.rollback())
        assert store.database.serve()
        assert not command.in_transaction
