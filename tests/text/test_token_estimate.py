import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc.text.token_estimate import PIECES, estimate
from testkit.token_samples import HANDFUL, samples

SAMPLES = samples()
# From `python -m bench.tokens --record`, so that these tests need no vocabulary.
O200K = json.loads(Path(__file__).with_name("o200k_counts.json").read_text())


@pytest.mark.parametrize("kind", SAMPLES)
def test_a_handful_of_texts_is_never_undercounted(kind):
    spare = [estimate(text) - true for text, true in zip(SAMPLES[kind], O200K[kind], strict=True)]
    assert all(sum(spare[i : i + HANDFUL]) >= 0 for i in range(len(spare) - HANDFUL + 1))


def test_chat_wastes_little_budget():
    assert sum(map(estimate, SAMPLES["chat"])) <= 1.2 * sum(O200K["chat"])


@settings(derandomize=True, deadline=None)
@given(st.text() | st.text("aZ9 .'_(\n\t\0é中"))
def test_any_text_costs_between_one_token_and_its_bytes(text):
    assert "".join(PIECES.findall(text)) == text
    assert bool(text) <= estimate(text) <= len(text.encode())


@pytest.mark.parametrize("character", ["a", "Z", "7", " ", "\n", "\t", "=", "中", "\ud800"])
def test_a_long_run_is_not_one_token(character):
    assert estimate(character * 100_000) >= 1000
