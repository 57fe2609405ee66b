"""Open views follow the changes of others, and disturb nothing that the reader is doing."""

from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from memsvc.api.keys import Rights
from tests.server.harness import served
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import (
    PHONE,
    WIDE,
    Mouse,
    behind,
    box,
    button,
    id_of,
    line,
    listed,
    shoot,
    visit,
    watched,
)
from tests.server.http.inspector.inspected import CONFLICTS, PLAIN, PNPM

pytestmark = pytest.mark.browser

NEW = "The kiln is in the shed"
SELECTED = "getSelection().toString()"


def test_views_follow_what_others_write_and_forget(live, empty):
    visit(live, empty, "overview")
    data.remember_talk(empty)
    expect(listed(live, "Rules")).to_have_text([PNPM])

    visit(live, empty, "sessions")
    empty.create_session("standup")
    expect(listed(live, "Sessions")).to_have_text(["standup"])

    visit(live, empty, "review", kind="conflicts")
    empty.store(list(CONFLICTS[0]))
    expect(listed(live, "Conflicts")).to_have_text(list(CONFLICTS[0]))

    visit(live, empty, "recall", query="Where is the kiln?")
    memory_id = empty.store(NEW).results[0].id
    expect(listed(live, "Results").first).to_have_text(NEW)
    expect(box(live, "Query")).to_be_focused()

    visit(live, empty, "memory", id=memory_id)
    empty.forget(memory_id)
    expect(live.get_by_role("alert")).to_be_visible()
    expect(live.locator("main")).not_to_contain_text(NEW)


def test_nothing_slides_under_the_pointer(live, empty):
    first, _ = empty.store([PNPM, data.RULE], kind="rule").results
    visit(live, empty, "overview")
    line(live, PNPM).get_by_role("button").hover()
    empty.store(NEW, kind="fact")  # below it
    expect(line(live, NEW)).to_be_visible()
    empty.forget(first.id)
    expect(behind(live)).to_be_visible()
    expect(listed(live, "Rules")).to_have_text([PNPM, data.RULE])
    shoot(live, "behind", full_page=False)
    live.mouse.move(2, 400)
    expect(listed(live, "Rules")).to_have_text([data.RULE])
    expect(behind(live)).to_have_count(0)


def test_nothing_moves_on_a_touch_screen(browser, site, empty):
    empty.store(PLAIN)
    with watched(browser, site, live=True, viewport=PHONE, has_touch=True, is_mobile=True) as page:
        visit(page, empty, "browse")
        empty.store(NEW)
        expect(behind(page)).to_be_visible()
        expect(listed(page)).to_have_text([PLAIN])
        behind(page).tap()
        expect(listed(page)).to_have_text([NEW, PLAIN])


def test_a_key_never_decides_on_an_item_that_came_unseen(live, client):
    visit(live, client, "review", kind="conflicts")
    expect(live.locator(".item").first).to_be_focused()
    client.forget(id_of(client, CONFLICTS[2][0]))
    expect(live.locator(".item")).to_have_count(2)
    expect(live.locator(".item").first).to_be_focused()
    client.forget(id_of(client, CONFLICTS[0][0]))
    expect(behind(live)).to_be_visible()
    expect(live.locator(".item:focus")).to_contain_text(CONFLICTS[0][0])


def test_the_rows_the_scroll_position_and_the_focus_stay(live, client):
    visit(live, client, "browse")
    live.get_by_text("More filters").click()
    button(live, "Show more").click()
    expect(listed(live).nth(50)).to_be_focused()
    live.mouse.move(2, 400)
    (row := listed(live).nth(70)).focus()
    text, top = row.inner_text(), row.bounding_box()["y"]
    client.store(NEW)
    expect(listed(live).first).to_have_text(NEW)
    expect(row := listed(live).nth(71)).to_have_text(text)
    expect(row).to_be_focused()
    assert row.bounding_box()["y"] == pytest.approx(top, abs=1)
    expect(listed(live)).to_have_count(100)
    expect(live.locator("details")).to_have_attribute("open", "")


def test_a_draft_and_a_selection_stay(live, empty):
    memory_id = empty.store(PLAIN).results[0].id
    visit(live, empty, "browse")
    box(live, "Words").fill("half a wo")
    empty.store(NEW)
    expect(behind(live)).to_be_visible()
    expect(box(live, "Words")).to_have_value("half a wo")

    visit(live, empty, "memory", id=memory_id)
    live.locator(".large").select_text()
    empty.update(memory_id, tags="ops")
    expect(behind(live)).to_be_visible()
    assert live.evaluate(SELECTED) == PLAIN
    live.evaluate("getSelection().removeAllRanges()")
    expect(live.locator(".badge.tag")).to_have_text(["ops"])

    button(live, "Edit").click()
    live.mouse.move(2, 400)
    empty.update(memory_id, text="Backups run on Sundays")
    expect(behind(live)).to_be_visible()
    expect(box(live, "Text")).to_be_focused()


def test_more_tabs_than_connections_all_follow(live, empty):
    empty.store(PLAIN)
    tabs = [live, *(live.context.new_page() for _ in range(7))]
    for tab in tabs:
        tab.set_default_timeout(20_000)  # less than a stream holds its connection
        visit(tab, empty, "browse")
    empty.store(NEW)
    for tab in tabs:
        expect(listed(tab)).to_have_text([NEW, PLAIN])


def test_a_view_follows_with_a_key_across_a_restart_until_the_key_is_revoked(
    browser, embedder, tmp_path
):
    with ExitStack() as first:
        server = first.enter_context(served(embedder, store=str(tmp_path)))
        server.client("embedded", "mine").store(PLAIN)
        server.key("admin", "*")  # so that the server wants keys after the revocation too
        key, secret = server.keys.create("", Rights.READ, ["mine"])
        with watched(browser, server, live=True, viewport=WIDE) as page:
            page.goto("/#browse")
            Mouse(page).type("API key", secret, enter=True)
            expect(listed(page)).to_have_text([PLAIN])
            first.close()
            updates = page.get_by_role("status", name="Updates")
            expect(updates).to_contain_text("Not connected")
            with served(embedder, store=str(tmp_path), http=str(server.http)) as again:
                again.client("embedded", "mine").store(NEW)
                expect(listed(page)).to_have_text([NEW, PLAIN])
                expect(updates).to_be_empty()
                again.keys.revoke(key.id)
                expect(page.get_by_text("does not know that key")).to_be_visible()
