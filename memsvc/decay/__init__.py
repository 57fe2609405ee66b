"""Decay: when an unused memory steps down a level, and what it shows there."""
