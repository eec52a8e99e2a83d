"""Copy a whole store, between databases of either kind."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from housecall.core.errors import StoreError
from housecall.store.database import Database, UnreadableError
from housecall.store.schema import metadata
from housecall.store.schema.workers import schedules, workers
from housecall.store.values import storable

ROWS_AT_ONCE = 200

_TABLES = [table for table in metadata.sorted_tables if table is not workers]  # parents first


def file_database(path: Path) -> Database:
    return Database(sa.URL.create("sqlite", database=str(path)))


def check_sound(database: Database) -> None:
    """Read every page of a SQLite file. Raises UnreadableError."""
    if database.path:
        with database.reading() as connection:
            if connection.exec_driver_sql("PRAGMA quick_check(1)").scalar() != "ok":
                raise UnreadableError(f"The database {database.name} is damaged. Restore an earlier backup.")


def save(source: Database, path: Path) -> dict[str, int]:
    """Write the store, as of one moment, to a new SQLite file. Says how many rows each table has."""
    if source.path:
        check_sound(source)  # or the backup would be damaged too, and nobody would know until it was needed
        _copy_pages(source, path)
    with (target := file_database(path)).opened():
        if not source.path:
            return copy(source, target, replace=False)
        with target.writing() as connection:
            connection.execute(workers.delete())
            return {table.name: _count(connection, table) for table in _TABLES}


def copy(source: Database, target: Database, *, replace: bool) -> dict[str, int]:
    """All or nothing. Both are open. Says how many rows each table has."""
    with source.snapshot() as reader, target.writing(rebuilding=True) as writer:
        if not replace and any(_count(writer, table) for table in _TABLES if table is not schedules):
            raise StoreError(f"The database {target.name} is not empty. Add --force to replace all that it holds.")
        for table in reversed(_TABLES):
            writer.execute(table.delete())
        return {table.name: _copy_table(reader, writer, table) for table in _TABLES}


def _copy_pages(source: Database, path: Path) -> None:
    with source.reading() as connection, closing(sqlite3.connect(path)) as target:
        own = connection.connection.driver_connection
        assert own is not None
        try:
            own.backup(target)
            target.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            raise StoreError(f"Cannot copy the database {source.name}: {error}.") from error


def _count(connection: sa.Connection, table: sa.Table) -> int:
    return connection.scalar(sa.select(sa.func.count()).select_from(table)) or 0


def _copy_table(reader: sa.Connection, writer: sa.Connection, table: sa.Table) -> int:
    heavy = any(isinstance(column.type, sa.LargeBinary) for column in table.c)
    query = sa.select(table).execution_options(yield_per=1 if heavy else ROWS_AT_ONCE)
    copied = 0
    for rows in reader.execute(query).mappings().partitions():
        fit = [{name: storable(each) if isinstance(each, str) else each for name, each in row.items()} for row in rows]
        writer.execute(table.insert(), fit)
        copied += len(rows)
    if (column := table.autoincrement_column) is not None:
        highest = writer.scalar(sa.select(sa.func.max(column))) or 0
        _count_on_from(writer, column, max(highest, _last_given(reader, column)))
    return copied


def _last_given(connection: sa.Connection, column: sa.Column[int]) -> int:
    """Readers of the journal keep a cursor, so a number must not be given again even if its row is gone."""
    if connection.dialect.name != "sqlite":
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(:table, :column)::regclass)"
    elif column.table.dialect_options["sqlite"]["autoincrement"]:
        query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    else:
        return 0
    return connection.scalar(sa.text(query), {"table": column.table.name, "column": column.name}) or 0


def _count_on_from(connection: sa.Connection, column: sa.Column[int], last: int) -> None:
    # Never back: PostgreSQL would not undo that, were the copy to fail.
    if last <= _last_given(connection, column):
        return
    names = {"table": column.table.name, "column": column.name, "last": last}
    if connection.dialect.name != "sqlite":
        connection.execute(sa.text("SELECT setval(pg_get_serial_sequence(:table, :column), :last)"), names)
    elif column.table.dialect_options["sqlite"]["autoincrement"]:
        connection.execute(sa.text("DELETE FROM sqlite_sequence WHERE name = :table"), names)
        connection.execute(sa.text("INSERT INTO sqlite_sequence (name, seq) VALUES (:table, :last)"), names)
