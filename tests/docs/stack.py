"""What the examples talk to. Prometheus is real, with simulated samples. Kubernetes, Loki, Slack and systemctl are
stand-ins, and the model is scripted."""

import json
import os
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from tests.servers.kubernetes import write_kubeconfig
from tests.servers.loki import loki
from tests.servers.models import scripted_model
from tests.servers.prometheus import prometheus
from tests.servers.slack import slack
from tests.signals.live.kubernetes.scripted import scripted_cluster

SERVICES = ("web", "checkout", "cart", "price")
RELEASED = ("checkout", "cart")  # each has a slow canary, 2.8.0
BOUNDS = (0.025, 0.1, 0.5, 2.5)
BEFORE, AFTER = 4500, 2400  # seconds of samples. Those still to come keep the present fresh on a slow machine
CART = "/apis/apps/v1/namespaces/shop/deployments/cart"

SYSTEMCTL = """#!/bin/sh
cd "$(dirname "$0")"
for unit; do :; done
[ "$1" = --no-ask-password ] && shift
case $1 in
show) printf '%s\\n' "Id=$unit" LoadState=loaded ActiveState=active "InvocationID=$(cat runs)" MainPID=7 ;;
*) echo $$ > runs ;;
esac
"""


@dataclass
class Stack:
    onset: datetime
    urls: dict  # by the port that the manual gives for each
    others: list
    kubeconfig: str
    configuration: dict
    cluster: object

    def reset(self):
        _scale(self.cluster, 2)


@contextmanager
def shop_stack(folder):
    onset = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(minutes=10)
    with ExitStack() as servers:
        metrics = servers.enter_context(prometheus(folder / "prometheus", openmetrics="".join(_samples(onset))))
        cluster = servers.enter_context(scripted_cluster())
        logs = servers.enter_context(loki(_lines()))
        model = servers.enter_context(scripted_model(_answer))
        workspace = servers.enter_context(slack())
        cluster.app("cart", replicas=2)
        cluster.intercept = lambda asked: _as_a_device(cluster, asked)
        kubeconfig = str(write_kubeconfig(folder / "kubeconfig", {"server": cluster.url}, {}, namespace="shop"))
        for name, text in {"systemctl": SYSTEMCTL, "runs": "1"}.items():
            (folder / name).write_text(text)
        (folder / "systemctl").chmod(0o755)
        configuration = _configuration(metrics, kubeconfig, model, workspace, folder)
        others = [cluster.url, model.url, workspace.url]
        yield Stack(onset, {9090: metrics, 3100: logs.url}, others, kubeconfig, configuration, cluster)


def _configuration(metrics, kubeconfig, model, workspace, folder):
    cart = {"namespace": "shop", "name": "cart"}
    scale = {"action": "kubernetes.scale", "arguments": cart | {"replicas": 3}}
    knobs = {"replicas": {"action": "kubernetes.scale", "arguments": cart, "maximum": 6}}
    host = {"shell": {"local": True, "env": {"PATH": f"{folder}:{os.defpath}"}}}
    # web-1 is this machine, so nothing may be done there but what goes to the stand-in.
    allowed = {"actions": ["kubernetes.*", "host.restart-service"], "devices": "*", "targets": "*"}
    briefly = {"within": 0.2, "steady": 0.1, "every": 0.1}
    return {
        "sources": {"metrics": {"type": "prometheus", "url": metrics}},
        "models": {
            "small": model.settings(),
            "large": model.settings(model="larger", price={"input": 3, "output": 15}),
        },
        "notify": {"team": workspace.settings()},
        "devices": {"web-1": host, "prod": {"serves": "*", "kubernetes": {"kubeconfig": kubeconfig}}},
        "policy": {"allow": [allowed], "limits": {"changes_per_target_per_hour": 20}},
        "recovery": {"offers": [{"id": "grow", "components": "*"} | scale], "wait": "2m", "verify": briefly},
        "stabilize": {"every": 0.5, "window": "2m", "services": {"cart": {"device": "prod", "knobs": knobs}}},
    }


def _samples(onset):
    seconds = np.arange(-BEFORE, AFTER, 30) + int(time.time())
    for service in SERVICES:
        versions = {"2.7.1": (seconds, 0.02)}
        if service in RELEASED:
            versions["2.8.0"] = (seconds[seconds >= onset.timestamp()], 0.9)
        for version, (times, median) in versions.items():
            own = f'namespace="shop",app="{service}",version="{version}",pod="{service}-{version[2]}"'
            count = np.cumsum(np.random.default_rng(len(service)).poisson(600, len(times)))
            series = {
                f'http_requests_total{{{own},code="200"}}': count,
                f"http_request_duration_seconds_count{{{own}}}": count,
                f"http_request_duration_seconds_sum{{{own}}}": count * median,
                f'http_request_duration_seconds_bucket{{{own},le="+Inf"}}': count,
                f"db_connection_pool_waiting{{{own}}}": count % 3,
            }
            for bound in BOUNDS:
                series[f'http_request_duration_seconds_bucket{{{own},le="{bound}"}}'] = count / (
                    1 + (median / bound) ** 4
                )
            for name, values in series.items():
                yield from (f"{name} {value:.2f} {at}\n" for value, at in zip(values, times, strict=True))
    yield "# EOF\n"


def _lines():
    seconds = range(int(time.time()) - BEFORE, int(time.time()) + AFTER, 30)
    return [{"at": at * 10**9, "line": "INFO served", "app": "cart", "namespace": "shop"} for at in seconds]


def _as_a_device(cluster, asked):
    """The stand-in only lists. This lets a fix read cart, and scale it."""
    if asked.path == "/apis/apps":
        return {"kind": "APIGroup"}
    if asked.path.endswith("/horizontalpodautoscalers"):
        return {"kind": "HorizontalPodAutoscalerList", "items": []}
    if (asked.method, asked.path) == ("PATCH", f"{CART}/scale"):
        patch = json.loads(asked.body)
        _scale(cluster, (patch[-1]["value"] if isinstance(patch, list) else patch["spec"])["replicas"])
        return {"kind": "Scale"}
    return {"kind": "Deployment", **cluster.get("Deployment", "cart")} if asked.path == CART else None


def _scale(cluster, replicas):
    cart = cluster.get("Deployment", "cart")
    cart["spec"]["replicas"] = replicas
    cart["status"] = dict.fromkeys(("replicas", "readyReplicas", "availableReplicas", "updatedReplicas"), replicas)
    cart["status"]["observedGeneration"] = 1


def _answer(prompt):
    if "steps" in (prompt.schema or {}).get("properties", ()):
        restart = {"action": "host.restart-service", "device": "web-1"}
        return {"steps": [restart | {"arguments": [{"name": "unit", "value": "nginx"}]}]}
    return _least(prompt.schema, prompt.schema) if prompt.schema else "It was killed for want of memory."


def _least(schema, whole):
    """Something that fits a JSON schema."""
    if "$ref" in schema:
        return _least(whole["$defs"][schema["$ref"].rpartition("/")[2]], whole)
    if "anyOf" in schema:
        return _least(schema["anyOf"][-1], whole)
    if "enum" in schema:
        return schema["enum"][0]
    if schema["type"] == "object":
        return {name: _least(each, whole) for name, each in schema.get("properties", {}).items()}
    if schema["type"] == "array":
        return [_least(schema["items"], whole)] * schema.get("minItems", 0)
    return {"string": "It was killed.", "integer": 1, "number": 1, "boolean": True, "null": None}[schema["type"]]
