"""Search indexes. Each is derived from storage, and is rebuilt whenever it may be stale."""
