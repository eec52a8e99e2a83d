"""All analysis of one event, in order."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

import polars as pl

from housecall.analysis import kubernetes
from housecall.analysis.changes import change_facts
from housecall.analysis.graph import CallGraph
from housecall.analysis.kubernetes import hindsight
from housecall.analysis.links import link_facts
from housecall.analysis.logs.mentions import mention_facts
from housecall.analysis.logs.severity import with_levels
from housecall.analysis.logs.standing import standing_errors
from housecall.analysis.metrics.facts import study_metrics
from housecall.analysis.periods import Episode, Periods
from housecall.analysis.placement import across_nodes, node_facts
from housecall.analysis.requests import study_requests
from housecall.core.events import Event
from housecall.core.facts import Fact
from housecall.core.report import Chart
from housecall.core.tables import Signals


@dataclass(frozen=True)
class Study:
    facts: list[Fact]
    graph: CallGraph
    draw: Callable[[Fact], Chart | None]  # the series behind a fact
    episode: Episode | None
    felt: bool  # whether the episode is that of the alert's own signal
    periods: dict[str, Periods]  # by source, for those that had a baseline
    traffic: dict[str, float]  # each service's usual request rate, in one unit
    services: set[str]  # those that have telemetry
    notes: list[str]
    state_is_later: bool = False  # whether the cluster was read after the event, and so cannot show that all was well
    nodes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # of each workload


def study(signals: Signals, tails: pl.DataFrame, event: Event) -> Study:
    """`tails` holds the last lines of each container, which count however old they are."""
    cluster = signals.cluster
    then = hindsight.earlier_time(cluster, event) if cluster else None
    layout = kubernetes.layout(cluster, event.namespace, then) if cluster else kubernetes.Layout()
    # Polars and NumPy release the interpreter's lock, so a second thread is nearly a second core.
    with ThreadPoolExecutor(1) as aside:
        measured = aside.submit(study_metrics, _by_workload(signals.metrics, layout.workloads), event)
        requests = study_requests(signals, event, measured, aside)
    metrics = measured.result()
    declared = signals.topology.select("caller", "callee").rows()
    graph = CallGraph([*declared, *_label_edges(signals.metrics), *requests.edges, *layout.edges])
    dating = metrics if metrics.felt or (metrics.episode and not requests.felt) else requests

    facts = across_nodes(metrics.facts, layout.nodes) + requests.facts
    services = {name for table in (signals.metrics, signals.logs, signals.spans) for name in table["service"].unique()}
    facts += mention_facts(requests.facts, services, graph)
    facts += link_facts(metrics.facts, metrics.timed, graph)
    facts += node_facts(facts, set(metrics.timed), layout.nodes, graph)
    notes = metrics.notes + requests.notes
    if cluster:
        state = kubernetes.examine(cluster, tails, event.namespace, then)
        facts += state
        if then:
            notes += hindsight.caveats(cluster, then, state, kubernetes.examine(cluster, tails, event.namespace))
    else:
        facts += standing_errors(with_levels(tails), had_baseline=requests.periods is not None)
    facts += change_facts(signals.changes, facts, dating.episode.start if dating.episode else None, event.at)
    by_source = {"metrics": metrics.periods, "logs": requests.periods, "spans": requests.periods}
    return Study(
        facts=sorted(facts, key=lambda fact: (-round(fact.strength, 9), fact.component, fact.kind, fact.field)),
        graph=graph,
        draw=lambda fact: metrics.draw(fact) or requests.draw(fact),
        episode=dating.episode,
        felt=dating.felt,
        periods={source: periods for source, periods in by_source.items() if periods},
        services=services,
        traffic=metrics.traffic,
        notes=notes,
        state_is_later=then is not None,
        nodes=layout.nodes,
    )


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
