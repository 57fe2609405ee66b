"""`memsvc serve --workers 2` as real processes."""

import re
import signal
import socket
import ssl
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import grpc
import httpx
import psutil
import pytest
import trustme
from prometheus_client.parser import text_string_to_metric_families

import memsvc
from memsvc import errors
from memsvc.api.keys import Rights
from memsvc.api.rpcs import RPCS
from memsvc.config import Settings
from memsvc.engine import Engine
from memsvc.engine.api_keys.stored import Keys
from memsvc.server.lifecycle import Role, running
from memsvc.server.listening import Address
from memsvc.server.workers.supervisor import supervised
from memsvc.storage import open_storage
from memsvc.storage.files import locked
from testkit.waiting import eventually
from tests.backends import only
from tests.mcp.harness import over_http
from tests.server.harness import http_client, settings
from tests.storage.stores import files_holding
from tests.support import serve

TWO = ("--workers", "2", "--entailment", "off")
PATIENCE = 120  # seconds for a worker to start on a busy machine


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture(scope="module")
def server(store):
    with serve(store, *TWO) as started:
        yield started
        children = workers(started)
        started.process.terminate()  # the supervisor alone, as a container runtime does
        assert started.process.wait(PATIENCE) == 0
        assert not any(worker.is_running() for worker in children)


def workers(server):
    return psutil.Process(server.process.pid).children()


def leaders(server):
    return [int(pid) for pid in re.findall(r'"pid": (\d+), "leader": true', server.log.read_text())]


def peers(worker):
    return {each.raddr.port for each in worker.net_connections() if each.raddr}


@contextmanager
def connections(server, url="http://{}", verify=False):
    """An HTTP client for each worker, whose one connection goes to that worker."""
    options = {"trust_env": False, "timeout": PATIENCE, "verify": verify}
    options["limits"] = httpx.Limits(keepalive_expiry=None)
    with ExitStack() as stack:
        found = {}

        def connect():
            web = httpx.Client(base_url=url.format(server.http), **options)
            stream = web.get("/healthz").extensions["network_stream"]
            port = stream.get_extra_info("client_addr")[1]
            worker = next((each for each in workers(server) if port in peers(each)), None)
            if worker and found.setdefault(worker, web) is web:
                stack.callback(web.close)
            else:
                web.close()
            return len(found) == 2

        eventually(connect, PATIENCE)
        yield found


def post(web, rpc, **fields):
    response = web.post(f"/v1/memory/{rpc}", json=fields)
    assert response.status_code == 200, response.text
    return response.json()


def write(web, namespace, *texts):
    return post(web, "store", namespace=namespace, entries=[{"text": text} for text in texts])


def metric(web, name, **labels):
    families = text_string_to_metric_families(web.get("/metrics").text)
    samples = [sample for family in families for sample in family.samples if sample.name == name]
    matching = [each.value for each in samples if labels.items() <= each.labels.items()]
    assert len(matching) <= 1
    return sum(matching)


def has_ended(worker):
    try:
        return worker.status() == psutil.STATUS_ZOMBIE and worker.num_threads() == 1
    except psutil.NoSuchProcess:
        return True


def test_each_worker_reads_what_the_other_wrote(server):
    with connections(server) as webs:
        one, other = webs.values()
        write(one, "shared", "The kiln fires on Fridays")
        [found] = post(other, "recall", namespace="shared", query="kiln")["memories"]
        assert found["text"] == "The kiln fires on Fridays"
        assert write(other, "shared", found["text"])["results"][0]["id"] == found["id"]


def test_both_workers_take_grpc_connections(server):
    port = Address.parse("grpc", server.grpc).port
    with ExitStack() as stack:

        def connect():
            channel = grpc.insecure_channel(server.grpc, [("grpc.use_local_subchannel_pool", 1)])
            stack.enter_context(channel).unary_unary(RPCS["Stats"].path)(b"", timeout=PATIENCE)
            return all(
                any(each.raddr and each.laddr.port == port for each in worker.net_connections())
                for worker in workers(server)
            )

        eventually(connect, PATIENCE)


def test_a_watch_sees_the_writes_of_both_workers_and_outlasts_compaction(server):
    with memsvc.connect(server.grpc, namespace="watched") as client, connections(server) as webs:
        watch = client.watch()
        for number, web in enumerate(webs.values()):
            post(web, "compact")
            post(web, "store", namespace="watched", entries=[{"text": "Crate", "key": f"{number}"}])
            assert next(watch).memory.key == f"{number}"


def test_mcp_needs_no_affinity(server):
    with over_http(server.http, "namespace=mcp") as tools:
        tools.store("The vet is Dr Okoro")
    call = {"name": "memory_recall", "arguments": {"query": "vet"}}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    with connections(server) as webs:
        for web in webs.values():
            headers = {"accept": "application/json, text/event-stream"}
            assert "Okoro" in web.post("/mcp?namespace=mcp", json=request, headers=headers).text


