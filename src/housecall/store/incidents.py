"""Alerts, incidents and their journal."""

from housecall.store.database import Database


class Incidents:
    def __init__(self, database: Database) -> None:
        self._database = database
