"""The service: gRPC, HTTP and MCP over one gateway to the engine."""
