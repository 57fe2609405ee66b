"""A secret in any string field of any writing RPC reaches no table and no file."""

import copy
import json
import random
from contextlib import suppress

import pytest

from memsvc.api.descriptors import is_list, is_map
from memsvc.api.keys import Rights
from memsvc.api.messages import build
from memsvc.api.rpcs import RPCS
from memsvc.errors import MemsvcError
from memsvc.storage.base import SYSTEM, Table
from testkit.fake_secrets import fill

WRITING = [rpc for rpc in RPCS.values() if rpc.needs is not Rights.READ]
SHAPES = [
    ("§", "ghp_{a36}"),
    ("by § now", "sk-ant-api03-{u93}AA"),
    ("§", "AKIA{t16}"),
    ("password=§", "Kx7{a9}Q2"),
    ("postgres://app:§@db", "{a14}"),
    ("<private>§</private>", "{l14}"),
]


def fields_of(descriptor, path=()):
    """The path to each string of a message. In a map, that is the name or the value."""
    for field in descriptor.fields:
        if is_map(field):
            key, value = field.message_type.fields
            parts = [each.name for each in (key, value) if each.type == field.TYPE_STRING]
            yield from ((*path, field, part) for part in parts)
        elif field.message_type:
            yield from fields_of(field.message_type, (*path, field))
        elif field.type == field.TYPE_STRING:
            yield (*path, field)


def plant(message, path, text):
    field, *rest = path
    held = getattr(message, field.name)
    if is_map(field) and field.message_type.fields[1].message_type:
        held[text].SetInParent()
    elif is_map(field):
        held.update({text: "a"} if rest == ["key"] else {"a": text})
    elif rest:
        plant((held[0] if held else held.add()) if is_list(field) else held, rest, text)
    elif is_list(field):
        held.append(text)
    elif field.name == "original":
        said = {"role": "user", "name": text[:64], "content": text, text: [text]}
        message.Clear()
        message.original = json.dumps(said)
    else:
        setattr(message, field.name, text)


def usual_request(rpc, client):
    """A request that succeeds, and what it needs in the store."""
    client.create_session("chat", "vector_retrieval", remember=True)
    client.create_session("work", "structured_episodic")
    [stored] = client.store("Tea at four", keep_separate=True).results
    said = [{"role": "user", "content": "Coffee at nine"}]
    fields = {
        "Store": {"entries": [{"text": "Lunch at one"}]},
        "Remember": {"messages": said},
        "Update": {"id": stored.id, "pinned": True},
        "Forget": {"ids": [stored.id], "dry_run": True},
        "AppendMessages": {"session_id": "chat", "messages": said},
        "PopMessage": {"session_id": "chat"},
        "RecordEpisode": {"session_id": "work", "episode": {"action": "Restart it"}},
        "DeleteSession": {"session_id": "gone"},
        "SetPolicy": {"policy": {"history_days": 9}},
        "CreateApiKey": {"namespaces": ["a"], "rights": "read"},
    }
    request = build(rpc.request, fields.get(rpc.name, {}))
    if rpc.name == "Import":
        request.items.append(next(item for item in client.export() if item.HasField("memory")))
    if rpc.name in (*fields, "Import"):
        send(client, rpc, request)
    return request


def send(client, rpc, request):
    reply = client.call(rpc.name, [request] if rpc.client_streams else request)
    return list(reply) if rpc.server_streams else reply


def tables(client):
    storage, found = client._transport._engine.storage, []
    for namespace in (SYSTEM, *storage.all_namespaces()):
        pages = (page for table in Table for page in storage.pages(namespace, table))
        found += [namespace.encode(), *(part for page in pages for row in page for part in row)]
    return b"".join(found).lower()


def leaks(client, rpcs, folder, seed):
    """Plant a new secret in each field in turn. Returns the fields whose secret was stored."""
    rng, fields, found = random.Random(seed), {}, set()
    for rpc in rpcs:
        usual = usual_request(rpc, client)
        for path in fields_of(rpc.request.DESCRIPTOR):
            around, shape = rng.choice(SHAPES)
            secret, request = fill(shape, rng), copy.copy(usual)
            if rpc.name == "Import":  # or it would be skipped
                request.items[0].memory.id = fill("0{h15}", rng)
            plant(request, path, around.replace("§", secret))
            name = ".".join([rpc.name, *(getattr(each, "name", each) for each in path)])
            fields[end := secret[-12:].lower().encode()] = name
            with suppress(MemsvcError):
                send(client, rpc, request)
                if end in tables(client):  # now, since the next write may overwrite it
                    found.add(name)
    files = b"".join(path.read_bytes().lower() for path in folder.rglob("*") if path.is_file())
    return found | {name for end, name in fields.items() if end in files}


@pytest.mark.parametrize("policy", [{}, {"secrets": "refuse"}], ids=["default", "refuse"])
def test_no_field_keeps_a_secret(make_fake, store_url, backend, tmp_path, policy):
    client = make_fake(store=store_url, **policy)
    rpcs = [rpc for rpc in WRITING if policy or rpc.name != "Import"]  # which restores a backup
    assert leaks(client, rpcs, tmp_path, seed=backend) == set()


def test_under_warn_the_same_search_finds_them(make_fake, tmp_path):
    client = make_fake(secrets="warn", capture_secrets="warn")
    assert leaks(client, WRITING, tmp_path, seed=0) >= {
        *("Store.namespace", "Store.session_id", "Store.entries.key", "Update.metadata.key"),
        *("Remember.messages.role", "Remember.messages.original", "CreateSession.session_id"),
        *("AppendMessages.messages.payload", "RecordEpisode.episode.situation.value"),
        *("Import.items.memory.wordings.witnesses.source", "CreateApiKey.name"),
    }
