"""What a Skill is written from: the things that the sources hold, and what analysis saw in them."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from housecall.analysis.graph import CallGraph
from housecall.analysis.metrics.measures import measure_of
from housecall.core.bundle import Bundle
from housecall.core.events import Event
from housecall.core.facts import Fact
from housecall.core.globs import escape
from housecall.core.report import Report
from housecall.core.tables import engine_for
from housecall.skills.pool import Pool

MOVED = 0.3  # the strength from which the built-in checks take a fact seriously
LASTING = ("Deployment", "StatefulSet", "DaemonSet", "CronJob")  # the others come and go with each rollout
TABLES = {"logs": "logs.lines", "spans": "traces.spans", "changes": "changes.recent"}


@dataclass(frozen=True)
class Metric:
    name: str
    kinds: tuple[str, ...]  # of the facts that it gives
    services: tuple[str, ...]
    telling: bool  # whether a shift is trouble in itself
    strength: float  # of its strongest fact in this data


@dataclass(frozen=True)
class Ground:
    bundle: Bundle
    report: Report  # of the bundle, with the Skills in force
    reread: Callable[[Pool], Bundle] | None = None  # asks the live sources what these Skills call for

    @property
    def event(self) -> Event:
        return self.report.event

    @cached_property
    def graph(self) -> CallGraph:
        return CallGraph([(edge.caller, edge.callee) for edge in self.report.graph])

    @cached_property
    def pairs(self) -> list[tuple[str, str]]:
        """Each service with each of its metrics."""
        # A series' rows mostly stand together, and comparing neighbours is several times as quick as hashing.
        begins = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in ("service", "metric"))
        metrics = self.bundle.signals.metrics
        names = metrics.lazy().select("service", "metric").filter(begins)
        return sorted(names.unique().collect(engine=engine_for(metrics.height)).rows())

    @cached_property
    def holders(self) -> dict[str, set[str]]:
        return {table: set(getattr(self.bundle.signals, table)["service"].unique()) for table in TABLES}

    @cached_property
    def workloads(self) -> set[str]:
        cluster = self.bundle.signals.cluster
        return {each.name for each in cluster.live.workloads if each.kind in LASTING} if cluster else set()

    @cached_property
    def services(self) -> set[str]:
        return {service for service, _ in self.pairs}.union(*self.holders.values(), self.workloads)

    def facts(self, services: Collection[str]) -> list[Fact]:
        """Those that are clear, and not mere context. No services means all."""
        clear = (fact for fact in self.report.facts if fact.strength >= MOVED and fact.role != "context")
        return [fact for fact in clear if not services or fact.component in services]

    def metrics(self, services: Sequence[str]) -> list[Metric]:
        """Those that moved first, then those that can show trouble."""
        held: dict[str, list[str]] = {}
        for service, name in self.pairs:
            if not services or service in services:
                held.setdefault(name, []).append(service)
        facts: dict[str, list[Fact]] = {}
        for fact in self.facts(services):
            if fact.kind.startswith("metric."):
                facts.setdefault(metric_of(fact), []).append(fact)
        found = []
        for name, holders in held.items():
            if measure := measure_of(name):
                own = facts.get(name, [])
                kinds = tuple(dict.fromkeys([f"metric.{measure.name}", *(fact.kind for fact in own)]))
                strength = max((fact.strength for fact in own), default=0.0)
                found.append(Metric(name, kinds, tuple(holders), measure.telling, strength))
        return sorted(found, key=lambda metric: (-round(metric.strength, 1), not metric.telling, metric.name))

    def tables(self, services: Collection[str]) -> tuple[str, ...]:
        """Which of logs, spans and changes are there for these services."""
        return tuple(table for table, held in self.holders.items() if (held & set(services) if services else held))


def metric_of(fact: Fact) -> str:
    name = fact.field.partition(" (as ")[0]
    return name[5:-1] if name.startswith(("rate(", "mean(")) else name


def stem(metric: str) -> str:
    """The name in the source itself: a live one gives `x_total:rate` for `x_total`."""
    return metric.rpartition(":")[0] or metric


def field_pattern(metric: str) -> str:
    """Fits the metric's facts, whether they are of its value, its rate, or a caller's view."""
    return f"*{escape(metric.removesuffix(':rate'))}*"


def line_pattern(template: str) -> str:
    return "*" + "*".join(escape(part) for part in template.split("<*>") if part.strip()) + "*"
