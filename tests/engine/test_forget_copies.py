"""Forget reaches every copy that memsvc made, and nothing else."""

import pytest

from memsvc.api.records import FORMAT
from memsvc.client import Client
from memsvc.errors import FailedPrecondition, InvalidArgument
from memsvc.v1.record_pb2 import Record
from tests.engine.maintenance.test_originals import REPORT
from tests.engine.remember.test_handler import talk
from tests.engine.review.test_upgrade import restore, wording
from tests.support import records_in, texts

ASKED, ANSWER = "My diagnosis is lupus, which specialist should I see?", "A rheumatologist."
ALONE = f"assistant: {ANSWER}"
TERSE, RICH = "Home address: 14 Alder Row", "The user lives at 14 Alder Row, next to the bakery."


@pytest.fixture
def client(make_fake, store_url):
    return make_fake(store=store_url)


def everything(client):
    return str([client.get(record.id) for record in records_in(client)])


def forget(client, *ids, **filters):
    """A Forget whose dry run, and whose counts, must be true."""
    before = {each.id: each.etag for each in client.list()}
    dry = client.forget(*ids, **filters, dry_run=True)
    assert {each.id: each.etag for each in client.list()} == before
    reply = client.forget(*ids, **filters)
    gone = before.keys() - {each.id for each in client.list()}
    assert (dry.removed, dry.trimmed) == (reply.removed, reply.trimmed)
    assert reply.removed == len(gone)
    assert not ids or gone <= {each.id for each in dry.matches}
    return reply


def said_by(name, text):
    return {"role": "user", "name": name, "content": text}


@pytest.mark.parametrize("by", ["id", "source", "source and session"])
@pytest.mark.parametrize("at_once", [True, False])
def test_a_question_goes_from_the_answer_that_quotes_it(client, by, at_once):
    for part in [talk(ASKED, ANSWER)] if at_once else talk(ASKED, ANSWER):
        client.remember(part, session_id="s")
    filters = {
        "id": {"ids": next(client.list(source="user")).id},
        "source": {"source": "user"},
        "source and session": {"source": "user", "session_id": "s"},
    }[by]
    assert forget(client, **filters).trimmed == 1
    assert texts(client.list()) == texts(client.recall("lupus specialist")) == [ALONE]
    assert "lupus" not in everything(client)


def test_a_question_that_only_its_answer_holds_is_still_its_speaker_s(client):
    client.remember(talk("Is lupus hereditary?", "Partly."), session_id="s")
    client.remember(talk("Is gout hereditary?", "Often."), session_id="t")
    forget(client, source="user", session_id="s")
    assert texts(client.list()) == [
        "assistant: Partly.",
        "user: Is gout hereditary?\nassistant: Often.",
    ]


def test_an_exchange_of_two_sessions_loses_its_question_with_the_second(fake):
    for session_id in "st":
        fake.remember(talk(ASKED, ANSWER), session_id=session_id)
    forget(fake, source="user", session_id="s")
    assert texts(fake.list()) == [ASKED, f"user: {ASKED}\n{ALONE}"]
    forget(fake, source="user", session_id="t")
    assert texts(fake.list()) == [ALONE]
    assert "lupus" not in everything(fake)


def test_a_statement_goes_from_a_quote_and_the_rest_of_the_quote_stays(memory):
    allergy = "I'm allergic to shellfish and have to carry an EpiPen."
    reply = memory.remember(talk(f"{allergy} Is paella safe?", "No."))
    forget(memory, reply.statement_ids[0])
    assert texts(memory.list()) == ["Is paella safe?", "user: Is paella safe?\nassistant: No."]


def test_a_quote_stays_while_its_speaker_s_own_memory_has_the_words(fake):
    first, second = (f"A table for {n}. Any allergies?" for n in ("two", "eight"))
    reply = fake.remember(talk("Hi", first, "I never eat nuts.", second, "We never eat fish."))
    forget(fake, reply.ids[0])
    assert "assistant: Any allergies?\nuser: We never eat fish." in texts(fake.list())


def test_what_a_caller_stored_in_the_shape_of_a_quote_stays(fake):
    fake.store(text := f"user: {ASKED}\n{ALONE}", source="assistant")
    forget(fake, source="user")
    assert texts(fake.list()) == [text]


def test_a_quote_goes_from_a_faded_answer_and_from_an_earlier_version(fake, clock):
    fake.remember(talk(ASKED, ANSWER), session_id="s")
    fake.update(fake.remember(talk(ASKED, "See a doctor."), session_id="t").ids[1], text="A GP.")
    for _ in range(12):
        clock.advance(days=6)
        fake.decay()
    forget(fake, source="user")
    assert "lupus" not in everything(fake)
    assert "rheumatologist" in everything(fake)


