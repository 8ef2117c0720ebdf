"""What the two actions that verify do with their records."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping
from functools import partial

from ..module_utils._base.notes import Note
from ..module_utils._controls.records import TeamRecord
from ..module_utils._controls.trials import Control, Judgement, controls_to_data, judge, notes_of
from ..module_utils._policy.resolve import Policy
from ..module_utils._policy.values import seconds_of
from ..module_utils._record.ocsf import EventSource
from ..module_utils._record.outbox import Outbox
from ..module_utils._report import results
from ._action import CageAction, Result, Spec

STALE_OPTION: Spec = {"stale_after": {"type": "str", "default": "2d"}}
VERIFY_OPTIONS: Spec = {
    **STALE_OPTION,
    "canaries": {"type": "bool", "default": True},
    "dest": {"type": "path"},
    "strict": {"type": "bool", "default": False},
}

Post = Callable[[str, Callable[[Outbox, EventSource], None]], None]


def _add_states(controls: Mapping[Control, Judgement], at: float, outbox: Outbox, source: EventSource) -> None:
    outbox.add_states(source, controls, at)


def outcome(
    action: CageAction,
    policy: Policy,
    track: str,
    records: Mapping[str, TeamRecord],
    *,
    check_mode: bool,
    post: Post | None,
) -> tuple[Result, list[Note]]:
    """`post` takes each team's states to its outbox."""
    now, stale_after = time.time(), seconds_of("stale_after", action.args["stale_after"])
    result = results.HostResult(policy.fleet, action.variables["inventory_hostname"], track, dict(records))
    teams = {team: judge(record.trials(record.look.policy, now, stale_after, team)) for team, record in records.items()}
    notes = [
        note for team, controls in teams.items() for note in notes_of(team, controls, strict=action.args["strict"])
    ]
    for team, record in records.items():
        notes += [Note("warning", f"the team is {order}", team) for order in filter(None, [record.quarantine.current])]
        if post and action.args["canaries"]:
            post(team, partial(_add_states, teams[team], record.look.at))
    if check_mode and action.args["canaries"] and records:
        notes.append(
            Note("info", "no canary runs in check mode, so these are the settings and the last canaries' result")
        )
    passed = [team for team, controls in teams.items() if all(one.state != "failed" for one in controls.values())]
    saves = records and action.args["dest"] and not check_mode
    path = results.save(result, action.args["dest"], now) if saves else None
    by_team = {team: controls_to_data(controls) for team, controls in teams.items()}
    return {"controls": by_team, "path": path, "packed": result.packed(), "passed": passed}, notes
