"""The proxy of one launch: CONNECT and plain HTTP, in threads of the launcher, with which it ends."""

from __future__ import annotations

import contextlib
import io
import re
import socket
import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

from ..._base.tally import Call, Verdict
from . import messages, peer
from .dialling import Dialled, Dialler, Inward
from .messages import Malformed, ProxyRequest
from .rules import NameRules
from .upstream import Upstream

MOST_CONNECTIONS = 256  # as many as ai-jail forwards
_PATIENCE = 30  # seconds for a head
_PIECE = 2**18
_ASK = "Run cage-why outside the jail for the line that would allow it."


class _Answered(Exception):
    """The proxy's own answer ends the request."""

    def __init__(self, status: str, text: str) -> None:
        super().__init__(text)
        line = f"agentcage: {text}"
        head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(line) + 1}\r\n"
        self.response = f"{head}Connection: close\r\nX-Agentcage-Refusal: {line}\r\n\r\n{line}\n".encode()


def _pump(pieces: Iterable[bytes], source: socket.socket, sink: socket.socket) -> None:
    try:
        for piece in pieces:
            sink.sendall(piece)
        sink.shutdown(socket.SHUT_WR)
    except (OSError, ValueError):
        for end in (source, sink):  # which ends the other direction too
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def _all_of(stream: io.BufferedReader) -> Iterable[bytes]:
    return iter(partial(stream.read1, _PIECE), b"")


def _status_in(head: list[bytes]) -> int:
    found = re.match(rb"HTTP/1\.[01] ([0-9]{3})", head[0] if head else b"")
    return int(found[1]) if found else 502


class _Exchange:
    """One request that has passed, between the jail and the far side."""

    def __init__(self, request: ProxyRequest, client: socket.socket, sent: io.BufferedReader, far: Dialled) -> None:
        self._request, self._client, self._sent = request, client, sent
        self._far, self._proxy = far
        self._received = self._far.makefile("rb")
        self._login = self._proxy.authorization if self._proxy else ""

    def _refusal_by_proxy(self, status: int) -> _Answered:
        """Never its own page, which may quote the request with the password."""
        why = "; its login is missing or wrong" if status == 407 else ""
        return _Answered("502 Bad Gateway", f"the company's proxy answered {status} for {self._request.name}{why}.")

    def open(self) -> None:
        if self._proxy or not self._request.is_tunnel:
            self._far.sendall(self._request.head(to_proxy=bool(self._proxy), login=self._login))
        if self._request.is_tunnel:
            if self._proxy and (status := _status_in(messages.read_head(self._received))) != 200:
                raise self._refusal_by_proxy(status)
            self._client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")

    def _response(self) -> Iterable[bytes]:
        while self._login and not self._request.is_tunnel:
            head = messages.read_head(self._received)
            status = _status_in(head)
            if status >= 400:
                kept = (line for line in head if not line.lower().startswith((b"content-", b"transfer-")))
                bodiless = b"\r\n".join((*kept, b"Content-Length: 0", b"", b""))
                yield self._refusal_by_proxy(status).response if status == 407 else bodiless
                return
            yield b"\r\n".join((*head, b"", b""))
            if status >= 200:
                break
        yield from _all_of(self._received)

    def _upload(self) -> Iterable[bytes]:
        """It ends when the jail hangs up, which a silent server must hear of. What follows a body is dropped."""
        if not self._request.is_tunnel:
            yield from messages.body(self._sent, self._request.body_length)
        yield from (piece for piece in _all_of(self._sent) if self._request.is_tunnel)

    def relay(self) -> None:
        for end in (self._client, self._far):
            end.settimeout(None)
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._far.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)  # a laptop changes networks
        self._far.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
        sending = threading.Thread(target=partial(_pump, self._upload(), self._client, self._far))
        sending.start()
        _pump(self._response(), self._far, self._client)
        sending.join()

    def close(self) -> None:
        self._received.close()
        self._far.close()


class ProxyServer:
    def __init__(self, team: str, rules: NameRules, upstream: Upstream, note: Callable[[Call], None]) -> None:
        self._team, self._rules, self._note = team, rules, note
        self._dialler, self._room = Dialler(rules, upstream), threading.BoundedSemaphore(MOST_CONNECTIONS)

    def _dial(self, request: ProxyRequest) -> Dialled:
        """Each request is recorded once."""
        verdict: Verdict = self._rules.verdict(request.name, time.time())
        refused = f"{self._team} may not reach {request.name}"
        try:
            if verdict == "refused":
                raise _Answered("403 Forbidden", f"{refused}. {_ASK}")
            return self._dialler.dial(request)
        except Inward:
            verdict = "inward"
            raise _Answered("403 Forbidden", f"{refused}, which leads to a private address. {_ASK}") from None
        except OSError as error:
            why = error.strerror or error
            raise _Answered("502 Bad Gateway", f"{request.name} is allowed, and can't be reached: {why}.") from None
        finally:
            self._note(Call.of(request.name, request.port, verdict))

    def _exchange(self, client: socket.socket, sent: io.BufferedReader) -> None:
        try:
            request = messages.parse(messages.read_head(sent))
        except Malformed as error:
            raise _Answered("400 Bad Request", f"{error}.") from None
        with contextlib.closing(_Exchange(request, client, sent, self._dial(request))) as exchange:
            exchange.open()
            exchange.relay()

    def handle(self, client: socket.socket) -> None:
        with client, client.makefile("rb") as sent, contextlib.suppress(OSError, Malformed):
            client.settimeout(_PATIENCE)
            try:
                self._exchange(client, sent)
            except _Answered as answer:
                client.sendall(answer.response)
                # To close with a body unread would reset the connection, and lose the answer.
                client.shutdown(socket.SHUT_WR)
                client.settimeout(1)
                while sent.read1(_PIECE):
                    pass

    def _serve_one(self, client: socket.socket) -> None:
        try:
            self.handle(client)
        finally:
            self._room.release()

    def serve(self, listener: socket.socket, jail: int) -> None:
        """For ever. `jail` is ai-jail's process, and a connection from any other is closed unread."""
        while self._room.acquire():
            try:
                client = listener.accept()[0]
                if peer.is_from(client, jail):
                    threading.Thread(target=self._serve_one, args=(client,), daemon=True).start()
                    continue
                client.close()
            except (OSError, RuntimeError):  # out of descriptors or threads, for now
                time.sleep(0.05)
            self._room.release()
