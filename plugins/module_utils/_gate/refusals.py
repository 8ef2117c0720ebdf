"""Why a team may not take its next step: a hold, the checks, or a missing approval. With no reason, it may."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.commands import command
from .._base.times import moment
from .checks import Case, Check, no_evidence


def _of_hold(case: Case, *, promote: bool) -> list[str]:
    if promote or not case.state.hold:
        return []
    times = [entry.at for entry in case.state.history if entry.what == "rollback"]
    when = f" at {moment(times[-1])}" if times else ""
    return [f"the team was rolled back{when}, and waits for promote: run {command('promote', case.team)}"]


def _of_approval(case: Case, digest: str, approved: Sequence[str]) -> list[str]:
    review = command("review", case.team)
    if approved and digest not in approved:
        return [f"the approved digest is not this candidate's: run {review} again"]
    if case.needs_approval and not approved:
        return [f"approval is required: run {review}, which ends with the command that approves"]
    return []


def refusals(case: Case, checks: Sequence[Check], digest: str, *, promote: bool, approved: Sequence[str]) -> list[str]:
    """Only `promote` ends a hold, and only with it do the `approved` digests count."""
    hold, blocking = _of_hold(case, promote=promote), [check for check in checks if check.blocks]
    has_just_begun = not case.evidence and any(check.name == "fresh" for check in blocking)
    if has_just_begun and case.cluster.isolation == "shared" and not promote:
        return [*hold, no_evidence(case.team)]  # every check would say the same
    return [*hold, *map(str, blocking), *_of_approval(case, digest, approved if promote else ())]
