"""Deletion that leaves nothing behind."""

import sqlalchemy as sa


def overwrite_deleted(connection: sa.Connection) -> None:
    """Many builds of SQLite would leave the text in the file's free space."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA secure_delete = ON")
