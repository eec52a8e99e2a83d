"""Fixes: plans being carried out, and who is carrying each out."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from housecall.core.fixes import ENDED, Fix, Status
from housecall.core.offers import NoSuchFixError
from housecall.store.database import Database
from housecall.store.ids import CANDIDATES, LAST, starts_with, the_one
from housecall.store.schema.fixes import fixes
from housecall.store.values import naive, record_of, storable

UNFINISHED: tuple[Status, ...] = ("running", "waiting", "verifying")
_NEWEST = (fixes.c.created_at.desc(), fixes.c.id)
_LARGEST = 2**31 - 1  # what both databases take as a LIMIT or an OFFSET


@dataclass(frozen=True)
class Estate:
    """Two configurations may give one name to different devices, so a fix stays with the one that it began in."""

    config: str = ""
    devices: str = ""

    def covers(self, other: "Estate") -> bool:
        return not other.config or other.config == self.config or other.devices == self.devices


@dataclass(frozen=True)
class Custody:
    fix: Fix
    runner: str
    cancelled_by: str
    estate: Estate


class Fixes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, fix: Fix) -> None:
        with self._database.writing() as connection:
            if not _update(connection, fix):
                _insert(connection, fix, Estate(), "")

    def add(self, fix: Fix, estate: Estate, runner: str = "") -> Fix:
        """Returns the fix that stands for it: itself, or an unfinished one for the same diagnosis, incident or undo."""
        origins = {"run_id": fix.run_id, "incident_id": fix.incident_id}
        related = [fixes.c[name] == value for name, value in origins.items() if value]
        purpose = sa.and_(fixes.c.undoes == fix.undoes, sa.true() if fix.undoes else sa.or_(sa.false(), *related))
        same = (fixes.c.id == fix.id) | (purpose & fixes.c.status.in_(UNFINISHED))
        with self._database.writing() as connection:
            if record := connection.scalar(sa.select(fixes.c.record).where(same).limit(1)):
                return _fix(record)
            _insert(connection, fix, estate, runner)
        return fix

    def claim(self, fix_id: str, runner: str, *, instead_of: str) -> bool:
        """False if another has come first. An empty `runner` lets go of it."""
        held = (fixes.c.id == fix_id) & (fixes.c.runner == instead_of)
        with self._database.writing() as connection:
            return bool(connection.execute(fixes.update().where(held).values(runner=runner)).rowcount)

    def save_as(self, runner: str, fix: Fix) -> bool:
        """False, with nothing saved, for a runner that was taken for dead and replaced."""
        with self._database.writing() as connection:
            return _update(connection, fix, fixes.c.runner == runner)

    def ask_to_cancel(self, fix_id: str, by: str) -> None:
        """An empty `by` withdraws the request."""
        with self._database.writing() as connection:
            connection.execute(fixes.update().where(fixes.c.id == fix_id).values(cancelled_by=storable(by)))

    def get(self, fix_id: str) -> Fix | None:
        return held.fix if (held := self.custody(fix_id)) else None

    def find(self, start: str) -> Fix:
        """By its id, a unique start of its id, or `last`."""
        start = storable(start).strip()
        if not start:
            raise NoSuchFixError(f"Give a fix's id, the start of one, or `{LAST}`.")
        newest = sa.select(fixes.c.id, fixes.c.record).order_by(*_NEWEST)
        if start == LAST:
            query, missing = newest.limit(1), "No fix has been carried out yet."
        else:
            query = newest.where(starts_with(fixes.c.id, start)).limit(CANDIDATES)
            missing = f"No fix starts with '{start}'. `housecall fixes` lists them."
        with self._database.reading() as connection:
            found = {row.id: row.record for row in connection.execute(query)}
        return _fix(the_one(found, start, "fixes", NoSuchFixError(missing), NoSuchFixError))

    def custody(self, fix_id: str) -> Custody | None:
        return next(iter(self._custodies(fixes.c.id == storable(fix_id))), None)

    def unfinished(self) -> list[Custody]:
        return self._custodies(fixes.c.status.in_(UNFINISHED))

    def latest(
        self,
        limit: int,
        *,
        statuses: Collection[Status] = (),
        run_id: str = "",
        incident_id: str = "",
        undoes: str = "",
        since: datetime | None = None,
        offset: int = 0,
    ) -> list[Fix]:
        wanted = {"run_id": run_id, "incident_id": incident_id, "undoes": undoes}
        where = [fixes.c[name] == storable(value) for name, value in wanted.items() if value]
        where += [fixes.c.created_at >= naive(since)] if since else []
        query = sa.select(fixes.c.record).where(_among(statuses), *where).order_by(*_NEWEST)
        with self._database.reading() as connection:
            records = connection.scalars(query.limit(min(limit, _LARGEST)).offset(min(offset, _LARGEST))).all()
        return [_fix(record) for record in records]

    def count(self, *, statuses: Collection[Status] = ()) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(fixes).where(_among(statuses))) or 0

    def delete_before(self, moment: datetime) -> int:
        """Remove those that began before a moment and have ended, and say how many."""
        old = (fixes.c.created_at < naive(moment)) & fixes.c.status.in_(ENDED)
        with self._database.writing() as connection:
            return connection.execute(fixes.delete().where(old)).rowcount

    def _custodies(self, where: sa.ColumnElement[bool]) -> list[Custody]:
        with self._database.reading() as connection:
            rows = connection.execute(sa.select(fixes).where(where).order_by(fixes.c.created_at)).all()
        return [
            Custody(_fix(row.record), row.runner, row.cancelled_by, Estate(row.config, row.devices)) for row in rows
        ]


def _among(statuses: Collection[Status]) -> sa.ColumnElement[bool]:
    return fixes.c.status.in_(statuses) if statuses else sa.true()


def _changing(fix: Fix) -> dict[str, str]:
    return {"status": fix.status, "run_id": fix.run_id, "incident_id": fix.incident_id, "record": fix.model_dump_json()}


def _update(connection: sa.Connection, fix: Fix, *conditions: sa.ColumnElement[bool]) -> bool:
    update = fixes.update().where(fixes.c.id == fix.id, *conditions).values(_changing(fix))
    return bool(connection.execute(update).rowcount)


def _insert(connection: sa.Connection, fix: Fix, estate: Estate, runner: str) -> None:
    fixed = {"id": fix.id, "undoes": fix.undoes, "created_at": naive(fix.created_at)}
    custody = {"runner": runner, "cancelled_by": "", "config": storable(estate.config), "devices": estate.devices}
    connection.execute(fixes.insert(), _changing(fix) | fixed | custody)


def _fix(record: str) -> Fix:
    return record_of(Fix, record, "A fix")
