"""Groups pods, ReplicaSets and manifests under the workload that people know them by."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from housecall.core.cluster import Cluster, Container, Labels, Pod, PodSpec, Port, Workload

# The kubelet waits at most five minutes between restarts, and forgets them after ten without one.
RECENT_SECONDS = 600
LOOPING_SECONDS = 120  # a ready pod that has not yet lasted this long may just be between two crashes
STARTING_SECONDS = 60  # beyond its probes' delay, the time that a healthy pod may take to pull and start
HISTORY_SECONDS = 86_400  # dead pods are kept for months; one this old is not today's trouble

# Kubernetes draws generated suffixes from an alphabet without vowels.
_HASH = "[bcdfghjklmnpqrstvwxz2456789]"
_FINISHED = ("Completed", "Succeeded", "Terminating")
_HIDDEN_FROM_DESCRIBE = (
    *("node_affinity", "pod_rules", "scheduler", "scheduling_gates", "pull_secrets"),
    *("dns_policy", "nameservers", "host_network", "host_aliases", "complete"),
)


@dataclass(eq=False)
class App:
    """A workload with all that belongs to it, or a pod that has none."""

    name: str
    namespace: str
    live: Workload | None = None
    declared: Workload | None = None
    children: list[Workload] = field(default_factory=list)  # ReplicaSets or Jobs
    pods: list[Pod] = field(default_factory=list)

    @property
    def workload(self) -> Workload | None:
        return self.live or self.declared

    @property
    def reference(self) -> str:
        """As `kubectl` takes it."""
        if self.workload:
            return f"{self.workload.kind.lower()}/{self.name}"
        return f"pod/{self.pods[0].name}" if self.pods else f"deployment/{self.name}"

    @property
    def source(self) -> str:
        return next(one.source for one in (self.live, self.declared, *self.pods, *self.children) if one)

    @property
    def full_source(self) -> str:
        """Where the fields that `kubectl describe` leaves out were read."""
        shown = [(one.template, one.source) for one in (self.live, self.declared) if one]
        shown += [(pod.spec, pod.source) for pod in self.pods]
        return next((source for spec, source in shown if spec and spec.complete), self.source)

    @cached_property
    def spec(self) -> PodSpec:
        declared = self.declared.template if self.declared else None
        active = (child.template for child in self.children if child.desired)
        seen = (self.live.template if self.live else None, *active, *(pod.spec for pod in self.pods))
        return _completed(next(filter(None, seen), None), declared)

    def spec_of(self, pod: Pod) -> PodSpec:
        return _completed(pod.spec, self.spec)

    @cached_property
    def labels(self) -> Labels | None:
        templates = [one.pod_labels for one in (self.live, self.declared) if one]
        return next((one for one in (*(pod.labels for pod in self.pods), *templates) if one is not None), None)

    @cached_property
    def containers(self) -> list[Container]:
        return [container for container in self.spec.containers if not container.init]

    @cached_property
    def ports(self) -> list[Port]:
        return [port for container in self.spec.containers for port in container.ports]

    @property
    def is_job(self) -> bool:
        if self.workload:
            return self.workload.kind in ("Job", "CronJob")
        return any(pod.owner.startswith("Job/") for pod in self.pods)

    @cached_property
    def troubled(self) -> list[Pod]:
        """Its pods that are not ready or have just restarted, without those that have been replaced."""
        replaced = any(pod.ready or pod.status in ("Completed", "Succeeded") for pod in self.pods) and not self.short
        history = {
            pod.name for pod in self.pods if _is_dead(pod, self) and (replaced or (pod.age or 0) > HISTORY_SECONDS)
        }
        current = [pod for pod in self.pods if pod.status not in _FINISHED and (self.short or pod.name not in history)]
        found = [pod for pod in current if pod.ready is False or restarted_lately(pod)]
        return sorted(found, key=lambda pod: (not is_failing(pod), _is_dead(pod, self), pod.spec is None))

    @property
    def failing(self) -> bool:
        return any(map(is_failing, self.troubled))

    @property
    def down(self) -> bool:
        """Whether it should be serving, and has no pod that can."""
        return self.failing and not self.is_job and not any(pod.ready for pod in self.pods)

    @property
    def short(self) -> bool:
        """Whether fewer pods are ready than it wants."""
        live = self.live
        return bool(live and live.desired and live.ready is not None and live.ready < live.desired)


def restarted_lately(pod: Pod) -> bool:
    return pod.restarts > 0 and pod.restart_age is not None and pod.restart_age <= RECENT_SECONDS


def is_failing(pod: Pod) -> bool:
    looping = pod.restarts > 1 and pod.restart_age is not None and pod.restart_age <= LOOPING_SECONDS
    return pod.ready is False or looping


def _is_dead(pod: Pod, app: App) -> bool:
    """Whether it will never run again. A crashing pod shows `Error` too, but has restarted."""
    if pod.status in ("Evicted", "Failed", "ContainerStatusUnknown", "Shutdown") or pod.status.startswith("OutOf"):
        return True
    return pod.status in ("Error", "OOMKilled") and (app.is_job or pod.restarts == 0)


def _completed(seen: PodSpec | None, fuller: PodSpec | None) -> PodSpec:
    """Add to a described spec what `kubectl describe` leaves out."""
    if seen is None or fuller is None or seen.complete:
        return seen or fuller or PodSpec(complete=False)
    twins = {container.name: container for container in fuller.containers}
    containers = []
    for container in seen.containers:
        twin = twins.get(container.name, container)
        named = {port.number: port.name for port in twin.ports}
        ports = [port.model_copy(update={"name": port.name or named.get(port.number, "")}) for port in container.ports]
        containers.append(container.model_copy(update={"ports": tuple(ports), "security": twin.security}))
    # A description does not say which keys a volume takes from its ConfigMap or Secret.
    full = {(volume.name, *(one.name for one in volume.references)): volume for volume in fuller.volumes}
    volumes = [full.get((volume.name, *(one.name for one in volume.references)), volume) for volume in seen.volumes]
    hidden = {name: getattr(fuller, name) for name in _HIDDEN_FROM_DESCRIBE}
    return seen.model_copy(update=hidden | {"containers": tuple(containers), "volumes": tuple(volumes)})


def group_apps(cluster: Cluster) -> list[App]:
    apps: dict[tuple[str, str], App] = {}

    def app(namespace: str, name: str) -> App:
        return apps.setdefault((namespace, name), App(name, namespace))

    names: dict[str, set[str]] = defaultdict(set)
    for workload in (*cluster.live.workloads, *cluster.declared.workloads):
        names[workload.namespace].add(workload.name)
    parents = {(one.namespace, one.name): _parent(one, names[one.namespace]) for one in cluster.live.workloads}
    for workload in cluster.live.workloads:
        if parent := parents[workload.namespace, workload.name]:
            app(workload.namespace, parent).children.append(workload)
        else:
            app(workload.namespace, workload.name).live = workload
    for workload in cluster.declared.workloads:
        app(workload.namespace, workload.name).declared = workload
    for pod in cluster.live.pods:
        owner = _owner(pod, names[pod.namespace])
        app(pod.namespace, parents.get((pod.namespace, owner)) or owner).pods.append(pod)
    return list(apps.values())


def _parent(workload: Workload, names: set[str]) -> str | None:
    kind, _, owner = workload.owner.partition("/")
    if kind in ("Deployment", "CronJob", "Rollout"):
        return owner
    stem, _, suffix = workload.name.rpartition("-")
    if workload.kind == "ReplicaSet" and (stem in names or re.fullmatch(f"{_HASH}{{6,10}}", suffix)):
        return stem
    return stem if workload.kind == "Job" and re.fullmatch(r"\d{8,10}", suffix) else None


def _owner(pod: Pod, names: set[str]) -> str:
    kind, _, owner = pod.owner.partition("/")
    if kind == "Node":
        return pod.name.removesuffix(f"-{owner}")
    stem = owner or pod.name.rpartition("-")[0]
    if stem in names:
        return stem
    if owner:
        return re.sub(f"-(?:{_HASH}{{6,10}}|[0-9]{{8,10}})$", "", owner) if kind in ("ReplicaSet", "Job") else owner
    if stem.rpartition("-")[0] in names and re.search(r"\d", stem.rpartition("-")[2]):
        return stem.rpartition("-")[0]
    return re.sub(f"(?:-{_HASH}{{6,10}}|-[0-9]{{8,10}})?-{_HASH}{{5}}$|-[0-9]{{1,3}}$", "", pod.name) or pod.name
