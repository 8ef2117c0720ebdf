"""A review, as a colleague would write it up."""

from __future__ import annotations

from .._base.times import moment
from .._base.words import section
from .._usage import write_up as names
from .advice import Advice
from .checks import CheckState
from .explain import usage
from .review import Review
from .standing import Contact, WouldStop

_MARKS: dict[CheckState, str] = {"passed": "ok", "waived": "WAIVED", "blocking": "NO"}
_UNSEEN = "all traffic into the namespace, and any UDP sent without a connect, of which the sensor sees nothing"


def _headline(review: Review) -> str:
    start = f"{review.case.team} on {review.cluster_name} is at {review.stage}"
    if not review.next:
        return f"{start}, which is what its policy asks for."
    if review.blocking:
        return f"{start}, and not ready for {review.next}: {', '.join(check.name for check in review.blocking)}."
    held = " A rollback holds the team until it is promoted." if review.case.state.hold else ""
    return f"{start}, and ready for {review.next}.{held}"


def _contact(row: Contact) -> str:
    if row.unchecked:
        return f"{row.destination}: {usage(row.seen)}. {row.unchecked}"
    verdict = f"allowed by {row.allowed_by}" if row.allowed_by else "NOT allowed"
    return f"{row.destination}, {verdict}: {usage(row.seen)}"


def _stopped(row: WouldStop) -> str:
    expected = f" (expected: {row.expected})" if row.expected else ""
    return f"{row.what}, because {row.rule}{expected}: {usage(row.seen)}"


def _cut_without_adopt(review: Review) -> list[str]:
    if not review.case.cluster.adopt:
        return []
    dropped = (row for row in review.conduct.destinations if not row.may_pass)
    return [*(f"{row.destination}: {usage(row.seen)}" for row in dropped), _UNSEEN]


def _names(review: Review) -> list[str]:
    if not review.names:
        return []
    through = review.names.through
    read = (
        f"The gateway's log is read up to {moment(through)}." if through else "The gateway's log has not been read yet."
    )
    return ["", read, *names.paragraphs(review.names)]


def write_up(review: Review, advice: Advice) -> str:
    conduct = review.conduct
    lines = [
        _headline(review),
        f"The evidence runs to {moment(conduct.collected)}." if conduct.collected else "There is no evidence yet.",
        *section("The policy is incomplete here, as nothing can carry these entries:", conduct.unreachable),
        *section("The team's pods connected to:", map(_contact, conduct.destinations)),
        *section("Enforcing would have stopped:", map(_stopped, conduct.would_stop)),
        *section("If that was good work, give each a reason and add it to egress:", conduct.egress_lines, bullet=""),
        *_names(review),
        *section("Closing the network, by removing adopt, would cut:", _cut_without_adopt(review)),
        *section("Allowed and never used:", conduct.unused if conduct.collected else []),
        *section("Never observed, so the evidence says nothing of:", conduct.images_never_observed),
        *section("Stopped for real:", (kill.text for kill in reversed(conduct.kills))),
        *section("Tetragon's cover is narrower than the policy:", review.narrower_cover),
        *section("Policies written by hand:", review.handwritten),
        *section(f"The gate to {review.next}:", (f"{_MARKS[check.state]} {check}" for check in review.checks)),
        "",
        f"The candidate's digest is {review.digest}.",
        f"{advice.what}:\n  {advice.command}" if advice.command else f"{advice.what}.",
    ]
    return "\n".join(lines)
