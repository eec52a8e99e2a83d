"""What a session may turn, and has turned. Each is written in one transaction with its line in the audit log."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

import sqlalchemy as sa

from housecall.core.approvals import Standing
from housecall.core.stabilizing import Grant, Holding, Knob, Session
from housecall.store.access import HOUSECALL, audit_line
from housecall.store.database import Database
from housecall.store.guard import standing_of
from housecall.store.schema.stabilizing import knobs
from housecall.store.stabilizing import end_session, holdings_where, save_session, session_of
from housecall.store.values import naive


@dataclass(frozen=True)
class Footing:
    """All that the database knows about whether one knob may be turned, as of one moment."""

    session: Session
    holding: Holding
    standing: Standing


@dataclass(frozen=True)
class Amendment:
    holding: Holding
    action: str = ""  # with none, nothing is written in the audit log
    detail: str = ""


class Grants:
    def __init__(self, database: Database) -> None:
        self._database = database

    def grant(
        self, session_id: str, now: datetime, decide: Callable[[Session, Standing, list[Holding]], Grant], address: str
    ) -> Session:
        """`decide` is given the knobs that other sessions hold. The first grant records the original settings."""
        with self._database.writing() as connection:
            session = session_of(connection, session_id)
            others = holdings_where(connection, knobs.c.held & (knobs.c.session_id != session_id))
            grant = decide(session, standing_of(connection, session_id, now), others)
            terms = f"[{session.seen}, until {naive(grant.until):%Y-%m-%dT%H:%M:%SZ}]"
            for place, knob in enumerate(session.knobs):
                if session.grant is None:
                    row = _row(Holding(session_id=session_id, knob=knob, value=knob.original))
                    connection.execute(knobs.insert(), {"session_id": session_id, "place": place, **row})
                bounds = f"{knob.parameter} from {knob.minimum:g} to {knob.maximum:g}, found at {knob.original:g}"
                detail = f"{terms} {knob.means}: {bounds}"
                audit_line(connection, now, grant.by, "stabilize.approve", session_id, detail, address)
            save_session(connection, session := session.model_copy(update={"grant": grant}))
        return session

    def holding(self, session_id: str, place: int) -> Holding | None:
        """`place` is the knob's among the session's. None until the session is approved."""
        with self._database.reading() as connection:
            return next(iter(holdings_where(connection, _at(session_id, place))), None)

    def amend(self, session_id: str, place: int, now: datetime, amend: Callable[[Footing], Amendment]) -> Holding:
        """No other worker can come between what `amend` is shown and what it decides. If it raises, nothing changes."""
        with self._database.writing() as connection:
            (old,) = holdings_where(connection, _at(session_id, place))
            new = amend(Footing(session_of(connection, session_id), old, standing_of(connection, session_id, now)))
            if new.holding != old:
                _save(connection, place, new, now, HOUSECALL, "")
        return new.holding

    def let_go(
        self, session_id: str, now: datetime, reason: str, amend: Callable[[Holding], Amendment], by: str, address: str
    ) -> None:
        """End the session and amend all that it holds at once, or its process would hand some back in between."""
        with self._database.writing() as connection:
            end_session(connection, session_id, now, reason, by, address)
            for place, old in enumerate(holdings_where(connection, knobs.c.session_id == session_id)):
                if old.state == "held":
                    _save(connection, place, amend(old), now, by, address)


def _save(connection: sa.Connection, place: int, new: Amendment, now: datetime, by: str, address: str) -> None:
    session_id, knob = new.holding.session_id, new.holding.knob
    connection.execute(knobs.update().where(_at(session_id, place)).values(_row(new.holding)))
    if new.action:
        audit_line(connection, now, by, new.action, session_id, f"{where(knob)}: {new.detail}", address)


def where(knob: Knob) -> str:
    return f"{knob.action} of {knob.target} on {knob.device}"


def _at(session_id: str, place: int) -> sa.ColumnElement[bool]:
    return (knobs.c.session_id == session_id) & (knobs.c.place == place)


def _row(holding: Holding) -> dict[str, object]:
    quiet_at = holding.quiet_at and naive(holding.quiet_at)
    return {"held": holding.state == "held", "quiet_at": quiet_at, "record": holding.model_dump_json()}
