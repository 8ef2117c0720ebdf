"""What a team was seen to do, set against its candidate."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .._evidence.baseline import destination_of
from .._evidence.record import Evidence
from .._evidence.timeline import Gap
from .._manifests import gateway, reach
from .._policy.egress import Destination
from .._tetragon.rules import Rules
from . import replay
from .checks import Case, usable
from .credit import Credits
from .explain import explain_connect, explain_open, labelled
from .kills import ExplainedKill, explain_kill
from .names import Names
from .standing import Contact, WouldStop

_WENT_ROUND = "it did not go through the gateway; give that program the proxy variables"


@dataclass(frozen=True)
class Conduct:
    collected: float | None  # the time that the evidence runs to
    destinations: list[Contact]  # the busiest first
    would_stop: list[WouldStop]
    egress_lines: list[str]  # they allow what would be stopped, and isn't expected
    unused: list[str]  # entries of `egress`
    unreachable: list[str]  # entries that nothing can carry, each with why
    images_never_observed: list[str]
    gaps: list[Gap]
    kills: list[ExplainedKill]


def _is_image(wanted: str, seen: str) -> bool:
    """The runtime adds the default registry and tag, and may report a digest alone."""
    _, at, digest = wanted.rpartition("@")
    by_name = any(f"/{seen}".endswith(f"/{form}") for form in (wanted, f"{wanted}:latest", digest))
    return by_name or bool(at and seen.endswith(at + digest))


def _never_observed(evidence: Evidence, images: Iterable[str]) -> list[str]:
    observed = evidence.baseline.tables["images"]
    return [image for image in dict.fromkeys(images) if not any(_is_image(image, seen) for seen in observed)]


def _contacts(evidence: Evidence, credits: Credits, names: Names) -> tuple[list[Contact], set[str]]:
    """Each destination, and the entries that any of them belongs to."""
    contacts, used, harmless = [], {"DNS", "loopback"}, replay.lookups(evidence.baseline)
    for key, seen in sorted(evidence.baseline.tables["destinations"].items(), key=lambda row: -row[1].count):
        if key in harmless:
            continue
        call = destination_of(key)
        credit = credits.of(call)
        used.update(credit.entries)
        contacts.append(
            Contact(
                labelled(names, call), seen, credit.allowed_by, credit.unchecked, credit.checked_by, credit.may_pass
            )
        )
    return contacts, used


def _would_stop(
    stopped: Iterable[replay.Stopped], rules: Rules, names: Names, *, has_gateway: bool
) -> tuple[list[WouldStop], list[str]]:
    """A row for each call, and the lines that would allow the unexpected ones. No line leads round a gateway."""
    rows, lines = [], []
    for item in stopped:
        if item.destination:
            what, why = labelled(names, item.destination), explain_connect(rules, item.destination, names)
        else:
            what, why = item.what, explain_open(item.secret)
        went_round = has_gateway and item.destination and item.destination[1].is_global
        rows.append(WouldStop(what, item.seen, _WENT_ROUND if went_round else why.rule, item.expected))
        if why.line and not item.expected and not went_round:
            lines.append(why.line)
    return rows, list(dict.fromkeys(lines))


def conduct_of(case: Case, names: Names, images: Sequence[str], entries: Sequence[Destination]) -> Conduct:
    rules, collected = case.state.candidate, usable(case.evidence, case.state)
    evidence = collected or Evidence(rules.namespace, rules.selector)
    contacts, used = _contacts(
        evidence, Credits(rules, case.cluster, [*entries, *gateway.as_entries(case.cluster)], names), names
    )
    would_stop, lines = _would_stop(case.stopped if collected else (), rules, names, has_gateway=case.cluster.gateway)
    dead_ends = [] if case.cluster.adopt else [reach.dead_end(entry, names.facts) for entry in entries]
    return Conduct(
        collected=evidence.through,
        destinations=contacts,
        would_stop=would_stop,
        egress_lines=lines,
        unused=[name for name in dict.fromkeys(allow.name for allow in rules.allows) if name not in used],
        unreachable=[str(dead_end) for dead_end in dead_ends if dead_end],
        images_never_observed=_never_observed(evidence, images),
        gaps=[*evidence.gaps, *evidence.unread],
        kills=[explain_kill(kill, case.state.enforced or rules, names) for kill in evidence.kills],
    )
