"""What runs when a developer types an agent's name. The role jail_launchers installs it on the host.

The grants come from a file that no agent can write and go to ai-jail as flags. Nothing that an agent could have written
runs before the jail has started. Each import here is paid for at every launch, so the slow ones are made on demand.
"""

from __future__ import annotations

import glob
import os
import sys
from functools import partial
from typing import NoReturn

from .._base.errors import CageError
from .._base.words import printable
from . import policy_file, quarantine
from .agents import BY_PROGRAM, Agent
from .editors import EDITORS, EXTENSIONS, IN_EDITOR
from .exposure import expand
from .launch import outside, own_settings, programs, proxying, running, site
from .launch.jail import HAS_MOUNTS
from .launch.plan import NotInstalled, Order, Plan
from .launch.reach import AgentsReach
from .launch.store import UserStore
from .launcher_policy import LauncherPolicy, path_for
from .places import BIN, PROXY_PORT, RUN, UNTRUSTED, WHY
from .projects import Projects
from .proxy import peer
from .teams import roster
from .versions import has_own_store

_USAGE = f"use {RUN} [--as AGENT] [--trust-git] [--] [COMMAND...]"


def _is_in_a_jail() -> bool:
    """A variable could come from a file in the project, so it counts only where there is no better sign."""
    return os.uname().nodename == "ai-sandbox" if sys.platform == "linux" else bool(os.environ.get("AGENTCAGE_JAIL"))


def _unjailed(name: str) -> str | None:
    return programs.find(name, (folder for folder in os.get_exec_path() if os.path.realpath(folder) != BIN))


def _as_it_is(program: str | None, words: list[str]) -> int:
    if not program:
        raise NotInstalled(words[0])
    outside.become(program, words, dict(os.environ))


