"""The Remember RPC."""
