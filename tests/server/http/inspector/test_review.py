"""The review queue."""

import re

import pytest
from playwright.sync_api import expect

from memsvc.engine.read import listing
from tests.server.harness import served
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import (
    WIDE,
    Mouse,
    button,
    id_of,
    listed,
    notice,
    records,
    settled,
    visit,
    watched,
)
from tests.server.http.inspector.inspected import CONFLICTS, PLAIN, RICHER
from tests.support import texts

pytestmark = pytest.mark.browser


def test_the_overview_leads_to_conflicts_which_are_settled_and_undone(user, client):
    page, before = user.page, records(client)
    visit(page, client, "overview")
    expect(page.locator(".tile")).to_have_text(
        ["Conflicts 3", "Recent merges 2", "Secrets 2", "Soon evicted 12"]
    )
    user.follow("Conflicts 3")
    expect(listed(page, "Conflicts")).to_have_text([text for pair in CONFLICTS for text in pair])
    first = page.locator(".item").first
    expect(first.locator("mark")).to_have_text(["8081", "9090"])
    expect(first.locator(".side").first).to_contain_text("probably outdated")
    left, right = (side.bounding_box() for side in first.locator(".side").all())
    assert (left["y"] == right["y"]) == (page.viewport_size == WIDE)

    user.decide("This one holds", "2", nth=1)
    user.decide("This one holds", "1")
    user.decide("Both are true", "b")
    expect(page.get_by_text("No conflicts are open.")).to_be_visible()
    live = set(texts(client.list()))
    assert [[text in live for text in pair] for pair in CONFLICTS] == [[0, 1], [1, 0], [1, 1]]
    for left_open in (1, 2, 3):
        user.undo()
        expect(page.locator(".item")).to_have_count(left_open)
    assert records(client) == before


def test_what_is_settled_stays_so_when_it_is_reviewed_again(page, client):
    visit(page, client, "review")
    page.keyboard.press("j")
    page.keyboard.press("j")
    page.keyboard.press("k")
    page.keyboard.press("b")
    expect(page.get_by_role("link", name="Conflicts 2")).to_be_visible()
    client.update(id_of(client, CONFLICTS[1][0]), text="CI runs on CircleCI")  # which reviews it
    list(client.consolidate())
    page.reload()
    expect(listed(page, "Conflicts")).to_have_text([*CONFLICTS[0], *CONFLICTS[2]])


def test_merges_secrets_and_evictions_are_decided_and_undone(user, client):
    page, before = user.page, records(client)
    visit(page, client, "review", kind="merges")
    expect(listed(page, "Recent merges")).to_have_text([data.TERSE, data.RICH, RICHER, PLAIN])
    user.decide("Keep merged", "1")
    expect(page.locator("mark")).to_have_text(["It needs the VPN"])
    user.decide("Split off", "s")
    expect(page.get_by_text("No recent merge waits")).to_be_visible()
    assert client.stats().total_memories == data.SIZE + 1

    user.follow("Soon evicted")
    expect(page.locator(".item")).to_have_count(10)
    expect(page.locator(".item").first).to_contain_text(data.FADED)
    user.decide("Pin", "p")
    assert client.get(id_of(client, data.FADED)).pinned
    user.press("Show more")
    expect(page.locator(".item")).to_have_count(11)

    user.follow("Secrets")
    expect(page.locator("mark")).to_have_text(["[redacted: GitHub token]"] * 2)
    user.decide("Keep it", "1")
    expect(page.get_by_role("link", name="Secrets 1")).to_be_visible()
    for what in ("Pinned", "Split", "Kept merged", "Undone"):
        user.undo()
        expect(notice(page).locator("p")).to_have_text(re.compile(rf"{what}[^.]*\.$"))
        settled(page)
    assert records(client) == before

    visit(page, client, "review", kind="secrets")
    for left in (1, 0):
        user.decide(re.compile("^Forget"), "f")
        expect(page.get_by_role("dialog")).to_contain_text("cannot be undone")
        assert data.TOKEN not in page.content()
        user.press("Forget for good")
        expect(page.locator(".item")).to_have_count(left)
    expect(button(page, "Undo")).to_have_count(0)
    assert data.TOKEN not in str(records(client))
    assert client.get(key="mirror").text == data.VAULT


def test_a_decision_on_words_that_have_changed_is_refused(page, client):
    visit(page, client, "review", kind="conflicts")
    client.update(id_of(client, CONFLICTS[0][0]), text="The staging API listens on port 7070.")
    Mouse(page).decide("This one holds", "2", nth=1)
    expect(page.get_by_role("alert")).to_contain_text("Somebody changed this memory")
    # The edit is now the later side.
    expect(page.locator(".item").first.locator("mark")).to_have_text(["9090", "7070"])
    assert client.stats().total_memories == data.SIZE

    Mouse(page).decide("Both are true", "b")
    client.forget(id_of(client, CONFLICTS[0][1]))
    button(page, "Undo").click()
    expect(page.get_by_role("alert")).to_contain_text("can no longer be undone")


def test_a_large_store_is_read_no_further_than_the_person_asks(
    browser, embedder, items, monkeypatch
):
    monkeypatch.setattr(listing, "MOST_READ", 50)
    with served(embedder) as server, watched(browser, server) as page:
        (client := server.client("embedded", "large")).import_(items)
        visit(page, client, "review", kind="secrets")
        expect(page.get_by_role("link", name="Secrets 0+")).to_be_visible()
        expect(page.get_by_text("No memory holds a secret")).to_have_count(0)
        button(page, "Look further").click()
        expect(page.locator(".item")).to_have_count(2)
        expect(page.locator(".item").first).to_be_focused()
        expect(page.get_by_role("link", name="Secrets 2", exact=True)).to_be_visible()
