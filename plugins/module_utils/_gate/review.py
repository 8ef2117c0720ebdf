"""A team's evidence, as a colleague would write it up."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from .._evidence.baseline import Seen, destination_of
from .._evidence.record import Evidence
from .._policy.problems import counted, printable
from .._tetragon.rules import Rules
from . import replay
from .checks import Case, Check, usable
from .names import Names
from .words import endpoint, moment

_MOST_ROWS = 40


def _usage(seen: Seen) -> str:
    calls = f"{counted(seen.count, 'call')} by {', '.join(seen.binaries) or 'unknown programs'}"
    return f"{calls}; first {moment(seen.first)}, last {moment(seen.last)}"


def _labelled(names: Names, destination: tuple[str, Any, int]) -> str:
    name = names.name(destination[1])
    return endpoint(*destination) + (f" ({name})" if name else "")


def describe_kill(kill: dict[str, Any], rules: Rules, names: Names) -> dict[str, Any]:
    """With the rule that stopped it, and the line that would allow it."""
    if kill["destination"]:
        protocol, address, port = kill["destination"]
        destination = (protocol, ipaddress.ip_network(address), port)
        what, rule = f"connecting to {_labelled(names, destination)}", replay.rule_for(rules, *destination[:2])
        line = names.egress_line(*destination)
    else:
        what, rule, line = f"opening {kill['path']}", f"it is a secret: {rules.secret_for(kill['path'] or '')}", None
    text = (
        f"{kill['binary']} in {kill['pod']} was {'killed for' if kill['killed'] else 'refused'} {what} at "
        f"{moment(kill['time'])}: {rule}"
    )
    details = {name: value for name, value in kill.items() if name != "sent"}
    return {
        **details,
        "rule": rule,
        "allow": line,
        "text": printable(text + (f". To allow it, add to egress: {line}" if line else "")),
    }


def _never_observed(evidence: Evidence, images: Iterable[str]) -> list[str]:
    def same(wanted: str, seen: str) -> bool:
        # The runtime adds the default registry and tag, and may report a digest alone.
        return any(
            f"/{seen}".endswith("/" + form) for form in (wanted, f"{wanted}:latest", wanted.rpartition("@")[2])
        ) or ("@" in wanted and seen.endswith(wanted[wanted.index("@") :]))

    return [
        image
        for image in dict.fromkeys(images)
        if not any(same(image, seen) for seen in evidence.baseline.tables["images"])
    ]


def findings(case: Case, names: Names, images: Sequence[str]) -> dict[str, Any]:
    rules = case.state.candidate
    evidence = usable(case.evidence, case.state) or Evidence(rules.namespace, rules.selector)
    harmless, destinations = replay.lookups(evidence.baseline), []
    for key, seen in sorted(evidence.baseline.tables["destinations"].items(), key=lambda row: -row[1].count):
        destination = destination_of(key)
        allow = rules.allowing(*destination)
        if key not in harmless:
            destinations.append(
                {"destination": _labelled(names, destination), "allowed_by": allow and allow.name, **asdict(seen)}
            )
    stopped = case.stopped if evidence is case.evidence else []
    used = {
        a.name
        for a in rules.allows
        for key in evidence.baseline.tables["destinations"]
        if key not in harmless and a.covers(*destination_of(key))
    }
    lines = (names.egress_line(*item.destination) for item in stopped if item.destination and not item.expected)
    return {
        "collected": evidence.through,
        "destinations": destinations,
        "would_stop": [
            {
                "what": _labelled(names, i.destination) if i.destination else i.what,
                "rule": i.rule,
                "expected": i.expected,
                **asdict(i.seen),
            }
            for i in stopped
        ],
        "unused": [
            name for name in dict.fromkeys(a.name for a in rules.allows) if name not in {*used, "DNS", "loopback"}
        ],
        "images_never_observed": _never_observed(evidence, images),
        "egress_lines": list(dict.fromkeys(filter(None, lines))),
        "gaps": [asdict(gap) for gap in (*evidence.gaps, *evidence.unread)],
        "kills": [describe_kill(kill, case.state.enforced or rules, names) for kill in evidence.kills],
    }


def _section(title: str, rows: Iterable[str]) -> Iterator[str]:
    listed = [row if row.startswith("- {") else f"- {row}" for row in rows]
    more = [f"  and {len(listed) - _MOST_ROWS} more, in the task's result"] if len(listed) > _MOST_ROWS else []
    yield from ("", title, *(f"  {printable(row)}" for row in listed[:_MOST_ROWS]), *more) if listed else ()


def _seen(row: dict[str, Any]) -> str:
    return _usage(Seen(row["count"], row["first"], row["last"], row["binaries"]))


def text(title: str, case: Case, report: dict[str, Any], checks: Sequence[Check]) -> str:
    blocked = [check.name for check in checks if check.blocks]
    if not report["next"]:
        verdict = "which is what its policy asks for."
    elif blocked:
        verdict = f"and not ready for {report['next']}: {', '.join(blocked)}."
    else:
        verdict = f"and ready for {report['next']}." + (
            " It is held since a rollback, until it is promoted." if case.state.hold else ""
        )
    rows = report["destinations"]
    cut = [f"{row['destination']}: {_seen(row)}" for row in rows if not row["allowed_by"]]
    unknown = "all traffic into the namespace, and any UDP sent without a connect, of which the sensor sees nothing"
    lines = [
        f"{title} is at {case.state.stage}, {verdict}",
        f"The evidence runs to {moment(report['collected'])}." if report["collected"] else "There is no evidence yet.",
        *_section(
            "It connected to:",
            (
                f"{r['destination']}, "
                f"{'allowed by ' + r['allowed_by'] if r['allowed_by'] else 'NOT allowed'}: {_seen(r)}"
                for r in rows
            ),
        ),
        *_section(
            "Enforcing would have stopped:",
            (
                f"{r['what']}, because "
                f"{r['rule']}{' (expected: ' + r['expected'] + ')' if r['expected'] else ''}: {_seen(r)}"
                for r in report["would_stop"]
            ),
        ),
        *_section("If that was good work, give each a reason and add it to egress:", report["egress_lines"]),
        *_section("Closing the network, by removing adopt, would cut:", [*cut, unknown] if case.cluster.adopt else []),
        *_section("Allowed and never used:", report["unused"] if report["collected"] else []),
        *_section("Never observed, so the evidence says nothing of:", report["images_never_observed"]),
        *_section("Stopped for real:", (kill["text"] for kill in report["kills"][::-1])),
        *_section("Tetragon's cover is narrower than the policy:", report["narrower_cover"]),
        *_section("Policies written by hand:", report["handwritten"]),
        *_section(
            f"The gate to {report['next']}:",
            (f"{'ok' if c.passed else 'WAIVED' if c.waived else 'NO'} {c}" for c in checks),
        ),
        "",
        f"The candidate's digest is {report['digest']}.",
    ]
    return "\n".join(lines)
