"""Prints docs/policy-reference.md from the schema."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ansible_collections.agentcage.fleet.plugins.module_utils._policy import facts, floor, proxy, team, workstation
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.kinds import Kind, ListOf, PolicyKey, Record

INTRO = """# Policy reference

Generated from the schema by `make docs`. [Writing a policy](policy.md) explains the layers and the floor.
A default applies when no layer has the key. A list marked "always" is there in any case, and layers add to it.
"""


def _default(spec: PolicyKey) -> str:
    if spec.required:
        return "required"
    value = spec.base or spec.default
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value).replace('"', "")
    return f"always `{text}`" if spec.base else f"`{text}`"


def _tables(path: str, kind: Kind) -> Iterator[str]:
    if isinstance(kind, ListOf):
        yield from _tables(f"{path}[]", kind.item)
    elif isinstance(kind, Record):
        yield from (f"## `{path}`", "", "| Key | Type | Default | Meaning |", "|---|---|---|---|")
        for name, spec in kind.keys.items():
            yield f"| `{name}` | {spec.kind.label.replace(' | ', ', ')} | {_default(spec)} | {spec.doc} |"
        yield ""
        for name, spec in kind.keys.items():
            yield from _tables(name if path.startswith("cage_team") else f"{path}.{name}", spec.kind)


def page() -> str:
    roots = {
        "cage_team_<name>": team.TEAM,
        "cage_users": workstation.USERS,
        "cage_floor": floor.FLOOR,
        "cage_cluster_facts": facts.FACTS,
        "cage_upstream_proxy": proxy.UPSTREAM_PROXY,
    }
    return "\n".join([INTRO, *(line for path, kind in roots.items() for line in _tables(path, kind))])


if __name__ == "__main__":
    print(page(), end="")
