"""One scenario in four languages. Those of TypeScript and Go are under programs/."""

import json
import re
import subprocess
from pathlib import Path

import pytest

import memsvc
from tests.backends import require
from tests.clients.trouble import PATIENCE

pytestmark = pytest.mark.clients

SCENARIO = json.loads((Path(__file__).parent / "scenario.json").read_text(encoding="utf-8"))
FACTS, MESSAGES, QUERY = SCENARIO["facts"], SCENARIO["messages"], SCENARIO["query"]
ENTRIES = [{"text": text, "occurred_at": SCENARIO["occurred_at"]} for text in FACTS]
SAID = [{"role": "user", "content": content} for content in MESSAGES]
IN_ORDER = {"namespace": "empty", "query": FACTS[2], "oldest_first": True}


def failure(code, message):
    return f"{code} {message.split(':')[0]}" if code == "INVALID_ARGUMENT" else code


def in_python(address, key, namespace):
    def failed(method, *args):
        with pytest.raises(memsvc.MemsvcError) as caught:
            method(*args)
        return failure(caught.value.code, str(caught.value))

    with (
        memsvc.connect(address, api_key=key, namespace=namespace) as memory,
        memsvc.connect(address, api_key="wrong") as stranger,
    ):
        stored, again = memory.store(ENTRIES), memory.store(ENTRIES[0])
        recall = memory.recall(QUERY, max_tokens=SCENARIO["max_tokens"])
        recalled = [[each.text, each.tokens, each.occurred_at.ToJsonString()] for each in recall]
        in_order = list(memory.recall(**IN_ORDER, also_read=[namespace]))

        held = f"held-{namespace}"
        memory.store(ENTRIES[0], namespace=held)
        first = next(memory.recall(QUERY, namespace=held))
        memory.stats(namespace=held)

        id_, [repeat] = stored.results[0].id, again.results
        memory.create_session("chat", options={"window": 2})
        memory.append_messages("chat", SAID)
        name = memsvc.Outcome.Name
        return {
            "stored": [name(result.outcome) for result in stored.results],
            "duplicate": [name(repeat.outcome), repeat.id == id_, again.total_memories],
            "recalled": recalled,
            "token_count": recall.stats.token_count,
            "in_order": [[each.text, each.namespace == namespace] for each in in_order],
            "before_cancel": first.text,
            "forgotten": [memory.forget(id_).removed, failed(memory.get, id_)],
            "bad_request": failed(memory.recall, ""),
            "wrong_key": failed(stranger.stats),
            "session": [message.content for message in memory.view_session("chat").messages],
        }


def in_grpcurl(address, key, namespace):
    def start(rpc, key=key, **request):
        service = "Session" if re.search("Session|Messages", rpc) else "Memory"
        command = ["grpcurl", "-plaintext", "-emit-defaults", "-H", f"authorization: Bearer {key}"]
        command += ["-d", json.dumps({"namespace": namespace, **request})]
        command += [address, f"memsvc.v1.{service}Service/{rpc}"]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, stdout=pipe, stderr=pipe, encoding="utf-8")

    def replies(process):
        lines = []
        for line in process.stdout:
            lines.append(line)
            if line == "}\n":
                yield json.loads("".join(lines))
                lines = []

    def call(rpc, **request):
        with start(rpc, **request) as process:
            found = list(replies(process))
            assert process.wait() == 0, process.stderr.read()
        return found if rpc == "Recall" else found[0]

    def failed(rpc, **request):
        _, report = start(rpc, **request).communicate()
        code, message = re.search(r"Code: (\w+)\s+Message: (.*)", report).groups()
        return failure(re.sub(r"\B([A-Z])", r"_\1", code).upper(), message)

    stored, again = call("Store", entries=ENTRIES), call("Store", entries=ENTRIES[:1])
    recall = call("Recall", query=QUERY, max_tokens=SCENARIO["max_tokens"])
    recalled = [memory for reply in recall for memory in reply["memories"]]
    timed = call("Recall", **IN_ORDER, also_read=[namespace])
    in_order = [memory for reply in timed for memory in reply["memories"]]

    call("Store", namespace=f"held-{namespace}", entries=ENTRIES[:1])
    with start("Recall", namespace=f"held-{namespace}", query=QUERY) as process:
        [first] = next(replies(process))["memories"]
        process.terminate()

    id_, [repeat] = stored["results"][0]["id"], again["results"]
    call("CreateSession", session_id="chat", options={"window": 2})
    call("AppendMessages", session_id="chat", messages=SAID)
    return {
        "stored": [result["outcome"] for result in stored["results"]],
        "duplicate": [repeat["outcome"], repeat["id"] == id_, again["totalMemories"]],
        "recalled": [[each["text"], each["tokens"], each["occurredAt"]] for each in recalled],
        "token_count": recall[-1]["stats"]["tokenCount"],
        "in_order": [[each["text"], each["namespace"] == namespace] for each in in_order],
        "before_cancel": first["text"],
        "forgotten": [call("Forget", ids=[id_])["removed"], failed("Get", id=id_)],
        "bad_request": failed("Recall"),
        "wrong_key": failed("Stats", key="wrong"),
        "session": [each["content"] for each in call("ViewSession", session_id="chat")["messages"]],
    }


@pytest.fixture(scope="module")
def expected(server):
    return in_python(server.grpc, server.admin, "python")


def test_python_sees_what_the_scenario_means(expected):
    recalled = expected["recalled"]
    assert recalled[0][::2] == [FACTS[0], SCENARIO["occurred_at"]]
    assert 1 < len(recalled) < len(FACTS)
    assert expected["token_count"] <= SCENARIO["max_tokens"]
    assert expected == {
        "stored": ["OUTCOME_STORED"] * len(FACTS),
        "duplicate": ["OUTCOME_DUPLICATE", True, len(FACTS)],
        "recalled": recalled,
        "token_count": sum(tokens for _, tokens, _ in recalled),
        "in_order": [[text, True] for text in FACTS],
        "before_cancel": FACTS[0],
        "forgotten": [1, "NOT_FOUND"],
        "bad_request": "INVALID_ARGUMENT query",
        "wrong_key": "UNAUTHENTICATED",
        "session": MESSAGES[-2:],
    }


def test_a_client_sees_what_python_sees(project, job, expected, server):
    assert project.play("scenario", **job, **SCENARIO) == expected
    assert server.holds.given_up[f"held-{job['namespace']}"].is_set()


def test_grpcurl_sees_what_python_sees(job, expected, server):
    require("grpcurl")
    assert in_grpcurl(**job) == expected
    assert server.holds.given_up[f"held-{job['namespace']}"].wait(PATIENCE)
