"""The controller's half of verifying a workstation: the host's trials, and what a rollout would change."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial

from .._base.errors import CageError
from .._base.notes import Note
from .._base.quarantine import QuarantineLog
from .._base.tally import Tally
from .._controls.records import Findings, TeamRecord
from .._policy.resolve import Policy
from . import agent_bootstrap, jail_policy, launchers, specs, ways_in
from .session import Call, Session


def _drift(call: Call, policy: Policy, binary: str) -> list[str]:
    """Teams share a host's files, so it counts for each of them."""
    roles: dict[str, Callable[[Session], object]] = {
        "jail_policy": jail_policy.run,
        "agent_bootstrap": agent_bootstrap.run,
        "jail_launchers": partial(launchers.run, default_binary=binary, proxy=policy.upstream_proxy),
    }
    found = []
    for role, work in roles.items():
        files = {"agent_bootstrap": agent_bootstrap.READ_FIRST, "jail_launchers": ways_in.READ_FIRST}.get(role, ())
        session = Session(call, role, specs.request(policy), check_mode=True, ai_jail_path=binary, files=files)
        work(session)
        found += [f"{entry['after_header']} would be written" for entry in session.diff]
        found += [f"site would fail: {note.message}" for note in session.notes if note.level == "error"]
    return list(dict.fromkeys(found))


def remarks(records: Mapping[str, TeamRecord]) -> Iterator[Note]:
    """What keeps a developer from working, and what no control covers on this host."""
    for team, record in records.items():
        yield from (Note("error", f"the jail is in the way of {obstacle}", team) for obstacle in record.obstacles)
        left_out = (t for t in record.look.trials if (t.control, t.state) == ("no_escape", "not_applicable"))
        yield from (Note("info", f"no_escape doesn't cover this: {trial.seen}", team) for trial in left_out)


def run(call: Call, policy: Policy, binary: str, now: float, *, canaries: bool) -> dict[str, TeamRecord]:
    request = specs.request(policy)
    if not request["selected"]:
        return {}
    stamps = {
        team: {"at": now, "policy": policy.fingerprint(team, "workstation"), "stage": None}
        for team in request["selected"]
    }
    found = call(
        "workstation_proof", {"request": request, "ai_jail_path": binary, "stamps": stamps if canaries else None}
    )
    drift, records = _drift(call, policy, binary), {}
    for team, own in found["teams"].items():
        try:
            probe = Findings.from_data(own["probe"]) if own["probe"] else None
        except (KeyError, TypeError, ValueError):
            raise CageError(
                "/var/lib/agentcage/jail_verify.json is damaged", "run ansible-playbook verify.yml"
            ) from None
        look = Findings.from_data({**stamps[team], "cage": own["cage"], "trials": own["look"]})
        names = Tally.from_data({**own["names"], "through": now}) if own["names"] else None
        records[team] = TeamRecord(
            look, probe, drift, names=names, quarantine=QuarantineLog.from_text(own["quarantine"], "the host's")
        )
    return records
