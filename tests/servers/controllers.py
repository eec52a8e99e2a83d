"""Stand-ins for Argo Rollouts and Flagger. Each runs the template in deploy/ by its controller's rules."""

import json
import re
from collections import Counter
from pathlib import Path
from urllib.parse import urlsplit

import yaml

DEPLOY = Path(__file__).parents[2] / "deploy"


def manifest(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def argo(client, tick, most=100, **given):
    """The phase in which the analysis ends, or Running. Failed and Error abort a rollout; Inconclusive pauses it."""
    spec = manifest("argo/analysis-template.yaml")["spec"]
    args = {arg["name"]: given[arg["name"]] if arg["name"] in given else arg["value"] for arg in spec["args"]}
    [metric] = json.loads(re.sub(r"\{\{args\.(\w+)\}\}", lambda found: args[found[1]], json.dumps(spec["metrics"])))
    web, seen, errors, successes = metric["provider"]["web"], Counter(), 0, 0
    for _ in range(most):
        headers = {header["key"]: header["value"] for header in web["headers"]}
        answer = client.request(web["method"], urlsplit(web["url"]).path, json=web["jsonBody"], headers=headers)
        phase = _measured(metric, answer.json()) if answer.is_success else "Error"
        seen[phase] += 1
        errors, successes = (errors + 1) * (phase == "Error"), (successes + 1) * (phase == "Successful")
        if errors > metric.get("consecutiveErrorLimit", 4):
            return "Error"
        for ending, limit in (("Inconclusive", "inconclusiveLimit"), ("Failed", "failureLimit")):
            if seen[ending] > metric.get(limit, 0):
                return ending
        if successes == metric.get("consecutiveSuccessLimit") or seen.total() - seen["Error"] >= metric["count"]:
            return "Successful"
        tick(seconds=int(metric["interval"].removesuffix("s")))
    return "Running"


def _measured(metric, result):
    def holds(condition):
        field, value = re.fullmatch(r'result\.(\w+) == "(\w+)"', metric[condition]).groups()
        return result[field] == value

    return "Failed" if holds("failureCondition") else "Successful" if holds("successCondition") else "Inconclusive"


def flagger(client, tick, most=10, checksum="5d8f", **metadata):
    """Succeeded, Failed (rolled back) or WaitingPromotion."""
    canary = manifest("flagger/canary.yaml")
    analysis, phase = canary["spec"]["analysis"], "Progressing"
    hooks = {hook["type"]: hook for hook in analysis["webhooks"]}

    def succeeds(kind):
        body = {"name": canary["metadata"]["name"], "namespace": "shop", "phase": phase, "checksum": checksum}
        body["metadata"] = hooks[kind]["metadata"] | metadata
        return client.post(urlsplit(hooks[kind]["url"]).path, json=body).is_success

    for step in range(most):
        if succeeds("rollback"):
            return "Failed"
        if step * analysis["stepWeight"] >= analysis["maxWeight"]:
            if succeeds("confirm-promotion"):
                return "Succeeded"
            phase = "WaitingPromotion"
        tick(minutes=int(analysis["interval"].removesuffix("m")))
    return phase
