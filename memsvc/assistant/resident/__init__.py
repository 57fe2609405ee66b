"""The resident process, which holds one store and its models for hooks and MCP processes."""
