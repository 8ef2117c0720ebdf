"""A stopped call as modules return it, and as the webhook and the record get it."""

from __future__ import annotations

from typing import TypedDict


class KillDetails(TypedDict):
    time: float
    pod: str
    node: str
    binary: str
    policy: str
    destination: tuple[str, str, int] | None  # protocol, address, port
    path: str | None
    killed: bool  # or only refused
    rule: str
    allow: str | None  # the line of `egress` that would allow it
    text: str


class TeamsKill(KillDetails):
    team: str
