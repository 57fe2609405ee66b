"""The share of fake secrets that `redact` removes whole, and of ordinary texts that it flags."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

from memsvc.text import secrets
from memsvc.text.secrets.shapes import scanner
from testkit import datasets
from testkit.datasets import Collection
from testkit.fake_secrets import fakes


def kingfisher_alone(text: str) -> str:
    for finding in scanner().scan(text):
        if finding.visible:
            text = text.replace(finding.secret, "[redacted: secret]")
    return text


REDACTORS: dict[str, Callable[[str], str]] = {
    "memsvc": secrets.redact,
    "Kingfisher alone": kingfisher_alone,
}


def own_texts() -> list[str]:
    texts = (datasets.DATA / "off_topic.txt").read_text(encoding="utf-8").splitlines()
    for path in sorted(datasets.DATA.rglob("*.jsonl")):
        for row in datasets.rows(str(path.relative_to(datasets.DATA).with_suffix(""))):
            fields = ("text", "question", "first", "second")
            texts += row if isinstance(row, list) else [row[f] for f in fields if f in row]
    return texts


def texts_in(collections: list[Collection]) -> list[str]:
    texts = []
    for collection in collections:
        texts += [entry["text"] for session in collection.sessions.values() for entry in session]
        texts += [question.text for question in collection.questions]
    return texts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--locomo", type=Path, help="LoCoMo's JSON file")
    parser.add_argument("--realtalk", type=Path, help="REALTALK, as `datasets.stores` reads it")
    parser.add_argument("--cosqa", type=Path, help="CoSQA, in the same shape")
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

    sets = {"testkit/data": own_texts()}
    for name, path, read in [
        ("LoCoMo", arguments.locomo, datasets.locomo),
        ("REALTALK", arguments.realtalk, datasets.stores),
        ("CoSQA", arguments.cosqa, datasets.stores),
    ]:
        if path:
            sets[name] = texts_in(read(path))
    print(f"\n| Set | Texts | {' | '.join(f'Flagged by {r} | ms a text' for r in REDACTORS)} |")
    print("|---|---|---|---|---|---|")
    for name, repeated in sets.items():
        texts, cells, flagged = list(dict.fromkeys(repeated)), [], []
        for redact in REDACTORS.values():
            started = time.perf_counter()
            flagged.append([text for text in texts if redact(text) != text])
            ms = (time.perf_counter() - started) / len(texts) * 1000
            cells += [f"{len(flagged[-1])} ({len(flagged[-1]) / len(texts):.2%})", f"{ms:.3f}"]
        print(f"| {name} | {len(texts)} | {' | '.join(cells)} |")
        for text in flagged[0] if arguments.show else []:
            print("flagged:", secrets.redact(text))


if __name__ == "__main__":
    main()
