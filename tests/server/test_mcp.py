"""The official SDK's client against the real server, on both transports."""

import json
import os
import sys
from contextlib import asynccontextmanager
from types import SimpleNamespace

import httpx
import httpx2
import pytest
from mcp import Client, MCPError, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from typer.testing import CliRunner

from housecall.api import knowledge
from housecall.cli import app
from housecall.core.config import Settings
from housecall.server import edge
from housecall.server.mcp import briefs
from housecall.server.mcp.tools import CUT, LONGEST_TEXT, clipped
from housecall.server.mcp.transports import create_mcp_app
from housecall.store import open_store
from tests.estates import Estate
from tests.reports.samples import slow_price
from tests.rollouts import Rollout
from tests.server.conftest import NOW
from tests.server.runs import DISK, PASSWORD
from tests.servers.threaded import in_thread
from tests.worlds import World

pytestmark = pytest.mark.anyio

READING = {"diagnose", "gate", "inspect", "knowledge_search", "memory_search"}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}


@pytest.fixture
def anyio_backend():
    return "asyncio"


def slow_cart(folder):
    world = World(folder)
    world.calm("web", "db")
    world.series("cart", "latency_ms", 100, 900)
    for second in range(0, 1200, 5):
        world.line("cart", second, "ok")
    world.alert(service="web")
    return world.write()


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    home, bundles = tmp_path_factory.mktemp("home"), tmp_path_factory.mktemp("bundles")
    with open_store(home) as store, in_thread(create_mcp_app(Settings.load(None, home), store, None, bundles)) as url:

        def token(name, role="agent", spaces=()):
            return store.access.create_token(name, role, NOW, by="test", spaces=spaces)[1]

        yield SimpleNamespace(home=home, bundles=bundles, store=store, url=f"{url}/mcp", token=token)


@asynccontextmanager
async def connect(url, token, **options):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http), **options) as client,
    ):
        yield client


