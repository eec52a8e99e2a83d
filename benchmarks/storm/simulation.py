"""Simulated storms whose causes are known: a made-up estate, faults in it, and the alerts that would follow."""

import random
from dataclasses import dataclass, field

LAYERS = {"front": 2, "api": 8, "core": 14, "store": 8}  # services in each; calls go only to later layers
NODES = 24
SPREAD = 0.8  # the chance that a caller suffers from a callee that does
WAITS = (60, 120, 300)  # a rule's `for`, in seconds
RELAPSE = 0.1  # the chance that an alert ends once in the middle, and starts again
TOGETHER = 180  # seconds within which the faults of one storm begin

# The rules that fire on each replica of the service at fault, beside its symptoms. A slow or wrong release has none.
FAULTS = {
    "crash": ("KubePodCrashLooping", "TargetDown"),
    "memory": ("ContainerOOMKilled",),
    "cpu": ("CPUThrottlingHigh",),
    "slow release": (),
    "wrong release": (),
    "node": ("KubePodNotReady", "TargetDown"),
}
CHORES = ("KubeJobFailed", "CertificateExpiringSoon", "KubePersistentVolumeFillingUp")

Labels = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Estate:
    calls: dict[str, list[str]]
    pods: dict[str, dict[str, str]]  # each service's, with their nodes
    by_replica: set[str]  # services whose symptoms alert for each replica, and not once for all

    def callers(self, service: str) -> list[str]:
        return [caller for caller, callees in self.calls.items() if service in callees]

    def above(self, service: str) -> set[str]:
        return {each for caller in self.callers(service) for each in {caller} | self.above(caller)}


@dataclass
class Fault:
    component: str
    kind: str
    start: float
    end: float
    victims: set[str] = field(default_factory=set)


@dataclass
class Firing:
    labels: Labels
    start: float
    end: float
    fault: int  # the first to make it fire
    on_root_of: set[int]  # the faults whose own component it is about


@dataclass(frozen=True)
class Storm:
    estate: Estate
    faults: list[Fault]
    alerts: list[Firing]


def make_storm(rng: random.Random, *, nested: bool = False) -> Storm:
    """One to three faults at once, and half the time a chore that alerts by itself.

    The faults may share any callers, but none lies in what depends on another. With `nested`, one always does.
    """
    estate = _estate(rng)
    faults = [_fault(rng, estate)]
    wanted = 2 if nested else rng.choice((1, 2, 2, 3))
    for _ in range(200):
        candidate = _fault(rng, estate)
        if len(faults) < wanted and all(candidate.component != fault.component for fault in faults):
            faults += [candidate] * (nested == any(_overlap(estate, candidate, fault) for fault in faults))
    alerts: dict[Labels, Firing] = {}
    for number, fault in enumerate(faults):
        _raise_alerts(rng, estate, fault, number, alerts)
    if rng.random() < 0.5:
        service = rng.choice([name for name in estate.calls if all(name != fault.component for fault in faults)])
        chore = Fault(service, "chore", start := rng.uniform(0, 600), start + 1500)
        labels = _labels(rng.choice(CHORES), service=service)
        alerts[labels] = Firing(labels, chore.start, chore.end, len(faults), {len(faults)})
        faults.append(chore)
    return Storm(estate, faults, [part for alert in alerts.values() for part in _with_relapse(rng, alert)])


def _estate(rng: random.Random) -> Estate:
    layers = [[f"{name}{letter}" for letter in "abcdefghijklmn"[:size]] for name, size in LAYERS.items()]
    calls: dict[str, list[str]] = {service: [] for layer in layers for service in layer}
    for depth, layer in enumerate(layers[1:], 1):
        for service in layer:
            for caller in rng.sample(layers[depth - 1], rng.randint(1, min(3, len(layers[depth - 1])))):
                calls[caller].append(service)
    pods = {
        service: {f"{service}-{replica}": f"n{rng.randrange(NODES)}" for replica in range(rng.randint(2, 12))}
        for service in calls
    }
    return Estate(calls, pods, {service for service in calls if rng.random() < 0.5})


