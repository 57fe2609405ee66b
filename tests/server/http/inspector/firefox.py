"""A headless Firefox, driven through geckodriver. Elements are named by XPath."""

import os
import re
import shutil
import subprocess
from contextlib import closing, contextmanager

from tests.backends import require
from tests.server.harness import http_client

# geckodriver turns off updates and telemetry. Without DNS nothing else can leave either.
OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}
TO_THE_MIDDLE = "arguments[0].scrollIntoView({ block: 'center' })"  # clear of the notice
ENTER = "\ue007"


class Firefox:
    def __init__(self, http):
        self._http, self._session = http, "/session"
        options = {"binary": shutil.which("firefox"), "args": ["-headless"], "prefs": OFFLINE}
        wanted = {"moz:firefoxOptions": options, "timeouts": {"implicit": 30_000}}
        self._session += "/" + self._send("", capabilities={"alwaysMatch": wanted})["sessionId"]

    def _send(self, path, **body):
        reply = self._http.post(self._session + path, json=body)
        assert reply.is_success, reply.text
        return reply.json()["value"]

    def open(self, url):
        self._send("/url", url=url)

    def find(self, xpath):
        """Waits until it is there."""
        return self._send("/element", using="xpath", value=xpath)

    def _use(self, element, action, **body):
        self._send("/execute/sync", script=TO_THE_MIDDLE, args=[element])
        [name] = element.values()
        self._send(f"/element/{name}/{action}", **body)

    def click(self, xpath):
        self.find("//main[@aria-busy='false']")
        self._use(self.find(f"{xpath}[not(@aria-disabled)]"), "click")

    def type(self, name, text):
        field = self.find(f"//main//*[@name='{name}']")
        self._use(field, "clear")
        self._use(field, "value", text=text)

    def close(self):
        self._http.delete(self._session)


@contextmanager
def started(folder):
    require("firefox", "geckodriver")
    command = ["geckodriver", "--host=127.0.0.1", "--port=0", "--websocket-port=0"]
    env = {**os.environ, "HOME": str(folder), "MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env) as driver:
        try:
            address = re.search(r"127\.0\.0\.1:\d+", driver.stdout.readline())[0]
            with http_client(address) as http, closing(Firefox(http)) as firefox:
                yield firefox
        finally:
            driver.terminate()
            driver.wait()
