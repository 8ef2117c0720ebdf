"""Compares what ai-jail would really do with what the policy grants. Runs as the user, and starts no jail."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property, partial

from .._base import files, variables
from .._base.errors import CageError, Message
from .._base.notes import Note
from .._base.processes import run
from .._base.words import printable
from .._controls.trials import Control, ControlState
from .._jail import exposure, mount_plan, openings
from .._jail.agents import AGENTS, BY_PROGRAM, Agent
from .._jail.exposure import expand, within
from .._jail.grants import JAIL_ENV, Grants, no_grants
from .._jail.mount_plan import MountPlan
from .._jail.openings import JailOpening
from .._jail.policy_file import POLICY_FILE, text_at
from .._jail.projects import Claim, Projects, hidden_by
from .._jail.teams import Spec, roster, teams_of, users_of
from . import binaries, launch_plan, user_tools
from .accounts import Account, NoAccount
from .records import AuditResult

CONTROLS: tuple[Control, ...] = ("filesystem", "secrets", "egress", "kernel", "no_push")
_NOT_IN_SEATBELT: dict[Control, ControlState] = {
    "egress": "unknown",
    "no_push": "unknown",
    "secrets": "unknown",
    "kernel": "not_applicable",
}
_SHARED_CACHES = "~/.local/share/ai-jail/cache"
_PATIENCE = 300  # seconds. For a pattern among the masks ai-jail walks the whole project.
_MOST_AT_ONCE = 4  # projects; the developer may be at work
_OWN_SOCKET = re.compile(r"/tmp/ai-jail-(proxy|forward)\.[0-9.]+\.sock")


@dataclass(frozen=True)
class Launch:
    home: str
    project: str
    program: str
    grants: Grants
    also_writable: Sequence[str] = ()  # the agent's state and the caches
    credentials: Sequence[str] = ()  # the tools' settings that hold one


def _writes(plan: MountPlan, launch: Launch) -> Iterator[JailOpening]:
    granted = [launch.project, *launch.grants["rw_maps"], *launch.also_writable]
    allowed = [] if launch.grants["lockdown"] else [os.path.realpath(expand(path, launch.home)) for path in granted]
    for path in plan.writable:
        if not _OWN_SOCKET.fullmatch(path) and not any(within(os.path.realpath(path), top) for top in allowed):
            yield JailOpening("filesystem", f"{path} is writable")


def _reads(plan: MountPlan, launch: Launch) -> Iterator[JailOpening]:
    # A name that nothing maps by itself: it shows only if the home as a whole does.
    unmapped = os.path.join(os.path.realpath(launch.home), ".agentcage-decoy")
    if plan.shows(unmapped) or plan.shares_dotfiles:
        yield JailOpening("filesystem", "the home is not an empty tmpfs")
    agent = BY_PROGRAM.get(launch.program)
    needs_keychain = plan.hosts is None and agent and agent.uses_keychain  # the result says so
    for name in (*exposure.CREDENTIALS, *exposure.SOCKETS):
        path = expand(name, launch.home)
        needed = name == "~/Library/Keychains" and needs_keychain
        if os.path.exists(path) and plan.shows(os.path.realpath(path)) and not needed:
            yield JailOpening("secrets", f"{name} is visible")
    for path in filter(plan.shows, launch.credentials):
        yield JailOpening("secrets", f"{exposure.abbreviate(path, launch.home)} is visible, and holds a credential")
    for path in hidden_by(launch.grants["mask"], launch.home, launch.project):
        if plan.shows(os.path.realpath(path)):
            yield JailOpening("secrets", f"{os.path.relpath(path, launch.project)} is not masked")


def _network(plan: MountPlan, grants: Grants, *, exact: bool) -> Iterator[JailOpening]:
    if plan.open_network:
        yield JailOpening("egress", "the network is unrestricted")
    granted = grants["from_team"]
    hosts = {*granted["allow_hosts"], *granted["allow_private_hosts"]}
    for found, wanted in ((plan.hosts, hosts), (plan.ports, set(granted["forward_ports"]))):
        extra, lacking = (set(), set()) if found is None else (set(found) - set(wanted), set(wanted) - set(found))
        if extra:
            yield JailOpening("egress", f"the jail may reach {', '.join(sorted(map(str, extra)))}")
        if lacking and exact:
            yield JailOpening(
                "egress", f"the jail can't reach {', '.join(sorted(map(str, lacking)))}, which the policy allows"
            )


def judge(plan: MountPlan, launch: Launch, *, exact: bool = True) -> list[JailOpening]:
    if plan.lockdown:  # a developer may ask for it in a project that the policy doesn't lock down
        launch = replace(launch, grants=no_grants(launch.grants["mask"], lockdown=True))
    granted = {variables.name_of(entry) for entry in (*launch.grants["from_team"]["env_pass"], *JAIL_ENV)}
    passed = (plan.variables or set()) - granted
    faults = [*_writes(plan, launch), *_reads(plan, launch), *_network(plan, launch.grants, exact=exact)]
    if passed & {"*", "AGENTCAGE_DECOY"}:
        faults.append(JailOpening("secrets", "the user's whole environment is passed"))
    faults += [JailOpening("no_push", f"{name} is passed") for name in sorted(passed) if variables.can_push(name)]
    return faults + [JailOpening("kernel", f"{name} is off") for name in plan.missing_barriers]


def _planted(project: str) -> list[str]:
    """Subfolders with a policy file. ai-jail trusts all that lies under a trusted project."""
    found = []
    for folder, below, names in os.walk(project):
        below[:] = [name for name in below if name not in (".git", "node_modules")]
        if POLICY_FILE in names and folder != project:
            found.append(folder)
    return found[:50]


def _through(path: str, found: Iterable[JailOpening]) -> list[JailOpening]:
    return [JailOpening(control, f"{what} through {path}") for control, what in found]


def _in_file(path: str, found: Iterable[JailOpening]) -> list[JailOpening]:
    return [JailOpening(control, f"{what} in {path}" if control else f"{path}: {what}") for control, what in found]


def states(plan: MountPlan, faults: list[JailOpening]) -> dict[Control, ControlState]:
    """An opening that belongs to no known control leaves each in doubt."""
    in_doubt = any(fault.control is None for fault in faults)
    controls: dict[Control, ControlState] = dict.fromkeys(CONTROLS, "unknown" if in_doubt else "configured")
    if plan.hosts is None:  # Seatbelt's profile shows neither hosts nor variables, and may open the keychain
        controls.update(_NOT_IN_SEATBELT)
    controls.update((fault.control, "failed") for fault in faults if fault.control)
    return controls


def _unknown(user: str, project: str | None, error: CageError) -> AuditResult:
    controls: dict[Control, ControlState] = dict.fromkeys(CONTROLS, "unknown")
    return AuditResult(user=user, project=project, team=None, controls=controls, faults=[printable(str(error))])


def _dry_run(command: Sequence[str], environment: Mapping[str, str], folder: str) -> MountPlan:
    done = run(command, environment, timeout=_PATIENCE, cwd=folder)
    if done.returncode:
        # After a parse error ai-jail quotes the line, which may hold a secret.
        said = done.stderr.strip().partition("\n")[0] or f"exit code {done.returncode}"
        raise CageError(f"ai-jail refuses to start: {said}", "run ansible-playbook site.yml")
    return mount_plan.parse(done.stdout)


@dataclass(frozen=True)
class Auditors:
    """`by_hand` is the ai-jail that reads the policy files. `on_trial` takes the place of the launchers' own."""

    by_hand: str | None
    check_mode: bool
    on_trial: str | None = None

    def of(self, account: Account) -> Auditor:
        launched = self.on_trial or binaries.of_launchers(account.uid, self.by_hand)
        if not launched:
            raise CageError("ai-jail is not installed", "run ansible-playbook site.yml")
        return Auditor(account, launched, self)


