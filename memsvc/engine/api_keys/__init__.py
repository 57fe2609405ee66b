"""API keys: how the store holds them, and ApiKeyService."""
