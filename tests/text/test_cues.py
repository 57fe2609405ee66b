import pytest

from memsvc.text.cues import Cue, cue_asked_for, cues_in


@pytest.mark.parametrize(
    ("text", "cues"),
    [
        ("Where is the key? I lost it.", [Cue.QUESTION, Cue.FIRST_PERSON]),
        ("see /search?q=key", []),
        ("They moved two years ago.", [Cue.TIME]),
        ("The stand-up is at 09:45.", [Cue.TIME]),
        ("They moved to Tartu.", [Cue.NAME]),
        ("It broke. Nobody came. It works.", [Cue.PROSE]),
        ('def f():\n    """It broke. Nobody came. It works."""', [Cue.NAME]),
        ("Good. Thanks.", []),
    ],
)
def test_what_a_text_holds(text, cues):
    assert cues_in(text) == cues


@pytest.mark.parametrize(
    ("query", "cue"),
    [
        ("When did we move?", Cue.TIME),
        ("Which year did we move?", Cue.TIME),
        ("Where did we move?", Cue.NAME),
        ("What happens when we move?", None),
    ],
)
def test_what_a_query_asks_for(query, cue):
    assert cue_asked_for(query) == cue
