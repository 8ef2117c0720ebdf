"""Whether a team's jails may run on this host."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from .._base.errors import CageError
from .launch.site import NO_TEAM
from .launch.store import get
from .launcher_policy import POLICIES

if TYPE_CHECKING:
    from .._base.quarantine import QuarantineOrder

FOLDER = f"{POLICIES}/quarantine"


def path_of(team: str) -> str:
    return f"{FOLDER}/{team}.json"


def order_for(team: str) -> QuarantineOrder | None:
    content = get(path_of(team))
    if content is None:
        return None
    from .._base.quarantine import QuarantineLog

    return QuarantineLog.from_text(content, path_of(team)).current


def teams_behind(team: str, users_teams: Iterable[str]) -> list[str]:
    """A jail that no team claims has grants of each of the user's teams."""
    return list(users_teams) if team == NO_TEAM else [team]


def refusal(teams: Iterable[str]) -> CageError | None:
    for team in teams:
        if order := order_for(team):
            return CageError(f"team {team} is {order}", "ask whoever runs the fleet when it will be released")
    return None
