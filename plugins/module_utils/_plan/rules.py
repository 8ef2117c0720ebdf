"""What a change of each key of the schema means. tests/unit/test_plan.py fails for a key that has no rule here."""

from __future__ import annotations

import dataclasses
import datetime
import math
from collections.abc import Iterator
from typing import Any

from .._base import names
from .._jail.exposure import within
from .._policy.cluster import ISOLATIONS, STAGES, Caller
from .._policy.kinds import Section, keys_of
from .._policy.kubernetes import amount
from .differences import Direction, Listed, PlanRule, PolicyDifference, Ranked, Replaced, Risk, in_order, shown


def _switch(risk: Risk, *, opens: bool) -> Ranked:
    return Ranked(risk, lambda value: value == opens)


def _longer_closes(risk: Risk) -> Ranked:
    return Ranked(risk, lambda duration: -duration.seconds)


def _paths(added: Direction = "opens") -> Listed:
    return Listed("maps", added, lambda outer, inner: within(inner, outer))


def _dated(risk: Risk, *subject: str) -> Listed:
    """An entry stands for its subject, up to its last day. Its reason changes nothing."""

    def covers(one: Any, other: Any) -> bool:
        lasts = getattr(one, "until", datetime.date.max) >= getattr(other, "until", datetime.date.max)
        return lasts and all(_unordered(getattr(one, key)) == _unordered(getattr(other, key)) for key in subject)

    return Listed(risk, covers=covers)


def _unordered(value: Any) -> Any:
    return frozenset(value) if isinstance(value, tuple) else value


@dataclasses.dataclass(frozen=True)
class Named:
    """A list of records that go by one of their keys. One that comes or goes shows with all that it grants."""

    path: str
    by: str
    risk: Risk
    added: Direction

    def __call__(self, key: str, old: Any, new: Any) -> Iterator[PolicyDifference]:
        before, after = ({getattr(item, self.by): item for item in side} for side in (old, new))
        yield from Listed(self.risk, self.added)(key, list(before), list(after))
        for name in {**before, **after}:
            one = before.get(name) or after[name]
            defaults = {own: spec.finished_default for own, spec in keys_of(type(one)).items() if not spec.required}
            blank = dataclasses.replace(one, **defaults)
            found = compare(self.path, before.get(name, blank), after.get(name, blank), f"{key}[{name}]")
            is_in_both = name in before and name in after
            yield from (own for own in found if is_in_both or own.direction != "changes")


def _same_item(key: str, old: Any, new: Any) -> Iterator[PolicyDifference]:
    """For the key by which `Named` has paired two records."""
    return iter(())


def _lets_in(one: Caller, other: Caller) -> bool:
    ports = not one.ports or (
        other.ports and all(any(p.low in s and p.high in s for s in one.ports) for p in other.ports)
    )
    return bool(one.namespace == other.namespace and one.selector.items() <= other.selector.items() and ports)


def _after(key: str, old: Any, new: Any) -> Iterator[PolicyDifference]:
    if old != new:
        yield PolicyDifference("opens" if old else "closes", "waivers", key, shown(old), shown(new))


