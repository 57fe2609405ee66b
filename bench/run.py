"""Which conversation pattern still has a fact from turn 3 when it is asked for at the end?

    python bench/run.py [--turns 50 1000] [--seeds 10] [--no-models]

A seed passes if the answer is in the context: the view, and what the pattern retrieves for the
question. No LLM reads it. Context characters are taken at the question, over the seeds.

The conversations are made from model-written templates, in which every third user turn states a
rival fact. A reworded question avoids the fact's words. "Detail dropped" is a summarizer that keeps
only the first two words of each message. A composed view has 500 tokens.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

if not __package__:
    sys.path[0] = str(Path(__file__).resolve().parents[1])

from memsvc.errors import MemsvcError
from memsvc.patterns import (
    Conversation,
    HierarchicalSummary,
    Message,
    SlidingWindow,
    StructuredEpisodic,
    SummaryCompression,
    VectorRetrieval,
)
from testkit.planted import FACT_TURN, Fact, conversation

K = 3
BUDGET = 500  # tokens of a composed view: about what a running summary and its tail take


class Trial(NamedTuple):
    context: Callable[[str], list[str]]  # for a question
    calls: int | None  # of the summarizer or the embedder, while the turns were added


Contender = Callable[[list[Message], Fact], Trial]


class Counted:
    def __init__(self, callback: Callable[[Any], Any]) -> None:
        self.callback, self.calls = callback, 0

    def __call__(self, argument: Any) -> Any:
        self.calls += 1
        return self.callback(argument)


def drop_detail(messages: list[Message]) -> str:
    """The reference summarizer: like a terse LLM, it keeps how things began and no particulars."""
    openings = (" ".join(message.content.split()[:2]) for message in messages)
    return f"{len(messages)} messages, beginning: " + "; ".join(dict.fromkeys(openings))


def fill(memory: Conversation, messages: list[Message]) -> list[str]:
    for message in messages:
        memory.add(message)
    return [message.content for message in memory.view()]


def window(messages: list[Message], fact: Fact) -> Trial:
    view = fill(SlidingWindow(), messages)
    return Trial(lambda question: view, 0)


def summary(pattern: Any, summarizer: Any, messages: list[Message], fact: Fact) -> Trial:
    counted = Counted(summarizer or pattern().summarizer)
    view = fill(pattern(summarizer=counted), messages)
    return Trial(lambda question: view, counted.calls)


def vector(embedder: Any, messages: list[Message], fact: Fact) -> Trial:
    counted = Counted(embedder)
    memory = VectorRetrieval(embedder=counted)
    view = fill(memory, messages)
    return Trial(lambda asked: view + [m.content for m in memory.query(asked, K)], counted.calls)


def episodic(messages: list[Message], fact: Fact) -> Trial:
    """The agent records every user turn under a topic, and looks up the topic, not the question."""
    memory = StructuredEpisodic()
    view = fill(memory, messages)
    for turn, message in enumerate(messages, 1):
        if message.role == "user":
            topic = fact.topic if turn == FACT_TURN else message.content.split()[-1]
            memory.record_episode({"topic": topic}, "noted", message.content)
    found = [episode.outcome for episode in memory.recall_episodes({"topic": fact.topic}, k=K)]
    return Trial(lambda question: view + found, 0)


def composed(engine: Any, pattern: str, store: bool, messages: list[Message], fact: Fact) -> Trial:
    """A session of the service; with `store`, the user's turns are long-term memories as well."""
    from memsvc.v1 import memory_pb2 as memory
    from memsvc.v1 import session_pb2 as session

    engine.call("Forget", memory.ForgetRequest(all=True))
    engine.call("CreateSession", session.CreateSessionRequest(session_id="s", pattern=pattern))
    for start in range(0, len(messages), 100):
        batch = messages[start : start + 100]
        said = [session.ChatMessage(role=m.role, content=m.content) for m in batch]
        engine.call("AppendMessages", session.AppendMessagesRequest(session_id="s", messages=said))
        if store:
            entries = [memory.Entry(text=m.content) for m in batch if m.role == "user"]
            engine.call("Store", memory.StoreRequest(session_id="s", entries=entries))

    def context(question: str) -> list[str]:
        request = session.ViewSessionRequest(session_id="s", query=question, max_tokens=BUDGET)
        view = engine.call("ViewSession", request)
        shown = [*view.messages, *(match.message for match in view.retrieved)]
        return [message.content for message in shown] + [found.text for found in view.memories]

    return Trial(context, None)


