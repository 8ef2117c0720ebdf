"""One team's events that no receiver has taken yet, and what is needed to tell the next ones from the last. Pure."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from .._base.layout import require
from .._base.stored import Data, StoredFormat
from .._base.tally import Tally
from .._controls.trials import Control, Judgement
from . import ocsf
from .ocsf import EventSource, OcsfEvent, id_of

FORMAT = StoredFormat()
LARGEST = 800_000  # bytes, packed; a ConfigMap holds 1 MiB
_LAYOUT = {"waiting": str, "known": [str], "states": {str: str}, "judged_at": float, "counts": {str: int}}
_MOST_COUNTS = 5000
_NO_ROOM = "no receiver took them, and there was no room to keep them"


def _packed(events: list[OcsfEvent]) -> str:
    return base64.b64encode(zlib.compress(json.dumps(events).encode())).decode()


def _loss_of(events: list[OcsfEvent], source: EventSource) -> OcsfEvent:
    """One of them may stand for an earlier loss, or for several refusals."""
    start, end = min(event.get("start_time") or event["time"] for event in events), max(e["time"] for e in events)
    return source.loss(_NO_ROOM, start / 1000, end / 1000, sum(event.get("count", 1) for event in events))


@dataclass
class Outbox:
    waiting: list[OcsfEvent] = field(default_factory=list)
    known: list[str] = field(default_factory=list)  # the ids of the events that `add_standing` has had
    states: dict[str, str] = field(default_factory=dict)  # of the controls
    judged_at: float = 0
    counts: dict[str, int] = field(default_factory=dict)  # of each refusal in a workstation's record

    def add(self, events: Iterable[OcsfEvent]) -> None:
        self.waiting = list({id_of(event): event for event in (*self.waiting, *events)}.values())

    def add_standing(self, events: Iterable[OcsfEvent]) -> None:
        """For all that a stored history holds, which each collection reads again."""
        by_id, known = {id_of(event): event for event in events}, set(self.known)
        self.add(event for uid, event in by_id.items() if uid not in known)
        # Those that are gone are remembered for a while, as their source may only have been out of reach.
        gone = [uid for uid in self.known if uid not in by_id]
        self.known = [*gone[-500:], *by_id]

    def add_states(self, source: EventSource, controls: Mapping[Control, Judgement], at: float) -> None:
        if at <= self.judged_at:
            return
        changed = {name: own for name, own in controls.items() if self.states.get(name) != own.state}
        self.add(
            source.control(name, self.states.get(name), own.state, own.reason, at) for name, own in changed.items()
        )
        self.states.update((name, own.state) for name, own in changed.items())
        self.judged_at = at

    def add_refusals(self, source: EventSource, tally: Tally) -> None:
        """A workstation's record has counts, so a name's refusals since the last collection are one event."""
        counts = {"": max(tally.left_out, self.counts.get("", 0))}
        for call, use in (row for row in tally.rows.items() if ocsf.is_refusal(row[0])):
            key = " ".join(map(str, (*call, round(use.first))))
            counts[key] = max(use.count, self.counts.get(key, 0))  # an older copy of the record may come later
            if (more := use.count - self.counts.get(key, 0)) > 0:
                self.add([source.refusal(call, [round(use.first), use.count], use.last, use.places, more)])
        if (more := tally.left_out - self.counts.get("", 0)) > 0:
            now = tally.through or 0
            self.add([source.loss("the host's record of names was full", now, now, more)])
        self.counts = dict(list({**self.counts, **counts}.items())[-_MOST_COUNTS:])

    def fit(self, source: EventSource) -> None:
        """The oldest are kept, as they show how it began. One event stands for the rest."""
        every, count = self.waiting, len(self.waiting)
        while (size := len(_packed(self.waiting))) > LARGEST:
            count = int(count * 0.95 * LARGEST / size)
            self.waiting = [*every[:count], _loss_of(every[count:], source)]

    def to_data(self) -> Data:
        return {**vars(self), "waiting": _packed(self.waiting)}

    @classmethod
    def from_data(cls, data: Data) -> Outbox:
        require(data, _LAYOUT)
        try:
            waiting = json.loads(zlib.decompress(base64.b64decode(data["waiting"])))
        except zlib.error:
            raise ValueError("not packed events") from None
        require(waiting, [{"time": int, "metadata": {"uid": str}}])
        return cls(waiting, data["known"], data["states"], data["judged_at"], data["counts"])
