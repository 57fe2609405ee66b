import json
import os
import signal
import stat
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from click.testing import CliRunner

import memsvc
from memsvc.cli import cli
from memsvc.cli import options as cli_options
from memsvc.cli import watch as watch_command
from memsvc.client import Client
from memsvc.client.embedded import Embedded
from memsvc.engine import notifier
from memsvc.engine.maintenance.compact import compact_offline
from tests.support import FakeEmbedder, serve

PROGRAM = [sys.executable, "-m", "memsvc"]


@pytest.fixture(scope="module")
def server():
    with serve("memory://", "--http", "off") as running:
        yield running


@pytest.fixture
def remote(server, monkeypatch):
    """Points commands at the shared server, in a namespace of their own."""
    monkeypatch.setenv("MEMSVC_SERVER", server.grpc)
    monkeypatch.setenv("MEMSVC_NAMESPACE", uuid.uuid4().hex)


def run(*arguments, stdin=None, status=0):
    result = CliRunner().invoke(cli, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def lines(*arguments, **options):
    return [json.loads(line) for line in run(*arguments, "--json", **options).splitlines()]


def stored(*arguments, **options):
    return lines("store", *arguments, **options)[0]["results"][0]["id"]


def test_watch_replays_and_resumes(remote):
    kiln = stored("The kiln is cold.\x1b[2J", "--tag", "pottery")
    stored("The ferry is late.")
    shown = run("watch", "--start-revision", 1, "--limit", 1)
    assert shown == f"1  stored  {kiln}\n  The kiln is cold.\\x1b[2J\n"
    [first] = lines("watch", "--start-revision", 1, "--change-type", "stored", "--limit", 1)
    run("forget", kiln)
    [last] = lines(
        "watch", "--resume-token", first["resume_token"], "--tag", "pottery", "--limit", 1
    )
    assert (last["type"], last["id"], "memory" in last) == ("CHANGE_TYPE_FORGOTTEN", kiln, False)
    assert "only at revision" in run("watch", "--start-revision", 99, status=4)


@pytest.mark.parametrize("form", ["{}", "sqlite:///{}"])
def test_a_watch_of_a_store_makes_way_for_compaction(form, tmp_path, make_engine, monkeypatch):
    monkeypatch.setattr(notifier, "CHECK_SECONDS", 0.01)
    monkeypatch.setattr(watch_command, "LOOK_SECONDS", 0.01)
    store = form.format(tmp_path / "store")

    def write(text):
        with make_engine(embedder=FakeEmbedder(), store=store) as engine:
            memsvc.Client.over(engine).store(text)

    monkeypatch.setattr(
        cli_options,
        "open_client",
        lambda _: Client(Embedded(make_engine(embedder=FakeEmbedder(), store=store), owned=True)),
    )
    write("Apples")
    settings = cli_options.settings_from(store=store)
    with closing(watch_command._events(settings, {"start_revision": 1})) as events:
        assert next(events).memory.text == "Apples"
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(next, events)
            try:
                compact_offline(settings)
            finally:
                write("Ferries")
        assert waiting.result().memory.text == "Ferries"


def test_json_lines(remote):
    kiln = stored("The kiln fires at 1180 degrees.", "--tag", "pottery", "--metadata", "a=b=c")
    stored("--key", "ferry", "--occurred-at", "2025-03-09", stdin="The ferry is late.\r\n")

    *memories, last = lines("recall", "-", stdin="How hot is the kiln?")
    assert (memories[0]["id"], memories[0]["metadata"]) == (kiln, {"a": "b=c"})
    assert (memories[0]["pinned"], memories[0]["conflicts_with"]) == (False, [])
    assert last["stats"]["returned"] == len(memories)

    [ferry] = lines("list", "--after", "2025-03-09", "--before", "2025-03-10")
    assert (ferry["text"], ferry["occurred_at"]) == ("The ferry is late.", "2025-03-09T00:00:00Z")
    assert [m["id"] for m in lines("list", "--newest-first", "--limit", 1)] == [ferry["id"]]
    assert lines("get", "--key", "ferry")[0]["id"] == ferry["id"]
    assert {"namespace": os.environ["MEMSVC_NAMESPACE"]} in lines("namespaces")

    [changed] = lines("update", kiln, "--pin", "--clear", "tags")
    assert (changed["pinned"], changed["tags"], changed["metadata"]) == (True, [], {"a": "b=c"})
    assert lines("update", kiln, "-", stdin="It is cold.")[0]["text"] == "It is cold."

    assert lines("forget", "--all", "--dry-run")[0]["removed"] == 2
    assert lines("forget", kiln)[0]["removed"] == 1
    assert lines("stats")[0]["total_memories"] == 1


def test_forget_by_description_lists_and_removes_nothing(remote):
    home = stored("I live at 14 Alder Row.")
    stored("The kiln fires at 1180 degrees.")
    assert run("forget", "--query", "my address").splitlines() == [
        home,
        "  I live at 14 Alder Row.",
        "Would remove 1 memory; the namespace holds 2.",
    ]
    assert lines("stats")[0]["total_memories"] == 2


def test_a_merge_is_shown_and_can_be_split(remote):
    first = stored("Tobiah's bicycle is green", "--source", "mara")
    assert run("store", "Tobiah has a green bicycle").startswith(f"duplicate {first}: ")
    assert "Tobiah has a green bicycle" in run("get", first).partition("Sightings")[2]
    assert "mara 1" in run("stats")
    [reply] = lines("split", first, "Tobiah has a green bicycle")
    assert (reply["memory"]["id"], reply["split"]["text"]) == (first, "Tobiah has a green bicycle")
    assert run("forget", "--all") == "Removed 2 memories; the namespace holds 0.\n"


def test_stored_text_cannot_drive_the_terminal(remote):
    text = "title \x1b]0;new\x07 over\rwritten \x9b2J \u202e"
    id = stored(text, "--tag", text, "--source", text, "--kind", "fact")
    future = ["decay", "--dry-run", "--now", "2999-01-01"]
    for command in ["list"], ["get", id], ["recall", "title", "--explain"], ["stats"], future:
        shown = run(*command)
        assert r"title \x1b]0;new\x07 over\rwritten \x9b2J \u202e" in shown
        assert shown.replace("\n", "").isprintable()
    assert lines("get", id)[0]["text"] == text


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["store", " "], 2, "text"),
        (["store", "a", "--expires-at", "soon"], 2, "--expires-at"),
        (["store", "a", "--metadata", "b"], 2, "NAME=VALUE"),
        (["store", "a\udcff"], 2, "surrogate"),
        (["get", "--key", "absent"], 3, "key"),
        (["forget"], 2, "filter"),
        (["forget", "--tag", "t", "--source", ""], 2, "source"),
        (["forget", "--all", "--namespace", ""], 2, "--namespace is empty"),
        (["update", "0" * 16], 2, "nothing to change"),
        (["stats", "--store", "memory://", "--server", "127.0.0.1:1"], 2, "not both"),
        (["import", "absent.md"], 2, "cannot read absent.md"),
        (["export", "absent/backup.jsonl"], 1, "cannot write absent/backup.jsonl"),
        (["reindex"], 4, "stop the server"),
    ],
)
def test_errors(remote, arguments, status, message):
    assert message in run(*arguments, status=status)


