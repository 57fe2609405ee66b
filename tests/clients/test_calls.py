"""What the hand-written layers of the TypeScript and Go clients promise."""

import random
import socket
from datetime import UTC, datetime

import pytest
import trustme

from tests.clients.projects import readme_session, run
from tests.clients.trouble import PATIENCE, cutting_proxy, flaky_proxy
from tests.server.harness import served
from tests.support import FakeEmbedder

pytestmark = pytest.mark.clients


def test_every_other_rpc_works(project, job):
    assert project.play("rest", **job) == {
        "both_true": "NOT_FOUND",
        "policy": 7,
        "remaining": 0,
        "compacted": "OK",
        "updated": [1, 0, True],
        "stale_etag": "ABORTED",
        "undone": [1, 1],
        "rights": "RIGHTS_ADMIN",
        "split": "two ",
        "listed": ["one", "two", "three", "two "],
        "namespaces": [job["namespace"]],
        "evicted": 0,
        "found": ["hello", "restart"],
        "sessions": 2,
        "deleted": True,
    }


def test_a_watch_resumes_after_each_cut_and_ends_when_told(project):
    keys = [str(n) for n in range(600)]
    with served(FakeEmbedder()) as server:
        server.client("embedded").store([{"text": "fact " * 100, "key": key} for key in keys])
        with cutting_proxy([server.grpc], random.Random(1), 150_000) as (address, cuts):
            seen = project.play("watch", address=address, copies=len(keys))
        assert seen == [keys, "OUT_OF_RANGE", "CANCELLED", "closed"]
        assert cuts


def test_an_export_of_many_messages_is_imported_whole(project):
    with served(FakeEmbedder()) as server:
        memory = server.client("embedded", "large")
        # Its expiry in microseconds does not fit a JavaScript number.
        memory.store("far", key="far", expires_at=datetime(9000, 1, 1, 0, 0, 0, 1, UTC))
        memory.store([{"text": "small", "key": str(n)} for n in range(1000)])
        for n in range(20):
            memory.store("x" * 250_000, key=f"large {n}")
        assert project.play("copy", address=server.grpc, namespace="large") == [1021, 1021]
        copied = [item.memory for item in memory.export(namespace="copy-large")]
        original = [item.memory for item in memory.export()]
        for record in copied + original:  # what joins other memories awaits a new review
            record.ClearField("reviewed")
        assert copied == original


@pytest.mark.parametrize("size", [1, 200_000], ids=["small", "past the default retry buffer"])
def test_a_write_whose_reply_is_lost_is_retried_and_applied_once(project, size):
    with served(FakeEmbedder()) as server:
        memory = server.client("embedded")
        with flaky_proxy(server.grpc, lambda: memory.stats().revision) as (address, broken):
            assert project.play("write", address=address, text="x" * size, copies=8) == "OK"
        assert broken.is_set()
        assert server.metric("memsvc_calls_total", rpc="Store", code="OK") == 2
        assert (memory.stats().total_memories, memory.stats().writes_folded) == (1, 7)


def test_aborting_a_recall_cancels_it_on_the_server(project, job, server):
    job["namespace"] = held = f"held-{job['namespace']}"
    server.client("embedded", held).store("a fact")
    assert project.play("abort", **job) == ["CANCELLED", "CANCELLED"]
    assert server.holds.given_up[held].is_set()


@pytest.mark.parametrize("part", ["write", "recall"])
def test_the_clients_deadline_ends_a_call_on_both_sides(project, job, server, part):
    job["namespace"] = stuck = f"stuck-{job['namespace']}"
    assert project.play(part, **job, text="a fact", timeout_ms=2000) == "DEADLINE_EXCEEDED"
    assert server.holds.given_up[stuck].wait(PATIENCE)


def test_tls_needs_a_certificate_that_the_client_trusts(project, tmp_path):
    authority = trustme.CA()
    pem = str(tmp_path / "server.pem")
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem)
    with served(FakeEmbedder(), tls_cert=pem, tls_key=pem) as server:
        job = {"address": server.grpc.replace("127.0.0.1", "localhost"), "text": "a fact"}
        assert project.play("write", **job, ca=authority.cert_pem.bytes().decode()) == "OK"
        assert project.play("write", **job, tls=True) == "UNAVAILABLE"
        assert project.play("write", **job) == "UNAVAILABLE"


def test_a_server_that_is_away_is_unavailable(project):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert project.play("recall", address=address) == "UNAVAILABLE"


@pytest.mark.parametrize(
    "bad",
    [
        {"address": "http://127.0.0.1:1"},
        {"address": "127.0.0.1:99999"},
        {"key": "two\nlines"},
        {"timeout_ms": -1},
        {"text": "x" * 250_000, "copies": 40},
    ],
    ids=["a URL", "port", "key", "timeout", "request size"],
)
def test_bad_options_and_oversized_requests_are_invalid(project, job, bad):
    assert project.play("write", **job | {"text": "a fact"} | bad).startswith("INVALID_ARGUMENT")


