"""What a workload runs, what it ran before, and whether its rollout is over."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from housecall.signals.kubernetes.tree import Json, Tree
from housecall.signals.live.kubernetes.items import FORMER_REVISIONS, REVISION

RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"
CHANGE_CAUSE = "kubernetes.io/change-cause"


@dataclass(frozen=True)
class Revision:
    number: int
    former: tuple[int, ...]  # a template that is rolled back to takes a new number; only a Deployment keeps the old
    template: Json
    cause: str


def revisions_of(workload: Tree, holders: Sequence[Tree]) -> list[Revision]:
    """From ReplicaSets or ControllerRevisions, oldest first. Those of a namesake that was deleted do not count."""
    uid = workload["metadata.uid"].text
    own = [one for one in holders if any(owner["uid"].text == uid for owner in one["metadata.ownerReferences"].items)]
    return sorted((one for one in map(_revision, own) if one.number and one.template), key=lambda one: one.number)


def numbered(revisions: Sequence[Revision], number: int | None) -> Revision | None:
    return next((one for one in revisions if number == one.number or number in one.former), None)


def describe(workload: Tree) -> Json:
    """Nothing here counts pods, which come and go unasked: a reading that moved is taken as the work of a change."""
    template = _template(workload["spec.template"])
    return {
        "template": fingerprint(template),
        "images": _images(template),
        "replicas": _wanted_pods(workload),
        "paused": workload["spec.paused"].flag,
        "updates": _updates(workload),
        "restarted_at": workload["spec.template.metadata.annotations"].mapping.get(RESTARTED_AT, ""),
        "pods": "ready" if _has_its_pods(workload) else "not ready",
        "rollout": "complete" if _has_its_pods(workload) and _is_updated(workload) else "incomplete",
    }


def describe_history(workload: Tree, revisions: Sequence[Revision], number: int | None) -> Json:
    """A revision that does not exist is 0, and has no template."""
    now = describe(workload)
    # Not the highest number, which lags behind the template until the controller has seen it.
    current = next((one for one in reversed(revisions) if fingerprint(one.template) == now["template"]), None)
    previous = next((one for one in reversed(revisions) if one is not current), None)
    wanted = numbered(revisions, number)
    return now | {
        "revision": current.number if current else 0,
        "previous": previous.number if previous else 0,
        "revisions": ", ".join(str(one.number) for one in revisions),
        "wanted": fingerprint(wanted.template) if wanted else "none",
        "wanted_images": _images(wanted.template) if wanted else "unknown",
    }


def fingerprint(template: Json) -> str:
    """Stands for the template, whose variables may hold credentials. The prefix keeps it from reading as a number."""
    return "pod-" + hashlib.sha256(json.dumps(_without_nulls(template), sort_keys=True).encode()).hexdigest()[:12]


def _revision(holder: Tree) -> Revision:
    notes = holder["metadata.annotations"].mapping
    former = filter(None, (Tree(text).number for text in notes.get(FORMER_REVISIONS, "").split(",")))
    number = holder["revision"].number or Tree(notes.get(REVISION)).number or 0
    template = _template(holder["spec.template"] or holder["data.spec.template"])
    return Revision(number, tuple(former), template, notes.get(CHANGE_CAUSE, ""))


def _template(written: Tree) -> Json:
    """Without what the controller added to its copy."""
    if not isinstance(written.value, dict):
        return {}
    labels = {key: text for key, text in written["metadata.labels"].mapping.items() if key != "pod-template-hash"}
    metadata = written["metadata"].value
    template = {key: part for key, part in written.value.items() if key != "$patch"}
    return template | {"metadata": (metadata if isinstance(metadata, dict) else {}) | {"labels": labels}}


def _without_nulls(value: Any) -> Any:
    """Older servers wrote `creationTimestamp: null`, and revisions outlive an upgrade."""
    if isinstance(value, dict):
        return {key: _without_nulls(part) for key, part in value.items() if part is not None}
    return list(map(_without_nulls, value)) if isinstance(value, list) else value


def _images(template: Json) -> str:
    return ", ".join(container["image"].text for container in Tree(template)["spec.containers"].items)


def _updates(workload: Tree) -> str:
    strategy = workload["spec.updateStrategy"]
    if strategy["type"].text == "OnDelete":
        return "on delete"
    return "partitioned" if strategy["rollingUpdate.partition"].number else "automatic"


def _count(workload: Tree, of_replicas: str, of_daemons: str) -> int:
    return workload[of_daemons if workload["kind"].text == "DaemonSet" else of_replicas].number or 0


def _wanted_pods(workload: Tree) -> int:
    return _count(workload, "spec.replicas", "status.desiredNumberScheduled")


def _has_its_pods(workload: Tree) -> bool:
    """Until the controller has seen the latest change, the status is still about the one before."""
    seen = (workload["status.observedGeneration"].number or 0) >= (workload["metadata.generation"].number or 1)
    existing = _count(workload, "status.replicas", "status.currentNumberScheduled")
    available = _count(workload, "status.availableReplicas", "status.numberAvailable")
    return seen and existing == _wanted_pods(workload) <= available


def _is_updated(workload: Tree) -> bool:
    return _count(workload, "status.updatedReplicas", "status.updatedNumberScheduled") >= _wanted_pods(workload)
