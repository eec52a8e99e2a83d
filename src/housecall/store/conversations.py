"""Questions about runs, and their answers. They go when their run does."""

import sqlalchemy as sa

from housecall.core.conversation import Exchange
from housecall.core.errors import StoreError
from housecall.store.database import Database
from housecall.store.schema.conversations import exchanges
from housecall.store.schema.runs import runs
from housecall.store.values import record_of, storable


class Conversations:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, exchange: Exchange) -> None:
        """The caller has redacted it."""
        with self._database.writing() as connection:
            if connection.scalar(sa.select(runs.c.id).where(runs.c.id == exchange.run_id)) is None:
                raise StoreError(f"There is no run {exchange.run_id}.")
            connection.execute(exchanges.insert(), {"run_id": exchange.run_id, "record": exchange.model_dump_json()})

    def of(self, run_id: str) -> list[Exchange]:
        """Oldest first. `run_id` is a whole id."""
        query = sa.select(exchanges.c.record).where(exchanges.c.run_id == storable(run_id)).order_by(exchanges.c.number)
        with self._database.reading() as connection:
            return [record_of(Exchange, record, "A stored question") for record in connection.scalars(query)]
