import pytest

from memsvc.locations import public_name
from memsvc.v1.api_key_pb2 import RIGHTS_READ
from tests.server.harness import served


def test_a_caller_learns_its_key_and_only_the_owner_learns_the_store(embedder, tmp_path, protocol):
    with served(embedder, store=str(tmp_path)) as server:
        keyless = server.client(protocol).describe()
        assert (keyless.HasField("api_key"), keyless.store) == (False, str(tmp_path))
        reader, tenant, owner = (
            server.client(protocol, api_key=server.key(*key)).describe()
            for key in [("read", "a", "b/*"), ("admin", "b/*"), ("admin", "*")]
        )
    assert (reader.api_key.rights, reader.api_key.namespaces) == (RIGHTS_READ, ["a", "b/*"])
    assert (reader.store, tenant.store, owner.store) == ("", "", str(tmp_path))


@pytest.mark.parametrize(
    ("store", "name"),
    [
        ("postgresql://ann:hun@ter2@db:5432/memory", "postgresql://db:5432/memory"),
        ("postgres://db/memory?password=hunter2&sslmode=require", "postgres://db/memory"),
        (" rediss://hunter2@cache:6380/1#hunter2", "rediss://cache:6380/1"),
        ("postgres://db/memory?password=hun@ter2", ""),
        ("postgres://ann:hun?ter2@db/memory", ""),
        ("memory://", "memory://"),
        ("here", "{}/here"),
        ("sqlite:///here.db", "sqlite:///{}/here.db"),
    ],
)
def test_the_name_of_a_store_holds_anywhere_and_has_no_credential(
    store, name, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert public_name(store) == name.format(tmp_path)
