"""Documents and their passages."""

from housecall.store.database import Database


class Knowledge:
    def __init__(self, database: Database) -> None:
        self._database = database
