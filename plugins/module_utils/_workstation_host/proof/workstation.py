"""Looks at every user of a host and, if asked, sends in the canaries. The host keeps their last result."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TypedDict

from ..._base import variables
from ..._base.errors import CageError
from ..._base.stored import Data
from ..._controls.trials import CONTROLS, Trial, TrialData, could_not_look, for_all, learning
from ..._jail import versions
from ..._jail.projects import Projects
from ..._jail.proxy.rules import NameRules
from ..._jail.teams import Request, Spec, effective, teams_of, users_of
from .. import audit, binaries, names, quarantine
from ..accounts import Account, NoAccount
from ..audit import Auditor, Auditors
from ..ledger import Ledger
from . import probes, settings
from .findings import Found, FoundData

Method = Callable[[Auditor, Projects, Sequence[str]], dict[str, Found]]


class Stamp(TypedDict):
    """When a team's canaries ran, and under which policy."""

    at: float
    policy: str
    stage: None


class TeamProof(TypedDict):
    look: list[TrialData]
    cage: str  # changes when the jails do
    probe: Data | None  # as it is stored, which the controller checks
    names: Data | None
    quarantine: str


def _as_user(
    method: Method, auditor: Auditor, teams: Mapping[str, Spec], selected: Sequence[str]
) -> dict[str, FoundData]:
    found = method(auditor, Projects(auditor.account.home, teams), selected)
    return {team: own.to_data() for team, own in found.items()}


def _granted(found: Found, spec: Spec) -> Found:
    """With a push token in the jail, nothing else about pushing is worth anything."""
    tokens = [name for name in (variables.name_of(entry) for entry in spec["env"]) if variables.can_push(name)]
    if not tokens:
        return found
    granted = Trial("no_push", "Read the policy", "not_applicable", f"an exception passes {', '.join(tokens)} in")
    return found._replace(trials=[granted, *(trial for trial in found.trials if trial.control != "no_push")])


def _each_user(
    method: Method, teams: Mapping[str, Spec], selected: Sequence[str], auditors: Auditors
) -> dict[str, Found]:
    found = {team: Found([], []) for team in selected}
    for name in users_of({team: teams[team] for team in selected}):
        own = teams_of(name, teams)
        wanted = [team for team in selected if team in own]
        try:
            auditor = auditors.of(Account.named(name))
            if not auditor.account.has_home():
                raise NoAccount(name)
            for team, data in auditor.account.call(partial(_as_user, method, auditor, own, wanted)).items():
                found[team].add(Found.from_data(data))
        except NoAccount:
            for team in wanted:
                seen = f"{name} has no account or no home on this host"
                found[team].trials.extend(for_all(CONTROLS, "Act as the user", "not_applicable", seen))
        except CageError as error:
            for team in wanted:
                unknown = could_not_look(CONTROLS, "Act as the user", error)
                found[team].trials.extend(replace(trial, where=(name,)) for trial in unknown)
    nobody = for_all(CONTROLS, "Read cage_users", "not_applicable", "no user of this host is in the team")
    return {
        team: _granted(own if own.trials else Found(nobody, []), teams[team]).folded() for team, own in found.items()
    }


def _versions(by_hand: str | None, teams: Mapping[str, Spec]) -> Iterator[str | None]:
    """Of each ai-jail in use, the launchers' first."""
    for name in users_of(teams):
        try:
            binary = binaries.of_launchers(Account.named(name).uid, None)
        except NoAccount:
            continue
        yield from [binaries.version_at(binary)] if binary else []
    yield from [binaries.version_at(by_hand)] if by_hand else []


def _no_jail(in_use: Sequence[str | None], by_hand: str | None) -> list[Trial]:
    last = in_use[-1] if in_use and all(in_use) else None
    if not last:
        reason: str | None = "ai-jail is not installed, or doesn't run"
    else:
        reason = versions.unfit_by_hand(last) if by_hand else None
    return for_all(CONTROLS, "Find ai-jail", "failed", reason, "run ansible-playbook site.yml") if reason else []


