"""The report in Prometheus's text format, for the node exporter's textfile collector.

Workstations are counted by team, and have no label of their own: a fleet has thousands.
"""

from __future__ import annotations

import datetime
from collections import Counter
from collections.abc import Iterator

from .._controls.trials import STATES
from .._policy.cluster import STAGES
from .document import FleetReport

_METRICS = {
    "report_timestamp_seconds": ("gauge", "When the report was written."),
    "control_hosts": ("gauge", "Hosts or clusters on which a team's control is in this state."),
    "silent_hosts": ("gauge", "Hosts or clusters that have no current result."),
    "quarantined_hosts": ("gauge", "Hosts or clusters on which the team is in quarantine."),
    "stage": ("gauge", "1 for the stage that the team is at."),
    "evidence_age_seconds": ("gauge", "How far the evidence lay behind, when the report was written."),
    "kills_total": ("counter", "Calls that the team's enforcing policy has stopped."),
    "refusals": ("gauge", "Refused calls to the names that the records still hold."),
    "exception_remaining_seconds": ("gauge", "The whole days until a waiver or an exception ends; then below 0."),
}
_DAY = 86400  # promtool refuses any other unit of time than seconds
_Sample = tuple[str, dict[str, str], float]


def _seconds(stamp: str) -> float:
    return datetime.datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S%z").timestamp()


def _of_hosts(report: FleetReport) -> Iterator[_Sample]:
    for host in report["hosts"]:
        yield "silent_hosts", {"track": host["track"]}, bool(host["silence"])
        for team, section in host["teams"].items():
            yield "quarantined_hosts", {"team": team, "track": host["track"]}, bool(section["quarantine"])
            if gate := section["gate"]:
                labels, observed = {"team": team, "cluster": host["name"]}, gate["observed"]
                yield from (("stage", {**labels, "stage": stage}, stage == gate["stage"]) for stage in STAGES)
                age = _seconds(report["generated"]) - _seconds(observed["through"] or observed["since"])
                yield "evidence_age_seconds", labels, max(age, 0)
                yield "kills_total", labels, gate["kill_count"]


def _samples(report: FleetReport) -> Iterator[_Sample]:
    yield "report_timestamp_seconds", {}, _seconds(report["generated"])
    yield from _of_hosts(report)
    for team, tracks in report["teams"].items():
        for track, controls in tracks.items():
            for control, rollup in controls.items():
                labels = {"team": team, "track": track, "control": control}
                yield from (("control_hosts", {**labels, "state": s}, rollup["hosts"].get(s, 0)) for s in STATES)
    for team, sections in report["names"].items():
        for names in sections:
            labels = {"team": team, "track": names["track"], "cluster": names["cluster"] or ""}
            yield "refusals", labels, names["refused_calls"]
    soonest = {(row["team"], row["kind"], row["what"]): row["days_left"] for row in reversed(report["exceptions"])}
    for (team, kind, what), days in soonest.items():
        yield "exception_remaining_seconds", {"team": team, "kind": kind, "what": what}, days * _DAY


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def render(report: FleetReport) -> bytes:
    """Samples with the same labels add up."""
    series: dict[str, Counter[str]] = {name: Counter() for name in _METRICS}
    for name, labels, value in _samples(report):
        series[name][",".join(f"{key}={_quoted(text)}" for key, text in labels.items())] += round(value)
    lines = []
    for name, (kind, text) in _METRICS.items():
        lines += [f"# HELP agentcage_{name} {text}", f"# TYPE agentcage_{name} {kind}"]
        lines += (f"agentcage_{name}{{{labels}}} {value}" for labels, value in series[name].items())
    return "\n".join([*lines, ""]).encode()
