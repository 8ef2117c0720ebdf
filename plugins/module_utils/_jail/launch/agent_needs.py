"""What an agent relies on outside its own folders: variables, a gateway, and the scripts that its settings name."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from ..agents import Agent
from ..exposure import normalise, within
from ..places import JAIL_RULES
from . import programs, refusals
from .agent_state import AgentState
from .jail import HAS_MOUNTS, Jail
from .store import VERSION, get, keep

_PROVIDER_KEYS = tuple(
    f"{provider}_API_KEY"
    for provider in (
        "ANTHROPIC",
        "OPENAI",
        "OPENROUTER",
        "GEMINI",
        "GROQ",
        "MISTRAL",
        "DEEPSEEK",
        "XAI",
        "AZURE_OPENAI",
    )
)
# The value of a key that names a program, in JSON or in TOML: one string, or a list of them.
_COMMAND = r"""\b(command|args|notify|apiKeyHelper)"?\s*[:=]\s*(\[[^\]]*\]|"(?:\\.|[^"\\])*"|'[^']*')"""
_IN_HOME = r"""(?:~|\$HOME|\$\{HOME\}|%s)(?:\\?")?(/[^\s"'\\;|&<>()]+)"""
_FIRST_WORD = r"""\[?\s*["']([\w.+-]+)["'\s]"""  # a program that is looked for on the PATH
_FOR_NODE = (".js", ".mjs", ".cjs", ".ts")
_SCRIPTS = (".sh", ".py", ".rb", *_FOR_NODE)


def add_variables(jail: Jail, agent: Agent) -> None:
    present = [name for name in agent.variables if jail.environment.get(name)]
    jail.passed += present
    for name in (name for name in present if name.endswith("_URL")):
        line = refusals.line_for(jail.environment[name], jail.site.grants["from_team"])
        if line:
            jail.remark(f"{name} names a host that the jail can't reach", refusals.advice(jail.site.team, [line]))
    keys = [name for name in _PROVIDER_KEYS if jail.environment.get(name) and name not in jail.granted_variables]
    if agent.any_provider and keys:
        line = f"workstation: {{env: [{', '.join(keys)}]}}"
        fix = f"log in from within {agent.program}, or {refusals.advice(jail.site.team, [line])}"
        jail.remark(f"{', '.join(keys)} stays outside the jail", fix)


def add_rules(jail: Jail, agent: Agent) -> None:
    """The version of each permission file that also allows."""
    for file in (file for file in agent.permission_files if not file.in_home):
        if HAS_MOUNTS and os.path.exists(JAIL_RULES + file.path):
            jail.mounts.cover(
                JAIL_RULES + file.path, jail.place(file.in_jail) if file.in_jail else os.path.realpath(file.path)
            )


def _named(text: str, home: str) -> Iterator[str]:
    """Whole paths in the home, and programs' bare names."""
    for key, value in re.findall(_COMMAND, text):
        yield from (normalise(home + below) for below in re.findall(_IN_HOME % re.escape(home), value))
        if key != "args" and (program := re.match(_FIRST_WORD, value)):
            yield program[1]


def _scripts_in(jail: Jail, source: str) -> list[str]:
    """A settings file may be megabytes long, so what it names is kept until it changes."""
    status = os.stat(source)
    stamp, kept = (
        f"{VERSION} {status.st_ino} {status.st_ctime_ns}",
        f"{jail.store.folder}/scripts/{source.replace('/', '-')[-200:]}",
    )
    first, *paths = os.fsdecode(get(kept) or b"").split("\0")
    if first != stamp:
        paths = list(dict.fromkeys(_named(os.fsdecode(get(source) or b""), jail.home)))
        jail.steps.append(lambda: keep(kept, os.fsencode("\0".join([stamp, *paths]))))
    return paths


def _lend_package(jail: Jail, script: str) -> None:
    """What a script for Node imports. The rest of its package stays out, as that may hold an .env."""
    below = script
    while within(top := os.path.dirname(below), jail.home) and top != jail.home:
        if os.path.isfile(f"{top}/package.json"):
            for path in (below, f"{top}/package.json", f"{top}/node_modules"):
                jail.mounts.lend(path)
            return
        below = top


def _lend_script(jail: Jail, path: str) -> None:
    if not os.path.isfile(path) or not (os.access(path, os.X_OK) or path.endswith(_SCRIPTS)):
        return
    if not jail.mounts.shows(os.path.realpath(path)):
        if path.endswith(_FOR_NODE):
            _lend_package(jail, path)
        programs.equip(jail, path)
    if not any(within(path, lent) for lent in jail.mounts.read_only):
        jail.lend_or_say(path)


def _lend_program(jail: Jail, name: str) -> None:
    found = programs.find(name, jail.search)
    if found:
        programs.equip_name(jail, name)
        if not jail.mounts.shows(os.path.realpath(found)):
            jail.lend_or_say(os.path.realpath(found))


def add_scripts(jail: Jail, state: AgentState) -> None:
    """A guard that can't start lets everything through, so each hook and MCP server is lent, or said to be missing."""
    for source in filter(os.path.isfile, map(state.source, state.agent.settings)):
        for named in _scripts_in(jail, source):
            lend = _lend_script if named.startswith("/") else _lend_program
            lend(jail, named)
