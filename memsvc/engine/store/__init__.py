"""The Store RPC."""
