"""Summary compression: keep recent turns, and one running summary of all that came before.

How it fails: each renewal summarizes the summary, so a detail that is left out once never comes
back, and the summary has the same room however long the session runs.

When not to use it: when an exact old fact must be there on demand.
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


class SummaryCompression(Conversation):
    """Keeps a running summary, updated when there are more than `trigger` recent turns.

    All but the last `window` turns then go into it; `trigger` defaults to twice `window`. The
    summarizer gets the summary so far, if there is one, and then those turns. If it raises, they
    stay in the view and the next `add` tries again.
    """

    def __init__(
        self,
        window: int = WINDOW,
        trigger: int | None = None,
        summarizer: Summarizer | None = None,
    ) -> None:
        super().__init__(window)
        self.trigger = 2 * window if trigger is None else at_least(window, "trigger", trigger)
        self.summarizer = callback("summarizer", summarizer, ExtractiveSummarizer())

    def retire(self, count: int) -> None:
        so_far = [summary.message() for summary in self.summaries]
        text = try_summary(self.summarizer, so_far + flatten(self.turns[:count]))
        if text is not None:
            self.summaries = [Summary(text)]
            super().retire(count)

    def _settle(self) -> None:
        if len(self.turns) > self.trigger:
            self.retire(self._surplus())


def _demo() -> None:
    memory = SummaryCompression(window=2, summarizer=ExtractiveSummarizer(max_chars=120))
    memory.add(Message("system", "You plan trips."))
    memory.add(Message("user", "Hello! My passport expires on 4 May."))
    for day in range(1, 20):
        memory.add(Message("user", f"What shall we do on day {day}?"))
    for message in memory.view():
        print(f"[{message.role}] {message.content}")


if __name__ == "__main__":
    _demo()
