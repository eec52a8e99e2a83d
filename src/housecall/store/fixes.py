"""Fixes: plans being carried out."""

from collections.abc import Collection

import sqlalchemy as sa

from housecall.core.fixes import Fix, Status
from housecall.store.database import Database
from housecall.store.schema.fixes import fixes
from housecall.store.values import naive


class Fixes:
    def __init__(self, database: Database) -> None:
        self._database = database

    def save(self, fix: Fix) -> None:
        row = {"status": fix.status, "run_id": fix.run_id, "record": fix.model_dump_json()}
        with self._database.writing() as connection:
            if not connection.execute(fixes.update().where(fixes.c.id == fix.id).values(row)).rowcount:
                connection.execute(fixes.insert(), row | {"id": fix.id, "created_at": naive(fix.created_at)})

    def get(self, fix_id: str) -> Fix | None:
        with self._database.reading() as connection:
            record = connection.scalar(sa.select(fixes.c.record).where(fixes.c.id == fix_id))
        return Fix.model_validate_json(record) if record else None

    def latest(self, limit: int, *, statuses: Collection[Status] = (), run_id: str = "", offset: int = 0) -> list[Fix]:
        query = sa.select(fixes.c.record).order_by(fixes.c.created_at.desc(), fixes.c.id).limit(limit).offset(offset)
        if statuses:
            query = query.where(fixes.c.status.in_(statuses))
        if run_id:
            query = query.where(fixes.c.run_id == run_id)
        with self._database.reading() as connection:
            return [Fix.model_validate_json(record) for record in connection.scalars(query)]
