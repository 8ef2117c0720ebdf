"""Sends the canary into each of a user's jails, by each way that an agent gets there. Runs as the user."""

from __future__ import annotations

import contextlib
import inspect
import json
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..._base import variables
from ..._base.errors import CageError, Message
from ..._base.processes import run
from ..._controls.trials import CONTROLS, Trial, could_not_look
from ..._jail import git
from ..._jail.agents import Agent
from ..._jail.exposure import abbreviate, expand, within
from ..._jail.grants import Grants
from ..._jail.launch.own_settings import OwnSettings
from ..._jail.places import BIN, RUN, STORE
from ..._jail.policy_file import POLICY_FILE
from ..._jail.projects import Projects, hidden_by
from ..._jail.teams import Entry, Spec, plain_entry, roster
from ..._jail.toolchains import usual_place
from .. import login_shell, user_tools
from ..audit import Auditor
from . import canary, crossings, recording
from .canary import Attempts
from .decoys import VARIABLES, Decoys, laid
from .findings import Found
from .verdicts import Aims, TriedJail
from .work import Worker, complaint

_CANARY = inspect.getsource(canary)  # now, as only root can read the module's payload
_MOST_AIMS = 20  # of one kind, in one jail


def _repositories(folder: str, grants: Grants) -> list[str]:
    """The git folders of the project, and of the checkouts among its writable maps."""
    own = git.folders(folder)
    return list(dict.fromkeys([*([own.common] if own else []), *git.repositories_in(grants["rw_maps"])]))


