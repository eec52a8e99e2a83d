"""One transaction over incidents: what is read is kept in memory, and what changed is written at its end."""

import json
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from pydantic import TypeAdapter

from housecall.core.grouping import Case, Memory
from housecall.core.incidents import EntryKind, Episode, NoSuchIncidentError
from housecall.store.episodes import EPISODE_COLUMNS, Row, aware, chunks, episode_of, update
from housecall.store.ids import CANDIDATES, the_one
from housecall.store.schema.incidents import episodes, incidents, journal, untriaged
from housecall.store.tallies import count
from housecall.store.values import naive, storable

MOST_CANDIDATES = 300  # of open incidents, and again of resolved ones, that a new alert is compared with
MOST_FRESH = 2000  # open incidents of the last minutes, which in a storm are yet to be merged
FRESH = timedelta(minutes=5)
EARLIER_READ = 8  # episodes of one alert; enough to see it flap

# Breaks ties between incidents, whose ids are random: each begins with an entry in the journal.
# Without the sum, PostgreSQL may read the whole journal in order to find that.
CREATION = sa.select(sa.func.min(journal.c.number + 0)).where(journal.c.incident_id == incidents.c.id).scalar_subquery()

_MEMORY = TypeAdapter(Memory)
_FIRING = (
    sa.select(incidents)
    .where(incidents.c.status == "open")
    .order_by(incidents.c.updated_at.desc(), CREATION.desc())
    .limit(MOST_CANDIDATES)
)
_FRESH = _FIRING.where(incidents.c.updated_at >= sa.bindparam("since")).limit(MOST_FRESH)
_ENDED = (
    sa.select(incidents)
    .where(incidents.c.resolved_at >= sa.bindparam("since"))
    .order_by(incidents.c.resolved_at.desc(), CREATION.desc())
    .limit(MOST_CANDIDATES)
)
_LAST_ARRIVAL = sa.select(sa.func.max(untriaged.c.number))
_OLDEST = sa.select(untriaged.c.number).order_by(untriaged.c.number).limit(sa.bindparam("limit")).subquery()
_LAST_OF_OLDEST = sa.select(sa.func.max(_OLDEST.c.number))
_TAKEN = untriaged.c.number <= sa.bindparam("last")
_ARRIVALS = sa.select(*EPISODE_COLUMNS, episodes.c.counted, episodes.c.series).where(
    episodes.c.id.in_(sa.select(untriaged.c.episode_id).where(_TAKEN))
)
_DEQUEUE = untriaged.delete().where(_TAKEN)
_MOVE_ALL = (
    episodes.update()
    .where(episodes.c.incident_id == sa.bindparam("origin_id"))
    .values(merged_from=sa.func.coalesce(episodes.c.merged_from, sa.bindparam("origin_id")))
)


@dataclass(frozen=True)
class Arrival:
    """An episode that is new, or whose status has changed."""

    episode: Episode
    counted: str | None  # the status that its incident knows of
    series: str


@dataclass
class Turn:
    """An episode among the others of the same alert."""

    id: str
    started_at: datetime
    ended_at: datetime | None
    incident_id: str | None


def find(connection: sa.Connection, incident: str) -> sa.RowMapping:
    """By its id, or a unique start of it."""
    start = storable(incident).strip().lower()[:64]
    # Ids are hexadecimal, so this range holds those with that start in any collation.
    query = sa.select(incidents).where(incidents.c.id >= start, incidents.c.id <= start + "z").limit(CANDIDATES)
    found = [row for row in connection.execute(query).mappings() if start and row["id"].startswith(start)]
    missing = NoSuchIncidentError(f"No incident starts with '{start}'. `housecall incidents` lists them.")
    return the_one({each["id"]: each for each in found}, start, "incidents", missing, NoSuchIncidentError)


