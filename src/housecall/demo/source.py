"""The running shop as a live source, so that the service needs no Prometheus to diagnose it."""

import asyncio
from typing import ClassVar

import polars as pl

from housecall.core.config import ConfigPath
from housecall.core.errors import SourceError
from housecall.core.globs import fits
from housecall.core.records import Record
from housecall.demo.recorder import read_journals, topology
from housecall.signals.answer import Answer
from housecall.signals.live.source import Query, Source

METRICS_FILE, CHANGES_FILE = "metrics.parquet", "changes.parquet"


class ShopSource(Source):
    """It reads what the shop's processes and its monitor write, and knows nothing of what was broken."""

    class Settings(Record):
        folder: ConfigPath
        spans_only: bool = False  # where the ordinary sources read the rest

    capabilities: ClassVar[tuple[str, ...]] = (
        "metrics.series",
        "logs.lines",
        "traces.spans",
        "changes.recent",
        "topology.edges",
    )

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.spans_only:
            self.capabilities = ("traces.spans",)  # type: ignore[misc]  # they are read from the instance

    async def fetch(self, query: Query) -> Answer:
        table = await asyncio.to_thread(self._read, query)
        for column, patterns in (("service", query.services), ("metric", query.metrics)):
            if patterns and column in table.columns and query.capability != "traces.spans":
                names = [name for name in table[column].unique() if fits(name, patterns)]
                table = table.filter(pl.col(column).is_in(names))
        return Answer("data" if table.height else "empty", table)

    async def check(self) -> str:
        if self.settings.spans_only:
            return f"spans of {len(list(self.settings.folder.glob('*.spans.jsonl')))} instances"
        return f"metrics of {self._published(METRICS_FILE)['service'].n_unique()} services"

    def _read(self, query: Query) -> pl.DataFrame:
        if query.capability == "topology.edges":
            return topology()
        if query.capability in ("logs.lines", "traces.spans"):
            logs, spans = read_journals(self.settings.folder, query.window)
            return logs if query.capability == "logs.lines" else spans
        table = self._published(METRICS_FILE if query.capability == "metrics.series" else CHANGES_FILE)
        return table.filter(pl.col("time").is_between(query.window.start, query.window.end))

    def _published(self, name: str) -> pl.DataFrame:
        try:
            return pl.read_parquet((self.settings.folder / name).read_bytes())
        except OSError:
            raise SourceError("The shop is not running. `housecall demo --serve` starts it.") from None