@pytest.mark.parametrize("by", ["id", "source"])
@pytest.mark.parametrize("passes", [4, 11])
@pytest.mark.parametrize("erased", ["as it fades", "afterwards"])
def test_a_quote_goes_from_an_answer_whose_original_is_erased(fake, clock, by, passes, erased):
    fake.set_policy(keep_originals=erased == "afterwards")
    answer = f"See a rheumatologist at the Royal Infirmary. {REPORT}"
    asked, _ = fake.remember(talk(ASKED, answer), session_id="s").ids
    fake.remember(talk("Is gout hereditary?", "Often, in men."), session_id="s")
    for _ in range(passes):
        clock.advance(days=6)
        fake.decay()
    fake.set_policy(keep_originals=False)
    fake.decay()
    faded = fake.get(next(fake.list(source="assistant")).id)
    assert faded.original_erased
    assert "lupus" in faded.text
    forget(fake, **({"ids": asked} if by == "id" else {"source": "user"}))
    assert "lupus" not in everything(fake)
    assert "rheumatologist" in everything(fake)
    assert ("gout" in everything(fake)) == (by == "id")


@pytest.mark.parametrize("by", ["id", "source"])
@pytest.mark.parametrize(
    ("asked", "answer"),
    [(ASKED, f"assistant:{ANSWER}"), ("What of my chat?\nassistant: Is it lupus?", ANSWER)],
)
def test_a_quote_goes_though_a_turn_looks_signed(fake, by, asked, answer):
    first, _ = fake.remember(talk(asked, answer)).ids
    forget(fake, **({"ids": first} if by == "id" else {"source": "user"}))
    assert "lupus" not in everything(fake)
    assert ANSWER in everything(fake)


@pytest.mark.parametrize("by", ["id", "source"])
def test_a_quote_of_format_2_goes_too(client, by):
    asked, _ = restore(
        client,
        Record(wordings=[wording(ASKED, "user")]),
        Record(wordings=[wording(f"user: {ASKED}\n{ALONE}", "assistant")]),
    )
    forget(client, **({"ids": asked} if by == "id" else {"source": "user"}))
    assert texts(client.list()) == [ALONE]


@pytest.mark.parametrize("session_id", ["s", ""])
def test_a_forgotten_question_does_not_come_back_with_its_answer(client, session_id):
    forget(client, client.remember(talk(ASKED), session_id=session_id).ids)
    client.remember(talk(ASKED, ANSWER), session_id=session_id)
    assert texts(client.list()) == [ANSWER]


def test_a_question_that_was_not_forgotten_is_still_quoted(fake):
    messages = talk("I keep bees.", "Noted. Any allergies?", "Yes, peanuts.")
    forget(fake, fake.remember(messages[:2], session_id="s").ids[0])
    fake.remember(messages, session_id="s")
    assert texts(fake.list(source="user")) == [
        "assistant: Noted. Any allergies?\nuser: Yes, peanuts."
    ]


@pytest.mark.parametrize("answer", [ANSWER, "See a doctor."])
def test_a_single_exchange_without_a_session_stays_forgotten(client, answer):
    for _ in range(2):
        client.remember(talk(ASKED, ANSWER))
    forget(client, source="user")
    client.remember(talk(ASKED, answer))
    assert "lupus" not in everything(client)


@pytest.mark.parametrize("other", ["The build is green again.", "Lunch time!", "Who has the van?"])
@pytest.mark.parametrize("at_once", [True, False])
def test_in_a_group_the_next_turn_copies_nothing(fake, other, at_once):
    messages = [said_by("Ana", "Who knows a good divorce lawyer?"), said_by("Bo", other)]
    for part in [messages] if at_once else messages:
        fake.remember(part, session_id="s")
    assert texts(fake.list()) == ["Ana: Who knows a good divorce lawyer?", f"Bo: {other}"]


def test_a_person_s_bare_answer_to_a_person_still_comes_with_its_question(fake):
    fake.remember([said_by("Ana", "Where did you grow up?"), said_by("Bo", "Lisbon.")])
    fake.remember([said_by("Ana", "Are you vegetarian?"), said_by("Bo", "Yes.")])
    assert "Bo: Lisbon." in texts(fake.recall("where did Bo grow up", min_relevance=0.5))
    assert "Ana: Are you vegetarian?\nBo: Yes." in texts(fake.list())


