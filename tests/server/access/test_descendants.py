"""A key knows its maker, and is revoked with it."""

import json

import pytest
from click.testing import CliRunner

from memsvc import errors
from memsvc.cli import cli
from memsvc.storage.base import SYSTEM, Table
from tests.server.harness import served
from tests.support import FakeEmbedder


@pytest.fixture
def server():
    with served(FakeEmbedder()) as running:
        yield running


class Family:
    """`old` made `child` and `sibling`, and `child` made `grandchild`. `root` is no relative."""

    def __init__(self, server, protocol):
        self._server, self._protocol = server, protocol
        self.secrets = {name: server.key("admin", "*") for name in ("root", "old")}
        for maker, name in ("old", "child"), ("old", "sibling"), ("child", "grandchild"):
            self.secrets[name] = self[maker].create_api_key("*", rights="admin").secret
        self.keys = {name: server.keys.look_up(each)[1] for name, each in self.secrets.items()}

    def __getitem__(self, name):
        return self._server.client(self._protocol, api_key=self.secrets[name])

    def ids(self, *names):
        return [self.keys[name].id for name in names]

    def working(self):
        def works(name):
            try:
                self[name].stats()
            except errors.Unauthenticated:
                return False
            return True

        return set(filter(works, self.secrets))


@pytest.fixture
def family(server, protocol):
    return Family(server, protocol)


def test_descendants_go_with_their_maker_on_every_backend(store_url):
    with served(FakeEmbedder(), store=store_url) as server:
        family = Family(server, "grpc")
        makers = {key.id: key.makers for key in family["root"].list_api_keys()}
        assert makers[family.keys["grandchild"].id] == family.ids("child", "old")
        assert server.keys.revoke(family.secrets["child"])[1] == family.ids("grandchild")
        assert family.working() == {"root", "old", "sibling"}
        family["root"].revoke_api_key(family.secrets["old"])
        assert family.working() == {"root"}


@pytest.mark.parametrize("caller", ["root", "old"])
def test_the_reply_names_the_descendants_that_went(family, caller):
    revoked = family[caller].revoke_api_key(family.secrets["old"])
    assert revoked.revoked_descendants == sorted(family.ids("child", "sibling", "grandchild"))
    assert family.working() == {"root"}


def test_a_rotation_keeps_them(family):
    revoked = family["child"].revoke_api_key(family.secrets["old"], keep_descendants=True)
    assert not revoked.revoked_descendants
    assert family.working() == {"root", "child", "sibling", "grandchild"}


def test_a_successor_that_revokes_its_maker_is_not_locked_out(family):
    family["child"].revoke_api_key(family.secrets["old"])
    assert family.working() == {"root", "child", "grandchild"}


def test_a_gap_in_the_chain_hides_no_descendant(family):
    family["old"].revoke_api_key(family.secrets["child"], keep_descendants=True)
    family["root"].revoke_api_key(family.secrets["old"])
    assert family.working() == {"root"}


def test_a_key_of_format_2_has_no_maker(server):
    family = Family(server, "grpc")
    rows = dict(server.engine.storage.scan(SYSTEM, Table.API_KEYS, b"", 10))
    for at, key in server.keys.within(None):
        fields = json.loads(rows[at])
        del fields["makers"]
        rows[at] = json.dumps(fields).encode()
        assert key.id == fields["id"]
    server.keys._commit(lambda: rows)
    assert not family["root"].revoke_api_key(family.secrets["old"]).revoked_descendants
    assert family.working() == {"root", "child", "sibling", "grandchild"}


@pytest.mark.parametrize("way", ["--store", "--server"])
def test_the_command_line_revokes_or_keeps_them(tmp_path, way):
    with served(FakeEmbedder(), store=str(tmp_path / "store")) as server:
        family = Family(server, "grpc")

        def revoke(name, *flags):
            place = str(tmp_path / "store") if way == "--store" else server.grpc
            command = ["keys", "revoke", way, place, *family.ids(name), *flags]
            return CliRunner().invoke(cli, command, env={"MEMSVC_API_KEY": family.secrets["root"]})

        kept = json.loads(revoke("old", "--keep-descendants", "--json").stdout)
        assert kept["revoked_descendants"] == []
        said = [line.split()[1] for line in revoke("child").stdout.splitlines()]
        assert said == family.ids("child", "grandchild")
        assert family.working() == {"root", "sibling"}
