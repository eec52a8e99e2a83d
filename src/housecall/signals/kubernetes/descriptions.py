"""What `kubectl describe` prints, put in the API's shape."""

import re
from collections.abc import Callable, Iterator

from housecall.signals.kubernetes import described_pods, notation
from housecall.signals.kubernetes.commands import Kubectl
from housecall.signals.kubernetes.outline import Entry, outline
from housecall.signals.kubernetes.tree import Json, UnreadableError, merged, nested

# A description does not say what it describes. When a command named several kinds, the first of these keys does.
_TELLTALES = {
    "StrategyType": "Deployment",
    "Update Strategy": "StatefulSet",
    "Desired Number of Nodes Scheduled": "DaemonSet",
    "Schedule": "CronJob",
    "Parallelism": "Job",
    "Pod Template": "ReplicaSet",
    "Containers": "Pod",
    "Session Affinity": "Service",
    "Subsets": "Endpoints",
    "Default backend": "Ingress",
    "Created on": "NetworkPolicy",
    "Unschedulable": "Node",
    "Used By": "PersistentVolumeClaim",
    "Reclaim Policy": "PersistentVolume",
    "Provisioner": "StorageClass",
    "Mountable secrets": "ServiceAccount",
    "Max replicas": "HorizontalPodAutoscaler",
}
_START = re.compile(r"(?m)^(?=Name:[ \t]+\S+[ \t]*\n(?:Namespace|Roles|Labels|Selector|IsDefaultClass):)")


def read_descriptions(command: Kubectl, text: str) -> Iterator[Json]:
    before, *parts = _START.split(text)
    if before.strip():
        raise UnreadableError("it does not start with the `Name:` line of `kubectl describe`")
    for part in parts:
        # What follows this line is the user's own text, which may look like anything.
        root = outline(part.partition("\nData\n====")[0])
        root.line = part
        kind = _kind(root) if command.mixed else command.kinds[0]
        if kind is None or kind == "Event":
            continue
        place = {"namespace": root["Namespace"].text} if root["Namespace"].text else {}
        owner_kind, _, owner = root["Controlled By"].text.partition("/")
        common = {
            "kind": kind,
            "metadata": {"name": root["Name"].text, "labels": notation.labels(root["Labels"].texts), **place},
            "metadata.ownerReferences": [{"kind": owner_kind, "name": owner}] if owner else None,
            "status.conditions": [_condition(row) for row in root["Conditions"].rows] or None,
        }
        yield merged(nested(common), nested(_READERS[kind](root)) if kind in _READERS else {})
        for row in _event_rows(root):
            yield notation.event(kind, root["Name"].text, row) | {"metadata": place}


def _kind(root: Entry) -> str | None:
    if "\nData\n====" in root.line:
        return "Secret" if root["Type"] else "ConfigMap"
    if re.search(r"(?m)^Resource +Used +Hard", root.line):
        return "ResourceQuota"
    if re.search(r"(?m)^Type +Resource +Min", root.line):
        return "LimitRange"
    return next((kind for key, kind in _TELLTALES.items() if root[key]), None)


def _event_rows(root: Entry) -> list[dict[str, str]]:
    """A message with line breaks splits its row, and upsets the alignment of those after it."""
    rows: list[dict[str, str]] = []
    for line in list(root["Events"].below())[2:]:
        found = re.match(
            r"\s+(Normal|Warning)\s+(\S+)\s+(\S+(?: \([^()]*\))?)\s+(?:[\w./-]+(?:, \S+)?\s\s+)?(.*)", line
        )
        if found:
            rows.append(dict(zip(("TYPE", "REASON", "AGE", "MESSAGE"), found.groups(), strict=True)))
        elif rows and len(rows[-1]["MESSAGE"]) < 1024:  # the API's own limit
            rows[-1]["MESSAGE"] += " " + line.strip()
    return rows


def _condition(row: dict[str, str]) -> Json:
    changed = notation.iso_time(row.get("LASTTRANSITIONTIME", ""))
    return {key.lower(): row.get(key) for key in ("TYPE", "STATUS", "REASON", "MESSAGE")} | {
        "lastTransitionTime": changed,
        "lastHeartbeatTime": notation.iso_time(row.get("LASTHEARTBEATTIME", "")),
    }


