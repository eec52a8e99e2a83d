"""Connections and transactions, and the database's errors in a user's words."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from pathlib import Path

import sqlalchemy as sa

from housecall.core.errors import UnusableStoreError
from housecall.store import postgres, sqlite
from housecall.store.location import describe
from housecall.store.schema import REVISIONS, metadata
from housecall.store.turns import Turns

LOCK_WAIT_SECONDS = 30.0  # long enough for another process to store a large bundle on a slow disk
UPGRADE_WAIT_SECONDS = 600.0  # another worker may be migrating a large table
KEPT_CONNECTIONS = 8
EXTRA_CONNECTIONS = 12  # PostgreSQL allows 100 by default, and several workers share them

# As Alembic makes it.
_VERSION = sa.Table(
    "alembic_version",
    sa.MetaData(),
    sa.Column("version_num", sa.String(32), nullable=False),
    sa.PrimaryKeyConstraint("version_num", name="alembic_version_pkc"),
)


class UnreadableError(UnusableStoreError):
    """The SQLite file is damaged, or a newer release's."""


class Database:
    """One for each address in a process, shared by its threads."""

    def __init__(self, url: sa.URL) -> None:
        self.name = describe(url)
        self.path = Path(self.name) if url.get_backend_name() == "sqlite" else None
        self.url = url if self.path else postgres.with_options(url)
        self._turns = Turns()
        self._opening = threading.Lock()
        self._users = 0
        self._joint: ContextVar[sa.Connection | None] = ContextVar("joint", default=None)
        self._logged = False
        if path := self.path:
            options = {"creator": lambda: sqlite.connect(path, LOCK_WAIT_SECONDS), "max_overflow": -1}
        else:
            options = {"pool_pre_ping": True, "max_overflow": EXTRA_CONNECTIONS, "isolation_level": "READ COMMITTED"}
        self._engine = sa.create_engine(self.url, hide_parameters=True, pool_size=KEPT_CONNECTIONS, **options)

    @contextmanager
    def opened(self) -> Iterator[None]:
        """The first user brings it to the current schema, and the last closes its connections."""
        with self._opening:
            if not self._users:
                try:
                    self._prepare()
                except BaseException:
                    self._engine.dispose()
                    raise
            self._users += 1
        try:
            yield
        finally:
            with self._opening:
                self._users -= 1
                if not self._users:
                    self._close()

    def serve(self) -> bool:
        """Let readers and the writer work at once, until it is closed. False where a network folder forbids that."""
        if not self.path:
            return True
        with self.reading() as connection:
            self._logged = sqlite.use_log(connection, self.path, LOCK_WAIT_SECONDS)
        return self._logged

    @contextmanager
    def reading(self) -> Iterator[sa.Connection]:
        if joint := self._joint.get():
            yield joint
            return
        try:
            with self._engine.connect() as connection:
                yield connection
        except sa.exc.DBAPIError as error:
            cause = error.orig or error
            said = sqlite.explain(cause) if self.path else postgres.explain(cause, self.url)
            kind = UnreadableError if sqlite.is_damage(cause) else UnusableStoreError
            raise kind(f"Cannot use the database {self.name}: {said}") from error
        except sa.exc.TimeoutError as error:
            raise UnusableStoreError(f"Cannot use the database {self.name}: every connection to it is busy.") from error

    @contextmanager
    def snapshot(self) -> Iterator[sa.Connection]:
        """Every query sees the database as the first one did."""
        with self.reading() as connection:
            begin = "BEGIN" if self.path else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY"
            connection.exec_driver_sql(begin)
            yield connection

    @contextmanager
    def writing(self, *, rebuilding: bool = False, durable: bool = True) -> Iterator[sa.Connection]:
        """One transaction, while no other process or thread writes.

        `rebuilding` is for work on whole tables. It may take long, and SQLite's foreign keys are off, since
        rebuilding a table would otherwise delete the rows that refer to it.
        Without `durable`, a server on SQLite does not wait for the disk, and a power cut may undo the transaction.
        """
        if joint := self._joint.get():
            yield joint
            return
        if not self._turns.take(LOCK_WAIT_SECONDS):
            raise UnusableStoreError(f"Cannot use the database {self.name}: it is locked. {sqlite.BUSY}")
        try:
            with self.reading() as connection, sqlite.roomy(connection) if self.path else nullcontext():
                if self.path:
                    connection.exec_driver_sql(f"PRAGMA foreign_keys = {'OFF' if rebuilding else 'ON'}")
                    hasty = self._logged and not durable  # without a log, it could cost the whole file
                    connection.exec_driver_sql(f"PRAGMA synchronous = {'NORMAL' if hasty else 'FULL'}")
                    connection.exec_driver_sql("BEGIN IMMEDIATE")  # SQLite does not wait for a lock asked for midway
                else:
                    wait = UPGRADE_WAIT_SECONDS if rebuilding else LOCK_WAIT_SECONDS
                    postgres.lock(connection, wait, patient=rebuilding)
                yield connection
                connection.commit()
        finally:
            self._turns.give_up()

    @contextmanager
    def together(self) -> Iterator[None]:
        """All that the block reads and writes is one transaction. It holds up other writers, so keep it short."""
        with self.writing() as connection:
            apart = self._joint.set(connection)
            try:
                yield
            finally:
                self._joint.reset(apart)

    def revision(self, connection: sa.Connection) -> str | None:
        """None for an empty database. Raises StoreError for a newer release's."""
        if not sa.inspect(connection).has_table(_VERSION.name):
            return None
        revision: str | None = connection.scalar(sa.select(_VERSION.c.version_num))
        if revision is not None and revision not in REVISIONS:
            other = "set HOUSECALL_HOME to another folder" if self.path else "name another database"
            raise (UnreadableError if self.path else UnusableStoreError)(
                f"The database {self.name} was written by a newer release of Housecall (format {revision}; this one "
                f"reads up to {REVISIONS[-1]}). Upgrade Housecall, or {other}."
            )
        return revision

    def _prepare(self) -> None:
        """Any number of processes may do this at once."""
        if self.path:
            sqlite.create_file(self.path)
        with self.reading() as connection:
            revision = self.revision(connection)
            if revision == REVISIONS[-1]:
                return
            if revision is None and self.path:
                # Deleting runs then shrinks the file. This can only be chosen before the first table exists.
                connection.exec_driver_sql("PRAGMA auto_vacuum = FULL")
        with self.writing(rebuilding=True) as connection:
            revision = self.revision(connection)  # another process may have got the lock first
            if revision is None:
                metadata.create_all(connection, checkfirst=False)
                _stamp(connection, REVISIONS[-1])
            elif revision != REVISIONS[-1]:
                from housecall.store.migrations import upgrade  # Alembic is slow to import

                upgrade(connection)

    def _close(self) -> None:
        self._engine.dispose()
        if self.path and self._logged:
            sqlite.fold_log(self.path)
            self._logged = False


def _stamp(connection: sa.Connection, revision: str) -> None:
    _VERSION.create(connection, checkfirst=True)
    connection.execute(_VERSION.insert(), {"version_num": revision})
