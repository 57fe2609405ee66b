"""Capture: which words of a conversation become memories, as functions over plain data."""
