"""`kubernetes.state`: the lists of the API as one typed cluster."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC

from housecall.core.cluster import Cluster, Endpoints, Listing, Object, Objects, Pod, PodSpec
from housecall.core.report import Outcome
from housecall.signals.answer import Answer
from housecall.signals.kubernetes.credentials import Scrubber
from housecall.signals.kubernetes.pod_records import pod_spec
from housecall.signals.kubernetes.records import Context, build_objects
from housecall.signals.kubernetes.tree import Tree
from housecall.signals.live.kubernetes.credentials import credentials_seen
from housecall.signals.live.kubernetes.inventory import Inventory, Stock
from housecall.signals.live.kubernetes.items import Item, thinned
from housecall.signals.live.kubernetes.kubectl import Kubectl
from housecall.signals.live.kubernetes.resources import RESOURCES, WORKLOADS
from housecall.signals.live.source import Query

KINDS = tuple(kind for kind in RESOURCES if kind not in ("ControllerRevision", "Namespace"))
_SERVICE_LABEL = "kubernetes.io/service-name"
# What lies outside a namespace and can break it: DNS, the network's pods, and the nodes' events.
_SURROUNDINGS = (
    ("Pod", "kube-system", ""),
    ("Deployment", "kube-system", ""),
    ("Event", "default", "involvedObject.kind=Node"),
)


async def read_state(inventory: Inventory, kubectl: Kubectl, query: Query) -> Answer:
    stock = await inventory.stock(query.namespace, KINDS)
    scope, inhabited = stock.scope, bool(stock.of("Pod", *WORKLOADS))
    # These were not asked for, so to be denied them is no loss.
    outside = [each for each in _SURROUNDINGS if inhabited and not {None, each[1]} & {*scope.namespaces}]
    around = Stock(scope, (*stock.lists, *await asyncio.gather(*(inventory.listed(*each) for each in outside))))
    secrets = await asyncio.to_thread(credentials_seen, around)
    listings = tuple(
        Listing(kind=one.resource.kind, namespace=one.namespace, source=kubectl.lists(one.resource, one.namespace))
        for one in stock.lists
        if one.whole and one.resource.kind != "ReplicaSet"  # idle ones are left out below
    )
    live = await asyncio.to_thread(_objects, around, kubectl, Context(Scrubber(secrets), query.now))
    losses = stock.losses(*KINDS)
    outcome: Outcome = "partial" if losses else "data" if inhabited else "empty"
    lack = [] if inhabited or losses else [f"{inventory.api.place} has no workload or pod in {scope}."]
    context = f", in context {name}" if (name := inventory.api.access.context) else ""
    everything = ",".join(RESOURCES[kind].plural for kind in KINDS)
    return Answer(
        outcome,
        cluster=Cluster(observed_at=query.now, read_at=query.now, live=live, listings=listings) if inhabited else None,
        detail=" ".join([*losses, *lack, f"As of {query.now.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC{context}."]),
        query="; ".join(kubectl.command(one, "get", everything, *["-A"] * (not one)) for one in scope.namespaces),
        secrets=secrets,
    )


def _objects(stock: Stock, kubectl: Kubectl, context: Context) -> Objects:
    items = [*stock.of(*(kind for kind in KINDS if kind != "ReplicaSet")), *_telling_replica_sets(stock)]
    sources = [kubectl.shows(item) for item in items]
    users = {(item.namespace, id(item.pod_spec.value)): item for item in items}.values()
    used = {(item.namespace, name) for item in users for name in config_maps_of(item.pod_spec)}
    built = build_objects(zip((_as_kept(item, used) for item in items), sources, strict=True), context)
    by_source = dict(zip(sources, items, strict=True))
    specs: dict[int, PodSpec | None] = {}

    def completed(record: Object) -> Object:
        item = by_source[record.source]
        update: dict[str, object] = {"created_at": item.created, "changed_at": item.changed}
        if isinstance(record, Pod):
            if (shared := id(item.pod_spec.value)) not in specs:
                specs[shared] = pod_spec(item.pod_spec, context.scrub)
            update["spec"] = specs[shared]
        return record.model_copy(update=update)

    groups = {group: tuple(map(completed, records)) for group, records in built if group != "events"}
    return built.model_copy(update=groups | {"endpoints": tuple(_endpoints(stock, kubectl))})


def _as_kept(item: Item, used: Collection[tuple[str, str]]) -> Tree:
    """A ConfigMap that no pod reads explains nothing, so its values are better not stored."""
    if item.kind != "ConfigMap" or (item.namespace, item.name) in used:
        return item.tree
    return Tree({"kind": item.kind, "metadata": item.tree["metadata"].value, **thinned(item.tree, 0)})


def _telling_replica_sets(stock: Stock) -> list[Item]:
    """Those with pods, and those that show since when a Deployment has had its present template."""
    templates = {(one.namespace, one.name): one.pod_spec.value for one in stock.of("Deployment")}
    return [
        one
        for one in stock.of("ReplicaSet")
        if one.tree["spec.replicas"].number
        or one.tree["status.replicas"].number
        or one.pod_spec.value == templates.get((one.namespace, one.owner[1]))
    ]


def config_maps_of(spec: Tree) -> set[str]:
    containers = [*spec["containers"].items, *spec["initContainers"].items]
    volumes = [one for volume in spec["volumes"].items for one in (volume, *volume["projected.sources"].items)]
    names = [one["configMap.name"] for one in volumes]
    names += [one["configMapRef.name"] for container in containers for one in container["envFrom"].items]
    names += [one["valueFrom.configMapKeyRef.name"] for container in containers for one in container["env"].items]
    return {name.text for name in names if name}


def _endpoints(stock: Stock, kubectl: Kubectl) -> Iterator[Endpoints]:
    """A Service may have many slices, so only a whole list can show that it has no endpoint."""
    slices: dict[tuple[str, str], list[Tree]] = defaultdict(list)
    for listed in stock.lists:
        for item in listed.items if listed.resource.kind == "EndpointSlice" and listed.whole else ():
            if service := item.tree["metadata.labels"].mapping.get(_SERVICE_LABEL):
                slices[item.namespace, service].append(item.tree)
    for (namespace, service), parts in slices.items():
        ports = {port for part in parts for one in part["ports"].items if (port := one["port"].number)}
        source = kubectl.command(namespace, "get", "endpointslices", "-l", f"{_SERVICE_LABEL}={service}")
        yield Endpoints(name=service, namespace=namespace, ready=_ready(parts), ports=(*sorted(ports),), source=source)


def _ready(slices: Sequence[Tree]) -> tuple[str, ...]:
    """An endpoint that does not say is ready."""
    ready = [one for part in slices for one in part["endpoints"].items if one["conditions.ready"].text != "false"]
    return tuple(sorted({address for one in ready for address in one["addresses"].texts}))
