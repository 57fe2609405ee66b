"""What grpcio's reflection lacks: comments, and methods as symbols."""

from collections.abc import Callable, Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FileDescriptorProto

from memsvc.api.rpcs import RPCS
from memsvc.server.descriptors import commented_files

SERVICE_OF = {f"{rpc.service}.{rpc.name}": rpc.service for rpc in RPCS.values()}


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
