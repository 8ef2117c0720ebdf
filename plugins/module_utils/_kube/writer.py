"""Makes one live object equal to a rendered one. An unchanged object is never written."""

from __future__ import annotations

import abc
from typing import Literal

from .._base.errors import CageError
from .._manifests.objects import NAMESPACE, RUNTIME_CLASS, Object, identity, kind_of, name_of, namespace_of
from .api import ATTEMPTS, Api, ApiError, back_off
from .defaults import same_spec

Action = Literal["created", "updated", "deleted"]


def path_of(item: Object) -> str:
    return kind_of(item).path(namespace_of(item), name_of(item))


def was_written_by_us(live: Object) -> bool:
    return any(entry.get("manager") == "agentcage" for entry in live["metadata"].get("managedFields") or ())


class ObjectWriter(abc.ABC):
    """How to write. A subclass says whose objects and which of their fields, and keeps the record."""

    def __init__(self, api: Api, *, check_mode: bool) -> None:
        self.api, self.check_mode = api, check_mode

    @abc.abstractmethod
    def _check_owner(self, live: Object) -> None:
        """Raises for an object that must be left alone."""

    @abc.abstractmethod
    def _overlay(self, wanted: Object, live: Object | None) -> Object:
        """What to send."""

    @abc.abstractmethod
    def _compared(self, item: Object) -> Object:
        """The part of an object in which a difference calls for a write."""

    @abc.abstractmethod
    def _record(self, action: Action, before: Object | None, after: Object | None) -> None:
        """Hears of each write, in the thread that made it."""

    def _send(self, method: str, path: str, item: Object, *, dry: bool = False) -> Object:
        # The client's own field_validation argument is dropped in silence, so it goes in the query.
        query = {"fieldValidation": "Strict", "fieldManager": "agentcage", "dryRun": (dry or self.check_mode) and "All"}
        return self.api.request(method, path, item, query)

    def _create(self, item: Object) -> None:
        try:
            self._send("POST", kind_of(item).path(namespace_of(item)), item)
        except ApiError as error:
            # In check mode the namespace that an earlier step would have made isn't there.
            if not (self.check_mode and error.status == 404 and error.resource == NAMESPACE.plural):
                raise
        self._record("created", None, item)

    def _is_plainly_same(self, item: Object, live: Object) -> bool:
        """Whether it takes no dry run to see that nothing differs."""
        ours, theirs = ({**self._compared(side), "spec": None} for side in (item, live))
        return ours == theirs and same_spec(item, live)

    def _converge(self, wanted: Object, live: Object | None) -> bool:
        item = self._overlay(wanted, live)
        if live is None:
            self._create(item)
            return True
        self._check_owner(live)
        if "deletionTimestamp" in live["metadata"]:
            raise CageError(f"{identity(live)} is being deleted", "run the playbook again when it is gone")
        if self._is_plainly_same(item, live):
            return False
        if kind_of(live) is RUNTIME_CLASS and live["handler"] != wanted["handler"]:
            self.recreate(wanted, live)
            return True
        # The difference may be no more than defaults that only the server knows.
        stored = self._send("PUT", path_of(item), item, dry=True)
        if self._compared(stored) == self._compared(live):
            return False
        self.replace(stored if self.check_mode else item, live)
        return True

    def ensure(self, wanted: Object, live: Object | None) -> bool:
        """Returns whether it wrote. If `live` has changed, appeared or gone since it was seen, it is read again."""
        for attempt in range(ATTEMPTS):
            try:
                return self._converge(wanted, live)
            except ApiError as error:
                is_outdated = error.status == 409 or (error.status == 404 and live)
                if not is_outdated or attempt == ATTEMPTS - 1:
                    raise CageError(f"{identity(wanted)}: {error.what}", error.fix) from None
            if attempt:
                back_off(attempt - 1)
            live = self.api.find(path_of(wanted))
        raise AssertionError("the last attempt returns or raises")

    def replace(self, item: Object, live: Object) -> None:
        self._record("updated", live, item if self.check_mode else self._send("PUT", path_of(item), item))

    def recreate(self, wanted: Object, live: Object) -> None:
        """For fields that can't be edited."""
        self.delete(live)
        if self.check_mode:
            self._record("created", None, wanted)
        else:
            self._create(wanted)

    def delete(self, live: Object, grace: int | None = None) -> None:
        """`grace` is the seconds that a pod gets to end, in the place of its own."""
        if "deletionTimestamp" in live["metadata"]:
            return
        options = {
            "propagationPolicy": "Background",
            "preconditions": {"uid": live["metadata"]["uid"]},
            "gracePeriodSeconds": grace,
        }
        try:
            if not self.check_mode:
                self.api.request("DELETE", path_of(live), options)
        except ApiError as error:
            if error.status not in (404, 409):  # gone, or no longer the object that we saw
                raise CageError(f"{identity(live)}: {error.what}", error.fix) from None
        self._record("deleted", live, None)
