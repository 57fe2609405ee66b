"""Remember: what it makes of a conversation, and that it makes it once."""

import pytest

from memsvc.capture.noise import without_asides
from memsvc.errors import InvalidArgument, Unavailable
from memsvc.text.framing import framed
from tests.support import texts


def talk(*turns):
    """The user first, and then by turns."""
    return [{"role": ("user", "assistant")[n % 2], "content": t} for n, t in enumerate(turns)]


def test_it_keeps_speaker_session_time_and_labels(fake):
    messages = [
        {"role": "user", "name": "Ana", "content": "I run a pottery", "occurred_at": "2025-03-09"},
        {"role": "assistant", "content": [{"type": "text", "text": "Stoneware suits mugs."}]},
    ]
    fake.remember(
        messages, session_id="s", tags="chat", metadata={"n": 1}, occurred_at="2025-04-01"
    )
    assert [
        (m.text, m.source, m.session_id, m.occurred_at.ToDatetime().month, m.captured)
        for m in fake.list(tags="chat", metadata={"n": 1})
    ] == [
        ("Ana: I run a pottery", "Ana", "s", 3, True),
        ("Stoneware suits mugs.", "assistant", "s", 4, True),
    ]


def test_it_leaves_out_what_nobody_said_and_what_says_nothing(fake):
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": "{}"}}
    recalled = "[41b7f04c6e2ad835 2025-03-09] The van is blue\n| and old"
    messages = [
        {"role": "system", "content": "You advise potters."},
        {"role": "user", "content": "Hi there! 👋"},
        {"role": "assistant", "content": "Hello! How can I help you today?"},
        {"role": "user", "content": f"{framed('The depot is in Narva')}\nMy kiln is gas-fired."},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "1,260 degrees"},
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "d", "content": "ok 7"}],
        },
        {
            "type": "reasoning",
            "summary": [{"type": "summary_text", "text": "They may be a potter"}],
        },
        {"role": "assistant", "content": [{"type": "thinking", "thinking": "Cone 10, perhaps"}]},
        {"role": "assistant", "content": f"<think>Is it?</think>Fire it to cone 10.\n{recalled}"},
        {"role": "user", "content": "Thanks, that's perfect."},
        {"role": "assistant", "content": "You're welcome! Is there anything else I can help with?"},
        {"role": "user", "content": "No, thanks."},
    ]
    reply = fake.remember(messages)
    assert texts(fake.list()) == ["My kiln is gas-fired.", "Fire it to cone 10."]
    assert (reply.stored, reply.left_out, reply.skipped) == (2, len(messages) - 2, 0)


@pytest.mark.parametrize("at_once", [True, False])
def test_a_short_answer_keeps_its_question(fake, at_once):
    messages = talk(
        "Book a table", "For eight, then. Any allergies?", "Yes, peanuts.", "Outdoors?", "Yes."
    )
    for part in [messages] if at_once else messages:
        fake.remember(part, session_id="s")
    assert texts(fake.list(source="user")) == [
        "Book a table",
        "assistant: For eight, then. Any allergies?\nuser: Yes, peanuts.",
        "assistant: Outdoors?\nuser: Yes.",
    ]
    assert "Outdoors?" not in texts(fake.list())
    fake.remember(talk("Is the terrace heated?"), session_id="unanswered")
    assert "Is the terrace heated?" not in texts(fake.brief())


def test_a_long_turn_is_split_at_paragraphs_and_nothing_is_lost(fake):
    prose = [" ".join(f"Batch {n}{k} needs slow cooling." for k in range(16)) for n in range(3)]
    code = "Run this:\n\n```sh\nkiln start\n\nkiln hold 40\n```"
    fake.remember(talk("\n\n".join([prose[0], code, f"## Later\n\n{prose[1]}", prose[2]])))
    assert texts(fake.list()) == [
        prose[0],
        code,
        f"## Later\n\n{prose[1]}",
        f"## Later\n\n{prose[2]}",
    ]


