"""Tells what a team's new network policy closes, and whether the evidence shows it in use."""

from __future__ import annotations

from collections.abc import Sequence

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._base.once import once
from ..._base.times import moment
from ..._base.words import some
from ..._evidence.record import Evidence
from ..._gate import closing
from ..._gate.explain import labelled, usage
from ..._kube.connection import Unreachable
from ..._manifests import objects, openings
from ..._manifests.objects import Object, namespace_of
from ..rollout.rollout import Rollout, Tenant
from .inputs import GateInputs
from .store import Stored

_MOST_NAMED = 10


class Closings:
    """Evidence and pods are read only when something closes, and then once for all teams' threads."""

    def __init__(self, rollout: Rollout) -> None:
        self.rollout, self.inputs = rollout, GateInputs(rollout)

    @once
    def _stored(self) -> dict[str, Stored[Evidence]]:
        return self.inputs.evidence.all()

    def _evidence(self, tenant: Tenant) -> Evidence | None:
        stored = self._stored.get(tenant.name)
        evidence = stored.read() if stored else None
        return evidence if evidence and evidence.through and evidence.namespace == tenant.namespace else None

    def _warn(self, tenant: Tenant, what: str, cuts: Sequence[closing.Cut]) -> None:
        if not cuts:
            return
        verb = "would cut" if self.rollout.check_mode else "now cuts"
        calls = some((f"{labelled(self.inputs.names, cut.call)} [{usage(cut.seen)}]" for cut in cuts), _MOST_NAMED)
        fix = (
            f"if that is good work, list it in egress or move its entry's until, and run {command('site', tenant.name)}"
        )
        self.rollout.note("warning", str(Message(f"the network policy {verb} {what}: {calls}", fix)), tenant.name)

    def _use(
        self, tenant: Tenant, closed: Sequence[openings.NetworkOpening], new: Sequence[openings.NetworkOpening]
    ) -> str:
        """Warns of what is in use, and returns what else there is to say of the evidence."""
        evidence = self._evidence(tenant)
        if not evidence or not evidence.through:
            return "There is no evidence to tell whether that is in use"
        since = evidence.through - tenant.cluster.gate.lookback.seconds
        cuts = sorted(
            closing.cuts(closed, new, evidence.baseline, since, self.inputs.names), key=lambda cut: -cut.seen.last
        )
        self._warn(tenant, "what is in use", [cut for cut in cuts if cut.certain])
        self._warn(tenant, "what may be in use", [cut for cut in cuts if not cut.certain])
        shown = "calls to it" if cuts else "no call to it"
        return f"The evidence, which runs to {moment(evidence.through)}, has {shown}"

    def tell(self, tenant: Tenant, live: Sequence[Object], wanted: Sequence[Object]) -> None:
        rollout = self.rollout
        before = [policy for policy in live if namespace_of(policy) == tenant.namespace]
        new = openings.of_policies(wanted, rollout.facts)
        old = openings.of_policies(before, rollout.facts) if before else openings.OPEN_NETWORK
        closed = openings.closed(old, new)
        if not closed:
            return
        try:
            use = self._use(tenant, closed, new)
        except Unreachable:
            raise
        except CageError as error:
            use = str(Message(f"Whether that is in use is unknown: {error.what}", error.fix))
        if before:
            what = some(closing.describe(closed, rollout.view.all(objects.SERVICE)), _MOST_NAMED)
            verb = "would close" if rollout.check_mode else "closes now"
            rollout.note("info", f"the network policy {verb}, whatever the stage: {what}. {use}", tenant.name)
