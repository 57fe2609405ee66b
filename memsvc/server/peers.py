"""Finds the user id at the other end of a loopback TCP connection, on Linux."""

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
    """Return the user id of an accepted socket's peer, or `None` if it is not known."""
    try:
        found = _find(connection.getpeername()[:2], connection.getsockname()[:2])
        connection.getpeername()  # raises if the connection ended, so its port may be reused
    except OSError:
        return None
    return found.uid


def uid_at(peer: Endpoint, local: Endpoint) -> int | None:
    """Return the user id of the connection from `peer` to `local`, or `None` if it is not known.

    This is for a library such as gRPC, which hides its sockets. The answer is valid only if the
    library drops a connection's calls when it closes the connection.
    """
    try:
        found = _find(peer, local)
        _check_not_reused(peer[1], local[1], found.cookie)
    except OSError:
        return None
    return found.uid


def can_tell_users() -> bool:
    """True if a trial connection's user id can be looked up. It cannot in some Linux sandboxes."""
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.create_connection(listener.getsockname()) as trial,
    ):
        uid = uid_at(trial.getsockname(), trial.getpeername())
    return uid is not None and uid == os.geteuid()


def _find(own: Endpoint, other: Endpoint) -> _Socket:
    """Return the open socket at `own` that is connected to `other`, or raise `OSError`."""
    try:
        found = _by_sock_diag(own, other)
    except OSError:  # some sandboxes lack sock_diag
        found = _in_tables(own, other)
    # Reject Linux's fallbacks: a socket that listens at `own`, or a closed one, reported as root's.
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
    """Find a socket in `/proc/net/tcp*`, the slower fallback. Its inode serves as its cookie."""
    for family, table in _TABLES.items():
        ends = [_as_listed(own, family), _as_listed(other, family)]
        with open(table, encoding="ascii") as rows:
            for row in map(str.split, rows):
                if row[1:3] == ends and (inode := int(row[9])):
                    return _Socket(int(row[3], 16), inode, int(row[7]), inode)
    raise ConnectionError("no table lists such a socket")


def _as_listed(endpoint: Endpoint, family: int) -> str:
    """Format an endpoint as `/proc/net` does for this family, mapping IPv4 into IPv6 if needed."""
    own_family, address = _packed(endpoint[0])
    if (own_family, family) == (socket.AF_INET, socket.AF_INET6):
        address = _MAPPED + address
    words = "".join(f"{word:08X}" for (word,) in struct.iter_unpack("=I", address))
    return f"{words}:{endpoint[1]:04X}"


@lru_cache(maxsize=4096)
def _check_not_reused(peer_port: int, local_port: int, cookie: int) -> None:
    """Raise `OSError` if this process still holds an ended connection between these ports.

    The peer's port may then belong to another user by now. A pass is cached by `cookie`, since it
    stays valid for as long as that socket has the ports.
    """
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        with _borrowed(descriptor) as held:
            if held and _ports(held) == (peer_port, local_port):
                held.getpeername()


@contextmanager
def _borrowed(descriptor: int) -> Iterator[socket.socket | None]:
    """Wrap a descriptor as a socket without owning it. Yields `None` if it is not a socket.

    The descriptor is not duplicated, since closing a duplicate of a file drops the file's locks.
    """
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
    """Return a socket's (peer port, local port), even after the connection has ended."""
    if held.family not in (socket.AF_INET, socket.AF_INET6):
        return None
    try:
        peer = held.getsockopt(socket.SOL_SOCKET, _SO_PEERNAME, 4)  # the family, then the port
        return int.from_bytes(peer[2:]), held.getsockname()[1]
    except OSError:
        return None


@lru_cache(maxsize=16)
def _packed(host: str) -> tuple[int, bytes]:
    """Return an IP address's family and packed bytes. An IPv4-mapped address counts as IPv4."""
    address = ipaddress.ip_address(host)
    address = getattr(address, "ipv4_mapped", None) or address
    return socket.AF_INET if address.version == 4 else socket.AF_INET6, address.packed
