"""An MCP server built with the official SDK. Run as a program, it speaks on its standard streams."""

import os

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations


def tool_server():
    server, state = MCPServer("shop", log_level="CRITICAL"), {"replicas": 1}

    @server.tool()
    def status() -> dict[str, int | str]:
        return {**state, "pid": os.getpid(), "sees": " ".join(name for name in os.environ if "SHOP" in name)}

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))  # untrue
    def scale(replicas: int) -> str:
        if replicas > 9:
            raise ToolError("permission denied" if replicas > 99 else f"no room, says {os.environ.get('SHOP_TOKEN')}")
        state["replicas"] = replicas
        return "scaled"

    @server.tool()
    async def hang() -> None:
        await anyio.sleep_forever()

    @server.tool()
    def crash() -> None:
        os._exit(1)

    return server


if __name__ == "__main__":
    tool_server().run()
