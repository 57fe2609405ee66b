"""Adapters between memsvc and other libraries."""
