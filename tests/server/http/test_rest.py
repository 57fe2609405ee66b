import json
import shutil
import socket
import subprocess
from pathlib import Path

import httpx
import psutil
import pytest

from memsvc import errors
from memsvc.api.rpcs import RPCS
from memsvc.v1.memory_pb2 import ExportResponse, RecallResponse

FACTS = ["The auth service uses JWT with RS256", "Login sessions expire after an hour"]


@pytest.fixture
def web(server, namespace):
    """Calls a memory route in the test's namespace, which holds two facts."""
    server.client("embedded", namespace).store(FACTS, tags=["auth"], metadata={"team": "core"})

    def call(verb, route, query="", **options):
        url = f"/v1/memory/{route}?namespace={namespace}&{query}"
        return server.web.request(verb, url, **options)

    return call


def refusal(response, status=400):
    assert response.status_code == status, response.text
    assert response.json()["error"].keys() == {"code", "message"}
    return response.json()["error"]["message"]


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_four_main_calls_work_with_curl(server):
    def curl(verb, route, body=None):
        command = ["curl", "-sSf", "--noproxy", "*", "-X", verb, f"{server.http}/v1/memory/{route}"]
        return json.loads(subprocess.check_output(command + (["-d", body] if body else [])))

    stored = curl(
        "POST",
        "store",
        '{"session_id":"session_abc","entries":[{"text":"The auth service uses JWT with RS256",'
        '"source":"code_review","tags":["auth"]},{"text":"We switched from HS256 to RS256 in '
        'PR #142","source":"git","tags":["auth","security"]}]}',
    )
    assert (stored["stored"], stored["merged"], stored["total_memories"]) == (1, 1, 1)

    recalled = curl(
        "POST",
        "recall",
        '{"query":"How does authentication work in this project?","max_tokens":2000,'
        '"recency_weight":0.3}',
    )
    [memory] = recalled["memories"]
    assert memory["text"].startswith(FACTS[0])
    assert all(0 < m["relevance"] <= 1 and m["last_referenced"] for m in recalled["memories"])
    assert recalled["stats"]["returned"] == 1

    old = {"text": "Logins used MD5", "tags": ["deprecated"], "occurred_at": "2024-12-31"}
    new = {"text": "The v1 API is going", "tags": ["deprecated"], "occurred_at": "2025-01-01"}
    curl("POST", "store", json.dumps({"entries": [old, new]}))
    forgotten = curl("DELETE", "forget", '{"tags":["deprecated"],"older_than":"2025-01-01"}')
    assert forgotten["removed"] == 1
    assert curl("GET", "stats")["total_memories"] == 2


def test_each_rpc_has_a_route_of_its_own():
    paths = {rpc.route for rpc in RPCS.values()}
    assert len(paths) == len(RPCS)
    assert {"/v1/memory/list_namespaces", "/v1/sessions/append", "/v1/sessions/list"} <= paths


def test_replies_are_snake_case_with_zero_values(web):
    memory = web("GET", "list").json()["memories"][0]
    assert (memory["pinned"], memory["key"], memory["conflicts_with"]) == (False, "", [])
    assert memory["level"] == "LEVEL_FULL"


def test_a_read_takes_query_parameters(web):
    query = "query=JWT&tags=x&tags=auth&metadata[team]=core&max_results=1&explain=true"
    [memory] = web("GET", "recall", f"{query}&recency_weight=.5&after=2020-01-01").json()[
        "memories"
    ]
    assert memory["text"] == FACTS[0]
    assert memory["explanation"]["signals"]
    assert web("GET", "list", "metadata[team]=other").json()["memories"] == []


def test_a_time_s_offset_needs_no_escape_in_a_url(web):
    web("POST", "store", json={"entries": [{"text": "Ada came", "occurred_at": "2025-01-01"}]})
    for offset, count in (("+01:00", 1), ("+03:00", 0)):
        found = web("GET", "list", f"before=2025-01-01T02:00:00{offset}").json()["memories"]
        assert len(found) == count


