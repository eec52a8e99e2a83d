"""Releases that a controller asks about: the latest of each workload."""

import hashlib
import json
from collections.abc import Callable
from datetime import datetime

import sqlalchemy as sa

from housecall.core.rollouts import Asked, Rollout
from housecall.store.database import Database
from housecall.store.schema.rollouts import rollouts
from housecall.store.values import naive, vital_record_of


class Rollouts:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, asked: Asked) -> Rollout | None:
        """The workload's latest, which may be of another revision."""
        with self._database.reading() as connection:
            return _read(connection, _key(asked))

    def change(self, asked: Asked, how: Callable[[Rollout | None], Rollout | None]) -> Rollout | None:
        """Store what `how` makes of the workload's latest, in one transaction. None leaves it as it is."""
        key = _key(asked)
        with self._database.writing() as connection:
            if changed := how(_read(connection, key)):
                connection.execute(rollouts.delete().where(rollouts.c.key == key))
                row = {"key": key, "asked_at": naive(changed.asked_at), "record": changed.model_dump_json()}
                connection.execute(rollouts.insert(), row)
        return changed

    def delete_before(self, moment: datetime) -> int:
        with self._database.writing() as connection:
            return connection.execute(rollouts.delete().where(rollouts.c.asked_at < naive(moment))).rowcount


def _key(asked: Asked) -> str:
    workload = [asked.controller, asked.asker, asked.namespace, asked.name]
    return hashlib.sha256(json.dumps(workload).encode()).hexdigest()


def _read(connection: sa.Connection, key: str) -> Rollout | None:
    record = connection.scalar(sa.select(rollouts.c.record).where(rollouts.c.key == key))
    return vital_record_of(Rollout, record, "A stored rollout") if record else None
