"""The inspector in a real Chromium, against a real server. SCREENSHOTS=FOLDER saves each view."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

import memsvc
from memsvc.engine.read import listing
from memsvc.text.framing import SECTION_TITLES
from testkit.waiting import eventually
from tests.backends import require
from tests.server.harness import served
from tests.server.http import inspected as data
from tests.server.http.inspected import CONFLICTS, PLAIN, RICHER
from tests.support import serve, texts

pytestmark = pytest.mark.browser

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
NO_DECAY = {"MEMSVC_DECAY_INTERVAL_SECONDS": "0"}
HOSTILE = '<img src=x onerror="window.hit=1"><script>window.hit=1</script></p>"\'&amp;'
WIDE, PHONE = {"width": 1060, "height": 760}, {"width": 360, "height": 700}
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
WAY_TO = """(target) => {
  const from = document.activeElement;
  const isAfter = from.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING;
  return from === target ? null : isAfter ? "Tab" : "Shift+Tab";
}"""
FILLED = """(bars) => bars.map((bar) => {
  const whole = bar.getBoundingClientRect();
  return (bar.lastChild.getBoundingClientRect().right - whole.left) / whole.width;
})"""


@pytest.fixture(scope="module")
def browser():
    require("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=OFFLINE,
            chromium_sandbox=os.geteuid() != 0,
        )


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("inspected")


@pytest.fixture(scope="module")
def site(store, entailment):
    with serve(store, env=NO_DECAY) as server:
        yield server


@pytest.fixture(scope="module")
def items(embedder, entailment):
    return data.build(embedder, entailment)


@pytest.fixture(scope="module")
def shared(site, items):
    """The 300 memories, for tests that change none of them."""
    with memsvc.connect(site.grpc, namespace="shop-api") as client:
        client.import_(items)
        yield client


@pytest.fixture
def empty(site, request):
    with memsvc.connect(site.grpc, namespace=request.node.name.removeprefix("test_")) as client:
        yield client


@pytest.fixture
def client(empty, items):
    """A copy of the 300 memories."""
    empty.import_(items)
    return empty


@contextmanager
def watched(browser, server, **options):
    """A page that fails its test on a script error, a broken policy or a call to another host."""
    faults = []
    with browser.new_context(base_url=f"http://{server.http}", **options) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        own = (f"http://{server.http}/", "data:")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        yield page
    assert not faults


@pytest.fixture
def page(browser, site):
    with watched(browser, site, viewport=WIDE) as page:
        yield page


@pytest.fixture(params=["mouse", "keyboard on a phone"])
def user(request, browser, site):
    by_mouse = request.param == "mouse"
    with watched(browser, site, viewport=WIDE if by_mouse else PHONE) as page:
        yield Mouse(page) if by_mouse else Keyboard(page)
        assert fits(page)


class Mouse:
    def __init__(self, page):
        self.page = page

    def use(self, control):
        control.click()

    def press(self, name, within=None):
        self.use(button(within or self.page, name))

    def follow(self, name):
        self.use(self.page.get_by_role("link", name=name).first)

    def decide(self, name, key, nth=0):
        """On the first item of the queue."""
        self.page.locator(".item").first.get_by_role("button", name=name).nth(nth).click()
        settled(self.page)

    def undo(self):
        self.press("Undo")
        expect(notice(self.page)).to_contain_text("Undone")
        settled(self.page)

    def type(self, label, text, enter=False):
        box(self.page, label).fill(text)
        if enter:
            self.page.keyboard.press("Enter")


class Keyboard(Mouse):
    """Reaches every control by Tab."""

    def reach(self, control):
        settled(self.page)
        target = control.element_handle()
        for _ in range(400):
            if not (way := target.evaluate(WAY_TO)):
                return
            self.page.keyboard.press(way)
        raise AssertionError(f"Tab never reaches {control}")

    def use(self, control):
        self.reach(control)
        self.page.keyboard.press("Enter")

    def decide(self, name, key, nth=0):
        expect(self.page.locator(".item").first).to_be_focused()
        self.page.keyboard.press(key)
        settled(self.page)

    def undo(self):
        self.page.keyboard.press("u")
        expect(notice(self.page)).to_contain_text("Undone")
        settled(self.page)

    def type(self, label, text, enter=False):
        self.reach(box(self.page, label))
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(text)
        if enter:
            self.page.keyboard.press("Enter")


def visit(page, client, view, **params):
    page.goto("about:blank")
    page.goto(f"/#{view}?{urlencode({'namespace': client.namespace, **params}, True)}")
    settled(page)


def settled(page):
    expect(page.locator("main[aria-busy=false]")).to_be_attached()
    expect(page.locator("body:not(:has(dialog)) [aria-busy=true]")).to_have_count(0)


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def button(within, name):
    return within.get_by_role("button", name=name, exact=True).first


def box(page, label):
    named = {"name": label, "exact": True}
    roles = [page.get_by_role(role, **named) for role in ("textbox", "searchbox", "combobox")]
    return roles[0].or_(roles[1]).or_(roles[2]).or_(page.get_by_role("spinbutton", **named))


def notice(page):
    return page.get_by_role("status", name="Notice")


def listed(page, name="Memories"):
    return page.get_by_role("list", name=name).locator(".text")


def id_of(client, text):
    return next(memory.id for memory in client.list() if text in (memory.text, memory.key))


def faded_id(client, level):
    return next(client.list(level=level)).id


def records(client):
    found = [item.memory for item in client.export() if item.HasField("memory")]
    for record in found:
        record.changes = 0
    return found


def shoot(page, name, full_page=True):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=full_page, animations="disabled")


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


def test_a_memory_shows_its_timeline_and_its_original(user, shared):
    page = user.page
    visit(page, shared, "memory", id=id_of(shared, "depot/city"))
    expect(page.get_by_role("list", name="Timeline").locator("h3")).to_have_text(
        ["Edited by cy", "Said by bo", "Replaced by the words of bo", "Said by ana"]
    )
    towns = ["Narva", "Nrava", "Tartu", "Tartu"]
    expect(listed(page, "Timeline")).to_have_text([f"The depot is in {town}" for town in towns])
    user.follow("The depot is in Tartu")
    expect(page.get_by_text("This is history")).to_be_visible()

    visit(page, shared, "memory", id=faded_id(shared, "keywords"))
    expect(page.locator(".original")).to_contain_text(data.FADED)
    visit(page, shared, "memory", id=faded_id(shared, "summary"))
    expect(page.get_by_text("its original words are gone")).to_be_visible()
    expect(page.locator(".timeline li").last).to_contain_text("Said by wikiFading has erased")


def test_the_timeline_marks_a_text_that_is_cut_short(page, empty):
    memory_id = empty.store("🌲 " * 1001).results[0].id
    empty.update(memory_id, text="🌲 " * 999 + "end")
    empty.update(memory_id, text="🌲 " * 999 + "x")
    visit(page, empty, "memory", id=memory_id)
    ends = [re.compile(f"🌲 {end}$") for end in ("x", "en…", "…")]
    expect(page.locator(".timeline .text")).to_have_text(ends)


def test_the_timeline_counts_the_events_that_do_not_fit(page, empty):
    reply = empty.store([{"text": "🌲 " * 1000, "source": str(n)} for n in range(60)])
    memory = empty.get(reply.results[0].id, timeline=True)
    visit(page, empty, "memory", id=memory.id)
    expect(page.get_by_text(f"do not fit: {memory.timeline_omitted}.")).to_be_visible()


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


def test_browse_searches_trims_suggests_and_sorts_by_the_date_that_it_shows(user, shared):
    page, stats = user.page, shared.stats()
    visit(page, shared, "overview")
    user.press(f"Show {len(stats.by_tag) - 6} more tags")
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
    expect(page.get_by_role("region", name="Legend")).to_contain_text("word meanings each word")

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


def test_the_same_filter_looks_again_and_a_long_text_is_cut_between_characters(page, empty):
    empty.store(PLAIN)
    visit(page, empty, "browse", tag="new")
    expect(page.get_by_text("No memory passes these filters.")).to_be_visible()
    empty.store("a" + "🙂" * 700, tags="new")
    button(page, "Filter").click()
    expect(listed(page)).to_have_text(["a" + "🙂" * 599 + "…"])


def test_errors_are_shown_in_words(page, shared):
    visit(page, shared, "memory", id="0" * 16)
    expect(page.get_by_role("alert")).to_contain_text("no memory in this namespace")
    shown, rival = (id_of(shared, text) for text in CONFLICTS[0])
    page.route("**/get", lambda r: r.abort() if rival in r.request.post_data else r.continue_())
    for view in ("memory", "review"):  # a conflict that cannot be read is not hidden
        visit(page, shared, view, id=shown)
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_html_and_script_stay_text_in_every_view(page, empty, make_engine):
    empty.namespace = HOSTILE
    fields = {"source": HOSTILE, "tags": HOSTILE, "key": HOSTILE, "session_id": HOSTILE}
    unredacted = memsvc.Client.over(make_engine(secrets="warn", entailment="off"))
    unredacted.store(f"{HOSTILE} {data.TOKEN}", **fields)
    empty.import_(unredacted.export())
    memory_id = empty.store(HOSTILE, metadata={HOSTILE: HOSTILE}, **fields).results[0].id
    empty.create_session(HOSTILE)
    empty.append_messages(HOSTILE, {"role": HOSTILE, "content": HOSTILE})
    for view, params in {
        "overview": {},
        "review": {},
        "browse": {"tag": HOSTILE},
        "recall": {"query": HOSTILE},
        "brief": {},
        "memory": {"id": memory_id},
        "sessions": {},
        "session": {"id": HOSTILE},
    }.items():
        visit(page, empty, view, **params)
        expect(page.locator("main").get_by_text(HOSTILE).first).to_be_visible()
        assert page.locator("main img, main script").count() == 0
        assert page.evaluate("window.hit") is None
    policy = page.request.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'self'")
    assert "unsafe" not in policy


def views(client):
    """For each: its parameters, and something that it shows last."""
    return {
        "overview": ("overview", {}, "Soon evicted 12"),
        "conflicts": ("review", {"kind": "conflicts"}, "Secrets 2"),
        "merges": ("review", {"kind": "merges"}, "Secrets 2"),
        "secrets": ("review", {"kind": "secrets"}, "Soon evicted 12"),
        "evictions": ("review", {"kind": "evictions"}, "Secrets 2"),
        "browse": ("browse", {"tag": "ops", "level": "LEVEL_FULL"}, "shown"),
        "recall": ("recall", {"query": "How are auth tokens signed?", "budget": 90}, "candidates"),
        "brief": ("brief", {"budget": 150}, "of 150 tokens"),
        "history": ("memory", {"id": id_of(client, "depot/city")}, "Timeline"),
        "merged": ("memory", {"id": id_of(client, RICHER)}, "Timeline"),
        "conflict": ("memory", {"id": id_of(client, CONFLICTS[1][0])}, "Timeline"),
        "faded": ("memory", {"id": faded_id(client, "keywords")}, "Timeline"),
        "add": ("add", {}, "Add a memory"),
        "sessions": ("sessions", {}, "2 sessions"),
        "session": ("session", {"id": "standup"}, "leeks"),
        "empty": ("overview", {"namespace": "y" * 200}, "Nothing is remembered"),
    }


@pytest.mark.parametrize(("size", "scheme"), [(WIDE, "light"), (PHONE, "dark")])
def test_every_view_fits_its_window(browser, site, shared, size, scheme):
    with watched(browser, site, viewport=size, color_scheme=scheme) as page:
        for name, (view, params, last) in views(shared).items():
            visit(page, shared, view, **params)
            expect(page.locator("main")).to_contain_text(last)
            assert fits(page), name
            shoot(page, f"{name}-{size['width']}", full_page=name != "evictions")
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", background)[0]) < 128) == (scheme == "dark")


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


@pytest.fixture(scope="module")
def guarded(embedder, items):
    with served(embedder) as server:
        server.client("embedded", "mine").import_(items)
        server.client("embedded", "theirs").store(PLAIN)
        yield server


@pytest.mark.parametrize(("kind", "size"), [(Mouse, WIDE), (Keyboard, PHONE)])
def test_the_page_keeps_to_its_key(browser, guarded, kind, size):
    def sign_in(secret):
        user.type("API key", secret, enter=True)

    mine, reader = guarded.client("embedded", "mine"), guarded.key("read", "mine")
    with watched(browser, guarded, viewport=size) as page:
        user = kind(page)
        page.goto("/")
        sign_in("wrong")
        expect(page.get_by_role("alert")).to_contain_text("does not know that key")
        shoot(page, f"key-{size['width']}")
        sign_in(reader)
        expect(page.get_by_label("Namespace").get_by_role("option")).to_have_text(["mine"])
        refused, harmless = [], re.compile("Filter|Recall|Brief|Show .*more.*|×")
        page.on("response", lambda reply: reply.status == 403 and refused.append(reply.url))
        for name, (view, params, last) in list(views(mine).items())[:-1]:
            visit(page, mine, view, **params)
            expect(page.locator("main")).to_contain_text(last)
            buttons = page.locator("main button, main a[href^='#add']").all_text_contents()
            assert all(map(harmless.fullmatch, buttons)), name
        assert not refused
        assert fits(page)
        shoot(page, f"read-only-{size['width']}")

        for pattern, opened in [("unwritten", "unwritten"), ("new/*", "new/")]:
            user.press("Sign out")
            sign_in(guarded.key("write", pattern))
            expect(page.get_by_text("Nothing is remembered here yet")).to_be_visible()
            expect(page.get_by_label("Namespace")).to_have_value(opened)
            expect(page.get_by_label("MCP address")).to_contain_text(guarded.http)
