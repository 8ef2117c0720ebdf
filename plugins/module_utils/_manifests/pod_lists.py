"""Hardening of a list of objects, in which some have pods and others may select those."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

from .._base.errors import CageError
from .._base.words import printable
from .objects import Object, dig, labels_of, matches
from .pod import pod_in


def is_list(item: Any) -> bool:
    return isinstance(item, list) or isinstance(dig(item, "items"), list)


def _objects(item: Any) -> Iterator[Any]:
    if not is_list(item):
        yield item
        return
    for one in item if isinstance(item, list) else item["items"]:
        yield from () if one is None else _objects(one)


def _title(item: Object) -> str:
    return printable(f"{item.get('kind')} {dig(item, 'metadata', 'name')}")


def _has_containers(value: Any) -> bool:
    if isinstance(value, dict):
        return isinstance(value.get("containers"), list) or any(map(_has_containers, value.values()))
    return isinstance(value, list) and any(map(_has_containers, value))


def _has_known_pod(item: Any) -> bool:
    return bool(pod_in(item) or dig(item, "containers"))


def passed_over(items: Any) -> list[str]:
    """A warning for each object that has pods in a place that isn't known."""
    unknown = (one for one in _objects(items) if isinstance(one, dict) and not _has_known_pod(one))
    fix = "pass each of its pod specs through the filter by itself"
    return [f"harden_pod left {_title(one)} unhardened. Fix: {fix}" for one in unknown if _has_containers(one)]


def check_services(items: Any, team_labels: dict[str, str]) -> None:
    """A Service that selects a label which the team's replaces would be left without pods."""
    pods = [labels_of(pod) for pod in map(pod_in, _objects(items)) if pod]
    for service in (one for one in _objects(items) if dig(one, "kind") == "Service"):
        selector = dig(service, "spec", "selector") or {}
        if any(matches(selector, own) and not matches(selector, {**own, **team_labels}) for own in pods):
            what = f"The {_title(service)} selects its pods by a label that the team's cluster.selector replaces"
            raise CageError(what, "select by another label")


def each(items: Any, harden: Callable[[Any], Object]) -> Any:
    """The same list, or `List`, with its pods hardened."""
    if isinstance(items, list):
        return [each(one, harden) for one in items if one is not None]
    if is_list(items):
        return {**items, "items": each(items["items"], harden)}
    return harden(items) if _has_known_pod(items) else items
