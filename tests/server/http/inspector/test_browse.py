"""Searching and filtering, and the way back to a place in the list."""

import pytest
from playwright.sync_api import expect

from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import box, button, listed, notice, visit
from tests.server.http.inspector.inspected import CONFLICTS, PLAIN
from tests.support import texts

pytestmark = pytest.mark.browser


def test_browse_searches_trims_suggests_and_sorts_by_the_date_that_it_shows(user, shared):
    page, stats = user.page, shared.stats()
    visit(page, shared, "statistics")
    user.use(page.get_by_text(f"{len(stats.by_tag) - 6} more tags"))
    user.use(page.get_by_role("link", name="auth", exact=True))
    expect(listed(page)).to_have_count(2)
    user.type("Tags", "  security ", enter=True)
    expect(listed(page)).to_have_text([data.SIGNED])

    user.follow("Clear")
    expect(listed(page)).to_have_count(50)
    dates = page.locator(".card time").all_text_contents()
    assert dates == sorted(dates, reverse=True) != sorted(dates)
    for label, known in {"Tags": stats.by_tag, "Source": stats.by_source}.items():
        offered = box(page, label).evaluate("box => [...box.list.options].map((o) => o.value)")
        assert sorted(offered) == sorted(known)

    user.type("Words", "the", enter=True)
    expect(page.get_by_role("alert")).to_contain_text("too common")
    user.type("Words", " Listening STAGING ", enter=True)
    expect(listed(page)).to_have_text(list(CONFLICTS[0][::-1]))
    user.type("Source", " code_review  ", enter=True)
    expect(listed(page)).to_have_text([CONFLICTS[0][0]])
    user.use(page.get_by_text("More filters"))
    user.type("Without tags", "ops", enter=True)
    expect(page.get_by_text("No memory passes these filters.")).to_be_visible()


def test_every_other_filter_of_browse(page, shared):
    day = data.ago(61).date().isoformat()
    for typed, filters in [
        ({"Key starts with": "depot/"}, {"key_prefix": "depot/"}),
        ({"Session": "monday"}, {"session_id": "monday"}),
        ({"Level": "summary"}, {"level": "summary"}),
        ({"Pinned": "yes"}, {"pinned": True}),
        ({"Captured from talk": "yes"}, {"captured": True}),
        ({"Has a key": True}, {"keyed": True}),
        ({"Has a conflict": True, "On or after": day}, {"conflicting": True, "after": day}),
        ({"Has a conflict": True, "Before": day}, {"conflicting": True, "before": day}),
        ({"Metadata name": "priority", "Its value is": "1"}, {"metadata": {"priority": 1}}),
        ({"Metadata name": "priority", "at least": "2"}, {"metadata": {"priority": 3}}),
        ({"Metadata name": "priority", "at most": "2"}, {"metadata": {"priority": 1}}),
    ]:
        visit(page, shared, "browse")
        page.get_by_text("More filters").click()
        for label, value in typed.items():
            control = page.locator("details").get_by_label(label)
            if value is True:
                control.check()
            elif value in ("yes", "summary"):
                control.select_option(label=value)
            else:
                control.fill(value)
        button(page, "Filter").click()
        expected = texts(shared.list(latest_first=True, **filters))
        assert 0 < len(expected) < 6
        expect(listed(page)).to_have_text(expected)
    visit(page, shared, "browse", name="priority")
    expect(page.get_by_role("alert")).to_contain_text("needs a name, and a value")


def test_back_reload_and_forgetting_keep_the_place(user, client):
    page, rows = user.page, listed(user.page)
    visit(page, client, "browse", without="ops")
    for count in (100, 150):
        user.press("Show more")
        expect(rows).to_have_count(count)
    row = rows.nth(124)
    row.scroll_into_view_if_needed()
    text, following = row.inner_text(), rows.nth(125).inner_text()
    page.evaluate("addEventListener('click', (e) => (top_ = e.target.getBoundingClientRect().y))")
    user.use(row)
    expect(page.locator(".large")).to_have_text(text)
    top = page.evaluate("top_")

    def is_back_at(nth, text):
        expect(rows).to_have_count(150)
        expect(rows.nth(nth)).to_have_text(text)
        expect(rows.nth(nth)).to_be_focused()
        expect(button(page, "Remove ops")).to_be_attached()
        return abs(rows.nth(nth).bounding_box()["y"] - top) < 2

    client.store("A note that came meanwhile", keep_separate=True)
    page.go_back()
    assert is_back_at(125, text)
    page.reload()
    assert is_back_at(125, text)
    page.keyboard.press("Enter")
    user.press("Forget")
    user.press("Forget for good")
    assert is_back_at(125, following)
    expect(notice(page)).to_contain_text("The memory is forgotten.")
    expect(notice(page)).to_be_in_viewport()


def test_the_same_filter_looks_again_and_a_long_text_is_cut_between_characters(page, empty):
    empty.store(PLAIN)
    visit(page, empty, "browse", tag="new")
    expect(page.get_by_text("No memory passes these filters.")).to_be_visible()
    empty.store("a" + "🙂" * 700, tags="new")
    button(page, "Filter").click()
    expect(listed(page)).to_have_text(["a" + "🙂" * 599 + "…"])
