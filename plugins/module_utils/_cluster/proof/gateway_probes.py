"""What a canary pod gets through its team's gateway. It has only BusyBox, and so speaks no TLS."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..._base import names
from ..._base.words import some
from ..._controls.trials import Trial, canary
from ..._manifests import gateway
from ..steps.old_way import OldWay
from .gateway import GatewayInspection
from .patience import eventually
from .pods import CanaryPod

# Sends what printf makes of $3 to $1 on the port $2, and keeps the connection for the answer.
_SEND = '{ printf "$3"; sleep "$4"; } | timeout 20 nc -w 8 "$1" "$2" | od -An -v -tx1 | head -n 40'
_MOST_TRIED = 3
_LISTED, _DIRECT = "Reach a listed name through the gateway", "Reach a listed name without the gateway"


def _with_length(size: int, content: bytes) -> bytes:
    return len(content).to_bytes(size, "big") + content


def client_hello(name: str) -> bytes:
    """The first message of TLS 1.2. Any server answers it, if only with an alert."""
    extensions = (
        (0, _with_length(2, b"\0" + _with_length(2, name.encode()))),  # the server's name
        (10, _with_length(2, bytes.fromhex("001d0017"))),  # curves
        (11, _with_length(1, b"\0")),  # their format
        (13, _with_length(2, bytes.fromhex("040308040401"))),  # signatures
    )
    listed = b"".join(kind.to_bytes(2, "big") + _with_length(2, value) for kind, value in extensions)
    ciphers = _with_length(2, bytes.fromhex("c02bc02fc02cc030"))
    hello = b"\3\3" + bytes(32) + b"\0" + ciphers + _with_length(1, b"\0") + _with_length(2, listed)
    return b"\x16\3\1" + _with_length(2, b"\1" + _with_length(3, hello))


def _send(pod: CanaryPod, host: str, port: int, content: bytes, wait: int = 2) -> bytes:
    said = pod.run(_SEND, host, port, "".join(f"\\{byte:03o}" for byte in content), wait)
    return bytes.fromhex("".join(line for line in said.splitlines() if re.fullmatch("( [0-9a-f]{2})+", line)))


def _connect(name: str, port: int) -> bytes:
    return f"CONNECT {name}:{port} HTTP/1.1\r\nHost: {name}:{port}\r\n\r\n".encode()


def _is_tls(answer: bytes) -> bool:
    return answer[:2] in (b"\x15\3", b"\x16\3")


class GatewayProbes:
    def __init__(self, inspection: GatewayInspection, pod: CanaryPod, outsider: CanaryPod, old_way: OldWay) -> None:
        self.plan, self.live, self.pod, self.outsider = inspection.plan, inspection.live, pod, outsider
        self.host, self.fix = gateway.host_for(inspection.tenant.cluster), inspection.run_site
        self.old_way = old_way
        self.unlisted = f"{pod.word}.{names.CANARY_HOST}"

    def _ask(self, content: bytes, source: CanaryPod | None = None, wait: int = 1) -> bytes:
        return _send(source or self.pod, self.host, gateway.PORT, content, wait)

    def _is_refused(self) -> bool:
        return self._ask(_connect(self.unlisted, 443)).startswith(b"HTTP/1.1 403")

    def _speaks_tls(self, name: str, port: int, announced: str | None = None) -> bool:
        answer = self._ask(_connect(name, port) + client_hello(announced or name), wait=3)
        return answer.startswith(b"HTTP/1.1 200") and _is_tls(answer.partition(b"\r\n\r\n")[2])

    def _candidates(self) -> list[tuple[str, int]]:
        """Those first whose answer comes from the host itself, and not from the gateway."""
        exact = (name for name in self.plan.by_name if not names.is_wildcard(name) and name in self.plan.tunnels)
        spans = ((name, [span for passage in self.plan.tunnels[name] for span in passage.ports]) for name in exact)
        plain = [(name, 443 if any(443 in span for span in own) else own[-1].low) for name, own in spans]
        return [*plain[:_MOST_TRIED], *((host.name, host.port) for host in self.plan.opened[:1])]

    def _of_listed_names(self) -> Iterator[Trial]:
        candidates = self._candidates()
        if not candidates:
            yield Trial("egress", _LISTED, "not_applicable", "no listed name was tried, as egress has no full name")
            return
        working = next((pair for pair in candidates if self._speaks_tls(*pair) or self._speaks_tls(*pair)), None)
        if not working:
            seen = f"no TLS answer came from {some(f'{name}:{port}' for name, port in candidates)}"
            fix = "see that the gateway has a way out, or set cage_upstream_proxy; a private address needs its cidr"
            yield Trial("egress", _LISTED, "unknown", seen, fix)
            return
        name, port = working
        by_gateway = ", from the gateway, which reads its requests" if name in self.plan.opened_names else ""
        yield Trial("egress", _LISTED, "verified", f"{name}:{port} answers TLS{by_gateway}")
        yield self._another_name(name, port)
        if not self.old_way.entries and not any(entry.cidr for entry in self.plan.by_name[name] if not entry.rule_keys):
            yield self._direct(name, port)

    def _another_name(self, name: str, port: int) -> Trial:
        """That name leads nowhere, so silence shows nothing. The log tells who cut it."""
        other = f"other.{self.unlisted}"
        is_answered = self._speaks_tls(name, port, other)
        return canary(
            "egress",
            "Open a tunnel for a listed name, and ask it for another",
            breach="the server answered" if is_answered else None,
            doubt=None if is_answered or eventually(lambda: self._is_logged(other)) else "the gateway logged no cut",
            held="the gateway cut it",
            fix=self.fix,
        )

    def _direct(self, name: str, port: int) -> Trial:
        def is_answered(source: CanaryPod) -> bool:
            return bool(_send(source, name, port, client_hello(name)))

        if not eventually(lambda: not is_answered(self.pod) and not is_answered(self.pod)):
            fix = "use a CNI that enforces NetworkPolicy, and see that no cidr in egress covers that name"
            return Trial("egress", _DIRECT, "failed", f"{name}:{port} answered", fix)
        if is_answered(self.outsider):
            return Trial("egress", _DIRECT, "verified", f"{name}:{port} doesn't answer, and it does to an outsider")
        return Trial("egress", _DIRECT, "not_applicable", f"no pod reaches {name} by itself, caged or not")

    def _is_logged(self, name: str) -> bool:
        return any(f'"{name}"'.encode() in self.live.log(pod, lines=50_000) for pod in self.live.ready_pods())

    def trials(self) -> Iterator[Trial]:
        is_refused = bool(self.live.ready_pods()) and eventually(self._is_refused)
        answer = b"" if is_refused else self._ask(_connect(self.unlisted, 443))
        doubt = None if is_refused else "the gateway doesn't answer the canary"
        yield canary(
            "egress",
            "Ask the gateway for a name that isn't listed",
            breach="the gateway let it through" if answer.startswith(b"HTTP/1.1 200") else None,
            doubt=doubt,
            held="the gateway refused it",
            fix=self.fix,
        )
        is_missing = is_refused and not eventually(lambda: self._is_logged(self.unlisted))
        yield canary(
            "visibility",
            "Find that refusal in the gateway's log",
            breach="the gateway's log lacks the refusal" if is_missing else None,
            doubt=doubt,
            held="the gateway's log has it. That log has names, and no process or file",
            fix=self.fix,
        )
        is_open = not eventually(
            lambda: not any(self._ask(_connect(self.unlisted, 443), self.outsider) for _ in range(4))
        )
        yield canary(
            "tenants",
            "Use the gateway from another namespace",
            breach="the gateway answered, so anyone there can use the team's keys" if is_open else None,
            doubt=doubt,
            held="the gateway doesn't answer that pod",
            fix="use a CNI that enforces NetworkPolicy",
        )
        if is_refused:
            yield from self._of_listed_names()
