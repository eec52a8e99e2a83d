"""Versions of Skills, proposed edits, and what each Skill last found."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, TypeVar

import sqlalchemy as sa

from housecall.core.errors import StoreError
from housecall.core.proposals import Proposal, SkillVersion, StaleError, Status
from housecall.core.records import Record
from housecall.store.database import Database
from housecall.store.ids import CANDIDATES, starts_with, the_one
from housecall.store.schema.skills import skill_proposals as proposals
from housecall.store.schema.skills import skill_sightings as sightings
from housecall.store.schema.skills import skill_versions as versions
from housecall.store.values import naive, record_of, storable

R = TypeVar("R", bound=Record)


class Skills:
    """Wherever a proposal is asked for, a unique start of its id will do."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def latest(self) -> list[SkillVersion]:
        """The newest version of each Skill."""
        top = sa.select(versions.c.skill, sa.func.max(versions.c.number).label("top")).group_by("skill").subquery()
        query = sa.select(versions.c.record).join(
            top, (versions.c.skill == top.c.skill) & (versions.c.number == top.c.top)
        )
        return self._records(SkillVersion, query.order_by(versions.c.skill))

    def history(self, skill: str) -> list[SkillVersion]:
        """Oldest first."""
        query = sa.select(versions.c.record).where(versions.c.skill == storable(skill)).order_by(versions.c.number)
        return self._records(SkillVersion, query)

    def add(self, new: Sequence[SkillVersion], count: int, accepted: Proposal | None = None) -> None:
        """Store versions, and close their proposal. Raises StaleError unless there are still `count` versions in all.

        An edit is tried with every other Skill as it was, so a change to any of them spoils the trial.
        """
        with self._database.writing() as connection:
            if connection.scalar(sa.select(sa.func.count()).select_from(versions)) != count:
                raise StaleError("Another edit was accepted while this one was being tried. Try again.")
            if accepted:
                _close(connection, accepted)
            for each in new:
                row = {"skill": each.skill, "number": each.number, "record": each.model_dump_json()}
                connection.execute(versions.insert(), row)

    def propose(self, proposal: Proposal) -> Proposal:
        """Store it, unless one on its topic waits or was rejected: that one is returned instead."""
        row = proposal.model_dump(include={"id", "skill", "status", "topic"})
        row |= {"created_at": naive(proposal.created_at), "record": proposal.model_dump_json()}
        same = sa.select(proposals.c.record).where(
            proposals.c.topic == proposal.topic, proposals.c.status != "accepted"
        )
        with self._database.writing() as connection:
            if proposal.topic and (earlier := connection.scalar(same.limit(1))):
                return _read(Proposal, earlier)
            connection.execute(proposals.insert(), row)
        return proposal

    def reject(self, rejected: Proposal) -> None:
        with self._database.writing() as connection:
            _close(connection, rejected)

    def proposal(self, start: str) -> Proposal:
        start = storable(start).strip()
        query = sa.select(proposals.c.record).where(starts_with(proposals.c.id, start)).limit(CANDIDATES)
        found = self._records(Proposal, query)
        missing = StoreError(f"No proposal starts with '{start}'. `housecall skills proposals` lists them.")
        return the_one({each.id: each for each in found}, start, "proposals", missing)

    def proposals(
        self, status: Status | None = None, *, skill: str | None = None, topic: str | None = None, limit: int = 200
    ) -> list[Proposal]:
        """Newest first."""
        wanted = {"status": status, "skill": skill, "topic": topic}
        query = sa.select(proposals.c.record).filter_by(**{k: storable(v) for k, v in wanted.items() if v is not None})
        return self._records(Proposal, query.order_by(proposals.c.number.desc()).limit(limit))

    def count_pending(self) -> int:
        with self._database.reading() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(proposals.c.status == "pending")) or 0

    def sightings(self, keys: Collection[str]) -> dict[str, str]:
        query = sa.select(sightings.c.key, sightings.c.record).where(sightings.c.key.in_(keys))
        with self._database.reading() as connection:
            return {key: record for key, record in connection.execute(query)}  # noqa: C416 - a result is no mapping

    def sight(self, records: Mapping[str, str], moment: datetime) -> None:
        rows = [{"key": key, "seen_at": naive(moment), "record": record} for key, record in records.items()]
        with self._database.writing() as connection:
            connection.execute(sightings.delete().where(sightings.c.key.in_(records)))
            if rows:
                connection.execute(sightings.insert(), rows)

    def delete_before(self, moment: datetime) -> int:
        """Remove old proposals, and say how many. Versions stay, as do the rejections that keep a topic closed."""
        closes_topic = (proposals.c.status == "rejected") & (proposals.c.topic != "")
        old = (proposals.c.created_at < naive(moment)) & (proposals.c.status != "accepted") & ~closes_topic
        with self._database.writing() as connection:
            connection.execute(sightings.delete().where(sightings.c.seen_at < naive(moment)))
            return connection.execute(proposals.delete().where(old)).rowcount

    def _records(self, kind: type[R], query: sa.Select[Any]) -> list[R]:
        with self._database.reading() as connection:
            return [_read(kind, record) for record in connection.scalars(query).all()]


def _close(connection: sa.Connection, decided: Proposal) -> None:
    waiting = proposals.update().where(proposals.c.id == decided.id, proposals.c.status == "pending")
    if not connection.execute(waiting.values(status=decided.status, record=decided.model_dump_json())).rowcount:
        raise StaleError(f"Proposal {decided.id} has already been decided.")


def _read(kind: type[R], record: str) -> R:
    return record_of(kind, record, "A stored Skill")
