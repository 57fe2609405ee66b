"""How failures are shown."""

import pytest
from playwright.sync_api import expect

from tests.server.http.inspector.driving import id_of, visit
from tests.server.http.inspector.inspected import CONFLICTS

pytestmark = pytest.mark.browser


def test_errors_are_shown_in_words(page, shared):
    visit(page, shared, "memory", id="0" * 16)
    expect(page.get_by_role("alert")).to_contain_text("no memory in this namespace")
    shown, rival = (id_of(shared, text) for text in CONFLICTS[0])
    page.route("**/get", lambda r: r.abort() if rival in r.request.post_data else r.continue_())
    for view in ("memory", "review"):  # a conflict that cannot be read is not hidden
        visit(page, shared, view, id=shown)
        expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
