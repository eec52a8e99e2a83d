"""Each device's three ways in: a JSON API, a web console, and the socket behind its `ctl` command."""

import asyncio
import html
import json
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from functools import partial
from urllib.parse import parse_qs

from benchmarks.recovery.tasks import TWINS
from benchmarks.recovery.world import World

# The real sshd runs this. With no answer it dies, and leaves no exit status.
CTL = """#!/bin/bash
exec 3<>"/dev/tcp/127.0.0.1/$CTL_PORT" || exit 1
echo "$*" >&3
read -r code text <&3 || kill -KILL $$
if [ "$code" = 0 ]; then echo "$text"; else echo "$text" >&2; fi
exit "$code"
"""
STATUS = {"ok": 200, "error": 500, "refused": 403}
EXIT = {"ok": "0 done", "error": "1 internal error", "refused": "77 Permission denied"}

Front = Callable[[World, str, asyncio.StreamReader], Awaitable[bytes]]


@asynccontextmanager
async def fronts(world: World) -> AsyncIterator[dict[tuple[str, str], int]]:
    """The port of each device and strategy. One that is down is bound, and does not listen."""
    ports, servers, talks = {}, [], set()

    async def talk(front: Front, device: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        talks.add(asyncio.current_task())
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            writer.write(await front(world, device, reader))
            await writer.drain()
        writer.close()

    with ExitStack() as stack:
        for device in TWINS:
            for strategy, front in (("api", _api), ("cli", _ctl), ("gui", _console)):
                bound = stack.enter_context(socket.socket())
                bound.bind(("127.0.0.1", 0))
                ports[device, strategy] = bound.getsockname()[1]
                if not world.is_down(device, strategy):
                    servers.append(await asyncio.start_server(partial(talk, front, device), sock=bound))
        try:
            yield ports
        finally:
            for server in servers:
                server.close()
            for each in talks:
                each.cancel()
            await asyncio.gather(*talks)


async def _ctl(world: World, device: str, reader: asyncio.StreamReader) -> bytes:
    verb, operation, subject, last = (await reader.readuntil(b"\n")).decode().split()
    if verb == "get":
        return f"0 {world.read(device, operation, subject)[last]}\n".encode()
    answer = await world.request(device, "cli", operation, subject, last)
    return f"{EXIT[answer]}\n".encode() if answer in EXIT else b""


async def _api(world: World, device: str, reader: asyncio.StreamReader) -> bytes:
    method, operation, subject, body = await _request(reader)
    if method == "GET":
        return _response(200, "application/json", json.dumps(world.read(device, operation, subject)))
    answer = await world.request(device, "api", operation, subject, json.loads(body)["value"])
    return _response(STATUS[answer], "application/json", json.dumps({"result": answer})) if answer in STATUS else b""


async def _console(world: World, device: str, reader: asyncio.StreamReader) -> bytes:
    method, operation, subject, body = await _request(reader)
    answer = "ok"
    if method == "POST":
        answer = await world.request(device, "gui", operation, subject, parse_qs(body)["value"][0])
    fields = world.read(device, operation, subject).items()
    page = (
        f"<!doctype html><link rel=icon href=data:,><title>{device}</title><h1>{html.escape(operation)}: {answer}</h1>"
        + "".join(f'<p>{name}: <output aria-label="{name}">{html.escape(value)}</output>' for name, value in fields)
        + "<form method=post><label>Value <input name=value></label><button>Apply</button></form>"
    )
    return _response(STATUS[answer], "text/html", page) if answer in STATUS else b""


async def _request(reader: asyncio.StreamReader) -> tuple[str, str, str, str]:
    first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().splitlines()
    method, path, _ = first.split()
    length = next((int(line.split(":")[1]) for line in lines if line.lower().startswith("content-length:")), 0)
    operation, _, subject = path.strip("/").partition("/")
    return method, operation, subject, (await reader.readexactly(length)).decode()


def _response(status: int, kind: str, body: str) -> bytes:
    head = f"HTTP/1.1 {status} Status\r\nContent-Type: {kind}\r\nContent-Length: {len(body)}\r\nConnection: close"
    return f"{head}\r\n\r\n{body}".encode()
