"""Which containers' logs there are, and in which order they are worth reading."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from housecall.core.globs import fits
from housecall.signals.kubernetes.tree import Tree
from housecall.signals.live.kubernetes.inventory import Stock
from housecall.signals.live.kubernetes.items import MAIN_CONTAINER, Item
from housecall.signals.live.kubernetes.resources import WORKLOADS
from housecall.signals.live.source import Query

STARTUP = timedelta(minutes=1)  # within which a workload's first container starts, or a container's first line comes

_MESH_PROXIES = ("istio-proxy", "linkerd-proxy", "envoy-sidecar", "consul-dataplane")  # these may be put first


@dataclass(frozen=True)
class Log:
    """One run of one container."""

    service: str
    pod: Item
    container: str
    main: bool
    previous: bool
    started: datetime | None
    ended: datetime | None
    troubled: bool  # its pod is not ready, or has restarted within the window
    reachable: bool  # a kubelet that is down would only keep the request waiting
    successor: bool  # earlier in the window there may have been pods or runs whose logs are gone


def logs_by_worth(stock: Stock, query: Query) -> list[Log]:
    """One pod of each lead, of each troubled workload, and of the others; then their sidecars and further pods."""
    pods = stock.of("Pod")
    workloads = _workloads(stock)
    services = _services(workloads)
    births = {(one.namespace, one.name): one.created for one in stock.of("Pod", *WORKLOADS)}
    down = {node.name for node in stock.of("Node") if _condition(node, "Ready") == "Unknown"}
    by_service: dict[str, list[list[Log]]] = defaultdict(list)
    for pod in pods:
        if not query.services or fits(services[pod], query.services):
            reachable = pod.tree["spec.nodeName"].text not in down
            born = births.get((pod.namespace, workloads[pod]))
            if logs := list(_logs_of(pod, services[pod], query.window.start, born, reachable)):
                by_service[services[pod]].append(logs)
    ranked: list[tuple[tuple[int, ...], Log]] = []
    for service, replicas in by_service.items():
        lead = query.leads.index(service) if service in query.leads else len(query.leads)
        # Of pods that are well, the oldest has the longest baseline.
        replicas.sort(key=lambda logs: (not logs[0].reachable, not logs[0].troubled, logs[0].started or query.now))
        for place, logs in enumerate(replicas):
            for log in logs:
                urgent = log.troubled or service in query.leads
                turn = place + (not (log.main or urgent))
                ranked.append(((turn, not urgent, lead, not log.main), log))
    return [log for _, log in sorted(ranked, key=lambda pair: (pair[0], pair[1].service))]


def _workloads(stock: Stock) -> dict[Item, str]:
    parents = {(one.namespace, one.kind, one.name): one.owner for one in stock.of("ReplicaSet", "Job")}
    names = {}
    for pod in stock.of("Pod"):
        kind, name = pod.owner
        parent_kind, parent = parents.get((pod.namespace, kind, name), ("", ""))
        if kind == "Node":
            name = pod.name.removesuffix(f"-{name}")
        elif kind == "ReplicaSet":
            name = name.removesuffix("-" + pod.tree["metadata.labels"].mapping.get("pod-template-hash", ""))
        names[pod] = parent if parent_kind in ("Deployment", "CronJob", "Rollout") else name or pod.name
    return names


def _services(workloads: dict[Item, str]) -> dict[Item, str]:
    """Logs name no namespace, so those of namesakes go by their pods' names."""
    homes = Counter(name for name, _ in {(name, pod.namespace) for pod, name in workloads.items()})
    return {pod: name if homes[name] == 1 else pod.name for pod, name in workloads.items()}


def _logs_of(pod: Item, service: str, since: datetime, born: datetime | None, reachable: bool) -> Iterator[Log]:
    status = pod.tree["status"]
    names = [one["name"].text for one in pod.pod_spec["containers"].items]
    preferred = (
        pod.annotation(MAIN_CONTAINER),
        service,
        *(name for name in names if name not in _MESH_PROXIES),
        *names,
    )
    main = next((name for name in preferred if name in names), "")
    # An init container that has done its work has nothing to tell.
    inits = [one for one in status["initContainerStatuses"].items if one["state.terminated.exitCode"].number != 0]
    containers = [*status["containerStatuses"].items, *inits]
    over = status["phase"].text in ("Succeeded", "Failed")
    recent = [one for one in containers for run in ("state", "lastState") if _ended_since(one[run], since)]
    if over and not recent:
        return
    troubled = status["phase"].text != "Succeeded" and (_condition(pod, "Ready") == "False" or bool(recent))
    for one in containers:
        name = one["name"].text
        # While a container waits to restart, its only log is that of the previous run.
        runs = [(False, one["state.running"] or one["state.terminated"])]
        if _ended_since(one["lastState"], since) or not one["ready"].flag:
            runs.append((True, one["lastState.terminated"]))
        first = min(filter(None, (run["startedAt"].time for _, run in runs)), default=since)
        successor = first > since and (born is None or first > born + STARTUP)
        for previous, run in runs:
            if run:
                started, ended = run["startedAt"].time, run["finishedAt"].time
                yield Log(service, pod, name, name == main, previous, started, ended, troubled, reachable, successor)


def _ended_since(state: Tree, since: datetime) -> bool:
    return (ended := state["terminated.finishedAt"].time) is not None and ended >= since


def _condition(item: Item, kind: str) -> str:
    return next((one["status"].text for one in item.tree["status.conditions"].items if one["type"].text == kind), "")
