"""Waits for what another thread or process does."""

import time


def eventually(condition, seconds=30):
    """Asks less often as the wait goes on, to leave the cores to what it waits for."""
    started = time.monotonic()
    while not condition():
        waited = time.monotonic() - started
        assert waited < seconds, "the condition never held"
        time.sleep(min(0.005 + waited / 10, 0.1))
