"""How the default token counter compares with o200k_base, by kind of text."""

import argparse
import gettext
import inspect
import json
from pathlib import Path

from bench.harness import command_line
from memsvc.text.token_estimate import estimate
from testkit.token_samples import HANDFUL, samples

LANGUAGES = [
    "de",
    "fi",
    "pl",
    "vi",
    "ru",
    "el",
    "ar",
    "he",
    "hi",
    "th",
    "zh_CN",
    "zh_TW",
    "ja",
    "ko",
]


def python_source() -> list[str]:
    source = inspect.getsource(argparse)
    return [source[start : start + 200] for start in range(0, len(source), 200)]


def locomo_turns(path: Path) -> list[str]:
    return [
        f"{turn['speaker']}: {turn['text']}"
        for sample in json.loads(path.read_bytes())
        for session in sample["conversation"].values()
        if isinstance(session, list)
        for turn in session
    ]


def translations(folder: Path) -> list[str]:
    texts = []
    for path in sorted(folder.glob("LC_MESSAGES/*.mo")):
        if path.name.startswith("iso"):  # lists of names, not sentences
            continue
        with path.open("rb") as file:
            try:
                catalog = gettext.GNUTranslations(file)._catalog  # type: ignore
            except (ValueError, IndexError):  # a header that gettext cannot parse
                continue
        texts += [text for key, text in catalog.items() if key and len(text) > 20]
    return texts[:2000]


def main() -> None:
    import tiktoken

    parser = command_line(__doc__)
    parser.add_argument("--locomo", type=Path, help="LoCoMo's JSON file")
    parser.add_argument("--locale", type=Path, help="translations, such as /usr/share/locale")
    parser.add_argument("--record", type=Path, help="write the samples' true counts, for the tests")
    arguments = parser.parse_args()
    encoding = tiktoken.get_encoding("o200k_base")

    kinds = samples()
    if arguments.record:
        counts = {kind: [len(encoding.encode_ordinary(t)) for t in kinds[kind]] for kind in kinds}
        arguments.record.write_text(json.dumps(counts) + "\n")
    kinds["Python source"] = python_source()
    if arguments.locomo:
        kinds["LoCoMo"] = locomo_turns(arguments.locomo)
    if arguments.locale:
        kinds |= {language: translations(arguments.locale / language) for language in LANGUAGES}

    print(f"| Kind | Texts | estimate ÷ o200k | Texts under | Worst run of {HANDFUL} |")
    print("|---|---|---|---|---|")
    for kind, texts in kinds.items():
        if len(texts) < HANDFUL:
            continue
        ours = [estimate(text) for text in texts]
        true = [len(encoding.encode_ordinary(text)) for text in texts]
        under = sum(a < b for a, b in zip(ours, true, strict=True)) / len(texts)
        runs = [slice(start, start + HANDFUL) for start in range(len(texts) - HANDFUL + 1)]
        worst = min(sum(ours[run]) / sum(true[run]) for run in runs)
        ratio = sum(ours) / sum(true)
        print(f"| {kind} | {len(texts)} | {ratio:.2f} | {under:.1%} | {worst:.2f} |")


if __name__ == "__main__":
    main()
