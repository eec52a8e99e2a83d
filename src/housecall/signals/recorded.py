"""Answer the catalogue's requests from a bundle."""

import asyncio
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from housecall.core.bundle import Bundle
from housecall.core.catalogue import CATALOGUE, Request
from housecall.core.globs import fits
from housecall.core.records import Window
from housecall.core.report import Outcome, SourceStatus
from housecall.core.tables import LONG_TABLE
from housecall.signals.answer import Answer

_CLUSTER_FILES = ("commands", "manifests", "cluster")


@dataclass(frozen=True)
class RecordedSource:
    bundle: Bundle

    async def fetch(self, request: Request) -> Answer:
        held = getattr(self.bundle.signals, CATALOGUE[request.capability].table)
        if isinstance(held, pl.DataFrame) and held.height >= LONG_TABLE:
            return await asyncio.to_thread(self._answer, request)
        return self._answer(request)  # sooner than a thread has started

    def _answer(self, request: Request) -> Answer:
        signals = self.bundle.signals
        if request.capability == "kubernetes.state":
            outcome, detail = self._outcome(request, signals.cluster is not None)
            return Answer(outcome, cluster=signals.cluster, detail=detail)
        whole: pl.DataFrame = getattr(signals, CATALOGUE[request.capability].table)
        table = _select(whole, request)
        outcome, detail = self._outcome(request, table.height > 0)
        if outcome == "empty" and whole.height and not request.promql:
            detail = f"none of the bundle's {whole.height:,} rows fits the request"
        return Answer(outcome, table, detail=detail)

    def _outcome(self, request: Request, found: bool) -> tuple[Outcome, str]:
        """A source that could not be read makes an answer partial or failed, never merely empty."""
        sources = [source for source in self.bundle.sources if _serves(source, request)]
        if damaged := [source.name for source in sources if source.outcome in ("partial", "failed")]:
            return "partial" if found else "failed", f"not read in full: {', '.join(damaged[:3])}"
        if found:
            return "data", ""
        if not any(source.capability for source in self.bundle.sources):
            return "empty", "not in the bundle"
        return "empty", f"{sources[0].name}: {sources[0].detail or 'no rows'}" if sources else "no source offers it"


def _serves(source: SourceStatus, request: Request) -> bool:
    table = CATALOGUE[request.capability].table
    if asked := CATALOGUE.get(source.capability):
        return asked.table == table and source.metric == request.name
    return source.name.lower().startswith(_CLUSTER_FILES if table == "cluster" else table)


def _select(table: pl.DataFrame, request: Request) -> pl.DataFrame:
    if table.is_empty():
        return table
    is_spans = request.capability == "traces.spans"
    if request.window:
        table = _during(table, "start" if is_spans else "time", request.window)
    if request.services:
        wanted = _among(table, "service", request.services)
        if "callee" in table.columns and "metric" in table.columns:  # what its callers see of a service is about it
            wanted |= _among(table, "callee", request.services)
        table = _keep(table, wanted.any().over("trace_id") if is_spans else wanted)
    if request.metrics:
        table = _keep(table, _among(table, "metric", request.metrics))
    if request.promql:
        table = _keep(table, pl.col("metric") == request.name)
    if request.capability == "logs.tail" and table.height > request.lines:
        from_end = pl.int_range(pl.len(), 0, -1).over("service", "container", "run")
        table = _keep(table, from_end <= request.lines)
    return table


def _during(table: pl.DataFrame, column: str, window: Window) -> pl.DataFrame:
    first, last = table[column].min(), table[column].max()
    covered = isinstance(first, datetime) and isinstance(last, datetime) and window.start <= first <= last <= window.end
    if covered and not table[column].has_nulls():
        return table
    return _keep(table, pl.col(column).is_between(window.start, window.end))


def _keep(table: pl.DataFrame, condition: pl.Expr) -> pl.DataFrame:
    mask = table.select(condition.fill_null(False)).to_series()
    return table if mask.all() else table.filter(mask)  # the usual request takes everything: spare the copy


def _among(table: pl.DataFrame, column: str, patterns: tuple[str, ...]) -> pl.Expr:
    """What a live source derives from a metric, such as `x_total:rate`, still answers to that metric's name."""
    names = table[column].unique().drop_nulls()
    return pl.col(column).is_in([name for name in names if fits(name, patterns) or fits(_stem(name), patterns)])


def _stem(name: str) -> str:
    return name.rpartition(":")[0] or name
