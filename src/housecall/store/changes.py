"""Changes that people and pipelines have reported."""

from datetime import UTC, datetime

import sqlalchemy as sa
from pydantic import AwareDatetime

from housecall.core.errors import HousecallError
from housecall.core.records import Record, Window
from housecall.core.redaction import redact_record
from housecall.store.database import Database
from housecall.store.origin import is_the_service
from housecall.store.schema.runs import changes
from housecall.store.values import naive, storable

NAME_LIMIT = 253  # that of a Kubernetes name
DESCRIPTION_LIMIT = 20_000  # room for any commit message


class Change(Record):
    id: int = 0  # given when it is stored
    time: AwareDatetime
    service: str
    namespace: str | None = None
    kind: str
    description: str


def new_change(time: datetime, service: str, namespace: str | None, kind: str, description: str) -> Change:
    """Checked and redacted. An empty text is most often a pipeline's unset variable."""
    texts = {"service": service.strip(), "kind": kind.strip(), "description": description.strip()}
    for name, text in (texts | ({"namespace": namespace} if namespace else {})).items():
        limit = DESCRIPTION_LIMIT if name == "description" else NAME_LIMIT
        if not 0 < len(text) <= limit:
            raise HousecallError(f"The change's {name} is {f'over {limit:,} characters long' if text else 'empty'}.")
    whole = {name: storable(text) for name, text in texts.items()}
    return redact_record(Change(time=time, namespace=storable(namespace or "").strip() or None, **whole))


class Changes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, change: Change) -> Change:
        """Adding the very same change again, as a retried job does, keeps one."""
        change = redact_record(change)  # anew: the configured credentials are known for sure once the store is open
        row = change.model_dump(exclude={"id"}) | {"time": naive(change.time)}
        with self._database.writing() as connection:
            number = connection.scalar(sa.select(changes.c.number).filter_by(**row))
            if number is None:
                insert = changes.insert().values(**row, by_service=is_the_service())
                number = connection.scalar(insert.returning(changes.c.number))
        return change.model_copy(update={"id": number})

    def recent(self, limit: int, window: Window | None = None, namespace: str | None = None) -> list[Change]:
        """Newest first. A change with no namespace belongs to all of them."""
        columns = (column for column in changes.c if column is not changes.c.by_service)
        query = sa.select(*columns).order_by(changes.c.time.desc(), changes.c.number.desc()).limit(limit)
        if window:
            query = query.where(changes.c.time.between(naive(window.start), naive(window.end)))
        if namespace:
            query = query.where(changes.c.namespace.is_(None) | (changes.c.namespace == storable(namespace)))
        with self._database.reading() as connection:
            rows = [dict(row) for row in connection.execute(query).mappings()]
        return [Change(id=row.pop("number"), time=row.pop("time").replace(tzinfo=UTC), **row) for row in rows]

    def delete(self, number: int) -> bool:
        """Whether there was such a change."""
        with self._database.writing() as connection:
            return connection.execute(changes.delete().where(changes.c.number == number)).rowcount > 0
