"""Notifications on their way out."""

from housecall.store.database import Database


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
