"""What a coding task is given by the hooks, after two months of a project's sessions.

Each project's sessions go through the real hook into a new store. Then each task starts a session,
and sends its prompt and its tool calls. A record of the output holds a fact if it has 80% of the
words of a sentence that stated it. A baseline gets the tokens that the hooks took for that task.

Needs tiktoken, for o200k.
"""

import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import tiktoken

from bench.harness import command_line, table
from memsvc.config import Settings
from memsvc.models.embedder import load_embedder
from testkit.datasets import TUNED_PROJECTS, UNSEEN_PROJECTS
from testkit.hook_user import User, user_in
from testkit.projects import Project

SYSTEMS = ("memsvc", "the newest user turns", "cosine over turns")

_RECORD = re.compile(r"^(?:\[|- ).*(?:\n\|.*)*", re.MULTILINE)


@dataclass
class Score:
    tasks: int = 0
    needed: int = 0
    given: int = 0
    only_stale: int = 0
    records: int = 0
    useful: int = 0
    tokens: int = 0

    def add(self, project: Project, task: Any, records: Sequence[str], tokens: int) -> None:
        held = [project.held_by(record) for record in records]
        current = {fact.id for facts in held for fact in facts if fact.is_current}
        any_version = {fact.id for facts in held for fact in facts}
        self.tasks += 1
        self.needed += len(task["needs"])
        self.given += len(current.intersection(task["needs"]))
        self.only_stale += len((any_version - current).intersection(task["needs"]))
        self.records += len(records)
        self.useful += sum(any(fact.is_current for fact in facts) for facts in held)
        self.tokens += tokens

    def cells(self) -> list[object]:
        shares = self.given / self.needed, self.only_stale / self.needed, self.useful / self.records
        return [self.needed, *(f"{share:.0%}" for share in shares), self.tokens // self.tasks]


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--projects", nargs="+", default=[*TUNED_PROJECTS, *UNSEEN_PROJECTS])
    encoding = tiktoken.get_encoding("o200k_base")

    def count(text: str) -> int:
        return len(encoding.encode_ordinary(text))

    scores: dict[tuple[str, str], Score] = {}
    for name in parser.parse_args().projects:
        project = Project.named(name)
        part = "all unseen" if name in UNSEEN_PROJECTS else "all tuned to"
        with tempfile.TemporaryDirectory() as home, user_in(Path(home)) as user:
            play(user, project)
            outputs = list(tasks_given(user, project))
        newest = [each["user"] for each in reversed(project.exchanges)]
        for task, printed, closest in zip(project.tasks, outputs, by_cosine(project), strict=True):
            tokens = sum(map(count, printed))
            given = [records_in(printed), *(fit(each, tokens, count) for each in (newest, closest))]
            costs = [tokens, *(sum(map(count, each)) for each in given[1:])]
            for system, records, cost in zip(SYSTEMS, given, costs, strict=True):
                for row in (name, part):
                    scores.setdefault((row, system), Score()).add(project, task, records, cost)
    header = ["Project", "System", "Needed", "Given", "Only stale", "Useful", "Tokens"]
    table(header, [[*key, *score.cells()] for key, score in sorted(scores.items())])


def play(user: User, project: Project) -> None:
    session = None
    for each in project.exchanges:
        if each["session"] != session:
            user.start(session := each["session"])
        user.prompt(session, each["user"])
        user.answer(session, each["assistant"])
        user.settle()  # as a person takes time to read


def tasks_given(user: User, project: Project) -> Iterator[list[str]]:
    """For each task, all that the hook printed."""
    for at, (task, actions) in enumerate(zip(project.tasks, project.actions, strict=True)):
        events: list[tuple[str, dict[str, Any]]] = [("SessionStart", {"source": "startup"})]
        events.append(("UserPromptSubmit", {"prompt": task["prompt"]}))
        for call in actions["calls"]:
            arguments = {name: value for name, value in call.items() if name != "tool"}
            events.append(("PreToolUse", {"tool_name": call["tool"], "tool_input": arguments}))
        payloads = (user.payload(event, f"task-{at}", **fields) for event, fields in events)
        yield [user.run("hook", stdin=payload) for payload in payloads]
        user.settle()


def records_in(printed: Iterable[str]) -> list[str]:
    outputs = (json.loads(each)["hookSpecificOutput"] for each in printed if each)
    return [record for each in outputs for record in _RECORD.findall(each["additionalContext"])]


def by_cosine(project: Project) -> Iterator[list[str]]:
    """For each task, the turns of both speakers, the closest first."""
    turns = [each[role] for each in project.exchanges for role in ("user", "assistant")]
    with closing(load_embedder(Settings.model_fields["embedder"].default)) as embedder:
        vectors = np.array([each.vectors[0] for each in embedder.embed(turns)])
        for prompt in embedder.embed([task["prompt"] for task in project.tasks]):
            yield [turns[at] for at in np.argsort(-(vectors @ prompt.vectors[0]))]


def fit(texts: Iterable[str], tokens: int, count: Callable[[str], int]) -> list[str]:
    chosen = []
    for text in texts:
        if count(text) <= tokens:
            tokens -= count(text)
            chosen.append(text)
    return chosen


if __name__ == "__main__":
    main()
