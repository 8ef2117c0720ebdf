"""The shape of report.json, as docs/schemas/report.schema.json has it. The page and junit.xml are made from it."""

from __future__ import annotations

from typing import Literal, TypedDict

from .._controls.trials import Control, ControlState, JudgementData
from .._gate.checks import CheckState
from .._gate.history import HistoryEvent
from .._policy.cluster import CheckName, Stage
from .._usage.review import NameStatus

# Most urgent first.
AttentionKind = Literal[
    "quarantine", "failed", "kill", "silent", "unknown", "unread", "exception", "names", "drift", "gate", "unprobed"
]
ExceptionKind = Literal["floor exception", "waiver", "destination", "learning"]
DestinationStatus = Literal["would_stop", "expected", "allowed", "unchecked", "seen", "unused"]


class CheckRow(TypedDict):
    name: CheckName
    state: CheckState
    message: str
    seconds_left: int | None


class GapRow(TypedDict):
    start: str
    end: str
    node: str
    reason: str
    share: float


class ObservedTime(TypedDict):
    since: str
    through: str | None
    watched_seconds: int
    gaps: list[GapRow]


class DestinationRow(TypedDict):
    name: str
    status: DestinationStatus
    why: str
    calls: int
    last: str | None


class KillRow(TypedDict):
    at: str
    text: str


class HistoryRow(TypedDict):
    at: str
    what: HistoryEvent
    stage: Stage
    who: str | None
    job: str | None
    commit: str | None
    digest: str | None
    waived: list[str]


class GateSection(TypedDict):
    stage: Stage
    target: Stage
    next: Stage | None
    digest: str
    ready: bool
    hold: bool
    seconds_left: int | None  # only when waiting is all that it takes
    checks: list[CheckRow]
    observed: ObservedTime
    destinations: list[DestinationRow]
    destinations_left_out: int
    kills: list[KillRow]
    kill_count: int
    history: list[HistoryRow]


class ObstacleRow(TypedDict):
    """Something that keeps a developer from working in the cage."""

    text: str
    fix: str


class QuarantineRow(TypedDict):
    since: str
    who: str
    reason: str


class TeamSection(TypedDict):
    looked: str | None
    probed: str | None
    controls: dict[Control, JudgementData]
    drift: list[str]
    obstacles: list[ObstacleRow]
    gate: GateSection | None
    quarantine: QuarantineRow | None


class HostSection(TypedDict):
    name: str
    track: str
    silence: str | None
    teams: dict[str, TeamSection]


class Rollup(TypedDict):
    state: ControlState
    hosts: dict[ControlState, int]


class ExceptionRow(TypedDict):
    team: str
    kind: ExceptionKind
    what: str
    reason: str | None
    until: str
    days_left: int


class AttentionRow(TypedDict):
    kind: AttentionKind
    text: str
    fix: str
    team: str | None
    track: str | None
    controls: list[Control]
    hosts: list[str]


class NameUseRow(TypedDict):
    name: str
    port: int
    request: str
    status: NameStatus
    why: str
    calls: int
    hosts: int
    places: int
    last: str


class UnrecordedRow(TypedDict):
    start: str
    end: str
    reason: str


class NamesSection(TypedDict):
    """The names that one team asked for, on one cluster or on all of its workstations."""

    track: str
    cluster: str | None
    hosts: int
    heard: int
    through: str | None
    rows: list[NameUseRow]
    rows_left_out: int
    calls_left_out: int
    refused_calls: int
    egress_lines: list[str]
    unused: list[str]
    gaps: list[UnrecordedRow]


class OpenRisk(TypedDict):
    name: str
    text: str


class EnsMeasure(TypedDict):
    id: str
    title: str
    controls: list[str]
    also: str


class EnsSection(TypedDict):
    notice: str
    measures: list[EnsMeasure]


class FleetReport(TypedDict):
    format: int
    generated: str
    fleets: list[str]
    only: list[str]
    stale_after_seconds: int
    counts: dict[ControlState, int]
    attention: list[AttentionRow]
    teams: dict[str, dict[str, dict[Control, Rollup]]]  # by team, then by track
    hosts: list[HostSection]
    names: dict[str, list[NamesSection]]  # by team
    exceptions: list[ExceptionRow]
    open_risks: list[OpenRisk]
    ens: EnsSection
