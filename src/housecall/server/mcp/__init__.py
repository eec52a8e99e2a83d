"""The MCP server. `tools` says what a tool is, `protocol` speaks MCP, and the rest needs no SDK."""
