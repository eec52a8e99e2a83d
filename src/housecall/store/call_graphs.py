"""The call graphs of recent runs, apart from their reports, which are slow to read."""

import json
from collections.abc import Collection
from datetime import datetime

import sqlalchemy as sa

from housecall.store.database import Database
from housecall.store.schema.incidents import call_graphs
from housecall.store.values import naive

MOST_GRAPHS = 100


class CallGraphs:
    def __init__(self, database: Database) -> None:
        self._database = database

    def lacking(self, run_ids: Collection[str]) -> set[str]:
        query = sa.select(call_graphs.c.run_id).where(call_graphs.c.run_id.in_(run_ids))
        with self._database.reading() as connection:
            return set(run_ids) - set(connection.scalars(query))

    def add(self, run_id: str, created_at: datetime, edges: Collection[tuple[str, str]]) -> None:
        row = {"run_id": run_id, "created_at": naive(created_at), "edges": json.dumps(sorted(edges))}
        with self._database.writing() as connection:
            connection.execute(call_graphs.delete().where(call_graphs.c.run_id == run_id))
            connection.execute(call_graphs.insert(), row)

    def edges(self, since: datetime) -> frozenset[tuple[str, str]]:
        """Each caller and callee in the latest graphs."""
        query = sa.select(call_graphs.c.edges).where(
            call_graphs.c.created_at >= naive(since), call_graphs.c.edges != "[]"
        )
        with self._database.reading() as connection:
            graphs = set(connection.scalars(query.order_by(call_graphs.c.created_at.desc()).limit(MOST_GRAPHS)))
        return frozenset((caller, callee) for graph in graphs for caller, callee in json.loads(graph))
