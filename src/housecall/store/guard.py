"""Approvals, locks and what was changed."""

from housecall.store.database import Database


class Guarded:
    def __init__(self, database: Database) -> None:
        self._database = database
