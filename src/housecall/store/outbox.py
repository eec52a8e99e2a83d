"""Notifications on their way out, and the threads that they have started."""

from collections.abc import Sequence
from datetime import UTC, datetime

import sqlalchemy as sa

from housecall.core.notices import Letter, Thread
from housecall.store.database import Database
from housecall.store.schema.outbox import outbox
from housecall.store.schema.outbox import outbox_channels as channels
from housecall.store.schema.outbox import outbox_threads as threads
from housecall.store.values import naive, storable

MOST_AT_ONCE = 200  # letters of one subject; the rest go with the next message
_WAITING = outbox.c.state == "waiting"


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database

    def cursor(self, channel: str) -> int | None:
        with self._database.reading() as connection:
            return _cursor(connection, channel)

    def open(self, channel: str, cursor: int, now: datetime) -> None:
        """A new channel hears of what happens from now on, and not the whole history."""
        with self._database.writing() as connection:
            if _cursor(connection, channel) is None:
                row = {"name": channel, "cursor": cursor, "ready_at": naive(now), "failures": 0}
                connection.execute(channels.insert(), row)

    def follow(self, channel: str, letters: Sequence[Letter], *, after: int, up_to: int) -> None:
        """Queue a stretch of the journal, unless another worker has. Threads that were merged in get copies."""
        with self._database.writing() as connection:
            if _cursor(connection, channel) != after:
                return
            connection.execute(channels.update().where(channels.c.name == channel).values(cursor=up_to))
            subjects = {letter.subject for letter in letters}
            near = threads.c.incident_id.in_(subjects) | threads.c.follows.in_(subjects)
            known = connection.execute(sa.select(threads).where(threads.c.channel == channel, near)).all()
            waiting = sa.select(outbox.c.subject).where(outbox.c.channel == channel, _WAITING)
            heard = {thread.incident_id for thread in known} | set(connection.scalars(waiting))
            queued = []
            for letter in letters:
                if letter.notifies or letter.subject in heard:
                    heard.add(letter.subject)
                    queued.append(letter)
            for thread in known:
                led = [letter for letter in letters if letter.subject == thread.follows != thread.incident_id]
                copy = {"subject": thread.incident_id, "notifies": False}
                queued += [
                    each.model_copy(update=copy | {"key": f"{each.key}:{thread.incident_id}"}) for each in led[-1:]
                ]
            _insert(connection, queued)

    def add(self, letters: Sequence[Letter]) -> None:
        with self._database.writing() as connection:
            _insert(connection, letters)

    def keys(self, channel: str, prefix: str) -> set[str]:
        """Of the letters that were ever queued, and have not expired."""
        named = outbox.c.key.startswith(prefix, autoescape=True)
        with self._database.reading() as connection:
            return set(connection.scalars(sa.select(outbox.c.key).where(outbox.c.channel == channel, named)))

    def claim(self, channel: str, now: datetime, until: datetime) -> int | None:
        """Hold a channel that has something to send. Gives its failures in a row, or None if it is not to be had."""
        has_work = sa.exists().where(outbox.c.channel == channel, _WAITING)
        ready = sa.select(channels.c.failures).where(
            channels.c.name == channel, channels.c.ready_at <= naive(now), has_work
        )
        with self._database.reading() as connection:
            if connection.scalar(ready) is None:
                return None
        with self._database.writing() as connection:
            failures: int | None = connection.scalar(ready)
            if failures is not None:
                connection.execute(channels.update().where(channels.c.name == channel).values(ready_at=naive(until)))
        return failures

    def release(self, channel: str, ready_at: datetime, failures: int) -> None:
        with self._database.writing() as connection:
            change = channels.update().where(channels.c.name == channel)
            connection.execute(change.values(ready_at=naive(ready_at), failures=failures))

    def next(self, channel: str) -> list[Letter]:
        """The letters of one subject. News goes before updates, and one that keeps failing goes last."""
        waiting = sa.select(outbox).where(outbox.c.channel == channel, _WAITING)
        urgency = (outbox.c.attempts, outbox.c.notifies.desc(), outbox.c.number)
        with self._database.reading() as connection:
            if not (first := _read(connection, waiting.order_by(*urgency).limit(1))):
                return []
            same = waiting.where(outbox.c.subject == first[0].subject)
            return _read(connection, same.order_by(outbox.c.number).limit(MOST_AT_ONCE))

    def thread(self, channel: str, incident_id: str) -> Thread | None:
        with self._database.reading() as connection:
            row = connection.execute(sa.select(threads).where(_is(channel, incident_id))).mappings().first()
        if row is None:
            return None
        return Thread(**{**row, "ended_at": row["ended_at"] and row["ended_at"].replace(tzinfo=UTC)})

    def open_threads(self, channel: str, prefix: str) -> list[Thread]:
        """Those that have not ended, of the subjects that start with `prefix`."""
        named = threads.c.incident_id.startswith(prefix, autoescape=True)
        query = sa.select(threads).where(threads.c.channel == channel, named, threads.c.ended_at.is_(None))
        with self._database.reading() as connection:
            return [Thread(**row) for row in connection.execute(query).mappings()]

    def sent(self, letters: Sequence[Letter], thread: Thread | None = None, then: Sequence[Letter] = ()) -> None:
        with self._database.writing() as connection:
            _mark(connection, letters, "sent", "")
            _insert(connection, then)
            if thread:
                connection.execute(threads.delete().where(_is(thread.channel, thread.incident_id)))
                ended_at = thread.ended_at and naive(thread.ended_at)
                connection.execute(threads.insert(), thread.model_dump() | {"ended_at": ended_at})

    def failed(self, letters: Sequence[Letter], problem: str, *, for_good: bool) -> None:
        with self._database.writing() as connection:
            _mark(connection, letters, "failed" if for_good else "waiting", storable(problem))

    def retry(self, now: datetime) -> int:
        """Queue again what was given up, and end every channel's rest after a failure."""
        with self._database.writing() as connection:
            connection.execute(channels.update().where(channels.c.failures > 0).values(ready_at=naive(now), failures=0))
            again = outbox.update().where(outbox.c.state == "failed")
            return connection.execute(again.values(state="waiting", attempts=0, created_at=naive(now))).rowcount

    def pending(self) -> int:
        return self._count(_WAITING)

    def undelivered(self, since: datetime) -> int:
        """Those that are failing, and those given up since then."""
        given_up = (outbox.c.state == "failed") & (outbox.c.created_at >= naive(since))
        return self._count((_WAITING & (outbox.c.attempts > 0)) | given_up)

    def unsent(self, limit: int) -> list[Letter]:
        """Newest first."""
        query = sa.select(outbox).where(outbox.c.state.in_(("waiting", "failed"))).order_by(outbox.c.number.desc())
        with self._database.reading() as connection:
            return _read(connection, query.limit(limit))

    def delete_before(self, moment: datetime) -> int:
        with self._database.writing() as connection:
            connection.execute(threads.delete().where(threads.c.ended_at < naive(moment)))
            return connection.execute(outbox.delete().where(outbox.c.created_at < naive(moment))).rowcount

    def _count(self, condition: sa.ColumnElement[bool]) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).select_from(outbox).where(condition)) or 0


