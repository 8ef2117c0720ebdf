"""The small parts of messages: lists, counts, and text that is safe to show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar, cast

Document = TypeVar("Document")


def printable(text: str) -> str:
    """Agents name files. Control characters in a name must not reach a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def all_printable(data: Document) -> Document:
    """A copy of nested lists and mappings, with each text in it made printable."""
    if isinstance(data, str):
        return cast(Document, printable(data))
    if isinstance(data, list):
        return cast(Document, list(map(all_printable, data)))
    if isinstance(data, dict):
        return cast(Document, {name: all_printable(value) for name, value in data.items()})
    return data


def some(names: Iterable[str], most: int = 3) -> str:
    listed = list(names)
    return ", ".join(listed[:most]) + (f" and {len(listed) - most} more" if len(listed) > most else "")


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count} {one if count == 1 else many or one + 's'}"


def inert(text: str) -> str:
    """For text that comes back as an extra variable, which Ansible reads as a template."""
    return re.sub(r"\{(?=[{%#])", "{ ", text)


def those(faults: Mapping[str, object]) -> list[str]:
    """The texts whose condition holds."""
    return [text for text, holds in faults.items() if holds]


def section(title: str, rows: Iterable[str], bullet: str = "- ", most: int = 40) -> list[str]:
    """The lines of a titled list, or none if it is empty."""
    lines = [f"  {bullet}{printable(row)}" for row in rows]
    if len(lines) > most:
        lines[most:] = [f"  and {len(lines) - most} more, in the task's result"]
    return ["", title, *lines] if lines else []