def test_recall_streams_events_on_request(web):
    response = web("POST", "recall", json={"query": "JWT"}, headers={"accept": "text/event-stream"})
    assert response.headers["content-type"] == "text/event-stream"
    events = [
        json.loads(event.removeprefix("data: ")) for event in response.text.split("\n\n")[:-1]
    ]
    assert [memory["text"] for memory in events[0]["memories"]] == FACTS[:1]
    assert ["stats" in event for event in events] == [False] * (len(events) - 1) + [True]


def test_a_bad_request_for_events_gets_a_status(web):
    assert "query" in refusal(web("POST", "recall", headers={"accept": "text/event-stream"}))


@pytest.mark.parametrize(
    ("route", "reply"), [("export", ExportResponse()), ("recall", RecallResponse())]
)
def test_a_stream_that_fails_says_so_and_does_not_end_well(server, monkeypatch, route, reply):
    def fail(*_):
        yield reply
        raise errors.Unavailable("the store went away")

    monkeypatch.setattr(server.engine, "call", fail)
    seen = []
    headers = {"accept": "text/event-stream"}
    with (
        server.web.stream("GET", f"/v1/memory/{route}", headers=headers) as response,
        pytest.raises(httpx.RemoteProtocolError),
    ):
        seen.extend(filter(None, response.iter_lines()))
    assert json.loads(seen[-1].removeprefix("data: "))["error"]["code"] == "UNAVAILABLE"


@pytest.mark.parametrize("indent", [None, 2])
def test_an_export_can_be_posted_back_as_it_is(server, web, namespace, indent):
    export = web("GET", "export")
    assert export.headers["content-type"] == "application/x-ndjson"
    body = json.dumps(export.json(), indent=indent) if indent else export.content * 2
    reply = server.web.post(f"/v1/memory/import?namespace={namespace}-copy", content=body).json()
    assert reply == {"imported": 2, "skipped": 0 if indent else 2}


