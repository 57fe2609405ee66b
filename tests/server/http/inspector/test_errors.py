"""How failures are shown."""

import re
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.server.http.inspector.driving import (
    PHONE,
    WIDE,
    box,
    button,
    hold,
    id_of,
    notice,
    settled,
    shoot,
    visit,
)
from tests.server.http.inspector.inspected import CONFLICTS, PLAIN

pytestmark = pytest.mark.browser


def test_errors_are_shown_in_words(page, shared):
    visit(page, shared, "memory", id="0" * 16)
    expect(page.get_by_role("alert")).to_contain_text("not in this namespace")
    shown, rival = (id_of(shared, text) for text in CONFLICTS[0])
    page.route("**/get", lambda r: r.abort() if rival in r.request.post_data else r.continue_())
    for view in ("memory", "review"):  # a conflict that cannot be read is not hidden
        visit(page, shared, view, id=shown)
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_a_refusal_is_in_the_pages_words_beside_its_field(user, empty):
    page = user.page
    visit(page, empty, "add")
    for label, wrong, right, words in [
        ("Text", "  ", PLAIN, "The text is empty. Give some text."),
        ("Source", "s" * 300, "", "The source is 300 bytes, over the limit of 256. Shorten it."),
        ("Tags", "t" * 300, "", "A tag is 300 bytes, over the limit of 256. Shorten it."),
    ]:
        user.type(label, wrong)
        user.press("Add")
        expect(page.get_by_role("alert")).to_have_text(words)
        expect(box(page, label)).to_have_accessible_description(words)
        expect(page.locator("[aria-invalid]")).to_be_focused()
        field, alert = box(page, label).bounding_box(), page.get_by_role("alert").bounding_box()
        assert 0 < alert["y"] - field["y"] - field["height"] < 30
        shoot(page, f"refused-{label.lower()}-{page.viewport_size['width']}")
        user.type(label, right)
    user.press("Add")
    user.press("Edit")
    user.type("Text", " ")
    user.press("Save")
    expect(box(page, "Text")).to_have_accessible_description("The text is empty. Give some text.")


@pytest.mark.parametrize(
    "code", ["INVALID_ARGUMENT", "FAILED_PRECONDITION", "PERMISSION_DENIED", "INTERNAL"]
)
def test_no_error_reaches_the_reader_raw(page, shared, code):
    error = {"code": code, "message": "some_field[0].name: Failed to parse"}
    page.route("**/memory/list", lambda call: call.fulfill(status=400, json={"error": error}))
    visit(page, shared, "browse")
    expect(page.get_by_role("alert")).to_have_text(re.compile(r"^[A-Z][^_\[\]]+\.$"))


def save_that_hangs(page, client, view):
    memory_id = client.store(PLAIN).results[0].id
    visit(page, client, view, id=memory_id)
    if view == "memory":
        button(page, "Edit").click()
    box(page, "Text").fill("My draft")
    submit = page.locator("main form button.primary")
    return hold(page, "update" if view == "memory" else "store", submit.click)


@pytest.mark.parametrize("view", ["memory", "add"])
def test_a_save_that_hangs_stops_no_other_and_its_failure_is_told(page, empty, view):
    other = empty.store("Lunch is at noon").results[0].id
    hanging = save_that_hangs(page, empty, view)
    page.goto(f"/#memory?namespace={quote(empty.namespace)}&id={other}")
    button(page, "Pin").click()
    expect(button(page, "Unpin")).to_be_visible()
    expect(notice(page)).to_contain_text("Waiting for the server")

    hanging.abort()
    expect(notice(page).get_by_role("alert")).to_contain_text("cannot be reached")
    expect(notice(page)).not_to_contain_text("Waiting")
    button(page, "Unpin").click()
    expect(notice(page)).to_contain_text("Unpinned")
    page.get_by_role("link", name="Browse").click()
    settled(page)
    for size in (PHONE, WIDE):
        page.set_viewport_size(size)
        shoot(page, f"failed-{view}-{size['width']}", full_page=False)
    notice(page).get_by_role("link").first.click()
    expect(box(page, "Text")).to_have_value("My draft")
    page.locator("main form button.primary").click()
    expect(page.locator(".large")).to_have_text("My draft")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_change_goes_on_when_its_view_is_left(page, empty):
    memory_id = empty.store(PLAIN).results[0].id
    visit(page, empty, "memory", id=memory_id)
    read = hold(page, "get", button(page, "Pin").click)
    page.get_by_role("link", name="Sessions").click()
    expect(page.locator("h1")).to_have_text("Sessions")
    read.continue_()
    expect(notice(page)).to_contain_text("Pinned")
    assert empty.get(memory_id).pinned


@pytest.mark.parametrize("route", ["update", "list", "recall"])
def test_every_call_has_a_timeout(page, empty, route):
    page.clock.install()
    if route == "update":
        save_that_hangs(page, empty, "memory")
    else:
        view = {"list": "browse", "recall": "recall"}[route]
        hold(page, route, lambda: page.goto(f"/#{view}?namespace=timeout&query=kiln"))
    page.clock.fast_forward(61_000)
    expect(page.get_by_role("alert")).to_contain_text("no answer")


@pytest.mark.parametrize("view", ["memory", "add"])
def test_words_that_are_typed_while_a_save_hangs_stay(page, empty, view):
    hanging = save_that_hangs(page, empty, view)
    box(page, "Text").fill("My draft, and more")
    hanging.continue_()
    expect(notice(page)).to_contain_text(re.compile("Saved|Stored"))
    page.reload()
    expect(box(page, "Text")).to_have_value("My draft, and more")
    page.locator("main form button.primary").click()
    expect(page.locator(".large")).to_have_text("My draft, and more")