_HOSTS = Listed(
    "destinations", covers=lambda one, other: any(names.covers(p, other) for p in names.with_subdomains(one))
)
_MORE = Ranked("resources", lambda value: amount(str(value)))
_SETTING = Replaced("resources")
_PROJECTS, _AGENTS, _WORKLOADS = "workstation.projects", "workstation.other_agents", "cluster.workloads"
# A key with no rule of its own must be a record, whose keys have theirs.
RULES: dict[str, PlanRule] = {
    "learn_until": Ranked("learning", lambda day: day or datetime.date.min),
    "toolchains": Listed("maps"),
    "workstation.agents": Listed("destinations"),
    _AGENTS: Named(_AGENTS, "program", "commands", "changes"),
    f"{_AGENTS}.program": _same_item,
    f"{_AGENTS}.hosts": _HOSTS,
    **dict.fromkeys((f"{_AGENTS}.state", f"{_AGENTS}.settings", "workstation.ro_maps"), _paths()),
    "workstation.commands.allow": Listed("commands"),
    **dict.fromkeys(("workstation.commands.ask", "workstation.commands.deny"), Listed("commands", "closes")),
    _PROJECTS: Named(_PROJECTS, "path", "maps", "opens"),
    f"{_PROJECTS}.path": _same_item,
    f"{_PROJECTS}.command": Replaced("commands"),
    **dict.fromkeys((f"{_PROJECTS}.rw_maps", f"{_PROJECTS}.ro_maps"), _paths()),
    f"{_PROJECTS}.mask": _paths("closes"),
    f"{_PROJECTS}.lockdown": _switch("cage", opens=False),
    "workstation.env": Listed("variables"),
    "workstation.private_hosts": _HOSTS,
    "workstation.local_ports": Listed("destinations"),
    "workstation.publish_ports": Listed("ingress"),
    "workstation.launchers": _switch("cage", opens=False),
    "workstation.direct_launch": _switch("commands", opens=True),
    **dict.fromkeys(("workstation.devcontainer", "workstation.devcontainer_image"), _SETTING),
    "workstation.devcontainer_network": Replaced("destinations", "opens"),
    **dict.fromkeys(("cluster.namespace", "cluster.selector"), Replaced("cage", "opens")),  # observing starts anew
    "cluster.isolation": in_order("cage", ISOLATIONS[::-1]),
    **dict.fromkeys(("cluster.runtime_handler", "cluster.runtime_class"), Replaced("cage", "opens")),
    "cluster.token": _switch("tokens", opens=True),
    "cluster.token_audiences": Listed("tokens"),
    "cluster.ingress": Listed("ingress", covers=_lets_in),
    "cluster.adopt": _switch("cage", opens=True),
    "cluster.gateway": _switch("destinations", opens=False),
    **{f"cluster.quota.{name}": _MORE for name in ("pods", "cpu", "memory", "storage")},
    _WORKLOADS: Named(_WORKLOADS, "name", "resources", "changes"),
    f"{_WORKLOADS}.name": _same_item,
    **{
        f"{_WORKLOADS}.{key}": _SETTING
        for key in ("image", "kind", "schedule", "replicas", "timeout", "command", "args")
    },
    f"{_WORKLOADS}.env": Listed("variables", "changes"),
    f"{_WORKLOADS}.secret_env": Listed("credentials"),
    f"{_WORKLOADS}.pull_secrets": Listed("credentials", "changes"),
    f"{_WORKLOADS}.ports": Listed("ingress", "changes"),
    **{f"{_WORKLOADS}.{key}": Listed("resources") for key in ("labels", "annotations")},  # injectors go by them
    f"{_WORKLOADS}.pod": Replaced("credentials", "opens"),  # it may name any Secret or ServiceAccount
    f"{_WORKLOADS}.volumes": Listed("maps"),
    **{
        f"{_WORKLOADS}.resources.{name}": _SETTING
        for name in ("cpu", "memory", "cpu_request", "memory_request", "work", "tmp", "home")
    },
    "cluster.secret_paths": Listed("credentials", "closes"),
    "cluster.stage": in_order("stage", STAGES[::-1]),
    "cluster.on_violation": in_order("stage", ("kill", "deny")),
    "cluster.evidence.files": Listed("waivers"),  # whoever writes them writes the evidence
    "cluster.replace_policies": Listed("stage"),
    **{
        f"cluster.gate.{key}": _longer_closes("windows")
        for key in ("observe_for", "monitor_for", "quiet_for", "lookback")
    },
    "cluster.gate.fresh_for": Ranked("windows", lambda duration: duration.seconds),
    "cluster.gate.max_gap": Ranked("windows", lambda share: share.percent),
    "cluster.gate.approval": in_order("waivers", ("required", "none")),
    "cluster.gate.after": _after,
    "cluster.gate.expected": _dated("waivers", "cidr", "ports", "path"),
    "cluster.gate.waive": _dated("waivers", "check"),
    "cage_floor.min_isolation": in_order("floor", ISOLATIONS[::-1]),
    **dict.fromkeys(("cage_floor.min_observe_for", "cage_floor.min_monitor_for"), _longer_closes("floor")),
    "cage_floor.max_learn_for": Ranked("floor", lambda duration: duration.seconds if duration else math.inf),
    "cage_floor.require_gateway": _switch("floor", opens=False),
    **{f"cage_floor.forbid_{name}": Listed("floor", "closes") for name in ("grants", "destinations", "waivers")},
    "cage_floor.exceptions": _dated("floor", "team", "rule", "value"),
}


def compare(path: str, old: Section, new: Section, shown_as: str | None = None) -> Iterator[PolicyDifference]:
    for name in keys_of(type(new)):
        before, after, own, key = getattr(old, name), getattr(new, name), f"{path}.{name}", f"{shown_as or path}.{name}"
        if before != after:
            yield from RULES[own](key, before, after) if own in RULES else compare(own, before, after, key)
