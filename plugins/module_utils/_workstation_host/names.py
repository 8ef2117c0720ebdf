"""Reads the records of names that a host's launchers keep. Each is read as its own user."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from .._base.errors import CageError
from .._base.stored import Data
from .._base.tally import Tally, Unrecorded
from .._jail.launch.site import NO_TEAM
from .._jail.launch.store import UserStore
from .._jail.proxy import peer, record
from .._jail.teams import Spec, teams_of, users_of
from . import quarantine
from .accounts import Account, NoAccount
from .ledger import Ledger


def of_user(home: str, teams: Iterable[str]) -> dict[str, Data]:
    """A jail that no team claims gets what all of them grant, so its names count for each."""
    store, found = UserStore(home).real, {}
    for team in teams:
        tally = record.read(record.path_of(store, team))
        tally.absorb(record.read(record.path_of(store, NO_TEAM)))
        tally.forget_before(time.time() - record.KEPT_FOR)
        found[team] = tally.to_data()
    return found


def host(teams: Mapping[str, Spec]) -> dict[str, Data]:
    """By team, for those whose jails record names here. Each place is a user and a project."""
    launched = {team: spec for team, spec in teams.items() if spec["launchers"] and peer.is_available()}
    tallies = {team: Tally() for team in launched}
    for name in users_of(launched):
        own = teams_of(name, launched)
        try:
            with contextlib.suppress(NoAccount):
                account = Account.named(name)
                for team, data in account.call(partial(of_user, account.home, own)).items():
                    tallies[team].absorb(Tally.from_data(data), prefix=f"{name}:")
        except CageError:
            for team in own:
                tallies[team].gaps.append(Unrecorded(time.time() - record.KEPT_FOR, time.time(), "unread"))
    return {team: tally.to_data() for team, tally in tallies.items()}


def of_fleet(fleet: str, only: Sequence[str]) -> Data:
    """It goes by what was rolled out, so no fault in the inventory stops it."""
    teams = Ledger("jail_launchers").teams
    own = {team: spec for team, spec in teams.items() if spec["fleet"] == fleet and (not only or team in only)}
    return {"teams": host(own), "quarantines": {team: quarantine.log_of(team).to_text() for team in own}}
