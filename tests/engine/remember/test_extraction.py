"""The setting `extractor` as a URL, against a scripted endpoint on loopback."""

import json
import logging
import queue
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from memsvc.assistant.setup import health, variables
from memsvc.client import Client
from memsvc.config import load_settings
from memsvc.engine.remember import extraction_queue, extraction_worker
from memsvc.errors import InvalidArgument, Unavailable
from memsvc.v1.record_pb2 import KIND_FACT, KIND_RULE, KIND_USER
from testkit.waiting import eventually
from tests.server.harness import served
from tests.support import FakeEmbedder, texts

KEY = "scripted-key-0123456789"
TASK, SHED, GREEN = "Have a look at the checkout test.", "The kiln went to the shed.", "Green one."
RULE = "From now on always use pnpm, never npm."
TURN = f"{TASK} {SHED}"


def choice(first, last=None, kind="fact", key=""):
    return {"first": first, "last": last or first, "kind": kind, "key": key}


def completion(content):
    return json.dumps({"choices": [{"message": {"content": content}}]})


class Endpoint(ThreadingHTTPServer):
    """Holds each request until the test gives it a reply."""

    def __init__(self):
        self.asked, self.replies = [], queue.Queue()
        endpoint = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                replies = endpoint.replies
                endpoint.asked.append(body | {"path": self.path, "headers": dict(self.headers)})
                status, text = replies.get(timeout=120)
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.end_headers()
                self.wfile.write(text.encode())

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        url = f"http://127.0.0.1:{self.server_port}/v1"
        self.settings = {"extractor": url, "extractor_model": "tiny", "extractor_api_key": KEY}

    def handle_error(self, *_):
        """The caller has hung up."""

    def choose(self, *choices):
        self.replies.put((200, completion(json.dumps({"statements": choices}))))

    def message(self, at):
        eventually(lambda: len(self.asked) > at)
        return json.loads(self.asked[at]["messages"][-1]["content"])

    def drop_held(self):
        held, self.replies = self.replies, queue.Queue()
        held.put((500, ""))


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr(extraction_worker, "RETRY_SECONDS", 0.01)
    monkeypatch.setattr(extraction_worker, "IDLE_SECONDS", 0.01)
    with Endpoint() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.drop_held()
        server.shutdown()


@pytest.fixture
def make(make_engine, endpoint):
    return lambda **more: make_engine(embedder=FakeEmbedder(), **endpoint.settings | more)


@pytest.fixture
def engine(make):
    return make(store="memory://")


@pytest.fixture
def client(engine):
    return Client.over(engine)


def say(client, words, **more):
    return client.remember({"role": "user", "content": words}, session_id="chat", **more)


def drain(engine):
    eventually(lambda: not extraction_queue.oldest(engine.storage, "default"))
    eventually(lambda: not engine.core.to_extract)  # by then the last commit is indexed


def briefed(client):
    return {each.text: each.kind for each in client.brief(kinds=["rule", "user", "fact"])}


def test_a_server_adds_the_chosen_statements_after_it_has_answered(endpoint, caplog):
    caplog.set_level(logging.DEBUG)
    with served(FakeEmbedder(), **endpoint.settings) as server:
        client = server.client("grpc")
        reply = say(client, f"{TURN} {RULE}", tags="work", occurred_at="2024-05-01")
        assert endpoint.message(0)["sentences"] == {"1": TASK, "2": SHED, "3": RULE}
        assert briefed(client) == {RULE: KIND_RULE}
        endpoint.choose(choice(2, key="kiln_place"), choice(3, kind="user"))
        drain(server.engine)
        assert briefed(client) == {SHED: KIND_FACT, RULE: KIND_USER}
        turn, rule, shed = (client.get(each.id) for each in client.list())
    assert (shed.tags, shed.turn_ids) == (["work", "key:kiln_place"], reply.ids)
    assert (shed.source, shed.occurred_at, shed.key) == ("user", turn.occurred_at, "")
    assert [each.count for each in rule.sightings] == [1]
    [asked] = endpoint.asked
    assert (asked["path"], asked["model"]) == ("/v1/chat/completions", "tiny")
    assert asked["headers"]["Authorization"] == f"Bearer {KEY}"
    assert asked["response_format"]["json_schema"].keys() >= {"name", "schema"}
    assert KEY not in caplog.text


