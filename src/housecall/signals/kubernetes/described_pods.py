"""Pods and pod templates as `kubectl describe` prints them, put in the API's shape."""

import re

from housecall.signals.kubernetes import notation
from housecall.signals.kubernetes.outline import Entry
from housecall.signals.kubernetes.tree import Json, nested

_SECTIONS = {"Init Containers": "initContainers", "Containers": "containers"}
_TIMINGS = {
    "delay": "initialDelaySeconds",
    "timeout": "timeoutSeconds",
    "period": "periodSeconds",
    "#failure": "failureThreshold",
}


def pod(root: Entry) -> Json:
    phase = root["Status"].text.partition(" ")[0]
    return {
        "spec": pod_spec(root) | {"nodeName": root["Node"].text.partition("/")[0]},
        "status.phase": phase,
        "status.reason": root["Reason"].text,
        "status.message": " ".join(root["Message"].texts),
        "status.podIP": root["IP"].text,
        "status.initContainerStatuses": [_status(one) for one in root["Init Containers"].children if one["State"]],
        "status.containerStatuses": [_status(one) for one in root["Containers"].children if one["State"]],
    }


def pod_spec(entry: Entry) -> Json:
    return {
        **{name: [_container(one) for one in entry[title].children] for title, name in _SECTIONS.items()},
        "serviceAccountName": entry["Service Account"].text,
        "volumes": [_volume(one) for one in entry["Volumes"].children],
        "nodeSelector": notation.labels(entry["Node-Selectors"].texts),
        "tolerations": [_toleration(text) for text in entry["Tolerations"].texts],
        "printed": True,
    }


def _container(entry: Entry) -> Json:
    ports = re.findall(r"(?<!\d)(\d+)/(\w+)(?: \(([\w-]+)\))?", entry["Port"].text or entry["Ports"].text)
    on_host = re.findall(r"(?<!\d)(\d+)/", entry["Host Port"].text or entry["Host Ports"].text)
    return {
        "name": entry.key,
        "image": entry["Image"].text,
        "command": entry["Command"].texts,
        "args": entry["Args"].texts,
        "ports": [
            {"containerPort": number, "protocol": protocol, "name": name, "hostPort": host}
            for (number, protocol, name), host in zip(ports, [*on_host, *["0"] * len(ports)], strict=False)
        ],
        "resources": {"limits": entry["Limits"].mapping, "requests": entry["Requests"].mapping},
        "env": [_variable(one) for one in entry["Environment"].children],
        "envFrom": [_variables_from(one.line) for one in entry["Environment Variables from"].children],
        "volumeMounts": [_mount(one.line) for one in entry["Mounts"].children],
        **{
            f"{title.lower()}Probe": _probe(" ".join(entry[title].texts))
            for title in ("Liveness", "Readiness", "Startup")
            if entry[title]
        },
    }


def _variable(entry: Entry) -> Json:
    if found := re.match(r"<set to the key '([^']*)' (?:in|of) (secret|config map) '([^']*)'>", entry.value):
        reference = {"key": found[1], "name": found[3], "optional": entry.value.endswith("true")}
        source = "secretKeyRef" if found[2] == "secret" else "configMapKeyRef"
        return {"name": entry.key, "valueFrom": {source: reference}}
    if re.search(r"\((?:v1:|:|limits\.|requests\.)[^()]*\)$", entry.value):
        return {"name": entry.key, "valueFrom": {}}
    return {"name": entry.key, "value": "\n".join([entry.value, *map(str.strip, entry.below())])}


def _variables_from(line: str) -> Json:
    name, *words = line.split()
    prefix = re.search(r"with prefix '([^']*)'", line)
    source = "secretRef" if words[:1] == ["Secret"] else "configMapRef"
    return {source: {"name": name, "optional": words[-1:] == ["true"]}, "prefix": prefix[1] if prefix else ""}


def _mount(line: str) -> Json:
    path, _, rest = line.strip().rpartition(" from ")
    name, _, flags = rest.partition(" (")
    sub_path = flags.partition('path="')[2].partition('"')[0]
    return {"mountPath": path, "name": name, "readOnly": flags.startswith("ro"), "subPath": sub_path}


def _probe(text: str) -> Json:
    action, _, timing = text.rpartition(" delay=")
    timings = re.findall(r"(delay|timeout|period|#failure)=(\d+)", "delay=" + timing)
    probe: Json = {_TIMINGS[name]: value for name, value in timings}
    protocol, _, target = action.strip().partition(" ")
    if protocol == "exec":
        probe["exec"] = {"command": [target.removeprefix("[").removesuffix("]")]}
    elif protocol == "http-get":
        scheme, _, rest = target.partition("://")
        place, slash, path = rest.partition("/")
        probe["httpGet"] = {"scheme": scheme, "port": place.rpartition(":")[2], "path": slash + path}
    elif protocol == "tcp-socket":
        probe["tcpSocket"] = {"port": target.rpartition(":")[2]}
    elif protocol == "grpc":
        port, _, service = target.partition(":")[2].partition(" ")
        probe["grpc"] = {"port": port, "service": service.strip()}
    return probe


def _volume(entry: Entry) -> Json:
    title = entry["Type"].text.partition(" ")[0]
    source = title.lower() if title.isupper() else title[:1].lower() + title[1:]
    optional = entry["Optional"].text
    details = {
        "persistentVolumeClaim": {"claimName": entry["ClaimName"].text},
        "configMap": {"name": entry["Name"].text, "optional": optional},
        "secret": {"secretName": entry["SecretName"].text, "optional": optional},
        "projected": {"sources": _projections(entry)},
    }
    return {"name": entry.key, source: details.get(source, {})}


def _projections(entry: Entry) -> list[Json]:
    # Older versions print a pointer for `optional`, of which only nil is sure to mean false.
    sources = {"ConfigMapName": "configMap", "SecretName": "secret"}
    return [
        {sources[one.key]: {"name": one.value, "optional": after.value not in ("<nil>", "false")}}
        for one, after in zip(entry.children, entry.children[1:], strict=False)
        if one.key in sources
    ]


def taint(text: str) -> Json:
    pair, _, effect = text.partition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def _toleration(text: str) -> Json:
    first = text.partition(" ")[0]
    return taint("" if first == "op=Exists" else first) | {"operator": "Exists" if "op=Exists" in text else "Equal"}


def _status(entry: Entry) -> Json:
    return {
        "name": entry.key,
        "ready": entry["Ready"].text,
        "restartCount": entry["Restart Count"].text,
        "state": _state(entry["State"]),
        "lastState": _state(entry["Last State"]),
    }


def _state(entry: Entry) -> Json:
    # A termination message is printed as it was written, so its lines can stand between the keys at any depth.
    lines = (line.strip().partition(":") for line in entry.below())
    fields = {key: value.strip() for key, _, value in reversed(list(lines))}
    details = {
        "reason": fields.get("Reason"),
        "message": " ".join(entry["Message"].texts),
        "exitCode": fields.get("Exit Code"),
        "startedAt": notation.iso_time(fields.get("Started", "")),
        "finishedAt": notation.iso_time(fields.get("Finished", "")),
    }
    return {entry.value.lower(): nested(details)}
