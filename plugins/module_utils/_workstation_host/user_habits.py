"""What only the launchers' role asks about a developer: their shell, tools and names in use. Runs as the user."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .._jail.teams import Spec, roster
from . import login_shell, names, user_tools
from .accounts import Account
from .records import UserSurvey


def added_to(user: UserSurvey, account: Account, teams: Mapping[str, Spec], programs: Sequence[str]) -> UserSurvey:
    typed = sorted({*programs, *(name for agent in roster(teams.values()).values() for name in agent.names)})
    shell = login_shell.ask(account, typed)
    return {
        **user,
        "typed": shell.typed if shell else None,
        "tools": user_tools.survey(account.home, shell.environment) if shell else {},
        "names": names.of_user(account.home, teams),
    }
