"""Deliveries into episodes: the same result in whatever order, and however often, they arrive."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter
from pydantic_core import from_json

from housecall.core.incidents import Delivery, Episode
from housecall.store.bulk import insert_rows
from housecall.store.schema.incidents import episodes, untriaged
from housecall.store.tallies import count
from housecall.store.values import naive

MOST_PARAMETERS = 5000  # in one IN list; both databases take several times as many
_CHANGING = ("status", "ended_at", "ended_because", "revives_at", "heard_at", "missing_since")

T = TypeVar("T")
Row = dict[str, Any]

_EPISODE_FIELDS = tuple(Episode.model_fields)
EPISODE_COLUMNS = [episodes.c[name] for name in _EPISODE_FIELDS]

# Building a statement costs more than running it, so those that every webhook needs are built once.
_KNOWN = sa.select(episodes.c.id, episodes.c.started_at, *(episodes.c[name] for name in _CHANGING)).where(
    episodes.c.id.in_(sa.bindparam("ids", expanding=True))
)
_UPDATE = episodes.update().where(episodes.c.id == sa.bindparam("which"))
_JSON = TypeAdapter(dict[str, str])


def chunks(items: Sequence[T]) -> Iterator[Sequence[T]]:
    return (items[start : start + MOST_PARAMETERS] for start in range(0, len(items), MOST_PARAMETERS))


def aware(row: sa.RowMapping) -> Row:
    return {name: value.replace(tzinfo=UTC) if type(value) is datetime else value for name, value in row.items()}


def episode_of(values: Sequence[Any]) -> Episode:
    """From a row of EPISODE_COLUMNS."""
    fields = dict(zip(_EPISODE_FIELDS, values, strict=True))
    for name in ("started_at", "ended_at", "received_at"):
        fields[name] = fields[name] and fields[name].replace(tzinfo=UTC)
    for name in ("labels", "annotations"):
        fields[name] = from_json(fields[name])
    return Episode.model_validate(fields)


@lru_cache(maxsize=256)
def sender(origin: str) -> str:
    """An Alertmanager's address, less the number that tells it from its replicas."""
    return re.sub(r"(?<=[a-z])-?\d{1,2}(?=[.:/]|$)", "", origin.lower(), count=1) if origin else ""


def add_deliveries(connection: sa.Connection, deliveries: Sequence[Delivery], now: datetime) -> int:
    keyed = [(_episode_id(connection, delivery, now), delivery) for delivery in deliveries]
    known: dict[str, Row] = {}
    for ids in chunks([episode_id for episode_id, _ in keyed]):
        known |= {row.id: row._asdict() for row in connection.execute(_KNOWN, {"ids": ids})}
    before = {episode_id: row["status"] for episode_id, row in known.items()}
    new: dict[str, Row] = {}
    moment = naive(now)
    for episode_id, delivery in keyed:
        row = known.get(episode_id) or new.get(episode_id)
        if row is None:
            row = new[episode_id] = _first_row(episode_id, delivery, moment)
        _apply(row, delivery, moment)
    if new:
        insert_rows(connection, episodes, list(new.values()))
        rules = Counter(row["name"] for row in new.values())
        count(connection, now, {("alerts", ""): len(new)} | {("rule", name): n for name, n in rules.items()})
    update(connection, [{name: row[name] for name in ("id", *_CHANGING)} for row in known.values()])
    enqueue(connection, [*new, *(name for name, row in known.items() if row["status"] != before[name])])
    return len(new)


def update(connection: sa.Connection, rows: Sequence[Row]) -> None:
    """Each row has an episode's `id`, and the same columns to set."""
    if rows:
        changes = [{"which" if name == "id" else name: value for name, value in row.items()} for row in rows]
        connection.execute(_UPDATE, changes)


def enqueue(connection: sa.Connection, ids: Sequence[str]) -> None:
    insert_rows(connection, untriaged, [{"episode_id": episode_id} for episode_id in ids])


def presume_ended(connection: sa.Connection, ids: Sequence[str], why: str, now: datetime) -> None:
    """A firing notice that comes later undoes this."""
    end = {"status": "resolved", "ended_at": naive(now), "ended_because": why, "revives_at": naive(now)}
    update(connection, [{"id": episode_id, **end} for episode_id in ids])
    enqueue(connection, ids)


def _digest(*parts: str) -> str:
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:20]


def _series(delivery: Delivery) -> str:
    return _digest(delivery.identity, sender(delivery.origin))


def _episode_id(connection: sa.Connection, delivery: Delivery, now: datetime) -> str:
    if delivery.started_at is None:  # then it is about the episode that is open, or the one that it has ended already
        latest = sa.select(episodes.c.id, episodes.c.status).where(episodes.c.series == _series(delivery))
        found = connection.execute(latest.order_by(episodes.c.started_at.desc()).limit(1)).first()
        if found and (found.status == "open" or delivery.status == "resolved"):
            return str(found.id)
    return _digest(delivery.identity, naive(delivery.started_at or now).isoformat(timespec="milliseconds"))


def _first_row(episode_id: str, delivery: Delivery, now: datetime) -> Row:
    return {
        "id": episode_id,
        "series": _series(delivery),
        "source": delivery.source,
        "name": delivery.name,
        "status": "open",
        "started_at": naive(delivery.started_at) if delivery.started_at else now,
        "ended_at": None,
        "received_at": now,
        "heard_at": now,
        "service": delivery.service,
        "namespace": delivery.namespace,
        "severity": delivery.severity,
        "joined_because": "",
        "ended_because": "",
        "revives_at": None,
        "origin": delivery.origin,
        "fingerprint": delivery.fingerprint,
        "missing_since": None,
        "silenced": False,
        "summary": delivery.summary,
        "link": delivery.link,
        "labels": _JSON.dump_json(delivery.labels).decode(),
        "annotations": _JSON.dump_json(delivery.annotations).decode(),
    }


def _apply(row: Row, delivery: Delivery, now: datetime) -> None:
    if delivery.status == "resolved":
        if row["status"] == "open" or row["ended_because"]:
            ended = max(naive(delivery.ended_at) if delivery.ended_at else now, row["started_at"])
            row.update(status="resolved", ended_at=ended, ended_because="", revives_at=None)
    elif row["status"] == "open" or (row["revives_at"] and now >= row["revives_at"]):
        row.update(status="open", ended_at=None, ended_because="", revives_at=None, heard_at=now, missing_since=None)
