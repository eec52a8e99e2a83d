"""Versions of Skills, and proposed edits."""

from housecall.store.database import Database


class Skills:
    def __init__(self, database: Database) -> None:
        self._database = database
