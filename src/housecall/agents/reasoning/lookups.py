"""A model's further calls. It names a capability, a component and a word; the time and the query are never its own."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from difflib import get_close_matches

import polars as pl

from housecall.agents.reasoning import digests
from housecall.agents.reasoning.dossier import ESSENTIAL, Item, one_line
from housecall.core import globs
from housecall.core.bundle import Bundle
from housecall.core.catalogue import AFTER, CATALOGUE, Request, window_around
from housecall.core.report import Lookup, Outcome
from housecall.reports.text import count
from housecall.signals.answer import Answer
from housecall.signals.recorded import RecordedSource

# All but `metrics.query`: PromQL that a model wrote could bring a struggling server down.
OFFERED = tuple(name for name in CATALOGUE if name != "metrics.query")
FROM_LIVE = ("metrics", "logs", "spans")  # the other tables are read whole in the first place
MOST_ITEMS = 4  # from one call
NAME_LIMIT = 100
_METRIC = re.compile(r"[\w:./ -]+")
_PLAIN = re.compile(r"[^{}*?\\]+")  # nothing that a call would read as a pattern or a placeholder

Reader = Callable[[Request], Bundle]  # asks the live sources


def components_of(bundle: Bundle) -> list[str]:
    signals = bundle.signals
    columns = [table["service"] for table in (signals.metrics, signals.logs, signals.spans, signals.changes)]
    names = {name for column in (*columns, *signals.topology.select("caller", "callee")) for name in column.unique()}
    if signals.cluster:
        names |= {each.name for each in signals.cluster.live.workloads if not each.owner}
    return sorted(filter(None, names))


@dataclass
class Lookups:
    bundle: Bundle  # grows by what the live sources add, so that the run replays
    components: Sequence[str]
    onset: datetime | None
    reader: Reader | None = None

    async def make(self, capability: str, service: str, name: str) -> tuple[Lookup, list[Item]]:
        """What came of a call is always said: a model must not take silence for health."""
        service, name = one_line(service, NAME_LIMIT), one_line(name, NAME_LIMIT)
        if capability not in OFFERED:
            capability = "an unknown call"
            outcome, detail, items = _nothing(f"No such call. There are {', '.join(OFFERED)}.")
        elif service not in self.components:
            outcome, detail, items = _nothing(f"No such component.{_near(service, self.components)}")
            service = ""
        else:
            name = name if CATALOGUE[capability].table in ("metrics", "logs") else ""
            outcome, detail, items = await self._answer(capability, service, name)
        # The name is the model's own text, and reaches the report only if it is no more than a name.
        word = name if re.fullmatch(r"[\w:.-]+", name) else ""
        lookup = Lookup(capability=capability, service=service, name=word, outcome=outcome, detail=detail)
        told = Item("", f"You asked for {capability} {service} {name}: {detail}", ESSENTIAL)
        return lookup, [told, *(replace(item, rank=ESSENTIAL) for item in items[:MOST_ITEMS])]

    async def _answer(self, capability: str, service: str, name: str) -> tuple[Outcome, str, list[Item]]:
        table = CATALOGUE[capability].table
        metric = name if table == "metrics" else ""
        if metric and not _METRIC.fullmatch(metric):
            return _nothing(self._no_metric(metric, service))
        request = self._request(capability, service, metric)
        answer = await RecordedSource(self.bundle).fetch(request)
        if answer.table.is_empty() and self.reader and table in FROM_LIVE and _PLAIN.fullmatch(service):
            answer = await self._read_live(self.reader, request)
        if answer.outcome == "failed":
            return "failed", f"The source could not be read, so nothing is known ({answer.detail}).", []
        items = await asyncio.to_thread(self._digest, table, answer, service, name)
        if not items:
            return _nothing(self._no_metric(metric, service) if metric else "No data, which does not show health.")
        shown = f"{MOST_ITEMS} of " if len(items) > MOST_ITEMS else ""
        partly = f" The source was {answer.detail}." if answer.outcome == "partial" else ""
        return answer.outcome, f"{shown}{count(len(items), 'result')}.{partly}", items

    def _request(self, capability: str, service: str, metric: str) -> Request:
        offer, at = CATALOGUE[capability], self.onset
        return Request(
            capability=capability,
            services=(globs.escape(service),) if "services" in offer.parameters else (),
            metrics=(metric,) if metric else (),
            window=window_around(at, offer.before, AFTER) if at and "before" in offer.parameters else None,
        )

    async def _read_live(self, reader: Reader, request: Request) -> Answer:
        read = await asyncio.to_thread(reader, request)
        answer = await RecordedSource(read).fetch(request)
        if answer.table.height:
            self.bundle = _enlarged(self.bundle, read, CATALOGUE[request.capability].table, answer.table)
        return answer

    def _digest(self, table: str, answer: Answer, service: str, name: str) -> list[Item]:
        rows = answer.table
        if table == "cluster":
            return digests.cluster_state(answer.cluster, service)
        if rows.is_empty():
            return []
        if table == "metrics":
            return digests.series_levels(rows, self.onset)
        if table == "logs":
            return digests.log_patterns(
                rows.filter(pl.col("message").str.to_lowercase().str.contains(name.lower(), literal=True))
            )
        if table == "spans":
            return digests.span_times(rows.filter(service=service), self.onset)
        if table == "changes":
            return digests.recent_changes(rows)
        return digests.callees(rows.filter((pl.col("caller") == service) | (pl.col("callee") == service)))

    def _no_metric(self, metric: str, service: str) -> str:
        metrics = self.bundle.signals.metrics
        own = sorted(metrics.filter(service=service)["metric"].unique())
        if metric in own:
            return "It has no samples near that time, which does not show health."
        return f"No such metric for {service}.{_near(metric, own)}"


def _nothing(why: str) -> tuple[Outcome, str, list[Item]]:
    return "empty", why, []


def _near(name: str, known: Sequence[str]) -> str:
    near = get_close_matches(name, known, n=3, cutoff=0.4) or get_close_matches(name, known, n=3, cutoff=0)
    return f" Nearest: {', '.join(near)}." if near else ""


def _enlarged(bundle: Bundle, read: Bundle, table: str, rows: pl.DataFrame) -> Bundle:
    held: pl.DataFrame = getattr(bundle.signals, table)
    keys = {"spans": ["trace_id", "span_id"], "metrics": ["time", "service", "metric"]}.get(table, ["time", "service"])
    whole = pl.concat([held, rows.join(held, on=keys, how="anti", maintain_order="left")], how="diagonal")
    citations = pl.concat([bundle.signals.citations, read.signals.citations]).unique(maintain_order=True)
    return replace(
        bundle,
        signals=replace(bundle.signals, citations=citations, **{table: whole}),  # type: ignore[arg-type]
        sources=tuple(dict.fromkeys((*bundle.sources, *(each for each in read.sources if each.rows)))),
    )
