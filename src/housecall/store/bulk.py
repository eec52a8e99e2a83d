"""Insert many rows in one statement."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import chain
from typing import Any

import sqlalchemy as sa

ROWS_AT_ONCE = 100  # SQLite takes 32,766 values in a statement


def insert_rows(connection: sa.Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Each row has the same columns. Those that it lacks get the database's defaults, and not SQLAlchemy's.

    Given a list of rows, SQLite's driver gives up the GIL at each, and then waits for every busy thread.
    After an error, the transaction must be rolled back.
    """
    if not rows:
        return
    dialect = connection.dialect
    if dialect.name != "sqlite":
        connection.execute(table.insert(), rows)
        return
    names = list(rows[0])
    columns = [_as_stored([row[name] for row in rows], table.c[name], dialect) for name in names]
    values = list(zip(*columns, strict=True))
    quote, marks = dialect.identifier_preparer.quote, f"({','.join('?' * len(names))})"
    # To be able to undo the statement alone, SQLite would first copy each page that it changes to a temporary file.
    start = f"INSERT OR FAIL INTO {quote(table.name)} ({','.join(map(quote, names))}) VALUES "
    for first in range(0, len(values), ROWS_AT_ONCE):
        some = values[first : first + ROWS_AT_ONCE]
        connection.exec_driver_sql(start + ",".join([marks] * len(some)), tuple(chain.from_iterable(some)))


def _as_stored(values: list[Any], column: sa.Column[Any], dialect: sa.Dialect) -> list[Any]:
    convert = column.type.dialect_impl(dialect).bind_processor(dialect)
    return list(map(cache(convert), values)) if convert else values  # the times in a batch are mostly the same
