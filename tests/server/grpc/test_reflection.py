import os
import subprocess
from pathlib import Path

import grpc
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from grpc_reflection.v1alpha import reflection_pb2

from tests.backends import require
from tests.support import serve

TOUR = Path(__file__).parents[3] / "clients" / "grpcurl" / "tour.sh"


@pytest.mark.parametrize("version", ["v1", "v1alpha"])
def test_reflection_lists_the_services_and_has_the_comments(server, version):
    ask, reply = reflection_pb2.ServerReflectionRequest, reflection_pb2.ServerReflectionResponse
    itself = f"grpc.reflection.{version}.ServerReflection"
    method = "memsvc.v1.SessionService.ViewSession"
    requests = [ask(list_services=""), ask(file_containing_symbol=method)]
    with grpc.insecure_channel(server.grpc) as channel:
        info = channel.stream_stream(
            f"/{itself}/ServerReflectionInfo", ask.SerializeToString, reply.FromString
        )
        listing, files, own = info(iter([*requests, ask(file_containing_symbol=itself)]))
    assert own.HasField("file_descriptor_response")
    assert {"memsvc.v1.MemoryService", "grpc.health.v1.Health", itself} <= {
        service.name for service in listing.list_services_response.service
    }
    file = FileDescriptorProto.FromString(files.file_descriptor_response.file_descriptor_proto[0])
    assert "Short-term memory for agents" in str(file.source_code_info)


def tour(address, api_key=""):
    require("grpcurl")
    env = os.environ | {"MEMSVC_API_KEY": api_key}
    return subprocess.run(["sh", TOUR, address], env=env, capture_output=True, text=True)


@pytest.mark.clients
def test_grpcurl_lists_describes_stores_and_recalls(tmp_path):
    with serve(tmp_path, "--entailment", "off") as server:
        run = tour(server.grpc)
    assert run.returncode == 0, run.stderr
    expected = [
        "memsvc.v1.MemoryService\n",
        "// Streams the best memories",
        '"stored": 2',
        '"text": "The auth service uses JWT with RS256"',
        '"stats": {',
    ]
    places = [run.stdout.index(text) for text in expected]
    assert places == sorted(places)


@pytest.mark.clients
def test_grpcurl_sends_a_key(start):
    server = start()
    secret = server.key("write", "tour")
    assert "Unauthenticated" in tour(server.grpc).stderr
    assert '"stats": {' in tour(server.grpc, secret).stdout


@pytest.mark.clients
def test_grpcurl_describes_every_service_and_calls_reflection_v1(server):
    require("grpcurl")

    def grpcurl(*arguments):
        return subprocess.check_output(["grpcurl", "-plaintext", *arguments], text=True)

    assert "grpc.reflection.v1.ServerReflection is a service" in grpcurl(server.grpc, "describe")
    method = "grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
    assert "memsvc.v1.MemoryService" in grpcurl("-d", '{"list_services": ""}', server.grpc, method)
