"""From Ansible's values to plain ones."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from ..module_utils._base.errors import CageError
from ..module_utils._policy.kinds import AsTyped
from ..module_utils._policy.limits import DEEPEST, MOST_REPEATED
from ._source import Sources

_LISTS = (list, tuple, set)


class TooDeep(CageError):
    def __init__(self) -> None:
        super().__init__(
            f"the value is nested more than {DEEPEST} levels deep, or holds itself",
            "look for a YAML alias inside its own anchor, or a variable that uses itself",
        )


def children_of(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, _LISTS) else ()


def is_literal(value: Any) -> bool:
    """Whether it is the same for every host. A vaulted string is no `str`, and may hold a template."""
    if isinstance(value, (dict, *_LISTS)):
        return all(map(is_literal, children_of(value)))
    if isinstance(value, str):
        return "{" not in value and not value.startswith("#jinja2:")  # that line can choose other delimiters
    return value is None or isinstance(value, (int, float, datetime.date))


def require_modest(value: Any) -> None:
    """Aliases of aliases make a few lines stand for millions of values, and Ansible would template each of them."""
    sizes: dict[int, int] = {}
    written = 1

    def size_of(part: Any, depth: int) -> int:
        nonlocal written
        if depth > DEEPEST:
            raise TooDeep
        children = list(children_of(part))
        if children and id(part) not in sizes:
            written += len(children)
            sizes[id(part)] = sum(size_of(child, depth + 1) for child in children)
        return 1 + sizes.get(id(part), 0)

    repeated = size_of(value, 0) - written
    if repeated > MOST_REPEATED:
        raise CageError(
            f"YAML aliases repeat {repeated:,} values here, and {MOST_REPEATED:,} is the most",
            "look for aliases of anchors that hold aliases themselves",
        )


def _scalar(value: Any) -> Any:
    if value is None or isinstance(value, (bool, datetime.date)):
        return value
    for kind in (int, float):
        if isinstance(value, kind):
            return kind(value)
    return "".join(str(value))


def _as_typed(value: Any, spelling: str | None) -> Any:
    """True and false mean the same in any case. A list that a filter has rebuilt may not match its file."""
    if spelling is None or spelling.lower() == str(value).lower() or yaml.safe_load(spelling) != value:
        return value
    return AsTyped(spelling, value)


def native(value: Any, sources: Sources | None = None, depth: int = 0) -> Any:
    """Without Ansible's subclasses, and with vaulted strings decrypted.

    With `sources`, a word that YAML has turned into something else, such as `NO` or `0022`, is kept as it was typed.
    """

    def child(item: Any, holder: Any, step: int | str) -> Any:
        plain = native(item, sources, depth + 1)
        if not sources or not isinstance(item, (int, float, datetime.date)):
            return plain
        return _as_typed(plain, sources.spelling(holder, step) if isinstance(item, bool) else sources.spelling(item))

    if depth > DEEPEST:
        raise TooDeep
    if isinstance(value, Mapping):
        return {_scalar(name): child(item, name, "key") for name, item in value.items()}
    if isinstance(value, _LISTS):
        return [child(item, value, index) for index, item in enumerate(value)]
    return _scalar(value)
