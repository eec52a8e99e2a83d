"""Deletion that leaves nothing behind."""

import sqlalchemy as sa

from housecall.store.schema.model_calls import model_calls as calls


def overwrite_deleted(connection: sa.Connection) -> None:
    """Many builds of SQLite would leave the text in the file's free space."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA secure_delete = ON")


def blank_calls(connection: sa.Connection, chosen: sa.ColumnElement[bool]) -> None:
    """Take their text out of the models' log. What was paid stays, since the caps count it."""
    connection.execute(calls.update().where(chosen).values(sent="", received="", problem="", reuse=None))
