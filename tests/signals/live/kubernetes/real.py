"""Workloads on the real control plane, with the test in the kubelet's place."""

from datetime import UTC, datetime, timedelta
from itertools import count

import housecall
from housecall.signals.live.kubernetes.resources import RESOURCES
from tests.servers.kubernetes import stamp
from tests.servers.process import wait_until
from tests.stacks import fetch

_ADDRESSES = count(1)


class Shop:
    def __init__(self, plane, name):
        self.plane, self.name = plane, name
        self.entry = {"type": "kubernetes", "kubeconfig": str(plane.folder / "admin.json")}
        plane.send("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        wait_until(lambda: self.list("ServiceAccount"), "the default service account")
        self.deploy("web", env=[{"name": "CART_URL", "value": "http://cart:8080"}])
        self.deploy("cart")
        self.settle("web", "cart")

    def create(self, kind, name, **body):
        self.plane.send("POST", RESOURCES[kind].path(self.name), {"metadata": {"name": name}, **body})

    def patch(self, kind, name, **body):
        self.plane.send("PATCH", f"{RESOURCES[kind].path(self.name)}/{name}", body)

    def list(self, kind, app=None):
        path = RESOURCES[kind].path(self.name) + (f"?labelSelector=app%3D{app}" if app else "")
        return [one for one in self.plane.send("GET", path)["items"] if "deletionTimestamp" not in one["metadata"]]

    def kubectl(self, *words, **options):
        return self.plane.kubectl(*words, "-n", self.name, **options)

    def deploy(self, name, kind="Deployment", pod=None, **container):
        container = {"name": name, "image": f"shop/{name}:1", "ports": [{"containerPort": 8080}], **container}
        labels = {"app": name}
        spec = {"containers": [container], "terminationGracePeriodSeconds": 0, **(pod or {})}
        template = {"metadata": {"labels": labels}, "spec": spec}
        self.create(kind, name, spec={"selector": {"matchLabels": labels}, "template": template})
        self.create("Service", name, spec={"selector": labels, "ports": [{"port": 8080}]})

    def new_pod(self, app):
        """One that has a node, and no kubelet's word on it yet."""
        return wait_until(lambda: self._fresh(app), f"a new pod of {app}")[0]

    def settle(self, *apps):
        """Run each new pod, until the Deployment has only ready pods of its present template."""

        def settled(app):
            for pod in self._fresh(app):
                self.report(pod, ready=True, state={"running": {"startedAt": stamp(datetime.now(UTC))}})
            one = next(one for one in self.list("Deployment") if one["metadata"]["name"] == app)
            counts = {one["status"].get(key) for key in ("replicas", "readyReplicas", "updatedReplicas")}
            current = one["status"].get("observedGeneration") == one["metadata"]["generation"]
            return current and counts == {one["spec"]["replicas"]}

        for app in apps:
            wait_until(lambda app=app: settled(app), f"{app} to be ready")

    def report(self, pod, ready=False, phase="Running", **status):
        container = pod["spec"]["containers"][0]
        own = {"name": container["name"], "image": container["image"], "imageID": "", "restartCount": 0, "ready": ready}
        condition = {"type": "Ready", "status": str(ready), "lastTransitionTime": stamp(datetime.now(UTC))}
        address = f"10.1.0.{next(_ADDRESSES)}"
        whole = {"phase": phase, "podIP": address, "conditions": [condition], "containerStatuses": [own | status]}
        self.patch("Pod", f"{pod['metadata']['name']}/status", status=whole | {"podIPs": [{"ip": address}]})

    def crash(self, pod, *last_words):
        now = datetime.now(UTC)
        ended = {"exitCode": 1, "startedAt": stamp(now - timedelta(seconds=5)), "finishedAt": stamp(now)}
        waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
        self.report(pod, state=waiting, lastState={"terminated": ended}, restartCount=4)
        key = (self.name, pod["metadata"]["name"], pod["spec"]["containers"][0]["name"], True)
        self.plane.logs[key] = [(now - timedelta(seconds=2), line) for line in last_words]

    def await_event(self, reason):
        wait_until(lambda: any(one["reason"] == reason for one in self.list("Event")), f"the event {reason}")

    def diagnose(self, **options):
        return housecall.diagnose(namespace=self.name, **options)

    def changes(self, app):
        now = datetime.now(UTC)
        answer = fetch(self.entry, "changes.recent", now - timedelta(hours=1), now, namespace=self.name)
        assert answer.outcome == "data", answer.detail
        return [row for row in answer.table.to_dicts() if row["service"] == app]

    def _fresh(self, app):
        pods = self.list("Pod", app)
        return [pod for pod in pods if pod["spec"].get("nodeName") and "containerStatuses" not in pod["status"]]
