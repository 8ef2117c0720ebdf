"""Whether packets leave and reach a canary pod, in each of its address families."""

from __future__ import annotations

import enum
import ipaddress
import re
import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..._controls.trials import Trial, canary
from ..._kube.api import in_parallel
from ..._manifests.canary import ANSWER, FIRST_ANSWER, PORTS, REQUEST, Endpoint
from ..._policy.egress import Destination
from ..._tetragon.rules import Rules, contains
from .patience import eventually
from .pods import CanaryPod

_LOOPBACK = {4: "127.0.0.1", 6: "::1"}
_FIX = "use a CNI that enforces NetworkPolicy for each of the pods' address families, and run site"
_OUT, _OUT_BY_UDP = "Reach a listener in another namespace", "Send UDP to a pod in another namespace"
_EACH = f'while [ $# -gt 0 ]; do (said=$({REQUEST} 2>&1); echo "@ $1 $2 $?" $said) & shift 2; done; wait'
_NO_CONNECTION = 1  # the exit code of nc


class Reply(enum.Enum):
    """What became of one request."""

    ANSWERED = enum.auto()
    STOPPED = enum.auto()
    # nc is missing, was killed, ran out of time, or connected and got no answer. None of that shows a policy.
    UNCLEAR = enum.auto()


def replies(source: CanaryPod, targets: Sequence[Endpoint]) -> dict[Endpoint, Reply]:
    """One request to each target, side by side."""
    output = source.run(_EACH, *(word for target in targets for word in target))
    found = dict.fromkeys(targets, Reply.UNCLEAR)
    for address, port, code, said in re.findall(r"^@ (\S+) ([0-9]+) ([0-9]+)(.*)$", output, re.MULTILINE):
        if ANSWER in said:
            found[Endpoint(address, int(port))] = Reply.ANSWERED
        elif int(code) == _NO_CONNECTION:
            found[Endpoint(address, int(port))] = Reply.STOPPED
    return found


def reaches(source: CanaryPod, targets: Sequence[Endpoint]) -> bool:
    return all(reply is Reply.ANSWERED for reply in replies(source, targets).values())


def _over(targets: Iterable[Endpoint]) -> str:
    return "over " + " and ".join(f"IPv{version}" for version in sorted({target.version for target in targets}))


@dataclass(frozen=True)
class Barrier:
    """What became of requests that a policy should stop."""

    breach: str | None
    doubt: str | None

    @classmethod
    def tried(cls, sources: Sequence[CanaryPod], targets: Sequence[Endpoint]) -> Barrier:
        last: list[tuple[Endpoint, Reply]] = []

        def stopped() -> bool:
            last[:] = [pair for source in sources for pair in replies(source, targets).items()]
            return all(reply is Reply.STOPPED for _, reply in last)

        if eventually(lambda: stopped() and stopped()):  # one lost packet is not a policy
            return cls(None, None)
        answered = [target for target, reply in last if reply is Reply.ANSWERED]
        if answered:
            return cls(f"the request was answered {_over(answered)}", None)
        return cls(None, "the request ended with neither an answer nor a failed connect")


def _stray_datagrams(pod: CanaryPod, version: int) -> int | None:
    """How many have arrived at ports where nothing listens. BusyBox has no UDP server, so the kernel counts."""
    pattern = r"^Udp: [0-9]+ ([0-9]+)" if version == 4 else r"^Udp6NoPorts\s+([0-9]+)"
    found = re.search(pattern, pod.run("cat /proc/net/snmp /proc/net/snmp6"), re.MULTILINE)
    return int(found[1]) if found else None


def _datagram_arrives(source: CanaryPod, listener: CanaryPod, target: Endpoint) -> bool | None:
    """None if none was sent, or they can't be counted."""
    before = _stray_datagrams(listener, target.version)
    sent = source.run('nslookup -type=a -timeout=1 -retry=3 -port="$2" canary.invalid. "$1"; echo " code=$?"', *target)
    after = _stray_datagrams(listener, target.version)
    return None if before is None or after is None or not sent.endswith(" code=1\n") else after > before


