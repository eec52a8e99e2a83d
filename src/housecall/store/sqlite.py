"""What is particular to SQLite."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from housecall.core.errors import UnusableStoreError
from housecall.core.files import PRIVATE_FILE
from housecall.core.home import create_home

LOG_BYTES = 64 * 2**20  # what the write-ahead log shrinks to after a burst
RETRY_SECONDS = 0.02
# A connection's cache is of no use once another has written. A large one on each would only grow with the database.
CACHE_KIB = 1024
WRITING_CACHE_KIB = 16 * 1024  # a batch of alerts touches more index pages than that
# A write-ahead log needs shared memory, which these cannot offer between machines.
_REMOTE = ("nfs", "cifs", "smb", "afp", "afs", "ceph", "gluster", "lustre", "gpfs", "fuse", "9p", "virtiofs", "vboxsf")

BUSY = "Another process has held it for too long. Try again when that one has finished."
# In this order, since deleting needs room for its journal.
FULL = "Free a little space on its disk; `housecall runs delete --older-than 30d` can then free more."
_FAILING = "Check that its disk is sound, and has space within any quota."
_DAMAGED = "Restore a backup with `housecall restore FILE --force`, or move it aside to start an empty one."
_UNWRITABLE = "Check its permissions, or set HOUSECALL_HOME to a folder that you can write to."
_ADVICE = {
    sqlite3.SQLITE_BUSY: BUSY,
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_ERROR: _DAMAGED,  # a table is missing, or is not ours
    sqlite3.SQLITE_FULL: FULL,
    sqlite3.SQLITE_IOERR: _FAILING,
}


def connect(path: Path, wait_seconds: float) -> sqlite3.Connection:
    address = path.absolute().as_uri() + ("?immutable=1" if _is_frozen(path) else "")
    # The driver's own transactions leave out schema changes, so `writing` starts them instead.
    connection = sqlite3.connect(address, wait_seconds, isolation_level=None, check_same_thread=False, uri=True)
    try:
        connection.execute("PRAGMA synchronous = FULL")  # some builds would let a power cut undo a commit
        connection.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


@contextmanager
def roomy(connection: sa.Connection) -> Iterator[None]:
    """A larger cache, for one transaction."""
    own = connection.connection.driver_connection
    assert own is not None
    connection.exec_driver_sql(f"PRAGMA cache_size = -{WRITING_CACHE_KIB}")
    try:
        yield
    finally:
        with suppress(sqlite3.Error):  # it may have been closed
            own.execute(f"PRAGMA cache_size = -{CACHE_KIB}")


def explain(error: BaseException) -> str:
    return f"{error}. {_advice(error)}".strip()


def is_damage(error: BaseException) -> bool:
    return _advice(error) == _DAMAGED


def is_disk_trouble(error: BaseException) -> bool:
    return _advice(error) in (FULL, _FAILING)


def is_full(error: BaseException | None) -> bool:
    """Whether lack of space lies behind an error."""
    return error is not None and (_advice(error) == FULL or is_full(error.__cause__))


def _advice(error: BaseException) -> str:
    return _ADVICE.get(getattr(error, "sqlite_errorcode", 0) & 0xFF, "")


def create_file(path: Path) -> None:
    create_home(path.parent)
    try:
        path.touch(mode=PRIVATE_FILE, exist_ok=False)
    except FileExistsError:
        pass
    except OSError as error:
        raise UnusableStoreError(f"Cannot create the database {path}: {error.strerror}. {_UNWRITABLE}") from error


def use_log(connection: sa.Connection, path: Path, wait_seconds: float) -> bool:
    """Turn the write-ahead log on, unless the folder is on a network. Says whether it is on."""
    if is_remote(path):
        return False
    given_up_at = time.monotonic() + wait_seconds
    while True:
        try:
            return bool(connection.exec_driver_sql("PRAGMA journal_mode = WAL").scalar() == "wal")
        except sa.exc.OperationalError as error:  # for this one statement, SQLite does not wait for another writer
            if _advice(error.orig or error) != BUSY or time.monotonic() >= given_up_at:
                raise
        time.sleep(RETRY_SECONDS)


def fold_log(path: Path) -> None:
    """Leave one plain file, which can be copied or read from anywhere. While others have it open, this does nothing."""
    try:
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", 0, uri=True)
        try:
            connection.execute("PRAGMA journal_mode = DELETE")
        finally:
            connection.close()
    except sqlite3.Error:
        pass


def is_remote(path: Path) -> bool:
    import psutil

    real = path.resolve()
    mounts = [mount for mount in psutil.disk_partitions(all=True) if real.is_relative_to(mount.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return str(real).startswith("\\\\") or bool(nearest and nearest.fstype.lower().startswith(_REMOTE))


def _is_frozen(path: Path) -> bool:
    """SQLite cannot read a file that expects a log, if there is none and the folder allows none to be made."""
    if os.access(path.parent, os.W_OK) or os.path.exists(f"{path}-wal"):  # noqa: PTH110 - never raises
        return False
    try:
        probe = sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", 0, uri=True)
        try:
            probe.execute("PRAGMA schema_version")
        finally:
            probe.close()
    except sqlite3.Error as error:
        return error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN)
    return False