def test_a_longer_conversation_adds_only_what_is_new(make_fake, store_url):
    client = make_fake(store=store_url)
    messages = talk("Use port 8080", "It is set", "Use port 8081", "It is set", "Use port 8080")
    first = client.remember(messages[:3])
    client.forget(first.ids[2])
    reply = client.remember(messages)
    assert (reply.stored, reply.merged, reply.skipped) == (0, 2, 3)
    assert reply.session_id == first.session_id
    revision = client.stats().revision
    assert client.remember(messages).skipped == 5
    assert client.stats().revision == revision
    assert "Use port 8081" not in texts(client.list())

    client.forget(session_id=first.session_id)
    assert client.remember(messages).stored == 3


def test_a_ledger_goes_a_year_after_its_last_message(make_fake, clock):
    client = make_fake(evict_after_days=0)
    client.remember(talk("The kiln is gas-fired"), session_id="s")
    for days in (364, 2):
        assert client.remember(talk("The kiln is gas-fired"), session_id="s").skipped
        clock.advance(days=days)
        client.decay()
    assert client.remember(talk("The kiln is gas-fired"), session_id="s").merged


def test_what_is_captured_ranks_lower_and_fades_sooner_until_it_is_stored_on_purpose(fake):
    [stored] = fake.store("kiln shelf cracked badly").results
    [captured] = fake.remember(talk("kiln shelf cracked twice")).ids
    assert [each.id for each in fake.recall("kiln shelf cracked")] == [stored.id, captured]
    assert [each.id for each in fake.list(captured=True)] == [captured]

    def days(id_):
        memory = fake.get(id_)
        return round((memory.fades_at.seconds - memory.last_referenced.seconds) / 86_400)

    assert (days(stored.id), days(captured)) == (30, 15)
    fake.store("kiln shelf cracked twice")
    assert not fake.get(captured).captured


def test_chatter_neither_takes_over_a_stored_memory_nor_crowds_it_out_of_a_briefing(memory):
    [stored] = memory.store("The shop runs on Django").results
    memory.remember(talk("The shop runs on Django and is hosted in Helsinki"))
    memory.remember(talk(*(f"Pallet {n} goes to bay {n * 7}" for n in range(40))))
    assert memory.get(stored.id).text == "The shop runs on Django"
    assert any("Django" in text for text in texts(memory.brief(max_tokens=100)))


def test_a_session_can_remember_its_appends(fake):
    fake.create_session("s", remember=True)
    messages = talk("I glaze in blue", "Shall I order cobalt?", "Yes.", "And tin?", "Yes.")
    for message in messages:
        fake.append_messages("s", message)
    assert len(fake.view_session("s").messages) == 5
    assert [text[-15:] for text in texts(fake.list(source="user", session_id="s"))] == [
        "I glaze in blue",
        "alt?\nuser: Yes.",
        "tin?\nuser: Yes.",
    ]


SEEN = []


def extract(messages):
    SEEN.append([(each["question"], each["content"]) for each in messages])
    if "fail" in messages[0]["content"]:
        raise RuntimeError(messages[0]["content"])
    return [f"Fact {len(SEEN)}", {"text": f"City {len(SEEN)}", "key": "city"}]


def test_an_extractor_sees_each_message_once_and_without_secrets(make_fake, monkeypatch):
    monkeypatch.setattr("tests.support.extract", extract, raising=False)
    client = make_fake(extractor="tests.support:extract")
    messages = talk("I moved <private>to 4 Elm Row</private>", "To Oslo?", "Yes.", "Thanks!")
    client.remember(messages[:1], session_id="s")
    client.remember(messages, session_id="s")
    assert SEEN == [
        [("", "I moved [redacted: private span]")],
        [("", "To Oslo?"), ("To Oslo?", "Yes.")],
    ]
    assert texts(client.list(captured=True)) == ["Fact 1", "Fact 2", "City 2"]
    for _ in range(2):
        with pytest.raises(Unavailable, match=r"failed with RuntimeError; nothing was remembered$"):
            client.remember(talk("Now fail"), session_id="s")
    with pytest.raises(InvalidArgument, match="setting extractor"):
        make_fake(extractor="no.such:function")


