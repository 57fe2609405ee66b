"""MCP. `server` offers the `tools` of the `catalog`; `stdio` and `http` carry it."""
