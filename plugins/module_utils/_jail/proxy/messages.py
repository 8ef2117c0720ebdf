"""Reads what a jail sends to its proxy. The jail is hostile, so whatever could be read in two ways is refused."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import IO, NamedTuple

LONGEST_HEAD = 2**16  # bytes
_PIECE = 2**16
_TOKEN = rb"[!#$%&'*+.^_`|~0-9A-Za-z-]+"
_AUTHORITY = rb"(?P<name>[\w.-]{1,254}|\[[0-9A-Fa-f:.]{2,45}\])(?::(?P<port>[0-9]{1,5}))?"
_CONNECT = re.compile(rb"CONNECT " + _AUTHORITY + rb" HTTP/1\.[01]")
_PLAIN = re.compile(
    rb"(?P<method>[A-Z]{3,20}) (?i:http)://" + _AUTHORITY + rb"(?P<path>[/?][!-~\x80-\xff]*)? (?P<version>HTTP/1\.[01])"
)
_HEADER = re.compile(rb"(" + _TOKEN + rb"):([\t -~\x80-\xff]*)")
_CHUNK = re.compile(rb"([0-9A-Fa-f]{1,12})(?:;[ -~]*)?\r\n")
_NOT_PASSED_ON = {b"host", b"connection", b"keep-alive", b"upgrade", b"te", b"proxy-connection", b"proxy-authorization"}

Header = tuple[bytes, bytes]


class Malformed(ValueError):
    """Its text says what is wrong, and quotes nothing of the request."""


class ProxyRequest(NamedTuple):
    name: str
    port: int
    method: bytes = b"CONNECT"
    path: bytes = b""
    version: bytes = b"HTTP/1.1"
    headers: tuple[Header, ...] = ()
    body_length: int | None = 0  # None if it comes in chunks

    @property
    def is_tunnel(self) -> bool:
        return self.method == b"CONNECT"

    @property
    def authority(self) -> bytes:
        return self.name.encode() if self.port == 80 and not self.is_tunnel else f"{self.name}:{self.port}".encode()

    def head(self, *, to_proxy: bool, login: str = "") -> bytes:
        """Written anew, so that the next hop reads the very name that was judged. It serves one request."""
        whole = self.authority if self.is_tunnel else b"http://" + self.authority + self.path
        headers = [(b"Host", self.authority), *self.headers]
        headers += [] if self.is_tunnel else [(b"Connection", b"close")]
        headers += [(b"Proxy-Authorization", login.encode())] if login else []
        first = b" ".join((self.method, whole if to_proxy else self.path, self.version))
        return b"\r\n".join((first, *map(b": ".join, headers), b"", b""))


def read_head(stream: IO[bytes]) -> list[bytes]:
    """Its lines, without their ends."""
    lines: list[bytes] = []
    room = LONGEST_HEAD
    while (line := stream.readline(room)).endswith(b"\n"):
        room -= len(line)
        if line in (b"\r\n", b"\n"):
            return lines
        lines.append(line[:-1].removesuffix(b"\r"))
    raise Malformed("the head is too long, or breaks off")


def _header(line: bytes) -> Header:
    found = _HEADER.fullmatch(line)
    if not found:
        raise Malformed("a header is malformed")
    return found[1], found[2].strip(b" \t")


def _body_length(headers: list[Header]) -> int | None:
    framing = [(name.lower(), value.lower()) for name, value in headers]
    framing = [header for header in framing if header[0] in (b"content-length", b"transfer-encoding")]
    if framing == [(b"transfer-encoding", b"chunked")]:
        return None
    if len(framing) == 1 and framing[0][0] == b"content-length" and re.fullmatch(rb"[0-9]{1,15}", framing[0][1]):
        return int(framing[0][1])
    if framing:
        raise Malformed("the body's length is unclear")
    return 0


def parse(lines: list[bytes]) -> ProxyRequest:
    first, *rest = lines or [b""]
    found = _CONNECT.fullmatch(first) or _PLAIN.fullmatch(first)
    is_tunnel = first.startswith(b"CONNECT ")
    if not found or (is_tunnel and (found.re is _PLAIN or not found["port"])):
        raise Malformed("the request is neither CONNECT with a name and a port, nor one for an http:// address")
    name, port = found["name"].decode().lower().removesuffix("."), int(found["port"] or 80)
    if not 0 < port < 2**16:
        raise Malformed("there is no such port")
    if is_tunnel:
        return ProxyRequest(name, port)
    if found["method"] in (b"TRACE", b"TRACK"):
        raise Malformed("this method is not passed on, as a company's proxy would answer it with its password")
    headers = list(map(_header, rest))
    kept = tuple(header for header in headers if header[0].lower() not in _NOT_PASSED_ON)
    path = b"/" + (found["path"] or b"").removeprefix(b"/")
    return ProxyRequest(name, port, found["method"], path, found["version"], kept, _body_length(headers))


def _exactly(stream: IO[bytes], length: int) -> Iterator[bytes]:
    while length:
        piece = stream.read(min(length, _PIECE))
        if not piece:
            raise Malformed("the body breaks off")
        length -= len(piece)
        yield piece


def body(stream: IO[bytes], length: int | None) -> Iterator[bytes]:
    """The body and not a byte more, or a second request could reach a company's proxy unjudged."""
    if length is not None:
        yield from _exactly(stream, length)
        return
    while found := _CHUNK.fullmatch(stream.readline(1024)):
        size = int(found[1], 16)
        if not size:
            yield b"0\r\n\r\n"
            return
        yield b"%x\r\n" % size
        yield from _exactly(stream, size)
        if stream.read(2) != b"\r\n":
            break
        yield b"\r\n"
    raise Malformed("a chunk is malformed")
