"""Facts about a cluster: at which stage each workload fails, by what mechanism, and with which values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from housecall.analysis.kubernetes.addresses import Addresses
from housecall.analysis.kubernetes.admission import examine_admission, examine_quotas
from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.dating import Dates, lines_of_the_time
from housecall.analysis.kubernetes.dependencies import examine_addresses
from housecall.analysis.kubernetes.log_clues import Logs
from housecall.analysis.kubernetes.nodes import examine_nodes
from housecall.analysis.kubernetes.policies import examine_policies
from housecall.analysis.kubernetes.probes import examine_probes
from housecall.analysis.kubernetes.relays import trace_relayed_errors
from housecall.analysis.kubernetes.routes import examine_routes
from housecall.analysis.kubernetes.runtime import examine_runtime
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.scheduling import examine_scheduling
from housecall.analysis.kubernetes.services import examine_services
from housecall.analysis.kubernetes.shared import with_shared_causes
from housecall.analysis.kubernetes.startup import examine_startup, examine_unused_settings
from housecall.analysis.kubernetes.stating import LIKELY, Finding, Proof
from housecall.analysis.kubernetes.stores import examine_pools, examine_stores
from housecall.analysis.kubernetes.traits import examine_traits
from housecall.analysis.kubernetes.view import View
from housecall.analysis.kubernetes.workloads import examine_workload
from housecall.analysis.logs.excerpts import has_gaps
from housecall.analysis.logs.severity import with_levels
from housecall.analysis.logs.standing import standing_errors
from housecall.core.cluster import Cluster
from housecall.core.facts import Fact
from housecall.core.records import Window

_EACH_WORKLOAD = (
    examine_admission,
    examine_scheduling,
    examine_startup,
    examine_probes,
    examine_runtime,
    examine_addresses,
    examine_policies,
    examine_workload,
)
_WHOLE_CLUSTER = (
    examine_quotas,
    examine_unused_settings,
    examine_services,
    examine_routes,
    examine_stores,
    examine_pools,
    examine_nodes,
    examine_traits,
)


@dataclass(frozen=True)
class Layout:
    workloads: Mapping[str, str] = field(default_factory=dict)  # pod name to its workload
    nodes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # workload to the node/<name> it runs on
    edges: tuple[tuple[str, str], ...] = ()  # caller and callee, from configured addresses


def layout(cluster: Cluster, namespace: str | None = None, then: Window | None = None) -> Layout:
    """Components go by name alone, so of namesakes only the one that is meant has nodes and edges.

    Of an earlier time, `then`, a workload's nodes are known only if it still has the pods that it had.
    """
    view = View(cluster)
    apps = {app: None for app in view.apps.values() if view.meant_by(app.name, namespace) is app}
    stayed = [app for app in apps if not then or all(pod.created_at and pod.created_at <= then.end for pod in app.pods)]
    placed = {app.name: sorted({f"node/{pod.node}" for pod in app.pods if pod.node}) for app in stayed}
    callers = Addresses(view).callers
    calls = {(one.app.name, app.name) for app in apps for one in callers.get(app, ()) if one.app in apps}
    return Layout(
        workloads={pod.name: app.name for app in view.apps.values() for pod in app.pods},
        nodes={name: tuple(nodes) for name, nodes in placed.items() if nodes},
        edges=tuple(sorted(calls)),
    )


def examine(cluster: Cluster, logs: pl.DataFrame, namespace: str | None, then: Window | None = None) -> list[Fact]:
    """Strongest first. `logs` holds the last lines of each container, in their order.

    Given an earlier time, `then`, only what can be shown to have been wrong by its end is stated.
    """
    view = View(cluster)
    addresses = Addresses(view)
    filed = {app: _log_names(view, app, namespace) for app in view.apps.values()}
    dates = Dates(view, filed, cluster.read_at) if cluster.read_at else None
    if dates and then:
        logs = lines_of_the_time(logs, then, dates.failing_by(then.end))
    scene = Scene(view, Logs(logs, filed, cluster.observed_at), addresses, _in_question(view, addresses, namespace))
    trace_relayed_errors(scene)
    findings = [finding for app in scene.apps for stage in _EACH_WORKLOAD for finding in stage(scene, app)]
    findings += [finding for stage in _WHOLE_CLUSTER for finding in stage(scene)]
    if dates:
        findings = [_citable(finding) for finding in dates.dated(findings, then)]
    findings = with_shared_causes(scene, [_with_victims(scene, finding) for finding in _distinct(findings)])
    facts = [_told_apart(view, finding, namespace).fact(cluster.observed_at) for finding in findings]
    # No baseline judges a log with gaps, such as that of a pod that was just rolled out.
    if (unjudged := logs.filter(has_gaps(logs))).height:
        facts += standing_errors(with_levels(unjudged), had_baseline=False)
    return sorted(facts, key=lambda fact: -fact.strength)


def _citable(finding: Finding) -> Finding:
    """Name each log as the other analyses do, so that its evidence gets the live source's own query."""
    proofs = (
        replace(one, query=f'service="{one.logged_by}"{one.query.removeprefix(one.logged_by)}')
        if one.logged_by
        else one
        for one in finding.proofs
    )
    return replace(finding, proofs=tuple(proofs))


