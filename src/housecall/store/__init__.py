"""The database: its schema, its migrations, and queries split by subject."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from housecall.store.database import Database
from housecall.store.runs import Runs, RunSummary

if TYPE_CHECKING:
    from housecall.store.access import Access
    from housecall.store.changes import Changes
    from housecall.store.conversations import Conversations
    from housecall.store.corrections import Corrections
    from housecall.store.findings import Findings
    from housecall.store.incidents import Incidents
    from housecall.store.knowledge import Knowledge
    from housecall.store.model_calls import ModelCalls
    from housecall.store.outbox import Outbox
    from housecall.store.rollouts import Rollouts
    from housecall.store.skills import Skills
    from housecall.store.workers import Workers

__all__ = ["RunSummary", "Store", "open_store"]


class Store:
    """Each subject's module is imported on first use, so that a command pays only for the records that it needs."""

    access: "Access"
    changes: "Changes"
    conversations: "Conversations"
    corrections: "Corrections"
    findings: "Findings"
    incidents: "Incidents"
    knowledge: "Knowledge"
    model_calls: "ModelCalls"
    outbox: "Outbox"
    rollouts: "Rollouts"
    runs: "Runs"
    skills: "Skills"
    workers: "Workers"

    def __init__(self, database: Database) -> None:
        self.database = database

    if not TYPE_CHECKING:  # or a misspelt subject would pass for one

        def __getattr__(self, subject: str) -> Any:
            if subject not in Store.__annotations__:
                raise AttributeError(subject)
            return getattr(import_module(f"{__name__}.{subject}"), Store.__annotations__[subject])(self.database)


@contextmanager
def open_store(home: Path) -> Iterator[Store]:
    """Open the home's database, creating or upgrading it first if need be. Raises StoreError."""
    database = Database(home)
    try:
        database.prepare()
        yield Store(database)
    finally:
        database.close()
