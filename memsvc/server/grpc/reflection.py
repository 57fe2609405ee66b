"""What grpcio's reflection lacks: version 1, comments, and methods as symbols."""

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
    """Version 1 is v1alpha under another name. Clients ask about each listed service."""
    alpha = FileDescriptorProto.FromString(reflection_pb2.DESCRIPTOR.serialized_pb)
    renamed = text_format.MessageToString(alpha).replace("v1alpha", "v1")
    file = text_format.Parse(renamed, FileDescriptorProto())
    file.name = "grpc/reflection/v1/reflection.proto"
    file.ClearField("options")  # they call it deprecated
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
    """protobuf's pool finds the file of a service, but not that of its methods."""
    if service := SERVICE_OF.get(request.file_containing_symbol):
        request.file_containing_symbol = service
    return request
