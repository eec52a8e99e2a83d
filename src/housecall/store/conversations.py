"""Questions about runs, and their answers."""

from housecall.store.database import Database


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database
