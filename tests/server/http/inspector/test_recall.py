"""Trying a query."""

import re

import pytest
from playwright.sync_api import expect

from testkit.waiting import eventually
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import id_of, listed, shoot, visit
from tests.support import texts

pytestmark = pytest.mark.browser

HOLD_AFTER_FIRST_EVENT = r"""
const held = new Promise((resolve) => (window.release = resolve));
const send = fetch;
window.fetch = async (route, request) => {
  const response = await send(route, request);
  if (!route.endsWith("/recall")) return response;
  const bytes = new Uint8Array(await response.arrayBuffer());
  const cut = bytes.indexOf(10) + 20;  // within the second event
  return new Response(new ReadableStream({
    async start(stream) {
      stream.enqueue(bytes.slice(0, cut));
      await held;
      stream.enqueue(bytes.slice(cut));
      stream.close();
    },
  }));
};
"""
FILLED = """(bars) => bars.map((bar) => {
  const whole = bar.getBoundingClientRect();
  return (bar.lastChild.getBoundingClientRect().right - whole.left) / whole.width;
})"""


def test_scores_are_on_one_scale_and_a_recall_is_no_use(user, client):
    page, query = user.page, "How are the auth tokens signed?"
    unused = client.get(id_of(client, data.SIGNED)).last_referenced
    visit(page, client, "recall")
    user.type("Token budget", "120")
    user.type("Query", query, enter=True)
    expected = list(recall := client.recall(query, max_tokens=120, explain=True, peek=True))
    expect(listed(page, "Results")).to_have_text(texts(expected))
    expect(page.locator("main")).to_contain_text(f"{recall.stats.token_count} of 120 tokens")
    scores = [float(each[6:]) for each in page.locator(".why strong").all_text_contents()]
    assert scores == pytest.approx([each.explanation.score for each in expected], rel=0.1)
    lengths = page.locator(".score").evaluate_all(FILLED)
    assert lengths[0] > 0.99 > lengths[-1]
    assert lengths == pytest.approx([each.explanation.score for each in expected], abs=0.02)
    legend = page.get_by_role("region", name="Legend")
    expect(legend).to_contain_text(
        re.compile("Score orders .* Relevance says .*word meanings each word")
    )

    # Uses are noted in order, so once this one shows, the page's would have.
    rule = client.get(id_of(client, data.RULE))
    list(client.recall(data.RULE))
    eventually(lambda: client.get(rule.id).last_referenced != rule.last_referenced)
    assert client.get(expected[0].id).last_referenced == unused


def test_results_are_shown_before_the_stream_ends(page, shared):
    page.add_init_script(HOLD_AFTER_FIRST_EVENT)
    visit(page, shared, "recall", query="auth tokens")
    expect(listed(page, "Results")).to_have_count(1)
    first = page.get_by_role("progressbar").evaluate("bar => bar.value")
    page.evaluate("release()")
    expect(page.locator("main")).to_contain_text("candidates")
    assert 0 < first < page.get_by_role("progressbar").evaluate("bar => bar.value")


def test_a_result_names_the_memory_that_lent_it_its_score(page, shared):
    earlier, later = data.CONFLICTS[1]
    visit(page, shared, "recall", query="CI runs on CircleCI")
    first, second = (page.locator(".card").nth(at) for at in (0, 1))
    expect(first.locator(".text")).to_have_text(later)
    expect(first.locator(".loan")).to_have_text(re.compile(f"lent by .* outdates .*: {earlier}"))
    expect(second.locator(".text")).to_have_text(earlier)
    expect(second.locator(".loan")).to_have_count(0)
    shoot(page, "lent", full_page=False)


def test_a_newer_memory_shows_more_recency_though_it_ranks_lower(page, empty):
    empty.store("The boiler leaks", occurred_at=data.ago(300))
    empty.store("The boiler is in the cellar, behind the door", occurred_at=data.ago(30))
    visit(page, empty, "recall", query="the boiler leaks")
    expect(listed(page, "Results").first).to_have_text("The boiler leaks")
    expect(figures := page.locator(".why").get_by_text("recency")).to_have_count(2)
    older, newer = (float(each.split()[1]) for each in figures.all_text_contents())
    assert newer > older
