"""A memory's own page."""

import re

import pytest
from playwright.sync_api import expect

from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import faded_id, id_of, listed, visit

pytestmark = pytest.mark.browser


def test_a_memory_shows_its_timeline_and_its_original(user, shared):
    page = user.page
    visit(page, shared, "memory", id=id_of(shared, "depot/city"))
    expect(page.get_by_role("list", name="Timeline").locator("h3")).to_have_text(
        ["Edited by cy", "Said by bo", "Replaced by the words of bo", "Said by ana"]
    )
    towns = ["Narva", "Nrava", "Tartu", "Tartu"]
    expect(listed(page, "Timeline")).to_have_text([f"The depot is in {town}" for town in towns])
    user.follow("The depot is in Tartu")
    expect(page.get_by_text("This is history")).to_be_visible()

    visit(page, shared, "memory", id=faded_id(shared, "keywords"))
    expect(page.locator(".original")).to_contain_text(data.FADED)
    visit(page, shared, "memory", id=faded_id(shared, "summary"))
    expect(page.get_by_text("its original words are gone")).to_be_visible()
    expect(page.locator(".timeline li").last).to_contain_text("Said by wikiFading has erased")


def test_the_timeline_marks_a_text_that_is_cut_short(page, empty):
    memory_id = empty.store("🌲 " * 1001).results[0].id
    empty.update(memory_id, text="🌲 " * 999 + "end")
    empty.update(memory_id, text="🌲 " * 999 + "x")
    visit(page, empty, "memory", id=memory_id)
    ends = [re.compile(f"🌲 {end}$") for end in ("x", "en…", "…")]
    expect(page.locator(".timeline .text")).to_have_text(ends)


def test_the_timeline_counts_the_events_that_do_not_fit(page, empty):
    reply = empty.store([{"text": "🌲 " * 1000, "source": str(n)} for n in range(60)])
    memory = empty.get(reply.results[0].id, timeline=True)
    visit(page, empty, "memory", id=memory.id)
    expect(page.get_by_text(f"do not fit: {memory.timeline_omitted}.")).to_be_visible()
