"""One Chromium and one server for all tests of the inspector; a namespace for each test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import memsvc
from tests.backends import require
from tests.server.harness import served
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.driving import PHONE, WIDE, Keyboard, Mouse, fits, watched
from tests.server.http.inspector.inspected import PLAIN
from tests.support import serve

OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
NO_DECAY = {"MEMSVC_DECAY_INTERVAL_SECONDS": "0"}


@pytest.fixture(scope="package")
def browser():
    require("chromium")
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=OFFLINE,
            chromium_sandbox=os.geteuid() != 0,
        )


@pytest.fixture(scope="package")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("inspected")


@pytest.fixture(scope="package")
def site(store, entailment):
    with serve(store, env=NO_DECAY) as server:
        yield server


@pytest.fixture(scope="package")
def items(embedder, entailment):
    return data.build(embedder, entailment)


@pytest.fixture(scope="package")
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


@pytest.fixture
def page(browser, site):
    with watched(browser, site, viewport=WIDE) as page:
        yield page


@pytest.fixture
def live(browser, site):
    """A page that follows the changes of others."""
    with watched(browser, site, live=True, viewport=WIDE) as page:
        yield page


@pytest.fixture(params=["mouse", "keyboard on a phone"])
def user(request, browser, site):
    by_mouse = request.param == "mouse"
    with watched(browser, site, viewport=WIDE if by_mouse else PHONE) as page:
        yield Mouse(page) if by_mouse else Keyboard(page)
        assert fits(page)


@pytest.fixture(scope="package")
def guarded(embedder, items):
    with served(embedder) as server:
        server.client("embedded", "mine").import_(items)
        server.client("embedded", "theirs").store(PLAIN)
        yield server