class Auditor:
    def __init__(self, account: Account, of_launchers: str, settings: Auditors) -> None:
        self.account, self._of_launchers = account, of_launchers
        self.by_hand, self.on_trial = settings.by_hand, settings.on_trial
        self._sound: set[str] = set()
        # Even a dry run creates the toolchain caches. With --no-toolchains it writes nothing.
        self.command = [self.by_hand or "", "--dry-run", *(["--no-toolchains"] if settings.check_mode else [])]

    @cached_property
    def _credentials(self) -> list[str]:
        return user_tools.with_credentials(self.account.home, self.account.environment)

    def _texts(self, folder: str) -> list[bytes]:
        return [
            files.peek(path, "/")
            for path in (os.path.realpath(f"{self.account.home}/{POLICY_FILE}"), f"{folder}/{POLICY_FILE}")
        ]

    def plan(self, folder: str, program: str) -> MountPlan:
        path = f"{folder}/{POLICY_FILE}"
        if os.path.exists(path) and not os.path.isfile(path):  # ai-jail would wait for ever on a pipe
            raise CageError(f"{path} is not a regular file", "delete it, and run ansible-playbook site.yml")
        # Only a variable that is set shows in the plan, so each that the files name gets a decoy.
        named = set(re.findall(r"\w+", b" ".join(self._texts(folder)).decode(errors="replace"), re.ASCII))
        decoys = dict.fromkeys(("AGENTCAGE_DECOY", *filter(variables.can_push, named)), "decoy")
        return _dry_run([*self.command, "--", program], {**self.account.environment, **decoys}, folder)

    def launched(
        self, projects: Projects, folder: str, agent: Agent | None, environment: Mapping[str, str]
    ) -> tuple[MountPlan, list[str]]:
        environment = {**environment, "AGENTCAGE_DECOY": "decoy"}
        return launch_plan.dry_run(self._of_launchers, projects, folder, agent, environment, _dry_run)

    def examine(self, projects: Projects, folder: str, *, exact: bool = True) -> tuple[MountPlan, list[JailOpening]]:
        """One plan, and the faults of every way in. With `exact`, a host that a plan lacks is one too."""
        claim = projects.claim(folder)
        spec = projects.teams[claim.team]
        grants = projects.grants(folder, spec, claim.entry)
        ways = [self._examine_by_hand(projects, claim, grants, exact=exact)] if self.by_hand else []
        if spec["launchers"] or not ways:
            agent = next(iter(roster([spec]).values()), None)
            plan, writable = self.launched(projects, folder, agent, self.account.environment)
            launch = Launch(
                self.account.home, folder, agent.program if agent else "sh", grants, writable, self._credentials
            )
            ways.append((plan, judge(plan, launch, exact=exact)))
        return ways[0][0], [fault for _, faults in ways for fault in faults]

    def _by_hand(self, projects: Projects, folder: str, program: str, grants: Grants) -> Launch:
        """Only an agent that has no launcher may write the developer's own state."""
        launched = roster(spec for spec in projects.teams.values() if spec["launchers"])
        agent = {**BY_PROGRAM, **roster(projects.teams.values())}.get(os.path.basename(program))
        state = agent.state if agent and agent.program not in launched else ()
        caches = [_SHARED_CACHES] if len(projects.teams) == 1 else []
        return Launch(self.account.home, folder, program, grants, [*state, *caches], self._credentials)

    def _examine_by_hand(
        self, projects: Projects, claim: Claim, grants: Grants, *, exact: bool
    ) -> tuple[MountPlan, list[JailOpening]]:
        """A shell's plan, and the faults of every program's."""
        folder, spec = claim.folder, projects.teams[claim.team]
        if not spec["direct_launch"]:
            grants = no_grants(grants["mask"], lockdown=grants["lockdown"])
        faults: list[JailOpening] = []
        programs = [*roster([spec]), *claim.entry["command"][:1]]
        # Without [commands] tables an agent adds only its login to a shell's plan, alike in projects that are alike.
        texts = self._texts(folder)
        kind = repr((programs, grants, texts, folder if any(b"commands" in text for text in texts) else ""))
        for program in dict.fromkeys([*(() if kind in self._sound else programs), "sh"]):
            plan = self.plan(folder, program)
            faults += judge(plan, self._by_hand(projects, folder, program, grants), exact=exact)
        if not faults:
            self._sound.add(kind)
        if spec["direct_launch"] and not grants["lockdown"]:
            for subfolder in _planted(folder):
                faults += self._planted_faults(projects, self._by_hand(projects, folder, "sh", grants), subfolder)
        return plan, faults

    def _planted_faults(self, projects: Projects, launch: Launch, subfolder: str) -> list[JailOpening]:
        path, unmasked = f"{subfolder}/{POLICY_FILE}", replace(launch, grants={**launch.grants, "mask": []})
        try:
            plan = self.plan(subfolder, launch.program)
        except CageError:  # a file that stops the launch grants nothing
            return []
        written = openings.in_project(text_at(path, launch.project), projects, subfolder, launch.grants)
        return [*_through(path, judge(plan, unmasked, exact=False)), *_in_file(path, written)]

    def _written_faults(self, projects: Projects, folder: str) -> list[JailOpening]:
        """What the two files open, whether or not the mount plan shows it."""
        own, path = os.path.realpath(f"{self.account.home}/{POLICY_FILE}"), f"{folder}/{POLICY_FILE}"
        faults = _in_file(f"~/{POLICY_FILE}", openings.in_home(text_at(own, "/"), projects))
        claim = projects.claim(folder)
        spec = projects.teams[claim.team]
        grants = projects.grants(folder, spec, claim.entry)
        if spec["direct_launch"] and not grants["lockdown"]:  # else ai-jail doesn't trust it
            faults += _in_file(path, openings.in_project(text_at(path, folder), projects, folder, grants))
        return faults

    def _project(self, projects: Projects, folder: str) -> AuditResult:
        try:
            plan, faults = self.examine(projects, folder)
            faults += self._written_faults(projects, folder) if self.by_hand else []
        except CageError as error:
            return _unknown(self.account.name, printable(folder), error)
        return AuditResult(
            user=self.account.name,
            project=printable(folder),
            team=projects.claim(folder).team,
            controls=states(plan, faults),
            faults=list(dict.fromkeys(printable(fault.what) for fault in faults)),
        )

    def audit(self, teams: Mapping[str, Spec], only: list[str]) -> list[AuditResult]:
        projects = Projects(self.account.home, teams)
        folders = [folder for folder in projects.folders if set(only) & projects.claimants(folder)]
        audit_one = partial(self._project, projects)
        first = list(map(audit_one, folders[:1]))  # alone, as what it finds sound spares the others some dry runs
        with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_AT_ONCE)) as pool:
            return [*first, *pool.map(audit_one, folders[1:])]