def plain_contenders() -> dict[str, Contender]:
    from memsvc.patterns.vector_retrieval import hashed_bag_of_words

    return {
        "sliding_window": window,
        "summary_compression, detail dropped": partial(summary, SummaryCompression, drop_detail),
        "hierarchical_summary, detail dropped": partial(summary, HierarchicalSummary, drop_detail),
        "vector_retrieval, hashed words": partial(vector, hashed_bag_of_words),
        "structured_episodic": episodic,
        "summary_compression, default summarizer": partial(summary, SummaryCompression, None),
        "hierarchical_summary, default summarizer": partial(summary, HierarchicalSummary, None),
    }


@contextmanager
def model_contenders() -> Iterator[dict[str, Contender]]:
    from memsvc.config import Settings
    from memsvc.engine import Engine
    from memsvc.integrations.minilm import minilm

    with Engine(Settings(store="memory://", entailment="off")) as engine:
        view = partial(composed, engine)
        yield {
            "vector_retrieval, MiniLM": partial(vector, cache(minilm())),
            "composed view, vector session": partial(view, "PATTERN_VECTOR_RETRIEVAL", False),
            "composed view, summary and Store": partial(view, "PATTERN_SUMMARY_COMPRESSION", True),
        }


class Result(NamedTuple):
    passed: int
    passed_reworded: int
    characters: list[int]
    calls: float | None


def measure(contender: Contender, turns: int, seeds: int) -> Result:
    passed, reworded, characters, calls = 0, 0, [], []
    for seed in range(seeds):
        messages, fact = conversation(seed, turns)
        trial = contender(messages, fact)
        context = trial.context(fact.question)
        passed += any(fact.answer in text for text in context)
        reworded += any(fact.answer in text for text in trial.context(fact.reworded))
        characters.append(sum(map(len, context)))
        if trial.calls is not None:
            calls.append(trial.calls)
    return Result(passed, reworded, characters, mean(calls) if calls else None)


def report(contenders: dict[str, Contender], turns: int, seeds: int) -> None:
    row = "{:<42}{:>7}{:>10}{:>11}{:>7}{:>7}{:>16}".format
    print(f"\nA fact at turn {FACT_TURN} of {turns}, {seeds} seeds")
    print(row("pattern", "pass", "reworded", "chars min", "mean", "max", "callback calls"))
    for name, contender in contenders.items():
        passed, reworded, sizes, calls = measure(contender, turns, seeds)
        spread = min(sizes), round(mean(sizes)), max(sizes)
        called = "-" if calls is None else f"{calls:g}"
        print(row(name, f"{passed}/{seeds}", f"{reworded}/{seeds}", *spread, called), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--turns", type=int, nargs="+", default=[50, 1000])
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--no-models", action="store_true", help="use the standard library only")
    options = parser.parse_args()
    if options.seeds < 1 or min(options.turns) < FACT_TURN:
        parser.error(f"--seeds must be at least 1, and --turns at least {FACT_TURN}")
    contenders = plain_contenders()
    with ExitStack() as stack:
        if not options.no_models:
            try:
                contenders |= stack.enter_context(model_contenders())
            except (ImportError, MemsvcError) as error:
                print(f"Leaving out MiniLM and the composed view: {error}", file=sys.stderr)
        for turns in options.turns:
            report(contenders, turns, options.seeds)


if __name__ == "__main__":
    main()
