"""Tokens, sessions and the audit log."""

from housecall.store.database import Database


class Access:
    def __init__(self, database: Database) -> None:
        self._database = database
