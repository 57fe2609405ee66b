"""The Recall RPC."""