def _workload(root: Entry) -> Json:
    counts = {name: number for number, name in re.findall(r"(?<!\d)(\d+) (\w+)", root["Replicas"].text)}
    template = root["Pod Template"]
    paused = any(row.get("REASON") == "DeploymentPaused" for row in root["Conditions"].rows)
    return {
        "spec.replicas": counts.get("desired") or root["Desired Number of Nodes Scheduled"].text or None,
        "spec.paused": paused or root["Suspend"].text.lower() == "true",
        "spec.selector": notation.selector(root["Selector"].text) if root["Selector"].text else None,
        "spec.template.metadata.labels": notation.labels(template["Labels"].texts) if template else None,
        "spec.template.spec": described_pods.pod_spec(template) if template else None,
        "status.replicas": counts.get("total", counts.get("current"))
        or root["Current Number of Nodes Scheduled"].text
        or None,
        "status.readyReplicas": counts.get("available"),
    }


def _autoscaler(root: Entry) -> Json:
    running = next((one.value for one in root.children if one.key.endswith(" pods")), "")
    return {
        "spec.scaleTargetRef.name": root["Reference"].text.rpartition("/")[2],
        "spec.maxReplicas": root["Max replicas"].text,
        "status.currentReplicas": running.partition(" ")[0],
    }


def _service(root: Entry) -> Json:
    ports: list[Json] = []
    for entry in root.children:
        if entry.key == "Port" and entry.value:
            *name, port = entry.value.split()
            number, _, protocol = port.partition("/")
            ports.append({"name": notation.shown("".join(name)), "port": number, "protocol": protocol})
        elif entry.key == "TargetPort" and ports:
            ports[-1]["targetPort"] = entry.value.partition("/")[0]
    return {
        "spec.type": root["Type"].text,
        "spec.clusterIP": root["IP"].text,
        "spec.externalName": root["External Name"].text,
        "spec.selector": notation.labels(root["Selector"].texts),
        "spec.ports": ports,
    }


def _endpoints(root: Entry) -> Json:
    entries = root["Subsets"].children
    ready = [ip for one in entries if one.key == "Addresses" for ip in one.text.split(",") if ip]
    ports = [row.get("PORT") for one in entries if one.key == "Ports" for row in one.rows]
    return {"subsets": [{"addresses": [{"ip": ip} for ip in ready], "ports": [{"port": port} for port in ports]}]}


def _ingress(root: Entry) -> Json:
    def backend(text: str) -> Json:
        name, _, port = text.partition(":")
        return {"service": {"name": name, "port": {"name": port}}}

    rules: list[Json] = []
    for line in list(root["Rules"].below())[2:]:
        words = line.partition("(")[0].split()
        if words and not line.startswith("   "):
            rules.append({"host": words.pop(0).removeprefix("*"), "http": {"paths": []}})
        if words and rules:
            rules[-1]["http"]["paths"].append({"path": "".join(words[:-1]), "backend": backend(words[-1])})
    # Older versions name a made-up default backend where there is none.
    default = root["Default backend"].text.partition(" ")[0]
    real = ":" in default and not default.startswith("default-http-backend:")
    secrets = [line.split()[0] for line in root["TLS"].below() if " terminates " in line]
    return {
        "spec.rules": rules,
        "spec.defaultBackend": backend(default) if real else None,
        "spec.tls": [{"secretName": name} for name in secrets],
    }


def _network_policy(root: Entry) -> Json:
    spec = root["Spec"]
    return {
        "spec.podSelector": notation.selector(spec["PodSelector"].value),
        "spec.policyTypes": re.findall(r"\w+", spec["Policy Types"].text),
        "spec.ingress": _traffic_rules(spec["Allowing ingress traffic"], "From"),
        "spec.egress": _traffic_rules(spec["Allowing egress traffic"], "To"),
    }


def _traffic_rules(section: Entry, side: str) -> list[Json]:
    rules: list[Json] = []
    for entry in section.children:
        if entry.key.startswith("<none>"):
            continue
        if not rules or entry.key.startswith("---"):
            rules.append({"ports": [], side.lower(): []})
        if entry.key.startswith("To Port") and not entry.value.startswith("<any>"):
            first, _, last = entry.value.partition("/")[0].partition("-")
            ranged = first.isdigit() and last.isdigit()
            port = {"port": first, "endPort": last} if ranged else {"port": notation.shown(entry.value).split("/")[0]}
            rules[-1]["ports"].append(port | {"protocol": entry.value.partition("/")[2]})
        elif entry.key == side and entry.children:
            peer: Json = {
                name[0].lower() + name[1:]: notation.selector(entry[name].value)
                for name in ("PodSelector", "NamespaceSelector")
                if entry[name]
            }
            rules[-1][side.lower()].append(peer | {"ipBlock": {"cidr": entry["IPBlock"]["CIDR"].text}})
    return rules