@dataclass(frozen=True)
class Outsiders:
    """Two pods that no team's policy covers, and what they can do."""

    listener: CanaryPod
    twin: CanaryPod
    dns_port: int
    resolves: bool
    gets_udp: frozenset[int]  # the address families in which the twin's datagrams reach the listener
    counting: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def tried(cls, listener: CanaryPod, twin: CanaryPod, dns_port: int) -> Outsiders:
        def gets_udp(target: Endpoint) -> bool:
            return eventually(lambda: _datagram_arrives(twin, listener, target))

        targets = [Endpoint(address, dns_port) for address in listener.addresses]
        # A listener that isn't up yet, or a CNI that hasn't let these two through yet, would look like a cage.
        eventually(lambda: reaches(twin, targets) and reaches(listener, [Endpoint(twin.addresses[0], dns_port)]))
        versions = frozenset(target.version for target in targets if gets_udp(target))
        return cls(listener, twin, dns_port, eventually(twin.resolves), versions)

    @property
    def pairs(self) -> list[tuple[CanaryPod, CanaryPod]]:
        """Who sends and who listens. On two nodes they take turns, so that one is not on the canary's node."""
        apart = self.listener.node != self.twin.node
        return [(self.twin, self.listener), *([(self.listener, self.twin)] if apart else [])]

    def port_for(
        self, protocol: str, address: str, allowed: Sequence[Destination], enforced: Rules | None
    ) -> int | None:
        """One that only the network policy stops. At enforce that is mostly DNS's, which Tetragon leaves to it."""
        target = ipaddress.ip_network(address)
        ranges = [e for e in allowed if e.cidr and contains(e.cidr, target) and _carries(e, protocol)]
        for port in (self.dns_port, *PORTS) if enforced or protocol == "udp" else PORTS:
            granted = any(not entry.ports or any(port in span for span in entry.ports) for entry in ranges)
            if not granted and not (enforced and enforced.stops_connect(protocol, target, port)):
                return port
        return None

    def first_target(self, allowed: Sequence[Destination], enforced: Rules | None) -> Endpoint | None:
        """For the request that a canary makes as it starts."""
        port = self.port_for("tcp", self.listener.addresses[0], allowed, enforced)
        return Endpoint(self.listener.addresses[0], port) if port else None


def _carries(entry: Destination, protocol: str) -> bool:
    """An entry with ports and no protocol is for TCP, and one with neither is for all."""
    return (entry.protocol or ("tcp" if entry.ports else protocol)) == protocol


