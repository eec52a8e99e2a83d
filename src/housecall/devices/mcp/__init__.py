"""The tools of an MCP server."""

from housecall.devices.mcp.tools import Tools

__all__ = ["Tools"]
