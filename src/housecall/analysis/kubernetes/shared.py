"""One cause behind several workloads' faults, so that they do not stand as rival suspects."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from housecall.analysis.kubernetes.nodes import about_node
from housecall.analysis.kubernetes.notation import names
from housecall.analysis.kubernetes.scene import Scene
from housecall.analysis.kubernetes.stating import SUSPECT, Finding, Proof, found
from housecall.analysis.kubernetes.view import index

_STARTS = ("startup.sandbox", "startup.error", "storage.mount", "storage.attach", "image.pull")
_NODE_LACKS = re.compile(
    r"(?i)no space left on device|too many open files|cannot allocate memory|resource temporarily unavailable"
    r"|input/output error|not found in the list of registered CSI drivers"
)
_PODS_OWN = re.compile(r"no runtime for|sysctl|RuntimeHandler")
# For each kind that can be shared, the values that name the thing at fault.
_SAME_THING = {
    **dict.fromkeys(("reference.missing", "image.pull-secret", "storage.class-missing"), ("observed",)),
    **dict.fromkeys(("admission.service-account", "address.host", "address.port", "dns.config"), ("observed",)),
    **dict.fromkeys(("image.dns", "image.unreachable", "image.rate-limit", "image.credentials"), ("registry",)),
    "admission.webhook": ("observed",),
    "dependency.read-only": ("field",),
    "image.missing": ("image",),
    "network.policy": ("policy", "field"),
    "reference.key": ("target", "observed"),
    "storage.claim-missing": ("claim",),
}


def with_shared_causes(scene: Scene, findings: list[Finding]) -> list[Finding]:
    groups: dict[tuple[str, ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.kind in _SAME_THING and finding.role == "origin" and finding.strength >= SUSPECT:
            values = {"field": finding.field, "observed": finding.observed, **dict(finding.details)}
            thing = (values[name] for name in _SAME_THING[finding.kind])
            groups[finding.kind, finding.subject.namespace, *thing].append(finding)
    speaking = {}
    for group in groups.values():
        # The thing at fault is no component, so the workload that hurts most speaks for the others.
        first = max(group, key=lambda finding: (finding.strength, len(finding.explains)))
        if others := [one for one in group if one.subject.component != first.subject.component]:
            speaking[first] = _speaking_for(first, others)
            speaker = {first.subject.component}  # if they excused it in turn, none would be left
            speaking |= {one: replace(one, explains=tuple({*one.explains} - speaker)) for one in others}
    return [*(speaking.get(finding, finding) for finding in findings), *_on_one_node(scene, findings)]


def _speaking_for(first: Finding, others: list[Finding]) -> Finding:
    victims = [one.subject.component for one in others]
    proof = Proof(others[0].proofs[0].query, f"The same fault hits {names(victims)}")
    explains = (*first.explains, *victims, *(name for one in others for name in one.explains))
    return replace(first, proofs=(*first.proofs, proof), explains=explains)


def _on_one_node(scene: Scene, findings: list[Finding]) -> Iterator[Finding]:
    """Different workloads that cannot start on one node, with one error that is seen on no other."""
    pods = index(scene.view.live.pods)
    groups: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.kind in _STARTS and (reason := _nodes_reason(finding)):
            groups[reason].append(finding)
    for group in groups.values():
        stuck = [pods[one.subject.namespace, one.subject.pod.removeprefix("pod/")] for one in group]
        apps = [scene.view.apps[one.subject.namespace, one.subject.component] for one in group]
        places = {pod.node for app in apps for pod in app.troubled if pod.status in {one.status for one in stuck}}
        if len(group) < 2 or len(places) > 1 or not (node := stuck[0].node):
            continue
        victims = [one.subject.component for one in group]
        yield found(
            about_node(node, stuck[0]),
            "node.starts",
            node,
            group[0].observed,
            "running pods",
            group[0].proofs[0],
            Proof(stuck[0].source, f"Pods {names(pod.name for pod in stuck)} are all on node {node}"),
            *(one.proofs[0] for one in group[1:3]),
            strength=max(one.strength for one in group),
            explains=[*victims, *(name for one in group for name in one.explains)],
            victims=names(victims),
        )


def _nodes_reason(finding: Finding) -> str | None:
    """Its error without what differs from pod to pod, if that error may be the node's."""
    if lack := _NODE_LACKS.search(finding.observed):
        return lack[0].lower()
    if finding.kind == "startup.sandbox" and not _PODS_OWN.search(finding.observed):
        return re.sub(r'"[^"]*"|\S*\d\S*', "", finding.observed.rpartition(": ")[2]) or finding.kind
    return None
