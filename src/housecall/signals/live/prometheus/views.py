"""What each convention calls a service, an instance, a version and so on. Every list is best first."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from housecall.signals.labels import NAMING_LABELS, POD_LABELS, WORKLOAD_LABELS
from housecall.signals.live.prometheus.api import Labels
from housecall.signals.live.prometheus.settings import PrometheusSettings

# Where pods are summed, the server is asked to put the parts of their names in these.
POD_WORKLOAD, POD_TEMPLATE = "pod_workload", "pod_template"

NAMESPACES = ("exported_namespace", "k8s_namespace_name", "namespace", "kubernetes_namespace")
NODES = ("exported_node", "node", "kubernetes_node", "k8s_node_name", "nodename")
CLAIM = "persistentvolumeclaim"
ROUTES = ("route", "http_route", "handler", "uri", "path", "grpc_method", "rpc_method", "span_name", "operation")
INTERFACES = ("grpc_service", "rpc_service")  # a callee, by the name of what it serves
CALLEES = (
    *("callee", "peer_service", "target_service", "upstream", "dependency", "destination", "target"),
    *("server_address", "net_peer_name", "client_name", "clientName", "http_host", "host"),
    *INTERFACES,
)
_INSTANCES = (*POD_LABELS, "service_instance_id", "exported_instance", "instance")
_VERSIONS = ("version", "service_version", "app_kubernetes_io_version", "app_version")
_DOCKER = ("container_label_com_docker_compose_service", "container_label_com_docker_swarm_service_name", "name")


@dataclass(frozen=True)
class View:
    """One way to read a family's labels."""

    service: tuple[str, ...]
    instance: tuple[str, ...] = _INSTANCES
    version: tuple[str, ...] = _VERSIONS
    namespace: tuple[str, ...] = NAMESPACES
    callee: tuple[str, ...] = ()
    callee_version: tuple[str, ...] = ()
    of_pods: bool = False  # whether `pod` is the subject, and never the pod that was scraped
    of_targets: bool = False  # whether what a node's exporter says of itself is about the node
    settable: bool = True  # whether `service_label` applies

    @property
    def labels(self) -> tuple[str, ...]:
        return (*self.service, *self.instance, *self.version, *self.namespace, *self.callee, *self.callee_version)

    def under(self, settings: PrometheusSettings) -> "View":
        service = [settings.service_label] if settings.service_label and self.settable else []
        version = [settings.version_label] if settings.version_label else []
        return replace(self, service=(*service, *self.service), version=(*version, *self.version))


APPLICATION = View((*NAMING_LABELS, *NODES, "instance"))
TARGET = replace(APPLICATION, of_targets=True)
CLIENT = replace(APPLICATION, callee=CALLEES)
# The rest are reported by an exporter, whose own labels say nothing of the subject.
CONTAINER = View((*POD_LABELS, *_DOCKER), (*POD_LABELS, "name"), (), of_pods=True)
OBJECT = View((*WORKLOAD_LABELS, "horizontalpodautoscaler", CLAIM, *POD_LABELS, *NAMESPACES), POD_LABELS, ())
POD = View(POD_LABELS, POD_LABELS, (), of_pods=True)
VOLUME = View((CLAIM,), (), (), settable=False)
NODE = View((*NODES, "instance"), (), (), (), settable=False)

MESH_SERVER = View(
    ("destination_workload", "destination_service_name"),
    version=("destination_version", "destination_canonical_revision"),
    namespace=("destination_workload_namespace", *NAMESPACES),
    settable=False,
)
MESH_CLIENT = View(
    ("source_workload",),
    version=("source_version", "source_canonical_revision"),
    namespace=("source_workload_namespace", *NAMESPACES),
    callee=MESH_SERVER.service,
    callee_version=MESH_SERVER.version,
    settable=False,
)
SERVICE_GRAPH = View(("client",), (), (), (), ("server",), settable=False)

EVERY = (APPLICATION, CLIENT, CONTAINER, OBJECT, VOLUME, NODE, MESH_SERVER, MESH_CLIENT, SERVICE_GRAPH)

_BY_PREFIX = (
    (("node_", "kube_node_", "machine_"), NODE),
    (("container_",), CONTAINER),
    (("kubelet_volume_",), VOLUME),
    (("kube_pod_",), POD),
    (("kube_",), OBJECT),
    (("istio_",), MESH_SERVER),
)


def view_of(name: str) -> View:
    if name == "up":
        return TARGET
    # A colon marks a recording rule, whose prefix is the labels that it keeps.
    return next((view for starts, view in _BY_PREFIX if name.startswith(starts) and ":" not in name), APPLICATION)


def first(labels: Labels, names: Iterable[str]) -> str | None:
    """The first of the names that has a value. Istio writes "unknown" for none."""
    for name in names:  # a large estate comes here 100,000 times, and a generator is slower
        if name in labels and labels[name] != "unknown":
            return name
    return None


def value(labels: Labels, names: Iterable[str]) -> str:
    return labels.get(first(labels, names) or "", "")
