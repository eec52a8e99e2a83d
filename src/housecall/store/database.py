"""Connections and transactions, and the database's errors in a user's words."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa

from housecall.core.errors import StoreError
from housecall.core.home import create_home
from housecall.store.schema import REVISIONS

FILE_NAME = "housecall.db"
PRIVATE_FILE = 0o600  # the home may be a folder that others can read
LOCK_WAIT_SECONDS = 30.0  # long enough for another process to store a large bundle on a slow disk

_DAMAGED = "Restore it from a backup, or move it aside to start an empty one."
_UNWRITABLE = "Check its permissions, or set HOUSECALL_HOME to a folder that you can write to."
_ADVICE = {
    sqlite3.SQLITE_BUSY: "Another process has held it for too long. Try again when that one has finished.",
    sqlite3.SQLITE_CANTOPEN: _UNWRITABLE,
    sqlite3.SQLITE_READONLY: _UNWRITABLE,
    sqlite3.SQLITE_CORRUPT: _DAMAGED,
    sqlite3.SQLITE_NOTADB: _DAMAGED,
    sqlite3.SQLITE_ERROR: _DAMAGED,  # a table is missing, or is not ours
    sqlite3.SQLITE_FULL: "Free some space; `housecall runs delete --older-than 30d` removes old runs.",
}


class Database:
    def __init__(self, home: Path) -> None:
        self.path = home / FILE_NAME
        self._engine = sa.create_engine(
            sa.URL.create("sqlite", database=str(self.path)),
            # The driver's own transactions leave out schema changes, so `writing` starts them instead.
            connect_args={"timeout": LOCK_WAIT_SECONDS, "isolation_level": None},
            hide_parameters=True,
        )

    def prepare(self) -> None:
        """Bring the file to the current schema. Any number of processes may do so at once."""
        self._create_file()
        with self.reading() as connection:
            revision = self._revision(connection)
            if revision == REVISIONS[-1]:
                return
            if revision is None:
                # Deleting runs then shrinks the file. This can only be chosen before the first table exists.
                connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")

        from housecall.store.migrations import upgrade  # Alembic is slow to import

        # With foreign keys on, rebuilding a table would delete the rows that refer to it.
        with self.writing(foreign_keys=False) as connection:
            if self._revision(connection) != REVISIONS[-1]:  # another process may have got the lock first
                upgrade(connection)

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            primary_code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
            advice = _ADVICE.get(primary_code, "")
            raise StoreError(f"Cannot use the database {self.path}: {error.orig}. {advice}".strip()) from error

    @contextmanager
    def writing(self, *, foreign_keys: bool = True) -> Iterator[sa.Connection]:
        """One transaction. It takes the write lock at once: SQLite does not wait for a lock asked for midway."""
        with self.reading() as connection:
            connection.exec_driver_sql("PRAGMA foreign_keys = ON" if foreign_keys else "PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def close(self) -> None:
        self._engine.dispose()

    def _create_file(self) -> None:
        create_home(self.path.parent)
        try:
            self.path.touch(mode=PRIVATE_FILE, exist_ok=False)
        except FileExistsError:
            pass
        except OSError as error:
            raise StoreError(f"Cannot create the database {self.path}: {error.strerror}. {_UNWRITABLE}") from error

    def _revision(self, connection: sa.Connection) -> str | None:
        if not sa.inspect(connection).has_table("alembic_version"):
            return None
        revision: str | None = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        if revision is not None and revision not in REVISIONS:
            raise StoreError(
                f"The database {self.path} was written by a newer release of Housecall (format {revision}; this one "
                f"reads up to {REVISIONS[-1]}). Upgrade Housecall, or set HOUSECALL_HOME to another folder."
            )
        return revision
