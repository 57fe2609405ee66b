"""Adding, editing, forgetting and undoing."""

import pytest
from playwright.sync_api import expect

from tests.server.http.inspector.driving import (
    Mouse,
    box,
    button,
    id_of,
    listed,
    notice,
    shoot,
    visit,
)
from tests.server.http.inspector.inspected import CONFLICTS, PLAIN, RICHER

pytestmark = pytest.mark.browser


def test_an_undo_that_did_not_reach_the_server_can_be_tried_again(page, empty):
    memory_id = empty.store(PLAIN).results[0].id
    visit(page, empty, "memory", id=memory_id)
    button(page, "Pin").click()
    expect(button(page, "Unpin")).to_be_visible()
    page.route("**/memory/undo", lambda route: route.abort(), times=1)
    button(page, "Undo").click()
    expect(page.locator("#notice .problem")).to_be_visible()
    button(page, "Undo").click()
    expect(button(page, "Pin")).to_be_visible()
    assert not empty.get(memory_id).pinned


def test_a_memory_is_split_and_settled_on_its_own_page(page, client):
    mouse = Mouse(page)
    visit(page, client, "memory", id=(merged := id_of(client, RICHER)))
    mouse.press("Split off")
    expect(listed(page, "Timeline")).to_have_text([RICHER])
    assert id_of(client, PLAIN) != merged

    updates = []
    page.on("request", lambda sent: sent.url.endswith("/update") and updates.append(sent))
    button(page, "Pin").evaluate("pin => { pin.click(); pin.click(); }")
    expect(page.get_by_text("never: it is pinned")).to_be_visible()
    assert len(updates) == 1

    earlier, later = (id_of(client, text) for text in CONFLICTS[0])
    client.update(earlier, key="port")
    visit(page, client, "memory", id=earlier)
    mouse.decide("This one holds", "2", nth=1)
    expect(page.get_by_text("This is history")).to_be_visible()
    assert client.get(key="port").id == later


def test_a_memory_is_added_edited_and_a_session_deleted(user, client):
    page = user.page
    visit(page, client, "overview")
    user.follow("Add a memory")
    user.type("Text", "The kiln fires at 1180 degrees")
    user.type("Tags", " pots, pans ", enter=True)
    user.type("Key, for a fact that changes", "k" * 300, enter=True)
    expect(page.get_by_role("alert")).to_contain_text("key")
    user.type("Key, for a fact that changes", "", enter=True)
    expect(notice(page)).to_contain_text("Stored as a new memory")
    user.press("Edit")
    user.type("Text", "The kiln fires at 1200 degrees")
    user.type("Tags", "glaze")
    user.press("Save")
    expect(page.locator(".timeline h3")).to_have_text(["Edited by inspector", "Said by inspector"])
    [added] = client.list(words="kiln 1200")
    assert added.tags == ["pots, pans", "glaze"]

    user.follow("Sessions")
    user.follow("incident")
    expect(listed(page, "Episodes")).to_have_text(["restart it"])
    page.go_back()
    user.follow("standup")
    expect(listed(page, "Messages")).to_have_text(["I grow leeks on my balcony"])
    user.press("Delete")
    user.press("Delete for good")
    expect(listed(page, "Sessions")).to_have_text(["incident"])
    assert [each.session_id for each in client.list_sessions()] == ["incident"]
    assert len(list(client.list(session_id="standup"))) == 1


def test_nothing_is_lost_unseen(user, client):
    page, memory_id = user.page, id_of(client, RICHER)
    visit(page, client, "browse", words="backup VPN")
    user.follow(RICHER)
    user.press("Edit")
    user.type("Text", "Backups run on Mondays")
    user.type("Tags", "mine", enter=True)
    client.store(RICHER, source="agent", tags="theirs")
    user.press("Save")
    expect(page.locator(".large")).to_have_text("Backups run on Mondays")
    assert client.get(memory_id).tags == ["a,b", "theirs", "mine"]

    user.press("Edit")
    user.type("Text", "My draft")
    client.update(memory_id, text="Backups run on Sundays")
    user.press("Save")
    expect(page.get_by_role("alert")).to_contain_text("Somebody changed this memory")
    expect(page.locator("form mark")).to_have_text(["Sundays"])
    expect(notice(page)).to_be_empty()
    shoot(page, f"refused-{page.viewport_size['width']}")
    page.reload()
    expect(box(page, "Text")).to_have_value("My draft")
    assert client.get(memory_id).text == "Backups run on Sundays"
    user.press("Save")
    expect(page.locator(".large")).to_have_text("My draft")

    client.update(memory_id, text="My draft, improved")
    user.press("Forget")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("alert")).to_contain_text("has changed since you loaded it")
    shoot(page, f"forget-{page.viewport_size['width']}", full_page=False)
    client.update(memory_id, text="My draft, perfected")
    user.press("Forget for good")
    expect(dialog.locator("mark")).to_have_text(["perfected"])
    page.go_back()
    expect(page.locator("dialog")).to_have_count(0)
    assert client.get(memory_id).text == "My draft, perfected"


def test_a_draft_is_still_shown_when_its_memory_was_replaced(page, empty):
    mouse = Mouse(page)
    visit(page, empty, "memory", id=empty.store("Tartu", key="depot").results[0].id)
    mouse.press("Edit")
    mouse.type("Text", "My draft")
    empty.store("Narva", key="depot")
    mouse.press("Save")
    expect(page.get_by_role("alert")).to_contain_text("was replaced")
    page.reload()
    expect(page.locator(".original")).to_have_text("Your draft was not saved:My draft")
