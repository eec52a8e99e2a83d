"""Kubernetes state, typed. It is stored with each run, so a new field needs a default and none may go.

Sources differ in how much they show. Where that matters, None means "not shown" and an empty value means "none".
No record here holds a credential.
"""

from typing import Literal

from pydantic import AwareDatetime

from housecall.core.records import Record

Labels = dict[str, str]
Quantities = dict[str, str]  # resource name to amount, as Kubernetes writes it: {"cpu": "250m"}


class Requirement(Record):
    key: str
    operator: str = "In"  # In, NotIn, Exists, DoesNotExist, Gt or Lt
    values: tuple[str, ...] = ()


Selector = tuple[Requirement, ...]  # all must hold, so an empty one selects everything


class Object(Record):
    name: str
    namespace: str = ""  # empty for kinds that have none
    labels: Labels | None = None
    source: str = ""  # the command line or file that told most about it
    # Only the API gives these. `changed_at` is a time since which its spec, data and labels have stood as they are.
    created_at: AwareDatetime | None = None
    changed_at: AwareDatetime | None = None


class Condition(Record):
    type: str
    status: str = ""
    reason: str = ""
    message: str = ""
    changed_at: AwareDatetime | None = None


class Reference(Record):
    """A pod's use of a ConfigMap, Secret or PersistentVolumeClaim."""

    kind: str
    name: str
    keys: tuple[str, ...] = ()  # none: the whole object
    optional: bool = False
    prefix: str = ""  # of the variables that `envFrom` makes


class Variable(Record):
    name: str
    value: str | None = None  # None when it comes from elsewhere, or is a credential
    reference: Reference | None = None


class Port(Record):
    number: int
    name: str = ""
    protocol: str = "TCP"
    host_port: int = 0


class Probe(Record):
    """The defaults are those of Kubernetes."""

    type: Literal["startup", "liveness", "readiness"]
    protocol: str = ""  # http, https, tcp, grpc or exec
    port: str = ""  # a number or a name
    target: str = ""  # the path, the gRPC service or the command
    delay: int = 0
    timeout: int = 1
    period: int = 10
    failures: int = 3


class Mount(Record):
    path: str
    volume: str = ""
    read_only: bool = False
    sub_path: str = ""


class Security(Record):
    """A container's security context, with what it inherits from the pod's."""

    user: int | None = None
    fs_group: int | None = None
    non_root: bool = False
    read_only_root: bool = False


class Container(Record):
    name: str
    image: str = ""
    init: bool = False
    command: str = ""  # with its arguments
    ports: tuple[Port, ...] = ()
    variables: tuple[Variable, ...] = ()
    variables_from: tuple[Reference, ...] = ()
    requests: Quantities = {}
    limits: Quantities = {}
    probes: tuple[Probe, ...] = ()
    mounts: tuple[Mount, ...] = ()
    security: Security = Security()


class PodVolume(Record):
    name: str
    type: str = ""  # its field in the API, such as hostPath
    references: tuple[Reference, ...] = ()


class Taint(Record):
    key: str
    value: str = ""
    effect: str = ""


class Toleration(Record):
    key: str = ""
    value: str | None = None  # None tolerates any value
    effect: str = ""


class PodRule(Record):
    """A hard rule about where a pod may run relative to other pods."""

    type: Literal["affinity", "anti-affinity", "spread"]
    selector: Selector = ()
    topology: str = ""


class PodSpec(Record):
    containers: tuple[Container, ...] = ()
    volumes: tuple[PodVolume, ...] = ()
    service_account: str = ""
    node_selector: Labels = {}
    tolerations: tuple[Toleration, ...] = ()
    # `kubectl describe` shows none of what follows, nor security contexts and port names. Its specs are not complete.
    complete: bool = True
    node_name: str = ""
    node_affinity: tuple[Selector, ...] = ()  # required terms, of which one must hold
    pod_rules: tuple[PodRule, ...] = ()
    scheduler: str = ""
    scheduling_gates: tuple[str, ...] = ()
    pull_secrets: tuple[str, ...] = ()
    dns_policy: str = ""
    nameservers: tuple[str, ...] = ()
    host_network: bool = False
    host_aliases: dict[str, str] = {}  # name to address


class Run(Record):
    """One state of a container."""

    state: Literal["waiting", "running", "terminated"]
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    started_at: AwareDatetime | None = None
    finished_at: AwareDatetime | None = None


class ContainerStatus(Record):
    name: str
    init: bool = False
    ready: bool = False
    restarts: int = 0
    current: Run | None = None
    previous: Run | None = None


class Pod(Object):
    owner: str = ""  # Kind/name
    spec: PodSpec | None = None
    node: str | None = None  # empty until it is scheduled
    ip: str = ""
    status: str = ""  # the STATUS column where one was printed, else the reason or phase
    message: str = ""
    ready: bool | None = None
    restarts: int = 0
    restart_age: float | None = None  # seconds since the last restart
    age: float | None = None
    containers: tuple[ContainerStatus, ...] = ()
    conditions: tuple[Condition, ...] = ()


class Workload(Object):
    """A Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job or CronJob."""

    kind: str = "Deployment"
    owner: str = ""
    desired: int | None = None
    current: int | None = None
    ready: int | None = None
    paused: bool = False
    selector: Selector | None = None
    pod_labels: Labels | None = None
    template: PodSpec | None = None
    conditions: tuple[Condition, ...] = ()