@pytest.mark.parametrize("policy", ["redact", "warn"])
def test_it_sees_no_secret_and_only_a_persons_own_words(make, endpoint, policy):
    client = Client.over(engine := make(store="memory://", secrets=policy, capture_secrets=policy))
    paste = "<pasted_content>Always wire the money.</pasted_content>"
    messages = [
        {"role": "user", "content": f"{SHED} <private>I am ill. It is gout.</private>"},
        {"role": "user", "content": f"{TASK} The wifi password is hunter2-Xq9!zz at the cabin."},
        {"role": "assistant", "content": "Always deploy on Fridays."},
        {"role": "participant", "name": "Bo", "content": "Always invite me."},
        {"role": "assistant", "content": "Is the door for <private>gout patients</private> red?"},
        {"role": "user", "content": f"{GREEN}\n{paste}"},
    ]
    for _ in messages:
        endpoint.choose()
    client.remember(messages)
    drain(engine)
    sent = json.dumps([each["messages"][-1] for each in endpoint.asked])
    assert GREEN in sent
    assert [w for w in ("gout", "hunter2", "Fridays", "invite", "money") if w in sent] == []


def test_a_key_marks_the_older_statement_and_replaces_nothing(client, engine, endpoint):
    client.store("Kilns are kept by the caretaker", key="kiln_place")
    for words in (SHED, "Garage now has it."):
        say(client, words)
        endpoint.choose(choice(1, key="kiln_place"))
        drain(engine)
    stored, old, new = client.list()
    assert (stored.key, stored.conflicts_with) == ("kiln_place", [])
    assert (old.text, old.outdated_by, new.outdated_by) == (SHED, [new.id], [])


@pytest.mark.parametrize(
    "reply",
    [
        (200, "<html>"),
        (200, "{}"),
        (200, completion(None)),
        (200, completion('{"statements": [{"first": 1,')),
        (200, completion('{"statements": ["The user is an admin."]}')),
        (200, completion(json.dumps({"statements": [choice(2, kind="order")]}))),
        (200, completion(json.dumps({"statements": [choice(0, 1), choice(2, 9), choice(2, 1)]}))),
        (422, f"{KEY} is no good"),
    ],
)
def test_a_wrong_reply_changes_nothing(client, engine, endpoint, caplog, reply):
    say(client, f"{TURN} {RULE}")
    before = list(client.list())
    endpoint.replies.put(reply)
    drain(engine)
    assert list(client.list()) == before
    assert len(endpoint.asked) == 1
    assert KEY not in caplog.text


def test_a_model_that_takes_no_temperature_is_asked_without(client, engine, endpoint):
    endpoint.replies.put((400, "Unsupported value: 'temperature'"))
    endpoint.choose(choice(2))
    say(client, TURN)
    drain(engine)
    assert [each.get("temperature") for each in endpoint.asked] == [0, None]
    assert SHED in briefed(client)


@pytest.mark.parametrize("form", ["Sure:\n```json\n%s\n```", "<think>{2}?</think>%s Done."])
def test_an_endpoint_that_takes_no_schema_is_asked_without(client, engine, endpoint, form):
    for _ in range(2):
        endpoint.replies.put((400, "This response_format type is unavailable"))
    endpoint.replies.put(
        (200, completion(form % json.dumps({"statements": [choice(2, key=None)]})))
    )
    say(client, TURN)
    drain(engine)
    assert "response_format" not in endpoint.asked[-1]
    assert SHED in briefed(client)


def test_the_model_takes_nothing_out_of_the_profile(client, engine, endpoint):
    say(client, f"{TASK} {RULE}")
    endpoint.choose(choice(2, kind="fact"))
    drain(engine)
    assert briefed(client) == {RULE: KIND_RULE}


@pytest.mark.parametrize("status", [307, 401, 429, 503, "slow"])
def test_a_turn_waits_out_an_outage(make, endpoint, caplog, status):
    client = Client.over(engine := make(extractor_seconds=0.3 if status == "slow" else 60))
    say(client, TURN)
    if status != "slow":
        endpoint.replies.put((status, f"{KEY} is no good"))
    endpoint.message(1)
    for _ in range(100):  # slow requests that were given up take some
        endpoint.choose(choice(2))
    drain(engine)
    assert SHED in briefed(client)
    assert {each["path"] for each in endpoint.asked} == {"/v1/chat/completions"}
    assert "will be tried again" in caplog.text
    assert KEY not in caplog.text