@pytest.mark.parametrize("port", ["grpc", "http"])
def test_another_server_cannot_join_the_ports(server, start, tmp_path, port):
    taken = {"grpc": "127.0.0.1:0", "http": "off", port: getattr(server, port)}
    refusal = f"already in use.*--{port}"
    with pytest.raises(errors.Unavailable, match=refusal):
        start(**taken)
    with (
        pytest.raises(errors.Unavailable, match=refusal),
        supervised(Settings(store=str(tmp_path), workers=2, **taken)),
    ):
        pass


def test_a_port_stays_reserved_while_no_worker_listens():
    with Address.parse("grpc", "127.0.0.1:0").reserved() as address:
        with pytest.raises(errors.Unavailable, match="in use"):
            address.listen()
        with pytest.raises(errors.Unavailable, match="in use"), address.reserved():
            pass


def test_compact_erases_while_both_workers_write_and_loses_nothing(server, store):
    written, done = [], threading.Event()

    def keep_writing(web):
        while not done.is_set():
            key = f"{id(web)}-{len(written)}"
            post(web, "store", namespace="busy", entries=[{"text": f"Crate {key}", "key": key}])
            written.append(key)

    before = workers(server)
    with connections(server) as writers, connections(server) as webs, ThreadPoolExecutor(4) as pool:
        web = next(iter(webs.values()))
        write(web, "secret", "I keep a zebrafinch")
        post(web, "forget", namespace="secret", all=True)
        assert files_holding(store, b"zebrafinch")
        writing = [pool.submit(keep_writing, each) for each in writers.values()]
        try:
            eventually(lambda: len(written) > 4)
            list(pool.map(lambda each: post(each, "compact"), webs.values()))
            so_far = len(written)
            eventually(lambda: len(written) > so_far + 4)
        finally:
            done.set()
            for each in writing:
                each.result()
    assert not files_holding(store, b"zebrafinch")
    with memsvc.connect(server.grpc, namespace="busy") as client:
        assert {each.key for each in client.list()} == set(written)
    assert workers(server) == before


def test_a_compact_that_fails_lets_the_others_go_on(server, store):
    with connections(server) as webs:
        with open_storage(Settings(store=str(store))):
            refusal = next(iter(webs.values())).post("/v1/memory/compact", json={})
        assert "another process has the store open" in refusal.text
        assert all(write(web, "after", "Still here") for web in webs.values())


def test_a_leader_killed_while_it_compacts_is_replaced_and_its_counts_stay(server, store):
    def figures(web):
        calls = metric(web, "memsvc_calls_total", rpc="List", protocol="rest", code="OK")
        return calls, metric(web, "memsvc_call_seconds_count", rpc="List")

    with connections(server) as webs:
        eventually(lambda: leaders(server))
        (victim, one), (paused, other) = sorted(
            webs.items(), key=lambda pair: pair[0].pid not in leaders(server)
        )
        calls, timed = figures(one)
        for web in (one, other, other):
            post(web, "list")
        expected = calls + 3, timed + 3
        eventually(lambda: figures(one) == figures(other) == expected)
        assert metric(one, "memsvc_workers") == 2
        started = psutil.Process(server.process.pid).create_time()
        assert metric(one, "process_start_time_seconds") == pytest.approx(started, abs=60)

        with ThreadPoolExecutor(1) as pool, locked(store / "saved-indexes"):  # holds it up
            pool.submit(post, one, "compact")
            eventually(lambda: "data.mdb" not in str(paused.open_files()), PATIENCE)
            victim.kill()
        post(other, "stats")
        eventually(lambda: metric(other, "memsvc_worker_restarts_total") == 1)
        eventually(lambda: metric(other, "memsvc_workers") == 2, PATIENCE)
    with connections(server) as webs:
        assert victim not in webs
        assert [figures(web) for web in webs.values()] == [expected] * 2
    [replacement] = set(webs) - {paused}
    eventually(lambda: leaders(server) == [victim.pid, replacement.pid])
    assert f"the worker {victim.pid} ended with signal 9" in server.log.read_text()


def test_a_worker_that_hangs_is_replaced_and_an_idle_one_stays(tmp_path, monkeypatch, caplog):
    before = psutil.Process().children()
    with supervised(settings(store=str(tmp_path), workers=2, entailment="off")) as (_, http):
        victim, idle = (each for each in psutil.Process().children() if each not in before)
        with monkeypatch.context() as patch:
            patch.setattr("memsvc.server.workers.supervisor.SILENCE_SECONDS", 8)
            eventually(lambda: count_of(http, "memsvc_workers") == 2)
            victim.suspend()
            eventually(lambda: has_ended(victim), PATIENCE)
        eventually(lambda: count_of(http, "memsvc_worker_restarts_total") == 1, PATIENCE)
        eventually(lambda: count_of(http, "memsvc_workers") == 2, PATIENCE)
        assert not has_ended(idle)
    assert f"the worker {victim.pid} hangs" in caplog.text


