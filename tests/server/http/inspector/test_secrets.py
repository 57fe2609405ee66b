"""Secrets in Review: never shown, forgotten alone, and kept only if somebody saw them."""

import random
import re

import pytest
from playwright.sync_api import expect

import memsvc
from testkit.fake_secrets import fill
from tests.server.harness import served
from tests.server.http.inspector.driving import (
    Mouse,
    listed,
    notice,
    records,
    shoot,
    visit,
    watched,
)
from tests.server.http.inspector.inspected import TOKEN, store_conflicts

pytestmark = pytest.mark.browser

NEW = fill("ghp_{a36}", random.Random(1))
CLEAN = "Release checklist: tag the commit, build the wheels, push them"
LEAK = f"{CLEAN} with {TOKEN}"


def store_unredacted(client, make_engine, *entries):
    """As a store with the setting `warn` has them. Returns their ids."""
    warned = memsvc.Client.over(make_engine(secrets="warn", entailment="off"))
    ids = [each.id for each in warned.store(list(entries)).results]
    client.import_(warned.export())
    return ids


def going(page):
    return page.get_by_role("dialog").get_by_role("list", name="What goes").locator(".text")


def test_forget_takes_only_the_version_with_the_secret(user, empty, make_engine):
    page = user.page
    [memory_id] = store_unredacted(empty, make_engine, {"text": LEAK, "tags": ["ops"]})
    visit(page, empty, "memory", id=memory_id)
    user.press("Edit")
    user.type("Text", CLEAN)
    user.press("Save")
    expect(page.locator(".large")).to_have_text(CLEAN)
    assert TOKEN not in notice(page).inner_html()

    visit(page, empty, "review", kind="secrets")
    user.decide(re.compile("^Forget"), "f")
    shoot(page, f"forget-secret-{page.viewport_size['width']}", full_page=False)
    words = going(page)
    expect(page.get_by_role("dialog")).to_be_visible()
    shown = words.all_text_contents()
    user.press("Forget for good")
    expect(page.get_by_text("No memory holds a secret")).to_be_visible()
    assert [(each.text, each.tags) for each in empty.list()] == [(CLEAN, ["ops"])]
    assert shown == [f"{CLEAN} with ***"]
    assert TOKEN not in str(records(empty))


def test_every_forget_shows_all_that_goes(page, empty):
    live = empty.store([LEAK, "Releases are made by hand"], key="how", keep_secrets=True).results[1]
    empty.update(live.id, text="Releases are made by CI")
    visit(page, empty, "memory", id=live.id)
    Mouse(page).press("Forget")
    expect(going(page)).to_have_text(
        ["Releases are made by CI", "Releases are made by hand", f"{CLEAN} with ***"]
    )


def test_keeping_a_secret_does_not_keep_the_next(page, empty, make_engine):
    mouse = Mouse(page)
    [memory_id] = store_unredacted(empty, make_engine, LEAK)
    visit(page, empty, "review", kind="secrets")
    mouse.decide("Keep it", "1")
    assert TOKEN not in page.content()
    assert TOKEN in str(list(empty.brief()))

    visit(page, empty, "memory", id=memory_id)
    for keeps, tag in ((False, "first"), (True, "second")):
        mouse.press("Edit")
        mouse.type("Text", f"{LEAK} or {NEW}")
        mouse.type("Tags", tag)
        if keeps:
            page.get_by_label("Keep the secrets").check()
            shoot(page, "keep-secrets-1060")
        mouse.press("Save")
        expect(page.locator(".large")).to_be_visible()
        assert (NEW in str(list(empty.brief()))) == keeps
        if not keeps:
            mouse.undo()


def test_a_secret_that_came_unseen_is_not_kept(page, empty, make_engine):
    [memory_id] = store_unredacted(empty, make_engine, LEAK)
    visit(page, empty, "review", kind="secrets")
    empty.update(memory_id, metadata={"spare": NEW}, keep_secrets=True)
    empty.update(memory_id, keep_secrets=False)
    Mouse(page).decide("Keep it", "1")
    expect(page.get_by_role("alert")).to_contain_text("Somebody changed this memory")
    expect(page.locator(".item mark")).to_have_count(2)


def test_no_tab_of_review_shows_a_secret(page, empty, items):
    store_conflicts(empty, 1, f" for {TOKEN}")
    for item in (leaking := [type(each).FromString(each.SerializeToString()) for each in items]):
        for wording in item.memory.wordings:
            wording.witnesses[0].source = TOKEN
            if wording.text:
                wording.text += f" {TOKEN}"
    empty.import_(leaking)
    for kind, decision in {
        "conflicts": "This one holds",
        "probable": "Keep apart",
        "merges": "Split off",
        "secrets": "Keep it",
        "evictions": "Pin",
    }.items():
        visit(page, empty, "review", kind=kind)
        assert TOKEN not in page.content(), kind
        expect(page.locator(".item").first).to_contain_text("***")
        Mouse(page).decide(decision, "")
        expect(notice(page).get_by_role("button", name="Undo")).to_be_visible()
        assert TOKEN not in page.content(), kind


def test_a_new_secret_in_a_kept_memory_is_listed(browser, embedder):
    with served(embedder, secrets="warn") as warned, watched(browser, warned) as page:
        client = warned.client("embedded", "warned")
        memory_id = client.store(LEAK).results[0].id
        visit(page, client, "review", kind="secrets")
        Mouse(page).decide("Keep it", "1")
        expect(page.get_by_text("No memory holds a secret")).to_be_visible()
        client.update(memory_id, text=f"{LEAK} or {NEW}")
        page.reload()
        expect(page.locator(".item")).to_have_count(1)


def test_forget_shows_the_earlier_words_that_come_back(page, empty):
    memory_id = empty.store("Deploy to Tartu").results[0].id
    empty.update(memory_id, text=f"Deploy to Narva with {TOKEN}", keep_secrets=True)
    empty.update(memory_id, keep_secrets=False)
    visit(page, empty, "review", kind="secrets")
    Mouse(page).decide("Forget", "f")
    expect(listed(page, "What comes back")).to_have_text(["Deploy to Tartu"])
    shoot(page, "comes-back-1060", full_page=False)
    Mouse(page).press("Forget for good")
    expect(page.get_by_text("No memory holds a secret")).to_be_visible()
    assert [each.text for each in empty.list()] == ["Deploy to Tartu"]


def test_forgotten_words_leave_the_notice(page, empty):
    visit(page, empty, "memory", id=empty.store("Ana has diabetes").results[0].id)
    for name in ("Pin", "Forget", "Forget for good"):
        Mouse(page).press(name)
    expect(notice(page)).to_contain_text("forgotten")
    for view in ("Sessions", "Statistics"):
        page.get_by_role("link", name=view).click()
        expect(page.locator("h1")).to_have_text(view)
    assert "diabetes" not in page.content()