def test_what_recall_showed_as_one_goes_as_one(make_engine, store_url):
    client = Client.over(make_engine(store=store_url, entailment_seconds=0))
    client.store([TERSE, RICH])
    list(client.consolidate())
    [shown] = client.recall("address")
    assert forget(client, shown.id).removed == 2
    assert not list(client.export())


def twins(client, source="", *, probable=True, format=FORMAT, **fields):
    """A memory with the tag `old`, and a repeat of it in other words."""
    first, second = (f"{place:016x}" for place in (1, 2))
    cover = Record(wordings=[wording(RICH)], covers=[second], tags=["old"], format=format)
    cover.probably_covers.extend([second] if probable else [])
    lesser = Record(wordings=[wording(TERSE, source)], covered_by=[first], format=format, **fields)
    return restore(client, cover, lesser)


@pytest.mark.parametrize(
    ("twin", "by", "stays"),
    [
        ({"probable": False}, "ids", False),
        ({"probable": False}, "tags", True),
        ({"source": "assistant"}, "tags", False),
        ({"source": "assistant"}, "ids", False),
        ({"pinned": True}, "ids", True),
        ({"probable": False, "format": 0}, "ids", True),
    ],
)
def test_a_repeat_that_may_be_another_fact_goes_only_if_it_was_seen(fake, twin, by, stays):
    cover, _ = twins(fake, **twin)
    forget(fake, **{by: {"ids": cover, "tags": "old"}[by]})
    assert texts(fake.list()) == ([TERSE] if stays else [])


@pytest.mark.parametrize("place", [0, 1])
def test_what_another_speaker_said_of_themselves_is_no_repeat(fake, place):
    said = ["I am allergic to peanuts.", "I am allergic to peanuts!"]
    ids = restore(
        fake,
        Record(wordings=[wording(said[0], "ann")], covers=[f"{2:016x}"]),
        Record(wordings=[wording(said[1], "bob")], covered_by=[f"{1:016x}"]),
    )
    forget(fake, ids[place])
    assert texts(fake.list()) == [said[1 - place]]


def test_a_memory_that_says_more_outlasts_its_repeat(fake):
    forget(fake, twins(fake, probable=False)[1])
    assert texts(fake.list()) == [RICH]


def test_an_exact_copy_goes_unless_it_is_kept_apart(fake):
    apart = Record(wordings=[wording(TERSE)], keep_separate=True)
    ids = restore(fake, *(Record(wordings=[wording(TERSE)]) for _ in range(2)), apart)
    forget(fake, ids[0])
    assert [each.id for each in fake.list()] == ids[2:]


@pytest.mark.parametrize(
    ("filters", "left"),
    [
        ({"all": True}, []),
        ({"namespace_prefix": "u", "all": True}, []),
        ({"session_id": "s"}, []),
        ({"captured": True}, []),
        ({"source": "user"}, [ANSWER]),
        ({"session_id": "t"}, [ASKED, f"user: {ASKED}\n{ALONE}"]),
        ({"all": True, "dry_run": True}, [ASKED, f"user: {ASKED}\n{ALONE}"]),
        ({"all": True, "namespace": "u"}, [ASKED, f"user: {ASKED}\n{ALONE}"]),
    ],
)
def test_messages_that_waited_during_a_forget_are_left_out(client, clock, filters, left):
    client.forget(**({} if "namespace_prefix" in filters else {"namespace": "u/ann"}) | filters)
    clock.advance(seconds=10)
    client.remember(talk(ASKED, ANSWER), session_id="s", namespace="u/ann", waited_seconds=11)
    assert texts(client.list(namespace="u/ann")) == left
    later = client.remember(
        talk("I keep bees."), session_id="s", namespace="u/ann", waited_seconds=9
    )
    assert later.stored == 1
    with pytest.raises(InvalidArgument, match="waited_seconds"):
        client.remember(talk("I keep bees."), waited_seconds=-1)


@pytest.mark.parametrize("filters", [{"all": True}, {"session_id": "s"}, {"source": "ann"}])
def test_a_store_that_waited_during_a_forget_is_refused(client, clock, filters):
    client.forget(**filters)
    clock.advance(seconds=10)
    with pytest.raises(FailedPrecondition, match="forgotten"):
        client.store("I keep bees.", source="ann", session_id="s", waited_seconds=11)
    client.store("I keep hens.", source="ann", session_id="s", waited_seconds=9)
    assert texts(client.list()) == ["I keep hens."]
