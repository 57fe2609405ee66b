"""Keepalive and connection age, as a client sees them in HTTP/2's frames."""

import socket
import time
from contextlib import contextmanager

import grpc
import pytest

from memsvc.api.rpcs import RPCS
from memsvc.server.listening import Address
from memsvc.v1.memory_pb2 import ExportRequest, ExportResponse

SETTINGS, PING, GOAWAY, ACK = 4, 6, 7, 1


class Wire:
    def __init__(self, file):
        self._file = file

    def send(self, kind, payload=b"", flags=0):
        self._file.write(len(payload).to_bytes(3) + bytes([kind, flags, 0, 0, 0, 0]) + payload)
        self._file.flush()

    def next(self):
        """The next GOAWAY or acknowledgement."""
        while True:
            header = self._file.read(9)
            payload, (kind, flags) = self._file.read(int.from_bytes(header[:3])), header[3:5]
            if kind == GOAWAY or flags == ACK:
                return kind, payload
            if kind in (SETTINGS, PING) and not flags:
                self.send(kind, payload if kind == PING else b"", ACK)


@contextmanager
def wire(server):
    at = Address.parse("grpc", server.grpc)
    with socket.create_connection((at.host, at.port), 60) as link, link.makefile("rwb") as file:
        file.write(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
        (connection := Wire(file)).send(SETTINGS)
        yield connection


def test_a_client_without_calls_may_ping_every_few_seconds(server):
    with wire(server) as connection:
        assert connection.next()[0] == SETTINGS
        # gRPC forgives two pings that come too soon. A third would end the connection.
        for pause in (0, 0, 0, 5.1):
            time.sleep(pause)
            connection.send(PING, bytes(8))
            assert connection.next()[0] == PING
        connection.send(SETTINGS)
        assert connection.next()[0] == SETTINGS


def test_an_old_connection_is_sent_away_and_its_export_goes_on(start):
    server = start(connection_age_seconds=0.2)
    server.client("grpc").store("The kiln fires on Fridays")
    export = RPCS["Export"].path

    def late_request():
        for _ in range(2):  # the second is sent away well after the export's own connection
            with wire(server) as younger:
                while (frame := younger.next())[0] != GOAWAY:
                    pass
                assert b"max_age" in frame[1]
        yield ExportRequest().SerializeToString()

    with grpc.insecure_channel(server.grpc) as channel:
        replies = channel.stream_stream(export, None, ExportResponse.FromString)(late_request())
        assert "kiln" in str(list(replies))


@pytest.mark.parametrize("seconds", [0, 1e12])
def test_an_age_of_never_sends_nobody_away(start, seconds):
    with wire(start(connection_age_seconds=seconds)) as connection:
        assert connection.next()[0] == SETTINGS
        time.sleep(0.1)
        connection.send(PING, bytes(8))
        assert connection.next()[0] == PING
