"""The scheduler's rules, tested for one pod on one node."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.notation import amount, carries, pairs, pod_total, selects, terms, written
from housecall.analysis.kubernetes.view import View
from housecall.core.cluster import Labels, Node, Pod, PodRule, PodSpec, Selector, Taint

NODE_TROUBLE = re.compile(r"node\.kubernetes\.io/(?:not-ready|unreachable|network-unavailable|\w+-pressure)")
Domains = dict[str, str]  # each value of a topology label where a rule's pods run, with one of those pods


@dataclass(frozen=True)
class Obstacle:
    kind: str
    field: str
    wanted: str
    reason: str  # a clause, in which "it" is the node
    there: str = ""  # what the node has instead


def labels_of(node: Node) -> Labels:
    """A pod that asks for a host name means the node of that name, even if the label has gone."""
    return {"kubernetes.io/hostname": node.name, **(node.labels or {}), "metadata.name": node.name}


def meets(affinity: tuple[Selector, ...], node: Node) -> bool:
    return not affinity or any(selects(term, labels_of(node)) for term in affinity)


def obstacles_on(
    view: View, app: App, spec: PodSpec, node: Node, company: dict[PodRule, Domains]
) -> Iterator[Obstacle]:
    yield from repellents(spec, node)
    if not carries(node.labels, spec.node_selector):
        wanted = pairs(spec.node_selector)
        yield Obstacle("scheduling.selector", "nodeSelector", wanted, f"it lacks {wanted}", "without that label")
    neighbours = [other for other in view.pods_on.get(node.name, ()) if other.status not in ("Completed", "Succeeded")]
    taken = {port: other.name for other in neighbours if other.spec for port in _host_ports(other.spec)}
    for port in _host_ports(spec) & taken.keys():
        reason = f"pod {taken[port]} holds its port {port}"
        yield Obstacle("scheduling.host-port", "hostPort", str(port), reason, f"(pod {taken[port]})")
    yield from _shortages(spec, node, neighbours)
    for rule, domains in company.items():
        yield from _pod_rule(app, rule, node, domains)
    claims = (one.name for volume in spec.volumes for one in volume.references if one.kind == "PersistentVolumeClaim")
    bound = {claim.volume for name in claims if (claim := view.claims.get((app.namespace, name)))}
    for volume in view.live.volumes if bound else ():
        if volume.name in bound and not meets(volume.node_affinity, node):
            zone = terms(volume.node_affinity[0])
            yield Obstacle(
                "scheduling.volume-zone", volume.name, zone, f"volume {volume.name} needs a node with {zone}"
            )


def repellents(spec: PodSpec, node: Node) -> Iterator[Obstacle]:
    cordon = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
    if node.cordoned and not _tolerates(spec, cordon):
        yield Obstacle("scheduling.cordon", "spec.unschedulable", "a schedulable node", "it is cordoned")
    taints = [one for one in node.taints if one.effect != "PreferNoSchedule" and not _tolerates(spec, one)]
    down = [one.key.rpartition("/")[2] for one in taints if NODE_TROUBLE.match(one.key)]
    down += ["not-ready" for one in node.conditions if one.type == "Ready" and one.status != "True"]
    if down:
        yield Obstacle(
            "scheduling.node-down", "node condition", "a working node", f"it is marked {down[0]}", f"({down[0]})"
        )
    for taint in (one for one in taints if one.key != cordon.key and not NODE_TROUBLE.match(one.key)):
        shown = f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"
        yield Obstacle(
            "scheduling.taint", "taints", shown, f"it has the taint {shown}, which the pod does not tolerate"
        )


def _tolerates(spec: PodSpec, taint: Taint) -> bool:
    return any(
        one.key in ("", taint.key) and one.value in (None, taint.value) and one.effect in ("", taint.effect)
        for one in spec.tolerations
    )


def _host_ports(spec: PodSpec) -> set[int]:
    ports = (port for container in spec.containers for port in container.ports)
    return {port.number if spec.host_network else port.host_port for port in ports} - {0}


def _shortages(spec: PodSpec, node: Node, neighbours: list[Pod]) -> Iterator[Obstacle]:
    if not node.allocatable:
        return
    others = [pod_total(other.spec) | {"pods": Decimal(1)} for other in neighbours if other.spec]
    for resource, asked in (pod_total(spec) | {"pods": Decimal(1)}).items():
        seen = sum((other.get(resource, Decimal(0)) for other in others), Decimal(0))
        total = amount(node.allocatable.get(resource, "0"))
        free = max(total - max(amount(node.requested.get(resource, "0")), seen), Decimal(0))
        if asked > free:
            there = f"has {written(resource, free)} free of {written(resource, total)}"
            greedy = (
                other.name for other in neighbours if other.spec and pod_total(other.spec).get(resource, 0) > total / 2
            )
            there += "".join(f" (most is held by {name})" for name in greedy)
            wanted = written(resource, asked)
            reason = f"the pod's {resource} request is {wanted}, and the node {there}"
            reason = f"it is at its limit of {total} pods" if resource == "pods" else reason
            yield Obstacle("scheduling.resources", resource, wanted, reason, there)


def domains_of(view: View, app: App, rule: PodRule) -> Domains:
    return {
        domain: pod.name
        for node in view.nodes.values()
        for pod in view.pods_on.get(node.name, ())
        if pod.namespace == app.namespace and pod.labels is not None and selects(rule.selector, pod.labels)
        if (domain := labels_of(node).get(rule.topology)) is not None
    }


def _pod_rule(app: App, rule: PodRule, node: Node, placed: Domains) -> Iterator[Obstacle]:
    domain = labels_of(node).get(rule.topology)
    wanted = f"{terms(rule.selector)} by {rule.topology}"
    if rule.type == "spread":
        if domain is None:
            reason = f"it has no {rule.topology} label to spread by"
            yield Obstacle("scheduling.spread", "topologySpreadConstraints", wanted, reason, "(no such label)")
        return
    near = placed.get(domain) if domain is not None else None
    if rule.type == "anti-affinity" and near:
        reason = f"pod {near}, which the pod must avoid, runs in the same {rule.topology}"
        yield Obstacle("scheduling.anti-affinity", "podAntiAffinity", wanted, reason, f"({near})")
    # The first pod of a group that is drawn to itself may go anywhere.
    elif rule.type == "affinity" and not near and (placed or not selects(rule.selector, app.labels or {})):
        reason = f"no pod with {terms(rule.selector)} runs in the same {rule.topology}"
        yield Obstacle("scheduling.pod-affinity", "podAffinity", wanted, reason)
