"""Writes a fleet's own objects and no one else's, and keeps each change under its team."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import CageError
from ..._base.journal import Journal
from ..._kube.api import Api
from ..._kube.writer import Action, ObjectWriter, was_written_by_us
from ..._manifests.objects import FLEET, GATEWAY, NAMESPACE, TEAM, Object, identity, kind_of, labels_of
from .compare import compared_part, overlay, shown_part


@dataclass(frozen=True)
class Change:
    action: Action
    name: str
    team: str | None
    before: Object | None
    after: Object | None


class FleetWriter(ObjectWriter):
    def __init__(self, api: Api, fleet: str, *, check_mode: bool) -> None:
        super().__init__(api, check_mode=check_mode)
        self.fleet = fleet
        self.changes: Journal[Change] = Journal()

    def _check_owner(self, live: Object) -> None:
        fleet = labels_of(live).get(FLEET)
        # An object that we wrote is still ours when someone has taken its label off.
        if fleet == self.fleet or (not fleet and (kind_of(live) is NAMESPACE or was_written_by_us(live))):
            return
        whose = f"belongs to the fleet '{fleet}'" if fleet else "was made by someone else"
        raise CageError(f"{identity(live)} {whose}, and is left as it is", "rename one of the two, or delete it")

    def _overlay(self, wanted: Object, live: Object | None) -> Object:
        return overlay(wanted, live)

    def _compared(self, item: Object) -> Object:
        return compared_part(item)

    def _record(self, action: Action, before: Object | None, after: Object | None) -> None:
        item = after or before or {}
        team = next(
            filter(None, (labels_of(one or {}).get(name) for one in (item, before) for name in (TEAM, GATEWAY))), None
        )
        self.changes.append(
            Change(action, identity(item), team, before and shown_part(before), after and shown_part(after, before))
        )