class Launcher:
    def __init__(self, policy: LauncherPolicy) -> None:
        self._policy, self._projects = policy, Projects(os.environ["HOME"].rstrip("/"), policy.teams)
        self._store = UserStore(self._projects.home, os.environ.get("AGENTCAGE_SCRATCH"))
        agents = {**BY_PROGRAM, **roster(policy.teams.values())}.values()
        self._agents = {name: agent for agent in agents for name in agent.names}

    def _site(self, *, untrusted: bool = False) -> site.Site:
        return site.find(self._projects, os.getcwd(), os.environ.get("AGENTCAGE_TEAM"), untrusted=untrusted)

    def _require_no_quarantine(self, team: str) -> None:
        if refusal := quarantine.refusal(quarantine.teams_behind(team, self._policy.teams)):
            raise refusal

    def _start(self, where: site.Site, order: Order) -> int:
        self._require_no_quarantine(where.team)
        is_trial = self._store.is_scratch and os.environ.get("AGENTCAGE_ON_TRIAL")
        binary = self._policy.on_trial if is_trial else self._policy.ai_jail
        if not binary:
            raise CageError("no ai-jail has passed its trial on this host", "run ansible-playbook site.yml to see why")
        if order.agent:  # two teams may declare one program differently
            order = order._replace(agent=roster([where.spec]).get(order.agent.program, order.agent))
        order = order._replace(has_piped_input=os.isatty(1) and not os.isatty(0))
        listener = proxying.listen() if HAS_MOUNTS else None
        port = listener.getsockname()[1] if listener else None
        plan = Plan(binary, self._projects, where, self._store, dict(os.environ), order, port)
        return running.run(plan, listener, partial(self._require_no_quarantine, where.team))

    def _named(self, name: str) -> Agent:
        if name not in self._agents:
            raise CageError(f"{name} is not an agent of your teams", "run ansible-playbook site.yml")
        return self._agents[name]

    def agent(self, name: str, arguments: list[str], program: str | None = None) -> int:
        if name not in self._agents:  # another team on this host has declared it
            return _as_it_is(_unjailed(name), [name, *arguments])
        agent, words = self._agents[name], [program or name, *arguments]
        if name == agent.other_name:
            reach = AgentsReach(self._projects, self._store)
            found = programs.find(name, reach.trusted(os.environ.get("PATH", "")))
            if found and not reach.wrote(found) and agent.program not in os.path.realpath(found):
                return _as_it_is(found, words)  # some other program of that name
        if arguments[:1] and arguments[0] in agent.errands:
            running.say(f"{name} {arguments[0]} runs outside the jail")
            outside.run(self._projects, self._store, words)
        try:
            where = self._site()
        except CageError:
            if len(arguments) == 1 and arguments[0] in outside.QUESTIONS:
                outside.run(self._projects, self._store, words)
            raise
        return self._start(where, Order([words[0], *agent.arguments, *arguments], agent))

    def in_editor(self, name: str, arguments: list[str]) -> int:
        """An extension speaks only to the version of the agent that it came with."""
        extension = next(extension for extension in EXTENSIONS if extension.program == name)
        if not extension.bundled:
            is_given = arguments and os.path.isabs(arguments[0]) and os.path.isfile(arguments[0])
            return self.agent(name, arguments[1:], arguments[0]) if is_given else self.agent(name, arguments)
        folders = (glob.escape(expand(editor.extensions, self._projects.home)) for editor in EDITORS)
        copies = [path for top in folders for path in glob.glob(f"{top}/{extension.identifier}-*/{extension.bundled}")]
        return self.agent(name, arguments, max(copies, key=os.path.getctime, default=None))

    def untrusted(self, words: list[str]) -> int:
        return self._start(self._site(untrusted=True), Order(words or ["bash"]))

    def any_command(self, words: list[str]) -> int:
        agent, trust_git = None, False
        while words and words[0].startswith("-"):
            option, *words = words
            if option == "--":
                break
            if option == "--as" and words:
                agent, words = self._named(words[0]), words[1:]
            elif option == "--trust-git":
                trust_git = True
            else:
                raise CageError(f"{option} is not an option", _USAGE)
        return self._start(self._site(), Order(words or ["bash"], agent, trust_git))

    def why(self, words: list[str]) -> int:
        from .why import USAGE, Why

        where = self._site()
        if refusal := quarantine.refusal(quarantine.teams_behind(where.team, self._policy.teams)):
            running.say(refusal)
        order = Order(["/bin/sh"], next(iter(roster([where.spec]).values()), None))
        port = PROXY_PORT if peer.is_available() else None  # any would do, as nothing is started
        why = Why(Plan(self._policy.ai_jail, self._projects, where, self._store, dict(os.environ), order, port))
        is_question = any(word.startswith("-") for word in words)
        lines = [f"Usage: {USAGE}"] if is_question else map(why.about, words) if words else why.lately()
        print(*map(printable, lines), sep="\n", flush=True)
        return 0

    def _team_here(self) -> str:
        try:
            return self._site(untrusted=True).team
        except CageError:
            return site.NO_TEAM

    def ai_jail(self, arguments: list[str]) -> int:
        """By itself ai-jail gives an agent no login, as it would be the developer's own. So a launcher takes over."""
        words = arguments[1:] if arguments[:1] == ["--"] else arguments
        if not arguments:
            text = own_settings.policy_text(os.path.abspath(policy_file.POLICY_FILE), os.getcwd())
            words = policy_file.strings(text, "command")
        launched = [name for name in self._agents if os.path.exists(f"{BIN}/{name}")]
        if words and words[0] in launched:
            # A project's file may be an agent's work, and must not choose an errand, which runs outside.
            agent = self._agents[words[0]]
            return self._start(self._site(), Order([words[0], *agent.arguments, *words[1:]], agent))
        for name in (name for name in launched if name in words and "--dry-run" not in words):
            running.say(f"with ai-jail's own options {name} has no login or history. Fix: type {name} alone")
        if has_own_store(self._policy.ai_jail):
            raise CageError("ai-jail 3 is for the launchers only", f"use {RUN}, or type the agent's name")
        if os.path.exists(quarantine.FOLDER):
            self._require_no_quarantine(self._team_here())
        return _as_it_is(self._policy.ai_jail, ["ai-jail", *arguments])


def _dispatch(name: str, arguments: list[str]) -> int:
    if _is_in_a_jail() and name not in (UNTRUSTED, RUN):
        return _as_it_is(_unjailed(name), [name, *arguments])
    with open(path_for(os.getuid()), encoding="utf-8") as stream:
        launcher = Launcher(LauncherPolicy.from_text(stream.read(), stream.name))
    if name.endswith(IN_EDITOR):
        return launcher.in_editor(name.removesuffix(IN_EDITOR), arguments)
    others = {UNTRUSTED: launcher.untrusted, RUN: launcher.any_command, WHY: launcher.why, "ai-jail": launcher.ai_jail}
    return others[name](arguments) if name in others else launcher.agent(name, arguments)


def _exit_code(name: str, arguments: list[str]) -> int:
    try:
        return _dispatch(name, arguments)
    except NotInstalled as error:
        running.say(error)
        return 127
    except (CageError, OSError, ValueError) as error:
        running.say(f"{name} was not started: {error}")
        return 126


def main(name: str, arguments: list[str]) -> NoReturn:
    os._exit(_exit_code(name, arguments))  # nothing is left to flush, and Python's own shutdown takes milliseconds
