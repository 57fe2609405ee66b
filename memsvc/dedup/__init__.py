"""Deduplication: whether a text repeats, extends or contradicts a stored one."""
