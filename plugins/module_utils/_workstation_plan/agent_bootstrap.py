"""The work of the role agent_bootstrap: each agent's permission files.

An agent's own files get only the rules that restrict, as they hold outside the jail too. A second version, which the
launchers mount in their place, also has the rules that allow.
"""

from __future__ import annotations

import contextlib
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal

from .._base.errors import CageError
from .._jail.agents import AGENTS, PermissionFile
from .._jail.places import JAIL_RULES
from .._jail.teams import Spec, agents_of, teams_of
from .formats import FORMATS
from .permissions import CommandRules, file_in
from .plan import File
from .session import Session

CODEX_REQUIREMENTS = "/etc/codex/requirements.toml"
_ALL_FILES = [file for agent in AGENTS.values() for file in agent.permission_files]


def _jail_path(file: PermissionFile) -> str:
    return posixpath.join(JAIL_RULES, file.path.lstrip("/"))


# With these in the first look, most hosts need no second one.
READ_FIRST = (CODEX_REQUIREMENTS, *(file.path for file in _ALL_FILES if not file.in_home), *map(_jail_path, _ALL_FILES))


def _permission_files(teams: Mapping[str, Spec]) -> list[PermissionFile]:
    return [file for agent in agents_of(teams) for file in AGENTS[agent].permission_files]


def _system_path(session: Session, file: PermissionFile) -> str:
    return file.macos_path if session.host["system"] == "Darwin" and file.macos_path else file.path


def _system_files(session: Session, rules: CommandRules) -> Iterator[File]:
    for file in _permission_files(session.teams):
        if not file.in_home:
            yield file_in(file.dialect, _system_path(session, file), rules)


def _home_files(session: Session, rules: CommandRules) -> Iterator[File]:
    for name, user in session.users().items():
        for file in _permission_files(teams_of(name, session.teams)):
            if file.in_home:
                path = user["agent_files"][file.path]
                anchor = posixpath.dirname(posixpath.dirname(path))
                yield replace(file_in(file.dialect, path, rules), mode=None, user=name, anchor=anchor)


def _jail_files(session: Session, rules: CommandRules) -> Iterator[File]:
    """The jail's version of a shared file has the administrator's own settings too."""
    for file in _permission_files(session.teams):
        wanted = file_in(file.dialect, _jail_path(file), rules)
        if not wanted.format or not wanted.impose:
            yield wanted
            continue
        with contextlib.suppress(CageError):  # the file itself is reported
            theirs = {} if file.in_home else session.theirs(_system_path(session, file), wanted.format)
            yield File(wanted.path, FORMATS[wanted.format].write(b"", wanted.impose(theirs)).decode(), private=True)


def _check_codex(session: Session) -> None:
    with contextlib.suppress(CageError):  # Codex says itself that the file is broken
        modes = session.theirs(CODEX_REQUIREMENTS, "toml").get("allowed_sandbox_modes")
        if isinstance(modes, list) and "danger-full-access" not in modes:
            what = (
                f"{CODEX_REQUIREMENTS} forbids the only mode that works in the jail, so Codex can run no command there"
            )
            session.note("warning", what, fix='add "danger-full-access" to allowed_sandbox_modes')


def run(session: Session) -> dict[str, Literal["binding", "advice"]]:
    """Returns how far each agent's rules hold. Even binding ones stop accidents only: `sh -c` gets round them."""
    # System files serve every user of the host, so they hold all of its teams' rules.
    rules = CommandRules.merge(spec["commands"] for spec in session.teams.values())
    outside = [*_system_files(session, rules.outside_the_jail()), *_home_files(session, rules.outside_the_jail())]
    session.read(outside)
    session.put([*outside, *(_jail_files(session, rules) if session.host["system"] != "Darwin" else ())])
    session.release_the_rest()
    if "codex" in agents_of(session.teams):
        _check_codex(session)
    reasons = {agent: AGENTS[agent].only_advice for agent in agents_of(session.teams)}
    for agent, reason in reasons.items():
        if reason and session.request["selected"]:
            session.note("info", f"{agent}'s rules are only advice: {reason}")
    return {agent: "advice" if reason else "binding" for agent, reason in reasons.items()}
