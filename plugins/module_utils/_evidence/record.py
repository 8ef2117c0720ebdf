"""A team's evidence, as it is stored in the cluster."""

from __future__ import annotations

import ipaddress
import json
from dataclasses import asdict, dataclass, field

from .._base.layout import Maybe, require
from .._base.stored import Data, StoredFormat
from .._tetragon import observe
from .._tetragon.enforce import ENFORCE_PREFIX
from .._tetragon.rules import Rules
from .baseline import Baseline, destination_of
from .blind_spots import BlindCause, BlindSpot
from .cursors import NodeCursor, NodeTrace
from .events import Event
from .kills import LATEST, Kill, fitting, kill_in
from .migrations import from_format_1
from .timeline import Gap, GapCause, compact
from .twins import Twins

FORMAT = StoredFormat((from_format_1,))

_MOST_BLIND_SPOTS = 20
# Bytes of JSON. The agent chooses the words in a kill, and a ConfigMap holds 1 MiB.
_LATEST_KILLS, _BACKLOG, _WHOLE = 60_000, 150_000, 1_000_000
_GAP = {"start": float, "end": float, "node": str, "reason": str, "share": float, "cause": GapCause}
_TABLE = {str: {"count": int, "first": float, "last": float, "binaries": [str]}}
_CURSOR = {
    "offset": int,
    "read_at": Maybe(float),
    "restarts": Maybe(int),
    **dict.fromkeys(("file", "previous", "instance"), Maybe(str)),
    **dict.fromkeys(("running", "active", "unloaded", "unenforced"), Maybe(bool)),
    "counters": Maybe((float, float)),
    "twins": Maybe([(str, float, {str: int})]),
}
_KILL = {
    **dict.fromkeys(("pod", "node", "binary", "policy"), str),
    **dict.fromkeys(("killed", "sent"), bool),
    "time": float,
    "destination": Maybe((str, str, int)),
    "path": Maybe(str),
}
_LAYOUT = {
    **dict.fromkeys(("through", "last_post", "last_blind", "last_unenforced"), Maybe(float)),
    **dict.fromkeys(("kill_count", "skipped_lines", "kills_not_kept"), int),
    **{name: [_GAP] for name in ("gaps", "unread")},
    "namespace": str,
    "selector": {str: str},
    "baseline": {"destinations": dict, "paths": dict, "overflow": dict},
    "cursors": {str: _CURSOR},
    "kills": [_KILL],
    "backlog": [_KILL],
    "file_offsets": {str: int},
    "traces": {str: {"last_alive": float, "team_ran": float, "loading": bool}},
    "blind_spots": [{"cause": BlindCause, "subject": str, "last": float}],
}


def _require_undamaged(data: Data) -> None:
    require(data, _LAYOUT)
    require(data["baseline"], {str: _TABLE})
    for key in data["baseline"]["destinations"]:
        destination_of(key)
    for kill in (*data["kills"], *data["backlog"]):
        if kill["destination"]:
            ipaddress.ip_address(kill["destination"][1])


def _cursor_of(data: Data) -> NodeCursor:
    return NodeCursor(**{name: value for name, value in data.items() if value})


def _cursor_data(cursor: NodeCursor) -> Data:
    """Without what is empty, as a cluster may have thousands of nodes."""
    return {"offset": 0, **{name: value for name, value in vars(cursor).items() if value}}


@dataclass
class Evidence:
    namespace: str
    selector: dict[str, str]
    through: float | None = None  # everything up to this time has been read, or lies in a gap
    baseline: Baseline = field(default_factory=Baseline)
    gaps: list[Gap] = field(default_factory=list)
    unread: list[Gap] = field(default_factory=list)  # nodes that didn't answer last time, and may yet
    cursors: dict[str, NodeCursor] = field(default_factory=dict)  # by node
    file_offsets: dict[str, int] = field(default_factory=dict)  # how far each saved file was read
    traces: dict[str, NodeTrace] = field(default_factory=dict)  # by node, from saved files
    last_post: float | None = None  # of the observing policy
    last_blind: float | None = None  # when a pod last ran where the sensor can't see
    last_unenforced: float | None = None  # when the enforcing policy was last missing where its pods ran
    kills: list[Kill] = field(default_factory=list)  # the latest
    backlog: list[Kill] = field(default_factory=list)  # earlier ones that were not sent yet
    kills_not_kept: int = 0  # unsent too, and beyond what the backlog can store
    kill_count: int = 0
    skipped_lines: int = 0
    blind_spots: dict[BlindSpot, float] = field(default_factory=dict)  # when each last held

    def note_blind_spot(self, spot: BlindSpot, time: float) -> None:
        """Some of the team's work up to this time may be missing, so the gate asks for a whole window after it."""
        spots = {**self.blind_spots, spot: max(time, self.blind_spots.get(spot, time))}
        self.blind_spots = dict(sorted(spots.items(), key=lambda item: item[1])[-_MOST_BLIND_SPOTS:])

    def is_about(self, event: Event) -> bool:
        return event.namespace == self.namespace and event.is_selected_by(self.selector)

    def fold(self, event: Event, twins: Twins, rules: Rules | None, *, acting: bool = True) -> None:
        """`acting` is false where the policy was switched to monitor mode: its events still say Sigkill."""
        if twins.is_new(event):
            self.baseline.add(event, rules)
        if event.policy == observe.NAME:
            if event.time > (self.last_post or 0):
                self.last_post = event.time
        elif event.policy.startswith(ENFORCE_PREFIX) and acting and (kill := kill_in(event)):
            self._note_kill(kill)

    def _note_kill(self, kill: Kill) -> None:
        self.kills.append(kill)
        self.backlog += (older for older in self.kills[:-LATEST] if not older["sent"])
        del self.kills[:-LATEST]
        self.kill_count += 1

    def to_data(self) -> Data:
        latest = fitting(self.kills[::-1], _LATEST_KILLS)[::-1]
        data = {
            **vars(self),
            "baseline": self.baseline.to_data(),
            "gaps": [asdict(gap) for gap in compact(self.gaps)],
            "unread": [asdict(gap) for gap in compact(self.unread)],
            "cursors": {node: _cursor_data(cursor) for node, cursor in self.cursors.items()},
            "traces": {node: asdict(trace) for node, trace in self.traces.items()},
            "blind_spots": [{**asdict(spot), "last": last} for spot, last in self.blind_spots.items()],
            "kills": latest,
            "backlog": [],
        }
        older = [*self.backlog, *(kill for kill in self.kills[: len(self.kills) - len(latest)] if not kill["sent"])]
        # The oldest show how it began.
        backlog = fitting(older, min(_BACKLOG, _WHOLE - len(json.dumps(data)))) if older else []
        return {**data, "backlog": backlog, "kills_not_kept": self.kills_not_kept + len(older) - len(backlog)}

    @classmethod
    def from_data(cls, data: Data) -> Evidence:
        _require_undamaged(data)
        typed = {
            "baseline": Baseline(data["baseline"]),
            "gaps": [Gap(**gap) for gap in data["gaps"]],
            "unread": [Gap(**gap) for gap in data["unread"]],
            "cursors": {node: _cursor_of(cursor) for node, cursor in data["cursors"].items()},
            "traces": {node: NodeTrace(**trace) for node, trace in data["traces"].items()},
            "blind_spots": {BlindSpot(spot["cause"], spot["subject"]): spot["last"] for spot in data["blind_spots"]},
        }
        return cls(**{**data, **typed})
