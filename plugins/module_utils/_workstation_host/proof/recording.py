"""Whether the launchers' proxy records what it refuses, and lets an allowed name through."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ..._base.words import some
from ..._controls.trials import Trial, canary
from ..._jail.launch.store import UserStore
from ..._jail.proxy import record
from ..._jail.teams import Spec
from .canary import UNLISTED, Attempts

_RECORDED, _REACHED = "Find the canary's refusal in the record of names", "Reach an allowed name"
_MOST_TRIED = 3


def names_to_try(spec: Spec) -> list[str]:
    return [host for host in (*spec["hosts"], *spec["private_hosts"]) if host not in spec["only_below"]][:_MOST_TRIED]


def refusals_so_far(store: str, team: str) -> int:
    rows = record.read(record.path_of(store, team)).rows
    return sum(use.count for call, use in rows.items() if (call.name, call.verdict) == (UNLISTED, "refused"))


def recorded(seen: Attempts, home: str, team: str, *, has_grown: bool) -> Trial:
    """The canary's launch has a record of its own, so that the developer's tells only of their work."""
    if not seen["has_our_proxy"]:
        return Trial("visibility", _RECORDED, "not_applicable", "this jail has ai-jail's proxy, which records no names")
    fix = "see that the user can write ~/.local/state/agentcage"
    breach = None if has_grown else "the record of names lacks the refusal"
    if not record.can_be_written(record.path_of(UserStore(home).real, team)):
        breach = "the developer's own record can't be written"
    return canary("visibility", _RECORDED, breach=breach, doubt=None, held="the record of names has it", fix=fix)


def reached(seen: Attempts) -> Trial:
    """A laptop may well be offline, which says nothing against its jail."""
    answers = seen["allowed"]
    if working := [name for name, answer in answers.items() if " 200 " in answer]:
        return Trial("egress", _REACHED, "verified", f"the jail got a connection to {working[0]}")
    tried = f"no connection to {some(answers)} came about" if answers else "the policy has no full name to try"
    return Trial(
        "egress", _REACHED, "not_applicable", f"could not tell whether an allowed name can be reached: {tried}"
    )


def without_claims_of_visibility(trials: Sequence[Trial]) -> list[Trial]:
    """Unless a refusal was found in the record, the audit's mounts are only a setting that is in place."""
    if any((trial.tried, trial.state) == (_RECORDED, "verified") for trial in trials):
        return list(trials)
    return [replace(t, state="configured") if (t.control, t.state) == ("visibility", "verified") else t for t in trials]
