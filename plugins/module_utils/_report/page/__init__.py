"""report.html: one file that fetches nothing. Every value is escaped, and only the page's own script may run."""

from __future__ import annotations

import base64
import datetime
import functools
import hashlib
import math
from dataclasses import dataclass, field
from importlib import resources
from typing import Any, NamedTuple

from ..._base.times import span
from ..._base.words import counted, some
from ..._controls.trials import CONTROLS, STATES, TrialData
from ..._policy.cluster import STAGES
from ..._policy.egress import TRACKS
from ..context import MEANINGS
from ..document import FleetReport, GapRow, GateSection, HistoryRow, HostSection, ObservedTime, TeamSection

_MOST_FINDINGS = 120  # for one team; report.json has them all


class _Hatching(NamedTuple):
    """A gap's place on the bar of observed time, in percent."""

    gap: GapRow
    left: float
    width: float


class _TrialRow(NamedTuple):
    """Equal trials on many hosts."""

    trial: TrialData
    track: str
    hosts: list[str]

    def rank(self) -> tuple[int, int, str, int]:
        """What failed or is unknown comes first, and the rest by control."""
        urgency = min(STATES.index(self.trial["state"]), STATES.index("configured"))
        return urgency, CONTROLS.index(self.trial["control"]), self.track, -len(self.hosts)


class _HostRow(NamedTuple):
    host: HostSection
    team: str
    section: TeamSection

    def rank(self) -> tuple[int, str]:
        worst = min(STATES.index(control["state"]) for control in self.section["controls"].values())
        return worst, self.host["name"]


class _PromotionRow(NamedTuple):
    team: str
    cluster: str
    change: HistoryRow


@dataclass
class _TeamCard:
    gates: dict[str, GateSection] = field(default_factory=dict)  # by cluster
    trials: dict[tuple[str, ...], _TrialRow] = field(default_factory=dict)

    def add(self, host: HostSection, section: TeamSection) -> None:
        if section["gate"]:
            self.gates[host["name"]] = section["gate"]
        for control in section["controls"].values():
            for trial in control["trials"]:
                key = (trial["state"], host["track"], trial["control"], trial["tried"], trial["seen"])
                self.trials.setdefault(key, _TrialRow(trial, host["track"], [])).hosts.append(host["name"])

    @property
    def rows(self) -> list[_TrialRow]:
        return sorted(self.trials.values(), key=_TrialRow.rank)[:_MOST_FINDINGS]

    @property
    def left_out(self) -> int:
        return max(0, len(self.trials) - _MOST_FINDINGS)


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="utf-8")


def _seconds(stamp: str) -> float:
    return datetime.datetime.fromisoformat(stamp.replace("Z", "+00:00")).timestamp()


def _hatchings(observed: ObservedTime) -> list[_Hatching]:
    start = _seconds(observed["since"])
    whole = max(_seconds(observed["through"] or observed["since"]) - start, 1)

    def place(gap: GapRow) -> _Hatching:
        left, right = (100 * (_seconds(edge) - start) / whole for edge in (gap["start"], gap["end"]))
        left = min(left, 99.6)
        return _Hatching(gap, round(left, 2), round(max(right - left, 0.4), 2))

    return list(map(place, observed["gaps"]))


def _cards(report: FleetReport) -> dict[str, _TeamCard]:
    cards = {team: _TeamCard() for team in report["teams"]}
    for host in report["hosts"]:
        for team, section in host["teams"].items():
            cards[team].add(host, section)
    return cards


def _host_rows(report: FleetReport) -> list[_HostRow]:
    rows = (_HostRow(host, team, section) for host in report["hosts"] for team, section in host["teams"].items())
    return sorted(rows, key=_HostRow.rank)


def _promotions(rows: list[_HostRow]) -> list[_PromotionRow]:
    """The latest first."""
    found = (
        _PromotionRow(team, host["name"], change)
        for host, team, section in rows
        if section["gate"]
        for change in section["gate"]["history"]
    )
    return sorted(found, key=lambda row: row.change["at"])[::-1]


@functools.cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=counted,
        some=some,
        span=span,
        hatchings=_hatchings,
        moment=lambda stamp: f"{stamp[:10]} {stamp[11:16]}" if stamp else "never",
        share=lambda calls, most: round(100 * math.log1p(max(calls, 0)) / math.log1p(max(most, 1))),
    )
    environment.globals.update(CONTROLS=CONTROLS, STATES=STATES, STAGES=STAGES, TRACKS=TRACKS, MEANINGS=MEANINGS)
    return environment.get_template("page.html")


def render(report: FleetReport) -> bytes:
    script, entries = _asset("page.js"), _host_rows(report)
    page: str = _template().render(
        report=report,
        teams=_cards(report),
        entries=entries,
        changes=_promotions(entries),
        style=_asset("page.css"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="backslashreplace")
