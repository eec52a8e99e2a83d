"""The tables that `kubectl get` prints, put in the API's shape."""

import re
from collections.abc import Callable, Iterator

from housecall.signals.kubernetes import notation
from housecall.signals.kubernetes.commands import Kubectl, kind_named
from housecall.signals.kubernetes.notation import shown
from housecall.signals.kubernetes.tree import Json, UnreadableError, merged, nested

Row = dict[str, str]


def read_tables(command: Kubectl, text: str) -> Iterator[Json]:
    parts = re.split(r"(?m)^(?=(?:NAME|NAMESPACE|LAST SEEN)(?:[ \t]+[A-Z]|[ \t]*$))", text)
    if parts[0].strip():
        raise UnreadableError("it does not start with the column headings of `kubectl get`")
    for part in parts[1:]:
        for row in notation.rows(part.splitlines()):
            prefix, _, name = row.get("NAME", "").rpartition("/")
            kind = kind_named(prefix) if prefix or command.mixed else command.kinds[0]
            if "OBJECT" in row:
                about, _, name = row["OBJECT"].partition("/")
                found = notation.event(kind_named(about) or about, name, row)
                yield found | nested({"metadata.namespace": row.get("NAMESPACE")})
            elif kind and kind != "Event":
                common = {
                    "kind": kind,
                    "metadata.name": name.removesuffix(" (default)"),
                    "metadata.namespace": row.get("NAMESPACE"),
                    "metadata.labels": notation.labels([row["LABELS"]]) if "LABELS" in row else None,
                    "printed.age": notation.seconds(row.get("AGE", "")),
                }
                yield merged(nested(common), nested(_READERS[kind](row)) if kind in _READERS else {})


def _pod(row: Row) -> Json:
    ready, _, total = row.get("READY", "").partition("/")
    restarts, _, ago = row.get("RESTARTS", "").partition(" ")
    return {
        "spec.nodeName": shown(row["NODE"]) if "NODE" in row else None,
        "status.podIP": shown(row.get("IP", "")) or None,
        "printed.status": row.get("STATUS"),
        "printed.ready": ready == total if total else None,
        "printed.restarts": restarts,
        "printed.restartAge": notation.seconds(ago),
    }


def _workload(row: Row) -> Json:
    ready, _, desired = row.get("READY", "").partition("/")
    return {
        "spec.replicas": desired or row.get("DESIRED"),
        "spec.selector": notation.selector(row["SELECTOR"]) if "SELECTOR" in row else None,
        "status.readyReplicas": ready or None,
        "status.replicas": row.get("CURRENT"),
    }


def _job(row: Row) -> Json:
    ended = row.get("STATUS") in ("Failed", "Complete")
    return {"status.conditions": [{"type": row["STATUS"], "status": "True"}] if ended else None}


def _autoscaler(row: Row) -> Json:
    return {
        "spec.scaleTargetRef.name": row.get("REFERENCE", "").rpartition("/")[2],
        "spec.maxReplicas": row.get("MAXPODS"),
        "status.currentReplicas": row.get("REPLICAS"),
    }


def _service(row: Row) -> Json:
    ports = re.findall(r"(?<!\d)(\d+)(?::\d+)?/(\w+)", row.get("PORT(S)", ""))
    return {
        "spec.type": row.get("TYPE"),
        "spec.clusterIP": shown(row.get("CLUSTER-IP", "")),
        "spec.externalName": row.get("EXTERNAL-IP") if row.get("TYPE") == "ExternalName" else None,
        "spec.selector": notation.labels([row["SELECTOR"]]) if "SELECTOR" in row else None,
        "spec.ports": [{"port": port, "protocol": protocol} for port, protocol in ports],
    }


def _node(row: Row) -> Json:
    states = row.get("STATUS", "").split(",")
    ready = {"Ready": "True", "NotReady": "False"}.get(states[0], "Unknown")
    return {
        "spec.unschedulable": "SchedulingDisabled" in states,
        "status.conditions": [{"type": "Ready", "status": ready}] if states[0] else None,
        "status.addresses": [{"address": row["INTERNAL-IP"]}] if "INTERNAL-IP" in row else None,
        "printed.roles": row.get("ROLES"),
    }


def _storage(row: Row) -> Json:
    return {
        "status.phase": row.get("STATUS"),
        "spec.accessModes": notation.access_modes(row.get("ACCESS MODES", "")),
        "spec.storageClassName": shown(row["STORAGECLASS"]) if "STORAGECLASS" in row else None,
        "spec.volumeMode": shown(row.get("VOLUMEMODE", "")) or None,
    }


def _claim(row: Row) -> Json:
    return _storage(row) | {"spec.volumeName": row.get("VOLUME"), "status.capacity.storage": row.get("CAPACITY")}


def _volume(row: Row) -> Json:
    namespace, _, name = row.get("CLAIM", "").partition("/")
    claim = {"namespace": namespace, "name": name} if name else None
    return _storage(row) | {"spec.capacity.storage": row.get("CAPACITY"), "spec.claimRef": claim}


def _quota(row: Row) -> Json:
    usage = re.findall(r"(?<!\S)(\S+): ([^/\s]+)/([^,\s]+)", f"{row.get('REQUEST', '')} {row.get('LIMIT', '')}")
    return {
        "status.used": {resource: used for resource, used, _ in usage},
        "spec.hard": {resource: hard for resource, _, hard in usage},
    }


_READERS: dict[str, Callable[[Row], Json]] = {
    "Pod": _pod,
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController"), _workload),
    "Job": _job,
    "CronJob": lambda row: {"spec.suspend": row.get("SUSPEND")},
    "HorizontalPodAutoscaler": _autoscaler,
    "Service": _service,
    "Endpoints": lambda row: {"subsets": notation.subsets(row.get("ENDPOINTS", ""))},
    "Node": _node,
    "PersistentVolumeClaim": _claim,
    "PersistentVolume": _volume,
    "StorageClass": lambda row: {
        "provisioner": row.get("PROVISIONER"),
        "volumeBindingMode": row.get("VOLUMEBINDINGMODE"),
    },
    "ResourceQuota": _quota,
}