def count_of(http, name):
    with http_client(http) as web:
        return metric(web, name)


def test_only_the_leader_runs_background_work(embedder):
    def threads(role):
        given = settings(entailment="./unused", decay_interval_seconds=60, http="off")
        before = set(threading.enumerate())
        with Engine(given, embedder=embedder) as engine, running(engine, role):
            return {each.name for each in set(threading.enumerate()) - before} & {"decay", "review"}

    assert threads(Role()) == {"decay", "review"}
    assert threads(Role(runs_background=False)) == set()


def test_tls_and_a_clean_stop_by_a_signal_to_every_process(tmp_path):
    authority, pem = trustme.CA(), str(tmp_path / "server.pem")
    authority.cert_pem.write_to_path(ca := str(tmp_path / "ca.pem"))
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem)
    store = f"sqlite:///{tmp_path}/store.db"
    with serve(store, *TWO, "--tls-cert", pem, "--tls-key", pem) as server:
        with memsvc.connect(server.grpc, tls_ca=ca) as client:
            stored = client.get(client.store("Sent under TLS").results[0].id)
            assert client.compact().bytes_after
        with connections(server, "https://{}", ssl.create_default_context(cafile=ca)) as webs:
            assert all(post(web, "recall", query=stored.text)["memories"] for web in webs.values())
        for process in (server.process, *webs):
            with suppress(psutil.NoSuchProcess):
                process.send_signal(signal.SIGINT)
        assert (server.process.wait(PATIENCE), server.process.stdout.read()) == (0, "")
        assert not any(worker.is_running() for worker in webs)
        assert "Traceback" not in server.log.read_text()
    with memsvc.open(store, entailment="off") as client:  # uses are noted at a stop
        assert client.get(stored.id).last_referenced != stored.last_referenced


@only("redis", "postgres")
def test_a_killed_supervisor_leaves_no_worker(store_url):
    with serve(store_url, *TWO, "--http", "off") as server:
        with memsvc.connect(server.grpc) as client:
            assert client.compact().bytes_after
        orphans = workers(server)
        assert len(orphans) == 2
        server.process.kill()
        eventually(lambda: all(map(has_ended, orphans)), PATIENCE)
    socket.create_server(("127.0.0.1", Address.parse("grpc", server.grpc).port)).close()


def test_a_worker_s_error_stops_the_start(tmp_path):
    (store := tmp_path / "file").touch()
    before = psutil.Process().children()
    with (
        pytest.raises(errors.InvalidArgument, match="is a file"),
        supervised(settings(store=str(store), workers=2)),
    ):
        pass
    assert set(psutil.Process().children()) <= set(before)


@pytest.mark.parametrize(
    ("store", "platform", "cause"),
    [("memory://", "linux", "cannot share a memory://"), ("store", "darwin", "only Linux")],
)
def test_what_workers_cannot_do_is_refused(monkeypatch, store, platform, cause):
    monkeypatch.setattr(sys, "platform", platform)
    with (
        pytest.raises(errors.InvalidArgument, match=cause),
        supervised(settings(store=store, workers=2)),
    ):
        pass


def test_the_command_imports_without_what_windows_lacks():
    script = (
        "import signal, sys; del signal.SIGHUP; sys.modules['fcntl'] = None\n"
        "import memsvc.cli.serve"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@only("postgres")
def test_one_worker_reviews_what_either_queued(store_url):
    said = "Home address: 14 Alder Row", "The user lives at 14 Alder Row, next to the bakery."
    env = {"MEMSVC_ENTAILMENT_SECONDS": "0"}
    with serve(store_url, "--workers", "2", env=env) as server, connections(server) as webs:
        for worker, web in webs.items():
            name = str(worker.pid)
            assert write(web, name, *said)["results"][1]["queued"]
            eventually(lambda w=web, n=name: not post(w, "stats", namespace=n)["review_queue"], 240)


@only("redis")
def test_a_replacement_stays_closed_over_lost_keys_until_they_are_disabled(database, store_url):
    with open_storage(Settings(store=store_url)) as storage:
        Keys(storage).create("", Rights.READ, ["*"])
    with serve(store_url, *TWO) as server:
        database.execute("FLUSHDB", url=store_url)
        with connections(server) as webs:
            (victim, _), (_, web) = webs.items()
            victim.kill()
            eventually(lambda: metric(web, "memsvc_worker_restarts_total") == 1)
            eventually(lambda: metric(web, "memsvc_workers") == 2, PATIENCE)
        with connections(server) as webs:
            assert [web.get("/v1/memory/stats").status_code for web in webs.values()] == [401] * 2
            with open_storage(Settings(store=store_url)) as storage:
                Keys(storage).disable()
            assert [web.get("/v1/memory/stats").status_code for web in webs.values()] == [200] * 2
