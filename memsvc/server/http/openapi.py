"""The OpenAPI document, derived from the proto files and their comments."""

from functools import cache
from importlib.metadata import version
from typing import Any

from google.protobuf.descriptor import FieldDescriptor

from memsvc.api.descriptors import FIELD_MASK, TIMESTAMP, comments, is_list, is_map
from memsvc.api.rpcs import RPCS, SERVICES, Rpc
from memsvc.server.http.rest import EVENTS, JSON, JSON_LINES

Schema = dict[str, Any]

SCALARS: dict[int, Schema] = {
    FieldDescriptor.CPPTYPE_STRING: {"type": "string"},
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    FieldDescriptor.CPPTYPE_INT64: {"type": "string", "pattern": "^-?[0-9]+$"},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "string", "pattern": "^[0-9]+$"},
}
WELL_KNOWN: dict[str, Schema] = {
    TIMESTAMP: {
        "type": "string",
        "anyOf": [{"format": "date-time"}, {"format": "date"}],
    },
    FIELD_MASK: {"type": "string", "examples": ["text,expires_at"]},
}
METADATA_VALUE: Schema = {"type": ["string", "number", "boolean"]}
ERROR: Schema = {
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string", "description": "The name of the gRPC status."},
                "message": {"type": "string", "description": "The cause and the remedy."},
            },
        }
    },
}


@cache
def openapi() -> Schema:
    schemas = {"Error": ERROR}
    paths = {
        rpc.route: {m.lower(): _operation(rpc, m, schemas) for m in rpc.verbs}
        for rpc in RPCS.values()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "memsvc", "version": version("memsvc")},
        "tags": [{"name": s.name, "description": comments()[s.full_name]} for s in SERVICES],
        "security": [{"apiKey": []}, {}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"apiKey": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(rpc: Rpc, method: str, schemas: dict[str, Schema]) -> Schema:
    reply = {"schema": _reference(rpc.response.DESCRIPTOR, schemas)}
    media_type = JSON_LINES if rpc.replies_in_lines else JSON
    content = {EVENTS if rpc.is_endless else media_type: reply}
    if rpc.is_budgeted:
        content[EVENTS] = {"schema": {"type": "string"}}
    error = {"schema": {"$ref": "#/components/schemas/Error"}}
    operation: Schema = {
        "operationId": rpc.name if method == "POST" else f"{rpc.name}By{method.title()}",
        "tags": [rpc.service.rpartition(".")[2]],
        "description": comments()[f"{rpc.service}.{rpc.name}"],
        "responses": {
            "200": {"description": "The reply.", "content": content},
            "default": {"description": "An error.", "content": {JSON: error}},
        },
    }
    if method == "GET":
        operation["parameters"] = [_parameter(f, schemas) for f in rpc.request.DESCRIPTOR.fields]
    else:
        request = {"schema": _reference(rpc.request.DESCRIPTOR, schemas)}
        types = (JSON, JSON_LINES) if rpc.client_streams else (JSON,)
        operation["requestBody"] = {"content": dict.fromkeys(types, request)}
    return operation


def _parameter(field: Any, schemas: dict[str, Schema]) -> Schema:
    return {
        "name": field.name,
        "in": "query",
        "style": "deepObject" if is_map(field) else "form",
        "explode": True,
        "schema": _field(field, schemas),
    } | _described(field)


def _reference(descriptor: Any, schemas: dict[str, Schema]) -> Schema:
    """Return a `$ref` to a message or enum, adding its schema and those it uses to `schemas`."""
    if descriptor.name not in schemas:
        schema = schemas[descriptor.name] = _described(descriptor)
        if hasattr(descriptor, "fields"):
            fields = {f.name: _field(f, schemas) | _described(f) for f in descriptor.fields}
            schema |= {"type": "object", "properties": fields, "additionalProperties": False}
            # A chat message, which may be in a provider's format.
            if {"original", "content"} <= fields.keys():
                schema["additionalProperties"] = True
                fields["content"]["type"] = ["string", "array", "null"]
        else:
            schema |= {"type": "string", "enum": [value.name for value in descriptor.values]}
    return {"$ref": f"#/components/schemas/{descriptor.name}"}


def _field(field: Any, schemas: dict[str, Schema]) -> Schema:
    if is_map(field):
        values = _field(field.message_type.fields_by_name["value"], schemas)
        values = METADATA_VALUE if field.name == "metadata" else values
        return {"type": "object", "additionalProperties": values}
    if kind := field.message_type or field.enum_type:
        one = WELL_KNOWN.get(kind.full_name) or _reference(kind, schemas)
    elif field.containing_type.name == "Range":
        one = {"type": ["string", "number"]}
    elif field.type == field.TYPE_BYTES:
        one = {"type": "string", "contentEncoding": "base64"}
    else:
        one = SCALARS[field.cpp_type]
    return {"type": "array", "items": one} if is_list(field) else one


def _described(descriptor: Any) -> Schema:
    comment = comments().get(descriptor.full_name)
    return {"description": comment} if comment else {}