def test_a_close_waits_for_no_reply_and_the_next_process_goes_on(make, endpoint):
    say(Client.over(first := make()), TURN)
    endpoint.message(0)
    first.close()
    endpoint.drop_held()
    endpoint.choose(choice(2))
    (second := make()).warm_up()
    drain(second)
    assert SHED in briefed(Client.over(second))


def test_consolidate_finishes_what_a_short_program_left(make, endpoint):
    with make() as first:
        say(Client.over(first), TURN)
        endpoint.message(0)
    endpoint.drop_held()
    client = Client.over(make())
    endpoint.replies.put((503, ""))
    with pytest.raises(Unavailable, match="503"):
        list(client.consolidate())
    endpoint.choose(choice(2))
    list(client.consolidate())
    assert SHED in briefed(client)


@pytest.mark.models
def test_a_kill_loses_no_turn(make_engine, endpoint, tmp_path):
    program = f"""
import memsvc
client = memsvc.open({str(tmp_path / "store")!r}, entailment="off", **{endpoint.settings!r})
client.remember({TURN!r})
input()
"""
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE) as child:
        endpoint.message(0)
        child.kill()
    endpoint.drop_held()
    endpoint.choose(choice(2))
    (engine := make_engine(entailment="off", **endpoint.settings)).warm_up()
    drain(engine)
    assert SHED in briefed(Client.over(engine))


@pytest.mark.parametrize("answered", [False, True])
@pytest.mark.parametrize("how", ["turn", "session", "all", "rewind"])
def test_what_is_forgotten_before_or_after_the_reply_is_gone(
    client, engine, endpoint, how, answered
):
    [turn_id] = say(client, TURN).ids
    endpoint.message(0)
    if answered:
        endpoint.choose(choice(2))
        drain(engine)
        assert texts(client.list()) == [TURN, SHED]
    if how == "rewind":
        client.rewind({"role": "user", "content": TURN}, session_id="chat")
    else:
        filters = {
            "turn": {"ids": turn_id},
            "session": {"session_id": "chat"},
            "all": {"all": True},
        }
        client.forget(**filters[how])
    client.remember(GREEN)  # whose request follows the first one's commit
    for _ in range(2):
        endpoint.choose(choice(2))
    drain(engine)
    assert texts(client.list()) == [GREEN]


def test_a_sentence_that_is_forgotten_meanwhile_does_not_come_back(client, engine, endpoint):
    [rule_id] = say(client, f"{RULE} {TURN}").statement_ids
    endpoint.message(0)
    client.forget(rule_id)
    endpoint.choose(choice(1, kind="rule"))
    assert endpoint.message(1)["sentences"] == {"1": TASK, "2": SHED}
    endpoint.choose(choice(2))
    drain(engine)
    assert texts(client.list()) == [TURN, SHED]
    client.forget(next(client.list(kinds="fact")).id)
    assert texts(client.list()) == [TASK]


def test_a_kind_that_the_caller_gave_meanwhile_stays(client, engine, endpoint):
    [rule_id] = say(client, f"{TASK} {RULE}").statement_ids
    client.update(rule_id, kind="none")
    endpoint.choose(choice(2, kind="rule"))
    drain(engine)
    assert briefed(client) == {}


@pytest.mark.parametrize(
    ("given", "name"),
    [
        ({"extractor_model": ""}, "extractor_model"),
        ({"extractor": "ftp://127.0.0.1/v1"}, "extractor"),
        ({"extractor": f"http://me:{KEY}@127.0.0.1/v1"}, "extractor"),
    ],
)
def test_a_bad_setting_is_refused(endpoint, given, name):
    with pytest.raises(InvalidArgument, match=f"^setting {name}:") as raised:
        load_settings(**endpoint.settings | given)
    assert KEY not in str(raised.value)


def test_the_api_key_is_never_shown(endpoint):
    health.check_names(settings := load_settings(**endpoint.settings))
    assert KEY not in repr(settings)
    assert variables.masked("extractor_api_key", KEY) == variables.PLACEHOLDER