def _flaws(in_use: Sequence[str | None]) -> list[Trial]:
    bwrap = binaries.bwrap()
    flaws = versions.known_flaws(in_use[0] or "", bwrap and binaries.version_at(bwrap))
    return [Trial("no_escape", "Look up the known flaws", "not_applicable", flaw) for flaw in flaws]


def _learning(wanted: Spec, rolled_out: Spec | None) -> list[TrialData]:
    """The launchers go on learning until a rollout tells them otherwise."""
    specs = [spec for spec in (wanted, rolled_out) if spec and spec["launchers"]]
    dates = [spec["learn_until"] for spec in specs if NameRules(spec).is_learning(time.time())]
    return [learning(max(dates)).to_data()] if dates else []


def _still_true(probe: Data | None) -> Data | None:
    """The canaries of release 0.2.0, which kept no obstacles, passed jails that were open in three controls.

    Its result, like any without a look at the record of names, can't vouch for visibility.
    """
    if not isinstance(probe, dict) or not isinstance(probe.get("trials"), list):
        return probe
    controls = [] if "obstacles" in probe else ["tenants", "secrets", "no_escape"]
    doubted = [(control, "verified") for control in (*controls, *([] if probe.get("saw_names") else ["visibility"]))]
    return {**probe, "trials": [t for t in probe["trials"] if (t.get("control"), t.get("state")) not in doubted]}


def host(request: Request, ai_jail_path: str | None, stamps: Mapping[str, Stamp] | None) -> dict[str, TeamProof]:
    """With `stamps` the canaries run."""
    rolled_out, by_hand = Ledger("jail_policy"), binaries.by_hand(ai_jail_path)
    teams, selected = effective(rolled_out.teams, request), list(request["selected"])
    in_use = list(dict.fromkeys(_versions(by_hand, teams)))
    missing = _no_jail(in_use, by_hand)
    cages = {team: f"{next(iter(in_use), None)} {rolled_out.arrival(team)}" for team in selected}

    logs = {team: quarantine.log_of(team) for team in selected}

    def by(method: Method, selected: list[str] = selected) -> dict[str, Found]:
        if missing:
            return dict.fromkeys(selected, Found(missing, []))
        return _each_user(method, teams, selected, Auditors(by_hand, check_mode=not stamps))

    flaws = [] if missing else _flaws(in_use)
    look = {team: [trial.to_data() for trial in (*own.trials, *flaws)] for team, own in by(settings.user).items()}
    if stamps:
        with Ledger.locked("jail_verify") as ledger:  # decoys have fixed names, so two runs take turns
            found = by(probes.user, [team for team in selected if not logs[team].current])
            probed = {
                team: {**stamps[team], "cage": cages[team], "saw_names": True, **found[team].to_data()}
                for team in found
            }
            ledger.facts.setdefault(request["fleet"], {}).update(probed)
            ledger.save()
    stored = Ledger("jail_verify").facts.get(request["fleet"], {})
    tallies = names.host({team: teams[team] for team in selected})
    return {
        team: {
            "look": [*look[team], *_learning(teams[team], Ledger("jail_launchers").teams.get(team))],
            "cage": cages[team],
            "probe": _still_true(stored.get(team)),
            "names": tallies.get(team),
            "quarantine": logs[team].to_text(),
        }
        for team in selected
    }


def objections(binary: str) -> list[str]:
    """What the audit and the canaries hold against an ai-jail that the launchers don't use yet."""
    teams = {name: spec for name, spec in Ledger("jail_launchers").teams.items() if spec["launchers"]}
    auditors = Auditors(None, check_mode=False, on_trial=binary)
    faults = [fault for result in audit.host(teams, list(teams), auditors) for fault in result["faults"]]
    with Ledger.locked("jail_verify"):
        free = [team for team in teams if not quarantine.log_of(team).current]
        results = _each_user(probes.user, teams, free, auditors).values()
    trials = [trial for found in results for trial in found.trials]
    faults += (str(trial) for trial in trials if trial.state in ("failed", "unknown"))
    faults += (obstacle.what for found in results for obstacle in found.obstacles)
    if not faults and not any(trial.state == "verified" for trial in trials):
        return ["no canary could run, for want of a user and an agent"]
    return list(dict.fromkeys(faults))
