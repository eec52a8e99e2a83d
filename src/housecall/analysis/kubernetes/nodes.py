"""Nodes, the services on them, and the cluster's own pods. One fault here explains many workloads' trouble."""

import re
from collections.abc import Iterator

from housecall.analysis.kubernetes.apps import RECENT_SECONDS, App, is_failing
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.scheduling import is_unscheduled
from housecall.analysis.kubernetes.stating import (
    BACKGROUND,
    LIKELY,
    POSSIBLE,
    STRONG,
    SUSPECT,
    VERIFIED,
    Finding,
    Proof,
    Subject,
    about,
    found,
    reported,
    standing,
)
from housecall.core.cluster import HostService, Node, Pod

SYSTEM_NAMESPACE = "kube-system"

_NO_PODS = "the node can neither start nor watch its pods"
_NO_CONTAINERS = "the container runtime cannot start containers there"
_NO_NETWORK = "pods there lose their network"
# Each part of Kubernetes: what follows when it stops, and whom that hits.
_PARTS = {
    "kubelet": (_NO_PODS, "node"),
    **dict.fromkeys(("k3s", "k3s-agent", "rke2-server", "rke2-agent"), (_NO_PODS, "node")),
    **dict.fromkeys(("containerd", "crio", "cri-o", "docker", "cri-docker"), (_NO_CONTAINERS, "node")),
    "kube-proxy": ("pods there cannot reach Services whose endpoints have changed", "node"),
    **dict.fromkeys(
        ("flanneld", "kube-flannel", "calico-node", "cilium", "weave-net", "aws-node"), (_NO_NETWORK, "node")
    ),
    "node-local-dns": ("pods there cannot look up names", "node"),
    "kube-scheduler": ("new pods stay Pending", "pending"),
    "kube-controller-manager": ("pods are not replaced and endpoints go stale", "all"),
    "kube-apiserver": ("nothing in the cluster can be changed", "all"),
    "etcd": ("the API server cannot store anything", "all"),
}
CLUSTER_DNS = ("coredns", "kube-dns")


def examine_nodes(scene: Scene) -> Iterator[Finding]:
    view = scene.view
    for unit in view.cluster.host_services:
        if unit.state not in ("active", "reloading"):
            yield _stopped(scene, unit)
    for node in view.nodes.values():
        yield from _conditions(scene, node)
    for app in view.apps.values():
        if app.namespace == SYSTEM_NAMESPACE or app.name.startswith(("kube-flannel", "calico-node")):
            yield from _cluster_dns(scene, app) if app.name in CLUSTER_DNS else _system_pods(scene, app)


def about_node(node: str, pod: Pod | None = None) -> Subject:
    name = f"node/{node}"
    return Subject(name, pod.namespace if pod else SYSTEM_NAMESPACE, name, f"pod/{pod.name}" if pod else name)


def _victims(scene: Scene, node: str, reach: str) -> list[str]:
    def hit(app: App) -> bool:
        pending = any(map(is_unscheduled, app.troubled))
        if reach == "node":
            return pending or any(pod.node == node for pod in app.pods)
        return pending if reach == "pending" else app.failing or app.short

    return [app.name for app in scene.apps if hit(app)]


def _node_of(scene: Scene, host: str) -> Node | None:
    nodes = scene.view.nodes.values()
    exact = (node for node in nodes if host == node.name or host in node.addresses)
    short = (node for node in nodes if not host[:1].isdigit() and node.name.split(".")[0] == host.split(".")[0])
    return next(exact, None) or next(short, None)


def _stopped(scene: Scene, unit: HostService) -> Finding:
    node = _node_of(scene, unit.host)
    name = node.name if node else unit.host
    effect, reach = _PARTS.get(unit.unit, ("whatever relies on it is affected", ""))
    crashed = unit.state != "inactive"
    ready = node is not None and any(one.type == "Ready" and one.status == "True" for one in node.conditions)
    fresh = unit.age is not None and unit.age <= RECENT_SECONDS
    if reach:
        # A unit that is switched off and has never run, on a node that works, is one that this cluster does not use.
        unused = not crashed and not fresh and (not unit.enabled or unit.age is None) and (ready or node is None)
        strength = (BACKGROUND if not unit.enabled else POSSIBLE) if unused else VERIFIED
    else:
        strength = SUSPECT if fresh else POSSIBLE if crashed else BACKGROUND
    state = f"{unit.state} ({unit.detail})" if unit.detail else unit.state
    return found(
        about_node(name),
        "node.service",
        unit.unit,
        state,
        "active (running)",
        Proof(unit.source, f"{unit.unit} is {state}", age=unit.age),
        Proof(unit.source, unit.last_line) if unit.last_line else None,
        strength=strength,
        explains=_victims(scene, name, reach) if reach else [],
        host=unit.host,
        effect=effect,
    )


