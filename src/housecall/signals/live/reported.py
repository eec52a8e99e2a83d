"""The changes that `housecall change add` has stored."""

import asyncio
import re
from pathlib import Path

import polars as pl

from housecall.core.tables import CHANGES
from housecall.signals.answer import Answer
from housecall.signals.live.source import Query, Source
from housecall.store import open_store
from housecall.store.changes import Change

MOST_CHANGES = 10_000
_VERSION = r"(?=[\w.+-]*\d)(\w(?:[\w.+-]{0,126}\w)?)"
_REPLACED = re.compile(rf"(?<!\S){_VERSION} in place of {_VERSION}(?=[.,;:]?(?:\s|$))")
_COLUMNS = pl.Schema({**CHANGES, "version": pl.String(), "previous": pl.String()})


class ReportedChanges(Source):
    """Always there, so it has no entry in the configuration."""

    capabilities = ("changes.recent",)

    def __init__(self, home: Path) -> None:
        self._home = home

    async def fetch(self, query: Query) -> Answer:
        return await asyncio.to_thread(self._read, query)

    async def check(self) -> str:
        with open_store(self._home) as store:
            latest = store.changes.recent(1)
        return f"the latest is from {latest[0].time:%Y-%m-%d %H:%M} UTC" if latest else "none yet"

    def _read(self, query: Query) -> Answer:
        with open_store(self._home) as store:
            found = store.changes.recent(MOST_CHANGES + 1, query.window, query.namespace)
        table = pl.DataFrame([_row(change) for change in found[:MOST_CHANGES]], _COLUMNS)
        command = "housecall change list"
        if len(found) > MOST_CHANGES:
            return Answer("partial", table, f"only the latest {MOST_CHANGES:,} were read", command)
        citations = table.select("service", query=pl.lit(command)).unique(maintain_order=True)
        return Answer("data" if found else "empty", table, query=command, citations=citations)


def _row(change: Change) -> dict[str, object]:
    """A description that says "2.8.0 in place of 2.7.1" gives the versions, so that a rollback can be offered."""
    said = _REPLACED.findall(change.description) if " in place of " in change.description else []
    version, previous = said[0] if len(said) == 1 else (None, None)
    return change.model_dump(include=set(CHANGES)) | {"version": version, "previous": previous}
