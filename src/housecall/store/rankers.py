"""The memory's outcomes and trained rankers. Each table trims itself as it is written, with or without a service."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from statistics import fmean
from typing import NamedTuple

import sqlalchemy as sa

from housecall.store.database import Database
from housecall.store.schema.rankers import memory_rankers as rankers
from housecall.store.schema.rankers import memory_receipts as receipts
from housecall.store.schema.rankers import memory_standings as standings
from housecall.store.values import naive, storable

RECEIPT_LIFE = timedelta(days=7)  # a fix may wait a weekend for its approval
HALF_LIFE = timedelta(days=30)  # of a report's say in a standing, so that a mended producer comes back
FORGOTTEN = 12 * HALF_LIFE
MOST_OUTCOMES = 50_000  # kept in a space: about 20 MB, and more than a ranker of this size can use
KEPT_RANKERS = 10
EXPIRED_AT_ONCE = 200  # more than one search issues, so expiry keeps up

Key = tuple[str, str]  # a role and a name


class Receipt(NamedTuple):
    id: str
    task: str
    run: int
    producer: str
    consumer: str
    layout: int
    features: bytes
    branch: str = ""
    utility: float | None = None


class Tally(NamedTuple):
    reports: int = 0
    weight: float = 0.0
    total: float = 0.0


class Saved(NamedTuple):
    version: int
    trained_at: datetime
    weights: str


_RECEIPT = [receipts.c[name] for name in Receipt._fields]


class Rankers:
    def __init__(self, database: Database) -> None:
        self._database = database

    def issue(self, space: str, issued: Sequence[Receipt], now: datetime) -> None:
        expired = sa.select(receipts.c.id).where(
            receipts.c.space == space, receipts.c.utility.is_(None), receipts.c.issued_at < naive(now - RECEIPT_LIFE)
        )
        with self._database.writing(durable=False) as connection:  # a search must not wait for the disk
            connection.execute(receipts.delete().where(receipts.c.id.in_(expired.limit(EXPIRED_AT_ONCE))))
            _insert(connection, space, issued, now)

    def settle(self, space: str, ids: Collection[str], utility: float, consumer: str | None, now: datetime) -> int:
        """Says how many were open, in this space, and not another consumer's."""
        open_ones = sa.select(*_RECEIPT).where(
            receipts.c.id.in_([storable(each) for each in ids]),
            receipts.c.space == space,
            receipts.c.utility.is_(None),
            receipts.c.issued_at >= naive(now - RECEIPT_LIFE),
            receipts.c.consumer.in_(["", storable(consumer)]) if consumer else sa.true(),
        )
        with self._database.writing() as connection:
            found = [Receipt(*row)._replace(utility=utility) for row in connection.execute(open_ones)]
            if found:
                chosen = receipts.c.id.in_([each.id for each in found])
                connection.execute(receipts.update().where(chosen).values(utility=utility))
                _count(connection, space, found, now)
                _trim(connection, space, now)
        return len(found)

    def record(self, space: str, branches: Sequence[Sequence[Receipt]], now: datetime) -> None:
        """Outcomes that are known at once. Each branch point counts as one report."""
        with self._database.writing() as connection:
            for branch in branches:
                _insert(connection, space, branch, now)
                _count(connection, space, branch, now)
            _trim(connection, space, now)

    def outcomes(self, space: str, layout: int) -> list[Receipt]:
        """Oldest first."""
        query = sa.select(*_RECEIPT).where(
            receipts.c.space == space, receipts.c.utility.is_not(None), receipts.c.layout == layout
        )
        with self._database.reading() as connection:
            return [Receipt(*row) for row in connection.execute(query.order_by(receipts.c.issued_at, receipts.c.id))]

    def tallies(self, space: str, keys: Collection[Key], now: datetime) -> dict[Key, Tally]:
        with self._database.reading() as connection:
            return _tallies(connection, space, keys, now)

    def producers(self, space: str, now: datetime) -> dict[str, Tally]:
        query = sa.select(standings).where(standings.c.space == space, standings.c.role == "producer")
        with self._database.reading() as connection:
            return {row.name: _faded(row, now) for row in connection.execute(query)}

    def put_tallies(self, space: str, tallies: Mapping[Key, Tally], now: datetime) -> None:
        with self._database.writing() as connection:
            _put(connection, space, tallies, now)

    def forget(self, space: str, producer: str) -> None:
        with self._database.writing() as connection:
            connection.execute(receipts.delete().filter_by(space=space, producer=storable(producer)))
            connection.execute(standings.delete().filter_by(space=space, role="producer", name=storable(producer)))

    def latest(self, space: str) -> Saved | None:
        query = sa.select(rankers).filter_by(space=space).order_by(rankers.c.version.desc()).limit(1)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        return Saved(row.version, row.trained_at.replace(tzinfo=UTC), row.weights) if row else None

    def save(self, space: str, weights: str, now: datetime, *, after: int | None = None) -> int | None:
        """The new version. With `after`, None if another has been saved since that one."""
        here = rankers.c.space == space
        with self._database.writing() as connection:
            last: int = connection.scalar(sa.select(sa.func.max(rankers.c.version)).where(here)) or 0
            if after is not None and last != after:
                return None
            connection.execute(
                rankers.insert().values(space=space, version=last + 1, trained_at=naive(now), weights=weights)
            )
            connection.execute(rankers.delete().where(here, rankers.c.version <= last + 1 - KEPT_RANKERS))
        return last + 1


