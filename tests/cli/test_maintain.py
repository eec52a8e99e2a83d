import json
import sqlite3
import stat
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from typer.testing import CliRunner

from housecall.cli import app
from housecall.core.routing import Workflow
from housecall.store import open_store
from housecall.store.changes import new_change
from housecall.store.schema import metadata
from housecall.workflows.liveness import new_identity
from tests.oncall import START, OnCall, alert, at
from tests.reports.samples import slow_price
from tests.servers import postgres
from tests.stabilizing import approved_session
from tests.store.conftest import backend, store  # noqa: F401

PINNED = Path(__file__).parents[1] / "store"


def run(*arguments, status=0):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def load(home, name):
    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        connection.executescript((PINNED / name).read_text(encoding="utf-8"))


def contents(home):
    with open_store(home) as opened, opened.database.reading() as connection:
        tables = [table for table in metadata.sorted_tables if table.name != "workers"]
        return {table.name: set(map(tuple, connection.execute(sa.select(table)))) for table in tables}


def fill_every_table(home, other):
    """From two pinned databases, since the first is older than some tables."""
    other.mkdir()
    load(home, "format-13.sql")
    load(other, "format-20.sql")
    with open_store(home) as opened:
        approved_session(opened)
        opened.routing.add(Workflow(id="asked", time=START, task="general", question="Why?"))
        opened.routing_policies.install(b"weights", "a file", START)
    held, more = contents(home), contents(other)
    with open_store(home) as opened, opened.database.writing() as connection:
        for name in (name for name, rows in held.items() if not rows):
            for row in more[name]:
                connection.execute(metadata.tables[name].insert().values(row))


def write_skill(home, text):
    (home / "skills" / "café").mkdir(parents=True, exist_ok=True)
    (home / "skills" / "café" / "SKILL.md").write_text(text)


@pytest.fixture
def move(tmp_path_factory, monkeypatch):
    """To a new home, with an empty database of one kind."""
    with ExitStack() as stack:

        def move(kind="sqlite"):
            monkeypatch.setenv("HOUSECALL_HOME", str(home := tmp_path_factory.mktemp("moved") / "home"))
            url = stack.enter_context(postgres.shared().database(empty=True)) if kind == "postgresql" else ""
            monkeypatch.setenv("HOUSECALL_DATABASE_URL", url)
            return home

        yield move


@pytest.fixture
def saved(home, tmp_path):
    """A backup of one run and one Skill."""
    with open_store(home) as opened:
        opened.runs.add(slow_price(id="saved"), b"zip")
    write_skill(home, "saved")
    run("backup", tmp_path / "saved.zip")
    return tmp_path / "saved.zip"


def test_every_table_and_skill_survives_a_move_to_postgresql_and_back(home, tmp_path, move):
    fill_every_table(home, tmp_path / "other")
    write_skill(home, "ours")
    (home / "skills" / ".env").write_text("not for a backup")
    (home / "skills" / "loop").symlink_to(home / "skills")
    before = contents(home)
    assert all(before.values())
    for kind in ("postgresql", "sqlite"):
        assert json.loads(run("backup", file := tmp_path / f"{kind}.zip", "--json"))["skill_files"] == 1
        assert stat.S_IMODE(file.stat().st_mode) == 0o600
        home = move(kind)
        assert postgres.PASSWORD not in run("restore", file)
        assert contents(home) == before
        assert (home / "skills" / "café" / "SKILL.md").read_text() == "ours"
        with open_store(home) as opened:  # numbering goes on where it was
            assert opened.changes.delete(opened.changes.add(new_change(START, "web", None, "flag", "on")).id)


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_the_journal_gives_no_number_twice_even_if_retention_had_emptied_it(store, home, tmp_path, move, kind):  # noqa: F811
    OnCall(store, home).send(alert("Slow", "web", end=1))
    last = store.incidents.last_number()
    assert store.incidents.delete_before(at(60)) == 1
    run("backup", tmp_path / "saved.zip")
    home = move(kind)
    run("restore", tmp_path / "saved.zip")
    with open_store(home) as restored:
        OnCall(restored, home).send(alert("Slow", "web"))
        assert restored.incidents.journal_after(last)[0].kind == "opened"


def test_a_backup_taken_amid_writes_is_of_one_moment(store, tmp_path):  # noqa: F811
    store.database.serve()
    store.workers.beat(new_identity())
    begun, done = threading.Event(), threading.Event()

    def keep_writing():
        while not done.is_set():
            store.runs.add(slow_price(id=f"run-{store.runs.count()}"), b"zip")
            begun.set()

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(keep_writing)
        try:
            assert begun.wait(60)
            rows = json.loads(run("backup", tmp_path / "saved.zip", "--json"))["rows"]
        finally:
            done.set()
        writer.result()
    assert rows["runs"] == rows["bundles"] > 0


