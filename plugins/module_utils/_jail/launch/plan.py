"""Puts one launch together: the jail, and ai-jail's command line and environment for it."""

from __future__ import annotations

import os
import shlex
import socket
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from ..._base.errors import CageError
from ..._base.variables import name_of
from .. import flags, versions
from ..agents import Agent
from ..exposure import expand, within
from ..grants import Lists, as_lists, no_grants
from ..places import BIN, CAGED, ENTER, JAIL_BIN, RUN, UNTRUSTED, UPSTREAM_PROXY
from ..projects import Projects
from . import agent_needs, agent_state, git_folders, git_settings, own_settings, programs, refusals, tools
from .agent_state import AgentState
from .jail import HAS_MOUNTS, Jail
from .own_settings import OwnSettings
from .site import NO_TEAM, Site
from .store import UserStore

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "ftp_proxy")


class Order(NamedTuple):
    """What was typed."""

    words: Sequence[str]  # the program, as a name or a path, and its arguments
    agent: Agent | None = None  # whose state and rules the jail gets
    trust_git: bool = False
    has_piped_input: bool = False  # if so, ai-jail gets the terminal, and the input travels on descriptor 3


class NotInstalled(CageError):
    def __init__(self, name: str) -> None:
        super().__init__(f"{name} is not installed", "install it, or put its folder on the PATH")


def _is_free(port: int) -> bool:
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _bring_conversations(state: AgentState) -> None:
    record, name = state.jail.record, f"{state.jail.site.team}/{state.profile}/{state.agent.program}"
    if name not in record["imported"] and not state.jail.store.is_scratch:
        from . import conversations  # needed once for each project

        conversations.bring(state)
        record["imported"].append(name)


