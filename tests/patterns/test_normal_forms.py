import re
import sys
import unicodedata
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import memsvc
from memsvc.patterns import normal_forms
from memsvc.patterns.normal_forms import normalize
from memsvc.patterns.words import words

FORMS = ("NFC", "NFD", "NFKC", "NFKD")
RUNS = {
    "accents": "\u0301\u0316",
    "Hebrew points": "\u05b1\u05b0",
    "a vowel that is two marks": "\u0f73",
    "a letter that becomes a mark": "\uff9e\u05b1",
    "marks that meet once the joiners are gone": "\u0651\u200d\u064e",
}


@pytest.fixture
def moves(monkeypatch):
    """For each text that `unicodedata` gets, the most moves that its insertion sort can need."""
    real, counts = unicodedata.normalize, []

    def counting(form, text):
        apart = "".join(real(form.replace("C", "D"), character) for character in text)
        classes = bytes(map(unicodedata.combining, apart))
        unsorted = (run for run in classes.split(b"\0") if any(a > b for a, b in pairwise(run)))
        counts.append(sum(len(run) ** 2 for run in unsorted))
        return real(form, text)

    monkeypatch.setattr(unicodedata, "normalize", counting)
    return counts


@settings(deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(
    st.sampled_from(FORMS),
    st.lists(st.text("".join(RUNS.values()) + "\u0344\u0323\u0338=≠´…", max_size=90), max_size=4),
    st.sampled_from(["", "a", "ệ", "か", "한", "\u1161", " ", "\ud83c"]),
)
def test_the_result_is_that_of_the_standard_library(form, runs, letter):
    text = letter + letter.join(run * 3 for run in runs)
    assert normalize(form, text) == unicodedata.normalize(form, text)


def test_every_character_that_starts_with_a_mark_counts_towards_a_run():
    every = map(chr, range(sys.maxunicode + 1))
    marks = "".join(c for c in every if unicodedata.combining(unicodedata.normalize("NFKD", c)[0]))
    assert normal_forms._LONG_RUN.fullmatch(marks)


@pytest.mark.parametrize("run", RUNS.values(), ids=RUNS)
def test_a_run_of_marks_is_stored_and_found_without_a_quadratic_sort(make_fake, moves, run):
    memory, text = make_fake(store="memory://"), "The kiln is a" + run * 1000
    id_ = memory.store(text, tags=[run * 30]).results[0].id
    assert [found.id for found in memory.recall(text)] == [id_]
    assert "kiln" in words(text)
    assert max(moves) < 100**2


def test_nothing_else_normalizes_by_itself():
    sources = Path(memsvc.__file__).parent.rglob("*.py")
    direct = re.compile(r"unicodedata\.normalize|from unicodedata import")
    assert [path.name for path in sources if direct.search(path.read_text())] == ["normal_forms.py"]
