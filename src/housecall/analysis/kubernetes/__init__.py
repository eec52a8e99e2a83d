"""Facts about a cluster: at which stage each workload fails, by what mechanism, and with which values."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import polars as pl

from housecall.analysis.kubernetes.addresses import Addresses
from housecall.analysis.kubernetes.admission import examine_admission, examine_quotas
from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.dependencies import examine_addresses, examine_stores
from housecall.analysis.kubernetes.log_clues import Logs
from housecall.analysis.kubernetes.nodes import examine_nodes
from housecall.analysis.kubernetes.policies import examine_policies
from housecall.analysis.kubernetes.probes import examine_probes
from housecall.analysis.kubernetes.routes import examine_routes
from housecall.analysis.kubernetes.runtime import examine_runtime
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.scheduling import examine_scheduling
from housecall.analysis.kubernetes.services import examine_services
from housecall.analysis.kubernetes.startup import examine_startup, examine_unused_settings
from housecall.analysis.kubernetes.stating import LIKELY, Finding
from housecall.analysis.kubernetes.view import View
from housecall.analysis.kubernetes.workloads import examine_workload
from housecall.core.cluster import Cluster
from housecall.core.facts import Fact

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
    examine_nodes,
)


@dataclass(frozen=True)
class Layout:
    workloads: Mapping[str, str] = field(default_factory=dict)  # pod name to its workload
    nodes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # workload to the node/<name> it runs on
    edges: tuple[tuple[str, str], ...] = ()  # caller and callee, from configured addresses


def layout(cluster: Cluster) -> Layout:
    view = View(cluster)
    apps = view.apps.values()
    placed = {app.name: sorted({f"node/{pod.node}" for pod in app.pods if pod.node}) for app in apps}
    calls = {(one.app.name, app.name) for app, callers in Addresses(view).callers.items() for one in callers}
    return Layout(
        workloads={pod.name: app.name for app in apps for pod in app.pods},
        nodes={name: tuple(nodes) for name, nodes in placed.items() if nodes},
        edges=tuple(sorted(calls)),
    )


def examine(cluster: Cluster, logs: pl.DataFrame, namespace: str | None) -> list[Fact]:
    """Strongest first. `logs` holds the last lines of each container, in their order."""
    view = View(cluster)
    addresses = Addresses(view)
    scene = Scene(view, Logs(logs), addresses, _in_question(view, addresses, namespace))
    findings = [finding for app in scene.apps for stage in _EACH_WORKLOAD for finding in stage(scene, app)]
    findings += [finding for stage in _WHOLE_CLUSTER for finding in stage(scene)]
    facts = (_with_victims(scene, finding).fact(cluster.observed_at) for finding in _distinct(findings))
    return sorted(facts, key=lambda fact: -fact.strength)


def _in_question(view: View, addresses: Addresses, namespace: str | None) -> tuple[App, ...]:
    """A namespace's workloads and those that they call. If it has none, all of them."""
    own = [app for app in view.apps.values() if app.namespace == namespace]
    called = [address.target for app in own for address in addresses.of[app] if address.target]
    return tuple(dict.fromkeys([*own, *called])) or tuple(view.apps.values())


def _distinct(findings: list[Finding]) -> list[Finding]:
    """One fault that several workloads ran into, such as a full quota, is one finding that explains them all."""
    kept: dict[tuple[str, ...], Finding] = {}
    for finding in sorted(findings, key=lambda finding: -finding.strength):
        key = finding.subject.component, finding.subject.namespace, finding.kind, finding.field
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
