"""The names that the protos give to generated Java, C# and Go."""

from importlib.resources import files
from pathlib import PurePath

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet, FileOptions

FILES = FileDescriptorSet.FromString(files("memsvc.v1").joinpath("descriptors.binpb").read_bytes())
each_file = pytest.mark.parametrize("file", FILES.file, ids=lambda file: file.name)


def pascal_case(name):
    return name.title().replace("_", "")


@each_file
def test_the_language_options_stay_as_released(file):
    assert file.options == FileOptions(
        csharp_namespace="Memsvc.V1",
        go_package="memsvc.example/client/pb",
        java_multiple_files=True,
        java_outer_classname=f"{pascal_case(PurePath(file.name).stem)}Proto",
        java_package="memsvc.v1",
    )


@each_file
def test_no_name_clashes_in_csharp(file):
    """Only the names are checked here. The Java is compiled, in tests/clients."""
    types = {each.name for other in FILES.file for each in (*other.message_type, *other.enum_type)}
    classes = {f"{pascal_case(PurePath(file.name).stem)}Reflection"}
    assert not types & (classes | {service.name for service in file.service})
    for message in file.message_type:
        properties = {pascal_case(field.name) for field in message.field}
        optional = [pascal_case(field.name) for field in message.field if field.proto3_optional]
        members = {f"{verb}{name}" for name in optional for verb in ("Has", "Clear")}
        members |= {message.name, "Types", "Descriptor", "Parser", "Clone", "Equals", "ToString"}
        assert not properties & members
