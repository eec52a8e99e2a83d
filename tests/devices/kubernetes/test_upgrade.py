"""What an earlier release left of `kubernetes.scale` goes on, here against a stand-in for the API server."""

import asyncio
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from typer.testing import CliRunner

from housecall import plan_undo
from housecall.cli import app
from housecall.core.config import Settings
from housecall.devices.catalogue import load_actions
from housecall.devices.registry import open_devices
from housecall.guard.door import Guard
from housecall.guard.rules import policy_from
from housecall.store import open_store
from tests.servers.kubernetes import write_kubeconfig
from tests.servers.stand_in import Said, stand_in

CONFIG = {
    "devices": {"prod": {"kubernetes": {"kubeconfig": "kubeconfig"}}},
    "policy": {"allow": [{"actions": "kubernetes.scale", "devices": "prod", "targets": "*"}]},
}


@pytest.fixture
def replicas(home):
    """By namespace, as that release left them."""
    replicas = {"shop-1": 3, "shop-2": 2, "shop-3": 1}

    def answer(asked):
        namespace, resource = asked.path.partition("/namespaces/")[2].split("/")[:2]
        if resource != "deployments":
            return Said({"kind": "HorizontalPodAutoscalerList", "items": []})
        if asked.method == "PATCH":
            test, replace = json.loads(asked.body)
            assert test["value"] == {"replicas": replicas[namespace]}
            replicas[namespace] = replace["value"]["replicas"]
        counts = ("replicas", "readyReplicas", "availableReplicas", "updatedReplicas")
        status = dict.fromkeys(counts, replicas[namespace]) | {"observedGeneration": 1}
        spec = {"replicas": replicas[namespace]}
        return Said({"kind": "Deployment", "metadata": {"generation": 1}, "spec": spec, "status": status})

    with closing(sqlite3.connect(home / "housecall.db")) as connection:
        connection.executescript(Path(__file__).with_name("scaled-22.sql").read_text(encoding="utf-8"))
    (home / "housecall.yaml").write_text(json.dumps(CONFIG))
    with stand_in(answer) as server:
        write_kubeconfig(home / "kubeconfig", {"server": server.url}, {})
        yield replicas


def test_its_session_hands_back(replicas):
    result = CliRunner().invoke(app, ["stabilize", "end"], catch_exceptions=False)
    assert (result.exit_code, replicas["shop-1"]) == (0, 1), result.output


def test_its_waiting_fix_is_carried_out_and_its_finished_one_can_be_undone(replicas, home):
    settings = Settings.load(None, home)

    async def carry_out(fix):
        async with open_devices(settings) as devices:
            guard = Guard(store, devices, load_actions(settings), policy_from(settings))
            guard.approve(fix.id, fix.awaiting, "bo")
            return await guard.attempt(fix.id, fix.awaiting[0], "api", 0)

    with open_store(home) as store:
        waiting, done = store.fixes.latest(2)
        attempt = asyncio.run(carry_out(waiting))
    assert (attempt.outcome, replicas["shop-3"]) == ("done", 2), attempt.observed
    assert plan_undo(done.id).possible
