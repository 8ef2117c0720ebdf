"""Runs a command in a container, as `kubectl exec` does, and streams what it prints."""

from __future__ import annotations

import json
import ssl
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlencode

from .._base.errors import CageError
from .._manifests.objects import POD, Object, name_of, namespace_of
from .api import ATTEMPTS, RENEW, Api, back_off

_STDOUT, _STDERR, _STATUS = b"\x01", b"\x02", b"\x03"  # a frame's first byte


def _connect(api: Api, url: str) -> Any:
    """The client's own helper sets no timeout, and drops the headers of impersonation."""
    import websocket
    from kubernetes.stream.ws_client import websocket_proxycare

    settings = api.client.configuration
    tls = {
        "cert_reqs": ssl.CERT_REQUIRED if settings.verify_ssl else ssl.CERT_NONE,
        "ca_certs": settings.ssl_ca_cert,
        "certfile": settings.cert_file,
        "keyfile": settings.key_file,
        "server_hostname": getattr(settings, "tls_server_name", None),
    }
    options = {
        "header": [f"{name}: {value}" for name, value in api.headers().items()],
        "subprotocols": ["v4.channel.k8s.io"],
    }
    if settings.proxy:
        options = websocket_proxycare(options, settings, url, {})
    sslopt = {name: value for name, value in tls.items() if value is not None}
    return websocket.create_connection(url, timeout=api.timeout, sslopt=sslopt, **options)


def _connect_patiently(api: Api, url: str) -> Any:
    """A server that is busy or restarting is waited for. A node that is down, which gives a 5xx, is not."""
    import websocket

    for attempt in range(ATTEMPTS - 1):
        try:
            return _connect(api, url)
        except websocket.WebSocketBadStatusException as error:
            if error.status_code != 429:
                raise
            back_off(attempt, (error.resp_headers or {}).get("retry-after"))
        except ConnectionError:
            api.request("GET", "/version")
    return _connect(api, url)


def stream(api: Api, pod: Object, container: str, command: Sequence[str], rights: str) -> Iterator[bytes]:
    """`rights` is the fix for being refused."""
    import websocket

    query = urlencode(
        [("container", container), ("stdout", "true"), ("stderr", "true"), *(("command", word) for word in command)]
    )
    url = f"ws{api.server.removeprefix('http')}{POD.path(namespace_of(pod), name_of(pod))}/exec?{query}"
    errors, status = b"", b""
    look = f"run kubectl describe pod -n {namespace_of(pod)} {name_of(pod)}, and then this playbook again"
    try:
        socket = _connect_patiently(api, url)
        try:
            while True:
                opcode, frame = socket.recv_data()
                if opcode == websocket.ABNF.OPCODE_CLOSE:
                    break
                if frame[:1] == _STDOUT:
                    yield frame[1:]
                elif frame[:1] == _STDERR:
                    errors = errors[-300:] + frame[1:]
                elif frame[:1] == _STATUS:
                    status += frame[1:]
        finally:
            socket.shutdown()
    except websocket.WebSocketBadStatusException as error:
        fix = {401: RENEW, 403: rights}.get(error.status_code, look)
        raise CageError(f"exec in {name_of(pod)} got the answer {error.status_code}", fix) from None
    except (OSError, websocket.WebSocketException) as error:
        if not status:
            raise CageError(f"exec in {name_of(pod)} broke off: {error}", look) from None
    outcome = json.loads(status or "{}")
    if outcome.get("status") != "Success":
        why = errors.decode(errors="replace").strip() or outcome.get("message") or "the command ended without a status"
        raise CageError(f"exec in {name_of(pod)} failed: {why[-300:]}", look)
