"""Approvals, locks and what was changed. Each is written in one transaction with its line in the audit log."""

import hashlib
import json
from collections.abc import Callable
from datetime import datetime, timedelta

import sqlalchemy as sa

from housecall.core.approvals import Decision, Sending, Standing, Stop, seen
from housecall.core.fixes import Change
from housecall.core.policy import Permission
from housecall.store.access import HOUSECALL, audit_line
from housecall.store.database import Database
from housecall.store.schema.guard import decisions, screenshots, sendings, stops
from housecall.store.schema.stabilizing import knobs
from housecall.store.stabilizing import holdings_where
from housecall.store.values import naive, storable, vital_record_of

RECENT = timedelta(hours=1)  # what the limits count, and how long a refusal binds other fixes
_EVERYTHING = "*"


class Guarded:
    def __init__(self, database: Database) -> None:
        self._database = database

    def standing(self, fix_id: str, now: datetime) -> Standing:
        with self._database.snapshot() as connection:
            return standing_of(connection, fix_id, now)

    def decisions(self, fix_id: str) -> list[Decision]:
        """Oldest first."""
        with self._database.reading() as connection:
            return _decisions(connection, fix_id)

    def decide(self, fix_id: str, now: datetime, decide: Callable[[Standing], Decision], address: str = "") -> Decision:
        """Store what `decide` makes of the standing, which cannot change meanwhile."""
        with self._database.writing() as connection:
            decision = decide(standing_of(connection, fix_id, now))
            row = {"fix_id": fix_id, "created_at": naive(now), "record": decision.model_dump_json()}
            connection.execute(decisions.insert(), row)
            if decision.verdict == "denied":
                audit_line(connection, now, decision.by, "fix.deny", fix_id, decision.reason, address)
            terms = f"[{seen(decision.changes)}, until {naive(decision.expires_at or now):%Y-%m-%dT%H:%M:%SZ}]"
            for change in decision.changes:
                audit_line(connection, now, decision.by, "fix.approve", fix_id, f"{terms} {_exactly(change)}", address)
        return decision

    def attempts(self, fix_id: str) -> list[Sending]:
        """Oldest first."""
        with self._database.reading() as connection:
            return list(_sendings(connection, sendings.c.fix_id == storable(fix_id)).values())

    def begin(self, sending: Sending, admit: Callable[[Standing], Permission]) -> Permission:
        """Record the intent and take the lock, if `admit` allows it. No other worker can come between the two."""
        with self._database.writing() as connection:
            permission = admit(standing_of(connection, sending.fix_id, sending.started_at))
            if permission.verdict == "allowed":
                sending = sending.model_copy(update={"approved_by": permission.approved_by})
                connection.execute(sendings.insert(), _row(sending))
                _hold(connection, sending.fix_id, sending.held_until, if_held_at=sending.started_at)
                word = f"approved by {sending.approved_by}" if sending.approved_by else "approval waived"
                detail = f"[by {sending.strategy}, {word}] {_exactly(sending.change)}"
                audit_line(connection, sending.started_at, HOUSECALL, "change.send", sending.fix_id, detail)
        return permission

    def amend(self, sending: Sending, now: datetime, amend: Callable[[Sending], Sending]) -> Sending:
        """Replace a sending by what `amend` makes of its stored self."""
        with self._database.writing() as connection:
            number, old = next(
                (number, each)
                for number, each in _sendings(connection, sendings.c.fix_id == sending.fix_id).items()
                if (each.change.step, each.number) == (sending.change.step, sending.number)
            )
            new = amend(old)
            _save(connection, number, new)
            if new.attempt and (not old.attempt or old.outcome != new.outcome):
                detail = f"{_where(new.change)}, by {new.strategy}: {new.attempt.observed}"
                audit_line(connection, now, HOUSECALL, f"change.{new.outcome}", new.fix_id, detail)
        return new

    def note_blocked(self, fix_id: str, change: Change, reason: str, now: datetime) -> None:
        with self._database.writing() as connection:
            audit_line(connection, now, HOUSECALL, "change.blocked", fix_id, f"{_where(change)}: {reason}")

    def locks(self, now: datetime) -> list[Sending]:
        """The sendings that keep other fixes from their targets."""
        with self._database.reading() as connection:
            return list(_sendings(connection, _locking(now)).values())

    def hold(self, fix_id: str, now: datetime, until: datetime) -> None:
        """Only locks that it still has: one that lapsed may be another fix's by now."""
        with self._database.writing() as connection:
            _hold(connection, fix_id, until, if_held_at=now)

    def release(self, fix_id: str, now: datetime) -> None:
        """A target whose outcome is unknown stays locked."""
        with self._database.writing() as connection:
            for number, each in _sendings(connection, (sendings.c.fix_id == fix_id) & _held(now)).items():
                _save(connection, number, each.model_copy(update={"held_until": now}))

    def unlock(self, fix_id: str, now: datetime, *, by: str, address: str = "") -> list[Sending]:
        """Free all of a fix's targets, on a person's word."""
        with self._database.writing() as connection:
            locks = _sendings(connection, (sendings.c.fix_id == storable(fix_id)) & _locking(now))
            for number, each in locks.items():
                _save(connection, number, each.model_copy(update={"held_until": now, "unlocked_by": by}))
            for where in dict.fromkeys(_where(each.change) for each in locks.values()):
                audit_line(connection, now, by, "fix.unlock", fix_id, where, address)
        return list(locks.values())

    def stopped(self) -> Stop | None:
        with self._database.reading() as connection:
            return _stop(connection)

    def stop(self, stop: Stop, address: str = "") -> Stop:
        """If the switch is on already, it keeps its first reason."""
        with self._database.writing() as connection:
            audit_line(connection, stop.at, stop.by, "changes.stop", "", stop.reason, address)
            if earlier := _stop(connection):
                return earlier
            connection.execute(stops.insert(), {"scope": _EVERYTHING, "record": stop.model_dump_json()})
        return stop

    def resume(self, now: datetime, *, by: str, address: str = "") -> bool:
        """Whether the switch was on."""
        with self._database.writing() as connection:
            if was_on := bool(connection.execute(stops.delete()).rowcount):
                audit_line(connection, now, by, "changes.resume", "", "", address)
        return was_on

    def add_screenshot(self, png: bytes, now: datetime) -> str:
        name = hashlib.sha256(png).hexdigest()[:32]
        with self._database.writing() as connection:
            connection.execute(screenshots.delete().where(screenshots.c.id == name))
            connection.execute(screenshots.insert(), {"id": name, "created_at": naive(now), "png": png})
        return name

    def screenshot(self, name: str) -> bytes | None:
        with self._database.reading() as connection:
            png: bytes | None = connection.scalar(
                sa.select(screenshots.c.png).where(screenshots.c.id == storable(name))
            )
        return png

    def delete_screenshots_before(self, moment: datetime) -> int:
        with self._database.writing() as connection:
            return connection.execute(screenshots.delete().where(screenshots.c.created_at < naive(moment))).rowcount

    def delete_decisions_before(self, moment: datetime) -> int:
        with self._database.writing() as connection:
            return connection.execute(decisions.delete().where(decisions.c.created_at < naive(moment))).rowcount

    def delete_sendings_before(self, moment: datetime) -> int:
        """Age does not settle an unknown outcome."""
        old = (sendings.c.started_at < naive(moment)) & ~_locking(moment)
        with self._database.writing() as connection:
            return connection.execute(sendings.delete().where(old)).rowcount


