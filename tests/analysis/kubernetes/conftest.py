"""A small healthy cluster for tests to break: web calls api, which calls db."""

import copy
import json
from dataclasses import dataclass
from datetime import datetime

import polars as pl
import pytest

from housecall.analysis.kubernetes import examine
from housecall.analysis.kubernetes.kinds import KINDS
from housecall.core.tables import LOGS
from housecall.signals.kubernetes import read_cluster
from housecall.skills.checks import apply_checks
from housecall.skills.pool import built_in

NOW = "2030-01-01T12:00:00Z"
LISTED = (
    *("Deployment", "StatefulSet", "DaemonSet", "Job", "Pod", "Service", "Endpoints", "Ingress", "NetworkPolicy"),
    *("Node", "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "ResourceQuota", "LimitRange"),
    *("ConfigMap", "Secret", "ServiceAccount", "HorizontalPodAutoscaler", "Event"),
)
DETAILS = {kind.name: set(kind.details) for kind in KINDS}


@dataclass
class Verdict:
    component: str
    kind: str
    summary: str
    score: float
    explains: tuple[str, ...]


class Shop:
    def __init__(self):
        self.objects = {}
        self.manifests = {}
        self.commands = {}
        self.lines = []
        self.unlisted = set()
        self.readable = True
        for name in ("n1", "n2"):
            ready = {"type": "Ready", "status": "True", "lastHeartbeatTime": NOW}
            status = {"conditions": [ready], "allocatable": {"cpu": "2", "memory": "4Gi", "pods": "110"}}
            self.add("Node", name, spec={}, status=status)["metadata"]["labels"] = {"kubernetes.io/hostname": name}
        self.add("ServiceAccount", "default")
        self.app("web", 8080, API_ADDR="api:9000")
        self.app("api", 9000, DB_HOST="db", DB_PORT="5432")
        self.app("db", 5432, node="n2")

    def add(self, kind, name, namespace="shop", **body):
        metadata = {"name": name, "namespace": namespace, "creationTimestamp": "2030-01-01T09:00:00Z"}
        self.objects[kind, name] = {"kind": kind, "metadata": metadata, **body}
        return self.objects[kind, name]

    def app(self, name, port, node="n1", namespace="shop", **variables):
        container = {
            "name": "main",
            "image": f"registry.example.com/{name}:1",
            "ports": [{"containerPort": port}],
            "env": [{"name": key, "value": value} for key, value in variables.items()],
            "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
        }
        # The pod and the template share one spec, so a test changes both at once.
        spec = {"containers": [container], "nodeName": node}
        template = {"metadata": {"labels": {"app": name}}, "spec": spec}
        counts = {"replicas": 1, "readyReplicas": 1}
        self.add("Deployment", name, namespace, spec={"replicas": 1, "template": template}, status=counts)
        running = {"name": "main", "ready": True, "state": {"running": {}}}
        status = {"phase": "Running", "podIP": f"10.1.0.{len(self.objects)}", "containerStatuses": [running]}
        pod = self.add("Pod", f"{name}-7d9f8c6b5-x2x4z", namespace, spec=spec, status=status)
        pod["metadata"]["labels"] = {"app": name}
        address = f"10.96.0.{len(self.objects)}"
        self.add(
            "Service",
            name,
            namespace,
            spec={"selector": {"app": name}, "clusterIP": address, "ports": [{"port": port}]},
        )

    def pod(self, name):
        return self.objects["Pod", f"{name}-7d9f8c6b5-x2x4z"]

    def spec(self, name):
        return self.objects["Deployment", name]["spec"]["template"]["spec"]

    def container(self, name):
        return self.spec(name)["containers"][0]

    def service(self, name):
        return self.objects["Service", name]["spec"]

    def variable(self, name, key, value):
        others = [one for one in self.container(name)["env"] if one["name"] != key]
        self.container(name)["env"] = [*others, {"name": key, "value": value}]

    def declare(self, file, *objects):
        applied = [{key: value for key, value in copy.deepcopy(one).items() if key != "status"} for one in objects]
        self.manifests[file] = json.dumps({"kind": "List", "items": applied})

    def event(self, about, reason, message, count=1, at=NOW, type="Warning"):
        place = {"kind": about["kind"], "name": about["metadata"]["name"]}
        body = {"type": type, "reason": reason, "message": message, "count": count, "lastTimestamp": at}
        self.add("Event", f"event-{len(self.objects)}", involvedObject=place, **body)

    def log(self, name, line, times=1, run=None, container=None, at=None):
        time = at and datetime.fromisoformat(at)
        self.lines += [{"time": time, "service": name, "message": line, "run": run, "container": container}] * times

    def unready(self, name, **status):
        self.objects["Deployment", name]["status"]["readyReplicas"] = 0
        self.pod(name)["status"]["containerStatuses"][0].update(ready=False, **status)

    def waiting(self, name, reason, message=""):
        self.unready(name, state={"waiting": {"reason": reason, "message": message}})
        self.pod(name)["status"]["phase"] = "Pending"

    def crashing(self, name, code=1, reason="Error", started="2030-01-01T11:59:10Z"):
        ended = {"exitCode": code, "reason": reason, "startedAt": started, "finishedAt": "2030-01-01T11:59:30Z"}
        waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
        self.unready(name, state=waiting, lastState={"terminated": ended}, restartCount=4)

    def pending(self, name, why=""):
        self.unready(name)
        del self.spec(name)["nodeName"]
        self.pod(name)["status"] = {"phase": "Pending"}
        if why:
            self.event(self.pod(name), "FailedScheduling", f"0/2 nodes are available: {why}. preemption: not helpful.")

    def podless(self, name, why=""):
        del self.objects["Pod", self.pod(name)["metadata"]["name"]]
        deployment = self.objects["Deployment", name]
        deployment["status"] = {"observedGeneration": 1}
        if why:
            self.event(deployment, "FailedCreate", f'Error creating: pods "{name}-" is forbidden: {why}')

    def cluster(self):
        commands = {
            f"kubectl get {kind.lower()} -A -o json": json.dumps(
                {"kind": "List", "items": [one for (its, _), one in self.objects.items() if its == kind]}
            )
            for kind in LISTED
            if kind not in self.unlisted
        }
        reading = read_cluster(commands | self.commands, self.manifests)
        assert reading.problems == () or not self.readable
        return reading.cluster

    def facts(self, namespace="shop"):
        facts = examine(self.cluster(), pl.DataFrame(self.lines, schema=LOGS), namespace)
        for fact in facts:
            assert set(fact.details) == DETAILS[fact.kind]
        return facts

    def verdicts(self):
        """What the built-in Skills make of the facts, best first."""
        facts = self.facts()
        findings = [finding for skill in built_in().skills.values() for finding in apply_checks(skill, facts)]
        return [
            Verdict(one.component, one.fact.kind, one.summary, one.score, one.fact.explains)
            for one in sorted(findings, key=lambda one: -one.score)
        ]

    def blames(self, component, kind, *words, score=0.75):
        best = self.verdicts()[0]
        assert (best.component, best.kind) == (component, kind), best
        assert best.score >= score, best
        for word in words:
            assert word in best.summary
        return best

    def is_quiet(self):
        assert [verdict for verdict in self.verdicts() if verdict.score > 0.15] == []


@pytest.fixture
def shop():
    return Shop()