def _node(root: Entry) -> Json:
    allocated = [line.split() for line in root["Allocated resources"].below()]
    requested = {words[0]: words[1] for words in allocated if len(words) > 1 and words[1][0].isdigit()}
    running = re.search(r"\((\d+) in total", root["Non-terminated Pods"].value)
    return {
        "spec.unschedulable": root["Unschedulable"].text,
        "spec.taints": [described_pods.taint(text) for text in root["Taints"].texts],
        "status.allocatable": root["Allocatable"].mapping,
        "status.addresses": [{"address": one.value} for one in root["Addresses"].children],
        "printed.roles": root["Roles"].text,
        "printed.requested": requested | ({"pods": running[1]} if running else {}),
        "printed.renewed": notation.iso_time(root["Lease"]["RenewTime"].text),
    }


def _storage(root: Entry) -> Json:
    return {
        "status.phase": root["Status"].text.partition(" ")[0],
        "spec.accessModes": notation.access_modes(root["Access Modes"].text),
        "spec.storageClassName": root["StorageClass"].text,
        "spec.volumeMode": root["VolumeMode"].text or None,
    }


def _claim(root: Entry) -> Json:
    return _storage(root) | {"spec.volumeName": root["Volume"].text, "status.capacity.storage": root["Capacity"].text}


def _volume(root: Entry) -> Json:
    namespace, _, name = root["Claim"].text.partition("/")
    terms = [
        notation.selector(",".join(term.texts).replace("[", "(").replace("]", ")").replace(" not in ", " notin "))
        for term in root["Node Affinity"]["Required Terms"].children
    ]
    return _storage(root) | {
        "spec.capacity.storage": root["Capacity"].text,
        "spec.claimRef": {"namespace": namespace, "name": name} if name else None,
        "spec.nodeAffinity.required.nodeSelectorTerms": terms,
    }


def _table_after_dashes(root: Entry) -> list[list[str]]:
    return [line.split() for line in root.line.partition("\n----")[2].splitlines()[1:] if line.strip()]


def _quota(root: Entry) -> Json:
    table = [words for words in _table_after_dashes(root) if len(words) == 3]
    return {
        "status.used": {name: used for name, used, _ in table},
        "spec.hard": {name: hard for name, _, hard in table},
    }


def _limit_range(root: Entry) -> Json:
    limits = [
        {
            "type": words[0],
            **{end: {words[1]: value} for end, value in zip(("min", "max"), words[2:4], strict=True) if value != "-"},
        }
        for words in _table_after_dashes(root)
        if len(words) >= 4
    ]
    return {"spec.limits": limits}


def _config_map(root: Entry) -> Json:
    body = root.line.partition("\nData\n====")[2].split("\nEvents:")[0]
    text, _, binary = body.partition("\nBinaryData\n====")
    _, *pieces = re.split(r"(?m)^([\w.-]+):\n----$", text)
    return {
        "data": {key: value.strip("\n") for key, value in zip(pieces[::2], pieces[1::2], strict=True)},
        "printed.keys": re.findall(r"(?m)^([\w.-]+): \d+ bytes", binary),
    }


def _secret(root: Entry) -> Json:
    # Keys alone: beside a service account's `token`, older versions print the token itself.
    return {"printed.keys": re.findall(r"(?m)^([\w.-]+):[ \t]", root.line.partition("\nData\n====")[2])}


_READERS: dict[str, Callable[[Entry], Json]] = {
    "Pod": described_pods.pod,
    **dict.fromkeys(
        ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob"), _workload
    ),
    "HorizontalPodAutoscaler": _autoscaler,
    "Service": _service,
    "Endpoints": _endpoints,
    "Ingress": _ingress,
    "NetworkPolicy": _network_policy,
    "Node": _node,
    "PersistentVolumeClaim": _claim,
    "PersistentVolume": _volume,
    "StorageClass": lambda root: {
        "provisioner": root["Provisioner"].text,
        "volumeBindingMode": root["VolumeBindingMode"].text,
    },
    "ResourceQuota": _quota,
    "LimitRange": _limit_range,
    "ConfigMap": _config_map,
    "Secret": _secret,
}
