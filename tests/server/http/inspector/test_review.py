"""The review queue."""

import re

import pytest
from playwright.sync_api import expect

from memsvc.engine.read import listing
from tests.server.harness import served
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import (
    PHONE,
    WIDE,
    Mouse,
    button,
    hold,
    id_of,
    listed,
    notice,
    records,
    settled,
    shoot,
    visit,
    watched,
)
from tests.server.http.inspector.inspected import CONFLICTS, PLAIN, RICHER
from tests.support import notes, texts

pytestmark = pytest.mark.browser


def test_the_overview_leads_to_conflicts_which_are_settled_and_undone(user, client):
    page, before = user.page, records(client)
    visit(page, client, "overview")
    expect(page.locator(".tile")).to_have_text(
        ["Conflicts 3", "Probable merges 1", "Recent merges 1", "Secrets 2", "Soon evicted 12"]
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
    expect(listed(page, "Recent merges")).to_have_text([RICHER, PLAIN])
    user.decide("Keep merged", "1")
    expect(page.get_by_text("No recent merge waits")).to_be_visible()
    user.undo()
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
    for what in ("Earlier: .*Pinned", "Earlier: .*Split", "^Undone: “The backup script"):
        user.undo()
        expect(notice(page).locator("p").last).to_have_text(re.compile(what))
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


def test_probable_merges_show_both_wordings_and_are_merged_or_kept_apart(user, empty):
    page, pairs = user.page, [("The user owns a sofa.", "The user owns a couch.")]
    empty.store(pairs[0])
    empty.store([*data.CONFLICTS[1][:1], *notes(16), data.TERSE, data.RICH])  # too many to judge
    list(empty.consolidate())
    before = records(empty)
    visit(page, empty, "review", kind="probable")
    expect(listed(page, "Probable merges")).to_have_text([data.TERSE, data.RICH, *pairs[0]])
    shoot(page, f"probable-{page.viewport_size['width']}")
    user.decide("Merge", "1")
    user.decide("Keep apart", "s")
    expect(page.get_by_text("No probable merge waits")).to_be_visible()
    assert set(pairs[0]) <= set(texts(empty.list()))
    assert texts(empty.recall("Where does the user live?", max_results=1, peek=True)) == [data.RICH]
    for left in (1, 2):
        user.undo()
        expect(page.locator(".item")).to_have_count(left)
    assert records(empty) == before


def for_selection(page, name):
    return button(page.get_by_role("group", name="Selection"), name)


def test_a_selection_is_settled_at_once_with_one_undo(user, empty):
    page, pairs = user.page, data.store_conflicts(empty, 4)
    before = records(empty)
    visit(page, empty, "review")
    expect(for_selection(page, "Both are true")).to_be_disabled()
    for key in "xjjxjx":
        page.keyboard.press(key)
    shoot(page, f"selection-{page.viewport_size['width']}", full_page=False)
    user.use(for_selection(page, "Both are true"))
    expect(listed(page, "Conflicts")).to_have_text(pairs[1])
    expect(notice(page)).to_contain_text("3 conflicts")
    assert (empty.stats().open_conflicts, empty.stats().total_memories) == (1, 8)
    user.undo()
    expect(button(page, "Undo")).to_have_count(0)
    assert records(empty) == before


@pytest.mark.parametrize(
    ("kind", "decision"),
    [
        ("conflicts", "The later holds"),
        ("probable", "Merge"),
        ("probable", "Keep apart"),
        ("merges", "Keep merged"),
        ("secrets", "Keep"),
        ("evictions", "Pin"),
    ],
)
def test_every_kind_takes_a_selection(page, client, kind, decision):
    before = records(client)
    visit(page, client, "review", kind=kind)
    shown = page.locator(".item").count()
    page.get_by_label("Select all").check()
    for_selection(page, decision).click()
    expect(page.locator(".item")).to_have_count(12 - shown if kind == "evictions" else 0)
    if kind == "conflicts":
        assert [[text in texts(client.list()) for text in p] for p in CONFLICTS] == [[0, 1]] * 3
    Mouse(page).undo()
    assert records(client) == before


def test_a_selection_is_forgotten_after_one_dialog(page, client):
    visit(page, client, "review", kind="evictions")
    page.get_by_label("Select all").check()
    for_selection(page, "Forget").click()
    going = listed(page.get_by_role("dialog"), "What goes")
    expect(going).to_have_count(10)
    expect(going.first).to_have_text(data.FADED)
    for size in (PHONE, WIDE):
        page.set_viewport_size(size)
        shoot(page, f"forget-many-{size['width']}", full_page=False)
    button(page, "Forget for good").click()
    expect(page.locator(".item")).to_have_count(2)
    assert client.stats().total_memories == data.SIZE - 10


def test_a_selection_that_fails_in_part_says_so(page, empty):
    pairs = data.store_conflicts(empty, 4)
    visit(page, empty, "review")
    page.get_by_label("Select all").check()
    first = hold(page, "update", for_selection(page, "Both are true").click)
    empty.update(id_of(empty, pairs[1][1]), text="Kiln 1 fires at 1300")
    first.continue_()
    expect(notice(page)).to_contain_text(re.compile("1 of 4 conflicts.*Kiln 1.*Somebody changed"))
    expect(notice(page)).to_contain_text("3 conflicts")
    expect(page.locator(".item").get_by_role("checkbox", checked=True)).to_have_count(1)
    shoot(page, "partly-failed-1060", full_page=False)

    empty.forget(id_of(empty, pairs[2][0]))
    button(page, "Undo").click()
    expect(notice(page)).to_contain_text("1 of 3 changes can no longer be undone")
    assert empty.stats().open_conflicts == 3


@pytest.mark.parametrize("on_page_of", [0, 1], ids=["loser", "winner"])
def test_the_loser_of_a_conflict_is_reinstated_after_a_reload(page, empty, on_page_of):
    mouse, [pair] = Mouse(page), data.store_conflicts(empty, 1)
    memory_id = id_of(empty, pair[on_page_of])
    visit(page, empty, "review")
    mouse.decide("This one holds", "2", nth=1)
    visit(page, empty, "memory", id=memory_id)
    shoot(page, f"reinstate-{on_page_of}-1060")
    mouse.press("Reinstate")
    expect(notice(page)).to_contain_text("is live again")
    assert texts(empty.list()) == pair
    mouse.undo()
    assert texts(empty.list()) == pair[1:]


def test_the_latest_of_three_values_holds_for_a_selection(page, empty):
    values = [f"Kiln 1 fires at {heat}" for heat in (1180, 1240, 1300)]
    for age, text in zip((30, 20, 10), values, strict=True):
        empty.store(text, occurred_at=data.ago(age))
    visit(page, empty, "review")
    page.get_by_label("Select all shown").check()
    for_selection(page, "The later holds").click()
    expect(page.get_by_text("No conflicts are open")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert [each.text for each in empty.list()] == values[-1:]
