"""Who calls whom, from recent live diagnoses and from the configuration."""

from datetime import datetime, timedelta
from functools import lru_cache

from housecall.analysis.graph import CallGraph
from housecall.core.errors import StoreError
from housecall.core.report import Report
from housecall.incidents.settings import IncidentSettings
from housecall.store import Store

REMEMBERED = timedelta(days=30)
RUNS_READ = 20
MOST_HOPS = 2  # one service between two that alert may be quiet, or have no rule; past that, a link is a guess


class Topology:
    def __init__(self, edges: frozenset[tuple[str, str]]) -> None:
        self.graph = CallGraph(edges)
        self._below: dict[str, dict[str, int]] = {}
        self._above: dict[str, dict[str, int]] = {}

    def below(self, service: str) -> dict[str, int]:
        """What it calls, with the hops to each."""
        if service in self.graph and service not in self._below:
            self._below[service] = _near(self.graph.dependencies(service))
        return self._below.get(service, {})

    def above(self, service: str) -> dict[str, int]:
        if service in self.graph and service not in self._above:
            self._above[service] = _near(self.graph.dependants(service))
        return self._above.get(service, {})


def known_topology(store: Store, rules: IncidentSettings, now: datetime) -> Topology:
    # A bundle may be from anywhere, so only live runs count.
    live = [run.id for run in store.runs.recent(RUNS_READ) if run.scene == "diagnose" and run.bundle == "live"]
    for run_id in store.incidents.graphs.lacking(live):
        try:
            report = store.runs.get(run_id)
        except StoreError:  # deleted meanwhile, or damaged; neither may hold up alerts
            store.incidents.graphs.add(run_id, now, ())
        else:
            if isinstance(report, Report):
                remember_graph(store, report)
    written = {(caller, callee) for caller, callees in rules.calls.items() for callee in callees}
    return _topology(store.incidents.graphs.edges(now - REMEMBERED) | written)


def remember_graph(store: Store, report: Report) -> None:
    store.incidents.graphs.add(report.id, report.created_at, {(edge.caller, edge.callee) for edge in report.graph})


_topology = lru_cache(maxsize=2)(Topology)


def _near(hops: dict[str, int]) -> dict[str, int]:
    return {service: count for service, count in hops.items() if count <= MOST_HOPS}
