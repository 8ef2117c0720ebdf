"""Whose a connection on the loopback device is. Every local user can reach a port there. Linux only."""

from __future__ import annotations

import contextlib
import os
import socket
import struct
import sys

_SOCK_DIAG, _BY_FAMILY, _REQUEST, _ANY = 4, 20, 1, 0xFFFFFFFF
_INODE_AT = 16 + 68  # in the answer: after its header, the last field of inet_diag_msg
Endpoint = tuple[str, int]


def inode_of(own: Endpoint, other: Endpoint) -> int | None:
    """Of the TCP socket between these two, as `ss` would look it up."""
    ports = struct.pack("!HH", own[1], other[1])
    addresses = b"".join(socket.inet_aton(end[0]).ljust(16, b"\0") for end in (own, other))
    query = struct.pack("=BBxxI", socket.AF_INET, socket.IPPROTO_TCP, _ANY) + ports + addresses
    query += struct.pack("=III", 0, _ANY, _ANY)
    try:
        with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _SOCK_DIAG) as kernel:
            kernel.send(struct.pack("=IHHII", 16 + len(query), _BY_FAMILY, _REQUEST, 1, 0) + query)
            answer = kernel.recv(4096)
    except OSError:
        return None
    return (
        struct.unpack_from("=I", answer, _INODE_AT)[0] if struct.unpack_from("=H", answer, 4) == (_BY_FAMILY,) else None
    )


def can_tell(listener: socket.socket) -> bool:
    return sys.platform == "linux" and bool(inode_of(listener.getsockname(), ("0.0.0.0", 0)))


def is_available() -> bool:
    """Where it is not, every jail has ai-jail's proxy."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return can_tell(listener)


def _holds(process: int, link: str) -> bool:
    with contextlib.suppress(OSError):
        for number in reversed(os.listdir(f"/proc/{process}/fd")):
            with contextlib.suppress(FileNotFoundError):
                if os.readlink(f"/proc/{process}/fd/{number}") == link:
                    return True
    return False


def _children(process: int) -> list[int]:
    with contextlib.suppress(OSError), open(f"/proc/{process}/task/{process}/children") as listed:
        return list(map(int, listed.read().split()))
    return []


def is_from(connection: socket.socket, process: int) -> bool:
    """ai-jail carries a jail's connections itself. It may have been started by a wrapper."""
    link = f"socket:[{inode_of(connection.getpeername(), connection.getsockname())}]"
    return _holds(process, link) or any(_holds(child, link) for child in _children(process))
