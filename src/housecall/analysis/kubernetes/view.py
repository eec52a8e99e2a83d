"""A cluster with the indexes that examining it needs."""

from collections import defaultdict
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TypeVar

from housecall.analysis.kubernetes.apps import STARTING_SECONDS, App, group_apps
from housecall.analysis.kubernetes.notation import carries, letters
from housecall.core.cluster import Cluster, Event, Listing, Object, Pod, Service, Settings

AGE_SLACK = 1.5  # ages are rounded down, and read by separate commands
NEAR_NAME = 0.75  # how alike two names must be for one to pass as a slip for the other
T = TypeVar("T", bound=Object)
Key = tuple[str, str]  # namespace, name


def index(objects: Iterable[T]) -> dict[Key, T]:
    return {(one.namespace, one.name): one for one in objects}


class View:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.live, self.declared = cluster.live, cluster.declared
        self.apps = {(app.namespace, app.name): app for app in group_apps(cluster)}
        self.named: dict[str, list[App]] = defaultdict(list)
        for app in self.apps.values():
            self.named[app.name].append(app)
        self.app_of = {(app.namespace, pod.name): app for app in self.apps.values() for pod in app.pods}
        self.nodes = {node.name: node for node in self.live.nodes}
        self.pods_on: dict[str | None, list[Pod]] = defaultdict(list)
        for pod in self.live.pods:
            self.pods_on[pod.node].append(pod)
        self.endpoints = index(self.live.endpoints)
        self.claims = index(self.live.claims)
        self.declared_claims = index(self.declared.claims)
        self.declared_services = index(self.declared.services)
        self._live = {
            "Service": index(self.live.services).keys(),
            "ConfigMap": index(self.live.config_maps).keys(),
            "Secret": index(self.live.secrets).keys(),
            "ServiceAccount": index(self.live.service_accounts).keys(),
            "PersistentVolumeClaim": self.claims.keys(),
            "PersistentVolume": index(self.live.volumes).keys(),
            "StorageClass": index(self.live.storage_classes).keys(),
            "ResourceQuota": index(self.live.quotas).keys(),
            "Node": index(self.live.nodes).keys(),
        }
        self.services = {
            key: service for key, service in self.declared_services.items() if not self.lacks("Service", *key)
        } | {key: self._completed(service) for key, service in index(self.live.services).items()}
        self.services_by_letters = {(namespace, letters(name)): one for (namespace, name), one in self.services.items()}
        self._alike: dict[Key, list[str]] = {}
        self._settings = {
            "ConfigMap": (index(self.live.config_maps), index(self.declared.config_maps)),
            "Secret": (index(self.live.secrets), index(self.declared.secrets)),
        }
        self._events: dict[tuple[str, str, str], list[Event]] = defaultdict(list)
        for event in reversed(self.live.events):
            self._events[event.kind, "" if event.kind == "Node" else event.namespace, event.name].append(event)
        self._labelled: dict[tuple[str, str, str], dict[App, None]] = defaultdict(dict)
        for app in self.apps.values():
            for labels in (app.labels, *(pod.labels for pod in app.pods)):
                for key, value in (labels or {}).items():
                    self._labelled[app.namespace, key, value][app] = None
        self.services_of: dict[App, list[Service]] = defaultdict(list)
        for service in self.services.values():
            for app in self.behind(service):
                self.services_of[app].append(service)

    def meant_by(self, name: str, namespace: str | None) -> App | None:
        """Whose a log or a series is, since those name no namespace. None if nothing tells namesakes apart."""
        if own := self.apps.get((namespace or "", name)):
            return own
        running = [app for app in self.named[name] if app.pods] or self.named[name]
        likely = [app for app in running if app.failing] or running
        return likely[0] if len(likely) == 1 else None

    def lacks(self, kind: str, namespace: str, name: str) -> Listing | None:
        """The listing that proves an object absent. Without one, nobody looked."""
        return None if self.has(kind, namespace, name) else self.cluster.listing(kind, namespace)

    def has(self, kind: str, namespace: str, name: str) -> bool:
        return (namespace, name) in self._live[kind]

    def settings(self, kind: str, namespace: str, name: str) -> Settings | None:
        """A ConfigMap or Secret as it is live, with the manifest's values where the live ones were not shown."""
        live, declared = (known.get((namespace, name)) for known in self._settings[kind])
        if live and declared and not live.values:
            values = {key: value for key, value in declared.values.items() if live.keys is None or key in live.keys}
            return live.model_copy(update={"values": values, "source": declared.source if values else live.source})
        return live or declared

    def events(self, kind: str, namespace: str, name: str) -> list[Event]:
        """Newest first."""
        return sorted(self._events.get((kind, namespace, name), ()), key=lambda event: event.age or 0)

    def warnings(self, pod: Pod, *reasons: str) -> list[Event]:
        """Newest first, without those of an earlier pod of the same name."""
        oldest = float("inf") if pod.age is None else pod.age * AGE_SLACK + STARTING_SECONDS
        return [
            event
            for event in self.events("Pod", pod.namespace, pod.name)
            if event.warning and (event.age or 0) <= oldest and (not reasons or event.reason in reasons)
        ]

    def services_like(self, namespace: str, name: str) -> list[str]:
        if (namespace, name) not in self._alike:
            others = [other for where, other in self.services if where == namespace]
            self._alike[namespace, name] = get_close_matches(name, others, cutoff=NEAR_NAME)
        return self._alike[namespace, name]

    def labelled(self, namespace: str, key: str, value: str) -> list[App]:
        return list(self._labelled.get((namespace, key, value), ()))

    def behind(self, service: Service) -> list[App]:
        """The workloads that a Service's selector picks."""
        wanted = service.selector or {}
        fewest = min((self.labelled(service.namespace, *pair) for pair in wanted.items()), key=len, default=[])
        return [
            app for app in fewest if any(carries(one, wanted) for one in (app.labels, *(p.labels for p in app.pods)))
        ]

    def owner(self, service: Service) -> App | None:
        """The workload that a Service is for, even when its selector is wrong."""
        behind = self.behind(service)
        namesake = self.apps.get((service.namespace, service.name))
        if namesake and (namesake in behind or not behind or not self.services_of.get(namesake)):
            return namesake
        if behind:
            return behind[0]
        # Of the workloads that share a label with the selector, only one that stands out.
        for pair in (service.selector or {}).items():
            if len(sharing := self.labelled(service.namespace, *pair)) == 1:
                return sharing[0]
        stem = service.name.rpartition("-")[0]
        return self.apps.get((service.namespace, stem))

    def _completed(self, service: Service) -> Service:
        declared = self.declared_services.get((service.namespace, service.name))
        if declared is None:
            return service
        twins = {(port.port, port.protocol): port for port in declared.ports}
        ports = tuple(port if port.target else twins.get((port.port, port.protocol), port) for port in service.ports)
        selector = declared.selector if service.selector is None else service.selector
        return service.model_copy(update={"ports": ports, "selector": selector})
