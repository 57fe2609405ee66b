"""Hierarchical summary: keep recent turns, and a pyramid of summaries that fades with age.

How it fails: each roll-up keeps only a part of its summaries, so the oldest turns have been through
the summarizer most often and have the least room. The view grows with each level of the pyramid.

When not to use it: for short sessions, where one summary costs less, and when an exact old fact
must be there on demand.
"""

import sys
from pathlib import Path

if not __package__:  # run as a script, perhaps from a checkout that is not installed
    sys.path.insert(0, str(Path(__file__).resolve().parents[2]))

from memsvc.patterns.conversation import (
    WINDOW,
    Conversation,
    Message,
    Summarizer,
    Summary,
    at_least,
    callback,
    flatten,
    try_summary,
)
from memsvc.patterns.extractive import ExtractiveSummarizer

CHUNK = 10
FANOUT = 4
SUMMARY_CHARS = 500  # less than a running summary has, because a view holds several
TOP_LEVEL = 5  # summaries of this level merge into the same level, which bounds the view


class HierarchicalSummary(Conversation):
    """Keeps a summary for every `chunk` turns that leave the window.

    Every `fanout` summaries of a level roll up into one of the next, and the sixth level rolls up
    into itself. If the summarizer raises, its input stays in the view and the next `add` tries
    again.
    """

    def __init__(
        self,
        window: int = WINDOW,
        chunk: int = CHUNK,
        fanout: int = FANOUT,
        summarizer: Summarizer | None = None,
    ) -> None:
        super().__init__(window)
        self.chunk = at_least(1, "chunk", chunk)
        self.fanout = at_least(2, "fanout", fanout)
        self.summarizer = callback("summarizer", summarizer, ExtractiveSummarizer(SUMMARY_CHARS))

    def retire(self, count: int) -> None:
        self._make_leaf(count)
        self._roll_up()

    def _settle(self) -> None:
        while self._surplus() >= self.chunk:
            if not self._make_leaf(self.chunk):
                return
        self._roll_up()

    def _make_leaf(self, count: int) -> bool:
        text = try_summary(self.summarizer, flatten(self.turns[:count]))
        if text is None:
            return False
        self.summaries.append(Summary(text))
        super().retire(count)
        return True

    def _roll_up(self) -> None:
        # Oldest first is also highest first, so the summaries of a level lie side by side.
        for level in range(TOP_LEVEL + 1):
            while (levels := [kept.level for kept in self.summaries]).count(level) >= self.fanout:
                oldest = slice(levels.index(level), levels.index(level) + self.fanout)
                children = [summary.message() for summary in self.summaries[oldest]]
                text = try_summary(self.summarizer, children)
                if text is None:
                    return
                self.summaries[oldest] = [Summary(text, min(level + 1, TOP_LEVEL))]


def _demo() -> None:
    memory = HierarchicalSummary(2, chunk=4, fanout=2, summarizer=ExtractiveSummarizer(100))
    memory.add(Message("system", "You plan trips."))
    memory.add(Message("user", "Hello! My passport expires on 4 May."))
    for day in range(1, 30):
        memory.add(Message("user", f"What shall we do on day {day}?"))
    print("levels:", [summary.level for summary in memory.summaries])
    for message in memory.view():
        print(f"[{message.role}] {message.content}")


if __name__ == "__main__":
    _demo()
