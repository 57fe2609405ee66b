"""Adds to grpcio's reflection: protocol version 1, proto comments, and lookup by method name."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf import descriptor_pool, text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc_reflection.v1alpha import reflection_pb2

from memsvc.api.descriptors import commented_files
from memsvc.api.rpcs import RPCS

SERVICE_OF = {f"{rpc.service}.{rpc.name}": rpc.service for rpc in RPCS.values()}
VERSIONS = ("grpc.reflection.v1.ServerReflection", "grpc.reflection.v1alpha.ServerReflection")


def _describe_v1() -> None:
    """Register a descriptor for reflection v1, which is v1alpha under another name.

    Clients ask for the descriptor of every listed service, this one included.
    """
    alpha = FileDescriptorProto.FromString(reflection_pb2.DESCRIPTOR.serialized_pb)
    renamed = text_format.MessageToString(alpha).replace("v1alpha", "v1")
    file = text_format.Parse(renamed, FileDescriptorProto())
    file.name = "grpc/reflection/v1/reflection.proto"
    file.ClearField("options")  # v1alpha's options mark it as deprecated
    descriptor_pool.Default().AddSerializedFile(file.SerializeToString())


_describe_v1()


def reflect(
    plain: Callable[[Iterator[Any], Any], Iterator[Any]], requests: Iterator[Any], context: Any
) -> Iterator[Any]:
    for reply in plain(map(_findable, requests), context):
        files = reply.file_descriptor_response.file_descriptor_proto
        for index, packed in enumerate(files):
            if file := commented_files().get(FileDescriptorProto.FromString(packed).name):
                files[index] = file.SerializeToString()
        yield reply


def _findable(request: Any) -> Any:
    """Turn a lookup of a method into one of its service, since protobuf's pool finds no methods."""
    if service := SERVICE_OF.get(request.file_containing_symbol):
        request.file_containing_symbol = service
    return request
