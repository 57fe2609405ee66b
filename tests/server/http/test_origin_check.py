import asyncio

import httpx
import pytest
from starlette.responses import Response

from memsvc.server.http import server as http_server
from memsvc.server.http.origin_check import BrowserGuard

NOTE = {"entries": [{"text": "Written by a web page"}]}


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "rebound.example"},
        {"host": "localhost.rebound.example:8080"},
        {"host": "0.0.0.0:8080"},
        {"host": "rebound.example", "origin": "http://rebound.example"},
        {"origin": "https://site.example"},
        {"origin": "http://127.0.0.1:1"},
        {"origin": "null"},
        {"sec-fetch-site": "cross-site"},
        {"sec-fetch-site": "same-site"},
    ],
    ids=str,
)
def test_a_page_of_another_site_can_neither_read_nor_write(server, headers):
    for path in ("/v1/memory/store", "/mcp"):
        assert server.web.post(path, json=NOTE, headers=headers).status_code == 403
    for path in ("/v1/memory/list", "/metrics"):
        assert server.web.get(path, headers=headers).status_code == 403
    assert server.client("embedded").stats().total_memories == 0


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "localhost:8080", "[::1]:8080", "LOCALHOST"])
def test_the_server_s_own_page_may_call_it(server, host):
    headers = {"host": host, "origin": f"http://{host}", "sec-fetch-site": "same-origin"}
    response = server.web.post("/v1/memory/stats", headers=headers)
    assert response.status_code == 200
    assert response.headers["x-frame-options"] == "DENY"
    assert not [name for name in response.headers if name.startswith("access-control")]


def test_only_the_inspector_s_own_files_are_served(start, tmp_path, monkeypatch):
    for name in ("index.html", "main.js", "private.py"):
        (tmp_path / name).write_text(name)
    monkeypatch.setattr(http_server, "INSPECTOR", tmp_path)
    web = start().web
    page = web.get("/", headers={"sec-fetch-site": "cross-site"})
    assert page.text == "index.html"
    assert "default-src 'self'" in page.headers["content-security-policy"]
    assert web.get("/inspector/main.js").headers["content-type"].startswith("text/javascript")
    assert web.get("/inspector/private.py").status_code == 404


def passes(headers, allowed=(), *, loopback=False, insecure=False):
    guard = BrowserGuard(Response(), allowed, loopback=loopback, insecure=insecure)
    request = httpx.Request("GET", "http://localhost/v1/memory/stats", headers=headers)
    return asyncio.run(httpx.ASGITransport(guard).handle_async_request(request)).status_code == 200


def test_allowed_hosts_admit_a_proxy():
    name = "memory.example"
    assert passes({"host": f"{name}:443"}, [name], loopback=True)
    assert passes({"origin": f"https://{name}"}, [name], loopback=True)
    assert not passes({"origin": "http://localhost:3000"}, ["localhost"], loopback=True)


def test_a_public_server_with_keys_takes_any_name_until_some_are_listed():
    assert passes({"host": "memory.example"})
    assert not passes({"host": "memory.example"}, ["other.example"])


def test_an_insecure_server_takes_only_names_that_nobody_can_register():
    assert passes({"host": "memsvc:8080"}, insecure=True)
    assert passes({"host": "192.0.2.7:8080"}, insecure=True)
    assert not passes({"host": "rebound.example"}, insecure=True)
