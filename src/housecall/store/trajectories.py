"""The runs that agents share. A run is stored once, however many ids and producers it has."""

import json
import secrets
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import sqlalchemy as sa

from housecall.core.trajectories import Added, Listed, Producer, Source, Trajectory, Turn
from housecall.store.database import Database
from housecall.store.erasing import overwrite_deleted
from housecall.store.schema.trajectories import memory_runs as runs
from housecall.store.schema.trajectories import memory_sources as sources
from housecall.store.schema.trajectories import memory_spaces as spaces
from housecall.store.schema.trajectories import memory_steps as steps
from housecall.store.values import naive, storable

RUNS_AT_ONCE = 200  # deleted in one transaction, so that alerts never wait long for the write lock
ID_LENGTH = 16

_NEWEST_FIRST = (sources.c.added_at.desc(), sources.c.number.desc())
_JOINED = sa.select(sources, runs.c.task, runs.c.success, runs.c.length).join(runs)
_BY_DIGEST = sa.select(runs.c.number).where(
    runs.c.space == sa.bindparam("space"), runs.c.digest == sa.bindparam("digest")
)
_BY_NAME = sa.select(sources.c.number, sources.c.run).where(
    *(sources.c[name] == sa.bindparam(name) for name in ("space", "id", "producer"))
)


class Trajectories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, space: str, trajectories: Sequence[Trajectory], now: datetime) -> tuple[Added, list[int]]:
        """Also gives the runs' numbers. The caller has redacted them, and made their text storable."""
        ids, numbers, counts = [], [], Counter[str]()
        with self._database.writing() as connection:
            for each in trajectories:
                digest = _digest(each)
                number = connection.scalar(_BY_DIGEST, {"space": space, "digest": digest})
                counts["merged"] += number is not None
                numbers.append(number or _insert(connection, space, digest, each))
                ids.append(each.id or digest[:ID_LENGTH])
                name = {"space": space, "id": ids[-1], "producer": each.producer}
                counts["replaced"] += _name(connection, name, numbers[-1], now)
            restamp(connection, space)
        return Added(added=len(ids), merged=counts["merged"], replaced=counts["replaced"], ids=tuple(ids)), numbers

    def named(self, space: str, id: str, producer: str | None) -> dict[int, list[str]]:
        """The runs that have this id, each with the producers that call it so."""
        query = sa.select(sources.c.run, sources.c.producer).where(*_chosen(space, id, producer))
        found: dict[int, list[str]] = {}
        with self._database.reading() as connection:
            for run, name in connection.execute(query.order_by(sources.c.number)):
                found.setdefault(run, []).append(name)
        return found

    def get(self, space: str, id: str, producer: str) -> Trajectory | None:
        return next(iter(self._whole(_JOINED.where(*_chosen(space, id, producer)))), None)

    def latest(self, space: str, tasks: Collection[str], limit: int) -> list[Trajectory]:
        query = _JOINED.where(sources.c.space == space, runs.c.task.in_([storable(each) for each in tasks]))
        return self._whole(query.order_by(*_NEWEST_FIRST).limit(limit))

    def sources(self, run: int) -> tuple[Source, ...]:
        query = sa.select(sources).where(sources.c.run == run).order_by(sources.c.number)
        with self._database.reading() as connection:
            return tuple(map(source_of, connection.execute(query)))

    def listing(
        self, space: str, producer: str | None, containing: str, limit: int, offset: int
    ) -> tuple[list[Listed], int]:
        query = _JOINED.where(*_chosen(space, None, producer))
        if containing:
            query = query.where(runs.c.task.icontains(storable(containing), autoescape=True))
        with self._database.snapshot() as connection:
            total = connection.scalar(sa.select(sa.func.count()).select_from(query.subquery())) or 0
            rows = connection.execute(query.order_by(*_NEWEST_FIRST).limit(limit).offset(min(offset, total))).all()
        return [
            Listed(**dict(source_of(row)), task=row.task, success=row.success, length=row.length) for row in rows
        ], total

    def producers(self, space: str) -> tuple[Producer, ...]:
        counts = (
            sa.func.count(sa.distinct(each)) for each in (runs.c.number, sa.case((runs.c.success, runs.c.number)))
        )
        query = sa.select(sources.c.producer, *counts).join(runs).where(sources.c.space == space)
        with self._database.reading() as connection:
            rows = sorted(map(tuple, connection.execute(query.group_by(sources.c.producer))))
        return tuple(Producer(name=name, runs=count, successful=successful) for name, count, successful in rows)

    def count(self, space: str) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(runs.c.space == space)) or 0

    def spaces(self) -> list[str]:
        """Those that hold a run."""
        query = sa.select(spaces.c.name).where(sa.exists().where(runs.c.space == spaces.c.name))
        with self._database.reading() as connection:
            return sorted(connection.scalars(query))

    def delete(self, space: str, id: str | None, producer: str | None) -> int:
        """Says how many ids went. A run goes with its last one."""
        return self._delete(*_chosen(space, id, producer))

    def delete_before(self, end: datetime) -> int:
        return self._delete(sources.c.added_at < naive(end))

    def _delete(self, *conditions: sa.ColumnElement[bool]) -> int:
        query = sa.select(sources.c.number, sources.c.run, sources.c.space).where(*conditions).limit(RUNS_AT_ONCE)
        deleted = 0
        while True:
            with self._database.writing() as connection:
                if not (rows := connection.execute(query).all()):
                    return deleted
                overwrite_deleted(connection)
                connection.execute(sources.delete().where(sources.c.number.in_([row.number for row in rows])))
                _drop_unnamed(connection, [row.run for row in rows])
                for space in {row.space for row in rows}:
                    restamp(connection, space)
            deleted += len(rows)

    def _whole(self, query: sa.Select[Any]) -> list[Trajectory]:
        turns = sa.select(steps).where(steps.c.run == sa.bindparam("run")).order_by(steps.c.position)
        with self._database.snapshot() as connection:
            return [
                Trajectory(
                    id=row.id,
                    task=row.task,
                    producer=row.producer,
                    success=row.success,
                    steps=tuple(map(turn_of, connection.execute(turns, {"run": row.run}))),
                )
                for row in connection.execute(query).all()
            ]


