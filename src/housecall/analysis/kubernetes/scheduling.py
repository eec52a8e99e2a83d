"""Why a pod has no node. The scheduler's message lumps causes together, so each rule is tested on each node."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.messages import gist
from housecall.analysis.kubernetes.notation import (
    amount,
    carries,
    holds,
    names,
    pairs,
    pod_total,
    selects,
    terms,
    written,
)
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import (
    STRONG,
    SUSPECT,
    Finding,
    Proof,
    about,
    found,
    reported,
    standing,
    unlisted,
)
from housecall.analysis.kubernetes.storage import examine_claims
from housecall.analysis.kubernetes.view import View
from housecall.core.cluster import Event, Labels, Node, Pod, PodRule, PodSpec, Selector, Taint
from housecall.core.facts import Role

# The scheduler reports the first rule that each node breaks. Those that it tests last come first here, since the
# nodes that got furthest show what is really in the way.
_REASONS = {
    "anti-affinity": "scheduling.anti-affinity",
    "pod affinity": "scheduling.pod-affinity",
    "topology spread": "scheduling.spread",
    "volume node affinity": "scheduling.volume-zone",
    "PersistentVolume's node affinity": "scheduling.volume-zone",
    "Insufficient ": "scheduling.resources",
    "Too many pods": "scheduling.resources",
    "free ports": "scheduling.host-port",
    "node affinity/selector": "scheduling.placement",
    "taint": "scheduling.taint",
    "were unschedulable": "scheduling.cordon",
}
_NODE_TROUBLE = re.compile(r"node\.kubernetes\.io/(?:not-ready|unreachable|network-unavailable|\w+-pressure)")

Domains = dict[str, str]  # each value of a topology label where a rule's pods run, with one of those pods


@dataclass(frozen=True)
class Obstacle:
    kind: str
    field: str
    wanted: str
    reason: str  # a clause, in which "it" is the node
    there: str = ""  # what the node has instead


def examine_scheduling(scene: Scene, app: App) -> Iterator[Finding]:
    view = scene.view
    pod = next((pod for pod in app.troubled if is_unscheduled(pod)), None)
    if pod is None:
        yield from _pinned_to_nothing(view, app)
        return
    spec = app.spec_of(pod)
    event = _verdict(view, pod)
    if claims := list(examine_claims(view, app, pod)):
        yield from claims
    elif spec.scheduling_gates or pod.status == "SchedulingGated":
        gates = names(spec.scheduling_gates, "unnamed")
        yield found(about(app, pod), "scheduling.gate", "schedulingGates", gates, "none", standing(pod))
    elif spec.scheduler not in ("", "default-scheduler") and not event:
        setting = Proof(app.full_source, f"schedulerName is {spec.scheduler}, and no scheduler has reported on the pod")
        field = "schedulerName"
        yield found(
            about(app, pod), "scheduling.scheduler", field, spec.scheduler, "default-scheduler", standing(pod), setting
        )
    elif finding := _tested(view, app, pod, event) or (event and _as_reported(app, pod, event)):
        yield finding


def is_unscheduled(pod: Pod) -> bool:
    return not pod.node and pod.status in ("Pending", "SchedulingGated", "Unschedulable")


def _verdict(view: View, pod: Pod) -> Event | None:
    conditions = [
        Event(kind="Pod", name=pod.name, reason=one.reason, message=one.message, source=pod.source)
        for one in pod.conditions
        if one.type == "PodScheduled" and one.message
    ]
    return next(iter([*view.warnings(pod, "FailedScheduling"), *conditions]), None)


def _pinned_to_nothing(view: View, app: App) -> Iterator[Finding]:
    declared = app.declared.template.node_name if app.declared and app.declared.template else ""
    name = next((pod.node for pod in app.troubled if pod.node), declared if app.short else "")
    if name and (listing := view.lacks("Node", "", name)):
        yield found(about(app), "scheduling.node-name", "nodeName", name, names(view.nodes), unlisted(listing, name))


def _tested(view: View, app: App, pod: Pod, event: Event | None) -> Finding | None:
    spec = app.spec_of(pod)
    nodes = list(view.nodes.values())
    all_known = view.cluster.listing("Node") or (event and event.message.startswith(f"0/{len(nodes)} nodes"))
    if not nodes or not all_known or any(node.labels is None for node in nodes):
        return None
    # Nodes kept for the control plane refuse every pod, so they say nothing about one that did not ask for them.
    asks = spec.node_selector or any(one.operator in ("In", "Exists") for term in spec.node_affinity for one in term)
    workers = [node for node in nodes if not (node.control_plane and any(_repellents(spec, node)))]
    selected = [node for node in (nodes if asks else workers or nodes) if carries(_labels(node), spec.node_selector)]
    allowed = [node for node in selected if _meets(spec.node_affinity, node)]
    if not allowed:
        return _no_such_node(app, pod, selected or nodes, bool(selected), event)
    if event and "node affinity/selector" in event.message and not (spec.complete or spec.node_selector):
        return None  # the pod has a rule that was not shown
    candidates = [node for node in allowed if node in workers] or allowed
    company = {rule: _domains(view, app, rule) for rule in spec.pod_rules}
    obstacles = {node.name: list(_obstacles(view, app, spec, node, company)) for node in candidates}
    fewest = min(map(len, obstacles.values()))
    if fewest == 0:
        return None
    nearest = {name: found[0] for name, found in obstacles.items() if len(found) == fewest}
    (kind, field), _ = Counter((one.kind, one.field) for one in nearest.values()).most_common(1)[0]
    blocked = {name: one for name, one in nearest.items() if (one.kind, one.field) == (kind, field)}
    first = next(iter(blocked.values()))
    there = names(f"{name} {one.there}".strip() for name, one in blocked.items())
    node = next(iter(blocked))
    every = "; ".join(one.reason for one in obstacles[node])
    proof = Proof(view.nodes[node].source, f"Node {node} cannot take the pod: {every}")
    rules = " and ".join(filter(None, (pairs(spec.node_selector), " or ".join(map(terms, spec.node_affinity)))))
    narrowed = Proof(app.full_source, f"The pod asks for {rules}, which leaves {names(obstacles)}") if rules else None
    proofs = proof, narrowed, reported(event), standing(pod)
    role: Role = "symptom" if kind == "scheduling.node-down" else "origin"
    return found(about(app, pod), kind, field, first.wanted, there, *proofs, role=role)


def _labels(node: Node) -> Labels:
    """A pod that asks for a host name means the node of that name, even if the label has gone."""
    return {"kubernetes.io/hostname": node.name, **(node.labels or {}), "metadata.name": node.name}


def _meets(affinity: tuple[Selector, ...], node: Node) -> bool:
    return not affinity or any(selects(term, _labels(node)) for term in affinity)


def _no_such_node(app: App, pod: Pod, nodes: list[Node], by_affinity: bool, event: Event | None) -> Finding:
    spec = app.spec_of(pod)
    if by_affinity:
        term = spec.node_affinity[0]
        unmet = [one for one in term if not any(holds(one, _labels(node)) for node in nodes)] or list(term)
        kind, field, wanted, keys = "scheduling.affinity", "nodeAffinity", terms(unmet), [one.key for one in unmet]
    else:
        kind, field, wanted, keys = (
            "scheduling.selector",
            "nodeSelector",
            pairs(spec.node_selector),
            [*spec.node_selector],
        )
    there = [f"{key}={_labels(node)[key]}" for key in keys for node in nodes if key in _labels(node)]
    have = names(there, f"no {names(keys)} label")
    sample = pairs({key: value for key, value in _labels(nodes[0]).items() if key in keys}) or f"no {names(keys)} label"
    proofs = (
        Proof(app.full_source if by_affinity else app.source, f"{field} requires {wanted}"),
        Proof(nodes[0].source, f"Node {nodes[0].name} has {sample}, and no other usable node matches"),
    )
    return found(about(app, pod), kind, field, wanted, have, *proofs, reported(event))


def _obstacles(view: View, app: App, spec: PodSpec, node: Node, company: dict[PodRule, Domains]) -> Iterator[Obstacle]:
    yield from _repellents(spec, node)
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
        if volume.name in bound and not _meets(volume.node_affinity, node):
            zone = terms(volume.node_affinity[0])
            yield Obstacle(
                "scheduling.volume-zone", volume.name, zone, f"volume {volume.name} needs a node with {zone}"
            )


def _repellents(spec: PodSpec, node: Node) -> Iterator[Obstacle]:
    cordon = Taint(key="node.kubernetes.io/unschedulable", effect="NoSchedule")
    if node.cordoned and not _tolerates(spec, cordon):
        yield Obstacle("scheduling.cordon", "spec.unschedulable", "a schedulable node", "it is cordoned")
    taints = [one for one in node.taints if one.effect != "PreferNoSchedule" and not _tolerates(spec, one)]
    down = [one.key.rpartition("/")[2] for one in taints if _NODE_TROUBLE.match(one.key)]
    down += ["not-ready" for one in node.conditions if one.type == "Ready" and one.status != "True"]
    if down:
        yield Obstacle(
            "scheduling.node-down", "node condition", "a working node", f"it is marked {down[0]}", f"({down[0]})"
        )
    for taint in (one for one in taints if one.key != cordon.key and not _NODE_TROUBLE.match(one.key)):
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


def _domains(view: View, app: App, rule: PodRule) -> Domains:
    return {
        domain: pod.name
        for node in view.nodes.values()
        for pod in view.pods_on.get(node.name, ())
        if pod.namespace == app.namespace and pod.labels is not None and selects(rule.selector, pod.labels)
        if (domain := _labels(node).get(rule.topology)) is not None
    }


def _pod_rule(app: App, rule: PodRule, node: Node, placed: Domains) -> Iterator[Obstacle]:
    domain = _labels(node).get(rule.topology)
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


def _as_reported(app: App, pod: Pod, event: Event) -> Finding:
    verdict = gist(event.message).partition("available: ")[2] or event.message
    parts = [part for part in re.split(r", (?=\d)", verdict) if "node-role.kubernetes.io/" not in part] or [verdict]
    reasons = ((part, kind) for words, kind in _REASONS.items() for part in parts if words in part)
    part, kind = next(reasons, (verdict, ""))
    if kind == "scheduling.placement":
        part = ", ".join(parts)  # the node that it asks for may be among those tainted or cordoned
    return found(
        about(app, pod),
        "scheduling.reported",
        kind.partition(".")[2] or "other",
        part.rstrip("."),
        "a node that fits",
        reported(event),
        standing(pod),
        strength=STRONG if kind and not _NODE_TROUBLE.search(part) else SUSPECT,
    )
