"""API keys and rights."""
