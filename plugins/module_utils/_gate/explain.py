"""Says what a call was, why it is stopped, and which line would allow it."""

from __future__ import annotations

from typing import NamedTuple

from .._base.times import moment
from .._base.words import counted
from .._evidence.baseline import Seen
from .._tetragon.rules import Rules
from .credit import USE_LOOPBACK, is_agent, rule_for
from .names import Endpoint, Names
from .words import endpoint


class Explanation(NamedTuple):
    rule: str
    line: str | None = None  # for `egress`, where one can allow the call


def usage(seen: Seen) -> str:
    calls = f"{counted(seen.count, 'call')} by {', '.join(seen.binaries) or 'unknown programs'}"
    return f"{calls}; first {moment(seen.first)}, last {moment(seen.last)}"


def labelled(names: Names, call: Endpoint) -> str:
    name = names.name(*call[1:])
    return endpoint(*call) + (f" ({name})" if name else "")


def explain_connect(rules: Rules, call: Endpoint, names: Names, pod: str | None = None) -> Explanation:
    """`pod` made the call, where that is known."""
    network, rule, missing_port = call[1], rule_for(rules, call, names), names.missing_port(*call)
    if missing_port:
        return Explanation(f"{rule}, and {missing_port}")
    if pod and names.is_address_of(network, rules.namespace, pod):
        return Explanation(
            f"that is the pod's own address, which Tetragon can't tell from another pod's: {USE_LOOPBACK}"
        )
    if not pod and is_agent(network, rules, names):
        return Explanation(
            f"{rule}, and is one of the team's own pods. If the agent means itself, {USE_LOOPBACK}; "
            "only if its pods must reach each other, list them by selector"
        )
    if names.is_in_pod_range(network) and not names.pod_at(network):
        return Explanation(f"{rule}. If that was the pod's own address, {USE_LOOPBACK}")
    return Explanation(rule, names.egress_line(*call))


def explain_open(secret: str | None) -> Explanation:
    return Explanation(f"the file is a secret: {secret}")
