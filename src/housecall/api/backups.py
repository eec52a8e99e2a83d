"""Save a home's database and Skill folders to one file, and bring them back on either kind of database."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

from housecall.core.errors import StoreError
from housecall.core.files import PRIVATE_FILE
from housecall.core.home import create_home
from housecall.core.records import Record
from housecall.store import Store, archive, copying, has_store, open_store
from housecall.store.archive import SKILLS, Backup
from housecall.store.database import Database, UnreadableError
from housecall.store.grants import Grants
from housecall.store.location import FILE_NAME
from housecall.store.sqlite import is_full
from housecall.store.stabilizing import Stabilizing
from housecall.store.workers import Heartbeat
from housecall.workflows.liveness import is_alive


class Restored(Record):
    backup: Backup
    database: str
    set_aside: tuple[str, ...]  # what was in the way, under its new name


def backup(file: Path, home: Path, *, force: bool = False) -> Backup:
    """The service may go on running. The file appears whole or not at all. Raises StoreError."""
    with _explained(f"Cannot write {file}"):
        if file.exists() and not file.is_file():
            raise StoreError(f"{file} is not a file. Give a file's name, such as housecall.zip.")
        if file.exists() and not force:
            raise StoreError(f"{file} exists. Choose another name, or add --force to replace it.")
        if file.resolve().parent == home.resolve() and file.suffix in (".db", ".db-wal", ".db-shm", ".yaml"):
            raise StoreError(f"{file} may be one of the home's own files. Choose another name.")
        if not has_store(home):
            raise StoreError(f"There is no database in {home}. Is HOUSECALL_HOME the one that the service uses?")
        # Beside the file, since /tmp is often memory.
        with TemporaryDirectory(prefix=".backup-", dir=file.parent) as name, open_store(home) as store:
            database, whole = Path(name, FILE_NAME), Path(name, "backup.zip")
            began, skills = datetime.now(UTC), archive.skill_files(home / SKILLS)
            rows = copying.save(store.database, database)
            made = Backup(release=version("housecall"), created_at=began, rows=rows, skill_files=len(skills))
            archive.pack(whole, made, database, skills)
            whole.chmod(PRIVATE_FILE)
            whole.replace(file)
    return made


def restore(file: Path, home: Path, *, force: bool = False) -> Restored:
    """Without `force`, only into an empty database. Raises StoreError."""
    create_home(home)
    suffix = f".before-restore-{datetime.now(UTC):%Y%m%dT%H%M%S}"
    with _explained(f"Cannot restore {file}"), ExitStack() as stack:
        unpacked = Path(stack.enter_context(TemporaryDirectory(prefix=".restore-", dir=home)))
        content = archive.unpack(file, unpacked)
        source = copying.file_database(unpacked / FILE_NAME)
        stack.enter_context(source.opened())  # which migrates an older one
        clashes = _clashes(unpacked / SKILLS, home / SKILLS)
        if clashes and not force:
            raise StoreError(f"{home / SKILLS / clashes[0]} differs from the backup's. Add --force to replace it.")
        store, aside = _open_target(stack, home, suffix, force=force)
        _check_stopped(store)
        _set_debts_aside(source)
        copying.copy(source, store.database, replace=force)
        with _explained("The database was restored, but not the Skill folders"):
            aside += _place_skills(unpacked / SKILLS, home / SKILLS, suffix if clashes else None)
        return Restored(backup=content, database=store.database.name, set_aside=tuple(map(str, aside)))


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreError(f"{failure}: {error.strerror or error}.") from error
    except StoreError as error:
        if is_full(error):  # its own words would name the database that was only read, or a scratch copy
            raise StoreError(f"{failure}: No space left on device.") from None
        raise


def _open_target(stack: ExitStack, home: Path, suffix: str, *, force: bool) -> tuple[Store, list[Path]]:
    """A damaged file, or a newer release's, is the usual reason to restore. It is kept under another name."""
    try:
        with open_store(home) as store:
            copying.check_sound(store.database)
        return stack.enter_context(open_store(home)), []
    except UnreadableError:
        if not force:
            raise StoreError(
                f"{home / FILE_NAME} is damaged, or a newer release's. Add --force to set it aside and restore."
            ) from None
    endings = [ending for ending in ("", "-wal", "-shm", "-journal") if os.path.lexists(home / f"{FILE_NAME}{ending}")]
    moved = [(home / f"{FILE_NAME}{ending}").rename(home / f"{FILE_NAME}{suffix}{ending}") for ending in endings]
    return stack.enter_context(open_store(home)), moved[:1]


def _check_stopped(store: Store) -> None:
    if hosts := sorted({each.worker.host for each in store.workers.heartbeats() if is_alive(each)}):
        raise StoreError(f"`housecall serve` is using this database, on {', '.join(hosts)}. Stop it first.")
    now = datetime.now(UTC)
    for each in store.stabilizing.unfinished():
        attended = is_alive(Heartbeat(worker=each.runner, age=now - each.seen_at))
        if any(its.owed or (attended and its.state == "held") for its in each.holdings):
            raise StoreError(
                f"Session {each.session.id} of `housecall stabilize` holds settings, whose originals would be lost. "
                f"First run `housecall stabilize end {each.session.id}`."
            )


def _set_debts_aside(saved: Database) -> None:
    """Since the backup, those settings may have been kept on purpose. And a copy must not act for its original."""
    from housecall.guard.granting import set_aside

    reason = "It comes from a backup, so it is handed back only if a person asks."
    for each in Stabilizing(saved).unfinished():
        if any(its.in_question for its in each.holdings):
            set_aside(Grants(saved), each.session.id, datetime.now(UTC), reason)


def _clashes(saved: Path, present: Path) -> list[str]:
    here = archive.skill_files(present)
    files = archive.skill_files(saved).items()
    return [name for name, path in files if name in here and here[name].read_bytes() != path.read_bytes()]


def _place_skills(saved: Path, folder: Path, suffix: str | None) -> list[Path]:
    """Files that the backup lacks stay. With a suffix, a copy of the folder as it was is kept under it."""
    aside = [shutil.copytree(folder, folder.with_name(folder.name + suffix), symlinks=True)] if suffix else []
    for name, path in archive.skill_files(saved).items():
        if suffix or not (folder / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).unlink(missing_ok=True)  # it may be a link to a file that is not ours
            shutil.move(path, folder / name)  # which needs no more space
    return aside
