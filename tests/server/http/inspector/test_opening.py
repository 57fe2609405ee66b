"""The view that the page opens on."""

import json
import os
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from memsvc.text.framing import SECTION_TITLES
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import (
    listed,
    visit,
)
from tests.support import texts

pytestmark = pytest.mark.browser


def test_the_briefing_is_the_one_that_an_agent_gets(user, shared):
    visit(user.page, shared, "overview")
    user.follow("Briefing")
    user.type("Token budget", "150", enter=True)
    expected = texts(briefing := shared.brief(max_tokens=150))
    assert expected[0] == data.RULE
    expect(listed(user.page, "Briefing")).to_have_text(expected)
    titles = dict.fromkeys(SECTION_TITLES[each.section] for each in shared.brief(max_tokens=150))
    expect(user.page.locator("main h2")).to_have_text(list(titles))
    expect(user.page.locator("main")).to_contain_text(f"{briefing.stats.token_count} of 150 tokens")


def test_an_empty_namespace_shows_commands_that_work(page, empty, store):
    empty.namespace = "it's new"
    visit(page, empty, "overview")
    rest, mcp = (page.get_by_label(f"{name} command").inner_text() for name in ("REST", "MCP"))
    command = mcp.replace("memsvc", f"{sys.executable} -m memsvc", 1)
    [entry] = json.loads(subprocess.check_output(command, shell=True))["mcpServers"].values()
    assert {str(store), empty.namespace} <= set(entry["args"])
    assert os.system(f"{rest} --silent --fail --noproxy '*' --output /dev/null") == 0
    page.reload()
    expect(page.locator(".figures dd").first).to_have_text("1")