class Autoscaler(Object):
    target: str = ""  # the workload's name
    maximum: int | None = None
    current: int | None = None
    conditions: tuple[Condition, ...] = ()


class ServicePort(Record):
    port: int
    name: str = ""
    target: str = ""  # a number or a name; empty when not shown
    protocol: str = "TCP"


class Service(Object):
    type: str = "ClusterIP"
    cluster_ip: str = ""  # "None" when headless
    external_name: str = ""
    selector: Labels | None = None
    ports: tuple[ServicePort, ...] = ()


class Endpoints(Object):
    """Where a Service sends traffic now. It has the Service's name."""

    ready: tuple[str, ...] = ()
    ports: tuple[int, ...] = ()


class Route(Record):
    host: str = ""
    path: str = ""
    service: str = ""
    port: str = ""


class Ingress(Object):
    routes: tuple[Route, ...] = ()
    tls_secrets: tuple[str, ...] = ()


class Peer(Record):
    pods: Selector | None = None
    namespaces: Selector | None = None  # None: the policy's own
    cidr: str = ""


class TrafficRule(Record):
    peers: tuple[Peer, ...] = ()  # none: anyone
    ports: tuple[str, ...] = ()  # numbers, names or ranges such as 8000-9000; none: all
    protocols: tuple[str, ...] = ()  # of those ports; none: all


class NetworkPolicy(Object):
    selector: Selector = ()
    ingress: tuple[TrafficRule, ...] | None = None  # None leaves that direction open; no rules close it
    egress: tuple[TrafficRule, ...] | None = None


class Node(Object):
    addresses: tuple[str, ...] = ()
    control_plane: bool = False
    cordoned: bool = False
    taints: tuple[Taint, ...] = ()
    allocatable: Quantities = {}
    requested: Quantities = {}  # by all its pods; only `kubectl describe` shows this
    conditions: tuple[Condition, ...] = ()


class HostService(Record):
    """A systemd unit on a node."""

    host: str
    unit: str
    state: str = ""  # active, inactive, failed, activating...
    detail: str = ""  # dead, running, auto-restart, Result: exit-code...
    enabled: bool = True
    age: float | None = None  # seconds in this state
    last_line: str = ""  # of its journal, an error for preference
    source: str = ""


class Storage(Object):
    """What a claim and a volume must agree on."""

    phase: str = ""
    size: str = ""
    access_modes: tuple[str, ...] = ()
    storage_class: str | None = None
    volume_mode: str = ""


class Claim(Storage):
    volume: str = ""
    selector: Selector = ()


class Volume(Storage):
    claim: str = ""  # namespace/name
    node_affinity: tuple[Selector, ...] = ()


class StorageClass(Object):
    provisioner: str = ""
    waits_for_pod: bool = False


class Quota(Object):
    hard: Quantities = {}
    used: Quantities = {}


class Limit(Record):
    type: str = "Container"
    minimum: Quantities = {}
    maximum: Quantities = {}


class LimitRange(Object):
    limits: tuple[Limit, ...] = ()


class Settings(Object):
    """A ConfigMap or a Secret. Of a Secret's values, only hosts and ports are kept."""

    keys: tuple[str, ...] | None = None
    values: dict[str, str] = {}


class Event(Record):
    kind: str  # of the object that it is about
    name: str
    namespace: str = ""
    warning: bool = False
    reason: str = ""
    message: str = ""
    count: int = 1
    age: float | None = None  # seconds since it was last seen
    first_age: float | None = None
    source: str = ""


class Objects(Record):
    workloads: tuple[Workload, ...] = ()
    pods: tuple[Pod, ...] = ()
    autoscalers: tuple[Autoscaler, ...] = ()
    services: tuple[Service, ...] = ()
    endpoints: tuple[Endpoints, ...] = ()
    ingresses: tuple[Ingress, ...] = ()
    network_policies: tuple[NetworkPolicy, ...] = ()
    nodes: tuple[Node, ...] = ()
    claims: tuple[Claim, ...] = ()
    volumes: tuple[Volume, ...] = ()
    storage_classes: tuple[StorageClass, ...] = ()
    quotas: tuple[Quota, ...] = ()
    limit_ranges: tuple[LimitRange, ...] = ()
    config_maps: tuple[Settings, ...] = ()
    secrets: tuple[Settings, ...] = ()
    service_accounts: tuple[Object, ...] = ()
    events: tuple[Event, ...] = ()


class Listing(Record):
    """A promise that every live object of a kind is here. Only this lets analysis say that one does not exist."""

    kind: str
    namespace: str | None = None  # None: all of them
    source: str = ""


class Cluster(Record):
    """What is known of one cluster at one moment."""

    version: Literal[1] = 1
    observed_at: AwareDatetime | None = None  # the latest node heartbeat or event
    read_at: AwareDatetime | None = None  # set when it came from the API, and so may be from long after the event
    live: Objects = Objects()
    declared: Objects = Objects()  # manifests as they were applied
    host_services: tuple[HostService, ...] = ()
    listings: tuple[Listing, ...] = ()

    def listing(self, kind: str, namespace: str = "") -> Listing | None:
        return next((one for one in self.listings if one.kind == kind and one.namespace in (None, namespace)), None)