def standing_of(connection: sa.Connection, fix_id: str, now: datetime) -> Standing:
    own = sendings.c.fix_id == fix_id
    bearing = (sendings.c.started_at > naive(now - RECENT)) | _locking(now)
    return Standing(
        stop=_stop(connection),
        decisions=tuple(_decisions(connection, fix_id)),
        own=tuple(_sendings(connection, own).values()),
        others=tuple(_sendings(connection, ~own & bearing).values()),
        turning=tuple(holdings_where(connection, knobs.c.quiet_at > naive(now))),
    )


def _stop(connection: sa.Connection) -> Stop | None:
    record = connection.scalar(sa.select(stops.c.record))
    return vital_record_of(Stop, record, "The stop switch, which is on,") if record else None


def _decisions(connection: sa.Connection, fix_id: str) -> list[Decision]:
    query = sa.select(decisions.c.record).where(decisions.c.fix_id == storable(fix_id)).order_by(decisions.c.number)
    return [vital_record_of(Decision, record, f"A decision on fix {fix_id}") for record in connection.scalars(query)]


def _sendings(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> dict[int, Sending]:
    query = sa.select(sendings.c.number, sendings.c.fix_id, sendings.c.record).where(condition)
    rows = connection.execute(query.order_by(sendings.c.number))
    return {number: vital_record_of(Sending, record, f"A change of fix {fix_id}") for number, fix_id, record in rows}


def _held(now: datetime) -> sa.ColumnElement[bool]:
    return sendings.c.held_until > naive(now)


def _locking(now: datetime) -> sa.ColumnElement[bool]:
    return _held(now) | sendings.c.unsettled


def _hold(connection: sa.Connection, fix_id: str, until: datetime, *, if_held_at: datetime) -> None:
    for number, each in _sendings(connection, (sendings.c.fix_id == fix_id) & _held(if_held_at)).items():
        if each.held_until < until:
            _save(connection, number, each.model_copy(update={"held_until": until}))


def _save(connection: sa.Connection, number: int, sending: Sending) -> None:
    connection.execute(sendings.update().where(sendings.c.number == number).values(_row(sending)))


def _row(sending: Sending) -> dict[str, object]:
    return {
        "fix_id": sending.fix_id,
        "started_at": naive(sending.started_at),
        "held_until": naive(sending.held_until),
        "unsettled": sending.unsettled,
        "record": sending.model_dump_json(),
    }


def _where(change: Change) -> str:
    return f"{change.action} of {change.target} on {change.device}"


def _exactly(change: Change) -> str:
    return f"{_where(change)}: {json.dumps(change.arguments, ensure_ascii=False)}"
