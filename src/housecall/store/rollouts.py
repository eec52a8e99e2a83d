"""Releases that a controller asks about."""

from housecall.store.database import Database


class Rollouts:
    def __init__(self, database: Database) -> None:
        self._database = database