def test_a_store_flag_overrides_a_configured_server(remote, tmp_path):
    stored("On the server.")
    assert lines("stats", "--store", tmp_path)[0]["total_memories"] == 0


def test_import_checks_every_file_before_it_writes(remote, tmp_path):
    notes, table = tmp_path / "CLAUDE.md", tmp_path / "facts.csv"
    notes.write_text("# Never\n- Push to main\n")
    table.write_text("text;pinned\nMara likes tea;perhaps\n")
    assert "facts.csv, line 2" in run("import", notes, table, status=2)
    assert lines("import", notes, "--dry-run")[0]["text"] == "Never: Push to main"
    assert lines("list") == []

    assert lines("import", notes, "--pin", "--tag", "rules")[0]["stored"] == 1
    assert lines("import", notes)[0]["stored"] == 0
    [memory] = lines("list")
    assert (memory["source"], memory["tags"], memory["pinned"]) == ("CLAUDE.md", ["rules"], True)


def test_a_folder_is_followed_on_a_server(remote, tmp_path):
    (note := tmp_path / "Ana.md").write_text("- Likes tea\n- Has room 4\n")
    run("import", tmp_path)
    note.write_text("- Likes tea\n")
    assert run("import", tmp_path, "--sync", "--dry-run").endswith("retire 1; 1 unchanged.\n")
    assert "1 skipped, 1 retired; the namespace holds 1." in run("import", tmp_path, "--sync")


def test_what_list_prints_can_be_imported(remote):
    stored("Mara likes tea.", "--tag", "food", "--source", "mara")
    copy = ["--namespace", uuid.uuid4().hex]
    run("import", *copy, stdin=run("list", "--json"))
    fields = ("text", "tags", "source", "metadata", "occurred_at")
    [original], [copied] = lines("list"), lines("list", *copy)
    assert [copied[name] for name in fields] == [original[name] for name in fields]


def test_a_backup_is_private_and_restores_every_namespace(make_engine, tmp_path):
    client = memsvc.Client.over(make_engine(entailment="off"))
    client.store([{"text": town, "key": "depot"} for town in ("Tartu", "Narva")], namespace="a")
    client.store("Mara likes tea.", namespace="b")
    backup = tmp_path / "backup.jsonl"
    old, new = ["--store", tmp_path / "store"], ["--store", f"sqlite:///{tmp_path}/new.db"]

    assert lines("export", backup, "--all-namespaces", *old)[0]["exported"] == 3
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    assert "--all-namespaces" in run("import", backup, "-n", "c", *new, status=2)
    assert lines("import", backup, *new) == [{"imported": 3, "skipped": 0}]
    assert run("export", "--all-namespaces", *new) == backup.read_text()

    one = run("export", "-n", "b", *old)
    assert lines("import", *new, stdin=one) == [{"imported": 0, "skipped": 1}]
    assert lines("import", "-n", "c", *new, stdin=one) == [{"imported": 1, "skipped": 0}]


