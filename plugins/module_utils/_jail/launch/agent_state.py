"""Gives a jail its team's own state for one agent, filled from the developer's settings and login.

Nothing that a jail writes returns to the developer's own files, but for a login's renewed tokens: a token can be
renewed only once, so every copy must learn of it.
"""

from __future__ import annotations

import contextlib
import os
from functools import partial

from ..._base import files
from ..._base.errors import CageError
from ..agents import Agent
from ..exposure import within
from ..places import JAIL_RULES
from . import agent_secrets, merging
from .jail import HAS_MOUNTS, Jail
from .merging import Document
from .store import get, name_for, put, read_from_jail

_BY_PROJECT = ("projects", "githubRepoPaths")  # keys of ~/.claude.json that tell of every project


class AgentState:
    def __init__(self, jail: Jail, agent: Agent) -> None:
        self.jail, self.agent = jail, agent
        moved = jail.environment.get(agent.relocated_by or "", "").rstrip("/")
        self._moved = moved if moved and moved != jail.place(agent.state[0]) else None
        self.profile = name_for(self._moved) if self._moved else "home"
        self.anchor = f"{jail.store.of_team(jail.site.team)}/{self.profile}"

    def source(self, path: str) -> str:
        """Where the agent has this path outside the jail."""
        if not self._moved or not any(within(path, top) for top in self.agent.state):
            return self.jail.place(path)
        first = self.agent.state[0]
        return self._moved + (path[len(first) :] if within(path, first) else f"/{os.path.basename(path)}")

    def copy(self, path: str) -> str:
        return self.jail.in_team(self.jail.place(path), self.profile)

    def _base(self, path: str) -> str:
        """The developer's file as it was when it was last copied. No jail is given it."""
        return self.jail.in_team(self.jail.place(path), f"copied/{self.profile}")

    def _as_saved(self, path: str) -> bytes | None:
        source = self.source(path)
        if not os.path.isfile(source):
            return None
        # A jail of an earlier release could write here, and may have left a link.
        is_safe = self.jail.may_copy(source) and not self.jail.projects.exposure.of(source, writable=False)
        return get(source) if is_safe else None

    def _cleaned(self, path: str) -> tuple[bytes | None, list[str]]:
        """The developer's file as a jail may have it, and the names of what was left out."""
        content = self._as_saved(path)
        is_for_a_program = path in self.agent.settings and not path.endswith(".md")
        return agent_secrets.for_the_jail(content) if content and is_for_a_program else (content, [])

    def _write(self, path: str, content: bytes) -> None:
        if path in self.agent.state:  # mounted by itself, so a new file would not reach a running jail
            with open(
                self.copy(path), "wb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o600)
            ) as stream:
                stream.write(content)
        else:
            files.write(self.copy(path), self.anchor, content, 0o600)

    def _of_this_team(self, theirs: Document) -> Document:
        projects = theirs.get("projects")
        kept = {name: value for name, value in theirs.items() if name not in _BY_PROJECT}
        if isinstance(projects, dict):
            kept["projects"] = {path: own for path, own in projects.items() if self.jail.is_the_teams(path)}
        return kept

    def _combined(self, path: str, before: bytes | None, theirs: bytes, ours: bytes | None) -> bytes:
        old, new, copy = map(merging.document, (before, theirs, ours))
        if new is None:
            if ours not in (None, before, theirs):
                files.write(f"{self.copy(path)}.from-the-jail", self.anchor, ours or b"", 0o600)
                self.jail.remark(f"{path} changed on both sides; the jail's is now {self.copy(path)}.from-the-jail")
            return theirs
        old, copy = (old or {}, copy) if copy else ({}, {})
        if path in self.agent.state:
            old, new = self._of_this_team(old), self._of_this_team(new)
        return merging.encoded(merging.merged(old, new, copy))

    def _follow(self, path: str) -> None:
        """Bring the copy up to the developer's file."""
        (theirs, left_out), before = self._cleaned(path), get(self._base(path))
        if theirs == before and (theirs is None or os.path.lexists(self.copy(path))):
            return
        ours = read_from_jail(self.copy(path), self.anchor)
        if theirs is not None:
            self._write(path, self._combined(path, before, theirs, ours))
            put(self._base(path), theirs)
            if left_out and (before or b"").count(agent_secrets.MARK) < theirs.count(agent_secrets.MARK):
                what = f"the jail's copy of {path} goes without {', '.join(left_out)}"
                self.jail.remark(what, "push from your own shell, and set a company's proxy in that shell's variables")
        elif before is not None:  # as after a logout
            is_unedited = ours == before or merging.document(ours) == (merging.document(before) or False)
            if path in self.agent.logins or (is_unedited and path not in self.agent.state):
                files.delete(self.copy(path), self.anchor)
            os.unlink(self._base(path))

    def _exchange_login(self, path: str) -> None:
        theirs, before = self._as_saved(path), get(self._base(path))
        if theirs is not None and theirs == before:
            login, copy = merging.document(theirs), merging.document(files.peek(self.copy(path), self.anchor))
            newer = merging.renewed(login, copy) if login and copy else login
            if newer and newer != login:
                files.write(os.path.realpath(self.source(path)), "/", merging.encoded(newer), 0o600)
                put(self._base(path), merging.encoded(newer))
        self._follow(path)

    def exchange_logins(self) -> None:
        for path in self.agent.logins:
            with contextlib.suppress(CageError, OSError):  # the next launch says so, and a running agent goes on
                self._exchange_login(path)

    def _allow(self, path: str) -> None:
        """An agent without a system file gets the policy's allow rules in its copy."""
        ours = merging.document(get(f"{JAIL_RULES}/{path}"))
        copy = merging.document(read_from_jail(self.copy(path), self.anchor))
        if ours and copy:
            last = f"{self._base(path)}.allowed"
            earlier, allowed = (merging.document(get(last)) or {}).get("allow", []), ours["permissions"]["allow"]
            permissions = copy["permissions"] if isinstance(copy.get("permissions"), dict) else {}
            own = [rule for rule in permissions.get("allow") or () if rule not in earlier and rule not in allowed]
            wanted = {**copy, "permissions": {**permissions, "allow": [*own, *allowed]}}
            if wanted != copy:
                self._write(path, merging.encoded(wanted))
                put(last, merging.encoded({"allow": allowed}))

    def take_project_settings(self) -> None:
        """What the developer's file says of this project, such as its MCP servers."""
        for path in (path for path in self.agent.settings if path in self.agent.state):
            theirs = merging.document(self._cleaned(path)[0]) or {}
            copy = merging.document(read_from_jail(self.copy(path), self.anchor)) or {}
            known = copy["projects"] if isinstance(copy.get("projects"), dict) else {}
            wanted = {**self._of_this_team(theirs).get("projects", {}), **known}
            if wanted != known:
                self._write(path, merging.encoded({**copy, "projects": wanted}))

    def _prepare(self) -> None:
        for path in self.agent.state:
            own = self.copy(path)
            files.make_folder(os.path.dirname(own) if path.endswith(".json") else own, self.jail.store.folder)
            if path.endswith(".json") and (os.path.islink(own) or not os.path.exists(own)):
                self._write(path, b"{}\n")
        for path in self.agent.settings:
            self._follow(path)
        for path in self.agent.logins:
            self._exchange_login(path)
        for file in self.agent.permission_files:
            if file.in_home:
                self._allow(file.path)

    def add(self) -> None:
        jail = self.jail
        for path in self.agent.state:
            if not jail.mounts.add_writable(self.copy(path), jail.place(path)):
                jail.remark(f"a map reaches your own {path}, so the team gets none of its own", "take that map out")
        for path in self.agent.settings:
            if not any(within(path, top) for top in self.agent.state) and self._as_saved(path) is not None:
                jail.mounts.cover(self.copy(path), jail.place(path))
        for path in (path for path in self.agent.extensions if os.path.isdir(self.source(path))):
            source = self.source(path)
            links = [entry.path for entry in os.scandir(source) if entry.is_symlink() and os.path.exists(entry.path)]
            jail.lend_or_say(source, jail.place(path))
            for link in links:  # as dotfile managers and installers of skills make them
                jail.lend_or_say(link, os.path.realpath(link))
        jail.steps.append(self._prepare)
        jail.chores.append(self.exchange_logins)


def _create(path: str) -> None:
    with contextlib.suppress(FileExistsError):
        if path.endswith(".json"):
            with open(path, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as state:
                state.write("{}\n")
        else:
            os.makedirs(path, mode=0o700)


def add(jail: Jail, agent: Agent) -> AgentState | None:
    """Without mounts there can be only one state, the developer's own. verify then fails `tenants` and `no_escape`."""
    if HAS_MOUNTS:
        state = AgentState(jail, agent)
        state.add()
        return state
    for path in map(jail.place, agent.state):
        jail.steps.append(partial(_create, path))
        jail.mounts.add_writable(path, path)
    return None
