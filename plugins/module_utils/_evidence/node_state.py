"""What a node's sensor says of itself."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._base.errors import Message
from .._tetragon.enforce import ENFORCE_PREFIX

JOINING = 300  # seconds that a new node may take to start its sensor


class ExportFile(NamedTuple):
    identity: str  # from its first line, which rotation doesn't change
    size: int


@dataclass
class NodeState:
    """With `error`, it said nothing."""

    name: str
    created: float
    error: Message | None = None
    unasked: bool = False  # the question didn't get through: its sensor may well be at work
    skew: float = 0  # its clock less the controller's
    instance: str = ""  # changes when the sensor restarts
    started: float = 0
    restarts: int = 0  # of the sensor's container, in its present pod
    files: list[ExportFile] = field(default_factory=list)  # oldest first
    has_lzop: bool = False  # and so can pack them
    policies: dict[tuple[str, str], dict[str, Any]] = field(default_factory=dict)  # by namespace and name
    counters: tuple[float, float] | None = None  # events lost and received

    @property
    def is_down(self) -> bool:
        return bool(self.error) and not self.unasked and not self.instance

    @property
    def identities(self) -> list[str]:
        return [file.identity for file in self.files]

    def id_of(self, namespace: str, name: str) -> str | None:
        return self.policies.get((namespace, name), {}).get("id")

    def in_monitor_mode(self, namespace: str) -> set[str]:
        """The policies that stop nothing here, though their events may still say Sigkill."""
        monitoring = (key for key, policy in self.policies.items() if policy.get("mode") == "TP_MODE_MONITOR")
        return {name for where, name in monitoring if where == namespace}

    def fault(self, namespace: str, name: str) -> str | None:
        """Why a policy isn't known to be at work here."""
        found = self.policies.get((namespace, name))
        if self.error or not found:
            return self.error.what if self.error else f"{name} is not loaded"
        if found.get("state") != "TP_STATE_ENABLED":
            state = str(found.get("state", "unknown")).removeprefix("TP_STATE_").lower()
            return f"{name} is in the state {state}" + (f" ({found['error']})" if found.get("error") else "")
        switched = name.startswith(ENFORCE_PREFIX) and found.get("mode") == "TP_MODE_MONITOR"
        return f"{name} was switched to monitor mode" if switched else None
