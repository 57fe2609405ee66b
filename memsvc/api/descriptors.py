"""Helpers for proto descriptors: field types and names, and the comments of the .proto files."""

from functools import cache
from importlib.resources import files
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet

TIMESTAMP = "google.protobuf.Timestamp"
FIELD_MASK = "google.protobuf.FieldMask"


def type_name(field: Any) -> str | None:
    """The full name of a field's message type, if it has one."""
    return field.message_type.full_name if field.message_type else None


@cache
def is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@cache
def is_list(field: Any) -> bool:
    # `label` left protobuf 7, and `is_repeated` is not in 5.
    return not is_map(field) and isinstance(field.default_value, list)


@cache
def fields_by_spelling(message: Any) -> dict[str, Any]:
    """Map the proto name and the JSON name of each field of a message descriptor to that field."""
    return {name: field for field in message.fields for name in (field.name, field.json_name)}


def enum_names(field: Any) -> dict[str, int]:
    """Map an enum field's short value names to their numbers: `LEVEL_FULL` is under `full`."""
    unspecified, *values = field.enum_type.values
    prefix = unspecified.name.removesuffix("UNSPECIFIED")
    return {value.name.removeprefix(prefix).lower(): value.number for value in values}


@cache
def commented_files() -> dict[str, FileDescriptorProto]:
    packed = files("memsvc.v1").joinpath("descriptors.binpb").read_bytes()
    return {file.name: file for file in FileDescriptorSet.FromString(packed).file}


@cache
def comments() -> dict[str, str]:
    """Map the full name of each service, method, message, field, enum and value to its comment."""
    found = {}
    for file in commented_files().values():
        for location in file.source_code_info.location:
            if location.leading_comments and (name := _name_at(file, list(location.path))):
                paragraphs = location.leading_comments.split("\n\n")
                found[name] = "\n\n".join(" ".join(text.split()) for text in paragraphs)
    return found


def _name_at(file: FileDescriptorProto, path: list[int]) -> str | None:
    """Return the full name of the message, field or other element that `path` leads to in a file.

    `path` is a source location's path: pairs of a field number and an index, from the file
    downwards. A path of odd length leads to no element, and gives `None`.
    """
    if len(path) % 2:
        return None
    node, names = file, [file.package]
    for number, index in zip(path[::2], path[1::2], strict=True):
        node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
        names.append(getattr(node, "name", ""))
    return ".".join(names)