def _log_names(view: View, app: App, namespace: str | None) -> list[str]:
    if view.meant_by(app.name, namespace) is app:
        return list(dict.fromkeys([app.name, *(pod.name for pod in app.pods)]))
    taken = {app.name, *(pod.name for other in view.named[app.name] if other is not app for pod in other.pods)}
    return [pod.name for pod in app.pods if pod.name not in taken]


def _told_apart(view: View, finding: Finding, namespace: str | None) -> Finding:
    """Say which of several namesakes is meant, and excuse no workload for what befell its namesake."""
    name, home = finding.subject.component, finding.subject.namespace
    explains = tuple(
        one for one in finding.explains if view.apps.get((home, one)) in (None, view.meant_by(one, namespace))
    )
    app, proofs = view.apps.get((home, name)), finding.proofs
    if app and len(view.named[name]) > 1:
        proofs = (*proofs, Proof(app.source, f"This is the {name} in namespace {home}; another has the same name"))
    return replace(finding, proofs=proofs, explains=explains)


def _in_question(view: View, addresses: Addresses, namespace: str | None) -> tuple[App, ...]:
    """A namespace's workloads and those that they call. If it has none, all of them."""
    own = [app for app in view.apps.values() if app.namespace == namespace]
    called = [address.target for app in own for address in addresses.of[app] if address.target]
    return tuple(dict.fromkeys([*own, *called])) or tuple(view.apps.values())


def _distinct(findings: list[Finding]) -> list[Finding]:
    """One fault that several workloads ran into, such as a full quota, is one finding that explains them all."""
    kept: dict[tuple[str, ...], Finding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.strength):
        message = finding.observed if finding.kind == "workload.event" else ""
        key = finding.subject.component, finding.subject.namespace, finding.kind, finding.field, message
        first = kept.setdefault(key, finding)
        kept[key] = replace(first, explains=tuple({*first.explains, *finding.explains}))
    return list(kept.values())


def _with_victims(scene: Scene, finding: Finding) -> Finding:
    """A workload's own fault also explains the callers that suffer, as does a fault that stops that workload."""
    if finding.role != "origin" or finding.strength < LIKELY:
        return finding
    broken = [finding.subject.component, *(finding.explains if finding.kind == "admission.quota" else ())]
    apps = filter(None, (scene.view.apps.get((finding.subject.namespace, name)) for name in broken))
    return replace(
        finding, explains=(*finding.explains, *(name for app in apps for name in scene.suffering_callers(app)))
    )
