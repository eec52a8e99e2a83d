"""Tools of a real MCP server, on its standard streams and over HTTP."""

import socket
import sys
import threading

import psutil
import pytest
import uvicorn

from tests.devices import tool_server
from tests.devices.direct import direct
from tests.servers.process import HOST, free_ports, wait_until


@pytest.fixture(scope="module")
def served():
    """Behind a gateway that answers with whatever status is put in `instead`, for calls of tools."""
    inner, instead = tool_server.tool_server().streamable_http_app(), []

    async def gateway(scope, receive, send):
        headers = dict(scope.get("headers", ()))
        status = instead[0] if instead and headers.get(b"mcp-method") == b"tools/call" else None
        if scope["type"] == "http" and headers.get(b"authorization") != b"Bearer right-Token-1":
            status = 401
        if status is None:
            return await inner(scope, receive, send)
        await send({"type": "http.response.start", "status": status, "headers": []})
        return await send({"type": "http.response.body"})

    server = uvicorn.Server(uvicorn.Config(gateway, log_config=None, timeout_graceful_shutdown=1, ws="none"))
    with socket.create_server((HOST, 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        wait_until(lambda: server.started, "the MCP server")
        url = f"http://{HOST}:{listener.getsockname()[1]}/mcp"
        yield {"url": url, "bearer_token": "right-Token-1", "read_only": ["status"]}, instead
        server.should_exit = True
        thread.join()


def test_a_server_that_is_started_here(monkeypatch):
    monkeypatch.setenv("SHOP_OTHER", "Housecall's own")
    env = {"SHOP_TOKEN": "t0p-Secret-77"}
    with direct(mcp={"command": [sys.executable, tool_server.__file__], "env": env, "read_only": "status"}) as it:
        assert it("mcp.call", {"n": 3}, tool="scale", arguments={"replicas": "{n}"}).value == "scaled"
        status = it("mcp.read", tool="status").value
        assert (status["replicas"], status["sees"]) == (3, "SHOP_TOKEN")
        failed = it("mcp.call", tool="scale", arguments={"replicas": 10})
        assert (failed.status, failed.detail[-24:]) == ("failed", "no room, says [REDACTED]")
        assert it("mcp.call", tool="crash").status == "unknown"
    wait_until(lambda: not psutil.pid_exists(status["pid"]), "the server to be gone")


def test_a_tool_that_calls_itself_read_only_is_not_believed(served):
    with direct(mcp=served[0]) as it:
        assert "`read_only` lists it" in it("mcp.read", tool="scale", arguments={"replicas": 7}).detail
        assert it("mcp.read", tool="status").value["replicas"] == 1
        assert "offers status, scale" in it.check().detail
        assert "did you mean scale" in it("mcp.call", tool="scales").detail
        assert it("mcp.call", tool="scale", arguments={"replicas": 100}).status == "refused"


def test_a_hanging_tool_leaves_the_outcome_unknown_and_the_next_call_works(served):
    with direct(mcp=served[0]) as it:
        results = (it("mcp.call", seconds=seconds, tool="hang") for seconds in (0.5, 3, 20))
        assert next(each.status for each in results if each.status != "unreachable") == "unknown"
        assert it("mcp.read", tool="status").status == "ok"


@pytest.mark.parametrize(("status", "outcome"), [(403, "refused"), (504, "unknown"), (500, "failed")])
def test_a_gateway_s_answer_to_a_call(served, status, outcome):
    settings, instead = served
    instead.append(status)
    try:
        with direct(mcp=settings) as it:
            assert it("mcp.call", tool="scale", arguments={"replicas": 2}).status == outcome
    finally:
        instead.clear()


def test_servers_that_cannot_be_used(served):
    for settings, status, said in [
        (served[0] | {"bearer_token": "wrong"}, "refused", "401"),
        ({"url": f"http://{HOST}:{free_ports()[0]}/mcp"}, "unreachable", "no connection"),
        ({"command": ["/no/such/program"]}, "unreachable", "No such file"),
        ({"command": ["sh", "-c", "echo SHOP_URL is not set >&2"]}, "unreachable", "SHOP_URL is not set"),
    ]:
        with direct(mcp=settings) as it:
            result = it("mcp.call", tool="scale")
        assert (result.status, said in result.detail) == (status, True), result
