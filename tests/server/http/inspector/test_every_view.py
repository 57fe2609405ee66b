"""What holds in every view: text stays text, it fits the window, and it keeps to the API key."""

import re

import pytest
from playwright.sync_api import expect

import memsvc
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import (
    PHONE,
    WIDE,
    Keyboard,
    Mouse,
    faded_id,
    fits,
    id_of,
    shoot,
    visit,
    watched,
)
from tests.server.http.inspector.inspected import CONFLICTS, RICHER

pytestmark = pytest.mark.browser

HOSTILE = '<img src=x onerror="window.hit=1"><script>window.hit=1</script></p>"\'&amp;'


def test_html_and_script_stay_text_in_every_view(page, empty, make_engine):
    empty.namespace = HOSTILE
    fields = {"source": HOSTILE, "tags": HOSTILE, "key": HOSTILE, "session_id": HOSTILE}
    unredacted = memsvc.Client.over(make_engine(secrets="warn", entailment="off"))
    unredacted.store(f"{HOSTILE} {data.TOKEN}", **fields)
    empty.import_(unredacted.export())
    memory_id = empty.store(HOSTILE, metadata={HOSTILE: HOSTILE}, **fields).results[0].id
    empty.remember(
        [{"role": "user", "name": HOSTILE, "content": f"Use {HOSTILE}. Why not?"}],
        session_id=HOSTILE,
    )
    empty.create_session(HOSTILE)
    empty.append_messages(HOSTILE, {"role": HOSTILE, "content": HOSTILE})
    for view, params in {
        "overview": {},
        "review": {},
        "browse": {"tag": HOSTILE},
        "recall": {"query": HOSTILE},
        "statistics": {},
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
        "statistics": ("statistics", {}, "Entailment model"),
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
