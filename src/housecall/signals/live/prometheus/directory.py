"""Give the subject of a series the name that it has in every other source."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from housecall.core.promql import any_of, literal_pattern, quote
from housecall.signals.labels import AFTER_WORKLOAD, POD_LABELS, is_exporter, name_in, split_pod
from housecall.signals.live.prometheus import views
from housecall.signals.live.prometheus.api import Labels
from housecall.signals.live.prometheus.census import Census
from housecall.signals.live.prometheus.settings import PrometheusSettings
from housecall.signals.live.prometheus.views import CLAIM, POD_TEMPLATE, POD_WORKLOAD, View, first, value

_HOSTS, _NODES, _CLAIMS = "node_uname_info", "kube_node_info", "kube_pod_spec_volumes_persistentvolumeclaims_info"
LISTINGS = (_HOSTS, _NODES, _CLAIMS)  # metrics that are read only for the names in their labels
# The Prometheus operator fills `service` from the Service that it scrapes through.
_SCRAPE_SERVICES = ("-metrics", "-headless", "-svc")
_ADDRESS = re.compile(r"(?:[\w+.-]+:///?)?(?:[^/@]*@)?(\[[^\]]*\]|[^/:?]*)")


@dataclass(frozen=True)
class Place:
    component: str
    label: str  # the one that names it
    value: str  # that label's; for a pod, its workload's name


class Directory:
    def __init__(self, census: Census, settings: PrometheusSettings) -> None:
        def listed(name: str) -> list[Labels]:
            return [group.labels for group in census.groups.get(name, ())]

        nodes = {each.get("internal_ip", ""): value(each, views.NODES) for each in listed(_NODES)}
        short = {value(each, views.NODES).partition(".")[0]: value(each, views.NODES) for each in listed(_NODES)}
        self._nodes = short | nodes
        self._hosts = {each.get("instance", ""): each.get("nodename", "") for each in listed(_HOSTS)}
        self._node_targets = {(each.get("job", ""), each.get("instance", "")) for each in listed(_HOSTS)}
        self._claims = {_claim(each): split_pod(value(each, POD_LABELS))[0] for each in listed(_CLAIMS)}
        self._versions: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._aliases: dict[str, set[str]] = defaultdict(set)
        self._services: set[str] = set()
        for name in census.groups.keys() - set(LISTINGS):
            view = views.view_of(name).under(settings)
            for labels in listed(name):
                if labels.get("reporter") != "source" and (place := self.place(labels, view)):
                    self._learn(place.component, labels, view, serves="client" not in name)

    def place(self, labels: Labels, view: View) -> Place | None:
        """None for what an exporter says of itself."""
        if "job" in view.service and (labels.get("job", ""), labels.get("instance", "")) in self._node_targets:
            return self._node(labels, first(labels, views.NODE.service) or "instance") if view.of_targets else None
        workload = labels.get(POD_WORKLOAD) or split_pod(value(labels, POD_LABELS))[0]
        scraped_from_exporter = False
        for label in view.service:
            text = labels.get(label) or (workload if label == "pod" and POD_WORKLOAD in labels else "")
            if text in ("", "unknown") or (workload and text.removeprefix(workload) in _SCRAPE_SERVICES):
                continue
            if scraped_from_exporter and "job" in view.service and label in (*views.NODES, "instance"):
                return self._node(labels, label) if view.of_targets and label != "instance" else None
            if label in views.NODES or (label == "instance" and not view.instance):
                return self._node(labels, label)
            name = split_pod(text)[0] if label in POD_LABELS and label in labels else self._name(labels, label, text)
            # Every container is somebody's, even an exporter's.
            if not is_exporter(name) or (label in POD_LABELS and view.of_pods):
                return Place(name, label, name if label in POD_LABELS else text)
            scraped_from_exporter = True
        return None

    def callee(self, labels: Labels, view: View) -> str:
        label = first(labels, view.callee)
        if label is None or labels[label] in self._services:
            return labels.get(label or "", "")
        host = labels[label] if label in views.INTERFACES else host_of(labels[label])
        head = host.partition(".")[0]
        if label not in views.INTERFACES and (re.search(r"\.svc(\.|$)", host) or self._is_local(host)):
            return head
        aliases = (host, _plain(host.rpartition(".")[2] if label in views.INTERFACES else host))
        return next((min(found) for alias in aliases if len(found := self._aliases.get(alias, set())) == 1), host)

    def version(self, labels: Labels) -> str:
        """Of a pod whose series does not say: what its other series say, or else the hash in its name."""
        pod = value(labels, POD_LABELS)
        workload, template = split_pod(pod) if pod else (labels.get(POD_WORKLOAD, ""), labels.get(POD_TEMPLATE, ""))
        known = self._versions.get((workload, template or pod), set())
        return min(known) if len(known) == 1 else template

    def _learn(self, component: str, labels: Labels, view: View, serves: bool) -> None:
        if component not in self._services:
            self._services.add(component)
            self._aliases[_plain(component)].add(component)
        if (pod := value(labels, POD_LABELS)) and (version := value(labels, view.version)):
            workload, template = split_pod(pod)
            self._versions[workload, template or pod].add(version)
        if "job" in view.service and "instance" in labels:
            self._aliases[host_of(labels["instance"])].add(component)
        if serves and (interface := value(labels, views.INTERFACES)):
            self._aliases[interface].add(component)

    def _is_local(self, host: str) -> bool:
        """`cart.shop` is the service cart. `cart.example.com` may be anybody's."""
        return host.count(".") <= 1 and host.partition(".")[0] in self._services

    def _name(self, labels: Labels, label: str, text: str) -> str:
        if label == CLAIM:
            return self._claims.get(_claim(labels)) or f"namespace/{value(labels, views.NAMESPACES) or 'default'}"
        if label in views.NAMESPACES:
            return f"namespace/{text}"
        if label == "instance":
            return host_of(text)
        return text if label in POD_LABELS else name_in(label, text)

    def _node(self, labels: Labels, label: str) -> Place:
        name = text = labels[label]
        if label == "instance":
            name = self._hosts.get(text) or host_of(text)
            name = self._nodes.get(host_of(text)) or self._nodes.get(name.partition(".")[0]) or name
        return Place(f"node/{name}", label, text)


def matchers_for(places: Iterable[Place]) -> list[str]:
    """One for each label by which some of the places are named."""
    values: dict[str, set[str]] = defaultdict(set)
    for place in places:
        values[place.label].add(place.value)
    return [_matcher(label, sorted(texts)) for label, texts in sorted(values.items())]


def _matcher(label: str, texts: list[str]) -> str:
    if label in POD_LABELS:
        return f"{label}=~{quote('(' + '|'.join(map(literal_pattern, texts)) + ')' + AFTER_WORKLOAD)}"
    return f"{label}={quote(texts[0])}" if len(texts) == 1 else f"{label}=~{any_of(texts)}"


def host_of(address: str) -> str:
    found = _ADDRESS.match(address)
    return (found and found[1]) or address


def _claim(labels: Labels) -> tuple[str, str]:
    return value(labels, views.NAMESPACES), labels.get(CLAIM, "")


def _plain(name: str) -> str:
    """CartService, cart-service and cart are alike."""
    return re.sub(r"[\W_]", "", name.lower()).removesuffix("service")