def test_restore_overwrites_nothing_unasked_and_never_under_a_running_service(saved, move, backend):  # noqa: F811
    home = move(backend)
    with open_store(home) as target:
        target.runs.add(slow_price(id="newer"))
        assert "not empty" in run("restore", saved, status=2)
        write_skill(home, "edited")
        assert "SKILL.md differs" in run("restore", saved, status=2)
        target.workers.beat(worker := new_identity())
        assert "Stop it first" in run("restore", saved, "--force", status=2)
        assert (target.runs.get("last").id, (home / "skills/café/SKILL.md").read_text()) == ("newer", "edited")

        target.workers.remove([worker.id])
        (aside,) = json.loads(run("restore", saved, "--force", "--json"))["set_aside"]
        assert [each.id for each in target.runs.recent(5)] == ["saved"]
    assert [Path(folder, "café/SKILL.md").read_text() for folder in (aside, home / "skills")] == ["edited", "saved"]


@pytest.mark.parametrize("harm", ["overwritten", "torn", "newer"])
def test_an_unreadable_database_is_set_aside_when_asked(saved, home, harm):
    path = home / "housecall.db"
    with closing(sqlite3.connect(path)) as connection, connection:
        page = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'runs'").fetchone()[0]
        connection.execute("UPDATE alembic_version SET version_num = '9999' WHERE ?", [harm == "newer"])
    if harm != "newer":
        with path.open("r+b") as file:
            file.seek((page - 1) * 4096 if harm == "torn" else 0)
            file.write(b"rubbish!" * 512)
    harmed = path.read_bytes()
    run("backup", saved, "--force", status=2)
    assert "--force" in run("restore", saved, status=2)
    (aside,) = json.loads(run("restore", saved, "--force", "--json"))["set_aside"]
    assert Path(aside).read_bytes() == harmed
    assert "saved" in run("runs")


def handmade(path, database, names=(), **manifest):
    """The first version of the format, which every later release must read."""
    known = {"version": 1, "format": "0003", "release": "0.1.0", "created_at": "2026-03-01T00:00:00Z"}
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("backup.json", json.dumps(known | {"rows": {"runs": 2}, "skill_files": 0} | manifest))
        archive.write(database, "housecall.db")
        for name in names:
            archive.writestr(name, "text")
    return path


def test_an_older_backup_is_migrated_and_nothing_lands_outside_the_skills_folder(home, tmp_path, move, backend):  # noqa: F811
    load(home, "format-3.sql")
    file = handmade(tmp_path / "old.zip", home / "housecall.db", ["skills/../housecall.yaml", "housecall.yaml"])
    home = move(backend)
    assert "2 runs" in run("restore", file)
    assert "v2 in place of v1" in run("change", "list")
    assert {path.name for path in home.iterdir()} <= {"housecall.db"}


def test_a_bad_backup_changes_nothing(saved, home, tmp_path):
    before, whole = contents(home), saved.read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:-200])
    (tmp_path / "flipped.zip").write_bytes(whole[:2000] + bytes([whole[2000] ^ 0xFF]) + whole[2001:])
    for file, message in [
        (tmp_path / "cut.zip", "is damaged"),
        (tmp_path / "flipped.zip", "is damaged"),
        (home / "housecall.db", "not made by `housecall backup`"),
        (tmp_path / "missing.zip", "No such file"),
        (handmade(tmp_path / "v2.zip", home / "housecall.db", version=2), "newer release"),
        (handmade(tmp_path / "f99.zip", home / "housecall.db", format="0099"), "newer release"),
    ]:
        assert message in run("restore", file, "--force", status=2)
    assert contents(home) == before


def test_backup_refuses_to_overwrite_or_to_save_a_home_that_is_not_there(saved, home, tmp_path, move):
    assert "add --force" in run("backup", saved, status=2)
    assert "1 run, 1 Skill file" in run("backup", saved, "--force")
    run("skills", "import", Path(__file__).parents[2] / "examples" / "skills" / "checkout-pool")
    assert "1 Skill file, 1 Skill version)" in run("backup", saved, "--force")
    assert "home's own" in run("backup", home / "housecall.db", "--force", status=2)
    assert "not a file" in run("backup", tmp_path, "--force", status=2)
    assert "No such file" in run("backup", tmp_path / "missing" / "saved.zip", status=2)
    move()
    assert "There is no database" in run("backup", tmp_path / "other.zip", status=2)
    assert [path.name for path in tmp_path.iterdir()] == ["saved.zip"]
