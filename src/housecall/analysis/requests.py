"""Logs and spans, which are studied together because sequences join them."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from housecall.analysis.derived import derive_series
from housecall.analysis.logs.counts import count_facts
from housecall.analysis.logs.sequences import sequence_facts
from housecall.analysis.logs.severity import with_levels
from housecall.analysis.logs.templates import with_templates
from housecall.analysis.metrics.facts import MetricStudy, study_metrics
from housecall.analysis.periods import Episode, Periods, is_stale, splits
from housecall.analysis.plots import Plotter
from housecall.analysis.traces.delays import delay_facts
from housecall.analysis.traces.failures import failure_facts
from housecall.analysis.traces.tree import build_tree, call_edges
from housecall.core.events import Event
from housecall.core.facts import Fact
from housecall.core.records import Window
from housecall.core.report import Chart
from housecall.core.tables import Signals


@dataclass(frozen=True)
class RequestStudy:
    facts: list[Fact] = field(default_factory=list)
    edges: list[tuple[str, str]] = field(default_factory=list)
    draw: Callable[[Fact], Chart | None] = lambda fact: None
    episode: Episode | None = None
    felt: bool = False  # whether the episode is that of the alerting service
    periods: Periods | None = None  # None when there was no baseline
    notes: list[str] = field(default_factory=list)


def study_requests(signals: Signals, event: Event, measured: Future[MetricStudy], aside: Executor) -> RequestStudy:
    logs = with_levels(signals.logs.filter(pl.col("time").is_not_null()))
    times = pl.concat([logs["time"], signals.spans["start"]])
    first, last = times.min(), times.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime) or is_stale(last, event):
        return RequestStudy()
    extent = Window(start=first, end=last)
    tree = build_tree(signals.spans)
    derived = study_metrics(derive_series(logs, tree, extent), event)
    lines = with_templates(logs)

    metrics = measured.result()
    episodes = [derived.episode, metrics.episode if metrics.felt or not event.at else None]
    tried = [(_compare(lines, tree, each, aside), each) for each in splits(extent, event, list(filter(None, episodes)))]
    if not tried:
        return RequestStudy(edges=call_edges(tree), notes=["Logs and spans begin too late to tell what is usual."])
    # A wrong split blurs the contrast or starves the baseline, so the clearer result is the right one.
    facts, periods = max(tried, key=lambda pair: _clarity(pair[0]))
    draw = Plotter(lines, tree, extent, periods.baseline).draw
    return RequestStudy(facts, call_edges(tree), draw, derived.episode, derived.felt, periods)


def _compare(lines: pl.DataFrame, tree: pl.DataFrame, periods: Periods, aside: Executor) -> list[Fact]:
    tree = periods.label(tree, "start")
    sequences = aside.submit(sequence_facts, periods.label(lines, "time"), tree, periods)
    return count_facts(lines, periods) + delay_facts(tree, periods) + failure_facts(tree, periods) + sequences.result()


def _clarity(facts: list[Fact]) -> float:
    """The strongest fact that tells of trouble. Any short baseline makes routine lines and branches look new."""
    routine = {("severity", "info"), ("outcome", "branch")}
    return max((fact.strength for fact in facts if routine.isdisjoint(fact.details.items())), default=0)