def test_compact_asks_a_server(remote, server, monkeypatch):
    stored("On the server.")
    assert lines("compact")[0]["bytes_after"] > 0
    monkeypatch.delenv("MEMSVC_SERVER")
    assert "Compacted" in run("compact", "--server", server.grpc)


def test_compact_erases_and_reindex_moves(make_engine, tmp_path):
    store = tmp_path / "store"
    with make_engine(embedder=FakeEmbedder()) as engine:
        client = memsvc.Client.over(engine)
        client.store(
            ["The ferry is late.", "The password is swordfish."], source="a", keep_secrets=True
        )
        client.forget(next(client.list(newest_first=True)).id)
    assert lines("compact", "--store", store)[0]["bytes_after"] > 0
    assert not any(b"swordfish" in p.read_bytes() for p in store.rglob("*") if p.is_file())
    assert "memsvc reindex" in run("recall", "boat", "--store", store, status=4)
    assert lines("reindex", "--store", store)[0]["reindexed"] == 1
    assert "The ferry is late." in run("recall", "boat", "--store", store)


def test_a_failed_export_leaves_the_old_backup(remote, tmp_path, monkeypatch):
    def breaking(client, **_):
        yield from ()
        raise memsvc.Unavailable("the server went away")

    monkeypatch.setattr(memsvc.Client, "export", breaking)
    (backup := tmp_path / "backup.jsonl").write_text("old")
    run("export", backup, status=7)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_help_loads_nothing_heavy():
    code = (
        "import sys; from memsvc.cli import cli; cli(['--help'], standalone_mode=False); "
        "print(*sys.modules)"
    )
    words = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "recall" in words
    assert not words & {"faiss", "grpc", "onnxruntime", "tokenizers", "numpy", "mcp.server"}


def test_a_narrow_terminal_and_a_closed_pipe_give_no_traceback(remote):
    stored("Zoë 仓库")
    narrow = os.environ | {"PYTHONIOENCODING": "latin-1"}
    assert b"Zo\xeb \\u4ed3" in subprocess.check_output([*PROGRAM, "list"], env=narrow)
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*PROGRAM, "export"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_ctrl_c_gives_no_traceback(remote, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with (
        subprocess.Popen(
            [*PROGRAM, "import", pipe],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
        pipe.open("w"),  # returns once the command has opened the other end
    ):
        process.send_signal(signal.SIGINT)
        assert process.communicate()[1] == b"Error: interrupted\n"
    assert process.returncode == 130


def test_the_demo_uses_its_own_store_and_leaves_nothing(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path), "MEMSVC_STORE": str(tmp_path / "mine")}
    shown = subprocess.check_output([*PROGRAM, "demo"], env=env, text=True)
    assert (shown.count("\nstored "), shown.count("\nduplicate ")) == (5, 1)
    assert "React" in shown.partition("memsvc recall")[2].splitlines()[2]
    assert not [*tmp_path.glob("memsvc*"), *tmp_path.glob("mine")]


def test_the_reference_pages_are_current():
    script = Path(__file__).parents[2] / "scripts/generate-docs.py"
    subprocess.run([sys.executable, script, "--check"], check=True)


def test_a_metadata_filter_is_not_dropped_for_a_second_of_its_name(remote):
    stored("The kiln is hot.", "--metadata", "room=2")
    assert "two values" in run("forget", "--metadata", "room=1", "--metadata", "room=2", status=2)


def test_an_empty_list_points_to_the_other_namespaces():
    command = [*PROGRAM, "list", "--store", "memory://"]
    plain = subprocess.run(command, capture_output=True, text=True, check=True)
    assert plain.stdout == ""
    assert "`memsvc namespaces`" in plain.stderr
    assert subprocess.check_output([*command, "--json"], stderr=subprocess.STDOUT) == b""


def test_a_recall_of_two_namespaces_in_order_of_time(remote):
    other = uuid.uuid4().hex
    stored("The kiln was sold.", "--occurred-at", "2025-03-09")
    stored("We bought a kiln.", "--occurred-at", "2021-03-09", "-n", other)
    shown = run("recall", "kiln sold", "--also-read", other, "--oldest-first").splitlines()
    assert f"in {other}" in shown[0]
    assert shown[1::2] == ["  We bought a kiln.", "  The kiln was sold."]


def test_a_timeline_says_where_it_is_cut(remote, server):
    with memsvc.connect(server.grpc, namespace=os.environ["MEMSVC_NAMESPACE"]) as client:
        reply = client.store([{"text": "🌲" * 2001, "source": f"s{n}"} for n in range(40)])
        memory = client.get(reply.results[0].id, timeline=True)
    _, timeline = run("get", memory.id, "--timeline").split("Timeline")
    assert timeline.count("said  by s") == timeline.count("🌲…") == len(memory.timeline)
    assert f"{memory.timeline_omitted} earlier events did not fit" in timeline
    assert "Timeline" not in run("get", memory.id)
