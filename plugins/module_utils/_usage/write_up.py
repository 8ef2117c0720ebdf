"""A review of names, as text."""

from __future__ import annotations

from collections.abc import Iterator

from .._base.commands import CommandLine
from .._base.times import moment
from .._base.words import counted, section, some
from .review import NameRow, NamesReview, NameStatus

_TITLES: dict[NameStatus, str] = {
    "would_be_refused": "These names passed, and the policy by itself would refuse them:",
    "refused": "These names were refused:",
    "cut": "These calls were cut:",
    "allowed": "These names are allowed and in use:",
}


def use_of(row: NameRow, review: NamesReview) -> str:
    if review.track == "cluster":
        who = f"from {some(row.examples, 2)}" if row.examples else "from an unknown pod"
    else:
        who = f"on {counted(row.hosts, 'host')}, in {counted(row.places, 'project')}"
    return f"{counted(row.calls, 'call')} {who}, last at {moment(row.last)}"


def _rows(review: NamesReview, status: NameStatus) -> Iterator[str]:
    for row in (row for row in review.rows if row.status == status):
        yield f"{row.what}: {use_of(row, review)}" + (f"; {row.why}" if status == "cut" else "")


def paragraphs(review: NamesReview) -> list[str]:
    missing = [f"from {moment(gap.start)} to {moment(gap.end)}: {gap.why}" for gap in reversed(review.gaps)]
    missing += [f"{counted(review.left_out, 'call')} to more names than a record holds"] if review.left_out else []
    return [
        *(line for status, title in _TITLES.items() for line in section(title, _rows(review, status))),
        *section(
            "If a name is for good work, give it a reason and add its line to egress:",
            review.lines,
            bullet="",
            most=500,
        ),
        *section("These names are allowed, and no one has used them:", review.unused),
        *section("The record of names may lack calls:", missing),
    ]


def advice_for_workstations(team: str, review: NamesReview, line: CommandLine) -> str:
    if not review.heard:
        return f"To fetch the workstations' records, run: {line.to_run('collect', team)}"
    if review.lines:
        return f"Paste the lines of the names that good work needs into egress, then run: {line.to_run('site', team)}"
    return "The workstations that were heard from use no name that egress lacks"


def of_workstations(team: str, review: NamesReview, advice: str) -> str:
    latest = f" The latest record is from {moment(review.through)}." if review.through else ""
    headline = f"{team} on workstations: {review.heard} of {counted(review.hosts, 'host')} heard from.{latest}"
    return "\n".join([headline, *paragraphs(review), "", advice])
