"""Every call to a model: what was sent, what came back, and what it cost."""

from collections.abc import Callable
from datetime import UTC, date, datetime
from typing import Any

import sqlalchemy as sa

from housecall.core.errors import StoreError
from housecall.core.spending import ModelCall, Spend
from housecall.store.database import Database
from housecall.store.ids import CANDIDATES, LAST, starts_with, the_one
from housecall.store.schema.model_calls import model_calls as calls
from housecall.store.values import naive, storable

_SUMS = [sa.func.coalesce(sa.func.sum(calls.c[name]), 0).label(name) for name in Spend.model_fields]

# Given the spend of the run and of the day, and the earlier calls that asked the same: the call to log.
Decision = Callable[[Spend, Spend, list[ModelCall]], ModelCall]


class ModelCalls:
    def __init__(self, database: Database) -> None:
        self._database = database

    def reserve(self, decide: Decision, *, allowance: str, reuse: str | None, day: datetime) -> ModelCall:
        """One transaction, so that two workers cannot both spend what is left, or both pay for one answer."""
        with self._database.writing() as connection:
            same = _read(connection, (calls.c.reuse == reuse) & (calls.c.calls > 0)) if reuse else []
            run = _total(connection, calls.c.allowance == allowance)
            call = decide(run, _total(connection, calls.c.time >= naive(day)), same)
            connection.execute(calls.insert(), _row(call) | {"allowance": allowance, "reuse": reuse})
        return call

    def settle(self, call: ModelCall) -> None:
        with self._database.writing() as connection:
            connection.execute(calls.update().where(calls.c.id == call.id).values(_row(call)))

    def alike(self, reuse: str) -> list[ModelCall]:
        """The paid calls that asked one thing, newest first."""
        with self._database.reading() as connection:
            return _read(connection, (calls.c.reuse == reuse) & (calls.c.calls > 0))

    def failing(self, since: datetime) -> set[str]:
        """The models whose latest call, if made since then, got no answer."""
        query = sa.select(calls.c.model, calls.c.outcome).where(
            calls.c.time >= naive(since), calls.c.outcome != "pending"
        )
        with self._database.reading() as connection:
            latest = {row.model: row.outcome for row in connection.execute(query.order_by(calls.c.number))}
        return {model for model, outcome in latest.items() if outcome == "failed"}

    def recent(self, limit: int, run_id: str | None = None) -> list[ModelCall]:
        """Newest first. The start of a run's id will do."""
        of_run = calls.c.run_id.istartswith(storable(run_id), autoescape=True) if run_id else sa.true()
        with self._database.reading() as connection:
            return _read(connection, of_run, limit)

    def get(self, call: str) -> ModelCall:
        """By its id, a unique start of that, or `last`."""
        call = storable(call).strip()
        with self._database.reading() as connection:
            if call == LAST:
                found = _read(connection, sa.true(), 1)
            else:
                found = _read(connection, starts_with(calls.c.id, call), CANDIDATES)
        missing = StoreError(f"There is no call '{call}'. `housecall models log` lists them.")
        return the_one({each.id: each for each in found}, call, "calls", missing)

    def spend(self, since: datetime | None = None) -> Spend:
        with self._database.reading() as connection:
            return _total(connection, calls.c.time >= naive(since) if since else sa.true())

    def spend_of(self, allowance: str) -> Spend:
        with self._database.reading() as connection:
            return _total(connection, calls.c.allowance == allowance)

    def spend_by_model(self, since: datetime) -> dict[str, Spend]:
        return {str(name): spend for name, spend in self._grouped(calls.c.model, since).items()}

    def spend_by_day(self, since: datetime) -> dict[date, Spend]:
        """Days in UTC, oldest first. One with no call is left out."""
        days = self._grouped(sa.func.date(calls.c.time), since)
        return {date.fromisoformat(str(day)): spend for day, spend in days.items()}

    def delete_before(self, moment: datetime) -> int:
        with self._database.writing() as connection:
            return connection.execute(calls.delete().where(calls.c.time < naive(moment))).rowcount

    def _grouped(self, key: sa.ColumnElement[Any], since: datetime) -> dict[object, Spend]:
        query = sa.select(key.label("key"), *_SUMS).where(calls.c.time >= naive(since)).group_by("key").order_by("key")
        with self._database.reading() as connection:
            return {row["key"]: _spend(row) for row in connection.execute(query).mappings()}


def _total(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> Spend:
    return _spend(connection.execute(sa.select(*_SUMS).where(condition)).mappings().one())


def _spend(row: sa.RowMapping) -> Spend:
    return Spend(**{name: row[name] for name in Spend.model_fields})


def _read(connection: sa.Connection, condition: sa.ColumnElement[bool], limit: int = 100) -> list[ModelCall]:
    rows = connection.execute(sa.select(calls).where(condition).order_by(calls.c.number.desc()).limit(limit))
    plain = ModelCall.model_fields.keys() - {"time", "spend"}
    return [
        ModelCall(time=row["time"].replace(tzinfo=UTC), spend=_spend(row), **{name: row[name] for name in plain})
        for row in rows.mappings()
    ]


def _row(call: ModelCall) -> dict[str, object]:
    values = call.model_dump(exclude={"spend"}) | call.spend.model_dump() | {"time": naive(call.time)}
    return {name: storable(value) if isinstance(value, str) else value for name, value in values.items()}
