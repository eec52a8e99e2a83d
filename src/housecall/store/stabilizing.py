"""Sessions of `housecall stabilize`, and their timelines."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from housecall.core.stabilizing import Holding, Moment, NoSuchSessionError, Session
from housecall.store.access import audit_line
from housecall.store.database import Database
from housecall.store.fixes import Estate
from housecall.store.ids import CANDIDATES, LAST, starts_with, the_one
from housecall.store.schema.stabilizing import knobs, moments, sessions
from housecall.store.values import naive, storable, vital_record_of
from housecall.store.workers import Identity

MOST_MOMENTS = 10_000  # of one session; the oldest go first. The audit log keeps every change

_HOLDS_A_KNOB = sa.exists().where(knobs.c.session_id == sessions.c.id, knobs.c.held)
_UNFINISHED = ~sessions.c.ended | _HOLDS_A_KNOB


@dataclass(frozen=True)
class Kept:
    session: Session
    holdings: tuple[Holding, ...]  # in the order of the session's knobs; none until it is approved
    runner: Identity
    seen_at: datetime
    estate: Estate


class Stabilizing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, session: Session, runner: Identity, estate: Estate) -> None:
        row = {"id": session.id, "created_at": naive(session.created_at), "seen_at": naive(session.created_at)}
        row |= {"runner": runner.model_dump_json(), "config": storable(estate.config), "devices": estate.devices}
        with self._database.writing() as connection:
            connection.execute(sessions.insert(), row | {"ended": False, "record": session.model_dump_json()})
            if session.acts:
                detail = ", ".join(session.services)
                audit_line(connection, session.created_at, session.asked_by, "stabilize.ask", session.id, detail)

    def beat(self, session_id: str, now: datetime, happened: Sequence[Moment] = ()) -> Session:
        """A sign of life, with what has happened since the last. Returns the session as others may have left it."""
        with self._database.writing(durable=False) as connection:
            connection.execute(sessions.update().where(sessions.c.id == session_id).values(seen_at=naive(now)))
            _append(connection, session_id, happened)
            return session_of(connection, session_id)

    def note(self, session_id: str, happened: Sequence[Moment]) -> None:
        if happened:
            with self._database.writing(durable=False) as connection:
                _append(connection, session_id, happened)

    def end(
        self, session_id: str, now: datetime, reason: str, *, by: str, address: str = "", refused: bool = False
    ) -> None:
        """It closes the grant too. One that has ended keeps its first reason."""
        with self._database.writing() as connection:
            end_session(connection, session_id, now, reason, by, address, refused=refused)

    def find(self, start: str) -> Kept:
        """By its id, a unique start of its id, or `last`."""
        if not (start := storable(start).strip()):
            raise NoSuchSessionError(f"Give a session's id, the start of one, or `{LAST}`.")
        if start == LAST:
            found, missing = self.latest(1), "Nothing has been stabilised yet."
        else:
            found = self._kept(starts_with(sessions.c.id, start), CANDIDATES)
            missing = f"No session starts with '{start[:80]}'. `housecall stabilize list` lists them."
        by_id = {each.session.id: each for each in found}
        return the_one(by_id, start, "sessions", NoSuchSessionError(missing), NoSuchSessionError)

    def latest(self, limit: int, offset: int = 0) -> list[Kept]:
        return self._kept(sa.true(), limit, offset)

    def unfinished(self) -> list[Kept]:
        """Those that have not ended, or still hold a knob."""
        return self._kept(_UNFINISHED, None)

    def since(self, moment: datetime, limit: int) -> list[Kept]:
        """The unfinished, however many and old, and then the latest others that were alive after a moment."""
        return [*self.unfinished(), *self._kept(~_UNFINISHED & (sessions.c.seen_at >= naive(moment)), limit)]

    def between(self, start: datetime, end: datetime, limit: int) -> list[Kept]:
        """Those that were alive at some time between the two."""
        return self._kept((sessions.c.seen_at >= naive(start)) & (sessions.c.created_at <= naive(end)), limit)

    def count(self) -> int:
        with self._database.reading() as connection:
            return connection.execute(sa.select(sa.func.count()).select_from(sessions)).scalar_one()

    def timeline(self, session_id: str) -> list[Moment]:
        """Oldest first."""
        query = sa.select(moments.c.record).where(moments.c.session_id == session_id).order_by(moments.c.place)
        named = f"The timeline of session {session_id}"
        with self._database.reading() as connection:
            return [vital_record_of(Moment, record, named) for record in connection.scalars(query)]

    def delete_before(self, moment: datetime) -> int:
        """Age hands nothing back, so a session that holds a knob stays."""
        old = sa.select(sessions.c.id).where(sessions.c.created_at < naive(moment), sessions.c.seen_at < naive(moment))
        with self._database.reading() as connection:
            ids = connection.scalars(old.where(~_HOLDS_A_KNOB)).all()
        for session_id in ids:  # one at a time, since a timeline may be long
            with self._database.writing() as connection:
                for column in (moments.c.session_id, knobs.c.session_id, sessions.c.id):
                    connection.execute(column.table.delete().where(column == session_id))
        return len(ids)

    def _kept(self, condition: sa.ColumnElement[bool], limit: int | None, offset: int = 0) -> list[Kept]:
        query = sa.select(sessions).where(condition).order_by(sessions.c.created_at.desc(), sessions.c.id)
        with self._database.snapshot() as connection:
            return [
                Kept(
                    vital_record_of(Session, row.record, f"Session {row.id}"),
                    tuple(holdings_where(connection, knobs.c.session_id == row.id)),
                    vital_record_of(Identity, row.runner, f"Session {row.id}"),
                    row.seen_at.replace(tzinfo=UTC),
                    Estate(row.config, row.devices),
                )
                for row in connection.execute(query.limit(limit).offset(offset)).all()
            ]


def session_of(connection: sa.Connection, session_id: str) -> Session:
    record = connection.scalar(sa.select(sessions.c.record).where(sessions.c.id == session_id))
    if record is None:
        raise NoSuchSessionError(f"The session {session_id} is no longer stored.")
    return vital_record_of(Session, record, f"Session {session_id}")


def save_session(connection: sa.Connection, session: Session) -> None:
    row = {"ended": session.ended_at is not None, "record": session.model_dump_json()}
    connection.execute(sessions.update().where(sessions.c.id == session.id).values(row))


def end_session(
    connection: sa.Connection,
    session_id: str,
    now: datetime,
    reason: str,
    by: str,
    address: str,
    *,
    refused: bool = False,
) -> None:
    if (session := session_of(connection, session_id)).ended_at is None:
        save_session(connection, session.model_copy(update={"ended_at": now, "reason": reason, "refused": refused}))
        if session.acts:
            audit_line(connection, now, by, "stabilize.end", session_id, reason, address)


def holdings_where(connection: sa.Connection, condition: sa.ColumnElement[bool]) -> list[Holding]:
    query = sa.select(knobs.c.session_id, knobs.c.record).where(condition)
    rows = connection.execute(query.order_by(knobs.c.session_id, knobs.c.place))
    return [vital_record_of(Holding, record, f"A knob of session {session_id}") for session_id, record in rows]


def _append(connection: sa.Connection, session_id: str, happened: Sequence[Moment]) -> None:
    if not happened:
        return
    own = moments.c.session_id == session_id
    last = connection.scalar(sa.select(sa.func.max(moments.c.place)).where(own)) or 0
    rows = [
        {"session_id": session_id, "place": place, "record": each.model_dump_json()}
        for place, each in enumerate(happened, last + 1)
    ]
    connection.execute(moments.insert(), rows)
    connection.execute(moments.delete().where(own, moments.c.place <= last + len(rows) - MOST_MOMENTS))
