"""A team's stage on one cluster, as it is stored there. The TracingPolicies follow from this alone."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field, replace

from .._base.layout import Maybe, require
from .._base.stored import Data, StoredFormat
from .._manifests.objects import Object, Owner
from .._policy.cluster import Stage
from .._tetragon import enforce
from .._tetragon.rules import Rules
from .history import HistoryEntry

FORMAT = StoredFormat()
_MOST_HISTORY = 100
_ALLOW = {"name": str, "networks": [str], "anywhere": bool, "tcp": [(int, int)], "udp": [(int, int)]}
_RULE_SET = {
    "namespace": str,
    "selector": {str: str},
    "allows": [_ALLOW],
    "secrets": [str],
    "guards_token": bool,
    "kills": bool,
}
_LAYOUT = {
    **dict.fromkeys(("monitored", "enforced"), Maybe(_RULE_SET)),
    **dict.fromkeys(("observed_since", "monitored_since", "enforced_since"), Maybe(float)),
    **dict.fromkeys(("override", "hold"), bool),
    "candidate": _RULE_SET,
    "paths_since": {str: float},
    "files": [str],
    "lookback": float,
    "intent": Maybe({"policies": [str], "at": float}),
    "history": list,
}


@dataclass(frozen=True)
class Intent:
    """A change that a run has begun and not finished. Other runs leave its policies alone."""

    policies: list[str]
    at: float


@dataclass(frozen=True)
class State:
    """At enforce, `monitored` holds an edit that is waiting at the gate."""

    candidate: Rules  # what the inventory asked for last
    observed_since: float | None = None  # None while the team is removed
    paths_since: dict[str, float] = field(default_factory=dict)  # each watched prefix
    monitored: Rules | None = None
    monitored_since: float | None = None
    enforced: Rules | None = None
    enforced_since: float | None = None
    override: bool = True  # whether the enforcing policy refuses calls, and doesn't only kill
    hold: bool = False  # after a rollback, until the next promote
    files: list[str] = field(default_factory=list)  # so that collecting needs no valid inventory
    lookback: int = 0
    intent: Intent | None = None
    history: list[HistoryEntry] = field(default_factory=list)

    @property
    def stage(self) -> Stage:
        if self.enforced:
            return "enforce"
        return "monitor" if self.monitored else "observe"

    def policies(self, owner: Owner) -> list[Object]:
        """Those beyond the observing one."""
        monitoring = [enforce.render(owner, self.monitored, "monitor")] if self.monitored else []
        enforcing = [enforce.render(owner, self.enforced, "enforce", override=self.override)] if self.enforced else []
        return monitoring + enforcing

    def has_rules_of(self, other: State) -> bool:
        """Whether both monitor the same and enforce the same."""
        return (self.monitored, self.enforced) == (other.monitored, other.enforced)

    def with_entry(self, entry: HistoryEntry) -> State:
        return replace(self, history=[*self.history, entry])

    def to_data(self) -> Data:
        return {
            "stage": self.stage,
            **vars(self),
            "candidate": self.candidate.to_data(),
            "monitored": self.monitored and self.monitored.to_data(),
            "enforced": self.enforced and self.enforced.to_data(),
            "intent": self.intent and asdict(self.intent),
            "history": [entry.to_data() for entry in self.history[-_MOST_HISTORY:]],
        }

    @classmethod
    def from_data(cls, data: Data) -> State:
        require(data, _LAYOUT)
        fields = {
            **data,
            "candidate": Rules.from_data(data["candidate"]),
            "monitored": data["monitored"] and Rules.from_data(data["monitored"]),
            "enforced": data["enforced"] and Rules.from_data(data["enforced"]),
            "intent": data.get("intent") and Intent(**data["intent"]),
            "history": [HistoryEntry.from_data(entry) for entry in data["history"]],
        }
        fields.pop("stage", None)  # stored for people; it follows from the rules
        state = cls(**fields)
        if state.enforced and not (state.enforced.kills or state.override):
            raise ValueError("the policy would neither refuse nor kill")
        return state
