"""The work of the role jail_launchers."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping

from .._base.errors import CageError
from .._base.notes import Note
from .._base.tally import Tally
from .._base.words import some
from .._jail.editors import EXTENSIONS, IN_EDITOR
from .._jail.exposure import expand
from .._jail.launcher_policy import POLICIES, LauncherPolicy, path_for
from .._jail.places import RUN, STORE, UNTRUSTED, UPSTREAM_PROXY, WHY
from .._jail.proxy import upstream
from .._jail.teams import Spec, roster, teams_of, users_of
from .._policy.proxy import UpstreamProxy
from . import closings, registries, ways_in
from .launcher_program import LauncherProgram
from .plan import File
from .session import Session


def _names(teams: Mapping[str, Spec]) -> list[str]:
    return sorted(name for agent in roster(teams.values()).values() for name in agent.names)


def _installed(session: Session) -> Iterator[tuple[str, LauncherPolicy]]:
    for path, content in session.contents_under(POLICIES).items():
        try:
            yield path, LauncherPolicy.from_text(content.decode(errors="replace"), path)
        except CageError:  # it is about to be replaced
            continue


def _owners(policy: LauncherPolicy) -> set[str]:
    """One of an earlier release doesn't name its user."""
    return {policy.user} if policy.user else set(users_of(policy.teams))


class _Rollout:
    def __init__(self, session: Session, default_binary: str, proxy: UpstreamProxy | None) -> None:
        self.session, self.host, self.proxy = session, session.host, proxy
        self.teams = {team: spec for team, spec in session.teams.items() if spec["launchers"] and spec["users"]}
        self.users = {name: user for name, user in session.users().items() if teams_of(name, self.teams)}
        self.third = self.host["ai_jail_third"]
        self.installed = dict(_installed(session))
        self.by_hand = self.host["ai_jail_path"] or ("" if self.third else default_binary)

    def _policies(self, binary: str, on_trial: str = "") -> list[File]:
        files = []
        for name, user in self.users.items():
            text = LauncherPolicy(binary, teams_of(name, self.session.teams), on_trial, name).to_text()
            files.append(File(path_for(user["owner"][0]), text, mode=0o400, owner=user["owner"], private=True))
        return files

    def _programs(self) -> list[File]:
        programs = roster(self.teams.values())
        in_editors = [extension.program + IN_EDITOR for extension in EXTENSIONS if extension.program in programs]
        names = sorted({UNTRUSTED, RUN, WHY, "ai-jail", *_names(self.teams), *in_editors})
        return [*LauncherProgram.jail_files(programs), *LauncherProgram().scripts(self.host["python"], names)]

    def _ways_out(self) -> Iterator[File]:
        for name, user in self.users.items() if self.proxy else ():
            text = upstream.to_text(self.proxy.url, self.proxy.except_) if self.proxy else ""
            path = expand(UPSTREAM_PROXY, user["home"])
            yield File(path, text, mode=0o600, user=name, anchor=user["home"], private=True)

    def closings(self) -> Iterator[Note]:
        now, check_mode = time.time(), self.session.check_mode
        earlier = {team: spec for policy in self.installed.values() for team, spec in policy.teams.items()}
        for team in self.teams.keys() & self.session.request["selected"].keys():
            tallies = [Tally.from_data(user["names"][team]) for user in self.users.values() if team in user["names"]]
            yield from closings.notes(team, earlier.get(team), self.teams[team], tallies, now, check_mode=check_mode)

    def _switch(self, third: str, current: str) -> bool:
        """Whether the launchers have an ai-jail afterwards."""
        session = self.session
        if session.put(self._policies(current, on_trial=third)):
            return False
        objections = session.call("workstation_proof", {"request": session.request, "on_trial": third})["objections"]
        if objections:
            then = f"keep {current}" if current else "are not put to use"
            what = f"{third} failed its trial, so the launchers {then}: {some(objections)}"
            session.note("error", what, fix="mend that and run again, or set ai_jail_version to 2.14.0")
            return bool(current)
        return not session.put(self._policies(third), again=True)

    def _new_third(self) -> tuple[str, str] | None:
        """A version 3 that the launchers don't use yet, and the ai-jail that they do."""
        paths = [path_for(user["owner"][0]) for user in self.users.values()]
        in_use = {self.installed[path].ai_jail for path in paths if path in self.installed}
        is_new = paths and self.third not in in_use
        return (self.third, max(in_use, default=self.by_hand)) if self.third and is_new else None

    def _ways_in(self) -> list[File]:
        editors = (ways_in.editor_files(name, user, self.names_of(name)) for name, user in self.users.items())
        names = sorted({UNTRUSTED, RUN, WHY, *_names(self.teams)})
        in_homes = [*(file for files in editors for file in files), *self._ways_out()]
        return [*ways_in.shell_files(self.session, names), *in_homes]

    def install(self) -> bool:
        """Whether the launchers work. Nothing is pointed at a file before that file is in place."""
        session, switch, pointers = self.session, self._new_third(), self._ways_in()
        program = LauncherProgram().source_files(), self._programs()
        if switch and not session.check_mode:
            if session.put(*program) or not self._switch(*switch):
                return False
            session.put(pointers)
        else:
            if switch:
                session.note("info", f"the launchers switch to {self.third} only if it passes the audit and canaries")
            failed = session.put(*program, self._policies(self.third or self.by_hand), pointers)
            if failed - {file.path for file in pointers}:
                return False
        # An account that can't be looked up today, as away from its directory service, stays jailed.
        unseen = {name for spec in self.teams.values() for name in spec["users"]} - self.users.keys()
        session.keep(path for path, policy in self.installed.items() if unseen & _owners(policy))
        return True

    def names_of(self, user: str) -> list[str]:
        return _names(teams_of(user, self.teams))

    def drop_unused_binaries(self) -> None:
        """The role ai_jail had to leave a version 3 that the launchers were still using."""
        wanted = self.third or self.by_hand
        if any(policy.ai_jail != wanted for policy in self.installed.values()) and not self.session.check_mode:
            self.session.call("ai_jail", {"state": "present", "version": self.host["ai_jail_pin"], "path": wanted})


