"""Secrets in what is written: warned of, redacted or refused, and found later by `memsvc scan`."""

import json
import random

import pytest
from click.testing import CliRunner

import memsvc
from memsvc.cli import cli
from memsvc.client import Client
from memsvc.errors import InvalidArgument
from testkit.fake_secrets import fill
from tests.support import texts

TOKEN = "ghp_" + fill("{a36}", random.Random(0))
TEXT = f"Deploy with {TOKEN} from CI"


def on_disk(folder):
    return any(TOKEN.encode() in p.read_bytes() for p in folder.rglob("*") if p.is_file())


def test_under_warn_a_secret_is_stored_and_its_kind_named(make_fake):
    fake = make_fake(secrets="warn")
    clean, result = fake.store(["Deploy from CI", TEXT]).results
    assert not clean.secrets
    assert "GitHub" in result.secrets[0]
    assert result.secrets[0] in result.reason
    assert TOKEN not in result.reason
    assert fake.get(result.id).text == TEXT


def test_redact_covers_texts_metadata_and_updates(make_fake, tmp_path):
    client = make_fake(secrets="redact")
    [result] = client.store(TEXT, metadata={"token": TOKEN, "team": "core"}, request_id="r").results
    assert client.get(result.id).text.startswith("Deploy with [redacted: ")
    assert client.get(result.id).metadata["team"] == "core"
    assert "[redacted: " in client.update(result.id, text=f"Now {TOKEN}", request_id="u").text
    assert not on_disk(tmp_path)


def test_refuse_writes_nothing_and_a_conversation_loses_only_that_message(make_fake):
    client = make_fake(secrets="refuse")
    with pytest.raises(InvalidArgument, match=r"entries\[1\]: holds a secret") as error:
        client.store(["Deploy from CI", TEXT])
    assert TOKEN not in str(error.value)
    reply = client.remember([{"role": "user", "content": each} for each in (TEXT, "Use uv")])
    assert (reply.left_out, len(reply.secrets), texts(client.list())) == (1, 1, ["Use uv"])
    with pytest.raises(InvalidArgument, match="holds a secret"):
        client.update(reply.ids[0], text=TEXT)


def test_capture_redacts_by_default_in_the_session_too(fake, tmp_path):
    arguments = json.dumps({"token": TOKEN})
    call = {"id": "c", "type": "function", "function": {"name": "f", "arguments": arguments}}
    messages = [
        {"role": "user", "content": TEXT},
        {"role": "assistant", "content": f"Is it {TOKEN}?", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": TEXT},
        {"role": "user", "content": "Yes."},
    ]
    assert fake.remember(messages, request_id="r").secrets
    fake.create_session("s", "vector_retrieval", remember=True)
    fake.append_messages("s", messages)
    [kept] = memsvc.as_written(fake.view_session("s").messages[1])["tool_calls"]
    assert json.loads(kept["function"]["arguments"])["token"].startswith("[redacted: ")
    assert not on_disk(tmp_path)


def test_scan_finds_secrets_in_versions_and_sessions_and_prints_none(make_engine, tmp_path):
    client = Client.over(make_engine(entailment="off", secrets="warn"))

    def scan():
        client._transport._engine.close()
        return CliRunner().invoke(cli, ["scan", "--store", str(tmp_path / "store"), "--json"])

    [edited] = client.store(TEXT).results
    client.update(edited.id, text="Deploy from CI")
    [replaced] = client.store(f"It is {TOKEN}", key="token").results
    client.store(["It is in the vault"], key="token")
    client.create_session("s")
    client.append_messages("s", {"role": "user", "content": TEXT})
    result = scan()
    found = {(each["id"], each["place"]) for each in map(json.loads, result.stdout.splitlines())}
    assert found == {
        (edited.id, "earlier version"),
        (replaced.id, "replaced value"),
        ("s", "session"),
    }
    assert result.exit_code == 1
    assert TOKEN not in result.output


def test_no_place_in_a_captured_message_hides_a_secret(fake, tmp_path):
    call = {"type": "tool_use", "id": "a", "name": "f", "input": {"data": f"token={TOKEN}"}}
    fake.create_session("s", remember=True)
    fake.append_messages("s", {"role": "assistant", "content": [call]})
    said = {"role": "user", "content": [{"type": "text", "text": f"data: {TOKEN}"}]}
    fake.append_messages("s", said)
    fake.remember({"role": "user", "content": "Use uv"}, metadata={"token": TOKEN}, tags=TOKEN)
    assert not on_disk(tmp_path)


def test_a_password_that_is_given_as_an_answer_is_redacted(fake):
    fake.remember(
        {"role": "assistant", "content": "What is the database password?"}, session_id="s"
    )
    fake.remember({"role": "user", "content": "Xk29mfQ7pLw3"}, session_id="s")
    assert "[redacted: " in texts(fake.list())[-1]


def test_by_default_a_write_is_redacted_and_says_so(make_fake, store_url):
    client = make_fake(store=store_url)
    clean, result = client.store(["Deploy from CI", f"{TEXT} <private>by Ann</private>"]).results
    assert (clean.redacted, result.redacted) == (False, True)
    assert result.reason.endswith("(GitHub token, private span), which was redacted")
    text = "Deploy with [redacted: GitHub token] from CI [redacted: private span]"
    assert client.get(result.id).text == text
    [found] = client.update(clean.id, source=TOKEN).secrets
    assert (found.kind, found.redacted) == ("GitHub token", True)


@pytest.mark.parametrize("meant", [{"keep_secrets": True}, {"tags": ["kept-secret"]}])
def test_a_write_may_keep_its_secrets_unless_they_are_refused(make_fake, meant):
    client = make_fake()
    kept, other = client.store([{"text": TEXT, **meant}, f"Push with {TOKEN}"]).results
    assert (kept.secrets, kept.redacted, other.redacted) == (["GitHub token"], False, True)
    assert (client.get(kept.id).text, client.get(kept.id).tags) == (TEXT, ["kept-secret"])
    updated = client.update(other.id, text=f"Pull with {TOKEN}", **meant)
    assert (updated.text, updated.tags) == (f"Pull with {TOKEN}", ["kept-secret"])
    assert not updated.secrets[0].redacted
    with pytest.raises(InvalidArgument, match="holds a secret"):
        make_fake(store="memory://", secrets="refuse").store(TEXT, **meant)


@pytest.mark.parametrize("holder", ["memory", "session"])
def test_an_export_is_restored_as_it_is_or_refused(make_fake, holder):
    old = make_fake(store="memory://", secrets="warn")
    if holder == "memory":
        old.store(TEXT)
    else:
        old.create_session("s")
        old.append_messages("s", {"role": "user", "content": TEXT})
    items, strict = list(old.export()), make_fake(store="memory://", secrets="refuse")
    with pytest.raises(InvalidArgument, match=r"items\[0\]: holds a secret \(GitHub token\)"):
        strict.import_(items)
    assert not list(strict.export())
    (usual := make_fake()).import_(items)
    assert TOKEN in str(list(usual.export()))
