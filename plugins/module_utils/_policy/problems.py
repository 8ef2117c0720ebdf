"""Faults in the inventory. They stop a run before anything changes."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass

from .._base.errors import CageError, Message
from .._base.words import counted


@dataclass(frozen=True)
class Problem:
    """A fault in the inventory."""

    team: str | None
    path: str
    what: str
    fix: str
    other_team: str | None = None  # the one that it collides with

    def __str__(self) -> str:
        team = f"team {self.team}: " if self.team else ""
        what = re.sub(r"(?<=://)[^/\s]*@", "(hidden)@", self.what)  # a URL pasted with its password
        return f"{team}{self.path}: {Message(what, self.fix)}."


class PolicyError(CageError):
    def __init__(self, problems: Iterable[object]) -> None:
        lines = list(dict.fromkeys(map(str, problems)))
        count = counted(len(lines), "error")
        super().__init__("\n".join([f"The policy has {count}:", *(f"- {line}" for line in lines)]))
