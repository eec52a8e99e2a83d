"""Episodes that are thought to be firing, and may have ended without a word."""

from collections.abc import Mapping
from datetime import datetime

import sqlalchemy as sa

from housecall.store.database import Database
from housecall.store.episodes import chunks, presume_ended, update
from housecall.store.schema.incidents import episodes
from housecall.store.values import naive

ENDED_AT_ONCE = 1000
_FIRING = episodes.c.status == "open"


class Firing:
    def __init__(self, database: Database) -> None:
        self._database = database

    def end_unheard(self, since: datetime, why: str, now: datetime) -> int:
        """End some of those that no source has mentioned since a moment, and say how many."""
        query = sa.select(episodes.c.id).where(_FIRING, episodes.c.heard_at < naive(since))
        query = query.order_by(episodes.c.heard_at, episodes.c.number).limit(ENDED_AT_ONCE)
        with self._database.reading() as connection:
            if connection.execute(query.limit(1)).first() is None:
                return 0
        with self._database.writing() as connection:
            ids = connection.scalars(query).all()
            presume_ended(connection, ids, why, now)
        return len(ids)

    def compare(
        self,
        listed: Mapping[str, bool],
        *,
        origin: str,
        missing_before: datetime,
        why: str,
        now: datetime,
    ) -> int:
        """Take in one Alertmanager's whole answer: each fingerprint, and whether it is silenced. Say how many ended.

        It speaks only for the alerts that came from its own address, `origin`.
        """
        query = sa.select(episodes.c.id).where(
            _FIRING, episodes.c.source == "alertmanager", episodes.c.fingerprint != ""
        )
        with self._database.reading() as connection:
            ids = connection.scalars(query.where(episodes.c.origin == origin).order_by(episodes.c.number)).all()
        ended = 0
        for some in chunks(ids):
            with self._database.writing() as connection:
                columns = (episodes.c.id, episodes.c.fingerprint, episodes.c.missing_since)
                # An alert that was delivered after the question was put may be newer than the answer.
                current = sa.select(*columns).where(episodes.c.id.in_(some), episodes.c.status + "" == "open")
                rows = connection.execute(current.where(episodes.c.heard_at <= naive(now))).all()
                heard = {"heard_at": naive(now), "missing_since": None}
                present = [row for row in rows if row.fingerprint in listed]
                update(connection, [{"id": row.id, "silenced": listed[row.fingerprint], **heard} for row in present])
                absent = [row for row in rows if row.fingerprint not in listed]
                update(connection, [{"id": row.id, "missing_since": row.missing_since or naive(now)} for row in absent])
                gone = [row.id for row in absent if row.missing_since and row.missing_since <= naive(missing_before)]
                presume_ended(connection, sorted(gone), why, now)
                ended += len(gone)
        return ended
