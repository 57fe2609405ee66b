"""The MCP server: `catalog` describes the tools, `tools` handles them and `server` serves them."""