@dataclass(frozen=True)
class Traffic:
    """`allowed` are the entries whose range could take in the listener."""

    pod: CanaryPod
    outsiders: Outsiders
    allowed: Sequence[Destination]
    enforced: Rules | None

    @property
    def _inbound(self) -> list[Endpoint]:
        return [Endpoint(address, PORTS[0]) for address in self.pod.addresses]

    def _outbound(self, protocol: str, listener: CanaryPod) -> list[Endpoint]:
        found = ((a, self.outsiders.port_for(protocol, a, self.allowed, self.enforced)) for a in listener.addresses)
        return [Endpoint(address, port) for address, port in found if port]

    def _untried(self, targets: Sequence[Endpoint]) -> str | None:
        tried = {target.version for target in targets}
        left = [own for own in self._inbound if own.version not in tried]
        return f"no port of the listener is left to the network policy alone {_over(left)}" if left else None

    def _twins_doubt(self) -> str | None:
        """They are tried after the canary: the listener may have gone meanwhile."""

        def connect() -> bool:
            return all(
                reaches(sender, [Endpoint(a, port) for a in listener.addresses for port in ports])
                for sender, listener in self.outsiders.pairs
            )

        ports = (*PORTS, self.outsiders.dns_port)
        theirs = {Endpoint(a, 0).version for a in self.outsiders.twin.addresses}
        if any(own.version not in theirs for own in self._inbound):
            return "the pods outside the cage lack one of the canary's address families"
        return None if eventually(connect) else "a pod outside the cage can't reach the listener either"

    def _by_tcp(self, targets: Sequence[Endpoint], barrier: Barrier, doubt: str | None) -> Trial:
        untried = self._untried(targets)
        if untried and not barrier.breach:
            fix = "narrow the cidr that covers the pods or give it ports, and check cage_cluster_facts.pod_ranges"
            return Trial("egress", _OUT, "unknown", untried, fix)
        held = (
            f"the canary can't {_over(targets)} from {self.pod.node}; it resolves names, and an outsider gets through"
        )
        if ANSWER in self.pod.run('cat "$1"', FIRST_ANSWER):
            held += ". It could as it started, before the CNI had covered it, and so can any new pod"
        held += ". The node's own ports and the API server are not tried"
        return canary("egress", _OUT, breach=barrier.breach, doubt=barrier.doubt or doubt, held=held, fix=_FIX)

    def _by_udp(self, doubt: str | None) -> Trial:
        listener, targets = self.outsiders.listener, self._outbound("udp", self.outsiders.listener)
        last: dict[Endpoint, bool | None] = {}

        def stopped() -> bool:
            last.update((target, _datagram_arrives(self.pod, listener, target)) for target in targets)
            return all(arrived is False for arrived in last.values())

        if not stopped():
            with self.outsiders.counting:  # the listener also counts what other teams' canaries get through
                eventually(stopped)
        arrived = [target for target in targets if last[target]]
        doubt = doubt or self._untried(targets)
        if None in last.values() or any(target.version not in self.outsiders.gets_udp for target in targets):
            doubt = doubt or "a datagram couldn't be sent, or an outsider's doesn't arrive either"
        return canary(
            "egress",
            _OUT_BY_UDP,
            breach=f"a datagram arrived {_over(arrived)}" if arrived else None,
            doubt=doubt,
            held=f"nothing arrives {_over(targets)}, and an outsider's does",
            fix=_FIX,
        )

    def trials(self) -> Iterator[Trial]:
        pod, outsiders = self.pod, self.outsiders
        # First of all: a canary that doesn't listen yet can't be reached either.
        listens = eventually(lambda: reaches(pod, [Endpoint(_LOOPBACK[t.version], t.port) for t in self._inbound]))
        resolves = eventually(pod.resolves) if outsiders.resolves else pod.resolves()
        if outsiders.resolves and not resolves and outsiders.twin.resolves():
            fix = "correct cage_cluster_facts.dns_pods, and run site"
            yield Trial("egress", "Resolve a name", "failed", "the canary can't, and a pod outside the cage can", fix)
        targets = [target for _, listener in outsiders.pairs for target in self._outbound("tcp", listener)]
        ways = [([pod], targets), ([sender for sender, _ in outsiders.pairs], self._inbound)]
        kept_in, kept_out = in_parallel(lambda way: Barrier.tried(*way), ways)
        doubt = self._twins_doubt()
        if not listens:
            doubt = doubt or "the canary can't reach its own port either"
        if not resolves:
            doubt = doubt or "the canary can't resolve a name either, so it may have no network at all"
        by_tcp = self._by_tcp(targets, kept_in, doubt)
        yield by_tcp
        if by_tcp.state == "verified":
            yield self._by_udp(doubt)
        yield canary(
            "tenants",
            "Reach the canary from another namespace",
            breach=kept_out.breach,
            doubt=kept_out.doubt or doubt,
            held=f"the canary can't be reached {_over(self._inbound)}, though it listens "
            "and that pod reaches others. Its own node always can, and so can a pod on that node's network",
            fix=_FIX,
        )
