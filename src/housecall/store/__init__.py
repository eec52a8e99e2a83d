"""The database in the home: its schema, its migrations, and queries split by subject."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from housecall.store.changes import Changes
from housecall.store.database import Database
from housecall.store.findings import Findings
from housecall.store.runs import Runs, RunSummary

__all__ = ["RunSummary", "Store", "open_store"]


@dataclass(frozen=True)
class Store:
    runs: Runs
    changes: Changes
    findings: Findings


@contextmanager
def open_store(home: Path) -> Iterator[Store]:
    """Open the home's database, creating or upgrading it first if need be. Raises StoreError."""
    database = Database(home)
    try:
        database.prepare()
        yield Store(runs=Runs(database), changes=Changes(database), findings=Findings(database))
    finally:
        database.close()
