"""The user at the other end of a loopback connection, as Linux tells it."""

import ipaddress
import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import NamedTuple

Endpoint = tuple[str, int]  # an IP address and a port

# From sock_diag(7).
_NETLINK_SOCK_DIAG, _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST = 4, 20, 1
_HEADER = struct.Struct("=IHH8x")  # nlmsghdr: length, type, flags
_QUERY = struct.Struct("=BB6x")  # inet_diag_req_v2: family, protocol
_SOCKET_ID = struct.Struct("!HH16s16s4x8s")  # inet_diag_sockid: ports, addresses, cookie
_ANSWER = struct.Struct("=xB42xQ12xII")  # inet_diag_msg: state, cookie, uid, inode
_ANY_COOKIE = b"\xff" * 8
_SO_PEERNAME = 28
_TABLES = {socket.AF_INET: "/proc/net/tcp", socket.AF_INET6: "/proc/net/tcp6"}
_MAPPED = bytes(10) + b"\xff\xff"
_CONNECTED = (1, 4, 5)  # ESTABLISHED, and FIN_WAIT 1 and 2 for a client that has sent everything


class _Socket(NamedTuple):
    state: int
    cookie: int  # a number that no other socket ever has
    uid: int
    inode: int


def uid_of(connection: socket.socket) -> int | None:
    """The user at the other end of an accepted socket. `None` if that is not known."""
    try:
        found = _find(connection.getpeername()[:2], connection.getsockname()[:2])
        connection.getpeername()  # raises if it has ended, and its port may have passed on
    except OSError:
        return None
    return found.uid


def uid_at(peer: Endpoint, local: Endpoint) -> int | None:
    """The user of every connection from `peer` that this process holds. `None` if not known.

    It is for a library that hides its sockets, and that drops a connection's calls as it closes it.
    """
    try:
        found = _find(peer, local)
        _check_not_reused(peer[1], local[1], found.cookie)
    except OSError:
        return None
    return found.uid


def can_tell_users() -> bool:
    """Whether this system names the user of a trial connection. Some sandboxes of Linux do not."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as trial,
    ):
        uid = uid_at(trial.getsockname(), trial.getpeername())
    return uid is not None and uid == os.geteuid()


def _find(own: Endpoint, other: Endpoint) -> _Socket:
    """The open socket at `own` that is connected to `other`, or `OSError`."""
    try:
        found = _by_sock_diag(own, other)
    except OSError:  # some sandboxes lack it
        found = _in_tables(own, other)
    # Linux falls back on a socket that listens at `own`, and gives a closed one to root.
    if found.state not in _CONNECTED or not found.inode:
        raise ConnectionError("there is no such connection")
    return found


def _by_sock_diag(own: Endpoint, other: Endpoint) -> _Socket:
    if sys.platform != "linux":
        raise OSError("only Linux has sock_diag")
    (family, own_address), (_, other_address) = _packed(own[0]), _packed(other[0])
    query = _QUERY.pack(family, socket.IPPROTO_TCP)
    query += _SOCKET_ID.pack(own[1], other[1], own_address, other_address, _ANY_COOKIE)
    header = _HEADER.pack(_HEADER.size + len(query), _SOCK_DIAG_BY_FAMILY, _NLM_F_REQUEST)
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as kernel:
        kernel.send(header + query)
        reply = kernel.recv(_HEADER.size + _ANSWER.size, socket.MSG_DONTWAIT)
    _, kind, _ = _HEADER.unpack_from(reply)
    if kind != _SOCK_DIAG_BY_FAMILY:
        raise ConnectionError("sock_diag knows no such socket")
    return _Socket(*_ANSWER.unpack_from(reply, _HEADER.size))


def _in_tables(own: Endpoint, other: Endpoint) -> _Socket:
    """The same from `/proc/net`, which is slower, and where the inode must serve as the cookie."""
    for family, table in _TABLES.items():
        ends = [_as_listed(own, family), _as_listed(other, family)]
        with open(table, encoding="ascii") as rows:
            for row in map(str.split, rows):
                if row[1:3] == ends and (inode := int(row[9])):
                    return _Socket(int(row[3], 16), inode, int(row[7]), inode)
    raise ConnectionError("no table lists such a socket")


def _as_listed(endpoint: Endpoint, family: int) -> str:
    """As the table of this family writes it. An IPv6 socket may have a mapped IPv4 address."""
    own_family, address = _packed(endpoint[0])
    if (own_family, family) == (socket.AF_INET, socket.AF_INET6):
        address = _MAPPED + address
    words = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", address))
    return f"{words}:{endpoint[1]:04X}"


@lru_cache(maxsize=4096)
def _check_not_reused(peer_port: int, local_port: int, cookie: int) -> None:
    """Raise `OSError` if this process still holds an ended connection between these ports.

    Once that passes, it holds for as long as the socket with this cookie has them.
    """
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with _borrowed(descriptor) as held:
            if held and _ports(held) == (peer_port, local_port):
                held.getpeername()


@contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket | None]:
    """`None` if it is no socket. It makes no copy, since closing a file's copy drops its locks."""
    try:
        held = socket.socket(fileno=descriptor)
    except OSError:
        yield None
        return
    try:
        yield held
    finally:
        held.detach()


def _ports(held: socket.socket) -> tuple[int, int] | None:
    """The peer's port and its own. Unlike `getpeername`, this answers after a connection's end."""
    if held.family not in (socket.AF_INET, socket.AF_INET6):
        return None
    try:
        peer = held.getsockopt(socket.SOL_SOCKET, _SO_PEERNAME, 4)  # the family, then the port
        return int.from_bytes(peer[2:]), held.getsockname()[1]
    except OSError:
        return None


@lru_cache(maxsize=16)
def _packed(host: str) -> tuple[int, bytes]:
    """The family and the bytes of an address."""
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    return socket.AF_INET if address.version == 4 else socket.AF_INET6, address.packed
