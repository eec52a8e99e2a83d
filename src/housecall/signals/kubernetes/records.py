"""Objects, from the API's shape to records."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from housecall.core import cluster
from housecall.signals.kubernetes.credentials import Scrubber, place_in, secret_values
from housecall.signals.kubernetes.pod_records import container_statuses, pod_spec, selector
from housecall.signals.kubernetes.tree import PRINTED, Json, Tree


@dataclass(frozen=True)
class Context:
    scrub: Scrubber
    now: datetime | None

    def age(self, printed: Tree, moment: datetime | None) -> float | None:
        if printed.number is None and moment and self.now:
            return max((self.now - moment).total_seconds(), 0.0)
        return printed.number


def build_objects(documents: Iterable[tuple[Tree, str]], context: Context) -> cluster.Objects:
    """Each document comes with its source. Kinds that analysis has no use for are left out."""
    groups: dict[str, list[Json]] = defaultdict(list)
    for tree, source in documents:
        if tree["kind"].text not in _BUILDERS:
            continue
        group, build = _BUILDERS[tree["kind"].text]
        fields = {"name": tree["metadata.name"].text, "namespace": tree["metadata.namespace"].text, "source": source}
        if group != "events":
            fields |= _if_shown(tree, labels=tree["metadata.labels"])
        groups[group].append(fields | build(tree, context))
    return cluster.Objects.model_validate(groups)


def last_seen(event: Tree) -> datetime | None:
    if event[PRINTED]:
        return None  # kubectl prints ages, not times
    fields = ("series.lastObservedTime", "lastTimestamp", "deprecatedLastTimestamp", "eventTime")
    return next((moment for field in fields if (moment := event[field].time)), None)


def _if_shown(document: Tree, **fields: Tree) -> Json:
    """The API leaves out what is empty, whereas a table leaves out what it was not asked for."""
    return {name: tree.mapping for name, tree in fields.items() if tree or not document[PRINTED]}


def _conditions(tree: Tree, context: Context) -> tuple[cluster.Condition, ...]:
    return tuple(
        cluster.Condition(
            type=one["type"].text,
            status=one["status"].text,
            reason=one["reason"].text,
            message=context.scrub.message(one["message"].text),
            changed_at=one["lastTransitionTime"].time,
        )
        for one in tree["status.conditions"].items
    )


def _owner(tree: Tree) -> str:
    owners = sorted(tree["metadata.ownerReferences"].items, key=lambda one: not one["controller"].flag)
    return f"{owners[0]['kind'].text}/{owners[0]['name'].text}" if owners else ""


def _pod(tree: Tree, context: Context) -> Json:
    printed, status = tree[PRINTED], tree["status"]
    containers = container_statuses(status, context.scrub)
    conditions = _conditions(tree, context)
    ended = [one.previous.finished_at for one in containers if one.previous and one.previous.finished_at]
    waiting = [one.current.reason for one in containers if one.current and one.current.state == "waiting"]
    terminating = "Terminating" if tree["metadata.deletionTimestamp"] else ""
    shown = (printed["status"].text, terminating, status["reason"].text, *waiting, status["phase"].text)
    readiness = [one.status == "True" for one in conditions if one.type == "Ready"]
    readiness += [printed["ready"].flag] if printed["ready"] else []
    readiness += [all(one.ready for one in containers if not one.init)] if containers else []
    readiness += [False] if status["phase"].text in ("Pending", "Failed") else []
    return {
        "owner": _owner(tree),
        "spec": pod_spec(tree["spec"], context.scrub),
        "node": tree["spec.nodeName"].text if tree["spec.nodeName"] or not printed else None,
        "ip": status["podIP"].text,
        "status": next(filter(None, shown), ""),
        "message": context.scrub.message(status["message"].text),
        "ready": next(iter(readiness), None),
        "restarts": max(printed["restarts"].number or 0, sum(one.restarts for one in containers)),
        "restart_age": context.age(printed["restartAge"], max(ended, default=None)),
        "age": context.age(printed["age"], tree["metadata.creationTimestamp"].time),
        "containers": containers,
        "conditions": conditions,
    }


def _workload(tree: Tree, context: Context) -> Json:
    spec, status = tree["spec"], tree["status"]
    template = spec["template"] or spec["jobTemplate.spec.template"]
    counted = status["observedGeneration"] or status["replicas"] or status["desiredNumberScheduled"]
    zero = Tree(0 if counted and not tree[PRINTED] else None)  # the API leaves out counts of zero
    return {
        "kind": tree["kind"].text,
        "owner": _owner(tree),
        "desired": (spec["replicas"] or status["desiredNumberScheduled"]).number,
        "current": (status["replicas"] or status["currentNumberScheduled"] or zero).number,
        "ready": (status["readyReplicas"] or status["numberReady"] or zero).number,
        "paused": spec["paused"].flag or spec["suspend"].flag,
        "selector": selector(spec["selector"]) or None,
        "pod_labels": template["metadata.labels"].mapping if template else None,
        "template": pod_spec(template["spec"], context.scrub),
        "conditions": _conditions(tree, context),
    }


def _autoscaler(tree: Tree, context: Context) -> Json:
    return {
        "target": tree["spec.scaleTargetRef.name"].text,
        "maximum": tree["spec.maxReplicas"].number,
        "current": tree["status.currentReplicas"].number,
        "conditions": _conditions(tree, context),
    }


def _service(tree: Tree, _: Context) -> Json:
    ports = [
        cluster.ServicePort(
            port=one["port"].number or 0,
            name=one["name"].text,
            target=one["targetPort"].text or ("" if tree[PRINTED] else one["port"].text),
            protocol=one["protocol"].text or "TCP",
        )
        for one in tree["spec.ports"].items
    ]
    return {
        "type": tree["spec.type"].text or "ClusterIP",
        "cluster_ip": tree["spec.clusterIP"].text,
        "external_name": tree["spec.externalName"].text,
        "ports": ports,
        **_if_shown(tree, selector=tree["spec.selector"]),
    }


def _endpoints(tree: Tree, _: Context) -> Json:
    subsets = tree["subsets"].items
    return {
        "ready": sorted({one["ip"].text for subset in subsets for one in subset["addresses"].items}),
        "ports": sorted({port for subset in subsets for one in subset["ports"].items if (port := one["port"].number)}),
    }


def _ingress(tree: Tree, _: Context) -> Json:
    backends = [("", "", tree["spec.defaultBackend.service"])] + [
        (rule["host"].text, path["path"].text, path["backend.service"])
        for rule in tree["spec.rules"].items
        for path in rule["http.paths"].items
    ]
    return {
        "routes": [
            cluster.Route(
                host=host, path=path, service=to["name"].text, port=(to["port.number"] or to["port.name"]).text
            )
            for host, path, to in backends
            if to
        ],
        "tls_secrets": [one["secretName"].text for one in tree["spec.tls"].items if one["secretName"]],
    }


def _network_policy(tree: Tree, _: Context) -> Json:
    spec = tree["spec"]
    if not spec:
        return {}
    types = spec["policyTypes"].texts or ("Ingress", "Egress" if spec["egress"].items else "")
    return {
        "selector": selector(spec["podSelector"]),
        "ingress": [_traffic_rule(one, "from") for one in spec["ingress"].items] if "Ingress" in types else None,
        "egress": [_traffic_rule(one, "to") for one in spec["egress"].items] if "Egress" in types else None,
    }


def _traffic_rule(rule: Tree, side: str) -> cluster.TrafficRule:
    ports = ["-".join(filter(None, (one["port"].text, one["endPort"].text))) for one in rule["ports"].items]
    return cluster.TrafficRule(
        ports=tuple(ports) if all(ports) else (),
        protocols=tuple(sorted({one["protocol"].text or "TCP" for one in rule["ports"].items})),
        peers=tuple(
            cluster.Peer(
                pods=selector(one["podSelector"]) if one["podSelector"] else None,
                namespaces=selector(one["namespaceSelector"]) if one["namespaceSelector"] else None,
                cidr=one["ipBlock.cidr"].text,
            )
            for one in rule[side].items
        ),
    )


def _node(tree: Tree, context: Context) -> Json:
    roles = [key.removeprefix("node-role.kubernetes.io/") for key in tree["metadata.labels"].mapping]
    roles += tree[PRINTED]["roles"].text.split(",")
    return {
        "addresses": [one["address"].text for one in tree["status.addresses"].items],
        "control_plane": "master" in roles or "control-plane" in roles,
        "cordoned": tree["spec.unschedulable"].flag,
        "taints": [{key: one[key].text for key in ("key", "value", "effect")} for one in tree["spec.taints"].items],
        "allocatable": tree["status.allocatable"].mapping,
        "requested": tree[PRINTED]["requested"].mapping,
        "conditions": _conditions(tree, context),
    }


def _storage(tree: Tree) -> Json:
    spec = tree["spec"]
    return {
        "phase": tree["status.phase"].text,
        "size": (
            spec["resources.requests.storage"] or spec["capacity.storage"] or tree["status.capacity.storage"]
        ).text,
        "access_modes": spec["accessModes"].texts,
        "storage_class": spec["storageClassName"].text if spec["storageClassName"] else None,
        "volume_mode": spec["volumeMode"].text or ("" if tree[PRINTED] else "Filesystem"),
    }


def _claim(tree: Tree, _: Context) -> Json:
    return _storage(tree) | {"volume": tree["spec.volumeName"].text, "selector": selector(tree["spec.selector"])}


def _volume(tree: Tree, _: Context) -> Json:
    claim = tree["spec.claimRef"]
    return _storage(tree) | {
        "claim": f"{claim['namespace'].text}/{claim['name'].text}" if claim else "",
        "node_affinity": [selector(one) for one in tree["spec.nodeAffinity.required.nodeSelectorTerms"].items],
    }


def _storage_class(tree: Tree, _: Context) -> Json:
    waits = tree["volumeBindingMode"].text == "WaitForFirstConsumer"
    return {"provisioner": tree["provisioner"].text, "waits_for_pod": waits}


def _quota(tree: Tree, _: Context) -> Json:
    return {"hard": tree["spec.hard"].mapping, "used": tree["status.used"].mapping}


def _limit_range(tree: Tree, _: Context) -> Json:
    limits = tree["spec.limits"].items
    return {
        "limits": [
            {"type": one["type"].text, "minimum": one["min"].mapping, "maximum": one["max"].mapping} for one in limits
        ]
    }


def _settings(tree: Tree, context: Context) -> Json:
    if tree["kind"].text == "Secret":
        kept = {key: place_in(key, value) for key, value in secret_values(tree).items()}
    else:
        kept = {key: context.scrub.setting(key, value) for key, value in tree["data"].mapping.items()}
    keys = sorted({*kept, *tree["binaryData"].mapping, *tree[PRINTED]["keys"].texts})
    return {
        "keys": keys if keys or tree[PRINTED]["keys"] or not tree[PRINTED] else None,
        "values": {key: value for key, value in kept.items() if value is not None},
    }


def _event(tree: Tree, context: Context) -> Json:
    about = tree["involvedObject"] or tree["regarding"]
    first = tree["firstTimestamp"].time or tree["eventTime"].time
    return {
        "kind": about["kind"].text,
        "name": about["name"].text,
        "warning": tree["type"].text == "Warning",
        "reason": tree["reason"].text,
        "message": context.scrub.message((tree["message"] or tree["note"]).text),
        "count": (tree["series.count"] or tree["count"] or tree["deprecatedCount"]).number or 1,
        "age": context.age(tree[PRINTED]["age"], last_seen(tree)),
        "first_age": context.age(tree[PRINTED]["firstAge"], first),
    }


_BUILDERS: dict[str, tuple[str, Callable[[Tree, Context], Json]]] = {
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"),
        ("workloads", _workload),
    ),
    "Pod": ("pods", _pod),
    "HorizontalPodAutoscaler": ("autoscalers", _autoscaler),
    "Service": ("services", _service),
    "Endpoints": ("endpoints", _endpoints),
    "Ingress": ("ingresses", _ingress),
    "NetworkPolicy": ("network_policies", _network_policy),
    "Node": ("nodes", _node),
    "PersistentVolumeClaim": ("claims", _claim),
    "PersistentVolume": ("volumes", _volume),
    "StorageClass": ("storage_classes", _storage_class),
    "ResourceQuota": ("quotas", _quota),
    "LimitRange": ("limit_ranges", _limit_range),
    "ConfigMap": ("config_maps", _settings),
    "Secret": ("secrets", _settings),
    "ServiceAccount": ("service_accounts", lambda tree, context: {}),
    "Event": ("events", _event),
}
