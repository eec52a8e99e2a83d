"""Workers and their heartbeats."""

from housecall.store.database import Database


class Workers:
    def __init__(self, database: Database) -> None:
        self._database = database
