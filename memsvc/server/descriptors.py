"""The proto descriptors with their comments, which the generated modules leave out."""

from functools import cache
from importlib.resources import files

from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet


@cache
def commented_files() -> dict[str, FileDescriptorProto]:
    packed = files("memsvc.v1").joinpath("descriptors.binpb").read_bytes()
    return {file.name: file for file in FileDescriptorSet.FromString(packed).file}


@cache
def comments() -> dict[str, str]:
    """The comment of each service, method, message, field, enum and value, by its full name."""
    found = {}
    for file in commented_files().values():
        for location in file.source_code_info.location:
            if location.leading_comments and (name := _name_at(file, list(location.path))):
                paragraphs = location.leading_comments.split("\n\n")
                found[name] = "\n\n".join(" ".join(text.split()) for text in paragraphs)
    return found


def _name_at(file: FileDescriptorProto, path: list[int]) -> str | None:
    """A location's path is pairs of a field number and an index, from the file downwards."""
    if len(path) % 2:
        return None
    node, names = file, [file.package]
    for number, index in zip(path[::2], path[1::2], strict=True):
        node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
        names.append(getattr(node, "name", ""))
    return ".".join(names)
