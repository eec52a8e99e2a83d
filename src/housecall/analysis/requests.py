"""Logs and spans, which are studied together because sequences join them."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from housecall.analysis.derived import derive_series
from housecall.analysis.logs.counts import count_facts
from housecall.analysis.logs.excerpts import split_excerpts, with_ticks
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
from housecall.core.excerpts import Excerpt
from housecall.core.facts import Fact
from housecall.core.phrases import first_few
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
    logs, excerpts = split_excerpts(with_levels(signals.logs.filter(pl.col("time").is_not_null())))
    whole = _study_whole(logs, signals.spans, event, measured, aside)
    if not excerpts:
        return whole
    known = [whole.episode, _dating(measured.result(), event)]
    return _merged([whole, *(_study_excerpt(excerpt, lines, event, known) for excerpt, lines in excerpts)])


def _study_whole(
    logs: pl.DataFrame, spans: pl.DataFrame, event: Event, measured: Future[MetricStudy], aside: Executor
) -> RequestStudy:
    times = pl.concat([logs["time"], spans["start"]])
    first, last = times.min(), times.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime) or is_stale(last, event):
        return RequestStudy()
    extent = Window(start=first, end=last)
    tree = build_tree(spans)
    derived = study_metrics(derive_series(logs, tree, extent), event)
    lines = with_templates(logs)

    episodes = [derived.episode, _dating(measured.result(), event)]
    tried = [(_compare(lines, tree, each, aside), each) for each in splits(extent, event, list(filter(None, episodes)))]
    if not tried:
        return RequestStudy(edges=call_edges(tree), notes=["Logs and spans begin too late to tell what is usual."])
    # A wrong split blurs the contrast or starves the baseline, so the clearer result is the right one.
    facts, periods = max(tried, key=lambda pair: _clarity(pair[0]))
    draw = Plotter(lines, tree, extent, periods.baseline).draw
    return RequestStudy(facts, call_edges(tree), draw, derived.episode, derived.felt, periods)


def _study_excerpt(excerpt: Excerpt, logs: pl.DataFrame, event: Event, known: list[Episode | None]) -> RequestStudy:
    """Rates are taken within its own stretch. Sequences are not looked for: the cut has broken them."""
    extent, tree = excerpt.window, build_tree(Signals().spans)
    if is_stale(extent.end, event):
        return RequestStudy()
    derived = study_metrics(derive_series(with_ticks(logs, excerpt), tree, extent), event)
    lines = with_templates(logs)
    tried = [
        (count_facts(lines, each, trouble_only=excerpt.kind == "trouble"), each)
        for each in splits(extent, event, list(filter(None, [derived.episode, *known])))
    ]
    if not tried:
        names = first_few(sorted(logs["service"].unique()))
        return RequestStudy(notes=[f"The lines read from {names} begin too late to tell what is usual."])
    facts, periods = max(tried, key=lambda pair: _clarity(pair[0]))
    draw = Plotter(with_ticks(lines, excerpt), tree, extent, periods.baseline).draw
    return RequestStudy(facts, [], draw, derived.episode, derived.felt, periods)


def _dating(metrics: MetricStudy, event: Event) -> Episode | None:
    return metrics.episode if metrics.felt or not event.at else None


def _merged(studies: list[RequestStudy]) -> RequestStudy:
    """The first is of the whole logs and the spans."""
    drawn_by = {
        (fact.component, fact.field, fact.observed): study.draw for study in studies[1:] for fact in study.facts
    }

    def draw(fact: Fact) -> Chart | None:
        logged_by = fact.details.get("caller", fact.component)
        return drawn_by.get((logged_by, fact.field, fact.observed), studies[0].draw)(fact)

    clearest = max(studies, key=lambda study: (study.periods is not None, _clarity(study.facts)))
    dating = max(studies, key=lambda study: (study.felt, study.episode is not None))
    return RequestStudy(
        facts=[fact for study in studies for fact in study.facts],
        edges=studies[0].edges,
        draw=draw,
        episode=dating.episode,
        felt=dating.felt,
        periods=clearest.periods,
        notes=[note for study in studies for note in study.notes],
    )


def _compare(lines: pl.DataFrame, tree: pl.DataFrame, periods: Periods, aside: Executor) -> list[Fact]:
    tree = periods.label(tree, "start")
    sequences = aside.submit(sequence_facts, periods.label(lines, "time"), tree, periods)
    return count_facts(lines, periods) + delay_facts(tree, periods) + failure_facts(tree, periods) + sequences.result()


def _clarity(facts: list[Fact]) -> float:
    """The strongest fact that tells of trouble. Any short baseline makes routine lines and branches look new."""
    routine = {("severity", "info"), ("outcome", "branch")}
    return max((fact.strength for fact in facts if routine.isdisjoint(fact.details.items())), default=0)