def case_of(stored: sa.RowMapping) -> Case:
    row = aware(stored)
    del row["words"]
    row["status"] = "open" if row["status"] == "open" else "resolved"
    row["services"] = tuple(json.loads(row["services"]))
    row["memory"] = _MEMORY.validate_json(row["memory"])
    return Case(**row)


class Ledger:
    def __init__(self, connection: sa.Connection, now: datetime) -> None:
        self.now = now
        self._connection = connection
        self._cases: dict[str, Case] = {}
        self._stored: set[str] = set()
        self._changed: dict[str, Case] = {}
        self._placed: list[Row] = []
        self._entries: list[Row] = []
        self._tallies: Counter[tuple[str, str]] = Counter()

    def case(self, incident: str) -> Case:
        return self._cases.get(incident) or self._keep(find(self._connection, incident))

    def survivor(self, incident: str) -> Case:
        """The incident, or the one that it was merged into."""
        case = self.case(incident)
        return self.survivor(case.merged_into) if case.merged_into else case

    def candidates(self, resolved_since: datetime) -> list[Case]:
        found = self._all(_FIRING)
        if len(found) == MOST_CANDIDATES:
            found += self._all(_FRESH, since=naive(self.now - FRESH))
        found += self._all(_ENDED, since=naive(resolved_since))
        return [case for case in {case.id: case for case in found}.values() if not case.merged_into]

    def unannounced(self, limit: int) -> list[Case]:
        query = sa.select(incidents).where(incidents.c.announce_at <= naive(self.now))
        return self._all(query.order_by(incidents.c.announce_at, CREATION).limit(limit))

    def touch(self, case: Case) -> None:
        """Have a new or changed incident written."""
        case.updated_at = self.now
        self._cases[case.id] = self._changed[case.id] = case

    def note(
        self,
        case: Case,
        kind: EntryKind,
        text: str,
        *,
        actor: str = "",
        other: Case | None = None,
        notifies: bool = False,
    ) -> None:
        self.touch(case)
        entry = {"incident_id": case.id, "time": naive(self.now), "kind": kind, "notifies": notifies}
        self._entries.append(entry | {"text": storable(text), "actor": storable(actor), "other_id": other and other.id})
        self._tallies["notifications", ""] += notifies

    def tally(self, kind: str, name: str = "", amount: int = 1) -> None:
        self._tallies[kind, name] += amount

    def last_arrival(self) -> int:
        """It rises whenever an episode is put in the queue."""
        return self._connection.scalar(_LAST_ARRIVAL) or 0

    def take_arrivals(self, limit: int) -> list[Arrival]:
        """The oldest that triage has not seen. They are off the queue once the transaction is committed."""
        last = self._connection.scalar(_LAST_OF_OLDEST, {"limit": limit})
        if last is None:
            return []
        rows = self._connection.execute(_ARRIVALS, {"last": last}).all()
        self._connection.execute(_DEQUEUE, {"last": last})
        arrivals = [Arrival(episode_of(fields), counted, series) for *fields, counted, series in rows]
        return sorted(arrivals, key=lambda arrival: arrival.episode.id)  # a digest, and so the same in any database

    def turns(self, series: Collection[str]) -> dict[str, list[Turn]]:
        """The latest episodes of each of these alerts that has had more than one, oldest first."""
        repeated = sa.select(episodes.c.series).where(episodes.c.series.in_(series)).group_by(episodes.c.series)
        latest = (
            sa.select(*(episodes.c[field.name] for field in fields(Turn)))
            .where(episodes.c.series == sa.bindparam("series"))
            .order_by(episodes.c.started_at.desc())
            .limit(EARLIER_READ)
        )
        return {
            name: [Turn(**aware(row)) for row in self._connection.execute(latest, {"series": name}).mappings()][::-1]
            for name in sorted(self._connection.scalars(repeated.having(sa.func.count() > 1)))
        }

    def supersede(self, ends: dict[str, datetime], why: str) -> None:
        end = {"status": "resolved", "ended_because": why}
        update(self._connection, [{"id": name, "ended_at": naive(moment), **end} for name, moment in ends.items()])
        if ends:
            self._connection.execute(untriaged.insert(), [{"episode_id": name} for name in ends])

    def place(self, episode: Episode, case: Case, because: str) -> None:
        self._placed.append(
            {"id": episode.id, "incident_id": case.id, "joined_because": because, "counted": episode.status}
        )

    def members(self, case: Case, *, merged_from: Collection[str] = ()) -> Iterator[Episode]:
        """An incident's episodes, with the status that its counts include, a page at a time."""
        self._write_places()
        columns = (episodes.c.counted if column.name == "status" else column for column in EPISODE_COLUMNS)
        query = sa.select(*columns, episodes.c.number).order_by(episodes.c.number)
        query = query.where(episodes.c.incident_id == case.id).limit(1000)
        if merged_from:
            query = query.where(episodes.c.merged_from.in_(merged_from))
        after = 0
        while rows := self._connection.execute(query.where(episodes.c.number > after)).all():
            yield from (episode_of(row[:-1]) for row in rows)
            after = rows[-1].number

    def merged_into(self, case: Case) -> list[Case]:
        return self._all(sa.select(incidents).where(incidents.c.merged_into == case.id))

    def move_all(self, source: Case, target: Case, because: str) -> None:
        self._write_places()
        self._connection.execute(
            _MOVE_ALL, {"origin_id": source.id, "incident_id": target.id, "joined_because": because}
        )

    def move(self, ids: Sequence[str], target: Case, because: str) -> None:
        moved = episodes.update().values(incident_id=target.id, merged_from=None, joined_because=storable(because))
        for some in chunks(ids):
            self._connection.execute(moved.where(episodes.c.id.in_(some)))

    def end_all(self, case: Case, why: str, revives_at: datetime) -> None:
        mine = episodes.update().where(episodes.c.incident_id == case.id)
        end = {"ended_at": naive(self.now), "ended_because": storable(why), "revives_at": naive(revives_at)}
        self._connection.execute(mine.where(episodes.c.status == "open").values(status="resolved", **end))
        self._connection.execute(mine.where(episodes.c.counted == "open").values(counted="resolved"))

    def last_end(self, case: Case) -> datetime | None:
        self._write_places()
        query = sa.select(sa.func.max(episodes.c.ended_at)).where(episodes.c.incident_id == case.id)
        ended: datetime | None = self._connection.scalar(query)
        return ended and ended.replace(tzinfo=UTC)

    def write(self) -> None:
        self._write_places()
        rows = [_row(case) for case in self._changed.values()]
        if new := [row for row in rows if row["id"] not in self._stored]:
            self._connection.execute(incidents.insert(), new)
        if old := [row | {"which": row["id"]} for row in rows if row["id"] in self._stored]:
            self._connection.execute(incidents.update().where(incidents.c.id == sa.bindparam("which")), old)
        if self._entries:
            self._connection.execute(journal.insert(), self._entries)
        count(self._connection, self.now, self._tallies)

    def _write_places(self) -> None:
        update(self._connection, self._placed)
        self._placed = []

    def _all(self, query: sa.Select[tuple[object, ...]], **values: datetime) -> list[Case]:
        return [self._keep(row) for row in self._connection.execute(query, values).mappings()]

    def _keep(self, row: sa.RowMapping) -> Case:
        if row["id"] not in self._cases:
            self._cases[row["id"]] = case_of(row)
            self._stored.add(row["id"])
        return self._cases[row["id"]]


def _row(case: Case) -> Row:
    row = {
        name: naive(value) if isinstance(value, datetime) else storable(value) if isinstance(value, str) else value
        for name, value in vars(case).items()
    }
    return row | {
        "status": "merged" if case.merged_into else case.status,
        "services": json.dumps(case.services),
        "words": storable(" ".join((case.id, case.title, case.component or "", case.cluster, *case.services))).lower()[
            :300
        ],
        "memory": _MEMORY.dump_json(case.memory).decode(),
    }