def run(session: Session, default_binary: str, proxy: UpstreamProxy | None = None) -> None:
    for team, spec in session.teams.items():
        if not spec["launchers"]:
            what = "launchers are off: agents start unjailed, and ai-jail has no policy in a subfolder or a new clone"
            session.note("warning", what, team, fix="set workstation.launchers to true")
    for team in session.request["remove"] if session.host["teams_changed"] else ():
        kept = f"what was said and cached in the team's jails stays in each developer's {STORE}/teams/{team}"
        session.notes.append(Note("info", kept, team))
    rollout = _Rollout(session, default_binary, proxy)
    session.notes += rollout.closings()
    if rollout.teams:
        session.require_ai_jail()
        if not rollout.install():
            return
        rollout.drop_unused_binaries()
    if rollout.teams and session.host["system"] != "Linux":
        what = "jails here keep ai-jail's proxy, which learns and records no names, and uses no company's proxy"
        session.note(
            "warning" if proxy or any(spec["learn_until"] for spec in rollout.teams.values()) else "info", what
        )
    session.release_the_rest()
    if not session.asks_shells:
        return
    for name, user in rollout.users.items():
        own = {
            team: spec for team, spec in teams_of(name, rollout.teams).items() if team in session.request["selected"]
        }
        session.notes += registries.notes(name, user["tools"], own)
    if rollout.users and not (session.check_mode and session.diff):
        # The login shells are asked again if their files have just changed.
        users = (session.look() if session.diff else session.host)["users"]
        for name in sorted(rollout.users.keys() & users.keys()):
            ways_in.check(session, name, users[name], rollout.names_of(name))
