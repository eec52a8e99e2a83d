"""The `mcp` connection."""

import asyncio
from collections.abc import Collection
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

from pydantic import Field, JsonValue

from housecall.core.records import Record
from housecall.devices.connection import Connection, Operation, Result, Typed
from housecall.devices.kinds import nearest
from housecall.devices.mcp.settings import ToolSettings
from housecall.devices.stopping import StopError

if TYPE_CHECKING:
    from housecall.devices.mcp.session import Session

CHECK_SECONDS = 25.0


class Calling(Record):
    tool: str = Field(min_length=1)
    arguments: Annotated[dict[str, JsonValue], Typed()] = {}


class Tools(Connection):
    settings = ToolSettings
    operations = {"read": Operation(Calling, changes=False), "call": Operation(Calling, changes=True)}

    def __init__(self, settings: ToolSettings) -> None:
        self._settings = settings
        self._secrets: set[str] = set()
        self._session: Session | None = None
        self._turn = asyncio.Lock()  # one call at a time, so that a broken session is blamed on the right one

    async def perform(self, verb: str, arguments: Record, seconds: float) -> Result:
        assert isinstance(arguments, Calling)
        if verb == "read" and arguments.tool not in self._settings.read_only:
            return Result("failed", f"The tool {arguments.tool} may only read once the device's `read_only` lists it.")
        async with self._turn:
            end = asyncio.get_running_loop().time() + seconds
            try:
                session, tools = await self._open(end)
            except StopError as stop:
                return stop.result
            if arguments.tool not in tools:
                return Result("failed", f"{session.name} has no tool {arguments.tool}{nearest(arguments.tool, tools)}")
            result = await session.call(arguments.tool, arguments.arguments, end)
            if result.status == "unknown":
                await self.close()
            return result

    async def check(self) -> Result:
        async with self._turn:
            try:
                session, tools = await self._open(asyncio.get_running_loop().time() + CHECK_SECONDS)
            except StopError as stop:
                return stop.result
        if missing := [tool for tool in self._settings.read_only if tool not in tools]:
            return Result("failed", f"`read_only` lists {', '.join(missing)}, which {session.name} lacks.")
        return Result("ok", f"{session.name} offers {', '.join(tools) or 'no tools'}.")

    def secrets(self) -> Collection[str]:
        return self._secrets

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def _open(self, end: float) -> tuple["Session", list[str]]:
        """Listing the tools shows that a kept session is alive, before anything is sent that could change something."""
        if not find_spec("mcp"):
            raise StopError("unreachable", "MCP needs an extra: pip install 'housecall[mcp]'")
        from housecall.devices.mcp.session import Session

        while True:
            kept = self._session is not None
            self._session = self._session or Session(self._settings, self._secrets)
            try:
                return self._session, await self._session.tools(end)
            except StopError:
                await self.close()
                if not kept:
                    raise
