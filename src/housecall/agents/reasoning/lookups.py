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
from housecall.core.facts import Evidence
from housecall.core.phrases import counted
from housecall.core.records import Window
from housecall.core.report import Edge, Lookup, Outcome, Report, Run
from housecall.reports.text import clock
from housecall.signals.answer import Answer
from housecall.signals.recorded import RecordedSource

# All but `metrics.query`: PromQL that a model wrote could bring a struggling server down.
OFFERED = tuple(name for name in CATALOGUE if name != "metrics.query")
FROM_LIVE = ("metrics", "logs", "spans")  # the other tables are read whole in the first place
MOST_ITEMS = 4  # from one call
NAME_LIMIT = 100
CALM = "No line is marked as a warning or an error."
# What people and models call a metric, and how systems name it.
KINDS = {
    "cpu": "cpu",
    "memory": "mem|heap|rss",
    "disk": "disk|filesystem|volume|_fs_",
    "network": "network|net_|tcp",
    "latency": "latency|duration|response_?time",
    "errors": "error|fail|5xx|success|availab",
    "error": "error|fail|5xx|success|availab",
    "traffic": "rps|qps|request_?(?:s|rate|count)|workload|throughput",
    "connections": "conn|pool",
    "queue": "queue|backlog|lag",
}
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
    graph: Sequence[Edge] = ()  # the run's, which also has the calls that only traces show

    @classmethod
    def of(cls, run: Run, bundle: Bundle, components: Sequence[str], reader: Reader | None = None) -> "Lookups":
        onset, graph = (run.onset, run.graph) if isinstance(run, Report) else (None, ())
        return cls(bundle, components, onset or run.event.at, reader, graph)

    def offered(self) -> tuple[str, ...]:
        """The calls that could find something: a model has few, and must not spend them on what is not there."""

        def holds(table: str) -> bool:
            held = self._edges("") if table == "topology" else getattr(self.bundle.signals, table)
            return held is not None if table == "cluster" else bool(held.height or (self.reader and table in FROM_LIVE))

        return tuple(name for name in OFFERED if holds(CATALOGUE[name].table))

    async def make(self, capability: str, service: str, name: str) -> tuple[Lookup, list[Item]]:
        """What came of a call is always said: a model must not take silence for health. No service means all."""
        service, name = one_line(service, NAME_LIMIT), one_line(name, NAME_LIMIT)
        if capability not in OFFERED:
            capability = "an unknown call"
            outcome, detail, items = _nothing(f"No such call. There are {', '.join(OFFERED)}.")
        elif service and service not in self.components:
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
        metrics = self._metrics_like(metric, service)
        if metric and not metrics and not _METRIC.fullmatch(metric):
            return _nothing(self._no_metric(metric, service))
        request = self._request(capability, service, tuple(map(globs.escape, metrics or filter(None, [metric]))))
        answer = await RecordedSource(self.bundle).fetch(request)
        if answer.table.is_empty() and self.reader and table in FROM_LIVE and _PLAIN.fullmatch(service):
            answer = await self._read_live(self.reader, request)
        if answer.outcome == "failed":
            return "failed", f"The source could not be read, so nothing is known ({answer.detail}).", []
        items = await asyncio.to_thread(self._digest, table, answer, service, name)
        if not items:
            return _nothing(self._no_metric(metric, service) if metric else self._no_data(table, answer))
        shown = f"{MOST_ITEMS} of " if len(items) > MOST_ITEMS else ""
        partly = f" The source was {answer.detail}." if answer.outcome == "partial" else ""
        calm = f" {CALM}" * (table == "logs" and not answer.table["level"].is_in(digests.GRAVE).any())
        return "partial" if partly else "data", f"{shown}{counted(len(items), 'result')}.{partly}{calm}", items

    def _held(self, service: str) -> list[str]:
        metrics = self.bundle.signals.metrics
        return sorted((metrics.filter(service=service) if service else metrics)["metric"].unique())

    def _metrics_like(self, word: str, service: str) -> list[str]:
        """Nobody knows a system's names by heart, so `memory` finds container_memory_usage_bytes."""
        held = self._held(service) if word else []
        pattern = KINDS.get(word.lower(), re.escape(word))
        return [word] if word in held else [name for name in held if re.search(pattern, name, re.I)]

    def _request(self, capability: str, service: str, metrics: tuple[str, ...]) -> Request:
        offer, at = CATALOGUE[capability], self.onset
        return Request(
            capability=capability,
            services=(globs.escape(service),) if service and "services" in offer.parameters else (),
            metrics=metrics,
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
        if table == "topology":
            return digests.callees(self._edges(service))
        if rows.is_empty():
            return []
        if table == "metrics":
            return self._timed(digests.series_levels, rows, "time")
        if table == "logs":
            return digests.log_patterns(
                rows.filter(pl.col("message").str.to_lowercase().str.contains(name.lower(), literal=True))
            )
        if table == "spans":
            return self._timed(digests.span_times, rows.filter(service=service) if service else rows, "start")
        return digests.recent_changes(rows)

    def _edges(self, service: str) -> pl.DataFrame:
        """Only the service's own."""
        known = self.bundle.signals.topology.select("caller", "callee")
        edges = dict.fromkeys([*known.rows(), *((edge.caller, edge.callee) for edge in self.graph)])
        own = sorted((edge for edge in edges if not service or service in edge), key=lambda edge: edge[0] != service)
        return pl.DataFrame(own, schema=known.schema, orient="row")

    def _timed(
        self, digest: Callable[[pl.DataFrame, datetime], list[Item]], rows: pl.DataFrame, time: str
    ) -> list[Item]:
        """Say what "before" and "after" are, so that a person can find the same."""
        first, split, last = rows[time].min(), self.onset or rows[time].median(), rows[time].max()
        if not (isinstance(first, datetime) and isinstance(split, datetime) and isinstance(last, datetime)):
            return []
        told, window = f" (split at {clock(split)} UTC)", Window(start=first, end=last)
        return [
            replace(
                item, text=item.text + told, origin=at.model_copy(update={"detail": at.detail + told, "window": window})
            )
            for item in digest(rows, split)
            if isinstance(at := item.origin, Evidence)
        ]

    def _no_data(self, table: str, answer: Answer) -> str:
        if table == "changes":
            recorded = self.bundle.signals.changes.height
            return "None is recorded near that time." if recorded else "No record of any was read, so it is not known."
        if table == "logs" and answer.table.height:
            return f"None of {counted(answer.table.height, 'line')} has that word."
        return "No data, which does not show health."

    def _no_metric(self, metric: str, service: str) -> str:
        if self._metrics_like(metric, service):
            return "It has no samples near that time, which does not show health."
        searched = "" if self.reader else " Only what the run read was searched."
        return f"No such metric{service and f' for {service}'}.{_near(metric, self._held(service))}{searched}"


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
