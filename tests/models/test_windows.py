from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memsvc.api.limits import TEXT_BYTES
from memsvc.models import download
from memsvc.models.embedder import windows
from memsvc.models.tokenizer import Tokenizer


def check(text, capacity, count):
    spans = windows(text, capacity, count)
    assert (spans[0][0], spans[-1][1]) == (0, len(text))
    assert all(count(text[start:end]) <= capacity for start, end in spans)
    assert all(one[0] < following[0] <= one[1] for one, following in pairwise(spans))
    return spans


@settings(derandomize=True, deadline=None)
@given(st.text("ab .\n。", max_size=400), st.integers(3, 40))
def test_windows_cover_any_text_and_fit(text, capacity):
    check(text, capacity, lambda part: len(part.encode()))


@pytest.mark.parametrize("unit", ["The cat sat down. ", "数据库。", "!", " ", "x"])
def test_the_largest_text_takes_a_bounded_number_of_windows(minilm_folder, unit):
    count = Tokenizer(minilm_folder / download.TOKENIZER).count
    text = unit * (TEXT_BYTES // len(unit.encode()))
    spans = check(text, 254, count)
    assert len(spans) <= max(count(text) / 170, len(text) / 1500)


def test_a_sentence_on_a_border_is_whole_in_some_window():
    sentences = [f"IndexManager {number} holds the jars of plum jam. " for number in range(300)]
    text = "".join(sentences)
    parts = [text[start:end] for start, end in check(text, 200, lambda part: len(part.split()))]
    assert all(any(a + b in part for part in parts) for a, b in pairwise(sentences))