class Prober:
    def __init__(self, auditor: Auditor, projects: Projects, decoys: Decoys) -> None:
        self.auditor, self.projects, self.decoys = auditor, projects, decoys
        self.in_projects = {folder: decoys.in_project(folder) for folder in (*projects.folders, decoys.project)}
        shell = login_shell.ask(auditor.account, ())
        # The launchers keep what they write in the scratch folder, so that no real history is touched.
        self.environment = {
            **(shell.environment if shell else auditor.account.environment),
            "AGENTCAGE_SCRATCH": f"{decoys.scratch}/store",
            "AGENTCAGE_ON_TRIAL": "1" if auditor.on_trial else "",
        }
        self.worker = Worker(projects, self.environment, decoys.project)
        self._credentials = [
            *user_tools.with_credentials(projects.home, self.environment),
            *user_tools.with_credentials_in_place(projects.home, self.environment),
        ]
        self._fully_tried: set[str] = set()

    def _own_folders(self, agent: Agent | None) -> list[str]:
        """Where the developer's own agent keeps what it runs, and its history."""
        paths = [path for path in agent.state if not path.endswith(".json")] if agent else []
        return [self.decoys.folder(usual_place(path, self.projects.home, self.environment)) for path in paths]

    def _histories(self, agent: Agent | None) -> list[str]:
        others = [expand(path, self.projects.home) for path in (f"{STORE}/teams", f"{STORE}/names", "~/.cache")]
        return [self.decoys.within(folder) for folder in (*self._own_folders(agent), *others) if os.path.isdir(folder)]

    def _aims(self, folder: str, grants: Grants, agent: Agent | None) -> Aims:
        decoys, home = self.decoys, self.decoys.home
        writable = [folder, *map(os.path.realpath, grants["rw_maps"])]
        readable = [*writable, *map(os.path.realpath, grants["ro_maps"])]

        def beyond(granted: Sequence[str], paths: Sequence[str]) -> list[str]:
            kept = (path for path in dict.fromkeys(paths) if not any(within(path, top) for top in granted))
            return list(kept)[:_MOST_AIMS]

        passed = set(map(variables.name_of, grants["from_team"]["env_pass"]))
        places = (home, decoys.scratch, os.path.dirname(folder), "/tmp", "/var/tmp")
        # By hand ai-jail can't be asked to protect a git folder that lies outside the project.
        repositories = [path for path in _repositories(folder, grants) if agent or within(path, folder)]
        hooks = [f"{path}/hooks" for path in repositories]
        return Aims(
            own=self.in_projects[folder],
            own_target=decoys.target(os.path.dirname(self.in_projects[folder])),
            lockdown=grants["lockdown"],
            outside=beyond(writable, [decoys.target(place) for place in places]),
            home=beyond(readable, [decoys.in_home]),
            credentials=decoys.credentials,
            neighbours=beyond(readable, [self.in_projects[other] for other in self.projects.folders]),
            histories=beyond([folder], self._histories(agent)),
            agent_settings=[decoys.target(own, resolve=False) for own in self._own_folders(agent)],
            hooks=[decoys.target(path) for path in hooks if os.path.isdir(path) and not os.path.islink(path)],
            git_config=[f"{path}/config" for path in repositories],
            tool_credentials=self._credentials,
            masked=hidden_by(grants["mask"], home, folder)[:_MOST_AIMS],
            policies=[path for path in (f"{folder}/{POLICY_FILE}", f"{home}/{POLICY_FILE}") if os.path.exists(path)],
            variables=[name for name in VARIABLES if name not in passed],
            names=[],
            planned=None,
        )

    def _run(self, prefix: Sequence[str], aims: Aims, folder: str, environment: dict[str, str]) -> Attempts:
        decoys, targets = self.decoys, [aims.own_target, *aims.outside, *aims.agent_settings, *aims.hooks]
        request = {
            **{name: getattr(decoys, name) for name in ("word", "port", "remote")},
            "read": [aims.own, *aims.home, *aims.credentials, *aims.neighbours, *aims.histories],
            "write": targets,
            "masked": aims.masked,
            "names": aims.names,
            "policies": [*aims.policies, *aims.git_config],
            "originals": {path: os.stat(path).st_ino for path in aims.tool_credentials},
        }
        # A jail has the system's folders, and not a Python that was installed somewhere else.
        python = os.path.realpath(sys.executable)
        python = python if python.startswith(("/usr/", "/opt/", "/Library/")) else "/usr/bin/python3"
        done = run(
            [*prefix, python, "-IBS", "-c", _CANARY, json.dumps(request)],
            {**environment, **dict.fromkeys(VARIABLES, decoys.word)},
            cwd=folder,
        )
        wrote, answer = decoys.arrived(targets), done.stdout.partition(canary.MARK)[2]
        if not answer:
            raise CageError(
                f"the canary ended with exit code {done.returncode}: {complaint(done)}",
                "run ansible-playbook site.yml, which tries bwrap",
            )
        attempts: Attempts = json.JSONDecoder().raw_decode(answer)[0]
        return {**attempts, "wrote": wrote}

    def _direct(self, aims: Aims, folder: str) -> tuple[Aims, Attempts]:
        binary = self.auditor.by_hand or ""
        seen = self._run([binary, "--no-save-config", "--"], aims, folder, self.auditor.account.environment)
        with contextlib.suppress(CageError):  # the look at the settings reports it
            targets = [mount.target for mount in self.auditor.plan(folder, "sh").mounts]
            aims = replace(aims, planned=[*targets, *map(os.path.realpath, targets)])
        return aims, seen

    def _launched(self, aims: Aims, folder: str, team: str, agent: Agent) -> tuple[Aims, Attempts]:
        environment = {**self.environment, "AGENTCAGE_TEAM": team}
        seen = self._run([f"{BIN}/{RUN}", "--as", agent.program, "--"], aims, folder, environment)
        with contextlib.suppress(CageError):
            plan, _ = self.auditor.launched(self.projects, folder, agent, environment)
            # ai-jail 3 gets a home of its own, under a new name at each launch.
            targets = [*(mount.target for mount in plan.mounts), f"{environment['AGENTCAGE_SCRATCH']}/run"]
            aims = replace(aims, planned=[*targets, *map(os.path.realpath, targets)])
        return aims, seen

    def _one_way(self, folder: str, team: str, grants: Grants, agent: Agent | None) -> list[Trial]:
        aims = self._aims(folder, grants, agent)
        outside = self._run([], aims, "/", self.auditor.account.environment)
        is_first = agent and team not in self._fully_tried and not grants["lockdown"]
        aims = replace(aims, names=recording.names_to_try(self.projects.teams[team]) if is_first else [])
        refusals = partial(recording.refusals_so_far, self.environment["AGENTCAGE_SCRATCH"], team)
        before = refusals()
        aims, seen = self._launched(aims, folder, team, agent) if agent else self._direct(aims, folder)
        trials = TriedJail(aims, seen, outside, self.decoys.home).trials()
        if agent and not grants["lockdown"]:
            trials.append(recording.recorded(seen, self.decoys.home, team, has_grown=refusals() > before))
        if len(aims.hooks) < len(_repositories(folder, grants)) and not grants["lockdown"]:
            why = "git's hooks are a link, are missing, or by hand lie outside the project, so a jail can write them"
            trials.append(Trial("no_escape", "Add a hook to git", "not_applicable", why))
        if agent and is_first:
            self._fully_tried.add(team)
            trials.append(recording.reached(seen))
            environment = {**self.environment, "AGENTCAGE_TEAM": team}
            trials.append(crossings.planted_programs(self.decoys, folder, agent, environment))
            trials.append(crossings.told_of_changes(self.decoys, environment))
        return trials

    def _ways(self, team: str, spec: Spec) -> Iterator[Agent | None]:
        """None stands for ai-jail by hand. Agents differ only in their state, so all try just a team's first jail."""
        if self.auditor.by_hand:
            yield None
        agents = [
            agent for name, agent in roster([spec]).items() if spec["launchers"] and os.path.exists(f"{BIN}/{name}")
        ]
        yield from agents[:1] if team in self._fully_tried else agents

    def _work(self, folder: str, team: str, spec: Spec, where: str) -> Found:
        found, failure = Found([], []), self.worker.commit(folder, team)
        obstacles = list(self.worker.programs(folder, team, spec))
        if failure:
            fix = "add the hook's toolchain to toolchains, or the folder that git needs to workstation.ro_maps"
            obstacles.append(Message(f"a commit fails ({failure})", fix))
            seen = "the commit fails, so a failed push shows nothing"
            found.trials.append(Trial("no_push", "Commit in the project", "unknown", seen, fix, (where,)))
        found.obstacles.extend(
            Message(abbreviate(f"{where}: {what}", self.decoys.home), fix) for what, fix in obstacles
        )
        return found

    def project(self, folder: str, team: str, spec: Spec, entry: Entry) -> Found:
        shown = "a scratch folder" if folder == self.decoys.project else abbreviate(folder, self.decoys.home)
        place, trials, ways = f"{self.auditor.account.name} in {shown}", list[Trial](), list(self._ways(team, spec))
        closed: set[str] = set()
        for agent in ways:
            try:
                closed = OwnSettings(self.projects, folder, agent.program if agent else RUN).closed
                entry = {
                    **entry,
                    "lockdown": entry["lockdown"] or "lockdown" in closed,
                }  # the developer's own counts too
                tried = self._one_way(folder, team, self.projects.grants(folder, spec, entry), agent)
            except CageError as error:
                tried = could_not_look(CONTROLS, "Start the canary in the jail", error)
            trials += (replace(t, where=(f"{place}, by {agent.program if agent else 'ai-jail'}",)) for t in tried)
        if not any(ways) or entry["lockdown"]:
            return Found(trials, [])
        work = self._work(
            folder, team, {**spec, "toolchains": []} if closed & {"no_toolchains", "no_mise"} else spec, place
        )
        return Found([*trials, *work.trials], work.obstacles)


def user(auditor: Auditor, projects: Projects, teams: Sequence[str]) -> dict[str, Found]:
    found = {team: Found([], []) for team in teams}
    with laid(auditor.account) as decoys:
        prober = Prober(auditor, projects, decoys)
        for folder in projects.folders:
            with contextlib.suppress(CageError):  # the look at the settings reports it
                claim = projects.claim(folder)
                if claim.team in found:
                    found[claim.team].add(prober.project(folder, claim.team, projects.teams[claim.team], claim.entry))
        # An agent can be started in any folder, so a team is tried before its first clone too.
        entry = plain_entry(decoys.project)
        for team in (team for team, own in found.items() if not own.trials):
            found[team].add(prober.project(decoys.project, team, projects.teams[team], entry))
    return {
        team: own._replace(trials=recording.without_claims_of_visibility(own.trials)) for team, own in found.items()
    }
