"""One way in which two policies differ, and the kinds of rule that find such differences."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol, get_args

from .._policy.kinds import plain

Direction = Literal["opens", "closes", "changes"]
# The riskiest first.
Risk = Literal[
    "cage",
    "destinations",
    "maps",
    "variables",
    "tokens",
    "ingress",
    "credentials",
    "waivers",
    "learning",
    "windows",
    "stage",
    "floor",
    "commands",
    "resources",
]
DIRECTIONS: tuple[Direction, ...] = get_args(Direction)
RISKS: tuple[Risk, ...] = get_args(Risk)


class PolicyDifference(NamedTuple):
    direction: Direction
    risk: Risk
    key: str
    before: str | None  # None if it wasn't there
    after: str | None


class PlanRule(Protocol):
    def __call__(self, key: str, old: Any, new: Any, /) -> Iterable[PolicyDifference]: ...


def shown(value: Any) -> str | None:
    def flow(item: Any) -> str:
        if isinstance(item, dict):
            return "{" + ", ".join(f"{name}: {flow(own)}" for name, own in item.items() if own not in ([], {})) + "}"
        if isinstance(item, list):
            return f"[{', '.join(map(flow, item))}]"
        return str(item).lower() if isinstance(item, bool) else str(item)

    return None if value is None else flow(plain(value))


def _items(value: Any) -> list[Any]:
    return [{name: own} for name, own in value.items()] if isinstance(value, Mapping) else list(value or ())


@dataclass(frozen=True)
class Listed:
    """A list whose order means nothing. `covers` says whether one item makes another needless."""

    risk: Risk
    added: Direction = "opens"
    covers: Callable[[Any, Any], bool] = lambda one, other: bool(one == other)

    def __call__(self, key: str, old: Any, new: Any) -> Iterator[PolicyDifference]:
        removed: Direction = "changes" if self.added == "changes" else "closes" if self.added == "opens" else "opens"
        before, after = _items(old), _items(new)
        for item in (item for item in after if not any(self.covers(own, item) for own in before)):
            yield PolicyDifference(self.added, self.risk, key, None, shown(item))
        for item in (item for item in before if not any(self.covers(own, item) for own in after)):
            yield PolicyDifference(removed, self.risk, key, shown(item), None)


@dataclass(frozen=True)
class Ranked:
    """A single value. The higher its `openness`, the more an agent may do."""

    risk: Risk
    openness: Callable[[Any], Any]

    def __call__(self, key: str, old: Any, new: Any) -> Iterator[PolicyDifference]:
        before, after = self.openness(old), self.openness(new)
        if before != after:
            yield PolicyDifference("opens" if after > before else "closes", self.risk, key, shown(old), shown(new))


def in_order(risk: Risk, tightest_first: Sequence[Any]) -> Ranked:
    return Ranked(risk, tightest_first.index)


@dataclass(frozen=True)
class Replaced:
    """A value that has no order. If another one may open something, it counts as opening."""

    risk: Risk
    direction: Direction = "changes"

    def __call__(self, key: str, old: Any, new: Any) -> Iterator[PolicyDifference]:
        if old != new:
            yield PolicyDifference(self.direction, self.risk, key, shown(old), shown(new))
