"""What makes a race certain: a server that pauses, and a connection that breaks."""

import select
import socket
import socketserver
import threading
import time
from collections import defaultdict
from contextlib import closing, contextmanager, suppress

from memsvc.errors import Cancelled, DeadlineExceeded

PATIENCE = 30  # seconds


class Holds:
    """Pauses calls by the start of their namespace, until the server sees the caller give up.

    In `held…` a recall pauses after its first message, and Stats waits for the end of that: a
    client that asks for it shows that it cancelled while its connection was still open.
    In `stuck…` every call pauses.
    """

    def __init__(self, engine):
        self.given_up = defaultdict(threading.Event)
        self._call, engine.call = engine.call, self._held

    def _held(self, rpc, request, *call):
        namespace = getattr(request, "namespace", "")
        if namespace.startswith("stuck"):
            self._pause(namespace, *call)
        if namespace.startswith("held") and rpc == "Recall":
            return self._recall(request, *call)
        if namespace.startswith("held") and rpc == "Stats":
            assert self.given_up[namespace].wait(PATIENCE), "the recall was not cancelled"
        return self._call(rpc, request, *call)

    def _recall(self, request, call):
        with closing(self._call("Recall", request, call)) as replies:
            try:
                yield next(replies)
            except GeneratorExit:  # the cancel overtook the sending
                self.given_up[request.namespace].set()
                raise
            self._pause(request.namespace, call)
            yield from replies

    def _pause(self, namespace, call):
        try:
            for _ in range(PATIENCE * 100):
                call.check()
                time.sleep(0.01)
        except (Cancelled, DeadlineExceeded):
            self.given_up[namespace].set()
            raise


@contextmanager
def flaky_proxy(target, has_committed):
    """Breaks the connection once, when a write has been applied and its reply is still to come.

    Gives its address, and an event that is set by the break.
    """
    broken = threading.Event()

    def passes(_data, is_reply):
        if is_reply and not broken.is_set() and has_committed():
            broken.set()
            return False
        return True

    with _proxy(lambda: target, passes) as address:
        yield address, broken


@contextmanager
def cutting_proxy(targets, rng, most_bytes):
    """Leads each connection to any of the targets, and cuts it after a random number of bytes.

    Gives its address, and a list with an item for each cut.
    """
    cuts, room = [], most_bytes

    def passes(data, is_reply):
        nonlocal room
        if is_reply and (room := room - len(data)) < 0:
            cuts.append(data)
            room = rng.randrange(most_bytes) + len(data)  # so that it gets further next time
            return False
        return True

    with _proxy(lambda: rng.choice(targets), passes) as address:
        yield address, cuts


def balancer(first, later, text, pause):
    """Leads to `first` until a request holds the text. It then pauses, and leads to `later`."""
    sent = bytearray()

    def passes(data, is_reply):
        if not is_reply and text.encode() not in sent:
            sent.extend(data)
            if text.encode() in sent:
                pause()
        return True

    return _proxy(lambda: later if text.encode() in sent else first, passes)


@contextmanager
def _proxy(target, passes):
    """Relays each connection to `target()`, until `passes` refuses some of its bytes."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.create_connection(target().split(":")) as server, suppress(ConnectionError):
                other = {self.request: server, server: self.request}
                while True:
                    source = select.select(list(other), [], [])[0][0]
                    if not (data := source.recv(1 << 16)) or not passes(data, source is server):
                        return
                    other[source].sendall(data)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.daemon_threads = True  # gRPC keeps a connection until its calls are collected
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield f"127.0.0.1:{proxy.server_address[1]}"
        finally:
            proxy.shutdown()
