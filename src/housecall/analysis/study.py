"""All analysis of one event, in order."""

from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime

import polars as pl

from housecall.analysis import kubernetes
from housecall.analysis.changes import change_facts
from housecall.analysis.derived import derive_series
from housecall.analysis.graph import CallGraph
from housecall.analysis.links import link_facts
from housecall.analysis.logs.counts import count_facts, standing_errors
from housecall.analysis.logs.mentions import mention_facts
from housecall.analysis.logs.sequences import sequence_facts
from housecall.analysis.logs.templates import IS_ERROR, with_templates
from housecall.analysis.metrics.facts import MetricStudy, study_metrics
from housecall.analysis.periods import Episode, Periods, is_stale, split
from housecall.analysis.placement import node_facts, with_tenants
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
class Study:
    facts: list[Fact] = field(default_factory=list)
    graph: CallGraph = field(default_factory=CallGraph)
    draw: Callable[[Fact], Chart | None] = lambda fact: None  # the series behind a fact
    episode: Episode | None = None
    felt: bool = False  # whether the episode is that of the alert's own signal
    periods: dict[str, Periods] = field(default_factory=dict)  # by source, for those that had a baseline
    traffic: dict[str, float] = field(default_factory=dict)  # each service's usual request rate, in one unit
    notes: list[str] = field(default_factory=list)


def study(signals: Signals, tails: pl.DataFrame, event: Event) -> Study:
    """`tails` holds the last lines of each container, which count however old they are."""
    layout = kubernetes.layout(signals.cluster) if signals.cluster else kubernetes.Layout()
    # Polars and NumPy release the interpreter's lock, so a second thread is nearly a second core.
    with ThreadPoolExecutor(1) as aside:
        measured = aside.submit(study_metrics, _by_workload(signals.metrics, layout.workloads), event)
        requests = _study_requests(signals, event, measured, aside)
    metrics = measured.result()
    declared = signals.topology.select("caller", "callee").rows()
    graph = CallGraph([*declared, *_label_edges(signals.metrics), *requests.graph.edges, *layout.edges])
    dating = next((each for each in (metrics, requests) if each.felt), metrics if metrics.episode else requests)

    facts = with_tenants(metrics.facts, layout.nodes) + requests.facts
    services = {name for table in (signals.metrics, signals.logs, signals.spans) for name in table["service"].unique()}
    facts += mention_facts(requests.facts, services, graph)
    facts += link_facts(metrics.facts, metrics.timed, graph)
    facts += node_facts(facts, set(metrics.timed), layout.nodes, graph)
    if signals.cluster:
        facts += kubernetes.examine(signals.cluster, tails, event.namespace)
    elif not requests.periods:
        facts += standing_errors(with_templates(tails.filter(IS_ERROR)))
    facts += change_facts(signals.changes, facts, dating.episode.start if dating.episode else None, event.at)
    return Study(
        facts=sorted(facts, key=lambda fact: (-round(fact.strength, 9), fact.component, fact.kind, fact.field)),
        graph=graph,
        draw=lambda fact: metrics.draw(fact) or requests.draw(fact),
        episode=dating.episode,
        felt=dating.felt,
        periods=({"metrics": metrics.periods} if metrics.periods else {}) | requests.periods,
        traffic=metrics.traffic,
        notes=metrics.notes + requests.notes,
    )


def _study_requests(signals: Signals, event: Event, metrics: Future[MetricStudy], aside: Executor) -> Study:
    """Logs and spans, which share their periods because sequences join them."""
    logs = signals.logs.filter(pl.col("time").is_not_null())
    times = pl.concat([logs["time"], signals.spans["start"]])
    first, last = times.min(), times.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime) or is_stale(last, event):
        return Study()
    tree = build_tree(signals.spans)
    graph = CallGraph(call_edges(tree))
    extent = Window(start=first, end=last)
    derived = study_metrics(derive_series(logs, tree, extent), event)
    logs = with_templates(logs)
    in_metrics = metrics.result().episode if metrics.result().felt or not event.at else None
    periods = split(extent, event, [each for each in (derived.episode, in_metrics) if each])
    if periods.baseline.start == periods.baseline.end:
        return Study(graph=graph, notes=["Logs and spans begin too late to tell what is usual."])

    lines = periods.label(logs, "time")
    draw = Plotter(logs, tree, extent, periods.baseline).draw
    tree = periods.label(tree, "start")
    sequences = aside.submit(sequence_facts, lines, tree, periods)
    facts = count_facts(lines, periods) + delay_facts(tree, periods) + failure_facts(tree, periods) + sequences.result()
    return Study(facts, graph, draw, derived.episode, derived.felt, {"logs": periods, "spans": periods})


def _by_workload(metrics: pl.DataFrame, workloads: Mapping[str, str]) -> pl.DataFrame:
    """Where metrics name a pod as their service, blame belongs to its workload."""
    pods = {name: workloads[name] for name in metrics["service"].unique() if name in workloads}
    if not pods:
        return metrics
    pod = pl.when(pl.col("service").is_in(list(pods))).then("service")
    return metrics.with_columns(pl.col("service").replace(pods), pod=pl.coalesce(pl.col("^pod$"), pod))


def _label_edges(metrics: pl.DataFrame) -> list[tuple[str, str]]:
    ends = [
        pl.coalesce(end, "service") if end in metrics.columns else pl.col("service").alias(end)
        for end in ("caller", "callee")
    ]
    return metrics.select(ends).unique().rows() if {"caller", "callee"} & {*metrics.columns} else []
