"""JSON whose texts are in a list under a key."""

import json
import re

import pytest

TEXTS = ["Tea", "Jam"]


@pytest.fixture
def read(run_import):
    def run(value, *flags, status=0):
        flags = ["--dry-run", "--format", "json", *flags]
        return run_import(None, *flags, stdin=json.dumps(value), status=status)

    return run


@pytest.mark.parametrize(
    "value",
    [
        {"likes": TEXTS},
        {"version": 2, "likes": [{"text": each} for each in TEXTS]},
        {"likes": [{"body": each} for each in TEXTS]},
        {"user": {"likes": TEXTS, "age": 7}},
        {"data": [{"likes": [each]} for each in TEXTS]},
        {"m1": {"text": "Tea"}, "m2": {"text": "Jam"}},
        {"memory": {"likes": TEXTS}},
        {"v1.2": {"Likes Most": TEXTS}},
    ],
)
def test_the_advice_works(read, value):
    [path] = re.findall("which of (.*) is the text.*--text-column", read(value, status=2).said)
    assert [line["text"] for line in read(value, "--text-column", path).lines] == TEXTS


def test_a_list_of_texts_shares_the_fields_around_it(read):
    lines = read([{"who": "Ana", "tags": ["food"], "content": TEXTS}]).lines
    assert [(line["text"], line["tags"], line["metadata"]) for line in lines] == [
        (each, ["food"], {"who": "Ana"}) for each in TEXTS
    ]


def test_a_list_that_is_not_read_is_named(read):
    value = {"notes": ["Milk"], "likes": TEXTS}
    assert "under likes is not read" in read(value).said
    named = read(value, "--text-column", "likes")
    assert [line["text"] for line in named.lines] == TEXTS
    assert "under notes is not read" in named.said
