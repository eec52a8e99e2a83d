"""Start DBOS on the store's database."""

import logging
import re
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer

from housecall.core.errors import UnusableStoreError
from housecall.store.database import LOCK_WAIT_SECONDS, Database
from housecall.store.sqlite import create_file, is_disk_trouble

# Never change this, or a workflow's name or arguments: DBOS would strand what the last release left pending.
# Guard a new step with `DBOS.patch` instead.
VERSION = "1"
FILE_NAME = "workflows.db"  # apart from the store, so that its bookkeeping never holds up a webhook
SCHEMA = "housecall_workflows"
POLL_SECONDS = 0.5
LISTENER_SECONDS = 0.1  # DBOS's listener has nothing to look for here, but a stop waits out its sleep

_CAUSE = re.compile(r"(?m)^[\w.]+: .*")


class Sparingly(logging.Filter):
    """Lets each of DBOS's warnings through once a minute, without its traceback. An outage has many a second."""

    def __init__(self) -> None:
        super().__init__()
        self._minutes: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        place, minute = (record.pathname, record.lineno), record.created // 60
        repeated = self._minutes.get(place) == minute
        self._minutes[place] = minute
        head, _, trace = record.getMessage().partition("Traceback (most recent call last)")
        if record.levelno <= logging.WARNING and (causes := _CAUSE.findall(trace)):
            record.msg, record.args = head + causes[-1], ()
        return record.levelno > logging.WARNING or not repeated


_SPARINGLY = Sparingly()
_IN_USE = threading.Lock()  # DBOS is one for a process


@contextmanager
def launched(
    database: Database, executor_id: str, queues: Mapping[str, int], poll: float = POLL_SECONDS
) -> Iterator[None]:
    """`queues` are those to take work from, each with how many of its workflows may run at once among all workers."""
    if not _IN_USE.acquire(blocking=False):
        raise RuntimeError("A process can run only one worker at a time.")
    try:
        engine = _engine(database)
        try:
            _launch(database, engine, executor_id, queues, poll)
            sa.event.listen(engine, "handle_error", _wait_for_room)
            yield
        finally:
            DBOS.destroy()
            engine.dispose()
    finally:
        _IN_USE.release()


def _launch(database: Database, engine: sa.Engine, executor_id: str, queues: Mapping[str, int], poll: float) -> None:
    log = logging.getLogger("dbos")
    if not log.handlers:
        log.addHandler(logging.NullHandler())  # or it adds its own, which neither redacts nor writes JSON
    log.addFilter(_SPARINGLY)
    try:
        DBOS(
            config={
                "name": "housecall",
                "application_version": VERSION,
                "executor_id": executor_id,
                # Only its scheme is read, since the engine is ours.
                "system_database_url": f"{engine.url.get_backend_name()}:///housecall",
                "system_database_engine": engine,
                "dbos_system_schema": SCHEMA,
                "serializer": DBOSPortableJSONSerializer(),  # the default would unpickle what the database holds
                "use_listen_notify": False,  # which does not pass through a connection pooler
                "notification_listener_polling_interval_sec": LISTENER_SECONDS,
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )
        DBOS.listen_queues(list(queues))
        DBOS.launch()
        for name, most in queues.items():
            DBOS.register_queue(name, global_concurrency=most, polling_interval_sec=poll)
    except sa.exc.DBAPIError as error:
        said = str(error.orig).partition("\n")[0]
        if database.path:
            raise UnusableStoreError(
                f"Cannot use {database.path.with_name(FILE_NAME)}: {said}. If it is damaged, move it aside: "
                "incidents that await a diagnosis are queued again."
            ) from error
        raise UnusableStoreError(f"Cannot keep workflows in the schema {SCHEMA} of {database.name}: {said}.") from error


def _wait_for_room(context: sa.engine.ExceptionContext) -> None:
    """DBOS waits out a lost connection, but on any other error leaves the workflow holding its place in the queue."""
    if is_disk_trouble(context.original_exception):
        context.is_disconnect = True


def _engine(database: Database) -> sa.Engine:
    if not database.path:
        return sa.create_engine(database.url, pool_pre_ping=True, pool_size=4, max_overflow=6, hide_parameters=True)
    path = database.path.with_name(FILE_NAME)
    create_file(path)
    return sa.create_engine(
        sa.URL.create("sqlite", database=str(path)), creator=lambda: _connect(path), hide_parameters=True
    )


def _connect(path: Path) -> sqlite3.Connection:
    """As DBOS would set it up itself."""
    connection = sqlite3.connect(path, LOCK_WAIT_SECONDS, isolation_level="IMMEDIATE", check_same_thread=False)
    connection.execute("PRAGMA foreign_keys = ON")
    return connection