def _fault(rng: random.Random, estate: Estate) -> Fault:
    kind, start = rng.choice(list(FAULTS)), rng.uniform(0, TOGETHER)
    if kind == "node":
        component = "node/" + rng.choice(sorted({node for pods in estate.pods.values() for node in pods.values()}))
    else:
        component = rng.choice([service for service in estate.calls if not service.startswith("front")])
    return Fault(component, kind, start, start + rng.uniform(900, 1800))


def _hit(estate: Estate, fault: Fault) -> list[str]:
    node = fault.component.removeprefix("node/")
    return [service for service, pods in estate.pods.items() if service == fault.component or node in pods.values()]


def _overlap(estate: Estate, one: Fault, other: Fault) -> bool:
    def reach(fault: Fault) -> set[str]:
        return {each for service in _hit(estate, fault) for each in {service} | estate.above(service)}

    return one.component in reach(other) or other.component in reach(one)


def _raise_alerts(rng: random.Random, estate: Estate, fault: Fault, number: int, alerts: dict[Labels, Firing]) -> None:
    def fire(rule: str, delay: float, root: bool, **where: str) -> None:
        labels = _labels(rule, **where)
        # Each team has its own `for`, and each replica crosses its threshold at a time of its own.
        wait = random.Random(f"{rule}{where.get('service')}{len(estate.by_replica)}").choice(WAITS)
        start, end = fault.start + delay + wait + rng.uniform(0, 45), fault.end + rng.uniform(0, 120)
        alert = alerts.setdefault(labels, Firing(labels, start, end, number, set()))
        alert.fault = number if start < alert.start else alert.fault
        alert.start, alert.end = min(alert.start, start), max(alert.end, end)
        alert.on_root_of |= {number} if root else set()

    node = fault.component.removeprefix("node/") if fault.kind == "node" else None
    if node:
        fire("KubeNodeNotReady", 0, True, node=node)
        fire("KubeNodeUnreachable", 0, True, node=node)
    for service in _hit(estate, fault):
        for pod, where in estate.pods[service].items():
            for rule in FAULTS[fault.kind] if node in (None, where) else ():
                fire(rule, 0, not node, service=service, pod=pod, node=where)
    # A service that loses a replica or two mostly carries on.
    hurt = [(service, 0.0) for service in _hit(estate, fault) if not node or rng.random() < 0.3]
    for service, delay in hurt:
        fault.victims.add(service)
        root = service == fault.component
        main = "HighLatency" if fault.kind in ("cpu", "slow release") else "HighErrorRate"
        for rule in ("HighLatency", "HighErrorRate"):
            if rule == main or rng.random() < 0.5:
                for pod in estate.pods[service] if service in estate.by_replica else [""]:
                    fire(rule, delay, root, service=service, pod=pod)
        if rng.random() < 0.5:
            fire("ErrorBudgetBurn", delay + 120, root, service=service)
        callers = [name for name in estate.callers(service) if all(name != known for known, _ in hurt)]
        hurt += [(caller, delay + rng.uniform(0, 30)) for caller in callers if rng.random() < SPREAD]


def _labels(rule: str, **where: str) -> Labels:
    severity = "critical" if rule in ("ErrorBudgetBurn", "KubeNodeNotReady", "KubePodCrashLooping") else "warning"
    labels = {"alertname": rule, "severity": severity, "cluster": "prod", **where}
    return tuple(sorted((name, value) for name, value in labels.items() if value))


def _with_relapse(rng: random.Random, alert: Firing) -> list[Firing]:
    if rng.random() >= RELAPSE or alert.end - alert.start < 400:
        return [alert]
    pause = rng.uniform(alert.start + 60, alert.end - 240)
    spans = ((alert.start, pause), (pause + 120, alert.end))
    return [Firing(alert.labels, start, end, alert.fault, alert.on_root_of) for start, end in spans]
