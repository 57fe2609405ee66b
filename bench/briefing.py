"""What a briefing still holds after weeks of routine, beside the newest user turns that fit.

Rules: a project's sessions go through Remember, then its routine weeks, then real prompts. A line
holds a rule if it has 80% of the words of a sentence that stated the rule's current version.

Profile: a user states twelve preferences of different topics, each in a short session, shuffled
among the sessions of a long chat on other things. Then nobody comes for 430 days.
"""

import json
import random
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.harness import command_line, table
from memsvc.api.records import DAY, SECOND
from memsvc.client import Client
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.text.token_estimate import estimate
from testkit.datasets import TUNED_PROJECTS, UNSEEN_PROJECTS
from testkit.projects import Project, holds

RULES_TOKENS, PROFILE_TOKENS = 1500, 1000
PROMPTS_A_SESSION = 10
PREFERENCES, IDLE_DAYS = 12, 430
START = 1_750_000_000 * SECOND

Messages = list[dict[str, str]]


class User:
    """One namespace on a clock of its own, and all that its user has said."""

    def __init__(self) -> None:
        self.now, self.said = START, list[str]()
        self.client: Client

    def clock(self) -> int:
        self.now += SECOND
        return self.now

    def talk(self, session_id: str, messages: Messages) -> None:
        self.client.remember(messages, session_id=session_id)
        self.said += [each["content"] for each in messages if each["role"] == "user"]

    def wait_until(self, day: float) -> None:
        """Let time pass, with a decay pass at least every week."""
        while (left := START + int(day * DAY) - self.now) > 0:
            self.now += min(left, 6 * DAY)
            self.client.decay()

    def briefing(self, tokens: int) -> list[str]:
        return [memory.text for memory in self.client.brief(max_tokens=tokens)]

    def newest_turns(self, tokens: int) -> list[str]:
        chosen = []
        for text in reversed(self.said):
            if estimate(text) <= tokens:
                tokens -= estimate(text)
                chosen.append(text)
        return chosen


@contextmanager
def new_user() -> Iterator[User]:
    user = User()
    with Engine(Settings(store="memory://"), clock=user.clock) as engine:
        engine.core.entailment.wait(600)
        user.client = Client.over(engine)
        yield user


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--prompts", type=Path, help="JSON lines with a `prompt` each")
    parser.add_argument("--preferences", type=Path, help="JSON lines of `topic` and `preference`")
    parser.add_argument("--chats", type=Path, help="JSON lines of `sessions`, lists of messages")
    parser.add_argument("--users", type=int, default=6, help="of the profile benchmark")
    parser.add_argument("--projects", nargs="*", default=[*TUNED_PROJECTS, *UNSEEN_PROJECTS])
    arguments = parser.parse_args()
    prompts = [each["prompt"] for each in _lines(arguments.prompts)] if arguments.prompts else []
    if arguments.projects:
        header = ["Project", "After", "Current rules", "In the briefing", "In the newest turns"]
        table(header, [row for name in arguments.projects for row in rules(name, prompts)])
    if arguments.preferences and arguments.chats:
        profile(_lines(arguments.preferences), _lines(arguments.chats), arguments.users)


def rules(project: str, prompts: Sequence[str]) -> Iterator[list[object]]:
    sessions = Project.named(project)
    current = {f.id for f in sessions.facts if f.is_current and f.kind in ("rule", "decision")}

    def held(texts: list[str]) -> int:
        return len(current & {f.id for t in texts for f in sessions.held_by(t) if f.is_current})

    def row(after: str) -> list[object]:
        given = user.briefing(RULES_TOKENS), user.newest_turns(RULES_TOKENS)
        return [project, after, len(current), *map(held, given)]

    with new_user() as user:
        for each in sessions.exchanges:
            user.wait_until(each["day"])
            user.talk(each["session"], _exchange(each["user"], each["assistant"]))
        yield row("the routine weeks")
        for at, prompt in enumerate(prompts):
            user.talk(f"prompts-{at // PROMPTS_A_SESSION}", [{"role": "user", "content": prompt}])
        if prompts:
            yield row(f"{len(prompts)} real prompts")


def profile(preferences: list[Any], chats: list[Any], users: int) -> None:
    topics = sorted({each["topic"] for each in preferences})
    unseen = set(topics[len(topics) // 2 :])  # the model's thresholds were chosen on the others
    found: dict[tuple[str, str], list[list[bool]]] = {}
    for seed in range(users):
        rng, chat = random.Random(seed), chats[-1 - seed % len(chats)]
        stated = [
            rng.choice([each for each in preferences if each["topic"] == topic])
            for topic in rng.sample(topics, PREFERENCES)
        ]
        sessions = [_exchange(each["preference"], "Noted, thank you.") for each in stated]
        sessions += [[_message(each) for each in session] for session in chat["sessions"]]
        rng.shuffle(sessions)
        with new_user() as user:
            for day, messages in enumerate(sessions):
                user.wait_until(day)
                user.talk(f"day-{day}", messages)
            for idle in (0, IDLE_DAYS):
                user.wait_until(len(sessions) + idle)
                given = user.briefing(PROFILE_TOKENS), user.newest_turns(PROFILE_TOKENS)
                for each in stated:
                    part = "unseen" if each["topic"] in unseen else "tuned on"
                    held = [any(holds(t, each["preference"]) for t in texts) for texts in given]
                    found.setdefault((part, f"{idle} days"), []).append(held)
    table(
        ["Topics", "Idle for", "Preferences", "In the briefing", "In the newest turns"],
        [
            [*key, len(held), *map(sum, zip(*held, strict=True))]
            for key, held in sorted(found.items())
        ],
    )


def _exchange(asked: str, answered: str) -> Messages:
    return [{"role": "user", "content": asked}, {"role": "assistant", "content": answered}]


def _message(given: dict[str, Any]) -> dict[str, str]:
    return {"role": given["role"], "content": given["content"]}


def _lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


if __name__ == "__main__":
    main()
