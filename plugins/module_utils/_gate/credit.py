"""Which `egress` entry a call belongs to, and why another is stopped.

Tetragon sees addresses only. For a host name it leaves the ports open everywhere, and for pods it opens all that they
might have. That it lets a call through therefore doesn't show that any entry names it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from .._base.errors import Message
from .._base.words import some
from .._manifests import network as network_policy
from .._manifests import openings, reach
from .._manifests.objects import Owner, labels_of, matches, namespace_of
from .._policy.cluster import Cluster
from .._policy.egress import Destination
from .._policy.network import Network
from .._tetragon.rules import LOOPBACK, Allow, Rules, contains, is_stand_in
from .names import Endpoint, Names
from .traffic import Match, passes

Checker = Literal["cilium", "network_policy", "nothing"]
USE_LOOPBACK = "connect to 127.0.0.1 or localhost instead"


@dataclass(frozen=True)
class Credit:
    """With neither `allowed_by` nor `unchecked`, Tetragon stops the call."""

    allowed_by: str | None = None
    unchecked: str | None = None  # a sentence on why Tetragon lets it through, and what the network policy does
    checked_by: Checker | None = None
    may_pass: bool = False  # the network policy
    entries: tuple[str, ...] = ()  # all that it belongs to, or may


def is_loopback(network: Network) -> bool:
    return any(contains(own, network) for own in LOOPBACK)


def is_agent(network: Network, rules: Rules, names: Names) -> bool:
    """The evidence doesn't keep which pod made a call, so it may have been this very one."""
    pod = names.pod_at(network)
    return pod is not None and namespace_of(pod) == rules.namespace and matches(rules.selector, labels_of(pod))


def rule_for(rules: Rules, call: Endpoint, names: Names) -> str:
    """Why Tetragon stops a call. An entry is named only if the address is known to be its own."""
    protocol, network, _ = call
    pod = names.pod_at(network)

    def is_its_own(allow: Allow) -> bool:
        if allow.name == "DNS" or not any(contains(own, network) for own in allow.networks):
            return False
        service = names.facts.service(allow.name)
        if pod and service and service.selector:
            return service.name.partition("/")[0] == namespace_of(pod) and matches(service.selector, labels_of(pod))
        return not is_stand_in(allow, names.facts)

    near = next(filter(is_its_own, rules.allows), None) if protocol == "tcp" else None
    return f"egress allows {near.name} on other ports only" if near else "the destination is not in egress"


class Credits:
    def __init__(self, rules: Rules, cluster: Cluster, entries: Sequence[Destination], names: Names) -> None:
        self.rules, self.names, self.adopt = rules, names, cluster.adopt
        self._hosts = {str(entry): entry for entry in entries if entry.host}
        self._stand_ins = {allow for allow in rules.allows if is_stand_in(allow, names.facts)}
        self._openings: dict[str, list[openings.NetworkOpening]] = {}

        def opened(*listed: Destination) -> list[openings.NetworkOpening]:
            policies, _ = network_policy.render(Owner(""), replace(cluster, adopt=False), listed, names.facts)
            return openings.of_policies(policies, names.facts)

        dns = opened()
        for entry in (entry for entry in entries if not reach.dead_end(entry, names.facts)):
            self._openings.setdefault(str(entry), []).extend(item for item in opened(entry) if item not in dns)

    def of(self, call: Endpoint) -> Credit:
        protocol, network, port = call
        covering = [allow for allow in self.rules.allows if allow.covers(*call)]
        if not covering:
            return Credit()
        if is_loopback(network):
            return Credit("loopback", may_pass=True)
        if self.names.is_resolver(network, port):
            return Credit("DNS", may_pass=True)
        own = [allow for allow in covering if allow.name != "DNS"]
        match = {allow.name: passes(self._openings.get(allow.name, ()), call, self.names) for allow in own}
        certain = tuple(name for name in match if match[name] is Match.YES)
        if certain:
            return Credit(certain[0], may_pass=True, entries=certain)
        # Tetragon judges UDP by address alone, so there only the network policy's rule shows whose call it is.
        exact = tuple(dict.fromkeys(a.name for a in own if protocol == "tcp" and a not in self._stand_ins))
        if exact:
            return self._in_range(call, exact)
        possible = tuple(name for name in match if match[name] is Match.MAYBE)
        return self._unchecked(call, covering, possible)

    def _in_range(self, call: Endpoint, exact: tuple[str, ...]) -> Credit:
        """Entries name the address, but their own rules aren't known to carry the call. Another entry's may."""
        match = {name: passes(opened, call, self.names) for name, opened in self._openings.items()}
        best = max(match.values(), default=Match.NO)
        entries = tuple(dict.fromkeys((*exact, *(name for name in match if best and match[name] is best))))
        if best is Match.YES:
            return Credit(exact[0], may_pass=True, entries=entries)
        verdict = "may drop it" if best else "drops it"
        when = " once cluster.adopt is removed" if self.adopt else ""
        text = Message(
            f"Tetragon lets it through for {some(exact)}, but the network policy {verdict}{when}",
            "see the warnings of the role network_policy",
        )
        return Credit(None, str(text), "nothing" if self.adopt else "network_policy", bool(best), entries)

    def _unchecked(self, call: Endpoint, covering: Sequence[Allow], possible: tuple[str, ...]) -> Credit:
        protocol, network, port = call
        names = self.names
        in_cluster = names.service_at(network, port) or names.pod_at(network) or names.is_in_pod_range(network)
        hosts = [] if in_cluster else [a.name for a in covering if a.anywhere and a.name in self._hosts]
        carried = [host for host in hosts if host in possible]
        for_dns = any(allow.anywhere and allow.name == "DNS" for allow in covering)
        checked_by: Checker = "network_policy"
        if hosts:
            why = f"which leaves this port open on every address for {some(carried or hosts)}"
            if carried:
                checked_by, instead = "cilium", "Cilium checks it, by name"
            elif names.is_node(network) and names.facts.resolves_names:
                checked_by, instead = (
                    "cilium",
                    str(Message("Cilium drops it, as no name matches a node", reach.NODE_FIX)),
                )
            else:
                checked_by, instead = "nothing", "nothing here can check that name, so the network policy drops it"
        elif for_dns:
            why = "which leaves this port open on every address for DNS"
            instead = "the network policy lets only the resolver through"
        else:
            by_address = any(allow not in self._stand_ins for allow in covering) and protocol == "udp"
            why = "which judges UDP by address alone" if by_address else "which opens more addresses than egress names"
            instead = "the network policy decides, and " + (
                f"it may have been a pod of {some(possible)}" if possible else "no entry is known to name it"
            )
        if self.adopt:
            checked_by, instead = "nothing", "nothing checks it while cluster.adopt is true"
        may_pass = bool(possible) or (for_dns and not hosts)
        text = f"Not checked by Tetragon, {why}; {instead}"
        return Credit(None, text, checked_by, may_pass, tuple(dict.fromkeys((*possible, *hosts))))
