"""Alerts, incidents and their journal."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import sqlalchemy as sa

from housecall.core.events import Alert
from housecall.core.grouping import Case
from housecall.core.incidents import Delivery, Entry, Episode, Figures, Incident, Page, Status
from housecall.store import tallies
from housecall.store.call_graphs import CallGraphs
from housecall.store.database import Database
from housecall.store.episodes import EPISODE_COLUMNS, add_deliveries, aware, episode_of
from housecall.store.firing import Firing
from housecall.store.ledger import CREATION, Ledger, case_of, find
from housecall.store.schema.incidents import call_graphs, episodes, incidents, journal, untriaged
from housecall.store.values import naive, storable

DELETED_AT_ONCE = 2000  # so that retention never keeps a webhook waiting for long
MOST_WAITING = 200  # due incidents that are weighed against each other
_LARGEST = 2**31 - 1  # what both databases take as a LIMIT or an OFFSET

_INCIDENT_COLUMNS = [incidents.c[name] for name in Incident.model_fields]


class Incidents:
    """Wherever an incident is asked for, a unique start of its id will do."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.firing = Firing(database)
        self.graphs = CallGraphs(database)

    def add(self, deliveries: Sequence[Delivery], now: datetime) -> int:
        """Store all of them or none, and say how many episodes are new."""
        if not deliveries:
            return 0
        with self._database.writing() as connection:
            return add_deliveries(connection, deliveries, now)

    @contextmanager
    def editing(self, now: datetime) -> Iterator[Ledger]:
        with self._database.writing() as connection:
            ledger = Ledger(connection, now)
            yield ledger
            ledger.write()

    def get(self, incident: str) -> Incident:
        with self._database.reading() as connection:
            return _incident(find(connection, incident))

    def case(self, incident: str) -> Case:
        """A copy, with what grouping remembers."""
        with self._database.reading() as connection:
            return case_of(find(connection, incident))

    def of_run(self, run_id: str) -> Incident | None:
        """The incident whose latest diagnosis this is."""
        query = sa.select(*_INCIDENT_COLUMNS).where(incidents.c.run_id == storable(run_id))
        with self._database.reading() as connection:
            rows = connection.execute(query).mappings().all()
        return next((_incident(row) for row in rows if not row["merged_into"]), None)

    def of_alert(self, alert: Alert) -> Incident | None:
        """The incident that holds this very alert: the same name, start and labels."""
        if alert.started_at is None:
            return None
        same = episodes.c.name == storable(alert.name), episodes.c.started_at == naive(alert.started_at)
        query = sa.select(episodes.c.incident_id, episodes.c.labels).where(*same, episodes.c.incident_id.is_not(None))
        named = {"alertname": alert.name}
        with self._database.reading() as connection:
            for incident_id, labels in connection.execute(query).all():
                if named | json.loads(labels) == named | alert.labels:
                    return _incident(find(connection, incident_id))
        return None

    def episodes(
        self,
        *,
        status: Status | None = None,
        incident_id: str | None = None,
        service: str | None = None,
        name: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> Page[Episode]:
        """Latest arrival first."""
        with self._database.reading() as connection:
            incident = find(connection, incident_id) if incident_id else None
            # With the narrowest filter alone left bare, the database cannot choose a worse index.
            wanted = {"incident_id": incident and incident["id"], "service": service, "name": name, "status": status}
            given = [(episodes.c[column], storable(value)) for column, value in wanted.items() if value]
            where = [(column + "" if place else column) == value for place, (column, value) in enumerate(given)]
            counting = sa.select(sa.func.count()).select_from(episodes).where(*where)
            total = incident["alert_count"] if incident and len(where) == 1 else connection.scalar(counting) or 0
            newest = episodes.c.number.desc()
            page = sa.select(episodes.c.number).where(*where).order_by(newest).limit(_fit(limit)).offset(_fit(offset))
            query = sa.select(*EPISODE_COLUMNS).where(episodes.c.number.in_(page)).order_by(newest)
            rows = connection.execute(query).all() if total > offset else []
        return Page[Episode](items=tuple(map(episode_of, rows)), total=total)

    def earliest(self, incident_id: str, limit: int) -> tuple[Episode, ...]:
        query = sa.select(*EPISODE_COLUMNS).where(episodes.c.incident_id == incident_id).order_by(episodes.c.number)
        with self._database.reading() as connection:
            return tuple(map(episode_of, connection.execute(query.limit(limit))))

    def journal(self, incident_id: str, limit: int = 200) -> tuple[Entry, ...]:
        """An incident's latest entries, oldest first."""
        with self._database.reading() as connection:
            query = sa.select(journal).where(journal.c.incident_id == find(connection, incident_id)["id"])
            rows = connection.execute(query.order_by(journal.c.number.desc()).limit(_fit(limit))).mappings().all()
        return tuple(Entry(**aware(row)) for row in reversed(rows))

    def journal_after(self, number: int, limit: int = 500) -> tuple[Entry, ...]:
        """Writers take turns, so no entry ever appears behind one that was already read."""
        query = sa.select(journal).where(journal.c.number > _fit(number)).order_by(journal.c.number)
        with self._database.reading() as connection:
            return tuple(Entry(**aware(row)) for row in connection.execute(query.limit(_fit(limit))).mappings())

    def last_number(self) -> int:
        return self._number(sa.select(sa.func.max(journal.c.number)))

    def backlog(self) -> int:
        """How many new or changed episodes wait for triage."""
        return self._number(sa.select(sa.func.count()).select_from(untriaged))

    def unannounced(self, now: datetime) -> int:
        return self._number(sa.select(sa.func.count()).where(incidents.c.announce_at <= naive(now)))

    def diagnoses_since(self, moment: datetime) -> int:
        return self._number(
            sa.select(sa.func.count()).where(journal.c.kind == "diagnosed", journal.c.time > naive(moment))
        )

    def waiting(self, now: datetime) -> tuple[Case, ...]:
        """Those whose diagnosis is due, the most recently due first, and of those the first that was opened."""
        query = sa.select(incidents).where(incidents.c.due_at <= naive(now))
        query = query.order_by(incidents.c.due_at.desc(), CREATION)
        with self._database.reading() as connection:
            return tuple(case_of(row) for row in connection.execute(query.limit(MOST_WAITING)).mappings())

    def figures(self, since: datetime, now: datetime) -> Figures:
        with self._database.reading() as connection:
            return tallies.figures(connection, since, now)

    def delete_before(self, moment: datetime) -> int:
        """Remove the incidents that are over and last changed before a moment, with their alerts, and say how many."""
        over = incidents.c.status.in_(["resolved", "merged"]) & (incidents.c.updated_at < naive(moment))
        deleted = 0
        while True:
            with self._database.writing() as connection:
                ids = connection.scalars(sa.select(incidents.c.id).where(over).limit(DELETED_AT_ONCE // 10)).all()
                if not ids:
                    connection.execute(call_graphs.delete().where(call_graphs.c.created_at < naive(moment)))
                    return deleted
                some = sa.select(episodes.c.number).where(episodes.c.incident_id.in_(ids)).limit(DELETED_AT_ONCE)
                if connection.execute(episodes.delete().where(episodes.c.number.in_(some))).rowcount < DELETED_AT_ONCE:
                    connection.execute(journal.delete().where(journal.c.incident_id.in_(ids)))
                    deleted += connection.execute(incidents.delete().where(incidents.c.id.in_(ids))).rowcount

    def _number(self, query: sa.Select[int]) -> int:
        with self._database.reading() as connection:
            return connection.scalar(query) or 0

    def list(
        self,
        *,
        status: Status | None = None,
        service: str | None = None,
        noise: bool | None = None,
        text: str | None = None,
        limit: int = 50,
        offset: int = 0,
    ) -> Page[Incident]:
        """Open ones first, then the latest to begin. One that was merged into another is left out."""
        where = [incidents.c.words.contains(word, autoescape=True) for word in storable(text or "").lower().split()[:8]]
        if service:
            where.append(incidents.c.services.contains(json.dumps(service), autoescape=True))
        if noise is not None:
            where.append((incidents.c.noise != "") if noise else (incidents.c.noise == ""))
        items: tuple[Incident, ...] = ()
        total = 0
        with self._database.reading() as connection:
            for each in (status,) if status else ("open", "resolved"):
                matching = sa.select(incidents.c.id).where(incidents.c.status == each, *where)
                newest = (incidents.c.opened_at.desc(), incidents.c.id.desc())
                page = matching.order_by(*newest).limit(_fit(limit - len(items))).offset(_fit(offset - total))
                found = connection.scalar(matching.with_only_columns(sa.func.count())) or 0
                if found > max(offset - total, 0):
                    query = sa.select(*_INCIDENT_COLUMNS).where(incidents.c.id.in_(page)).order_by(*newest)
                    items += tuple(_incident(row) for row in connection.execute(query).mappings())
                total += found
        return Page[Incident](items=items, total=total)


def _fit(number: int) -> int:
    return min(max(number, 0), _LARGEST)


def _incident(stored: sa.RowMapping) -> Incident:
    row = aware(stored)
    status = "open" if row["status"] == "open" else "resolved"
    fields = {name: row[name] for name in Incident.model_fields}
    return Incident(**fields | {"status": status, "services": json.loads(row["services"])})