def source_of(row: sa.Row[Any]) -> Source:
    return Source(id=row.id, producer=row.producer, added_at=row.added_at.replace(tzinfo=UTC))


def turn_of(row: sa.Row[Any]) -> Turn:
    return Turn(observation=row.observation, action=row.action)


def restamp(connection: sa.Connection, space: str) -> None:
    stamp = {"stamp": secrets.token_hex(8)}
    if not connection.execute(spaces.update().where(spaces.c.name == space), stamp).rowcount:
        connection.execute(spaces.insert(), {"name": space, **stamp})


def _digest(trajectory: Trajectory) -> str:
    content = [trajectory.task, trajectory.success, [(each.observation, each.action) for each in trajectory.steps]]
    return blake2b(json.dumps(content).encode(), digest_size=16).hexdigest()


def _chosen(space: str, id: str | None, producer: str | None) -> list[sa.ColumnElement[bool]]:
    given = {"space": space, "id": id, "producer": producer}
    return [sources.c[name] == storable(value) for name, value in given.items() if value is not None]


def _insert(connection: sa.Connection, space: str, digest: str, run: Trajectory) -> int:
    row = {"space": space, "digest": digest, "success": run.success, "length": len(run.steps), "task": run.task}
    number: int = connection.execute(runs.insert().returning(runs.c.number), row).scalar_one()
    rows = [
        {"run": number, "position": place, "observation": each.observation, "action": each.action}
        for place, each in enumerate(run.steps)
    ]
    connection.execute(steps.insert(), rows)
    return number


def _name(connection: sa.Connection, name: dict[str, str], run: int, now: datetime) -> bool:
    """Point a producer's id at a run. Says whether it stood for another."""
    row = {"run": run, "added_at": naive(now)}
    before = connection.execute(_BY_NAME, name).first()
    if before and before.run == run:
        connection.execute(sources.update().where(sources.c.number == before.number), row)
        return False
    if before:
        overwrite_deleted(connection)
        connection.execute(sources.delete().where(sources.c.number == before.number))
        _drop_unnamed(connection, [before.run])
    connection.execute(sources.insert(), name | row)
    return before is not None


def _drop_unnamed(connection: sa.Connection, numbers: Sequence[int]) -> None:
    named = sa.exists().where(sources.c.run == runs.c.number)
    connection.execute(runs.delete().where(runs.c.number.in_(numbers), ~named))