def _insert(connection: sa.Connection, space: str, issued: Sequence[Receipt], now: datetime) -> None:
    common = {"space": space, "issued_at": naive(now)}
    connection.execute(receipts.insert(), [each._asdict() | common for each in issued])


def _count(connection: sa.Connection, space: str, settled: Sequence[Receipt], now: datetime) -> None:
    """One vote for each party, however many of its chunks the report names."""
    votes: dict[Key, list[float]] = defaultdict(list)
    for each in settled:
        for key in (("producer", each.producer), ("consumer", each.consumer), ("run", str(each.run))):
            votes[key].append(each.utility or 0.0)
    before = defaultdict(Tally, _tallies(connection, space, votes, now))
    after = {
        key: Tally(before[key].reports + 1, before[key].weight + 1, before[key].total + fmean(utilities))
        for key, utilities in votes.items()
    }
    _put(connection, space, after, now)


def _of(space: str, keys: Collection[Key]) -> sa.ColumnElement[bool]:
    names = defaultdict(list)
    for role, name in keys:
        names[role].append(name)
    here = standings.c.space == space  # in each arm, so that each is a look-up by the whole key
    return sa.or_(
        sa.false(), *(here & (standings.c.role == role) & standings.c.name.in_(names[role]) for role in names)
    )


def _tallies(connection: sa.Connection, space: str, keys: Collection[Key], now: datetime) -> dict[Key, Tally]:
    rows = connection.execute(sa.select(standings).where(_of(space, keys)))
    return {(row.role, row.name): _faded(row, now) for row in rows}


def _put(connection: sa.Connection, space: str, tallies: Mapping[Key, Tally], now: datetime) -> None:
    connection.execute(standings.delete().where(_of(space, tallies)))
    common = {"space": space, "updated_at": naive(now)}
    if rows := [{"role": role, "name": name} | tally._asdict() | common for (role, name), tally in tallies.items()]:
        connection.execute(standings.insert(), rows)


def _faded(row: sa.Row[*tuple[object, ...]], now: datetime) -> Tally:
    left = 0.5 ** max((naive(now) - row.updated_at) / HALF_LIFE, 0)
    return Tally(row.reports, row.weight * left, row.total * left)


def _trim(connection: sa.Connection, space: str, now: datetime) -> None:
    settled = (receipts.c.space == space) & receipts.c.utility.is_not(None)
    newest_first = sa.select(receipts.c.issued_at).where(settled).order_by(receipts.c.issued_at.desc())
    if oldest := connection.scalar(newest_first.offset(MOST_OUTCOMES - 1).limit(1)):
        connection.execute(receipts.delete().where(settled, receipts.c.issued_at < oldest))
    faded = standings.c.updated_at < naive(now - FORGOTTEN)
    connection.execute(standings.delete().where(standings.c.space == space, faded))
