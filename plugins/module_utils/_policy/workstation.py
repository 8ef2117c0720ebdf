"""The schema of a team's `workstation` section, and of `cage_users`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .._base import variables
from .._jail.agents import AGENTS
from .._jail.exposure import Exposure, expand, normalise
from .._jail.places import PROXY_PORT, RUN, UNTRUSTED, WHY
from .kinds import Fault, Invalid, ListOf, Record, Scalar, Section, key
from .kubernetes import IMAGE
from .network import HOST
from .values import BOOLEAN, COMMAND_LINE, COMMAND_PREFIX, TEAM_NAME, USER_NAME, choice, text, whole_number

# Stands for any user's home until a host is reached, where the checks run again on the real paths.
_HOME = "/home/~"
_EXPOSURE = Exposure(_HOME)


def _path(raw: Any) -> str:
    path = re.sub(r"^\$(HOME|\{HOME\})(?=/|$)", "~", text(raw))
    if re.match(r"~[^/]|\$", path):
        raise Invalid(f"'{path}' starts with a name that is not expanded", "start it with ~/ or /")
    return re.sub(r"/+", "/", path).rstrip("/") or "/"


def _project_path(raw: Any) -> str:
    path = _path(raw)
    if not path.startswith(("~", "/")):
        raise Invalid(f"'{path}' is relative", f"write ~/{path} or an absolute path")
    if "**" in path or {".", ".."} & set(path.split("/")):
        raise Invalid(f"'{path}' holds '**', '.' or '..'", "write the plain path, with one * for each level to match")
    return path


def _map_path(raw: Any) -> str:
    path = _path(raw)
    if ":" in path or "*" in path:
        raise Invalid(f"'{path}' holds ':' or '*'", "name one folder or file; it keeps its own path in the jail")
    return path


def _variable(raw: Any) -> str:
    entry = text(raw)
    name, _, value = entry.partition("=")
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise Invalid("the entry doesn't start with a variable's name", "write NAME or NAME=value")
    if variables.is_secret(name, value):
        raise Invalid(
            f"the value of {name} looks like a secret, and would be written to each project's .ai-jail",
            f"write only {name}, which passes the user's own value",
        )
    return entry


def _local_port(raw: Any) -> int:
    port: int = whole_number("port", 1024, 65535).convert(raw)
    if port == PROXY_PORT:
        raise Invalid(f"ai-jail keeps port {port} for its proxy", "move the service to another port")
    return port


def _docker_network(raw: Any) -> str:
    name = text(raw)
    if name in ("host", "bridge", "default") or not re.fullmatch(r"\w[\w.-]*", name, re.ASCII):
        raise Invalid(f"'{name}' is not a network that filters egress", "use none, or an internal network with a proxy")
    return name


def _program(raw: Any) -> str:
    name = text(raw)
    if not re.fullmatch(r"[A-Za-z]\w*(?:[.-]\w+)*", name, re.ASCII):
        raise Invalid(f"'{name}' is not a command's name", "write the name as it is typed, without a folder")
    known = next((key for key, agent in AGENTS.items() if name in agent.names), None)
    if known:
        raise Invalid(f"{name} is built in", f"add {known} to agents instead")
    if name in (RUN, UNTRUSTED, WHY, "ai-jail", "git", "sh", "bash", "zsh", "fish", "env", "node", "python", "python3"):
        raise Invalid(f"{name} is not an agent, and a launcher would take its place", "name the agent's own command")
    return name


def _in_home(raw: Any) -> str:
    path = _map_path(raw)
    if not path.startswith("~/") or {".", ".."} & set(path.split("/")):
        raise Invalid(f"'{path}' is not a plain path in the home", "start it with ~/")
    exposed = _EXPOSURE.of(expand(path, _HOME), writable=False)
    if exposed:
        raise Invalid(f"{path} would expose {exposed}", "name the agent's own folder or file")
    return path


_PORTS = ListOf(Scalar("port", _local_port), commas=True)
_MAPS = ListOf(Scalar("path", _map_path))
_PREFIXES = ListOf(COMMAND_PREFIX)


@dataclass(frozen=True)
class Project(Section):
    path: str = key(
        Scalar("path", _project_path), "The project's folder, or a pattern such as `~/src/*`.", required=True
    )
    command: tuple[str, ...] | None = key(COMMAND_LINE, "What a bare `ai-jail` starts there.")
    rw_maps: tuple[str, ...] = key(_MAPS, "More paths that the jail may write. A relative one starts at the project.")
    ro_maps: tuple[str, ...] = key(_MAPS, "More paths that the jail may read.")
    mask: tuple[str, ...] = key(
        ListOf(Scalar("path or pattern", _path)), "Files that look empty in the jail, if they exist at launch."
    )
    lockdown: bool = key(BOOLEAN, "For untrusted code: read-only, offline, with no maps, login or variables.", False)

    def faults(self) -> Iterator[Fault]:
        folder = expand(self.path, _HOME)
        exposed = _EXPOSURE.of(folder, writable=not self.lockdown)
        if exposed:
            yield "path", f"a jail in {self.path} would expose {exposed}", "name the project's own folder"
        for name, paths in (("rw_maps", self.rw_maps), ("ro_maps", self.ro_maps)):
            if paths and self.lockdown:
                yield name, "ai-jail drops every map under lockdown", f"remove '{name}' or 'lockdown'"
            for path in paths:
                exposed = _EXPOSURE.of(normalise(expand(path, _HOME, folder)), writable=name == "rw_maps")
                if exposed:
                    yield name, f"mapping {path} would expose {exposed}", "map a narrower path"


@dataclass(frozen=True)
class Commands(Section):
    allow: tuple[str, ...] = key(
        _PREFIXES,
        "Run without asking.",
        base=["git status", "git diff", "git log", "ls", "grep", "cargo", "npm", "python", "docker compose"],
    )
    ask: tuple[str, ...] = key(_PREFIXES, "Ask first. Beats `allow`.", base=["git push", "rm", "docker run"])
    deny: tuple[str, ...] = key(
        _PREFIXES, "Refuse. Beats `ask`.", base=["rm -rf", "sudo", "chmod 777", "git push --force"]
    )


@dataclass(frozen=True)
class OtherAgent(Section):
    program: str = key(Scalar("command", _program), "The command that starts the agent.", required=True)
    hosts: tuple[str, ...] = key(ListOf(HOST, commas=True), "Its API and login hosts, which are allowed.")
    state: tuple[str, ...] = key(
        ListOf(Scalar("path", _in_home)), "The folders in the home that it writes. Each team gets its own."
    )
    settings: tuple[str, ...] = key(
        ListOf(Scalar("path", _in_home)),
        "The files of the developer's that the jail gets a copy of, its login included.",
    )


@dataclass(frozen=True)
class Workstation(Section):
    agents: tuple[str, ...] = key(
        ListOf(choice(*AGENTS), commas=True),
        "Each gets a permission file and a launcher, and its API and login hosts are allowed.",
        [name for name, agent in AGENTS.items() if agent.by_default],
    )
    other_agents: tuple[OtherAgent, ...] = key(
        ListOf(Record(OtherAgent, shorthand="program")), "More agents. Each gets a launcher, and no permission file."
    )
    commands: Commands = key(Record(Commands), "The agents' permission rules, by a command's first words.")
    projects: tuple[Project, ...] = key(
        ListOf(Record(Project, shorthand="path")), "The folders that agents work in. A bare path will do."
    )
    env: tuple[str, ...] = key(
        ListOf(Scalar("variable", _variable)), "`NAME` passes the user's value into the jail; `NAME=value` sets one."
    )
    private_hosts: tuple[str, ...] = key(
        ListOf(HOST, commas=True), "Allowed hosts that resolve to private addresses, which the jail otherwise refuses."
    )
    ro_maps: tuple[str, ...] = key(_MAPS, "More paths that each of the team's jails may read.")
    local_ports: tuple[int, ...] = key(_PORTS, "Ports on the workstation's loopback that the jail may reach.")
    publish_ports: tuple[int, ...] = key(
        _PORTS, "Ports in the jail that the workstation's loopback may reach, such as a dev server's. Launchers only."
    )
    launchers: bool = key(BOOLEAN, "Typing an agent's name starts it in the jail.", True)
    direct_launch: bool = key(
        BOOLEAN, "`ai-jail` typed by hand in a project gets its grants. If false, only the launchers give them.", True
    )
    devcontainer: bool = key(BOOLEAN, "Write a `devcontainer.json` with the same limits into each project.", False)
    devcontainer_image: str = key(IMAGE, "The dev container's image.", "debian:12")
    devcontainer_network: str = key(
        Scalar("network name", _docker_network), "The Docker network that it joins, which must filter egress.", "none"
    )

    def faults(self) -> Iterator[Fault]:
        for port in sorted(set(self.local_ports) & set(self.publish_ports)):
            yield "publish_ports", f"port {port} is in local_ports too", "keep it in one of the two"
        for path in self.ro_maps:
            exposed = _EXPOSURE.of(normalise(expand(path, _HOME, f"{_HOME}/src/project")), writable=False)
            if exposed:
                yield "ro_maps", f"mapping {path} would expose {exposed}", "map a narrower path"
        programs = [agent.program for agent in self.other_agents]
        for program in sorted({program for program in programs if programs.count(program) > 1}):
            yield "other_agents", f"{program} is declared twice", "keep one entry"
        first: dict[str, Project] = {}
        for project in self.projects:
            other = first.setdefault(project.path, project)
            if other is not project:
                yield "projects", f"{project.path} is in {other.origin} and in {project.origin}", "keep one entry"


@dataclass(frozen=True)
class User(Section):
    name: str = key(USER_NAME, "The developer's login name.", required=True)
    teams: tuple[str, ...] = key(
        ListOf(TEAM_NAME, commas=True),
        "The teams whose policy this user gets; all of the host's if left out.",
        all_if_absent=True,
    )


USERS = ListOf(Record(User, shorthand="name"), commas=True)
