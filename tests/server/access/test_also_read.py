import pytest

from memsvc import errors

KILN = "The kiln is in the {}"


@pytest.fixture(scope="module")
def key(server):
    for name in ("shop", "home", "bank"):
        server.client("embedded", name).store(KILN.format(name))
    return server.key("read", "shop", "home")


@pytest.fixture(params=["recall", "brief"])
def read(request, server, protocol, key):
    client = server.client(protocol, "shop", key)
    query = ["kiln"] if request.param == "recall" else []
    return lambda **fields: getattr(client, request.param)(*query, **fields)


def test_a_namespace_that_the_key_is_not_for_is_passed_over_and_named(read):
    found = read(also_read=["bank", "home"])
    assert {each.namespace: each.text for each in found} == {
        name: KILN.format(name) for name in ("shop", "home")
    }
    assert found.stats.denied_namespaces == ["bank"]


def test_no_reply_tells_whether_a_denied_namespace_exists(read, server, monkeypatch):
    looked_up, head = set(), server.engine.storage.head
    monkeypatch.setattr(server.engine.storage, "head", lambda n: looked_up.add(n) or head(n))
    full, missing = (read(also_read=[name]).stats for name in ("bank", "void"))
    assert (full.denied_namespaces.pop(), missing.denied_namespaces.pop()) == ("bank", "void")
    assert full == missing == read().stats
    assert looked_up & {"shop", "bank", "void"} == {"shop"}


def test_the_first_namespace_must_be_readable(read):
    with pytest.raises(errors.PermissionDenied):
        list(read(namespace="bank", also_read=["shop"]))


def test_a_get_takes_the_fields_in_its_url(server, key):
    fields = "query=kiln&namespace=home&also_read=bank&also_read=shop&oldest_first=true"
    reply = server.web.get(f"/v1/memory/recall?{fields}", headers={"x-api-key": key}).json()
    assert [each["namespace"] for each in reply["memories"]] == ["shop", "home"]
