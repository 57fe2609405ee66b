"""The inspector in a real Chromium, against a real server. SCREENSHOTS=FOLDER saves each view."""

import os
import re
import shutil
from contextlib import contextmanager
from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

import memsvc
from memsvc.api.keys import Rights
from memsvc.client import Client
from memsvc.engine.api_keys.stored import Keys
from tests.backends import require
from tests.support import Clock, notes, serve, texts

pytestmark = pytest.mark.browser

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
NO_DECAY = {"MEMSVC_DECAY_INTERVAL_SECONDS": "0"}
HOSTILE = '<img src=x onerror="window.hit=1"><script>window.hit=1</script></p>"\'&amp;'
PLAIN = "The deploy script runs on Fridays"
RICHER = "The deploy script runs on Fridays. It needs the VPN."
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
PROJECT = [
    ("The auth service signs its JWTs with RS256", "code_review", ["auth"]),
    ("We switched from HS256 to RS256 in PR #142", "git", ["auth", "security"]),
    ("Refresh tokens last 30 days and rotate on every use", "code_review", ["auth"]),
    ("Login attempts are limited to five a minute for each address", "chat", ["security"]),
    ("The frontend uses React with TypeScript", "chat", ["frontend"]),
    ("Database migrations run before each deploy", "git", ["ops"]),
]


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


@pytest.fixture
def client(site, request):
    with memsvc.connect(site.grpc, namespace=request.node.name.removeprefix("test_")) as client:
        yield client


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
    with watched(browser, site, viewport={"width": 1060, "height": 760}) as page:
        yield page


def context(page, client, view, **params):
    more = "".join(f"&{name}={quote(str(value))}" for name, value in params.items())
    page.goto(f"/#{view}?namespace={quote(client.namespace)}{more}")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def listed(page, name="Memories"):
    return page.get_by_role("list", name=name).locator(".text")


def shoot(page, name):
    if folder := os.environ.get("SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{name}.png", full_page=True, animations="disabled")


def store_project(client):
    client.store([{"text": text, "source": by, "tags": tags} for text, by, tags in PROJECT])


def test_an_empty_namespace_shows_a_command_that_works(page, client):
    client.namespace = "it's new"
    context(page, client, "overview")
    command = page.locator("pre").inner_text()
    shoot(page, "empty")
    assert os.system(f"{command} --silent --fail --noproxy '*' --output /dev/null") == 0
    page.reload()
    expect(page.locator(".figures dd").first).to_have_text("1")


def test_browsing_pages_and_filters(page, client):
    older = notes(60)
    client.store(older, occurred_at="2020-01-01", keep_separate=True)
    store_project(client)
    page.goto("/#browse")
    page.get_by_label("Namespace").select_option(client.namespace)
    expect(listed(page)).to_have_count(50)
    press(page, "Show more")
    expect(listed(page)).to_have_text([text for text, *_ in PROJECT[::-1]] + older[::-1])

    page.get_by_label("On or after").fill("2021-01-01")
    press(page, "Filter")
    expect(listed(page)).to_have_count(len(PROJECT))
    shoot(page, "browse")
    page.get_by_label("Tag").fill("security")
    page.get_by_label("Source").fill("git")
    press(page, "Filter")
    expect(listed(page)).to_have_text([PROJECT[1][0]])
    page.get_by_label("Level").select_option("summary")
    press(page, "Filter")
    expect(page.get_by_text("No memory passes these filters.")).to_be_visible()


def test_the_same_filter_looks_again_and_a_long_text_is_cut_between_characters(page, client):
    context(page, client, "browse", tag="new")
    expect(page.get_by_text("No memory passes these filters.")).to_be_visible()
    client.store("a" + "🙂" * 700, tags="new")
    press(page, "Filter")
    expect(listed(page)).to_have_text(["a" + "🙂" * 599 + "…"])


def test_results_are_shown_before_the_stream_ends(page, client):
    store_project(client)
    page.add_init_script(HOLD_AFTER_FIRST_EVENT)
    context(page, client, "recall", query="auth tokens")
    expect(listed(page, "Results")).to_have_count(1)
    first = page.get_by_role("progressbar").evaluate("bar => bar.value")
    page.evaluate("release()")
    expect(page.get_by_role("status")).to_contain_text("candidates")
    assert 0 < first < page.get_by_role("progressbar").evaluate("bar => bar.value")


