"""A workload's past templates, in order, each with the time at which it was rolled out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from housecall.signals.kubernetes.tree import Tree
from housecall.signals.live.kubernetes.items import FORMER_REVISIONS, REVISION, Item


@dataclass(frozen=True)
class Revision:
    holder: Item  # a ReplicaSet or a ControllerRevision
    number: int | None
    time: datetime | None
    reused: bool = False  # an earlier template came back, as by `rollout undo`
    before: Item | None = None  # the holder of the template that it replaced, where that is known


def template_of(holder: Item) -> Tree:
    return holder.tree["spec.template"] or holder.tree["data.spec.template"]


def of_deployment(deployment: Item, replica_sets: Sequence[Item], pods: Sequence[Item]) -> list[Revision]:
    """A ReplicaSet that is reused takes a new number, and lists its former ones."""
    numbered: dict[int, Revision] = {}
    for holder in replica_sets:
        written = [*holder.annotation(FORMER_REVISIONS).split(","), holder.annotation(REVISION)]
        for use, number in enumerate(sorted(filter(None, (Tree(text).number for text in written)))):
            numbered[number] = Revision(holder, number, None if use else holder.created, reused=use > 0)
    revisions = []
    for number, revision in sorted(numbered.items()):
        if before := numbered.get(number - 1):
            revision = replace(revision, before=before.holder)
        if revision.reused:
            revision = replace(revision, time=_return_time(number, numbered, deployment, pods))
        revisions.append(revision)
    return revisions


def _return_time(number: int, numbered: dict[int, Revision], deployment: Item, pods: Sequence[Item]) -> datetime | None:
    """Nothing records when a ReplicaSet came back. Each sign here follows it, so the first is the nearest."""
    holder, before = numbered[number].holder, numbered.get(number - 1)
    later = [one for other, one in numbered.items() if other > number]
    signs = [holder.changed]
    if before and not before.holder.tree["spec.replicas"].number:
        signs.append(before.holder.changed)  # when it was emptied
    if before and before.time and not later:
        own = [pod.created for pod in pods if pod.owner[1] == holder.name]
        edits = [write.time for write in deployment.writes if "f:template" in write.parts]
        signs += [time for time in (*own, max(filter(None, edits), default=None)) if time and time > before.time]
    time = min(filter(None, signs), default=None)
    # A sign that a later rollout may have left says nothing of this one.
    doubtful = any(one.reused or (time and one.time and one.time <= time) for one in later[:1])
    return None if doubtful else time


def of_controller(holders: Sequence[Item]) -> list[Revision]:
    """A ControllerRevision is written again only when it is reused, and then forgets its former number."""
    revisions = []
    made = {holder: (holder.created, holder.tree["revision"].number or 0) for holder in holders if holder.created}
    for holder, (created, number) in made.items():
        overtook = any(later >= created and lower < number for later, lower in made.values())
        if overtook and holder.changed and holder.changed > created:
            revisions += [Revision(holder, None, holder.created), Revision(holder, number, holder.changed, reused=True)]
        else:
            revisions.append(Revision(holder, number, holder.created))
    revisions.sort(key=lambda one: (one.time, one.number or 0))
    replaced = [None, *(one.holder for one in revisions)]
    return [
        replace(one, before=None if before is one.holder else before)
        for one, before in zip(revisions, replaced, strict=False)
    ]
