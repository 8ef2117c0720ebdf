"""What a developer's tools need that their team's policy lacks, as the lines to paste. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._base.errors import Message
from .._base.notes import Note
from .._jail.launch import refusals
from .._jail.teams import Spec, granted_lists
from .._workstation_host.records import Registry, ToolSurvey


def _problem(registry: Registry, toolchain: str, team: str, spec: Spec) -> Message | None:
    url = registry["url"]
    line = refusals.line_for(url, granted_lists(spec), is_private=registry["is_private"])
    if url.startswith("http://") and not spec["launchers"] and not url.startswith(("http://localhost", "http://127.")):
        return Message(f"{toolchain} fetches from {url}, and ai-jail passes no plain HTTP", "set the tool to use HTTPS")
    is_learnt = spec["learn_until"] and spec["launchers"] and (line or "").startswith("egress")
    reach = f"can reach only through {spec['learn_until']}, by learn_until" if is_learnt else "can't reach"
    what = f"{toolchain} fetches from {url.partition('//')[2]}, which the jail {reach}"
    return Message(what, refusals.advice(team, [line])) if line else None


def _needed(toolchain: str, found: ToolSurvey, spec: Spec) -> list[Registry]:
    """Every host has a Python. So a tool's own registry counts only if the policy shows that the team uses the tool."""
    is_allowed = any(not refusals.line_for(registry["url"], granted_lists(spec)) for registry in found["registries"])
    is_used = is_allowed or toolchain in spec["toolchains"]
    return [registry for registry in found["registries"] if is_used or registry["is_set"]]


def notes(user: str, tools: Mapping[str, ToolSurvey], teams: Mapping[str, Spec]) -> Iterator[Note]:
    for team, spec in teams.items():
        for name, found in sorted(tools.items()):
            problems = (_problem(registry, name, team, spec) for registry in _needed(name, found, spec))
            yield from (Note("warning", str(problem), team) for problem in problems if problem)
        unlisted = [name for name, found in tools.items() if found["in_home"] and name not in spec["toolchains"]]
        if unlisted:
            what = f"{user} has tools for {', '.join(unlisted)} in the home, and the jail doesn't"
            line = f"toolchains: [{', '.join([*spec['toolchains'], *unlisted])}]"
            yield Note("warning", str(Message(what, f"if the agents need them, {refusals.advice(team, [line])}")), team)
