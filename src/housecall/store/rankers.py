"""The memory's outcomes and trained rankers."""

from housecall.store.database import Database


class Rankers:
    def __init__(self, database: Database) -> None:
        self._database = database
