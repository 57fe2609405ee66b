"""An import of notes redacts as `Store` does, and its dry run shows what would be stored."""

import json
import random

import pytest

from testkit.fake_secrets import fill
from tests.support import texts

TOKEN = fill("ghp_{a36}", random.Random(0))
TEXT = f"Deploy with {TOKEN}"
ROWS = [
    {"text": "Tea", "key": TOKEN, "source": TOKEN, "tags": [TOKEN], TOKEN: "a"},
    {"text": TEXT, "key": "k", "occurred_at": "2024-01-01"},
    {"text": "Deploy by hand", "key": "k", "occurred_at": "2024-02-01"},
    {"text": f"Push with {TOKEN}", "keep_separate": True, "source": TOKEN},
]
FILES = {
    "a.md": "I earn <private>61k in Oslo</private>\n\n| id | password |\n|-|-|\n| bo | tiger123 |",
    "b.csv": "text,password\nThe router,sunshine\n",
    "c.jsonl": "\n".join(map(json.dumps, ROWS)),
}


@pytest.mark.parametrize("flags", [[], ["--sync"], ["--sync", "--origin", TOKEN]])
def test_nothing_is_shown_or_stored_and_a_second_run_adds_nothing(fake, run_import, folder, flags):
    vault = folder(FILES)
    paths = [vault / name for name in FILES]
    said = [run_import(fake, *paths, *flags, *dry) for dry in (["--dry-run"], [])]
    assert "holds a secret (private span), which is redacted" in said[1].said
    before = list(fake.export())
    for secret in TOKEN, "61k in Oslo", "tiger123", "sunshine":
        assert secret not in f"{said} {before}"
    assert run_import(fake, *paths, *flags).last["stored"] == 0
    assert len(list(fake.export())) == len(before)


@pytest.mark.parametrize("flags", [[], ["--tag", "kept-secret"]])
def test_a_row_or_a_tag_keeps_a_secret(fake, run_import, folder, flags):
    vault = folder({"a.csv": f"text,keep_secrets\n{TEXT},{'no' if flags else 'yes'}\n"})
    assert "kept on purpose" in run_import(fake, vault / "a.csv", "--sync", *flags).said
    assert run_import(fake, vault / "a.csv", "--sync", *flags).last["skipped"] == 1
    assert texts(fake.brief()) == [TEXT]


def test_a_dry_run_masks_what_it_would_retire(make_fake, run_import, folder):
    client = make_fake(secrets="warn")
    run_import(client, folder({"a.md": f"Tea\n\n{TEXT}"}), "--sync")
    lines = run_import(client, folder({"a.md": "Tea"}), "--sync", "--dry-run").lines
    assert [line["text"] for line in lines if "retire" in line] == ["a: Deploy with ***"]
