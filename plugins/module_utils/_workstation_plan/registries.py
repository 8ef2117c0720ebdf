"""What a developer's tools need that their team's policy lacks, as the lines to paste. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from .._base.errors import Message
from .._base.notes import Note
from .._jail.launch import refusals
from .._jail.teams import Spec, granted_lists
from .._workstation_host.records import Registry, ToolSurvey

_BUILT_IN = "Its tools use their public one, which egress must list. After a refused install, cage-why prints the line."


def _problem(registry: Registry, toolchain: str, team: str, spec: Spec) -> Message | None:
    url = registry["url"]
    line = refusals.line_for(url, granted_lists(spec), is_private=registry["is_private"])
    if url.startswith("http://") and not spec["launchers"] and not url.startswith(("http://localhost", "http://127.")):
        return Message(f"{toolchain} fetches from {url}, and ai-jail passes no plain HTTP", "set the tool to use HTTPS")
    is_learnt = spec["learn_until"] and spec["launchers"] and (line or "").startswith("egress")
    reach = f"can reach only through {spec['learn_until']}, by learn_until" if is_learnt else "can't reach"
    what = f"{toolchain} fetches from {url.partition('//')[2]}, which the jail {reach}"
    return Message(what, refusals.advice(team, [line])) if line else None


def notes(user: str, tools: Mapping[str, ToolSurvey], teams: Mapping[str, Spec]) -> Iterator[Note]:
    for team, spec in teams.items():
        for name, found in sorted(tools.items()):
            problems = (_problem(registry, name, team, spec) for registry in found["registries"])
            yield from (Note("warning", str(problem), team) for problem in problems if problem)
            # Every host has a Python, so a tool without settings counts only if the policy lists it.
            if found["uses_built_in_registry"] and name in spec["toolchains"]:
                yield Note("info", f"{user} has set no registry for {name}. {_BUILT_IN}", team)
        unlisted = [name for name, found in tools.items() if found["in_home"] and name not in spec["toolchains"]]
        if unlisted:
            what = f"{user} has tools for {', '.join(unlisted)} in the home, and the jail doesn't"
            line = f"toolchains: [{', '.join([*spec['toolchains'], *unlisted])}]"
            yield Note("warning", str(Message(what, f"if the agents need them, {refusals.advice(team, [line])}")), team)
