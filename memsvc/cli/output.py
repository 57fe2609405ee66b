"""What commands print: text that is safe on a terminal, or JSON lines."""

from __future__ import annotations

import json
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from google.protobuf.timestamp_pb2 import Timestamp

    from memsvc.v1.memory_pb2 import Memory, RecallStats, StoreResult

# Stored text must not move the cursor, retitle the window or reorder what is shown around it.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Return the text with its control characters escaped. Line breaks and tabs stay."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def say(text: str, *, dim: bool = False, indent: int = 0) -> None:
    shown = textwrap.indent(printable(text), " " * indent)
    click.echo(click.style(shown, dim=True) if dim else shown)


def print_json(value: Message | Mapping[str, object]) -> None:
    from memsvc.api.messages import to_json

    click.echo(json.dumps(value if isinstance(value, Mapping) else to_json(value)))


def print_fields(fields: Mapping[str, object]) -> None:
    """Print aligned names and values, one pair per line, leaving out empty values."""
    shown = {name: str(value) for name, value in fields.items() if value != ""}
    width = max(map(len, shown)) + 2
    for name, value in shown.items():
        say(name.ljust(width) + value.replace("\n", "\n" + " " * width))


def print_memory(memory: Memory, as_json: bool = False, *, ranked: bool = False) -> None:
    from memsvc.v1.record_pb2 import LEVEL_FULL

    if as_json:
        print_json(memory)
        return
    facts = [
        memory.id,
        f"relevance {memory.relevance:.2f}" if ranked else "",
        when(memory.occurred_at),
        memory.namespace and f"in {memory.namespace}",
        kind_name(memory.kind),
        memory.key and f"key {memory.key}",
        memory.source and f"from {memory.source}",
        " ".join(f"#{tag}" for tag in memory.tags),
        level_name(memory.level) if memory.level != LEVEL_FULL else "",
        "pinned" if memory.pinned else "",
        "captured" if memory.captured else "",
        "shortened" if memory.shortened else "",
        f"conflicts with {', '.join(memory.conflicts_with)}" if memory.conflicts_with else "",
        "probably outdated" if memory.outdated_by else "",
        memory.rejected_by and f"rejected by {memory.rejected_by}",
    ]
    say("  ".join(filter(None, facts)).replace("\n", " "), dim=True)
    say(memory.text, indent=2)
    if memory.HasField("explanation"):
        signals = sorted(memory.explanation.signals.items(), key=lambda signal: -signal[1])
        parts = ", ".join(f"{name} {value:+.2f}" for name, value in signals)
        say(f"score {memory.explanation.score:.2f}: {parts}", dim=True, indent=2)


def print_recall_stats(stats: RecallStats) -> None:
    summary = f"{count(stats.returned, 'memory', 'memories')}, {count(stats.token_count, 'token')}"
    left_out = f"; {stats.did_not_fit} more did not fit" if stats.did_not_fit else ""
    say(stats.note or f"{summary} ({stats.tokenizer}){left_out}", dim=True)
    print_denied(stats)


def print_denied(stats: RecallStats) -> None:
    for name in stats.denied_namespaces:
        click.echo(f"Note: this API key may not read {printable(name)}.", err=True)


def print_result(result: StoreResult) -> None:
    from memsvc.v1.memory_pb2 import Outcome

    outcome = Outcome.Name(result.outcome).removeprefix("OUTCOME_").lower()
    say(f"{outcome} {result.id}: {result.reason}")
    if result.conflicts_with:
        say(f"conflicts with {', '.join(result.conflicts_with)}", indent=2)
    for related in result.related:
        key = f" (key {related.key})" if related.key else ""
        say(f"close to {related.id}{key}: {' '.join(related.text.split())}", dim=True, indent=2)
    if result.queued:
        say("not yet checked for rewordings; a server or `memsvc consolidate` does that", indent=2)


def level_name(level: int) -> str:
    from memsvc.v1.record_pb2 import Level

    return Level.Name(level).removeprefix("LEVEL_").lower()


def kind_name(kind: int) -> str:
    """Return a kind's name, such as "rule", or "" for no kind."""
    from memsvc.v1.record_pb2 import KIND_NONE, KIND_UNSPECIFIED, Kind

    if kind in (KIND_UNSPECIFIED, KIND_NONE):
        return ""
    return Kind.Name(kind).removeprefix("KIND_").lower()


def when(stamp: Timestamp) -> str:
    return stamp.ToDatetime().isoformat(timespec="seconds") + "Z"


def count(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


@contextmanager
def progress(label: str, unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function of (done, total) that draws a progress bar on stderr, rarely if not a
    terminal."""
    from tqdm import tqdm

    pause = 0.1 if sys.stderr.isatty() else 5
    with tqdm(desc=label, unit=f" {unit}", delay=pause, mininterval=pause, leave=False) as bar:

        def advance(done: int, total: int) -> None:
            bar.total = total or None
            bar.update(done - bar.n)

        yield advance
