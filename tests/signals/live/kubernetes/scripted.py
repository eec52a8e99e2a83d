"""A stand-in API server, for what the real one will not stage: objects with a past, expired lists, large clusters."""

import copy
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

from housecall.signals.live.kubernetes.resources import RESOURCES
from tests.servers.kubernetes import serve_log, stamp
from tests.servers.stand_in import Said, stand_in
from tests.stacks import fetch

MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
LONG = 30 * DAY
_KINDS = {resource.plural: resource.kind for resource in RESOURCES.values()}


def status(code, **metadata):
    return Said({"kind": "Status", "code": code, "message": "refused", "metadata": metadata}, code)


class Scripted:
    def __init__(self):
        self.now = datetime.now(UTC).replace(microsecond=0)
        self.objects = {kind: [] for kind in RESOURCES}
        self.logs = {}  # (pod, container, previous) to its lines
        self.intercept = lambda asked: None
        self.add("Namespace", "shop", namespace="")
        for name in ("n1", "n2"):
            self.add("Node", name, namespace="", status={"conditions": [self.condition("Ready", "True", LONG)]})

    def ago(self, age):
        return stamp(self.now - age)

    def condition(self, kind, state, age):
        return {"type": kind, "status": state, "lastTransitionTime": self.ago(age)}

    def add(self, kind, name, age=LONG, namespace="shop", owner=None, labels=None, **body):
        metadata = {"name": name, "namespace": namespace, "creationTimestamp": self.ago(age), "labels": labels or {}}
        if owner:
            metadata["ownerReferences"] = [{"kind": owner[0], "name": owner[1], "controller": True}]
        self.objects[kind].append(one := {"metadata": metadata, **body})
        self.write(one, age)
        return one

    def write(self, one, age, part="f:spec", client="kubectl"):
        entry = {"manager": client, "time": self.ago(age), "fieldsV1": {part: {}}}
        one["metadata"].setdefault("managedFields", []).append(entry)

    def get(self, kind, name):
        return next(one for one in self.objects[kind] if one["metadata"]["name"].startswith(name))

    def app(self, name, replicas=1, age=LONG, namespace="shop", **container):
        container = {"name": name, "image": f"shop/{name}:1", "ports": [{"containerPort": 8080}], **container}
        template = {"metadata": {"labels": {"app": name}}, "spec": {"containers": [container]}}
        counts = {"replicas": replicas, "readyReplicas": replicas}
        self.add("Deployment", name, age, namespace, spec={"replicas": replicas, "template": template}, status=counts)
        self.add("Service", name, age, namespace, spec={"selector": {"app": name}, "ports": [{"port": 8080}]})
        return self.replica_set(name, "5d8f7c6b9", template, replicas, age, namespace)

    def replica_set(self, app, suffix, template, replicas, age, namespace="shop"):
        name, spec = f"{app}-{suffix}", {"replicas": replicas, "template": copy.deepcopy(template)}
        self.add("ReplicaSet", name, age, namespace, ("Deployment", app), spec=spec, status={"replicas": replicas})
        pods = []
        for number in range(replicas):
            state = {"name": app, "ready": True, "state": {"running": {"startedAt": self.ago(age)}}}
            body = {
                "spec": {**copy.deepcopy(template["spec"]), "nodeName": "n1"},
                "status": {"phase": "Running", "containerStatuses": [state]},
            }
            body["status"]["conditions"] = [self.condition("Ready", "True", age)]
            pods.append(self.add("Pod", f"{name}-{number}", age, namespace, ("ReplicaSet", name), {"app": app}, **body))
        return pods

    def fail(self, pod, age, reason, message="", **state):
        pod["status"]["conditions"] = [self.condition("Ready", "False", age)]
        waiting = {"waiting": {"reason": reason, "message": message}}
        pod["status"]["containerStatuses"][0].update(ready=False, state=waiting, **state)

    def crash(self, pod, restarts, reason="OOMKilled"):
        """As a crash loop looks: it was last ready for a moment, a minute ago."""
        run = {"reason": reason, "exitCode": 1, "startedAt": self.ago(2 * MINUTE), "finishedAt": self.ago(MINUTE)}
        self.fail(pod, MINUTE, "CrashLoopBackOff", lastState={"terminated": run}, restartCount=restarts)

    def event(self, kind, one, reason, message, first, count):
        about = {"kind": kind, "name": one["metadata"]["name"]}
        times = {"firstTimestamp": self.ago(first), "lastTimestamp": self.ago(MINUTE), "count": count}
        name = f"event-{len(self.objects['Event'])}"
        self.add("Event", name, involvedObject=about, type="Warning", reason=reason, message=message, **times)

    def log(self, pod, text, first, last=timedelta(0), every=MINUTE, container=None, previous=False):
        key = pod["metadata"]["name"], container or pod["spec"]["containers"][0]["name"], previous
        times = [self.now - first + step * every for step in range((first - last) // every + 1)]
        self.logs[key] = sorted([*self.logs.get(key, []), *((time, text) for time in times)])

    def fetch(self, capability, back=HOUR, settings=None, **asked):
        return fetch(self.entry | (settings or {}), capability, self.now - back, self.now, **asked)

    def answer(self, asked):
        if said := self.intercept(asked):
            return said
        parts = asked.path.split("/")
        if parts[-1] == "log":
            key = parts[-2], asked.param("container"), asked.param("previous") == "true"
            return serve_log(self.logs.get(key, []), asked)
        if parts[-1] not in _KINDS:
            return status(404)
        kind, namespace = _KINDS[parts[-1]], parts[-2] if parts[-3] == "namespaces" else None
        items = [one for one in self.objects[kind] if namespace in (None, one["metadata"]["namespace"])]
        start = int(asked.param("continue", 0))
        end = start + int(asked.param("limit"))
        more = {"continue": str(end), "remainingItemCount": len(items) - end} if end < len(items) else {}
        return {"kind": f"{kind}List", "metadata": more, "items": items[start:end]}


@contextmanager
def scripted_cluster(tls=None):
    cluster = Scripted()
    with stand_in(cluster.answer, tls) as server:
        cluster.url, cluster.asked = server.url, server.asked
        cluster.entry = {"type": "kubernetes", "url": server.url}
        yield cluster
