"""The runs that agents share."""

from housecall.store.database import Database


class Trajectories:
    def __init__(self, database: Database) -> None:
        self._database = database
