"""What the benchmarks of dedup compare: memsvc, plain cosine, and the entailment model alone."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import memsvc
from bench.harness import command_line, settle, table
from memsvc.config import Settings
from memsvc.dedup.judge import ASKED, MIN_COSINE, NEUTRAL
from memsvc.models.embedder import load_embedder
from memsvc.models.entailment import Entailment
from testkit.server import serve

COSINE_RULE = 0.85
ENTAILMENT_RULE = 0.9
DAYS = 180
AMPLE_TOKENS = 50_000


class Hit(NamedTuple):
    id: str
    text: str
    is_outdated: bool = False


class Run(NamedTuple):
    """What a contender made of some notes. It answers only until the contender's next run."""

    homes: list[str]  # the memory that took each note
    conflicts: set[frozenset[str]]
    ask: Callable[[str], list[Hit]]  # best first
    brief: Callable[[], list[str]]  # the texts of an ample briefing


# Takes a namespace, and notes that each have a `text` and a `day` from 0 to DAYS.
Contender = Callable[[str, Sequence[dict[str, Any]]], Run]


def contenders(release: Path | None = None) -> Iterator[tuple[str, Contender]]:
    """Each contender by name, open until the next is taken. `release` is another checkout."""
    chosen = {"memsvc": _service(), "cosine": _cosine(), "entailment": _entailment()}
    if release:
        chosen["release"] = _service(release)
    for name, opened in chosen.items():
        with opened as contender:
            yield name, contender


@contextmanager
def _service(checkout: Path | None = None) -> Iterator[Contender]:
    """Stores each note by itself through gRPC, with no key, and works off the review queue."""
    with (
        tempfile.TemporaryDirectory() as store,
        serve(store, cwd=checkout) as server,
        memsvc.connect(server.grpc) as client,
    ):
        settle(client)

        def ask(question: str) -> list[Hit]:
            return [Hit(m.id, m.text, bool(m.outdated_by)) for m in client.recall(question)]

        def brief() -> list[str]:
            return [memory.text for memory in client.brief(max_tokens=AMPLE_TOKENS)]

        def run(namespace: str, notes: Sequence[dict[str, Any]]) -> Run:
            client.namespace, start = namespace, datetime.now(UTC) - timedelta(days=DAYS + 1)
            homes = []
            for place, note in enumerate(notes):
                when = start + timedelta(days=note["day"], seconds=place)
                reply = client.store(note["text"], occurred_at=when, session_id=str(note["day"]))
                homes.append(reply.results[0].id)
            if client.stats().review_queue:
                list(client.consolidate())
            links = {frozenset((m.id, other)) for m in client.list() for other in m.conflicts_with}
            return Run(homes, links, ask, brief)

        yield run


class _Ruling(NamedTuple):
    is_repeat: bool = False
    says_more: bool = False  # so the new text replaces the old one
    is_conflict: bool = False


@contextmanager
def _cosine() -> Iterator[Contender]:
    """Drops a note that is near a kept one."""
    with _vector_store(lambda new, old, cosine: _Ruling(cosine > COSINE_RULE)) as contender:
        yield contender


@contextmanager
def _entailment() -> Iterator[Contender]:
    """Keeps the premise if one note entails another, and links two that contradict both ways."""
    with closing(Entailment(Settings().entailment)) as model:
        if not model.wait(600):
            raise SystemExit(f"the entailment model is {model.status}")

        def rule(new: str, old: str, cosine: float) -> _Ruling:
            forward, backward = model.both_ways(new, old) or (NEUTRAL, NEUTRAL)
            return _Ruling(
                max(forward.entailment, backward.entailment) >= ENTAILMENT_RULE,
                backward.entailment < ENTAILMENT_RULE,
                min(forward.contradiction, backward.contradiction) >= ENTAILMENT_RULE,
            )

        with _vector_store(rule) as contender:
            yield contender


@contextmanager
def _vector_store(rule: Callable[[str, str, float], _Ruling]) -> Iterator[Contender]:
    """Applies a rule to the nearest notes. Ranks by cosine, with the later of a conflict first."""
    with closing(load_embedder(Settings().embedder)) as embedder:

        def run(_: str, notes: Sequence[dict[str, Any]]) -> Run:
            vectors = np.empty((0, embedder.dimension))
            texts, homes, links = list[str](), list[str](), list[tuple[int, int]]()
            said = [note["text"] for note in notes]
            for text, embedding in zip(said, embedder.embed(said), strict=True):
                cosines, home, overruled = vectors @ embedding.vectors[0], len(texts), []
                for at in np.argsort(-cosines)[: min(ASKED, sum(cosines >= MIN_COSINE))]:
                    ruling = rule(text, texts[at], cosines[at])
                    if ruling.is_repeat:
                        home = at
                        if ruling.says_more:
                            texts[at], vectors[at] = text, embedding.vectors[0]
                        break
                    if ruling.is_conflict:
                        overruled.append(at)
                if home == len(texts):
                    texts.append(text)
                    vectors = np.vstack([vectors, embedding.vectors[:1]])
                    links.extend((earlier, home) for earlier in overruled)
                homes.append(str(home))

            def ask(question: str) -> list[Hit]:
                cosines = vectors @ embedder.embed_query(question).vectors[0]
                scores, outdated = cosines.copy(), {earlier for earlier, _ in links}
                for earlier, later in links:
                    scores[later] = max(scores[later], np.nextafter(cosines[earlier], 2))
                return [Hit(str(at), texts[at], at in outdated) for at in np.argsort(-scores)]

            return Run(homes, {frozenset(map(str, link)) for link in links}, ask, lambda: texts)

        yield run


def compare(
    description: str | None,
    sets: Sequence[str],
    columns: Sequence[str],
    score: Callable[[str, Contender], list[str]],
) -> None:
    """A benchmark's command: prints each contender's score on the sets asked for, or on `sets`."""
    parser = command_line(description)
    parser.add_argument("sets", nargs="*", default=sets, help="in testkit/data")
    parser.add_argument("--release", type=Path, help="another checkout of memsvc")
    arguments = parser.parse_args()
    lines = [
        [name, judge, *score(name, contender)]
        for judge, contender in contenders(arguments.release)
        for name in arguments.sets
    ]
    table(["Set", "Judge", *columns], lines)


def share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:.0%})" if whole else "none"
