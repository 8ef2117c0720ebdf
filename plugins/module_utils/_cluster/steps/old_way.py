"""The direct way to a team's host names, which stays open for a time after its gateway is turned on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..._base.words import some
from ..._gate.state import State
from ..._manifests import gateway, objects, openings
from ..._manifests.objects import Object
from ..._manifests.openings import HostName
from ..._policy.egress import Destination
from ..rollout.live_gateway import LiveGateway
from ..rollout.rollout import Rollout, Tenant


class OldWay(NamedTuple):
    entries: Sequence[Destination] = ()
    until: str = ""  # what has to happen for it to close

    def __str__(self) -> str:
        return f"the direct way to {some(map(str, self.entries))} stays open beside the gateway until {self.until}"


def _bare(rollout: Rollout, tenant: Tenant, hosts: set[str]) -> list[Destination]:
    """As they were carried before there was a gateway, and only where that is more than the pods have anyway."""
    return [
        replace(entry, allow=(), git=None, credential=None)
        for entry in tenant.egress
        if entry.host in hosts and (rollout.facts.resolves_names or (entry.cidr and entry.rule_keys))
    ]


def gateway_is_down(rollout: Rollout, tenant: Tenant) -> bool:
    """In check mode a gateway that the run would make counts as up, and so does any on a cluster without nodes."""
    name = gateway.namespace_for(tenant.cluster)
    if not rollout.view.api.find(objects.DEPLOYMENT.path(name, gateway.NAME)):
        return not rollout.check_mode
    return bool(rollout.view.all(objects.NODE)) and not LiveGateway(rollout.view.api, name).ready_pods()


def still_open(rollout: Rollout, tenant: Tenant, state: State | None, live: Sequence[Object]) -> OldWay:
    """`live` are the team's network policies. Behind a gateway no rule of Tetragon's bears a host's name."""
    if not tenant.cluster.gateway:
        return OldWay()
    enforced = state.enforced if state and tenant.cluster.stage == "enforce" else None
    if entries := _bare(rollout, tenant, {allow.name for allow in enforced.allows} if enforced else set()):
        return OldWay(entries, "the gate has passed that change")
    peers = (opening.peer for opening in openings.of_policies(live, rollout.facts))
    entries = _bare(rollout, tenant, {peer.name for peer in peers if isinstance(peer, HostName)})
    return OldWay(entries, "that is up") if entries and gateway_is_down(rollout, tenant) else OldWay()
