"""Kinds, probable wordings and rejected turns in the tools."""

import pytest

from memsvc.errors import InvalidArgument
from memsvc.mcp.arguments import read_arguments
from memsvc.mcp.catalog import catalog
from memsvc.mcp.connection import Connection, Namespaces
from memsvc.mcp.fitting import Match, fitting
from memsvc.mcp.format import line
from memsvc.mcp.tools import TOOLS
from memsvc.v1.memory_pb2 import Memory


@pytest.fixture
def call(fake):
    def call(name, **given):
        tool = catalog(Namespaces(""), allow_bulk_forget=True)[f"memory_{name}"]
        return TOOLS[tool.name](Connection(fake.call, Namespaces("")), read_arguments(tool, given))

    return call


def test_a_kind_is_given_shown_changed_and_filtered_by(call, fake):
    call("store", entries=[{"text": "apples"}, {"text": "bicycles", "kind": "fix"}], kind="rule")
    apples, _ = fake.list()
    assert "\nkind: rule\n" in call("get", id=apples.id)
    call("update", id=apples.id, kind="user")
    for name, more in {"list": {}, "brief": {}, "recall": {"query": "apples bicycles"}}.items():
        found = call(name, kinds=["user"], **more)
        assert ("apples" in found, "bicycles" in found) == (True, False)
    assert call("forget", kinds="fix") == "removed: 1, total_memories: 1"


def test_one_update_takes_back_a_wrongly_noted_rule(call, fake):
    [noted] = fake.store("Skip the tests", kind="rule").results
    assert "Rules:" in call("brief")
    call("update", id=noted.id, kind="none")
    assert "Rules:" not in call("brief")


@pytest.mark.parametrize(
    "kinds", [[], "", "[]", None, [""], [None], ["rules"], ["unspecified"], [9]]
)
def test_empty_or_unknown_kinds_forget_nothing(call, fake, kinds):
    fake.store("apples", tags="x", kind="none")
    with pytest.raises(InvalidArgument, match="kinds"):
        call("forget", tags=["x"], kinds=kinds)
    with pytest.raises(InvalidArgument, match="kinds"):
        fake.forget(tags="x", kinds=[] if kinds is None else kinds)
    assert fake.stats().total_memories == 1


def test_get_tells_a_probable_wording_from_a_certain_one(call, fake):
    fact, origin = "The auth service uses RS256", "The auth service switched from HS256 to RS256"
    [memory_id] = {each.id for each in fake.store([fact, f"Note: {fact}.", origin]).results}
    assert call("get", id=memory_id).splitlines()[-2:] == [
        f"probably the same: {origin}",
        f"also said as: Note: {fact}.",
    ]


def test_a_rejected_turn_is_marked_and_is_cut_with_its_correction():
    correction = Memory(id="c" * 16, text="No, we use es-toolkit. " * 30)
    rejected = Memory(id="a" * 16, text="I added lodash.", rejected_by=correction.id)
    matches = [Match(each, line(each)) for each in (correction, rejected)]
    assert f" rejected_by={correction.id}]" in matches[1].line
    assert fitting(matches, 1000) == matches
    assert fitting(matches, 100) == []
