"""Stops a team on a host, and lets it go again. It goes by what was rolled out, and needs no policy."""

from __future__ import annotations

import contextlib
import glob
import os
import signal
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

from .._base import files
from .._base.commands import command
from .._base.errors import CageError, Message
from .._base.notes import Note
from .._base.quarantine import QuarantineLog, QuarantineOrder
from .._base.stored import Data
from .._base.words import counted
from .._jail import quarantine
from .._jail.launch import site
from .._jail.places import HOME
from .._jail.projects import Projects
from .._jail.teams import Spec, teams_of
from .accounts import Account, NoAccount
from .ledger import Ledger


class _RunningJail(NamedTuple):
    process: int
    folder: str
    chosen_team: str | None


def log_of(team: str) -> QuarantineLog:
    path = os.path.realpath(quarantine.path_of(team))
    found = files.read(path, "/")
    return QuarantineLog.from_text(found[0] if found else None, path)


def teams_with_a_log() -> list[str]:
    return sorted(os.path.basename(path).removesuffix(".json") for path in glob.glob(quarantine.path_of("*")))


def _jails_of(uid: int) -> Iterator[_RunningJail]:
    """ai-jail's own processes, however they were started. A jail dies with its ai-jail."""
    for folder in glob.glob("/proc/[0-9]*"):
        with contextlib.suppress(OSError):
            if os.stat(folder).st_uid == uid and os.path.basename(os.readlink(f"{folder}/exe")).startswith("ai-jail"):
                if os.readlink(f"{folder}/ns/pid") != os.readlink("/proc/self/ns/pid"):
                    continue
                with open(f"{folder}/environ", errors="replace") as stream:
                    variables = dict(entry.partition("=")[::2] for entry in stream.read().split("\0"))
                yield _RunningJail(int(folder[6:]), os.readlink(f"{folder}/cwd"), variables.get("AGENTCAGE_TEAM"))


def _stop_own(jails: list[_RunningJail], team: str, home: str, teams: Mapping[str, Spec], *, check_mode: bool) -> int:
    """As the developer. Where a jail's team can't be told, it may be this one."""
    projects = Projects(home, teams)
    count = 0
    for jail in jails:
        owner = site.NO_TEAM
        with contextlib.suppress(CageError):
            owner = site.find(projects, jail.folder, jail.chosen_team, untrusted=True).team
        if team in quarantine.teams_behind(owner, projects.teams):
            count += 1
            with contextlib.suppress(ProcessLookupError):
                os.kill(jail.process, 0 if check_mode else signal.SIGKILL)
    return count


class HostQuarantine:
    def __init__(self, fleet: str, *, check_mode: bool) -> None:
        self._fleet, self._check_mode, self._teams = fleet, check_mode, Ledger("jail_policy").teams
        self.notes: list[Note] = []
        self.diff: list[dict[str, str]] = []
        self.stopped = 0

    def _record(self, team: str, order: QuarantineOrder) -> None:
        before, path = log_of(team), os.path.realpath(quarantine.path_of(team))
        after = before.after(order)
        if after != before:
            sides = {"before": f"{before.current or 'free'}\n", "after": f"{after.current or 'free'}\n"}
            self.diff.append({"before_header": path, "after_header": path, **sides})
            if not self._check_mode:
                files.write(path, "/", after.to_text().encode(), 0o644)

    def _stop_jails(self, team: str) -> None:
        count = 0
        for name in self._teams[team]["users"]:
            with contextlib.suppress(NoAccount):
                account = Account.named(name)
                if jails := list(_jails_of(account.uid)):
                    own = teams_of(name, self._teams)
                    count += account.call(
                        partial(_stop_own, jails, team, account.home, own, check_mode=self._check_mode)
                    )
        if count:
            done = "would be stopped" if self._check_mode else "stopped"
            self.notes.append(Note("info", f"{counted(count, 'running jail')} {done}", team))
        self.stopped += count

    def _holes(self, team: str, *, is_rolled_out_next: bool) -> Iterator[Note]:
        if not self._teams[team]["launchers"]:
            what = "nothing refuses the team's next launch, as it has launchers: false"
            yield Note("error", str(Message(what, "turn the launchers on, or lock the developers' accounts")), team)
        elif not is_rolled_out_next and not glob.glob(f"{HOME}/*/_jail/quarantine.py"):
            what = "the launchers are an earlier release's, and don't refuse the team's next launch"
            yield Note("error", str(Message(what, f"run {command('site', team)}, which keeps the quarantine")), team)
        if sys.platform != "linux":
            yield Note("warning", "on this system a jail that ai-jail started by hand goes on running", team)

    def follow(self, team: str, order: QuarantineOrder, *, is_expected: bool = False) -> bool:
        """Whether the host has the team. `is_expected` is for one that this run is about to bring."""
        spec = self._teams.get(team)
        if spec["fleet"] != self._fleet if spec else not (is_expected or log_of(team).current):
            return False
        self._record(team, order)  # first, so that no jail starts after the running ones were listed
        if spec and order.is_on:
            self._stop_jails(team)
            self.notes += self._holes(team, is_rolled_out_next=is_expected)
        return True


def run(
    fleet: str, orders: Mapping[str, Data], expected: list[str], for_the_rest: Data | None, *, check_mode: bool
) -> Data:
    """`for_the_rest` goes to each team that the inventory stopped, and that has no order now."""
    host, given = HostQuarantine(fleet, check_mode=check_mode), dict(orders)
    for team in teams_with_a_log():
        if for_the_rest and (current := log_of(team).current) and current.is_in_inventory:
            given.setdefault(team, for_the_rest)
    found = [
        team
        for team, order in given.items()
        if host.follow(team, QuarantineOrder.from_data(order), is_expected=team in expected)
    ]
    notes = list(map(asdict, host.notes))
    return {"changed": bool(host.diff or host.stopped), "changes": host.diff, "notes": notes, "teams": found}
