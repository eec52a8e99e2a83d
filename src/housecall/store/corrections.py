"""Corrections, remembered cases and lessons."""

from housecall.store.database import Database


class Corrections:
    def __init__(self, database: Database) -> None:
        self._database = database
