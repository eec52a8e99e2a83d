"""What inspections have found, and what people have said about it."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import sqlalchemy as sa
from pydantic import ValidationError

from housecall.core.errors import StoreError
from housecall.core.incidents import Page
from housecall.core.inspection import SEVERITIES, Shelf, Tracked
from housecall.store.database import Database
from housecall.store.ids import starts_with, the_one
from housecall.store.schema.runs import findings
from housecall.store.values import naive, storable


class Findings:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[Tracked]:
        with self._database.reading() as connection:
            return _read(connection, sa.true())

    def get(self, name: str) -> Tracked | None:
        with self._database.reading() as connection:
            return next(iter(_read(connection, findings.c.id == storable(name))), None)

    def page(self, shelf: Shelf, now: datetime, limit: int, offset: int = 0) -> Page[Tracked]:
        """Worst first, and then soonest due."""
        shelved = sa.case((findings.c.wakes_at <= naive(now), "open"), else_=findings.c.shelf) == shelf
        order = (findings.c.severity.desc(), findings.c.due_at.nulls_last(), findings.c.component, findings.c.id)
        query = sa.select(findings.c.id).where(shelved).order_by(*order).limit(limit).offset(offset)
        with self._database.reading() as connection:
            total = connection.scalar(sa.select(sa.func.count()).select_from(findings).where(shelved)) or 0
            ids = connection.scalars(query).all()
            found = sorted(_read(connection, findings.c.id.in_(ids)), key=lambda one: ids.index(one.finding.id))
        return Page(items=tuple(found), total=total)

    @contextmanager
    def revising(self, scope: str) -> Iterator[dict[str, Tracked]]:
        """A scope's findings by id, to add to, change or remove. The caller has redacted them.

        It is one transaction under the write lock, so of two inspections at once only one calls a finding new.
        """
        with self._database.writing() as connection:
            before = {one.finding.id: one for one in _read(connection, findings.c.scope == storable(scope))}
            after = dict(before)
            yield after
            _write(connection, [one for name, one in after.items() if before.get(name) != one])
            _delete(connection, list(before.keys() - after.keys()))

    def change(self, ids: Sequence[str], how: Callable[[Tracked], Tracked]) -> list[Tracked]:
        """A unique start of an id will do. If one of them is not found, none is changed."""
        with self._database.writing() as connection:
            chosen = {one.finding.id: one for one in (_resolve(connection, name) for name in ids)}
            changed = list(map(how, chosen.values()))
            _write(connection, changed)
        return changed


def _read(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Tracked]:
    found = []
    for name, record in connection.execute(sa.select(findings.c.id, findings.c.record).where(condition)):
        try:
            found.append(Tracked.model_validate(json.loads(record)))
        except (json.JSONDecodeError, ValidationError) as error:
            raise StoreError(f"Finding {name} is damaged, or was written by a newer release of Housecall.") from error
    return sorted(found, key=lambda one: one.finding.id)


def _write(connection: sa.Connection, tracked: Sequence[Tracked]) -> None:
    _delete(connection, [one.finding.id for one in tracked])
    if tracked:
        connection.execute(findings.insert(), [_row(one) for one in tracked])


def _row(one: Tracked) -> dict[str, object]:
    finding = one.finding
    closed, noise = one.closed_at or finding.status == "closed", finding.verdict == "noise"
    wakes = finding.snoozed_until if finding.status == "snoozed" and not (closed or noise) else None
    return {
        "id": finding.id,
        "scope": storable(one.scope),
        "record": json.dumps(one.model_dump(mode="json")),
        "shelf": "closed" if closed else "muted" if noise or finding.status != "open" else "open",
        "wakes_at": wakes and naive(wakes),
        "severity": SEVERITIES.index(finding.severity),
        "due_at": finding.due and naive(finding.due.at),
        "component": storable(finding.component),
    }


def _delete(connection: sa.Connection, ids: Sequence[str]) -> None:
    if ids:
        connection.execute(findings.delete().where(findings.c.id == sa.bindparam("gone")), [{"gone": i} for i in ids])


def _resolve(connection: sa.Connection, name: str) -> Tracked:
    name = storable(name).strip()
    found = _read(connection, starts_with(findings.c.id, name))
    missing = StoreError(f"No finding starts with '{name}'. `housecall findings --all` lists them.")
    return the_one({each.finding.id: each for each in found}, name, "findings", missing)
