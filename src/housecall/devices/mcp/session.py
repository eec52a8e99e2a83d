"""One session with an MCP server, through the official SDK."""

import asyncio
import logging
import os
import tempfile
from collections.abc import Coroutine
from contextlib import AsyncExitStack
from typing import Any, TypeVar

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError
from mcp.types import CallToolResult, TextContent
from pydantic import JsonValue

from housecall.core.errors import SourceError
from housecall.core.redaction import is_secret_name
from housecall.devices.connection import Result, Status
from housecall.devices.denials import is_denial
from housecall.devices.http import DENIED, GATEWAY
from housecall.devices.mcp.settings import ToolSettings
from housecall.devices.stopping import StopError
from housecall.net.client import Http
from housecall.net.failures import is_distrust, unreachable
from housecall.net.proxies import proxy_for

MOST_PAGES = 100  # of the list of tools
CLOSING_SECONDS = 4.5  # the SDK gives a server 2 s to leave, and 2 s more after a signal
_LAST_WORDS = 2000  # bytes of a server's standard error

T = TypeVar("T")

# Without a handler its warnings, which quote servers unredacted, would go to standard error.
logging.getLogger("mcp").addHandler(logging.NullHandler())


class Session:
    """The SDK must be entered and left by one task, so a task of its own holds it."""

    def __init__(self, settings: ToolSettings, secrets: set[str]) -> None:
        self.name = settings.http.url if settings.http else f"The MCP server {settings.command[0]}"
        self._settings, self._secrets = settings, secrets
        self._statuses: set[int] = set()  # the SDK turns HTTP errors into errors of its own, and drops the status
        self._errors = tempfile.TemporaryFile("w+")  # noqa: SIM115 - closed in `close`
        self._client: asyncio.Future[Client] = asyncio.get_running_loop().create_future()
        self._leave = asyncio.Event()
        self._holder = asyncio.create_task(self._hold())

    async def tools(self, end: float) -> list[str]:
        """Raises StopError."""
        try:
            return await self._while_open(self._list(), end)
        except Exception as error:  # noqa: BLE001 - the SDK passes on whatever its transports raise
            if denied := self._statuses & DENIED:
                raise StopError("refused", f"{self.name} answered {min(denied)}. Check the credentials.") from None
            if self._settings.http and is_distrust(error):
                raise StopError("refused", unreachable(error, self._settings.http)) from None
            size = os.fstat(self._errors.fileno()).st_size
            said = os.pread(self._errors.fileno(), _LAST_WORDS, max(size - _LAST_WORDS, 0)).decode(errors="replace")
            last = said.strip().rpartition("\n")[2]
            raise StopError("unreachable", f"{self.name} cannot be used ({_words(error)}). {last}") from None

    async def call(self, tool: str, arguments: dict[str, JsonValue], end: float) -> Result:
        self._statuses.clear()
        try:
            # The session's method, because the client's own sends some calls again.
            answer = await self._while_open(self._client.result().session.call_tool(tool, arguments), end)
        except Exception as error:  # noqa: BLE001 - as above
            return Result(self._status(error), f"The tool {tool} gave no result ({_words(error)}).")
        assert isinstance(answer, CallToolResult)
        text = "\n".join(block.text for block in answer.content if isinstance(block, TextContent)).strip()
        if answer.is_error:
            return Result("refused" if is_denial(text) else "failed", f"The tool {tool} failed: {text}")
        # SDKs wrap a tool's bare value as {"result": ...}, and give it as the text too.
        structured = answer.structured_content
        bare = structured is None or (isinstance(structured, dict) and list(structured) == ["result"])
        return Result("ok", f"The tool {tool} succeeded.", text if bare else structured)

    async def close(self) -> None:
        self._leave.set()
        if not self._client.done():
            self._holder.cancel()
        await asyncio.wait([self._holder], timeout=CLOSING_SECONDS)
        self._holder.cancel()
        self._errors.close()

    def _status(self, error: Exception) -> Status:
        if self._statuses & DENIED:
            return "refused"
        answered = isinstance(error, MCPError) and not isinstance(error, ConnectionClosedError | RequestTimeoutError)
        if not answered or self._statuses & GATEWAY:
            return "unknown"
        return "refused" if is_denial(str(error)) else "failed"

    async def _list(self) -> list[str]:
        client = await asyncio.shield(self._client)
        names: list[str] = []
        cursor = None
        for _ in range(MOST_PAGES):
            page = await client.list_tools(cursor=cursor)
            names += [tool.name for tool in page.tools]
            if not (cursor := page.next_cursor):
                break
        return names

    async def _while_open(self, work: Coroutine[Any, Any, T], end: float) -> T:
        task = asyncio.create_task(work)
        try:
            async with asyncio.timeout_at(end):
                await asyncio.wait([task, self._holder], return_when=asyncio.FIRST_COMPLETED)
            if task.done():
                return task.result()
            raise self._holder.result() or ConnectionError("the session ended")
        finally:
            task.cancel()

    async def _hold(self) -> Exception | None:
        try:
            async with AsyncExitStack() as stack:
                # An answer that does not fit the tool's schema still means that the tool ran.
                client = Client(await self._transport(stack), cache=None, validate_tool_results=False)
                self._client.set_result(await stack.enter_async_context(client))
                await self._leave.wait()
        except Exception as error:  # noqa: BLE001 - raised again by `_while_open`
            return error
        return None

    async def _transport(self, stack: AsyncExitStack) -> Any:
        settings = self._settings
        if not settings.http:
            env = {name: value.reveal() for name, value in settings.env.items()}
            self._secrets.update(env[name] for name in env if settings.env[name].value is None or is_secret_name(name))
            program, *words = settings.command
            return stdio_client(
                StdioServerParameters(command=program, args=words, env=env, cwd=settings.cwd), self._errors
            )

        async def note(response: httpx2.Response) -> None:
            if response.request.method == "POST":
                self._statuses.add(response.status_code)

        http = Http(settings.http)
        client = httpx2.AsyncClient(
            headers=http.credentials(),
            verify=http.tls(),
            proxy=proxy_for(settings.http.url),
            trust_env=False,
            timeout=None,
            event_hooks={"response": [note]},
        )
        self._secrets.update(http.secrets)
        return streamable_http_client(settings.http.url, http_client=await stack.enter_async_context(client))


def _words(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _words(error.exceptions[0])
    if isinstance(error, TimeoutError):
        return "no answer came in time"
    if isinstance(error, httpx2.ConnectError):
        return "no connection could be made"
    known = isinstance(error, MCPError | SourceError | OSError)  # others may quote a request, headers and all
    return str(error).rstrip(".") if known else type(error).__name__
