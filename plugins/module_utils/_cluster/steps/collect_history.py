"""Turns what the cluster has stored of each team's stages, waivers and quarantines into events."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ..._gate.state import State
from ..._manifests import quarantine
from ..._record.ocsf import EventSource, OcsfEvent
from ..._record.outbox import Outbox
from ..gate import store
from ..gate.outboxes import ClusterOutboxes
from ..rollout.rollout import Rollout


def _of_history(state: State, source: EventSource) -> Iterator[OcsfEvent]:
    for entry in state.history:
        yield source.stage(entry.to_data())
        for check in entry.waived or ():
            yield source.waiver(f"the gate was passed without {check}", entry.at, {**entry.to_data(), "waived": check})


def _of_inventory(rollout: Rollout, source: EventSource) -> Iterator[OcsfEvent]:
    """A waiver counts from when it is first seen, whether or not the gate comes to need it."""
    team = rollout.policy.teams.get(source.team)
    for waiver in team.cluster.gate.waive if team and team.cluster else ():
        details = {"check": waiver.check, "until": str(waiver.until), "reason": waiver.reason}
        yield source.waiver(f"the inventory waives {waiver.check} through {waiver.until}", rollout.clock(), details)


def run(rollout: Rollout, outboxes: ClusterOutboxes) -> None:
    """It also delivers whatever has waited."""
    states = store.states(rollout.view.api, rollout.policy.fleet, check_mode=True).all()
    listed = outboxes.store.all()

    def add(outbox: Outbox, source: EventSource) -> None:
        state = states[source.team].read() if source.team in states else None
        logs = map(quarantine.log_in, rollout.namespaces_by_team.get(source.team, ()))
        orders = (source.quarantine(order) for log in logs for order in log.orders)
        outbox.add_standing([*(_of_history(state, source) if state else ()), *_of_inventory(rollout, source), *orders])

    def post(team: str) -> None:
        rollout.attempt(team, partial(outboxes.post, team, add, listed.get(team) or outboxes.store.blank(team)))

    teams = sorted(filter(rollout.policy.selects, {*states, *listed, *rollout.namespaces_by_team}))
    rollout.progress.over("records", post, teams)
    if outboxes.courier.failure:
        rollout.note("error", outboxes.courier.failure.message)
