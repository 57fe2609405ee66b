"""The share of fake secrets that `redact` removes whole, and of ordinary texts that it flags."""

import csv
import json
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench.harness import command_line
from memsvc.text import secrets
from memsvc.text.secrets.conversation import Conversation
from memsvc.text.secrets.shapes import scanner
from testkit import datasets
from testkit.fake_secrets import fakes

TEXT_FIELDS = (
    *("text", "content", "prompt", "question", "preference", "user", "assistant"),
    *("first", "second", "sentence1", "sentence2", "sentence_A", "sentence_B"),
)


def kingfisher_alone(text: str) -> str:
    for finding in scanner().scan(text):
        if finding.visible:
            text = text.replace(finding.secret, "[redacted: secret]")
    return text


REDACTORS: dict[str, Callable[[str], str]] = {
    "memsvc": secrets.redact,
    "Kingfisher alone": kingfisher_alone,
}


def chats_in(path: Path) -> list[list[str]]:
    """The texts of each line of JSON, row of TSV or item of a JSON list, as one conversation."""
    content = path.read_text(encoding="utf-8")
    if path.suffix == ".txt":
        return [[line] for line in content.splitlines()]
    if path.suffix == ".tsv":
        rows = list(csv.DictReader(content.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))
    elif path.suffix == ".json":
        rows = json.loads(content)
    else:
        rows = [json.loads(line) for line in content.split("\n") if line]
    return [list(_texts(row, is_text=True)) for row in rows]


def _texts(value: object, is_text: bool) -> Iterator[str]:
    if isinstance(value, dict):
        for name, each in value.items():
            yield from _texts(each, name in TEXT_FIELDS)
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each, is_text)
    elif isinstance(value, str) and is_text:
        yield value


def flagged_in(chats: list[list[str]]) -> Iterator[tuple[str, list[secrets.Secret]]]:
    """Each text in which `Remember` would find a secret."""
    for chat in chats:
        conversation = Conversation()
        for text in chat:
            if found := conversation.find_in_turn(text):
                yield text, found


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("sets", nargs="*", type=Path, help="benchmark sets: JSON, JSONL or TSV")
    parser.add_argument("--seeds", type=int, default=5, help="how many draws of the fake secrets")
    parser.add_argument("--show", action="store_true", help="print memsvc's misses and flags")
    arguments = parser.parse_args()
    scanner()

    print(f"| Fake secrets | Texts | {' | '.join(f'Removed by {r}' for r in REDACTORS)} |")
    print("|---|---|---|---|")
    for name, held_out in [("tuned on", False), ("held out", True)]:
        made = [f for seed in range(arguments.seeds) for f in fakes(seed, held_out=held_out)]
        missed = [[f for f in made if not f.gone_from(r(f.text))] for r in REDACTORS.values()]
        shares = " | ".join(f"{1 - len(each) / len(made):.1%}" for each in missed)
        print(f"| {name} | {len(made)} | {shares} |")
        for fake in missed[0] if arguments.show else []:
            print(f"missed {fake.kind}: {secrets.redact(fake.text)!r}")

    own = [datasets.DATA / "off_topic.txt", *sorted(datasets.DATA.rglob("*.jsonl"))]
    sets = {"testkit/data": [chat for path in own for chat in chats_in(path)]}
    sets |= {path.name: chats_in(path) for path in arguments.sets}
    print("\n| Set | Texts | Flagged by memsvc | ms a text | Flagged by Kingfisher alone |")
    print("|---|---|---|---|---|")
    for name, chats in sets.items():
        texts, started = [text for chat in chats for text in chat], time.perf_counter()
        flagged = list(flagged_in(chats))
        ms = (time.perf_counter() - started) / len(texts) * 1000
        theirs = sum(kingfisher_alone(text) != text for text in texts)
        share = f"{len(flagged)} ({len(flagged) / len(texts):.2%})"
        print(f"| {name} | {len(texts)} | {share} | {ms:.3f} | {theirs} |")
        for text, found in flagged if arguments.show else []:
            for kind, start, end in found:
                around = text[max(start - 60, 0) : start], text[start:end], text[end : end + 20]
                print(f"flagged {kind}: {'§'.join(around)!r}")


if __name__ == "__main__":
    main()
