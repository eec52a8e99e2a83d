"""Why a pod has no node. The scheduler's message lumps causes together, so each rule is tested on each node."""

import re
from collections import Counter
from collections.abc import Iterator

from housecall.analysis.kubernetes.apps import App
from housecall.analysis.kubernetes.messages import gist
from housecall.analysis.kubernetes.notation import carries, holds, names, pairs, terms
from housecall.analysis.kubernetes.obstacles import NODE_TROUBLE, domains_of, labels_of, meets, obstacles_on, repellents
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
from housecall.core.cluster import Event, Node, Pod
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
    workers = [node for node in nodes if not (node.control_plane and any(repellents(spec, node)))]
    selected = [node for node in (nodes if asks else workers or nodes) if carries(labels_of(node), spec.node_selector)]
    allowed = [node for node in selected if meets(spec.node_affinity, node)]
    if not allowed:
        return _no_such_node(app, pod, selected or nodes, bool(selected), event)
    if event and "node affinity/selector" in event.message and not (spec.complete or spec.node_selector):
        return None  # the pod has a rule that was not shown
    candidates = [node for node in allowed if node in workers] or allowed
    company = {rule: domains_of(view, app, rule) for rule in spec.pod_rules}
    obstacles = {node.name: list(obstacles_on(view, app, spec, node, company)) for node in candidates}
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


def _no_such_node(app: App, pod: Pod, nodes: list[Node], by_affinity: bool, event: Event | None) -> Finding:
    spec = app.spec_of(pod)
    if by_affinity:
        term = spec.node_affinity[0]
        unmet = [one for one in term if not any(holds(one, labels_of(node)) for node in nodes)] or list(term)
        kind, field, wanted, keys = "scheduling.affinity", "nodeAffinity", terms(unmet), [one.key for one in unmet]
    else:
        kind, field, wanted, keys = (
            "scheduling.selector",
            "nodeSelector",
            pairs(spec.node_selector),
            [*spec.node_selector],
        )
    there = [f"{key}={labels_of(node)[key]}" for key in keys for node in nodes if key in labels_of(node)]
    have = names(there, f"no {names(keys)} label")
    sample = (
        pairs({key: value for key, value in labels_of(nodes[0]).items() if key in keys}) or f"no {names(keys)} label"
    )
    proofs = (
        Proof(app.full_source if by_affinity else app.source, f"{field} requires {wanted}"),
        Proof(nodes[0].source, f"Node {nodes[0].name} has {sample}, and no other usable node matches"),
    )
    return found(about(app, pod), kind, field, wanted, have, *proofs, reported(event))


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
        strength=STRONG if kind and not NODE_TROUBLE.search(part) else SUSPECT,
    )
