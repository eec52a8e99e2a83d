"""Corrections, remembered cases and lessons."""

import json
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import TypeVar

import sqlalchemy as sa

from housecall.core.corrections import Accuracy, Correction
from housecall.core.errors import StoreError
from housecall.core.events import Scene
from housecall.core.gate import GateReport
from housecall.core.inspection import Inspection
from housecall.core.lessons import Lesson, Outline
from housecall.core.records import Record
from housecall.core.report import Report, Run
from housecall.store.database import Database
from housecall.store.routing import reward, take_back
from housecall.store.schema.corrections import cases, corrections, lessons
from housecall.store.values import naive, record_of, storable

R = TypeVar("R", bound=Record)
Distil = Callable[[Sequence[tuple[Correction, Outline]]], Sequence[Lesson]]

_KINDS: dict[str, type[Run]] = {"diagnose": Report, "gate": GateReport, "inspect": Inspection}
_ACTIVE = corrections.c.status == "active"
_RECORDS = sa.select(corrections.c.record).order_by(corrections.c.number)


class Corrections:
    """Lessons and the router's rewards change in the transaction that changes a case, so they never disagree."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        new: Sequence[Correction],
        run: Run,
        archive: bytes | None,
        *,
        distil: Distil,
        outline: Outline | None = None,
        snapshot: str | None = None,
    ) -> None:
        """Keep what was said of one run, with a copy of the run. It replaces what was said of the same thing."""
        case = {"run_id": run.id, "report": json.dumps(run.model_dump(mode="json")), "archive": archive}
        with self._database.writing() as connection:
            for each in new:
                same = _RECORDS.where(_ACTIVE, corrections.c.run_id == each.run, corrections.c.finding == each.finding)
                for record in connection.scalars(same).all():
                    _withdraw(connection, _read(Correction, record), "replaced", each.author, each.created_at)
                row = each.model_dump(include={"id", "finding", "scene", "status"})
                row |= {"run_id": each.run, "no_action": each.no_action, "created_at": naive(each.created_at)}
                row |= {"record": each.model_dump_json(), "outline": outline and outline.model_dump_json()}
                connection.execute(corrections.insert(), row)
                reward(connection, each)
            connection.execute(cases.delete().where(cases.c.run_id == run.id))
            connection.execute(cases.insert(), case | {"snapshot": snapshot})
            if outline:
                _redraw(connection, distil)

    def undo(self, correction: str, author: str, now: datetime, distil: Distil, status: str = "undone") -> Correction:
        with self._database.writing() as connection:
            found = _one(connection, correction)
            if found.status != "active":
                raise StoreError(f"The {found.kind} {found.id} has already been {found.status}.")
            undone = _withdraw(connection, found, status, author, now)
            needed = sa.exists().where(_ACTIVE, corrections.c.run_id == found.run)
            connection.execute(cases.delete().where(cases.c.run_id == found.run, ~needed))
            if found.scene == "diagnose":
                _redraw(connection, distil)
        return undone

    def link(self, correction: str, proposal: str) -> Correction:
        """Note the edit that a correction led to."""
        with self._database.writing() as connection:
            linked = _one(connection, correction).model_copy(update={"proposal": proposal})
            change = corrections.update().where(corrections.c.id == correction)
            connection.execute(change.values(record=linked.model_dump_json()))
        return linked

    def starting(self, start: str) -> list[Correction]:
        """Those whose id starts so, and the active ones on a run or finding whose id does."""
        start = storable(start).strip()
        own, *about = (corrections.c[name].istartswith(start, autoescape=True) for name in ("id", "run_id", "finding"))
        return self._records(Correction, _RECORDS.where(own | (_ACTIVE & sa.or_(*about)))) if start else []

    def active(self, scene: Scene | None = None) -> list[Correction]:
        """Oldest first."""
        return self._records(Correction, _RECORDS.where(_ACTIVE, *([corrections.c.scene == scene] if scene else [])))

    def of_run(self, run: str) -> list[Correction]:
        return self._records(Correction, _RECORDS.where(_ACTIVE, corrections.c.run_id == storable(run)))

    def no_action(self) -> list[Correction]:
        """The diagnoses of which an engineer said that nothing needed doing."""
        return self._records(Correction, _RECORDS.where(_ACTIVE, corrections.c.no_action))

    def recent(self, limit: int, run: str | None = None) -> list[Correction]:
        """Newest first, withdrawn ones too."""
        query = sa.select(corrections.c.record).order_by(corrections.c.number.desc()).limit(limit)
        return self._records(Correction, query if run is None else query.where(corrections.c.run_id == storable(run)))

    def accuracy(self, since: datetime | None = None) -> list[Accuracy]:
        """By the day (UTC) of the run, oldest first. Runs that nobody judged do not count."""
        judged = [each for each in self.active() if since is None or each.run_at >= since]
        counts = Counter((each.run_at.astimezone(UTC).date(), each.kind) for each in judged)
        return [
            Accuracy(day=day, confirmed=counts[day, "confirmation"], corrected=counts[day, "correction"])
            for day in sorted({day for day, _ in counts})
        ]

    def lessons(self) -> list[Lesson]:
        """Retired ones too."""
        return self._records(Lesson, sa.select(lessons.c.record).order_by(lessons.c.number))

    def snapshot(self, run: str) -> str | None:
        with self._database.reading() as connection:
            found: str | None = connection.scalar(sa.select(cases.c.snapshot).where(cases.c.run_id == run))
        return found

    def keep_snapshot(self, run: str, snapshot: str) -> None:
        with self._database.writing() as connection:
            connection.execute(cases.update().where(cases.c.run_id == run).values(snapshot=snapshot))

    def case(self, correction: Correction) -> tuple[Run, bytes | None]:
        """The run as it was, and the zip of what it read."""
        query = sa.select(cases.c.report, cases.c.archive).where(cases.c.run_id == correction.run)
        with self._database.reading() as connection:
            row = connection.execute(query).first()
        if row is None:
            raise StoreError(f"The case of run {correction.run} is no longer stored.")
        return _KINDS[correction.scene].model_validate(json.loads(row.report)), row.archive

    def delete_before(self, moment: datetime) -> int:
        """Remove old corrections that were withdrawn. Those in force stay, with their cases."""
        with self._database.writing() as connection:
            old = corrections.delete().where(~_ACTIVE, corrections.c.created_at < naive(moment))
            return connection.execute(old).rowcount

    def _records(self, kind: type[R], query: sa.Select[tuple[str]]) -> list[R]:
        with self._database.reading() as connection:
            return [_read(kind, str(record)) for record in connection.scalars(query).all()]


def _one(connection: sa.Connection, correction: str) -> Correction:
    record = connection.scalar(_RECORDS.where(corrections.c.id == storable(correction)))
    if record is None:
        raise StoreError(f"There is no correction {correction}. `housecall corrections` lists them.")
    return _read(Correction, record)


def _withdraw(connection: sa.Connection, old: Correction, status: str, author: str, now: datetime) -> Correction:
    new = old.model_copy(update={"status": status, "withdrawn_at": now, "withdrawn_by": author})
    change = corrections.update().where(corrections.c.id == old.id)
    connection.execute(change.values(status=status, record=new.model_dump_json(), outline=None))
    take_back(connection, old)
    return new


def _redraw(connection: sa.Connection, distil: Distil) -> None:
    rows = connection.execute(_RECORDS.add_columns(corrections.c.outline).where(corrections.c.outline.is_not(None)))
    drawn = distil([(_read(Correction, record), _read(Outline, outline)) for record, outline in rows.all()])
    connection.execute(lessons.delete())
    if drawn:
        new = [{"number": number, "record": each.model_dump_json()} for number, each in enumerate(drawn)]
        connection.execute(lessons.insert(), new)


def _read(kind: type[R], record: str) -> R:
    return record_of(kind, record, f"A stored {kind.__name__.lower()}")