def _conditions(scene: Scene, node: Node) -> Iterator[Finding]:
    now = scene.view.cluster.observed_at
    for one in node.conditions:
        down = one.type == "Ready" and one.status != "True"
        strained = one.status == "True" and re.search(
            r"Pressure|Unavailable|Deadlock|Readonly|Unhealthy|Problem", one.type
        )
        if not (down or strained):
            continue
        age = (now - one.changed_at).total_seconds() if now and one.changed_at else None
        said = one.message or one.reason or "no reason is recorded"
        proof = Proof(node.source, f"Node {node.name}: {one.type} is {one.status}: {said}", age=age)
        # An empty node that is down harms nobody, unless pods are waiting for it.
        victims = _victims(scene, node.name, "node")
        unknown = any(pod.node is None for app in scene.apps for pod in app.pods)
        suffering = any(app.name in victims and (app.failing or app.short) for app in scene.apps)
        strength = (
            VERIFIED
            if suffering or (down and victims)
            else SUSPECT
            if victims or unknown or not scene.apps
            else POSSIBLE
        )
        kind = "node.not-ready" if down else "node.condition"
        expected = "True" if down else "False"
        yield found(
            about_node(node.name),
            kind,
            one.type,
            one.status,
            expected,
            proof,
            strength=strength,
            explains=victims,
            line=said,
        )
    for event in scene.view.events("Node", "", node.name):
        if event.reason in ("SystemOOM", "Rebooted", "EvictionThresholdMet") and (event.age or 0) <= RECENT_SECONDS:
            yield found(
                about_node(node.name),
                "node.event",
                event.reason,
                event.message,
                "none",
                reported(event),
                strength=POSSIBLE,
            )
    if node.cordoned and not node.control_plane:
        proof = Proof(node.source, f"Node {node.name} is cordoned")
        yield found(
            about_node(node.name),
            "node.cordoned",
            "spec.unschedulable",
            "true",
            "false",
            proof,
            strength=BACKGROUND,
            role="context",
        )


def _system_pods(scene: Scene, app: App) -> Iterator[Finding]:
    part = next((part for part in _PARTS if f"{app.name}-".startswith(f"{part}-")), None)
    if part is None or re.search(r"operator|envoy|exporter", app.name):
        return
    effect, reach = _PARTS[part]
    for pod in filter(is_failing, app.troubled):
        # A static pod is named after its node.
        node = pod.node or (pod.name.removeprefix(f"{part}-") if reach != "node" else "")
        subject = about_node(node, pod) if node else about(app, pod)
        victims = _victims(scene, node, reach)
        strength = STRONG if victims else SUSPECT
        yield found(
            subject,
            "node.system-pod",
            part,
            pod.status,
            "ready",
            standing(pod),
            strength=strength,
            explains=victims,
            effect=effect,
        )


def _cluster_dns(scene: Scene, app: App) -> Iterator[Finding]:
    scaled_down = app.live is not None and app.live.desired == 0
    if not scaled_down and (not app.troubled or any(pod.ready for pod in app.pods)):
        return
    clues = {other.name: clue for other in scene.apps if (clue := scene.logs.first(other, "dns"))}
    state = Proof(app.source, f"{app.reference} wants 0 pods") if scaled_down else standing(app.troubled[0])
    yield found(
        about(app),
        "dns.cluster",
        app.name,
        "scaled to zero" if scaled_down else app.troubled[0].status,
        "a ready pod",
        state,
        *(clue.proof for clue in list(clues.values())[:2]),
        strength=VERIFIED if clues else LIKELY,
        explains=clues,
    )