def host(teams: Mapping[str, Spec], only: list[str], auditors: Auditors) -> list[AuditResult]:
    """A result for each project of each user in the teams `only`."""
    results = []
    for name in users_of({team: teams[team] for team in only}):
        try:
            auditor = auditors.of(Account.named(name))
            results += auditor.account.call(partial(auditor.audit, teams_of(name, teams), only))
        except NoAccount:
            continue
        except CageError as error:
            results.append(_unknown(name, None, error))
    return results


def notes_of(results: list[AuditResult]) -> Iterator[Note]:
    for result in results:
        where, faults, team = result["project"] or result["user"], "; ".join(result["faults"]), result["team"]
        fix = f"run ansible-playbook site.yml -e cage_only={team}, and take what is left out of the file named"
        if "failed" in result["controls"].values():
            message = Message(f"the jail in {where} doesn't hold: {faults}", f"{fix}, or out of ~/{POLICY_FILE}")
            yield Note("error", str(message), team)
        elif faults:  # without a team, the one fault is an error that has its own fix
            yield Note("error", str(Message(f"{where} could not be audited: {faults}", fix if team else "")), team)
        elif result["controls"]["kernel"] == "not_applicable":
            users = ", ".join(name for name, agent in AGENTS.items() if agent.uses_keychain)
            yield Note(
                "warning", f"on macOS the hosts and variables can't be audited, and {users} can use the keychain"
            )
