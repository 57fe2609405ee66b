import pytest

from memsvc.errors import InvalidArgument
from tests.support import texts

HOME, RIVER = "I live in Lisbon", "Its river is the Tagus"
RULE, DONE = "Look at the checkout test. From now on always use pnpm, never npm.", "The test passes"
PET, NAP = "I have a cat", "Cats sleep all day"


def chat(*words):
    roles = ("user", "assistant")
    return [{"role": roles[at % 2], "content": each} for at, each in enumerate(words)]


def talk(client, *words, session_id="chat"):
    """Sends the growing conversation after each exchange."""
    for end in range(2, len(words) + 1, 2):
        client.remember(chat(*words[:end]), session_id=session_id)


def test_an_edit_takes_back_the_turns_and_their_statements_and_they_can_be_said_again(fake):
    talk(fake, HOME, RIVER, RULE, DONE, PET, NAP)
    whole = texts(fake.list())
    assert len(whole) == 7
    reply = fake.rewind(history=chat(HOME, RIVER, "I play chess"), session_id="chat")
    assert (reply.rewound, reply.total_memories) == (4, 2)
    assert texts(fake.list()) == [HOME, RIVER]
    talk(fake, HOME, RIVER, RULE, DONE, PET, NAP)
    assert texts(fake.list()) == whole


@pytest.mark.parametrize("words", [(HOME, RIVER), (HOME, RIVER, PET, NAP)])
def test_a_regeneration_takes_back_only_the_answer(fake, words):
    talk(fake, *words)
    assert fake.rewind(history=chat(*words[:-1]), session_id="chat").rewound == 1
    assert texts(fake.list()) == list(words[:-1])


@pytest.mark.parametrize(
    "history",
    [
        (HOME, RIVER, PET, NAP, "Go on"),
        (PET, NAP, "Go on"),
        ("Go on",),
        (HOME,),
        ("Another prompt", RIVER, "Go on"),
        (HOME, RIVER),
    ],
)
def test_a_history_that_goes_on_or_is_only_trimmed_loses_nothing(fake, history):
    talk(fake, HOME, RIVER, PET, NAP)
    assert fake.rewind(history=chat(*history), session_id="chat").rewound == 0
    assert texts(fake.list()) == [HOME, RIVER, PET, NAP]


def test_examples_that_open_every_request_are_no_edit(fake):
    fake.remember(chat(HOME, RIVER, PET, NAP), session_id="chat")
    assert fake.rewind(history=chat(HOME, RIVER, "I play chess"), session_id="chat").rewound == 0


def test_words_stay_that_were_also_said_elsewhere_or_stored(fake):
    talk(fake, HOME, RIVER, session_id="other")
    talk(fake, HOME, RIVER, PET, NAP)
    fake.store(PET, session_id="chat", source="user")
    assert fake.rewind(chat(HOME, RIVER, PET, NAP), session_id="chat").rewound == 4
    assert texts(fake.list()) == [HOME, RIVER, PET]
    assert texts(fake.list(session_id="chat")) == [PET]


def test_a_retry_takes_back_no_earlier_message_with_the_same_words(fake):
    talk(fake, HOME, RIVER, HOME, NAP)
    for _ in range(2):
        fake.rewind(chat(HOME), session_id="chat", request_id="once")
    assert HOME in texts(fake.list())
    fake.rewind(chat(HOME), session_id="chat")
    assert HOME not in texts(fake.list())


def test_a_message_with_a_secret_is_found(fake):
    secret = "The wifi password is hunter2-Xq9!zz at the cabin"
    talk(fake, secret, RIVER, PET, NAP)
    assert fake.rewind(history=chat(secret, RIVER, HOME), session_id="chat").rewound == 2
    assert fake.rewind(chat(secret), session_id="chat").total_memories == 1


def test_forgotten_words_do_not_come_back_by_way_of_a_rewind(fake):
    talk(fake, HOME, RIVER)
    fake.forget(next(fake.list()).id)
    fake.rewind(chat(HOME, RIVER), session_id="chat")
    talk(fake, HOME, RIVER)
    assert HOME not in texts(fake.list())


@pytest.mark.parametrize(
    ("given", "field"),
    [
        ({"messages": chat(HOME), "session_id": ""}, "session_id"),
        ({"session_id": "chat"}, "messages"),
        ({"messages": chat(HOME), "history": chat(HOME), "session_id": "chat"}, "messages"),
    ],
)
def test_a_bad_request_is_refused(fake, given, field):
    with pytest.raises(InvalidArgument, match=f"^{field}"):
        fake.rewind(**given)


@pytest.mark.parametrize("window", [2, 3, 4, 99])
def test_an_exchange_that_recurs_in_a_trimmed_history_is_no_return_to_the_first(fake, window):
    thanks = "Thanks", "You're welcome!"
    messages = chat(*thanks, HOME, RIVER, *thanks, PET, NAP, *thanks, "Go on", RIVER)
    for end in range(2, len(messages) + 1, 2):
        sent = messages[:end][-window:]
        assert fake.rewind(history=sent[:-1], session_id="chat").rewound == 0
        fake.remember(sent, session_id="chat")
    assert {HOME, RIVER, PET, NAP} <= set(texts(fake.list()))


@pytest.mark.parametrize("before", [(), (PET, DONE)])
def test_a_prompt_that_is_asked_again_after_other_messages_is_no_regeneration(fake, before):
    talk(fake, HOME, RIVER, "Go on", NAP)
    assert fake.rewind(history=chat(*before, "Go on"), session_id="chat").rewound == 0


def test_messages_of_the_same_time_are_told_apart(fake):
    fake.remember(chat(HOME, RIVER, RULE, DONE), session_id="chat", occurred_at="2024-05-01")
    assert fake.rewind(chat(RULE, DONE), session_id="chat").rewound == 2
    assert texts(fake.list()) == [HOME, RIVER]


def test_a_statement_that_was_pinned_stays(fake):
    talk(fake, HOME, RIVER, RULE, DONE)
    [rule] = fake.list(kinds="rule")
    fake.update(rule.id, pinned=True)
    assert fake.rewind(chat(RULE, DONE), session_id="chat").rewound == 2
    assert texts(fake.list()) == [HOME, RIVER, rule.text]