def _cursor(connection: sa.Connection, channel: str) -> int | None:
    cursor: int | None = connection.scalar(sa.select(channels.c.cursor).where(channels.c.name == channel))
    return cursor


def _is(channel: str, incident_id: str) -> sa.ColumnElement[bool]:
    return (threads.c.channel == channel) & (threads.c.incident_id == incident_id)


def _insert(connection: sa.Connection, letters: Sequence[Letter]) -> None:
    for letter in letters:
        same = sa.select(outbox.c.number).where(outbox.c.channel == letter.channel, outbox.c.key == letter.key)
        if connection.scalar(same) is None:
            row = letter.model_dump(exclude={"number"}) | {"created_at": naive(letter.created_at)}
            connection.execute(outbox.insert(), row)


def _mark(connection: sa.Connection, letters: Sequence[Letter], state: str, problem: str) -> None:
    change = outbox.update().where(outbox.c.number.in_([letter.number for letter in letters]))
    connection.execute(change.values(state=state, problem=problem, attempts=outbox.c.attempts + 1))


def _read(connection: sa.Connection, query: sa.Executable) -> list[Letter]:
    rows = connection.execute(query).mappings()
    return [Letter(**{**row, "created_at": row["created_at"].replace(tzinfo=UTC)}) for row in rows]
