"""The view that the page opens on."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import memsvc
from memsvc.v1.memory_pb2 import SECTION_RULES
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import (
    PHONE,
    WIDE,
    fits,
    id_of,
    line,
    listed,
    notice,
    shoot,
    visit,
    watched,
)
from tests.server.http.inspector.inspected import PNPM, REMARK
from tests.support import texts

pytestmark = pytest.mark.browser


def rules(client):
    return [each.text for each in client.brief() if each.section == SECTION_RULES]


def test_the_page_opens_on_the_briefing_that_an_agent_gets(user, shared):
    page = user.page
    visit(page, shared, "")
    expect(listed(page, "Briefing")).to_have_text(texts(shared.brief()))
    user.use(page.locator("summary"))
    user.type("Token budget", "150", enter=True)
    expected = list(briefing := shared.brief(max_tokens=150))
    assert expected[0].text == data.RULE
    expect(listed(page, "Briefing")).to_have_text(texts(expected))
    expect(page.locator("main h2")).to_have_count(len({each.section for each in expected}))
    expect(page.locator("summary")).to_contain_text(f"{briefing.stats.token_count} of 150 tokens")


def test_each_statement_of_a_project_comes_with_its_turn(browser, site, empty):
    empty.namespace = "depot"
    data.remember_project(empty)
    statements = [each for each in empty.brief() if each.turn_ids]
    assert len(statements) > 10
    for size, scheme in (WIDE, "light"), (PHONE, "dark"):
        with watched(browser, site, viewport=size, color_scheme=scheme) as page:
            visit(page, empty, "overview")
            expect(page.locator(".tile").last).to_have_text("Soon evicted 0")
            assert fits(page)
            shoot(page, f"opening-{size['width']}", full_page=False)
            for each in statements:
                quoted = page.locator(f"[data-row='{each.id}'] blockquote").text_content()
                assert quoted.strip("… ") in empty.get(each.turn_ids[0]).text
            page.locator(f"[data-row='{statements[-1].id}']").get_by_text("in its conv").click()
            turn = page.locator(f".turn[data-row='{statements[-1].turn_ids[0]}']")
            expect(turn).to_be_in_viewport()
            assert fits(page)
            shoot(page, f"conversation-{size['width']}", full_page=False)


def test_one_press_says_that_this_is_no_rule(user, empty):
    page, said_at = user.page, data.ago(1)
    data.remember_talk(empty, "chat", said_at)
    visit(page, empty, "overview")
    expect(line(page, PNPM).locator("blockquote")).to_have_text(f"{REMARK} {PNPM}")
    user.press("This is no rule")
    expect(page.locator(".dismissed .text")).to_have_text(PNPM)
    assert not rules(empty)
    user.undo()
    expect(page.locator(".dismissed")).to_have_count(0)
    assert rules(empty) == [PNPM]

    user.press("This is no rule")
    expect(page.locator(".dismissed")).to_have_count(1)
    data.remember_talk(empty, "a copy", said_at)
    list(empty.consolidate())
    page.reload()
    expect(listed(page, "Last session").first).to_have_text(REMARK)
    expect(page.locator("main")).not_to_contain_text(PNPM)

    visit(page, empty, "memory", id=id_of(empty, PNPM))
    user.press("Make it a rule")
    expect(notice(page)).to_contain_text("now a rule")
    assert rules(empty) == [PNPM]


def test_a_double_click_dismisses_one_rule_and_none_that_was_reworded(page, empty):
    said = [PNPM, data.RULE, "Write commit messages in English."]
    ids = [each.id for each in empty.store(said, kind="rule").results]
    visit(page, empty, "overview")
    line(page, PNPM).get_by_role("button").dblclick(delay=150)
    expect(page.locator(".dismissed")).to_have_count(1)
    empty.update(ids[2], text="Write commit messages in French.")
    line(page, "English").get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("Somebody changed this memory")
    expect(line(page, "French")).to_be_visible()
    assert texts(empty.brief()) == [data.RULE, "Write commit messages in French."]


def test_the_turn_of_a_statement_shows_no_secret(page, empty, make_engine):
    source = memsvc.Client.over(make_engine(entailment="off"))
    data.remember_talk(source)
    items = list(source.export())
    for wording in (each for item in items for each in item.memory.wordings):
        wording.text = wording.text.replace(REMARK, data.LEAK)
    empty.import_(items)
    visit(page, empty, "overview")
    expect(line(page, PNPM).locator("blockquote")).to_contain_text("pushes with ***")
    assert data.TOKEN not in page.content()


@pytest.mark.parametrize("view", ["overview", "recall"])
def test_a_number_in_the_address_that_is_none_counts_as_the_default(page, shared, view):
    for budget in ("abc", "-5", "1e99"):
        visit(page, shared, view, query="auth", budget=budget, recency="x", floor="7")
        expect(page.locator("main")).to_contain_text("of 2,000 tokens ·")


def test_an_empty_namespace_shows_commands_that_work(page, empty, store):
    empty.namespace = "it's new"
    visit(page, empty, "overview")
    rest, mcp = (page.get_by_label(f"{name} command").inner_text() for name in ("REST", "MCP"))
    command = mcp.replace("memsvc", f"{sys.executable} -m memsvc", 1)
    [entry] = json.loads(subprocess.check_output(command, shell=True))["mcpServers"].values()
    assert {str(store), empty.namespace} <= set(entry["args"])
    assert os.system(f"{rest} --silent --fail --noproxy '*' --output /dev/null") == 0
    page.reload()
    expect(listed(page, "Briefing")).to_have_text(["The API uses JWT with RS256"])