async def answer(client, tool, /, **arguments):
    """The client checks it against the tool's output schema."""
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def failure(client, tool, /, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error, result.content
    return result.content[0].text


async def test_over_stdio_an_agent_shares_a_run_finds_it_and_diagnoses_a_bundle(home, tmp_path):
    noise = []

    async def hear(message):
        noise.append(message)

    command = ["-m", "housecall", "mcp", "--producer", "editor", "--space", "storage"]
    server = StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    async with Client(server, message_handler=hear) as client:
        assert "No tool changes production" in client.instructions
        kept = await answer(client, "memory_add", **DISK)
        [hit] = (await answer(client, "memory_search", task="The disk of the database is full"))["hits"]
        assert (hit["trajectory_id"], hit["producer"]) == (kept["id"], "editor")
        assert (hit["steps"][0]["action"], PASSWORD in str(hit)) == (DISK["steps"][0]["action"], False)
        assert await answer(client, "memory_report", receipts=[hit["receipt"]], success=True) == {"counted": 1}
        assert "only storage" in await failure(client, "memory_search", task="disk", space="default")

        found = await answer(client, "diagnose", bundle=str(slow_cart(tmp_path / "cart")))
        assert (found["verdict"], found["causes"][0]["component"]) == ("cause_found", "cart")
        assert "latency_ms" in found["causes"][0]["evidence"][0]["query"]
        assert "housecall init" in await failure(client, "diagnose")
    assert noise == []  # a line on standard output that is not the protocol's would be handed over here
    with open_store(home) as store:
        assert store.runs.count(None) == 0


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_old_and_new_clients_are_told_what_each_tool_does(served, mode):
    async with connect(served.url, served.token(f"lister-{mode}"), mode=mode) as client:
        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == READING | {"memory_add", "memory_report"}
        assert {name for name, tool in tools.items() if tool.annotations.read_only_hint} == READING
        assert [name for name, tool in tools.items() if tool.annotations.destructive_hint] == ["memory_add"]
        assert all(tool.description and tool.output_schema["type"] == "object" for tool in tools.values())
        assert await answer(client, "memory_search", task="Bake a loaf", recent=[{"action": "knead"}]) == {"hits": []}
        with pytest.raises(MCPError, match="no such tool"):
            await client.call_tool("fix", {})


async def test_a_viewer_judges_inspects_and_reads_runbooks_but_writes_nothing(served):
    rollout = Rollout(served.bundles / "rollout").requests().gauge("latency_p95_seconds", 0.1, 0.18).write()
    estate = Estate(served.bundles / "estate")
    for name in ("db", "queue"):
        estate.add(name, "disk_used_ratio", estate.ramp(0.5, 0.9) + estate.noise(0.002))
    runbook = f"# Postgres\n\n## Too many connections\n\nRestart pgbouncer with password={PASSWORD}."
    knowledge.add_content("db.md", runbook, home=served.home)
    async with connect(served.url, served.token("reader", "viewer")) as client:
        assert {tool.name for tool in (await client.list_tools()).tools} == READING
        judged = await answer(client, "gate", bundle=str(rollout.relative_to(served.bundles)))
        assert (judged["verdict"], judged["comparisons"][0]["status"]) == ("fail", "worse")
        seen = await answer(client, "inspect", bundle=str(estate.write().relative_to(served.bundles)), limit=1)
        assert (len(seen["findings"]), seen["left_out"]) == (1, ["1 finding"])
        [passage] = (await answer(client, "knowledge_search", text="pgbouncer connections"))["passages"]
        assert (passage["source"], PASSWORD in passage["text"]) == ("db.md:3", False)
        assert "needs the role agent" in await failure(client, "memory_add", **DISK)
    assert (served.store.runs.count(None), served.store.findings.all()) == (0, [])


async def test_a_token_decides_the_producer_and_the_space(served):
    async with (
        connect(served.url, served.token("ann", spaces=["payments"])) as ann,
        connect(served.url, served.token("bob", spaces=["search"])) as bob,
    ):
        assert "producer" in await failure(ann, "memory_add", **DISK, producer="bob")
        long = {"observation": "word " * 700, "action": "read it"}
        await answer(ann, "memory_add", **DISK | {"steps": [*DISK["steps"], long]})
        [hit] = (await answer(ann, "memory_search", task=DISK["task"]))["hits"]
        assert (hit["producer"], len(hit["steps"][-1]["observation"]) <= LONGEST_TEXT) == ("ann", True)
        assert await answer(bob, "memory_search", task=DISK["task"]) == {"hits": []}
        assert "only search" in await failure(bob, "memory_search", task=DISK["task"], space="payments")
        assert await answer(bob, "memory_report", receipts=[hit["receipt"]], success=False) == {"counted": 0}
    [entry] = served.store.access.audit(actor="ann").items
    assert (entry.action, entry.target, entry.address) == ("memory.add", "payments", "127.0.0.1")


async def test_bad_arguments_are_named_and_never_quoted(served):
    async with connect(served.url, served.token("clumsy")) as client:
        said = await failure(client, "memory_search", task="disk", limit=PASSWORD)
        assert ("limit" in said, PASSWORD in said) == (True, False)
        assert "with `service`" in await failure(client, "gate")
        assert "not both" in await failure(client, "memory_report", receipts=["1"])
        assert "steps" in await failure(client, "memory_add", task="Nothing", success=True)


async def test_a_remote_caller_reads_no_bundle_outside_the_folder_for_them(served, tmp_path):
    outside = slow_cart(tmp_path / "outside")
    (served.bundles / "link").symlink_to(outside)
    token = served.token("wanderer")
    async with connect(served.url, token) as client:
        names = [str(outside), os.path.relpath(outside, served.bundles), "link", ".", "missing"]
        [said] = {await failure(client, "diagnose", bundle=name) for name in names}
        assert "no such bundle" in said
    with in_thread(create_mcp_app(Settings.load(None, served.home), served.store)) as url:
        async with connect(f"{url}/mcp", token) as client:
            for tool in ("diagnose", "gate", "inspect"):
                assert "reads no files" in await failure(client, tool, bundle=str(outside))


def test_http_is_never_open(served):
    good, sender, revoked = served.token("good"), served.token("sender", "ingest"), served.token("revoked")
    served.store.access.revoke_token("revoked", NOW, by="test")

    with httpx.Client(headers={"Accept": "application/json, text/event-stream"}, trust_env=False) as http:

        def status(token, **headers):
            headers |= {"Authorization": f"Bearer {token}"} if token else {}
            return http.post(served.url, json=LIST, headers=headers).status_code

        assert [status(token) for token in (good, None, "wrong", revoked, sender)] == [200, 401, 401, 401, 403]
        own = served.url.removesuffix("/mcp")
        assert [status(good, Origin=origin) for origin in ("https://elsewhere.example", "null", own)] == [403] * 3
        assert [http.get(own + path).status_code for path in ("/healthz", "/incidents")] == [200, 404]


def test_a_large_body_is_refused(served, monkeypatch):
    monkeypatch.setattr(edge, "LARGEST_BODY", 1000)
    headers = {"Authorization": f"Bearer {served.token('bulky')}"}
    assert httpx.post(served.url, json=LIST | {"id": "1" * 1000}, headers=headers, trust_env=False).status_code == 413


def test_a_long_report_is_cut_and_says_so():
    report = slow_price()
    cause = report.causes[0].model_copy(update={"evidence": report.causes[0].evidence[:1] * 10})
    brief = briefs.Diagnosis.of(report.model_copy(update={"causes": (cause,) * 5}))
    assert (len(brief.causes), brief.left_out) == (3, ("2 weaker suspects", "18 pieces of evidence"))
    assert clipped("x" * 10**6).endswith(CUT)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--port 1", "go with --http"),
        ("--http --producer ann", "token says both"),
        ("--bundles nowhere", "no folder"),
        ("--space a/b", "letters, digits"),
    ],
)
def test_flags_that_make_no_sense_are_refused_on_standard_error(flags, said):
    result = CliRunner().invoke(app, ["mcp", *flags.split()])
    assert (result.exit_code, result.stdout, said in result.stderr) == (2, "", True)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)
    assert "pip install 'housecall[mcp]'" in CliRunner().invoke(app, ["mcp"]).stderr
