"""Consolidate brings what an earlier release stored up to date."""

from memsvc.v1.record_pb2 import KIND_RULE, KIND_USER, LEVEL_FULL, Item, Record, Witness, Wording
from tests.support import texts

WHEN = 1_790_000_000_000_000


def wording(text, source="", meaning=0):
    captured = source in ("user", "assistant")
    seen = Witness(source=source, first_us=WHEN, last_us=WHEN, count=1, captured=captured)
    seen.session_id = "old" if captured else ""
    return Wording(text=text, witnesses=[seen], meaning=meaning)


def restore(client, *records):
    """Import these as format 2 wrote them, and give their ids."""
    for place, record in enumerate(records, 1):
        record.MergeFrom(Record(id=f"{place:016x}", level=LEVEL_FULL, reviewed=True))
    client.import_([Item(memory=record) for record in records])
    return [record.id for record in records]


def test_it_grades_old_merges_and_links(memory):
    mailer, shipping = (
        f"The {each} service is owned by Dmitri." for each in ("mailer", "shipping")
    )
    passport, sons = "The user's passport has expired.", "The user's son's passport is out of date."
    restore(
        memory,
        Record(wordings=[wording(mailer), wording(shipping), wording(mailer[:-1])]),
        Record(wordings=[wording(passport)], covers=[f"{3:016x}"]),
        Record(wordings=[wording(sons)], covered_by=[f"{2:016x}"]),
    )
    before = next(memory.recall("Who owns shipping?", peek=True))
    assert list(memory.consolidate())[-1].reviewed == 3
    after = next(memory.recall("Who owns shipping?"))
    assert (before.text, after.text) == (mailer, f"{mailer} [{shipping}]")
    assert after.relevance > before.relevance
    assert next(memory.recall("passport")).text == f"{passport} [{sons}]"
    assert list(memory.consolidate())[-1].reviewed == 0


def test_it_finds_the_kinds_and_statements(memory):
    allergy = "I'm allergic to shellfish and have to carry an EpiPen."
    turn, _, note = restore(
        memory,
        Record(wordings=[wording(f"Can you find a gym? {allergy}", "user")]),
        Record(wordings=[wording("Committed as 4be19c2.", "assistant")]),
        Record(wordings=[wording("Never push to main without a review")]),
    )
    assert list(memory.consolidate())[-1].statements == 1
    [found] = memory.list(kinds=KIND_USER)
    assert (found.text, found.turn_ids, found.session_id) == (allergy, [turn], "old")
    assert found.occurred_at.ToMicroseconds() == WHEN
    assert memory.get(note).kind == KIND_RULE
    memory.forget(turn)
    assert allergy not in texts(memory.list())


def test_it_gives_a_person_back_the_words_that_an_assistant_absorbed(memory):
    apology = wording("Sorry, we use pnpm here, so I removed the lock file.", "assistant")
    restore(memory, Record(wordings=[apology, wording("we use pnpm here", "user", meaning=1)]))
    list(memory.consolidate())
    assert [(each.text, each.source) for each in memory.brief()] == [("we use pnpm here", "user")]
