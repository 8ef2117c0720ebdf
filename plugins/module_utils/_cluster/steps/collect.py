"""Folds new events into each team's evidence. It goes by the stored state, so no fault in the inventory stops it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TypedDict

from ..._base.commands import command
from ..._base.errors import Message
from ..._evidence import saved
from ..._evidence.record import Evidence
from ..._gate.state import State
from ..._record.kills import TeamsKill
from ..gate.inputs import GateInputs
from ..gate.outboxes import ClusterOutboxes
from ..gate.store import Overtaken, Stored
from ..rollout.rollout import Rollout
from ..rollout.writer import Change
from . import collect_gateway, collect_history, collect_nodes, collect_notes
from .collect_team import CollectedTeam, Notify


class CollectResult(TypedDict):
    kills: list[TeamsKill]
    bytes_read: int
    collect_every: int | None


class _Collection:
    """One team's failure is noted, and the others go on."""

    def __init__(self, rollout: Rollout, notify: Notify | None, outboxes: ClusterOutboxes | None) -> None:
        self._outboxes = outboxes
        self._rollout, self._inputs, self._notify = rollout, GateInputs(rollout), notify
        self._teams: list[CollectedTeam] = []
        self._read = collect_nodes.ClusterRead()
        self._kills: list[TeamsKill] = []

    def run(self) -> CollectResult:
        attempt = self._rollout.attempt
        self._find_teams(with_gateway=collect_gateway.run(self._rollout, self._outboxes))
        nodes_were_read = attempt(None, self._read_nodes)
        for team in self._teams:
            was_read = attempt(team.name, partial(self._read_files, team)) if team.files else nodes_were_read
            if was_read:
                attempt(team.name, partial(self._finish, team))
        if self._outboxes:
            collect_history.run(self._rollout, self._outboxes)
        every = self._read.collect_every
        return CollectResult(
            kills=self._kills, bytes_read=self._read.size, collect_every=None if every is None else round(every)
        )

    def _find_teams(self, with_gateway: Sequence[str]) -> None:
        rollout = self._rollout
        # In this order, evidence that another run has begun for a newer selector is never replaced.
        evidence, states = self._inputs.evidence.all(), self._inputs.states.all()
        for name in filter(rollout.policy.selects, states):
            rollout.attempt(name, partial(self._add_if_observed, name, states[name], evidence.get(name)))
        for name in rollout.policy.selected("cluster").keys() - {*states, *with_gateway}:
            fix = f"run {command('site', name)}"
            rollout.note("warning", str(Message("the team is not observed yet", fix)), name)

    def _add_if_observed(self, name: str, stored: Stored[State], evidence: Stored[Evidence] | None) -> None:
        state = stored.read()
        if state and state.observed_since:
            self._teams.append(CollectedTeam(self._inputs, name, state, evidence or self._inputs.evidence.get(name)))

    def _read_nodes(self) -> None:
        if watches := [team.watch for team in self._teams if not team.files]:
            self._read = collect_nodes.read_all(self._rollout, self._inputs.sensor, watches)

    def _read_files(self, team: CollectedTeam) -> None:
        team.in_files = saved.collect(team.watch, team.files, self._rollout.clock())

    def _finish(self, team: CollectedTeam) -> None:
        rollout = self._rollout
        team.note_what_is_hidden(self._read.skews)
        if self._outboxes and (team.new_kill_count or team.new_gaps):
            self._outboxes.post(team.name, team.add_news)
        if self._notify and not rollout.check_mode:
            rollout.attempt(team.name, partial(team.send_kills, self._notify))
        try:
            self._save(team)
        except Overtaken:
            rollout.note("info", "another collection ran at the same time, and its record is kept", team.name)
        else:
            self._report(team)

    def _save(self, team: CollectedTeam) -> None:
        before = team.stored.live
        self._inputs.evidence.save(team.stored, team.evidence)
        if self._rollout.check_mode or team.stored.live != before:
            self._rollout.writer.changes.append(Change("updated", f"Evidence {team.name}", team.name, None, None))

    def _report(self, team: CollectedTeam) -> None:
        rollout, kills = self._rollout, team.new_kills()
        for warning in collect_notes.warnings(team, kills, self._inputs.sensor.nodes, rollout.clock()):
            rollout.note("warning", str(warning), team.name)
        for remark in collect_notes.remarks(team):
            rollout.note("info", remark, team.name)
        self._kills += (TeamsKill(team=team.name, **kill.to_data()) for kill in kills)


def run(rollout: Rollout, notify: Notify | None = None, outboxes: ClusterOutboxes | None = None) -> CollectResult:
    return _Collection(rollout, notify, outboxes).run()
