"""Checks stored JSON as it is read, so that damage is named there and doesn't surface later, or open the gate."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, get_args, get_origin


@dataclass(frozen=True)
class Maybe:
    """Null, or left out."""

    layout: Any


def fits(value: Any, layout: Any) -> bool:
    """A layout is a type, `[each item]`, `(each, place)`, `{str: each value}` or `{"key": its value}`.

    A Literal stands for one of its values.
    """
    if get_origin(layout) is Literal:
        return value in get_args(layout)
    if layout is float:
        return type(value) in (int, float) and abs(value) < 1e16  # not NaN, and it can be shown as a date
    if isinstance(layout, type):
        return type(value) is layout
    if isinstance(layout, Maybe):
        return value is None or fits(value, layout.layout)
    if isinstance(layout, list):
        return isinstance(value, list) and all(fits(item, layout[0]) for item in value)
    if isinstance(layout, tuple):
        return isinstance(value, list) and len(value) == len(layout) and all(map(fits, value, layout))
    return isinstance(value, dict) and _mapping_fits(value, layout)


def _mapping_fits(value: dict[str, Any], layout: Any) -> bool:
    if str in layout:
        return all(fits(item, layout[str]) for item in value.values())
    return all(fits(value.get(name), inner) for name, inner in layout.items())


def require(value: Any, layout: Any) -> None:
    if not fits(value, layout):
        raise ValueError("not laid out as it was stored")
