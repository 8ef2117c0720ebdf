"""Why some of a team's work may be missing from its evidence, where no one can say how much."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from .._base.errors import Message

BlindCause = Literal["unreadable", "without_pod", "cut_short", "settings", "quarantine"]

_MESSAGES: dict[BlindCause, Message] = {
    "unreadable": Message(
        "{} has lines that can't be read", "keep only Tetragon's events there, in a form that docs/events.md lists"
    ),
    "without_pod": Message(
        "{} has events of the collection's policies that name no pod", "turn on Tetragon's runtime hooks"
    ),
    "cut_short": Message("{} is an archive that breaks off", "replace it with a whole copy, or take it away"),
    "settings": Message("{}", "give Tetragon the values of docs/tetragon-values.yml"),
    "quarantine": Message("{} was in quarantine", "let the team work for a whole window"),
}


@dataclass(frozen=True)
class BlindSpot:
    cause: BlindCause
    subject: str  # a file, a node's export, or what is wrong with Tetragon's settings

    @property
    def message(self) -> Message:
        template = _MESSAGES[self.cause]
        return Message(template.what.format(self.subject), template.fix)

    def __str__(self) -> str:
        return self.message.what
