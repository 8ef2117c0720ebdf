"""What a collection has to say of one team."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from ..._base.commands import command
from ..._base.errors import Message
from ..._base.times import moment, span
from ..._base.words import counted, some
from ..._evidence.timeline import lost
from ..._gate.kills import ExplainedKill
from .collect_team import CollectedTeam


def _unwatched(team: CollectedTeam, now: float) -> Iterator[Message]:
    if gaps := team.new_gaps:
        rotated = any(gap.cause == "rotated" for gap in gaps)
        yield Message(
            f"the evidence has a gap of {span(lost(gaps, team.watch.since, now))} "
            f"({some(dict.fromkeys(map(str, gaps)))})",
            "collect more often, and give Tetragon the values of docs/tetragon-values.yml"
            if rotated
            else f"see whether that holds the gate, with {command('review', team.name)}",
        )


def _unenforced(team: CollectedTeam) -> Iterator[Message]:
    for outage in team.watch.outages:
        yield Message(
            f"nothing may have been enforced on {outage.node} for up to {span(outage.end - outage.start)} "
            f"from {moment(outage.start)}: {outage.reason}",
            f"read Tetragon's log on that node for the cause, and run {command('verify', team.name)}",
        )
    if team.watch.unenforced:
        yield Message(
            f"the team's policy is not enforced on {some(team.watch.unenforced)}",
            f"get Tetragon working there, then run {command('site', team.name)}",
        )


def _unseen(team: CollectedTeam, nodes: Collection[str]) -> Iterator[Message]:
    for spot in team.watch.blind.values():
        yield Message(f"some of the team's work may be unseen, which holds the gate: {spot.what}", spot.fix)
    if team.in_files.nodes and nodes and team.in_files.nodes.isdisjoint(nodes):
        yield Message(
            "the team's event files name none of this cluster's nodes",
            "give each cluster its own cluster.evidence.files",
        )
    for table, seen in team.evidence.baseline.overflow.items():
        if table in ("destinations", "paths"):
            calls = counted(seen.count, "call is", "calls are")
            yield Message(
                f"the team's pods reached too many {table} to keep: {calls} unknown, and the gate is closed",
                f"see what they reached, with {command('review', team.name)}",
            )


def _stopped(team: CollectedTeam, kills: Sequence[ExplainedKill]) -> Iterator[Message]:
    yield from (Message(kill.text) for kill in kills)
    if earlier := team.new_kill_count - len(kills):
        yield Message(f"{counted(earlier, 'earlier call was', 'earlier calls were')} stopped too")


def warnings(team: CollectedTeam, kills: Sequence[ExplainedKill], nodes: Collection[str], now: float) -> list[Message]:
    return [*_unwatched(team, now), *_unenforced(team), *_unseen(team, nodes), *_stopped(team, kills)]


def remarks(team: CollectedTeam) -> Iterator[str]:
    found = team.in_files
    if team.new_skipped_lines:
        yield f"{counted(team.new_skipped_lines, 'line was', 'lines were')} torn, or no event"
    if found.without_pod:
        yield f"the team's files have {counted(found.without_pod, 'event')} of the collection's policies with no pod"
    if found.unread_hooks:
        hooks = some((f"{hook} ({count})" for hook, count in found.unread_hooks.most_common()), 10)
        yield f"the team's files have events of hooks that are not read: {hooks}"
