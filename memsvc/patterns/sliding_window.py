"""Sliding window: keep the last turns and nothing else.

How it fails: whatever leaves the window is gone, with no trace that it was ever said.

When not to use it: when something said early, such as a name or a constraint, matters later.
"""

import sys
from pathlib import Path

if not __package__:  # run as a script, perhaps from a checkout that is not installed
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from memsvc.patterns.conversation import Conversation, Message


class SlidingWindow(Conversation):
    """Keeps the system messages and the last `window` turns."""

    def _settle(self) -> None:
        self.retire(self._surplus())


def _demo() -> None:
    memory = SlidingWindow(window=3)
    memory.add(Message("system", "You plan trips."))
    memory.add(Message("user", "My passport expires on 4 May."))
    for day in range(1, 6):
        memory.add(Message("user", f"What shall we do on day {day}?"))
    for message in memory.view():
        print(f"[{message.role}] {message.content}")


if __name__ == "__main__":
    _demo()
