"""The main jobs once more, in another browser and on another backend."""

import pytest

from tests.server.harness import served
from tests.server.http.inspector import firefox
from tests.server.http.inspector import inspected as data
from tests.server.http.inspector.firefox import ENTER
from tests.server.http.inspector.inspected import CONFLICTS, PNPM, REMARK, SIGNED
from tests.support import texts

pytestmark = pytest.mark.browser

EDITED = "JWTs are signed with ES256"


def button(name):
    return f"//button[starts-with(., '{name}')]"


def link(name):
    return f"//a[starts-with(., '{name}')]"


def rule(text):
    return f"//ol[@aria-label='Briefing: Rules']/li[div/a[. = '{text}']]"


@pytest.mark.parametrize("backend", ["postgres"])
def test_the_main_jobs(embedder, store_url, items, tmp_path):
    def rules():
        return texts(client.list(kinds="rule", session_id="chat"))

    with served(embedder, store=store_url) as server, firefox.started(tmp_path) as page:
        (client := server.client("embedded", "shop-api")).import_(items)
        page.open(f"http://{server.http}/")
        page.find(link(data.RULE))
        data.remember_talk(client)
        page.click(rule(PNPM) + button("This is no rule"))
        page.find("//li[@class='dismissed']")
        assert not rules()
        page.click(button("Undo"))

        page.click(rule(PNPM) + "[not(@class='dismissed')]" + link("in its conversation"))
        page.click(f"//span[. = '{REMARK}']")
        page.find(f"//mark[. = '{REMARK}']")
        assert rules() == [PNPM, REMARK]
        page.click(link("Overview"))
        page.find(rule(REMARK))

        page.click(link("Conflicts"))
        page.click(f"({button('This one holds')})[2]")
        page.find("//a[. = 'Conflicts 2']")
        assert CONFLICTS[0][0] not in texts(client.list())

        page.click(link("Recall"))
        page.type("query", f"How are the auth tokens signed?{ENTER}")
        page.click("//ol[@aria-label='Results']/li[1]" + link(SIGNED))
        page.click(button("Edit"))
        page.type("text", EDITED)
        page.click(button("Save"))
        page.find(f"//p[@class='text large'][. = '{EDITED}']")

        page.click(link("Browse"))
        page.type("words", f"ES256{ENTER}")
        page.click(f"//ul[count(li) = 1]{link(EDITED)}")
        page.click(button("Forget"))
        page.click(button("Forget for good"))
        page.find("//*[. = 'No memory passes these filters.']")
        assert EDITED not in texts(client.list())
