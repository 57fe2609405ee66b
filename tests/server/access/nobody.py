"""A relay that runs as the user `nobody`, so that whatever calls through it is that user's call.

It prints its port, then the port of each connection that it makes, and ends with its stdin.
"""

import encodings.idna  # noqa: F401  (`nobody` may be unable to read Python's own files later)
import os
import pwd
import socket
import struct
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from types import SimpleNamespace

RESET_ON_CLOSE = struct.pack("ii", 1, 0)  # which frees the port at once


def endpoint(address):
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


@contextmanager
def relay(address):
    command = [sys.executable, "-uI", __file__, address]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def next_port():
            return int(process.stdout.readline())

        def stop():
            process.stdin.close()
            process.wait()

        yield SimpleNamespace(address=f"127.0.0.1:{next_port()}", next_port=next_port, stop=stop)


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
        target.shutdown(socket.SHUT_WR)


def _serve(listener, address):
    while True:
        near = listener.accept()[0]
        host, port = endpoint(address)
        far = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
        # Before it connects, since a test may stop the relay as soon as it has.
        far.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, RESET_ON_CLOSE)
        far.bind(("", 0))  # a bound port is this socket's alone, so a test can take it afterwards
        far.connect((host, port))
        print(far.getsockname()[1])
        _in_background(_copy, near, far)
        _in_background(_copy, far, near)


if __name__ == "__main__":
    os.setuid(pwd.getpwnam("nobody").pw_uid)
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1])
    _in_background(_serve, listener, sys.argv[1])
    sys.stdin.read()
    os._exit(0)
