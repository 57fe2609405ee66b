"""A filter is a field in the protos. All else follows from that, and none is ever ignored."""

import inspect

import click
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.message_factory import GetMessageClass

from memsvc.api.descriptors import TIMESTAMP, enum_names, type_name
from memsvc.api.filters import FORGET_FILTERS, READ_FILTERS
from memsvc.api.messages import build
from memsvc.cli import cli
from memsvc.cli.fields import field_options
from memsvc.client import Client
from memsvc.engine import filters
from memsvc.errors import InvalidArgument
from memsvc.mcp.catalog import _filter, catalog
from memsvc.mcp.connection import Namespaces
from memsvc.v1 import memory_pb2 as pb

Field = descriptor_pb2.FieldDescriptorProto


def forget_request_with(**new_field):
    """`ForgetRequest` as it would be with one more field, named `colour`."""
    pool = descriptor_pool.DescriptorPool()

    def add(file):
        for dependency in file.dependencies:
            add(dependency)
        proto = descriptor_pb2.FileDescriptorProto.FromString(file.serialized_pb)
        for message in proto.message_type:
            if message.name == "ForgetRequest":
                message.field.add(name="colour", number=999, **new_field)
        pool.Add(proto)

    add(pb.DESCRIPTOR)
    return GetMessageClass(pool.FindMessageTypeByName(pb.ForgetRequest.DESCRIPTOR.full_name))


@pytest.mark.parametrize(
    ("new_field", "value"),
    [
        ({"type": Field.TYPE_STRING}, "red"),
        ({"type": Field.TYPE_BOOL}, True),
        ({"type_name": ".memsvc.v1.Level", "label": Field.LABEL_REPEATED}, [1]),
    ],
)
@pytest.mark.parametrize("others", ["nothing", "tags", "ids", "session_id", "all", "prefix"])
def test_a_new_filter_never_widens_a_forget(make_fake, new_field, value, others):
    client = make_fake()
    stored = client.store("The depot is in Tartu.", tags="x", session_id="s").results[0]
    beside = {
        "nothing": {},
        "tags": {"tags": ["x"]},
        "ids": {"ids": [stored.id]},
        "session_id": {"session_id": "s"},
        "all": {"all": True},
        "prefix": {"namespace_prefix": "default", "tags": ["x"]},
    }[others]
    request = forget_request_with(**new_field)(colour=value, **beside)
    with pytest.raises(InvalidArgument, match="colour"):
        client._transport._engine.call("Forget", request)
    assert client.stats().total_memories == 1


def some_value(field):
    if field.enum_type:
        return next(iter(enum_names(field)))
    if type_name(field) == TIMESTAMP:
        return "2025-03-09"
    if field.type == field.TYPE_BOOL:
        return True
    return {"metadata": {"a": "b"}, "metadata_ranges": {"a": {"gt": 1}}}.get(field.name, "x")


@pytest.mark.parametrize(
    ("method", "kind", "scope_of", "fields"),
    [
        ("recall", pb.RecallRequest, filters.recall_scope, READ_FILTERS),
        ("brief", pb.BriefRequest, filters.recall_scope, READ_FILTERS),
        ("list", pb.ListRequest, filters.list_scope, READ_FILTERS),
        ("forget", pb.ForgetRequest, filters.forget_scope, FORGET_FILTERS),
    ],
)
def test_every_filter_is_offered_everywhere_and_narrows(method, kind, scope_of, fields):
    tool = catalog(Namespaces(""), allow_bulk_forget=True)[f"memory_{method}"]
    assert set(fields) <= set(tool.input_schema["properties"])
    assert set(fields) <= {each.name for each in cli.get_command(None, method).params}
    assert set(fields) <= set(inspect.signature(getattr(Client, method)).parameters)
    for name in fields.keys() - {"ids"}:
        request = build(kind, {name: some_value(fields[name])})
        assert scope_of(request, 0) != scope_of(kind(), 0), name


def test_a_list_of_enum_values_is_offered_by_their_short_names(monkeypatch):
    kind = forget_request_with(type_name=".memsvc.v1.Level", label=Field.LABEL_REPEATED)
    field = kind.DESCRIPTOR.fields_by_name["colour"]
    monkeypatch.setattr("memsvc.cli.fields.comments", lambda: {field.full_name: "Only these."})
    assert _filter(field)["items"]["enum"] == ["full", "summary", "keywords"]
    command = click.command()(field_options(kind, "colour")(lambda **given: given))
    given = command.main(["--colour", "full", "--colour", "keywords"], standalone_mode=False)
    assert list(build(kind, given).colour) == [1, 3]
