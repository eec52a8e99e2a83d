import json
import os
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import psutil
import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from housecall import gate, inspect
from housecall.core.errors import StoreError
from housecall.store import database, migrations, open_store, sqlite
from housecall.store.location import locate
from housecall.store.schema import REVISIONS, metadata
from tests.reports.samples import minute, slow_price
from tests.servers import postgres

ROOT = Path(__file__).parents[2]


def list_runs(home):
    with open_store(home) as store:
        return store.runs.recent(10)


def run_sql(home, script):
    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        connection.executescript(script)


def layout(connection):
    """What Alembic's comparison leaves out: keys, their names, and which columns count by themselves."""
    look = sa.inspect(connection)
    found = {
        table: (
            look.get_pk_constraint(table),
            sorted(
                json.dumps(each, default=str, sort_keys=True)
                for each in look.get_foreign_keys(table) + look.get_unique_constraints(table) + look.get_indexes(table)
            ),
            sorted(
                (each["name"], str(each["type"]), each["nullable"], each["default"]) for each in look.get_columns(table)
            ),
        )
        for table in look.get_table_names()
    }
    if connection.dialect.name == "sqlite":
        counting = "SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%' ORDER BY name"
        found["counting"] = connection.scalars(sa.text(counting)).all()
    return found


def test_migrations_build_exactly_what_the_schema_does(store):
    with store.database.writing(rebuilding=True) as connection:
        direct = layout(connection)
        metadata.drop_all(connection)
        connection.exec_driver_sql("DROP TABLE alembic_version")
        migrations.upgrade(connection)
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
        assert layout(connection) == direct


def test_an_older_database_on_postgresql_is_migrated(home, monkeypatch):
    with postgres.shared().database(empty=True) as url:
        monkeypatch.setenv("HOUSECALL_DATABASE_URL", url)
        engine = sa.create_engine(locate(home))
        with engine.begin() as connection:
            migrations.upgrade(connection, "0003")
        engine.dispose()
        with open_store(home) as store:
            assert store.workers.heartbeats() == []


def test_the_listed_revisions_are_the_shipped_ones():
    shipped = ScriptDirectory.from_config(migrations.configuration()).walk_revisions()
    assert tuple(reversed([script.revision for script in shipped])) == REVISIONS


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
        assert store.runs.titles([verdict.id]) == {verdict.id: verdict.title} != {verdict.id: ""}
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


def test_writing_is_exclusive_among_threads_and_among_processes(store):
    """A second Database stands for another process: it shares no lock in memory."""
    other = database.Database(store.database.url)

    def count_up(own):
        for _ in range(10):
            with own.writing() as connection:
                seen = connection.scalar(sa.text("SELECT count(*) FROM schedules"))
                connection.execute(metadata.tables["schedules"].insert(), {"name": str(seen), "fired_at": minute(0)})

    with other.opened(), ThreadPoolExecutor() as pool:
        list(pool.map(count_up, [store.database, other] * 3))
    assert store.workers.last_fired("59")


def test_a_lock_that_is_never_given_up_is_explained_and_the_wait_leaves_no_trace(backend, home, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    with open_store(home) as store, (other := database.Database(store.database.url)).opened():
        for holder in (store.database, other):
            with holder.writing(), pytest.raises(StoreError, match="held it for too long"):
                store.runs.add(slow_price())
        store.runs.add(slow_price())
        assert store.runs.count() == 1


def test_while_serving_a_reader_neither_blocks_the_writer_nor_sees_it(backend, home, monkeypatch):
    monkeypatch.setattr(database, "LOCK_WAIT_SECONDS", 0.05)
    count = sa.text("SELECT count(*) FROM runs")
    with open_store(home) as store:
        assert store.database.serve()
        with store.database.snapshot() as reader:
            assert reader.scalar(count) == 0
            store.runs.add(slow_price())
            assert reader.scalar(count) == 0
        assert store.runs.count() == 1


def test_every_commit_is_synced_and_a_stopped_server_leaves_one_plain_file(home):
    with open_store(home) as store:
        store.database.serve()
        store.runs.add(slow_price())
        assert stat.S_IMODE((home / "housecall.db-wal").stat().st_mode) == 0o600
        with store.database.reading() as connection:
            assert connection.exec_driver_sql("PRAGMA synchronous").scalar() == 2  # FULL
    assert [path.name for path in home.iterdir()] == ["housecall.db"]
    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_network_folder_gets_no_write_ahead_log(home, monkeypatch):
    mounts = [SimpleNamespace(mountpoint="/", fstype="ext4"), SimpleNamespace(mountpoint=str(home), fstype="nfs4")]
    monkeypatch.setattr(psutil, "disk_partitions", lambda all: mounts)
    assert not sqlite.is_remote(home.parent / "other.db")
    with open_store(home) as store:
        assert not store.database.serve()
        store.runs.add(slow_price())
        assert not (home / "housecall.db-wal").exists()


def test_a_read_only_copy_of_a_served_home_can_be_read():
    script = """
import os, sys
from pathlib import Path
import sqlalchemy.dialects.sqlite, housecall.store.runs
from housecall.store import open_store
if os.geteuid() == 0:  # permissions do not bind root
    os.setuid(65534)
with open_store(Path(sys.argv[1])) as store:
    print(store.runs.count())
"""
    with TemporaryDirectory() as name:
        with open_store(home := Path(name)) as store:
            store.runs.add(slow_price())
        run_sql(home, "PRAGMA journal_mode = WAL")
        (home / "housecall.db").chmod(0o444)
        home.chmod(0o555)
        assert subprocess.check_output([sys.executable, "-c", script, home]).strip() == b"1"


def test_only_a_transaction_that_writes_has_a_large_cache(home):
    def kib(connection):
        return -connection.exec_driver_sql("PRAGMA cache_size").scalar()

    with open_store(home) as store:
        with store.database.writing() as connection:
            assert kib(connection) > 8000
        with pytest.raises(StoreError), store.database.writing() as connection:
            connection.exec_driver_sql("DELETE FROM nowhere")
        with store.database.reading() as connection:
            assert kib(connection) <= 1024
