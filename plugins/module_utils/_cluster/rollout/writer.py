"""Writes a fleet's own objects and no one else's, and keeps each change under its team."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from ..._base.errors import CageError
from ..._base.journal import Journal
from ..._kube.api import Api
from ..._kube.writer import Action, ObjectWriter, was_written_by_us
from ..._manifests.objects import FLEET, GATEWAY, NAMESPACE, TEAM, Object, annotations_of, identity, kind_of, labels_of
from ..._manifests.quarantine import HELD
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
        self._respects_quarantine = True

    @contextlib.contextmanager
    def despite_quarantine(self) -> Iterator[None]:
        self._respects_quarantine = False
        try:
            yield
        finally:
            self._respects_quarantine = True

    def _check_not_held(self, live: Object) -> None:
        """A run that began before a quarantine meets it here, when its write finds the object changed."""
        if self._respects_quarantine and HELD in annotations_of(live):
            fix = "run quarantine.yml again to finish it, or release.yml to end it"
            raise CageError(f"{identity(live)} is held by a quarantine, and is left as it is", fix)

    def delete(self, live: Object, grace: int | None = None) -> None:
        self._check_not_held(live)
        super().delete(live, grace)

    def _check_owner(self, live: Object) -> None:
        self._check_not_held(live)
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
