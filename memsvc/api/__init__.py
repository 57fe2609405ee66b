"""The contract in Python: RPCs, messages, limits and validation. It imports nothing itself."""
