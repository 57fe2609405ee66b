"""How the tests drive the inspector. SCREENSHOTS=FOLDER saves each view."""

import os
import time
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import expect

from testkit.waiting import eventually

WIDE, PHONE = {"width": 1060, "height": 760}, {"width": 360, "height": 700}
UNCHANGED = 'data: {"resume_token": "0"}\n\n'
WAY_TO = """(target) => {
  const from = document.activeElement;
  const isAfter = from.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING;
  return from === target ? null : isAfter ? "Tab" : "Shift+Tab";
}"""


@contextmanager
def watched(browser, server, live=False, **options):
    """A page that fails its test on a script error, a broken policy or a call to another host.

    Unless it is `live`, it hears of no change, so that a test can act on an outdated view.
    """
    faults = []
    with browser.new_context(base_url=f"http://{server.http}", **options) as context:
        if not live:
            context.route("**/memory/watch", lambda route: route.fulfill(body=UNCHANGED))
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        own = (f"http://{server.http}/", "data:")
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        yield page
    assert not faults, faults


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
        expect(control).to_be_enabled()
        self.page.keyboard.press("Enter")

    def decide(self, name, key, nth=0):
        expect(item := self.page.locator(".item").first).to_be_focused()
        expect(item.get_by_role("button", name=name).nth(nth)).to_be_enabled()
        self.page.keyboard.press(key)
        settled(self.page)

    def undo(self):
        expect(button(self.page, "Undo")).to_be_enabled()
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


def stop_clock(page):
    """The page's timers then run only by `page.clock.run_for`."""
    page.clock.install(time=(now := time.time()))
    page.clock.pause_at(now + 60)


def hold(page, route, gesture):
    """Make the gesture, and return its call of this route, which waits to be let go or failed."""
    held = []
    page.route(f"**/memory/{route}", lambda call: held.append(call), times=1)
    gesture()
    eventually(lambda: page.evaluate("true") and held)
    return held[0]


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


def behind(page):
    """The button that shows an update which would have disturbed the reader."""
    return page.get_by_role("status", name="Updates").get_by_role("button")


def line(page, text):
    return page.locator(".lines li").filter(has=page.locator(".text", has_text=text))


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
