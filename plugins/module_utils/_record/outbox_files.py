"""The workstations' outboxes, which the controller keeps."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import quote

from .._base import files
from .._base.errors import CageError
from .delivery import Courier
from .ocsf import EventSource
from .outbox import FORMAT, Outbox

FOLDER = "outbox"  # in cage_output


def read(path: str) -> Outbox:
    found = files.read(path, "/", 2**24)
    try:
        return Outbox.from_data(FORMAT.open(json.loads(found[0]), path)) if found else Outbox()
    except (KeyError, RecursionError, TypeError, ValueError):
        raise CageError(f"{path} is damaged", "delete it; the events that waited there are lost") from None


@dataclass(frozen=True)
class HostOutboxes:
    output: str
    fleet: str
    host: str
    courier: Courier

    def post(self, team: str, add: Callable[[Outbox, EventSource], None]) -> None:
        """What is added is delivered, or else kept."""
        source = EventSource(self.fleet, self.host, "workstation", team)
        folder = os.path.join(os.path.realpath(self.output), FOLDER, quote(f"{self.fleet}.{self.host}", safe=""))
        files.make_folder(folder, "/")
        with open(f"{folder}/lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            path = f"{folder}/{quote(team, safe='')}.json"
            outbox = read(path)
            before = json.dumps(outbox.to_data())
            add(outbox, source)
            self.courier.empty(outbox, source)
            if json.dumps(outbox.to_data()) != before:
                files.write(path, "/", json.dumps({"format": FORMAT.version, **outbox.to_data()}).encode(), 0o640)