def test_a_recall_streams_within_its_budget_and_says_why(page, client):
    client.namespace = "my-project"
    store_project(client)
    context(page, client, "recall")
    page.get_by_label("Query").fill(query := "How are the auth tokens signed?")
    page.get_by_label("Token budget").fill("60")
    with page.expect_response("**/recall") as answer:
        press(page, "Recall")
    assert answer.value.headers["content-type"].startswith("text/event-stream")
    expected = client.recall(query, max_tokens=60)
    expect(listed(page, "Results")).to_have_text(texts(expected))
    expect(page.get_by_role("status")).to_contain_text(f"{expected.stats.token_count} of 60 tokens")
    expect(page.get_by_role("progressbar")).to_have_js_property("value", expected.stats.token_count)
    reasons = page.get_by_role("group", name="Why it ranked here").first
    expect(reasons).to_contain_text(re.compile(r"relevance 0\.\d\d.*word meanings \d+%"))
    shoot(page, "recall")

    page.get_by_label("Token budget").fill("1")
    press(page, "Recall")
    expect(page.get_by_role("status")).to_contain_text("did not fit")


def test_the_overview_charts_levels_folds_and_the_next_pass(page, client, store, make_engine):
    long_ago = Client.over(make_engine(store=str(store), clock=Clock(10**15)), client.namespace)
    long_ago.store("The old build server was in the basement. It was noisy. It ran Debian 7.")
    store_project(client)
    store_project(client)
    context(page, client, "overview")
    for row in ["full 7", "folded away 6", "auth 3", "to summary 1", "evicted 0"]:
        expect(page.get_by_role("row", name=row, exact=True)).to_be_visible()
    assert page.locator(".bar").first.bounding_box()["width"] > 100
    shoot(page, "overview")
    assert dict(client.stats().by_level) == {"LEVEL_FULL": 7}
    page.get_by_role("link", name="auth", exact=True).click()
    expect(listed(page)).to_have_count(3)


def test_a_memory_is_edited_pinned_and_forgotten(page, client):
    memory_id = client.store(PLAIN, tags="a,b", source="chat", session_id="s1").results[0].id
    context(page, client, "memory", id=memory_id)
    expect(page.get_by_text("unless it is used")).to_contain_text(
        client.get(memory_id).fades_at.ToJsonString()[:10]
    )
    press(page, "Edit")
    page.get_by_role("textbox", name="Text").fill("The deploy script runs on Mondays")
    shoot(page, "edit")
    press(page, "Save")
    expect(listed(page, "Earlier versions")).to_have_text([PLAIN])
    press(page, "Pin")
    expect(page.get_by_text("never: it is pinned")).to_be_visible()
    shown = client.get(memory_id)
    assert (shown.text[-7:], shown.pinned, list(shown.tags)) == ("Mondays", True, ["a,b"])

    press(page, "Forget")
    shoot(page, "forget")
    press(page, "Cancel")
    assert client.stats().total_memories == 1
    press(page, "Forget")
    press(page, "Forget for good")
    expect(page.get_by_text("The memory is forgotten.")).to_be_visible()
    assert client.stats().total_memories == 0


def test_a_double_click_makes_one_change(page, client):
    context(page, client, "memory", id=client.store(PLAIN).results[0].id)
    updates = []
    page.on("request", lambda sent: sent.url.endswith("/update") and updates.append(sent))
    page.get_by_role("button", name="Pin").evaluate("pin => { pin.click(); pin.click(); }")
    expect(page.get_by_role("status")).to_contain_text("Pinned")
    assert len(updates) == 1


def test_a_wrong_merge_is_split(page, client):
    client.store(PLAIN, source="chat", session_id="monday")
    memory_id = client.store(RICHER, source="runbook", session_id="tuesday").results[0].id
    context(page, client, "memory", id=memory_id)
    expect(listed(page, "Sightings")).to_have_text([RICHER, PLAIN])
    shoot(page, "memory")
    page.get_by_role("button", name="Split off").last.click()
    page.get_by_role("link", name="a memory of its own").click()
    expect(page.locator(".large")).to_have_text(PLAIN)
    assert texts(client.list()) == [RICHER, PLAIN]


@pytest.mark.parametrize(("choice", "holds"), [("The memory above", 0), ("This other one", 1)])
def test_a_conflict_is_settled(page, client, choice, holds):
    rivals = ["Ondine eats shellfish", "Ondine does not eat shellfish"]
    context(page, client, "memory", id=client.store(rivals).results[0].id)
    expect(page.get_by_role("link", name=rivals[1])).to_be_visible()
    shoot(page, "conflict")
    press(page, f"{choice} holds")
    expect(page.get_by_role("status")).to_contain_text("Settled")
    assert texts(client.list()) == [rivals[holds]]