def test_forget_refuses_an_empty_filter_beside_another(project, job, memory):
    memory.store("a fact", source="ann")
    refusals = [each.replace("_", "").lower() for each in project.play("empty filters", **job)]
    filters = ["ids", "tags", "keys", "metadata", "sessionid"]
    filters += ["alltags", "excludetags", "keyprefix", "metadataranges", "kinds", "kinds"]
    assert refusals == [f"invalidargument {name}" for name in filters]
    assert memory.stats().total_memories == 1


def test_a_briefing_streams_with_its_stats(project, job, memory):
    memory.store("Deploys go out on Tuesdays", kind="fact")
    memory.store("Never push to main", pinned=True)
    briefed = ["Never push to main", "Deploys go out on Tuesdays"]
    assert project.play("brief", **job) == [briefed, 2]


def test_the_filters_narrow_every_read_and_a_forget(project, job, memory):
    memory.store(
        "apples", key="food/a", tags=["x", "y"], metadata={"n": 1}, pinned=True, kind="fact"
    )
    memory.store("bicycles", tags="x", metadata={"n": 10}, kind="fix")
    memory.remember([{"role": "user", "content": "clouds"}])
    expected = {
        "all_tags": ["apples"],
        "exclude_tags": ["bicycles", "clouds"],
        "key_prefix": ["apples"],
        "unpinned": ["bicycles", "clouds"],
        "kinds": ["bicycles"],
        "range": ["bicycles"],
        "captured": ["clouds"],
        "not_captured": ["apples", "bicycles"],
    }
    assert project.play("filters", **job) == {
        name: [found, found, found, len(found)] for name, found in expected.items()
    }


def test_javascript_spells_numbers_booleans_and_dates(typescript, job, memory):
    assert typescript.play("spelt", **job) == [1, 0, 1, 0, 1]
    [stored] = memory.list()
    due = "2025-03-01T12:00:00.000Z"
    assert stored.metadata == {"n": "1.5", "done": "false", "due": due, "code": "007"}


def test_javascript_refuses_a_number_or_bound_that_is_none(typescript, job, memory):
    memory.store("a fact", metadata={"n": 5})
    fields = ["entries[0].metadata.n"] * 3 + ["metadataRanges.n.lt"] * 5
    assert typescript.play("unspelt", **job) == [f"INVALID_ARGUMENT {name}" for name in fields]
    assert memory.stats().total_memories == 1


def test_a_description_lists_what_a_forget_would_remove(project, job, memory):
    memory.store([home := "I live at 14 Alder Row.", "The kiln is gas-fired."])
    assert project.play("described", **job, text="my address") == ["INVALID_ARGUMENT query", [home]]
    assert memory.stats().total_memories == 2


def test_a_prefix_is_forgotten_in_place_of_the_clients_namespace(project, job, memory):
    user = f"{job['namespace']}/ann"
    for name in (job["namespace"], user, f"{user}/work", f"{user}a"):
        memory.store("a fact", namespace=name)
    refused = "INVALID_ARGUMENT"
    assert project.play("prefix", **job, text=user) == [refused, [user, f"{user}/work"]]
    assert list(memory.list_namespaces(job["namespace"])) == [job["namespace"], f"{user}a"]


def test_api_keys_are_made_listed_and_revoked(project, job, server):
    job["key"] = server.key("admin", job["namespace"])
    assert project.play("keys", **job) == ["OK", ["", "bot"], "bot", "UNAUTHENTICATED"]


def test_what_javascript_would_drop_or_coerce_is_refused(typescript, job, memory):
    memory.store("a fact", source="ann", tags="fact")
    fields = ["tag", "olderThan", "olderThan", "metadata.project", "all", "tags"]
    fields += ["entries[0].text", "entries[0].metadata.b", "entries[0].text", "pattern", "request"]
    assert typescript.play("untyped", **job) == [f"INVALID_ARGUMENT {name}" for name in fields]
    assert memory.stats().total_memories == 1


def test_javascript_refuses_an_unknown_option(typescript, job):
    names = ["TLS", "options", "timeout", "aborted"]
    assert typescript.play("misspelt", **job) == [f"INVALID_ARGUMENT {name}" for name in names]


def test_javascript_keeps_a_byte_order_mark_and_a_time_before_1970(typescript, job):
    assert typescript.play("awkward", **job) == ["\ufeffmarked\0", -1500]


def test_the_readmes_programs_run(project, embedder):
    session, printed = readme_session(project.client)
    said = session.split("'")[1].replace("\\n", "\n")
    with served(embedder) as server:
        env = {"MEMSVC_SERVER": server.grpc, "MEMSVC_API_KEY": server.key("write", "*")}
        assert run(*project.command("readme"), **env) == "The auth service uses JWT with RS256\n"
        assert run(*project.command("agent"), input=said, **env) == printed
        stats = server.client("embedded", "agent").stats()
        assert (stats.total_memories, stats.writes_folded) == (1, 0)