class Plan:
    """`proxy_port` is where the launcher's own proxy would listen."""

    def __init__(
        self,
        binary: str,
        projects: Projects,
        site: Site,
        store: UserStore,
        environment: dict[str, str],
        order: Order,
        proxy_port: int | None = None,
    ) -> None:
        self.binary, self.order = binary, order
        self.name = order.agent.program if order.agent else RUN
        self.own = OwnSettings(projects, site.root, self.name)
        self.closed = self.own.closed
        self.is_lockdown = site.grants["lockdown"] or "lockdown" in self.closed
        if self.is_lockdown:
            site = site._replace(grants=no_grants(site.grants["mask"], lockdown=True))
        self.jail = Jail(projects, site, store, environment, () if self.is_lockdown else self.own.maps)
        # ai-jail 3 would take ~/.ai-jail away, and that file's hosts survive lockdown. Another home hides the file.
        self.run_folder = f"{store.folder}/run/{os.getpid()}" if versions.has_own_store(binary) else None
        self.reads_home = not self.is_lockdown and not self.run_folder
        self.git: list[git_settings.GitSetting] = []
        self.state: AgentState | None = None
        self._program = self._find(order.words[0])
        if not self.is_lockdown:
            self._choose_proxy(proxy_port)
            self._equip()
        if self.run_folder and HAS_MOUNTS and not self.is_lockdown:
            self.jail.mounts.give_home(f"{self.run_folder}/jail", self.jail.home)

    def _find(self, name: str) -> str:
        """A program that only the project has may start too: it does so in the jail, and brings nothing in."""
        jail = self.jail
        in_project = (path for path in os.get_exec_path(jail.environment) if within(path, jail.site.root))
        found = programs.find(name, (*jail.search, *in_project))
        if not found:
            raise NotInstalled(name)
        if not self.is_lockdown:
            return found
        if within(os.path.realpath(found), os.path.realpath(jail.home)) and not within(found, jail.site.root):
            raise CageError(
                f"lockdown hides your home, where {found} is installed", f"use {UNTRUSTED} for a shell here"
            )
        return found

    def _choose_proxy(self, port: int | None) -> None:
        """Only ai-jail's proxy can put a real key in the place of its placeholder."""
        jail = self.jail
        bound = [name for name in self.own.placeholders if jail.environment.get(name)]
        jail.proxy_port = None if bound else port
        why = f"your secret_hosts bind {bound[0]}" if bound else "the launcher's own can't be used on this system"
        needs_ours = jail.site.spec["learn_until"] or os.path.exists(expand(UPSTREAM_PROXY, jail.home))
        if not jail.proxy_port and (bound or needs_ours):
            jail.remark(
                f"this jail has ai-jail's proxy, as {why}: it learns and records no names, and uses no company's proxy"
            )

    def _equip(self) -> None:
        """What is writable comes first, as what is lent must make room for it."""
        jail, agent = self.jail, self.order.agent
        if jail.site.team == NO_TEAM:
            teams = " and ".join(jail.projects.teams)
            jail.remark(f"no team claims this folder, so it gets what {teams} share; AGENTCAGE_TEAM picks one")
        if self.reads_home:
            jail.remarks += own_settings.warnings(self.own.whole_home, jail.projects)
        tools.add_caches(jail, self.closed)
        self.git = git_settings.read(jail)
        git_folders.add(jail, self.git, trust=self.order.trust_git)
        if agent:
            agent_needs.add_rules(jail, agent)
        if agent and "agent_state" not in self.closed:
            self.state = agent_state.add(jail, agent)
            agent_needs.add_variables(jail, agent)
        tools.add(jail, self.closed)
        git_settings.add(jail, self.git)
        if self.state:
            agent_needs.add_scripts(jail, self.state)
            jail.steps.append(partial(_bring_conversations, self.state))
        self._program = programs.equip(jail, self._program)
        programs.equip_name(jail, "node")  # many an agent is a shell script that starts it

    def _search_path(self) -> Iterator[str]:
        yield JAIL_BIN
        for folder in os.get_exec_path(self.jail.environment):
            if folder != BIN:
                yield folder if self.jail.mounts.shows(folder) or folder[:1] != "/" else os.path.realpath(folder)
        yield from self.jail.extra_path

    def _variables(self, lists: Lists) -> None:
        jail, own = self.jail, self.own
        values = {
            **{name: value for name, value in jail.variables.items() if name not in jail.granted_variables},
            "PATH": f"{ENTER}:/usr/bin:/bin",
            "AGENTCAGE_PATH": os.pathsep.join(dict.fromkeys(self._search_path())),
            "AGENTCAGE_FOLDER": jail.site.here,
            "AGENTCAGE_PROJECT": jail.site.root,
            **({"AGENTCAGE_PROXY": f"http://127.0.0.1:{jail.proxy_port}"} if jail.proxy_port else {}),
            **({"HOME": jail.home, "XDG_CONFIG_HOME": jail.place("~/.config")} if self.run_folder else {}),
        }
        entries = [*(() if self._reads_all_of_home else own.variables), *jail.passed, *lists["env_pass"]]
        lists["secret_hosts"] = []
        for name, host in own.placeholders.items():
            if name not in map(name_of, entries) or not jail.environment.get(name):
                continue
            if refusals.line_for(f"https://{host}", jail.site.grants["from_team"]):
                entries = [entry for entry in entries if name_of(entry) != name]
                jail.remark(f"{name} stays outside: your secret_hosts bound it to {host}, which the jail can't reach")
            else:
                lists["secret_hosts"].append(f"{name}={host}")
        lists["env_pass"] = [*(f"{name}={value}" for name, value in values.items()), *entries, "AGENTCAGE_COMMAND"]

    @property
    def _reads_all_of_home(self) -> bool:
        """Under another name, ai-jail passes over the agent's own table in ~/.ai-jail."""
        return self.reads_home and not self.jail.proxy_port

    def _ports(self) -> list[int]:
        """ai-jail refuses to start if one is taken, as by a second jail of the same team."""
        wanted = self.jail.site.spec["publish_ports"]
        free = [port for port in wanted if HAS_MOUNTS and _is_free(port)]
        for port in (port for port in wanted if port not in free):
            self.jail.remark(f"port {port} is not published, as {'it is in use' if HAS_MOUNTS else 'macOS cannot'}")
        return free

    @property
    def ways(self) -> str:
        return f"{self.jail.store.folder}/ways"

    def _script(self) -> str:
        words = shlex.join([self._program, *self.order.words[1:]])
        return f"exec {words}{' <&3 3<&-' if self.order.has_piped_input else ''}"

    def command(self, *, publish: bool = True) -> list[str]:
        jail, closed = self.jail, set(self.closed)
        lists = as_lists(jail.site.grants)
        lists.update(self.own.restrictions(jail.site.grants["mask"], reads_home=self._reads_all_of_home))
        if self.is_lockdown:
            start = ["/bin/sh", "-c", f'cd "$0" && {self._script()}', jail.site.here]
            return [self.binary, *flags.command_line(lists, sorted({*closed, "lockdown"})), "--", *start]
        self._variables(lists)
        lists.update(jail.mounts.lists(self.ways), publish_ports=self._ports() if publish else [])
        closed |= {"no_mise", "no_toolchains"}
        if jail.proxy_port:
            lists.update(
                allow_hosts=[], allow_private_hosts=[], forward_ports=[*lists["forward_ports"], jail.proxy_port]
            )
        else:
            closed.add("audit_log")
        if HAS_MOUNTS:  # on macOS this switch also opens the keychain
            closed.add("agent_state")
        return [self.binary, *flags.command_line(lists, sorted(closed)), "--", *self._for_ai_jail()]

    def _for_ai_jail(self) -> list[str]:
        """Each starts enter.sh, and keeps ai-jail from a false warning.

        By an agent's own name it would say that the network is off, or that OpenCode needs a service.
        """
        if self.jail.proxy_port:
            return [CAGED + self.name]
        return [self.name, "--standalone"] if self.name == "opencode" else [self.name]

    def environment(self) -> dict[str, str]:
        """ai-jail's own. The agent's arguments travel here, as ai-jail would write its command line to its log."""
        ours = {"PATH": os.pathsep.join(self.jail.search), "AGENTCAGE_COMMAND": self._script()}
        if self.run_folder:
            ours.update(HOME=f"{self.run_folder}/ai-jail", XDG_CONFIG_HOME=f"{self.run_folder}/ai-jail")
        elif self.is_lockdown:
            ours["HOME"] = "/var/empty"
        if self.jail.proxy_port and self.order.agent and self.order.agent.without_status_bar:
            ours["ZELLIJ"] = "0"  # ai-jail then draws none. Its flag for that would rewrite ~/.ai-jail.
        # The developer's proxy can't be reached from the jail, and its address may hold a password.
        kept = {name: value for name, value in self.jail.environment.items() if name.lower() not in _PROXY_VARIABLES}
        return {**kept, **ours}
