"""The little that is kept of an event. Command lines hold secrets, and are never read."""

from __future__ import annotations

import datetime
import functools
import ipaddress
import re
from collections import OrderedDict
from dataclasses import dataclass
from typing import Any

from .._manifests.objects import digest
from .lines import Decoder

_PROJECTED = re.compile(r"/\.\.[0-9]{4}(_[0-9]{2}){5}\.[0-9]+/")  # new for every pod
_TWINS_WITHIN = 2.0  # seconds between the events of one call
_MOST_OPEN = 20000


@functools.lru_cache(maxsize=4096)
def _second(text: str) -> float:
    return datetime.datetime.fromisoformat(text).timestamp()


def seconds(stamp: str) -> float:
    """An RFC 3339 time, with any number of decimals."""
    found = re.fullmatch(r"(.{19})(\.[0-9]+)?(?:Z|([+-][0-9]{2}):?([0-9]{2}))", stamp)
    if not found:
        raise ValueError("not a time")
    return _second(f"{found[1]}{found[3] or '+00'}:{found[4] or '00'}") + float(found[2] or 0)


@functools.lru_cache(maxsize=4096)
def _address(written: str) -> str:
    address = ipaddress.ip_address(written)
    address = getattr(address, "ipv4_mapped", None) or address
    # The kernel turns the unspecified address into loopback between the two hooks.
    return ("127.0.0.1" if address.version == 4 else "::1") if address.is_unspecified else str(address)


def _text(value: Any) -> str:
    """Cut in the middle: policies match on a path's first 255 bytes and its last 127."""
    if not isinstance(value, str):
        raise TypeError("not text")
    text = value.encode(errors="replace").decode()
    return text if len(text) <= 400 else f"{text[:256]}…{text[-128:]}"


@dataclass(frozen=True)
class Call:
    """A process started, connected (`destination`) or opened a file (`path`)."""

    time: float
    namespace: str
    labels: dict[str, str]
    pod: str
    node: str
    image: str
    binary: str
    thread: str
    policy: str = ""
    hook: str = ""
    action: str = ""
    destination: tuple[str, str, int] | None = None  # protocol, address, port
    path: str | None = None


def _target(probe: dict[str, Any]) -> dict[str, Any]:
    arguments = {kind: value for argument in probe.get("args") or () for kind, value in argument.items()}
    sock, sockaddr = arguments.get("sock_arg") or {}, arguments.get("sockaddr_arg")
    if probe["function_name"] == "security_file_open" and "file_arg" in arguments:
        return {"path": _PROJECTED.sub("/..data/", _text(arguments["file_arg"].get("path", "")))}
    if probe["function_name"] == "security_socket_connect" and sockaddr:
        family, address, port = sockaddr.get("family"), sockaddr.get("addr"), sockaddr.get("port", 0)
    elif probe["function_name"] == "tcp_connect":
        family, address, port = sock.get("family"), sock.get("daddr"), sock.get("dport", 0)
    else:
        return {}
    if family not in ("AF_INET", "AF_INET6"):
        return {}
    protocol = _text(sock.get("protocol", "IPPROTO_TCP")).removeprefix("IPPROTO_").lower()
    return {"destination": (protocol, _address(address), int(port))}


def call_of(event: dict[str, Any]) -> Call | None:
    """None for an event that isn't about a pod's work. One that is malformed raises ValueError."""
    probe = event.get("process_kprobe")
    try:
        process = (probe or event.get("process_exec") or {}).get("process") or {}
        pod = process.get("pod")
        if not pod:
            return None
        details: dict[str, Any] = (
            {"policy": _text(probe.get("policy_name", "")), "hook": _text(probe["function_name"])} if probe else {}
        )
        return Call(
            time=seconds(event["time"]),
            namespace=_text(pod["namespace"]),
            labels=dict(pod.get("pod_labels") or {}),
            pod=_text(pod.get("name", "")),
            node=_text(event.get("node_name", "")),
            image=_text(((pod.get("container") or {}).get("image") or {}).get("name", "")),
            binary=_text(process.get("binary", "")),
            thread=f"{process.get('exec_id')}/{process.get('tid')}",
            action=_text(probe.get("action", "")).removeprefix("KPROBE_ACTION_") if probe else "",
            **details,
            **(_target(probe) if probe else {}),
        )
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError("a malformed event") from error


def call_in(event: dict[str, Any] | None, decoder: Decoder) -> Call | None:
    try:
        return call_of(event) if event else None
    except ValueError:
        decoder.skipped += 1
        return None


def time_of(event: dict[str, Any] | None) -> float | None:
    try:
        return seconds(event["time"]) if event else None
    except (KeyError, TypeError, ValueError):
        return None


class Twins:
    """Several policies and hooks post for one call. A thread's calls are as many as its busiest source posted."""

    def __init__(self, saved: list[Any] | None = None) -> None:
        self._open: OrderedDict[str, tuple[float, dict[str, int]]] = OrderedDict(
            (key, (time, counts)) for key, time, counts in saved or ()
        )

    def is_new(self, call: Call) -> bool:
        """Whether to count it. A process starts once, and a hook that names no destination or path never counts."""
        if not call.hook:
            return True
        if not call.destination and call.path is None:
            return False
        key, source = digest([call.thread, call.destination, call.path])[:16], f"{call.policy} {call.hook}"
        time, counts = self._open.pop(key, (call.time, {}))
        counts = counts if abs(call.time - time) < _TWINS_WITHIN else {}
        before = max(counts.values(), default=0)
        counts[source] = counts.get(source, 0) + 1
        self._open[key] = (call.time, counts)
        if len(self._open) > _MOST_OPEN:
            self._open.popitem(last=False)
        return counts[source] > before

    def tail(self) -> list[Any]:
        """What the next collection needs, in case this one ended between a call's events."""
        last = list(self._open.items())[-3:]
        return [[key, time, counts] for key, (time, counts) in last]
