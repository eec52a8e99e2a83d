import os
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy.dialects import postgresql
from sqlalchemy.schema import CreateTable

from housecall import gate, inspect
from housecall.core.errors import StoreError
from housecall.store import database, migrations, open_store
from housecall.store.schema import REVISIONS, metadata
from tests.reports.samples import slow_price

ROOT = Path(__file__).parents[2]


def list_runs(home):
    with open_store(home) as store:
        return store.runs.recent(10)


def run_sql(home, script):
    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        connection.executescript(script)


def test_migrations_build_exactly_the_schema(home):
    list_runs(home)
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(home / "housecall.db")))
    with engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
    engine.dispose()


def test_the_listed_revisions_are_the_shipped_ones():
    shipped = ScriptDirectory.from_config(migrations.configuration()).walk_revisions()
    assert tuple(reversed([script.revision for script in shipped])) == REVISIONS


def test_the_schema_can_be_written_for_postgresql():
    written = "".join(str(CreateTable(table).compile(dialect=postgresql.dialect())) for table in metadata.sorted_tables)
    assert "number SERIAL" in written
    assert "archive BYTEA" in written


def test_a_database_of_the_first_format_still_opens(home):
    run_sql(home, Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    with open_store(home) as store:
        report = store.runs.get("7f3a")
        assert (report.verdict, report.causes[0].component) == ("cause_found", "price")
        assert report.causes[0].evidence[0].source == "spans"
        assert store.runs.bundle("7f3a").startswith(b"PK")
        store.runs.add(slow_price(id="later"))
        assert [run.id for run in store.runs.recent(5)] == ["later", report.id]


def test_gates_findings_and_changes_of_the_third_format_still_open_and_replay(home, tmp_path):
    run_sql(home, Path(__file__).with_name("format-3.sql").read_text(encoding="utf-8"))
    with open_store(home) as store:
        inspection, verdict = (store.runs.get(run.id) for run in store.runs.recent(5))
        assert (verdict.verdict, verdict.diagnosis.causes[0].component) == ("fail", "cart")
        assert [change.description for change in store.changes.recent(5)] == ["v2 in place of v1"]
        for run in (inspection, verdict):
            (tmp_path / f"{run.event.scene}.zip").write_bytes(store.runs.bundle(run.id))
    assert gate(tmp_path / "gate.zip").verdict == "fail"
    assert [finding.id for finding in inspect(tmp_path / "inspect.zip").muted] == [inspection.findings[0].id]


def test_a_new_or_current_database_opens_without_alembic(home):
    script = """
import sys
from housecall.core.home import home
from housecall.store import open_store
with open_store(home()):
    print("alembic" in sys.modules)
"""
    answers = [subprocess.check_output([sys.executable, "-c", script], text=True).strip() for _ in range(2)]
    assert answers == ["False", "False"]


def test_several_processes_may_start_on_a_missing_home_at_once(tmp_path):
    script = """
import sys
from pathlib import Path
import housecall.store.migrations
from housecall.store import open_store
from tests.reports.samples import slow_price
print("ready", flush=True)
sys.stdin.read()
with open_store(Path(sys.argv[1])) as store:
    store.runs.add(slow_price(id=sys.argv[2]), b"zip")
"""
    command = [sys.executable, "-c", script, tmp_path / "new"]
    workers = [
        subprocess.Popen([*command, name], stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT) for name in "abcd"
    ]
    for worker in workers:
        with worker.stdout:
            worker.stdout.readline()
    for worker in workers:
        worker.stdin.close()
    assert [worker.wait() for worker in workers] == [0, 0, 0, 0]
    assert sorted(run.id for run in list_runs(tmp_path / "new")) == list("abcd")


def test_a_migration_that_is_interrupted_leaves_nothing_behind(home, monkeypatch):
    run_sql(home, Path(__file__).with_name("format-1.sql").read_text(encoding="utf-8"))
    before, upgrade = (home / "housecall.db").read_bytes(), migrations.upgrade

    def interrupted(connection):
        upgrade(connection)
        raise KeyboardInterrupt

    monkeypatch.setattr(migrations, "upgrade", interrupted)
    with pytest.raises(KeyboardInterrupt):
        list_runs(home)
    assert (home / "housecall.db").read_bytes() == before


def test_a_newer_releases_database_is_refused_and_left_untouched(home):
    list_runs(home)
    run_sql(home, "UPDATE alembic_version SET version_num = '9999'")
    before = (home / "housecall.db").read_bytes()
    with pytest.raises(StoreError, match="newer release"):
        list_runs(home)
    assert (home / "housecall.db").read_bytes() == before


@pytest.mark.parametrize("kept", [0, 4096], ids=["overwritten", "torn"])
def test_a_corrupt_database_is_explained_and_left_untouched(home, kept):
    list_runs(home)
    path = home / "housecall.db"
    damaged = path.read_bytes()[:kept] + b"not a database" * 1000
    path.write_bytes(damaged)
    with pytest.raises(StoreError, match="move it aside"):
        list_runs(home)
    assert path.read_bytes() == damaged


def test_a_folder_in_the_databases_place_is_explained(home):
    (home / "housecall.db").mkdir()
    with pytest.raises(StoreError, match="HOUSECALL_HOME"):
        list_runs(home)


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid() == 0, reason="needs permissions that bind")
def test_an_unwritable_home_is_explained(home):
    home.chmod(0o500)
    with pytest.raises(StoreError, match="Permission denied"):
        list_runs(home)


def test_a_writer_that_never_finishes_is_explained_and_does_not_stop_readers(home, monkeypatch):
    list_runs(home)
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0)
    with closing(sqlite3.connect(home / "housecall.db")) as other, open_store(home) as store:
        other.execute("BEGIN IMMEDIATE")
        assert store.runs.recent(1) == ()
        with pytest.raises(StoreError, match="Another process"):
            store.runs.add(slow_price())


def test_the_database_is_private_whatever_its_folder_is_called(tmp_path):
    home = tmp_path / "50% off? #1 é"
    list_runs(home)
    assert stat.S_IMODE((home / "housecall.db").stat().st_mode) == 0o600
    assert (home / "housecall.db").stat().st_size > 0
