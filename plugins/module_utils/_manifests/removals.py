"""Names what hardening took from an object, so that none of it goes in silence."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._base.words import printable
from .objects import dig


def _by_name(items: list[Any]) -> dict[str, Any] | None:
    is_named = all(isinstance(item, dict) and "name" in item for item in items)
    return {item["name"]: item for item in items} if is_named else None


def taken_away(before: Any, after: Any, path: str = "") -> Iterator[str]:
    """Each setting of `before` that `after` lacks or has changed. A variable's value is never quoted."""
    if before is None or before == after:
        return
    if isinstance(before, dict) and (after is None or isinstance(after, dict)):
        for name, value in before.items():
            yield from taken_away(value, (after or {}).get(name), f"{path}.{name}".lstrip("."))
    elif isinstance(before, list) and isinstance(after, list) and all(isinstance(item, dict) for item in before):
        old, new = _by_name(before), _by_name(after)
        pairs = (
            ((name, old[name], new.get(name)) for name in old)
            if old and new
            else zip(range(len(before)), before, after)
        )
        for step, one, other in pairs:
            yield from taken_away(one, other, f"{path}[{step}]")
    elif ".env[" in path:
        if not (isinstance(after, str) and after.startswith(str(before))):  # or it was only added to
            yield path
    elif before is not False or after is not None:
        yield f"{path}: {json.dumps(before, default=str)}"


def warning_for(before: Any, after: Any) -> str | None:
    taken = list(taken_away(before, after))
    if before.get("kind") == "SandboxTemplate" and "networkPolicyManagement" not in before["spec"]:
        taken.append("the template's own NetworkPolicy (its default opens the internet)")
    subject = " ".join(filter(None, (before.get("kind"), dig(before, "metadata", "name")))) or "the pod"
    return printable(f"harden_pod took from {subject}: {', '.join(taken)}") if taken else None
