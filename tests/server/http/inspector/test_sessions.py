"""Reading conversations and sessions, and making a rule of a sentence."""

import time

import pytest
from playwright.sync_api import expect

import memsvc
from memsvc.api.records import DAY
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import button, line, listed, notice, shoot, visit
from tests.server.http.inspector.inspected import PNPM, REMARK
from tests.support import Clock, texts

pytestmark = pytest.mark.browser


def test_a_conversation_is_read_and_one_press_makes_a_sentence_a_rule(user, empty):
    page = user.page
    data.remember_talk(empty, "monday")
    empty.remember([{"role": "user", "content": "Is the kiln cold yet?"}], session_id="tuesday")
    before = texts(empty.list())
    visit(page, empty, "sessions")
    expect(listed(page, "Conversations")).to_have_text(["tuesday", "monday"])
    user.follow("monday")
    expect(page.locator(".turn h3")).to_have_text(["user", "assistant"])
    expect(listed(page, "Turns").first).to_have_text(f"{REMARK} {PNPM}")
    expect(page.locator("mark")).to_have_text([PNPM])

    user.press(REMARK)
    expect(page.locator("mark")).to_have_text([REMARK, PNPM])
    expect(button(page, REMARK)).to_be_focused()
    user.follow("Overview")
    expect(listed(page, "Rules")).to_have_text([PNPM, REMARK])
    expect(line(page, REMARK).locator("blockquote mark")).to_have_text(REMARK)
    user.undo()
    expect(listed(page, "Rules")).to_have_text([PNPM])
    assert texts(empty.list()) == before


def test_selecting_words_makes_no_rule(page, empty):
    data.remember_talk(empty)
    visit(page, empty, "session", id="chat")
    splits, area = [], button(page, REMARK).bounding_box()
    page.on("request", lambda sent: sent.url.endswith("/split") and splits.append(sent))
    page.mouse.move(area["x"] + 5, area["y"] + 5)
    page.mouse.down()
    page.mouse.move(area["x"] + 90, area["y"] + 5)
    page.mouse.up()
    assert page.evaluate("getSelection().toString()").strip() in REMARK
    button(page, "I removed the file and installed again.").dblclick(delay=60)
    page.wait_for_timeout(1200)
    assert page.evaluate("getSelection().toString()").strip()
    assert not splits
    button(page, REMARK).click()
    expect(notice(page)).to_contain_text("now a rule")
    assert [each.post_data_json["text"] for each in splits] == [REMARK]


def test_a_named_answer_becomes_a_rule_with_its_question(page, empty):
    said = [("assistant", "", "Shall I squash the commits?"), ("user", "Bo", "Yes. Then ring Ana.")]
    messages = [dict(zip(("role", "name", "content"), each, strict=True)) for each in said]
    empty.remember(messages, session_id="chat")
    visit(page, empty, "session", id="chat")
    expect(page.locator(".turn").last.locator("blockquote")).to_contain_text("squash")
    button(page, "Yes.").click()
    expect(notice(page)).to_contain_text("now a rule")
    assert texts(empty.list(kinds="rule")) == ["assistant: Shall I squash the commits?\nBo: Yes."]


def test_a_faded_turn_is_read_as_it_was_said(page, empty, make_engine):
    clock = Clock(time.time_ns() // 1000 - 100 * DAY)
    source = memsvc.Client.over(make_engine(clock=clock, entailment="off"))
    source.remember([{"role": "assistant", "content": data.ERASED}], session_id="offsite")
    clock.advance(days=20)
    source.decay()
    assert data.ERASED not in texts(source.list())
    empty.import_(source.export())
    visit(page, empty, "session", id="offsite")
    expect(listed(page, "Turns")).to_have_text([data.ERASED])


def test_a_long_conversation_is_read_on_and_opened_at_a_late_turn(page, empty):
    entries = [f"Rack {number} is full." for number in range(210)]
    last = empty.store(entries, session_id="long", keep_separate=True).results[-1].id
    visit(page, empty, "session", id="long")
    expect(listed(page, "Turns")).to_have_count(200)
    button(page, "Show more").click()
    expect(listed(page, "Turns")).to_have_text(entries)
    visit(page, empty, "session", id="long", turn=last)
    expect(listed(page, "Turns").last).to_be_in_viewport()


def test_the_archive_of_a_retrieval_session_is_read(user, empty):
    page, said = user.page, ["I grow leeks", "The kiln is in the shed", "My train leaves at nine"]
    empty.create_session("long", "vector_retrieval", options={"window": 1})
    empty.append_messages("long", [{"role": "user", "content": each} for each in said])
    visit(page, empty, "session", id="long")
    expect(listed(page, "Messages")).to_have_text(said[-1:])
    user.type("Search the archive", "vegetables", enter=True)
    expect(listed(page, "Archive")).to_have_count(3)
    expect(listed(page, "Archive").first).to_have_text(said[0])
    shoot(page, f"archive-{page.viewport_size['width']}")


def test_the_number_of_a_list_item_is_no_sentence(page, empty):
    empty.remember([{"role": "user", "content": "1. run the linter\n2. push it"}], session_id="s")
    visit(page, empty, "session", id="s")
    expect(page.locator(".turn [role=button]")).to_have_text(["1. run the linter", "2. push it"])
