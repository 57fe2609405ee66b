"""The API in Python: RPCs, messages, limits and validation. This file imports no submodule."""
