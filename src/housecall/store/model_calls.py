"""Every call to a model."""

from housecall.store.database import Database


class ModelCalls:
    def __init__(self, database: Database) -> None:
        self._database = database
