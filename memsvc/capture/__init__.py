"""Capture: chooses which words of a conversation become memories. It does no I/O."""
