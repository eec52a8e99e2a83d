"""Workers with their heartbeats, and when each schedule last did its work."""

from collections.abc import Collection
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from pydantic import AwareDatetime

from housecall.core.records import Record
from housecall.store.database import Database
from housecall.store.schema.workers import schedules, workers
from housecall.store.values import naive


class Identity(Record):
    id: str
    host: str
    release: str
    process: str
    started_at: AwareDatetime


class Heartbeat(Record):
    worker: Identity
    age: timedelta


class Workers:
    """Ages are taken on the database's clock, since those of the workers' machines may differ."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def beat(self, worker: Identity) -> None:
        """One that was taken for dead joins again."""
        with self._database.writing() as connection:
            seen = {"seen_at": _now(connection)}
            if not connection.execute(workers.update().where(workers.c.id == worker.id).values(seen)).rowcount:
                row = worker.model_dump() | seen | {"started_at": naive(worker.started_at)}
                connection.execute(workers.insert(), row)

    def heartbeats(self) -> list[Heartbeat]:
        with self._database.reading() as connection:
            rows = [dict(row) for row in connection.execute(sa.select(workers).order_by(workers.c.id)).mappings()]
            now = _now(connection)
        return [
            Heartbeat(
                age=now - row.pop("seen_at"),
                worker=Identity(started_at=row.pop("started_at").replace(tzinfo=UTC), **row),
            )
            for row in rows
        ]

    def remove(self, ids: Collection[str]) -> None:
        with self._database.writing() as connection:
            connection.execute(workers.delete().where(workers.c.id.in_(ids)))

    def last_fired(self, schedule: str) -> datetime | None:
        query = sa.select(schedules.c.fired_at).where(schedules.c.name == schedule)
        with self._database.reading() as connection:
            moment: datetime | None = connection.scalar(query)
        return moment.replace(tzinfo=UTC) if moment else None

    def note_fired(self, schedule: str, moment: datetime) -> None:
        with self._database.writing() as connection:
            connection.execute(schedules.delete().where(schedules.c.name == schedule))
            connection.execute(schedules.insert(), {"name": schedule, "fired_at": naive(moment)})


def _now(connection: sa.Connection) -> datetime:
    if connection.dialect.name == "sqlite":
        return naive(datetime.now(UTC))
    return naive(connection.execute(sa.select(sa.func.clock_timestamp())).scalar_one())