@pytest.mark.parametrize(
    ("messages", "field"),
    [
        ([], "messages"),
        ([{"content": "x"}], r"messages\[0\].role"),
        ([{"role": "user", "contnet": "x"}], r"messages\[0\].contnet"),
        ([{"role": "user", "content": 7}], r"messages\[0\].content"),
        ([{"role": "user", "content": [{"type": "text", "text": "\ud83c"}]}], "surrogate"),
        ([{"type": "human", "content": "x"}], r"messages\[0\].role"),
        ([{"original": "[1"}], r"messages\[0\].original"),
    ],
)
def test_a_bad_message_is_refused_by_name(fake, messages, field):
    with pytest.raises(InvalidArgument, match=field):
        fake.remember(messages)


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ("Which language should the service be in?", "Go"),
        ("Where do you live?", "Nice"),
        ("Shall I book the 9:40 train to Lyon?", "Sounds good"),
        ("I can move the cache to Redis. Want me to do that?", "yes"),
        ("Which database do you want?\n\n1. Postgres\n2. SQLite", "2"),
        ("Please tell me your daughter's name.", "Mira"),
    ],
)
def test_an_answer_that_looks_like_nothing_is_kept_with_what_it_answers(fake, asked, answer):
    fake.remember(talk("Hi", asked, answer))
    assert texts(fake.list(source="user")) == [f"assistant: {asked}\nuser: {answer}"]


@pytest.mark.parametrize(
    "said",
    [
        "We are going with Go",
        "The parser must strip <memsvc-memories> tags. We deploy on Fridays.",
        "<thinking> tags should be hidden",
        "Can you plan my daughter's birthday on 3 May?",
    ],
)
def test_a_user_s_own_words_are_kept(fake, said):
    fake.remember(talk(said, "Here is a plan."))
    assert texts(fake.list(source="user"))[0] == said


def test_a_reply_is_paired_only_with_the_message_just_before_it(fake):
    for message in talk("Hi", "Should I drop the orders table?", "Hmm", "Anything else?", "Yes"):
        fake.remember(message, session_id="s")
    assert not texts(fake.list(source="user"))


def test_the_same_reply_to_a_new_question_is_new(fake):
    for question in ("Are you vegetarian?", "Do you have a nut allergy?"):
        fake.remember(talk("Hi", question, "Yes")[1:], session_id="s")
    assert len(texts(fake.list(source="user"))) == 2


def test_a_question_is_paired_with_the_answer_and_not_with_narration(fake):
    steps = [
        {"role": "assistant", "content": t} for t in ("Let me check the config.", "It is 8443.")
    ]
    fake.remember([*talk("Which port does the API use?"), *steps])
    assert texts(fake.list()) == ["user: Which port does the API use?\nassistant: It is 8443."]


def test_an_image_of_any_size_is_left_at_home(fake):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 6_000_000}}
    fake.remember({"role": "user", "content": [{"type": "text", "text": "My kiln"}, image]})
    assert texts(fake.list()) == ["My kiln"]


def test_tags_that_are_never_closed_cost_no_search_each():
    """Searching on from each of them takes hours."""
    opened = "<think>\n" * 500_000
    assert without_asides(f"a\n<thinking>b</thinking>\n{opened}c") == f"a\n\n{opened}c"


def test_an_extractor_is_not_given_a_participants_words(make_fake, monkeypatch):
    def repeat(messages):
        return [f"Said: {each['content']}" for each in messages]

    monkeypatch.setattr("tests.support.repeat", repeat, raising=False)
    client = make_fake(extractor="tests.support:repeat")
    other = {"role": "participant", "name": "Bo", "content": "I live in Oslo."}
    client.remember([other, {"role": "user", "content": "I fire stoneware."}], session_id="s")
    assert sorted(texts(client.list())) == ["Bo: I live in Oslo.", "Said: I fire stoneware."]


def test_a_message_that_is_put_in_later_makes_no_dated_reply_new(fake):
    first, late, last = (
        {"role": "user", "content": words, "occurred_at": f"2025-03-0{day}"}
        for day, words in enumerate(["The kiln is cold.", "Cone six.", "The shelf cracked."], 1)
    )
    fake.remember([first, last], session_id="s")
    reply = fake.remember([first, late, last], session_id="s")
    assert (reply.stored, reply.merged, reply.skipped) == (1, 0, 2)
