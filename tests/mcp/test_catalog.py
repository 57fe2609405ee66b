"""The tool list: what it costs, and that it tells a model of every argument."""

import json
import re

import jsonschema
import pytest

from memsvc.api.filters import READ_FILTERS
from memsvc.mcp.catalog import catalog
from memsvc.mcp.connection import Namespaces
from memsvc.text.token_estimate import estimate
from memsvc.v1 import memory_pb2 as pb
from tests.mcp.harness import over_http

MOST_TOKENS = 2450
CATALOG = catalog(Namespaces(""), allow_bulk_forget=True)
MESSAGES = {
    "memory_store": (pb.StoreRequest, pb.Entry),
    "memory_recall": (pb.RecallRequest,),
    "memory_forget": (pb.ForgetRequest,),
    "memory_update": (pb.UpdateRequest,),
    "memory_stats": (),
    "memory_brief": (pb.BriefRequest,),
    "memory_get": (pb.GetRequest,),
    "memory_list": (pb.ListRequest,),
}


def test_the_list_is_small_with_the_namespaces_of_a_project(server):
    with over_http(server.http, "namespace=project-shop-api-1a2b3c4d&also_write=personal") as tools:
        result = tools.portal.call(tools.client.list_tools)
    sent = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    assert estimate(json.dumps(sent)) < MOST_TOKENS


@pytest.mark.parametrize("name", CATALOG)
def test_every_argument_is_made_known_and_has_its_name_from_the_api(name):
    tool = CATALOG[name].listing()
    jsonschema.Draft202012Validator.check_schema(tool.input_schema)
    known = {*tool.input_schema["properties"], *re.findall(r"\w+", tool.description)}
    if "memory_list's filters" in tool.description:
        known.update(READ_FILTERS)
    fields = {field.name for kind in MESSAGES[name] for field in kind.DESCRIPTOR.fields}
    taken = set(CATALOG[name].input_schema["properties"])
    assert taken <= known
    assert taken <= fields - {"namespace"} | {"offset"}


def test_a_client_that_validates_passes_unlisted_arguments():
    arguments = {"entries": [{"text": "a", "tags": ["b"]}], "session_id": "c"}
    jsonschema.validate(arguments, CATALOG["memory_store"].listing().input_schema)


def test_forget_lists_all_its_arguments_so_that_no_client_drops_a_filter():
    forget = CATALOG["memory_forget"]
    assert forget.listing().input_schema == forget.input_schema
