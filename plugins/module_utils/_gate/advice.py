"""What to do after a review, and the command for it."""

from __future__ import annotations

from dataclasses import dataclass, replace

from .._base.commands import CommandLine
from .._base.times import span
from .review import Review


@dataclass(frozen=True)
class Advice:
    what: str
    command: str | None = None

    def __str__(self) -> str:
        return f"{self.what}: {self.command}" if self.command else self.what


def _is_rolled_out(review: Review) -> bool:
    stored, wanted = review.stored, review.case.state
    if not stored or stored.paths_since != wanted.paths_since:
        return False
    return stored.candidate == wanted.candidate and stored.has_rules_of(wanted)


def _to_promote(review: Review, line: CommandLine) -> Advice:
    team = review.case.team
    if review.case.needs_approval:
        approving = line.to_run("promote", team, cage_approved_digest=review.digest)
        return Advice("To approve this candidate and enforce it, run", approving)
    return Advice(f"To take the team to {review.next}, run", line.to_run("promote", team))


def _to_get_ready(review: Review, collect: str) -> Advice:
    """With the inventory rolled out and fresh evidence, some checks need a person and the others only time."""
    stuck = [check.name for check in review.blocking if not check.passes_in]
    if stuck == ["activity"]:
        return Advice("Give the agent real work to do, then run", collect)
    if stuck:
        return Advice(f"Waiting won't open the gate. See to {' and '.join(stuck)}, then run", collect)
    wait = span(max(check.passes_in or 0 for check in review.blocking))
    return Advice(
        f"The gate opens in {wait} at the earliest. Keep the agent at work, and every few minutes run", collect
    )


def advise(review: Review, line: CommandLine) -> Advice:
    """Evidence and digests are one cluster's, so `line` is limited to it. An edit of the inventory is for all."""
    team, blocking = review.case.team, {check.name for check in review.blocking}
    site, collect = replace(line, limit=None).to_run("site", team), line.to_run("collect", team)
    if review.names and review.names.in_use_but_unlisted():
        return Advice("Paste the lines of the names that good work needs into egress, then run", site)
    if not review.stored or not review.stored.observed_since:
        return Advice("The team is not observed here yet. To begin, run", site)
    if review.ready:
        return _to_promote(review, line)
    if review.conduct.egress_lines:
        return Advice("Paste the review's lines into egress, or list those calls in gate.expected, then run", site)
    if "replay" in blocking and any(not row.expected for row in review.conduct.would_stop):
        return Advice("Allow what enforcing would have stopped, or list it in gate.expected, then run", site)
    if not _is_rolled_out(review):
        return Advice("The team's policy has changed since the last rollout. To apply it, run", site)
    if not review.conduct.collected or "fresh" in blocking:
        return Advice("To bring the evidence up to date for another review, run", collect)
    if blocking:
        return _to_get_ready(review, collect)
    if review.stage == "enforce":
        return Advice("Nothing is left to do: the team enforces its policy")
    return Advice(f"Nothing is left to do: cluster.stage asks for no more than {review.stage}")
