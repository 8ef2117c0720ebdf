"""What is kept of each team, in ConfigMaps: an AWX job keeps no files. A write names the version read."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from ..._base.errors import CageError
from ..._base.stored import Data, StoredFormat
from ..._controls.records import FINDINGS_FORMAT, Findings
from ..._evidence.record import FORMAT as EVIDENCE_FORMAT
from ..._evidence.record import Evidence
from ..._gate.state import FORMAT as STATE_FORMAT
from ..._gate.state import State
from ..._gateway.log import FORMAT as NAMES_FORMAT
from ..._gateway.log import GatewayRecord
from ..._kube.api import Api, ApiError
from ..._manifests.objects import (
    CONFIG_MAP,
    FLEET,
    NAMESPACE,
    PREFIX,
    TEAM,
    Object,
    Owner,
    dig,
    digest,
    labels_of,
    matches,
    name_of,
)
from ..._record.outbox import FORMAT as OUTBOX_FORMAT
from ..._record.outbox import Outbox

HOME = "agentcage"
_PART = PREFIX + "part"
PartName = Literal["state", "evidence", "probes", "names", "events"]
T = TypeVar("T", State, Evidence, Findings, GatewayRecord, Outbox)


class Overtaken(CageError):
    """Another run wrote this part of a team's ConfigMaps first."""

    def __init__(self, part: PartName) -> None:
        super().__init__(f"another run changed its {part} meanwhile", "let that run end, and run this playbook again")


@dataclass(frozen=True)
class Part(Generic[T]):
    """One of a team's ConfigMaps."""

    name: PartName
    format: StoredFormat
    parse: Callable[[Data], T]


@dataclass
class Stored(Generic[T]):
    """One ConfigMap as it was last read or written. Only its own team's thread uses it."""

    team: str
    live: Object | None
    part: Part[T]

    def read(self) -> T | None:
        if self.live is None:
            return None
        where = f"the ConfigMap {HOME}/{self.live['metadata']['name']}"
        try:
            version = int(self.live["data"]["format"])
            self.part.format.require_known(version, where)  # a newer one need not be JSON
            return self.part.parse(self.part.format.upgrade(json.loads(self.live["data"]["json"]), version, where))
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            raise CageError(f"{where} is damaged", "restore it, or delete it to start again from observing") from None


def make_home(api: Api) -> None:
    try:  # fleets share it, so it bears no fleet's label
        api.request("POST", NAMESPACE.path(), {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": HOME}})
    except ApiError as error:
        if error.status != 409:
            raise


class Store(Generic[T]):
    """Keeps nothing of what it reads, so threads can share it."""

    def __init__(self, api: Api, fleet: str, part: Part[T], *, check_mode: bool) -> None:
        self.api, self.fleet, self.check_mode = api, fleet, check_mode
        self.part: Part[T] = part

    def _name(self, team: str) -> str:
        return f"{self.part.name}-{team.lower().replace('_', '-')}-{digest([self.fleet, team])[:8]}"

    def get(self, team: str) -> Stored[T]:
        return Stored(team, self.api.find(CONFIG_MAP.path(HOME, self._name(team))), self.part)

    def all(self) -> dict[str, Stored[T]]:
        listed = self.api.list(CONFIG_MAP, HOME, labels=f"{FLEET}={self.fleet},{_PART}={self.part.name}")
        found = ((labels_of(item).get(TEAM, ""), item) for item in listed)
        # A copy that someone keeps under another name bears the same labels.
        return {team: Stored(team, item, self.part) for team, item in found if name_of(item) == self._name(team)}

    def blank(self, team: str) -> Stored[T]:
        return Stored(team, None, self.part)

    def _create(self, item: Object) -> Object:
        try:
            return self.api.request("POST", CONFIG_MAP.path(HOME), item)
        except ApiError as error:
            if error.status != 404:
                raise
        make_home(self.api)
        return self.api.request("POST", CONFIG_MAP.path(HOME), item)

    def save(self, stored: Stored[T], value: T) -> None:
        data = {"format": str(self.part.format.version), "json": json.dumps(value.to_data(), separators=(",", ":"))}
        item = Owner(self.fleet, stored.team).make(CONFIG_MAP, self._name(stored.team), HOME, data=data)
        item["metadata"]["labels"][_PART] = self.part.name
        labelled = matches(labels_of(item), labels_of(stored.live or {}))
        if self.check_mode or (labelled and data == dig(stored.live, "data")):
            return
        try:
            if stored.live:
                item["metadata"]["resourceVersion"] = stored.live["metadata"]["resourceVersion"]
                stored.live = self.api.request("PUT", CONFIG_MAP.path(HOME, self._name(stored.team)), item)
            else:
                stored.live = self._create(item)
        except ApiError as error:
            if error.status != 409 and not (error.status == 404 and stored.live):
                raise
            current = self.get(stored.team).live
            if dig(current, "data") == data:  # this run's own write, whose answer was lost
                stored.live = current
            elif dig(current, "data") == dig(stored.live, "data"):  # nothing that counts has changed
                stored.live = current
                self.save(stored, value)
            else:
                raise Overtaken(self.part.name) from None


def states(api: Api, fleet: str, *, check_mode: bool) -> Store[State]:
    return Store(api, fleet, Part("state", STATE_FORMAT, State.from_data), check_mode=check_mode)


def evidence(api: Api, fleet: str, *, check_mode: bool) -> Store[Evidence]:
    return Store(api, fleet, Part("evidence", EVIDENCE_FORMAT, Evidence.from_data), check_mode=check_mode)


def probes(api: Api, fleet: str, *, check_mode: bool) -> Store[Findings]:
    return Store(api, fleet, Part("probes", FINDINGS_FORMAT, Findings.from_data), check_mode=check_mode)


def names(api: Api, fleet: str, *, check_mode: bool) -> Store[GatewayRecord]:
    return Store(api, fleet, Part("names", NAMES_FORMAT, GatewayRecord.from_data), check_mode=check_mode)


def events(api: Api, fleet: str, *, check_mode: bool) -> Store[Outbox]:
    return Store(api, fleet, Part("events", OUTBOX_FORMAT, Outbox.from_data), check_mode=check_mode)