def test_a_conflict_that_cannot_be_read_is_not_hidden(page, client):
    stored = client.store(["Ondine eats shellfish", "Ondine does not eat shellfish"])
    shown, rival = (result.id for result in stored.results)
    page.route("**/get", lambda r: r.abort() if rival in r.request.post_data else r.continue_())
    context(page, client, "memory", id=shown)
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_html_and_script_stay_text_in_every_view(page, client):
    client.namespace = HOSTILE
    fields = {"source": HOSTILE, "tags": HOSTILE, "key": HOSTILE, "session_id": HOSTILE}
    client.store(HOSTILE + " before", **fields)
    memory_id = client.store(HOSTILE, metadata={HOSTILE: HOSTILE}, **fields).results[0].id
    for view, heading, params in [
        ("overview", "Overview", {}),
        ("browse", "Browse", {"tag": HOSTILE}),
        ("recall", "Recall", {"query": HOSTILE}),
        ("memory", "Memory", {"id": memory_id}),
    ]:
        context(page, client, view, **params)
        expect(page.locator("h1")).to_contain_text(heading)
        expect(page.locator("main").get_by_text(HOSTILE, exact=True).first).to_be_visible()
        assert page.locator("main img, main script").count() == 0
    shoot(page, "hostile")
    assert page.evaluate("window.hit") is None
    policy = page.request.get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'self'")
    assert "unsafe" not in policy


def test_errors_are_shown_in_words(page, client):
    context(page, client, "memory", id="0" * 16)
    expect(page.get_by_role("alert")).to_contain_text("no memory in this namespace")
    memory_id = client.store(PLAIN).results[0].id
    context(page, client, "memory", id=memory_id)
    press(page, "Edit")
    client.update(memory_id, pinned=True)
    page.get_by_role("textbox", name="Text").fill("mine")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Somebody changed this memory")
    expect(page.get_by_role("textbox", name="Text")).to_have_value("mine")
    shoot(page, "error")
    page.context.set_offline(True)
    page.get_by_role("link", name="Browse").click()
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")


def test_it_works_by_keyboard(page, client):
    def reach(name):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.textContent") == name:
                return page.keyboard.press("Enter")
        raise AssertionError(f"Tab never reaches {name}")

    client.store(PLAIN)
    context(page, client, "overview")
    expect(page.locator(".figures")).to_be_visible()
    reach("Recall")
    expect(page.get_by_label("Query")).to_be_focused()
    page.keyboard.type("deploy\n")
    expect(listed(page, "Results")).to_have_count(1)
    reach(PLAIN)
    expect(page.locator(".large")).to_be_visible()
    reach("Forget")
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="Forget")).to_be_focused()
    page.keyboard.press("Enter")
    reach("Forget for good")
    expect(page.get_by_text("The memory is forgotten.")).to_be_visible()


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_narrow_window(browser, site, client, scheme):
    store_project(client)
    memory_id = client.store("x" * 300, tags="y" * 200).results[0].id
    size = {"width": 360, "height": 700}
    with watched(browser, site, viewport=size, color_scheme=scheme) as page:
        for view in ["overview", "browse", "recall", "memory"]:
            context(page, client, view, id=memory_id, query="auth")
            expect(page.locator("h1")).to_contain_text(view, ignore_case=True)
            expect(page.locator("main").get_by_text("y" * 200).first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
            shoot(page, f"narrow-{scheme}-{view}")
        background = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert (int(re.findall(r"\d+", background)[0]) < 128) == (scheme == "dark")


def test_it_asks_for_a_key_and_keeps_to_its_rights(browser, make_engine):
    engine = make_engine()
    for namespace in ("mine", "theirs"):
        Client.over(engine, namespace).store(PLAIN)
    _, secret = Keys(engine.storage).create("reader", Rights.READ, ["mine"])
    _, newcomer = Keys(engine.storage).create("newcomer", Rights.WRITE, ["unwritten"])
    with serve(engine.settings.store) as server, watched(browser, server) as page:
        page.goto("/")
        page.get_by_label("API key").fill("wrong")
        press(page, "Open")
        expect(page.get_by_role("alert")).to_contain_text("does not know that key")
        shoot(page, "key")
        page.get_by_label("API key").fill(secret)
        press(page, "Open")
        expect(page.get_by_text("Only an admin key may see this.")).to_be_visible()
        expect(page.get_by_label("Namespace").get_by_role("option")).to_have_text(["mine"])
        page.get_by_role("link", name="Browse").click()
        listed(page).click()
        press(page, "Pin")
        expect(page.get_by_role("alert")).to_contain_text("write")
        press(page, "Sign out")
        page.get_by_label("API key").fill(newcomer)
        press(page, "Open")
        page.get_by_label("Namespace").fill("unwritten")
        page.keyboard.press("Enter")
        expect(page.get_by_text("Nothing is remembered here yet")).to_be_visible()
