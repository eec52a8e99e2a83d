"""All analysis of one event, in order."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime

import polars as pl

from housecall.analysis import kubernetes
from housecall.analysis.changes import change_facts
from housecall.analysis.derived import derive_series
from housecall.analysis.graph import CallGraph
from housecall.analysis.logs.counts import count_facts, standing_errors
from housecall.analysis.logs.sequences import sequence_facts
from housecall.analysis.logs.templates import IS_ERROR, with_templates
from housecall.analysis.metrics.facts import study_metrics
from housecall.analysis.metrics.measures import LATENCY, measure_of
from housecall.analysis.periods import split
from housecall.analysis.placement import node_facts, with_tenants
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
    charts: dict[str, Chart] = field(default_factory=dict)  # by the query in a fact's evidence
    onset: datetime | None = None
    baseline: Window | None = None
    window: Window | None = None  # None when nothing had a baseline to be compared with
    notes: list[str] = field(default_factory=list)


def study(signals: Signals, tails: pl.DataFrame, event: Event) -> Study:
    """`tails` holds the last lines of each container, which count however old they are."""
    layout = kubernetes.layout(signals.cluster) if signals.cluster else kubernetes.Layout()
    signals = replace(signals, metrics=_by_workload(signals.metrics, layout.workloads))
    metrics = study_metrics(signals.metrics, event)
    requests = _study_requests(signals, event, metrics.onset)
    graph = CallGraph(
        [
            *signals.topology.select("caller", "callee").rows(),
            *_label_edges(signals.metrics),
            *requests.graph.edges,
            *layout.edges,
        ]
    )
    onset = metrics.onset or requests.onset

    facts = with_tenants(metrics.facts, layout.nodes) + requests.facts
    if layout.nodes:
        facts += node_facts(metrics.facts, _timed_services(signals.metrics), layout.nodes, graph)
    facts += change_facts(signals.changes, onset or event.at, "the onset" if onset else "the alert")
    if signals.cluster:
        facts += kubernetes.examine(signals.cluster, tails, event.namespace)
    elif requests.window is None:
        facts += standing_errors(with_templates(tails.filter(IS_ERROR)))
    return Study(
        facts=sorted(facts, key=lambda fact: (-round(fact.strength, 9), fact.component, fact.kind, fact.field)),
        graph=graph,
        charts=metrics.charts | requests.charts,
        onset=onset,
        baseline=metrics.baseline or requests.baseline,
        window=metrics.window or requests.window,
        notes=metrics.notes + requests.notes,
    )


def _study_requests(signals: Signals, event: Event, metric_onset: datetime | None) -> Study:
    """Logs and spans, which share their periods because sequences join them."""
    logs = signals.logs.filter(pl.col("time").is_not_null())
    times = pl.concat([logs["time"], signals.spans["start"]])
    first, last = times.min(), times.max()
    if not isinstance(first, datetime) or not isinstance(last, datetime):
        return Study()
    tree = build_tree(signals.spans)
    graph = CallGraph(call_edges(tree))
    extent = Window(start=first, end=last)
    derived = study_metrics(derive_series(logs, tree, extent), event)
    periods = split(extent, event.at, derived.onset, metric_onset)
    if periods.baseline.start == periods.baseline.end:
        return Study(graph=graph, notes=["Logs and spans begin too late to tell what is usual."])

    lines = with_templates(periods.label(logs.lazy(), "time").collect())
    tree = periods.label(tree.lazy(), "start").collect()
    components = {*lines["service"].unique(), *tree["service"].unique(), *signals.metrics["service"].unique()}
    facts = [
        *count_facts(lines, periods, components),
        *sequence_facts(lines, tree, periods),
        *delay_facts(tree, periods),
        *failure_facts(tree, periods),
    ]
    return Study(facts, graph, derived.charts, derived.onset, periods.baseline, periods.incident)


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


def _timed_services(metrics: pl.DataFrame) -> set[str]:
    timed = [name for name in metrics["metric"].unique() if measure_of(name) is LATENCY]
    return set(metrics.filter(pl.col("metric").is_in(timed), pl.col("value") > 0)["service"].unique())
