"""The collection's events in OCSF 1.3.0. Each has an id that follows from what happened, and so is stable."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any, Literal

from .._base.quarantine import QuarantineOrder
from .._base.tally import Call
from .._base.words import counted
from .kills import KillDetails

OcsfEvent = dict[str, Any]
EventCode = Literal["kill", "refusal", "stage", "waiver", "quarantine", "release", "control", "loss"]
VERSION = "1.3.0"
_COMPLIANCE, _DETECTION, _MANAGEMENT = 2003, 2004, 3004
_CREATE, _UPDATE, _SUSPEND, _RESUME = 1, 3, 12, 13
_INFORMATIONAL, _LOW, _MEDIUM, _HIGH = 1, 2, 3, 4
_COMPLIANCE_STATUS = {"verified": 1, "configured": 2, "failed": 3, "unknown": 0, "not_applicable": 99}
_STOPPED = {
    "refused": "the policy doesn't list it",
    "inward": "it leads to a private address",
    "unreachable": "no connection came about, as when a name leads to a private address",
    "mismatch": "the connection was used for another name",
    "ruled_out": "no rule allows that request",
    "no_push": "the team may not push there",
}


def id_of(event: OcsfEvent) -> str:
    return str(event["metadata"]["uid"])


def is_refusal(call: Call) -> bool:
    return call.verdict in _STOPPED


@dataclass(frozen=True)
class EventSource:
    """One team on one host or cluster."""

    fleet: str
    host: str
    track: str
    team: str

    def _event(
        self, code: EventCode, kind: tuple[int, int], identity: object, at: float, severity: int, message: str
    ) -> OcsfEvent:
        """`kind` is the class and the activity."""
        uid = hashlib.sha256(json.dumps([vars(self), code, identity], sort_keys=True).encode()).hexdigest()[:32]
        product = {"name": "agentcage.fleet", "vendor_name": "agentcage"}
        return {
            "time": round(at * 1000),
            "message": message,
            "severity_id": severity,
            "category_uid": kind[0] // 1000,
            "class_uid": kind[0],
            "activity_id": kind[1],
            "type_uid": kind[0] * 100 + kind[1],
            "metadata": {"version": VERSION, "uid": uid, "event_code": code, "product": product},
            "unmapped": dict(vars(self)),
        }

    def _finding(self, event: OcsfEvent, title: str, **more: Any) -> OcsfEvent:
        return {**event, "finding_info": {"uid": id_of(event), "title": title}, **more}

    def _managed(self, event: OcsfEvent, details: Mapping[str, object]) -> OcsfEvent:
        known = {name: value for name, value in details.items() if value is not None}
        return {**event, "entity": {"name": self.team, "type": "Team", "data": known}}

    def kill(self, details: KillDetails) -> OcsfEvent:
        identity = list(itemgetter("time", "node", "pod", "binary", "destination", "path")(details))
        code: EventCode = "kill" if details["killed"] else "refusal"
        event = self._event(code, (_DETECTION, _CREATE), identity, details["time"], _HIGH, details["text"])
        data = {name: value for name, value in details.items() if name not in ("time", "text") and value is not None}
        return self._finding(event, "Tetragon stopped a call", evidences=[{"data": data}])

    def refusal(self, call: Call, identity: object, at: float, places: list[str], count: int = 1) -> OcsfEvent:
        what = f"{call.name}:{call.port} {call.request}".strip()
        message = f"{what} was refused {counted(count, 'time')}: {_STOPPED[call.verdict]}"
        event = self._event("refusal", (_DETECTION, _CREATE), [call, identity], at, _MEDIUM, message)
        evidence = {"data": {**call._asdict(), "places": places}}
        return self._finding(event, "A name was refused", count=count, evidences=[evidence])

    def stage(self, entry: Mapping[str, Any]) -> OcsfEvent:
        """`entry` is one of the gate's history, as it is stored."""
        message = f"the team is at {entry['stage']} ({entry['what']})"
        event = self._event("stage", (_MANAGEMENT, _UPDATE), entry, entry["at"], _INFORMATIONAL, message)
        return self._managed(event, entry)

    def waiver(self, message: str, at: float, details: Mapping[str, object]) -> OcsfEvent:
        return self._managed(self._event("waiver", (_MANAGEMENT, _UPDATE), details, at, _MEDIUM, message), details)

    def quarantine(self, order: QuarantineOrder) -> OcsfEvent:
        code: EventCode = "quarantine" if order.is_on else "release"
        kind, severity = ((_MANAGEMENT, _SUSPEND), _HIGH) if order.is_on else ((_MANAGEMENT, _RESUME), _MEDIUM)
        event = self._event(code, kind, order.at, order.at, severity, f"the team is {order}")
        return self._managed(event, {"who": order.who, "reason": order.reason})

    def control(self, name: str, before: str | None, state: str, reason: str, at: float) -> OcsfEvent:
        message = f"{name} is {state}" + (f", and was {before}" if before else "") + f": {reason}"
        severity = {"failed": _HIGH, "unknown": _LOW}.get(state, _INFORMATIONAL)
        event = self._event("control", (_COMPLIANCE, 2 if before else _CREATE), [name, at], at, severity, message)
        status = {"status": state, "status_id": _COMPLIANCE_STATUS[state]}
        return self._finding(
            event, f"{name} is {state}", compliance={"standards": ["agentcage"], "control": name, **status}
        )

    def loss(self, why: str, start: float, end: float, count: int | None = None) -> OcsfEvent:
        """`count` is None where no one can say how many."""
        message = (
            f"{'events may be missing' if count is None else counted(count, 'event is', 'events are') + ' lost'}: {why}"
        )
        event = self._event("loss", (_DETECTION, _CREATE), [why, start, end, count], end, _HIGH, message)
        span = {"start_time": round(start * 1000), "end_time": round(end * 1000)}
        return self._finding(event, "The record is incomplete", **span, **({"count": count} if count else {}))