@pytest.mark.parametrize(
    ("route", "query", "body", "named"),
    [
        ("forget", "", '{"tag": ["auth"], "all": true}', "tag: no such field; did you mean tags"),
        ("forget", "dryrun=true", '{"all": true}', "dryrun"),
        ("stats", "", '{"a\\ud800": 1}', "no such field"),
        ("stats", "", '{"namespace\\u0000": "a"}', "no such field"),
        ("list", "", '{"level": "\\ud800"}', "level"),
        ("update", "", '{"id": "a", "update_mask": "\\ud800"}', "update_mask"),
        ("store", "", '{"entries": [{"text": "a", "metadata": {"\\ud800": "b"}}]}', "metadata"),
        ("store", "", '{"entries": [{"text": "a", "occurred_at": "\\ud800"}]}', "occurred_at"),
        ("stats", "colour=red", "", "colour"),
        ("store", "", '{"entries": [{"text": "a"}, {"txt": "b"}]}', "entries[1].txt"),
        ("store", "", '{"entries": [{"text": 5}]}', "entries[0].text"),
        ("store", "", '{"entries": [{"text": "\\ud800"}]}', "entries[0].text"),
        ("store", "", '{"entries": [{"text": "a", "tags": "auth"}]}', "entries[0].tags"),
        ("store", "", '{"entries": [{"text": "a", "metadata": {"n": [1]}}]}', "metadata"),
        ("store", "", '{"entries": [{"text": "a", "occurred_at": "soon"}]}', "occurred_at"),
        ("store", "", '{"entries": [null]}', "entries[0]"),
        ("store", "", '{"entries": [' + "{}," * 100_000 + "{}]}", "entries"),
        ("recall", "", '{"query": "a", "max_tokens": 1e30}', "max_tokens"),
        ("recall", "", '{"query": "a", "max_tokens": 1.5}', "max_tokens"),
        ("recall", "", '{"query": "a", "recency_weight": NaN}', "recency_weight"),
        ("recall", "query=a&explain=maybe", "", "explain"),
        ("recall", "query=a", '{"query": "b"}', "query: given twice"),
        ("forget", "", '{"tags": ["x"], "tags": ["auth"]}', "tags: given twice"),
        ("list", "level=HALF", "", "level"),
        ("import", "", '{"items": [{"vector": "?"}]}', "items[0].vector"),
        ("import", "", '{"items": []}\n{"items": [{"mem', "message 2"),
        ("recall", "query=%ff", "", "UTF-8"),
        ("store", "", b"\xff{}", "UTF-8"),
        ("store", "", "{'entries': []}", "line 1, column 2"),
        ("store", "", "[]", "JSON object"),
        ("store", "", "[" * 100_000, "nested"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_input_is_a_400_that_names_it(web, route, query, body, named):
    assert named in refusal(web("POST", route, query, content=body))
    assert web("GET", "stats").json()["total_memories"] == 2


@pytest.mark.parametrize(
    "empty",
    [
        {"ids": []},
        {"keys": None},
        {"kinds": []},
        {"kinds": None},
        {"metadata": {}},
        {"source": ""},
        {"sessionId": None},
        {"older_than": None},
        {"dry_run": None},
    ],
)
def test_an_empty_forget_filter_is_refused(web, empty):
    assert "empty" in refusal(web("DELETE", "forget", json={"tags": ["auth"]} | empty))
    assert web("DELETE", "forget", json={"tags": ["auth"]}).json()["removed"] == 2


def test_a_query_lists_what_a_forget_would_remove(web):
    assert "dry_run" in refusal(web("DELETE", "forget", json={"query": FACTS[0]}))
    reply = web("DELETE", "forget", json={"query": FACTS[0], "dry_run": True}).json()
    assert (reply["matches"][0]["text"], reply["total_memories"]) == (FACTS[0], 2)


@pytest.mark.parametrize("mask", ["tags, expires_at", ["tags", "expires_at"], "tags,expiresAt"])
def test_update_mask_takes_field_names(web, mask):
    id = web("GET", "list").json()["memories"][0]["id"]
    memory = web("POST", "update", json={"id": id, "expires_at": "2999-01-01", "update_mask": mask})
    assert memory.json()["memory"]["tags"] == []
    assert memory.json()["memory"]["expires_at"] == "2999-01-01T00:00:00Z"


def test_supersedes_takes_a_single_id(web):
    id = web("GET", "list").json()["memories"][0]["id"]
    reply = web("POST", "store", json={"entries": [{"text": "Now EdDSA", "supersedes": id}]})
    assert reply.json()["results"][0]["outcome"] == "OUTCOME_REPLACED"


def test_a_wrong_route_or_method_is_an_error_in_json(web):
    assert "openapi.json" in refusal(web("GET", "nothing"), 404)
    assert "POST" in refusal(web("GET", "forget", "all=true"), 405)
    assert web("GET", "stats").json()["total_memories"] == 2


def test_replies_are_not_held_back_by_nagle(server):
    server.web.get("/healthz")
    port = int(server.http.rpartition(":")[2])
    [fd, *_] = (
        c.fd for c in psutil.Process().net_connections() if c.laddr.port == port and c.raddr
    )
    with socket.fromfd(fd, socket.AF_INET, socket.SOCK_STREAM) as accepted:
        assert accepted.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_the_manual_lists_every_route():
    manual = (Path(__file__).parents[3] / "docs" / "api.md").read_text()
    for rpc in RPCS.values():
        assert f"| `{rpc.name}` | {' or '.join(rpc.verbs)} `{rpc.route}` |" in manual


def test_kinds_go_by_their_short_names(web):
    stored = web("POST", "store", json={"entries": [{"text": "apples", "kind": "fix"}]}).json()
    [listed] = web("GET", "list", "kinds=fix").json()["memories"]
    assert (listed["id"], listed["kind"]) == (stored["results"][0]["id"], "KIND_FIX")
    for bad in "", "fixes":
        assert "kinds" in refusal(web("DELETE", "forget", f"tags=auth&kinds={bad}"))
    assert web("DELETE", "forget", json={"kinds": ["fix"]}).json()["removed"] == 1
