"""Answer the catalogue's requests from a bundle."""

import asyncio
from dataclasses import dataclass, field

import polars as pl

from housecall.core.bundle import Bundle
from housecall.core.catalogue import Request
from housecall.core.cluster import Cluster
from housecall.core.globs import fits
from housecall.core.report import Outcome


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    table: pl.DataFrame = field(default_factory=pl.DataFrame)
    cluster: Cluster | None = None
    detail: str = ""


# The table behind each capability, and the files that fill it.
_TABLES = {
    "metrics.series": "metrics",
    "logs.lines": "logs",
    "logs.tail": "logs",
    "traces.spans": "spans",
    "changes.recent": "changes",
    "topology.edges": "topology",
}
_CLUSTER_FILES = ("commands", "manifests", "cluster")


@dataclass(frozen=True)
class RecordedSource:
    bundle: Bundle

    async def fetch(self, request: Request) -> Answer:
        return await asyncio.to_thread(self._answer, request)

    def _answer(self, request: Request) -> Answer:
        signals = self.bundle.signals
        if request.capability == "kubernetes.state":
            outcome, detail = self._outcome(_CLUSTER_FILES, signals.cluster is not None)
            return Answer(outcome, cluster=signals.cluster, detail=detail)
        name = _TABLES[request.capability]
        whole: pl.DataFrame = getattr(signals, name)
        table = _select(whole, request)
        outcome, detail = self._outcome((name,), table.height > 0)
        if outcome == "empty" and whole.height:
            detail = f"none of the bundle's {whole.height:,} rows fits the request"
        return Answer(outcome, table, detail=detail)

    def _outcome(self, files: tuple[str, ...], found: bool) -> tuple[Outcome, str]:
        """A file that could not be read makes an answer partial or failed, never merely empty."""
        sources = [source for source in self.bundle.sources if source.name.lower().startswith(files)]
        if damaged := [source.name for source in sources if source.outcome in ("partial", "failed")]:
            return "partial" if found else "failed", f"not read in full: {', '.join(damaged[:3])}"
        return ("data", "") if found else ("empty", "not in the bundle")


def _select(table: pl.DataFrame, request: Request) -> pl.DataFrame:
    is_spans = request.capability == "traces.spans"
    if request.window:
        table = _keep(
            table, pl.col("start" if is_spans else "time").is_between(request.window.start, request.window.end)
        )
    if request.services:
        wanted = _among(table, "service", request.services)
        table = _keep(table, wanted.any().over("trace_id") if is_spans else wanted)
    if request.metrics:
        table = _keep(table, _among(table, "metric", request.metrics))
    if request.capability == "logs.tail" and table.height > request.lines:
        from_end = pl.int_range(pl.len(), 0, -1).over("service", "container", "run")
        table = _keep(table, from_end <= request.lines)
    return table


def _keep(table: pl.DataFrame, condition: pl.Expr) -> pl.DataFrame:
    mask = table.select(condition.fill_null(False)).to_series()
    return table if mask.all() else table.filter(mask)  # the usual request takes everything: spare the copy


def _among(table: pl.DataFrame, column: str, patterns: tuple[str, ...]) -> pl.Expr:
    return pl.col(column).is_in([name for name in table[column].unique() if fits(name, patterns)])
