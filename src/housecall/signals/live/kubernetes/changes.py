"""`changes.recent`: rollouts, and edits of the ConfigMaps that workloads use."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from housecall.core.globs import fits
from housecall.core.report import Outcome
from housecall.core.tables import CHANGES
from housecall.signals.answer import Answer
from housecall.signals.live.kubernetes import revisions
from housecall.signals.live.kubernetes.credentials import HOLDERS, credentials_seen
from housecall.signals.live.kubernetes.differences import RESTARTED, differences, stated_cause
from housecall.signals.live.kubernetes.inventory import Inventory, Stock, named
from housecall.signals.live.kubernetes.items import CHANGE_CAUSE, Item
from housecall.signals.live.kubernetes.kubectl import Kubectl
from housecall.signals.live.kubernetes.revisions import Revision, template_of
from housecall.signals.live.kubernetes.state import config_maps_of
from housecall.signals.live.source import Query

ROLLED_OUT = ("Deployment", "StatefulSet", "DaemonSet")
NEEDED = (*ROLLED_OUT, "ReplicaSet", "ControllerRevision", "ConfigMap")
_SCHEMA = pl.Schema({**CHANGES, **dict.fromkeys(("query", "version", "previous"), pl.String())})


@dataclass(frozen=True)
class Change:
    time: datetime | None
    workload: Item
    kind: str
    description: str
    command: str  # that shows it
    bounds: tuple[datetime | None, datetime | None] = (None, None)  # between which an undated one lies
    versions: tuple[str | None, str | None] = (None, None)  # its revision, and the one that it replaced


async def read_changes(inventory: Inventory, kubectl: Kubectl, query: Query) -> Answer:
    stock = await inventory.stock(query.namespace, (*HOLDERS, "ControllerRevision", "Service"))
    return await asyncio.to_thread(_answer, stock, kubectl, query)


def _answer(stock: Stock, kubectl: Kubectl, query: Query) -> Answer:
    start, end = query.window.start, query.window.end
    every = [one for one in _changes(stock, kubectl) if not query.services or fits(one.workload.name, query.services)]
    changes = [one for one in every if one.time and start <= one.time <= end]
    undated = [
        one.workload.name
        for one in every
        if not one.time and (one.bounds[0] or start) <= end and (one.bounds[1] or end) >= start
    ]
    namesakes = Counter(item.name for item in stock.of(*ROLLED_OUT))
    rows = []
    for one in changes:
        name = one.workload.name
        place = f"in namespace {one.workload.namespace}, " if namesakes[name] > 1 else ""
        rows.append((one.time, name, one.kind, place + one.description, one.command, *one.versions))
    losses = stock.losses(*NEEDED)
    outcome: Outcome = "partial" if losses else "data" if rows else "empty"
    notes = [] if rows or losses else [f"No rollout or ConfigMap edit in {stock.scope} is on record for that time."]
    notes += [f"An earlier rollback of {named(undated)} cannot be dated, and is left out."] if undated else []
    kinds = "replicasets,controllerrevisions,configmaps"
    return Answer(
        outcome,
        pl.DataFrame(rows, _SCHEMA, orient="row").sort("time", "service", maintain_order=True),
        detail=" ".join([*losses, *notes]),
        query="; ".join(kubectl.command(one, "get", kinds, *["-A"] * (not one)) for one in stock.scope.namespaces),
        secrets=credentials_seen(stock),
    )


def _changes(stock: Stock, kubectl: Kubectl) -> Iterator[Change]:
    owned: dict[tuple[str, str, str], list[Item]] = defaultdict(list)
    for item in stock.of("ReplicaSet", "ControllerRevision", "Pod"):
        owned[item.namespace, *item.owner].append(item)
    configs = {(item.namespace, item.name): item for item in stock.of("ConfigMap")}
    for workload in stock.of(*ROLLED_OUT):
        namespace = workload.namespace
        holders = [one for one in owned[namespace, workload.kind, workload.name] if one.kind != "Pod"]
        if workload.kind == "Deployment":
            pods = [pod for one in holders for pod in owned[namespace, one.kind, one.name]]
            history = revisions.of_deployment(workload, holders, pods)
        else:
            history = revisions.of_controller(holders)
        command = kubectl.command(namespace, "rollout", "history", f"{workload.kind.lower()}/{workload.name}")
        for place, revision in enumerate(history):
            earlier = max(filter(None, (one.time for one in history[:place])), default=None)
            later = min(filter(None, (one.time for one in history[place:])), default=None)
            replaced = history[place - 1].number if place and revision.before else None
            versions = (str(revision.number) if revision.number else None, str(replaced) if replaced else None)
            yield Change(revision.time, workload, *_described(revision), command, (earlier, later), versions)
        for name in sorted(config_maps_of(workload.pod_spec)):
            if config := configs.get((namespace, name)):
                yield from _edits(workload, config, kubectl)


def _described(revision: Revision) -> tuple[str, str]:
    holder, before = revision.holder, revision.before
    if before:
        parts = differences(template_of(before), template_of(holder))
    else:
        images = named(one["image"].text for one in holder.pod_spec["containers"].items)
        parts = [f"{'first deployed' if revision.number == 1 else 'now'} with image {images}"]
    kind = "rollback" if revision.reused else "restart" if parts == [RESTARTED] else "rollout"
    # A change-cause stays on the workload until another replaces it, and comes back with its template.
    cause = holder.annotation(CHANGE_CAUSE)
    if not revision.reused and not (before and before.annotation(CHANGE_CAUSE) == cause) and stated_cause(cause):
        parts.append(f"change-cause: {stated_cause(cause)}")
    number = [f"revision {revision.number}"] if revision.number else []
    return kind, "; ".join([*parts, *number])


def _edits(workload: Item, config: Item, kubectl: Kubectl) -> Iterator[Change]:
    """Kubernetes keeps only each client's last write, and not what it changed."""
    command = kubectl.command(config.namespace, "get", "configmap", config.name, "-o", "yaml", "--show-managed-fields")
    for write in config.writes:
        if write.parts & {"f:data", "f:binaryData"} and write.time and config.created and write.time > config.created:
            by = f" by {write.client}" if write.client else ""
            yield Change(write.time, workload, "config change", f"ConfigMap {config.name} was edited{by}", command)
