"""The names that a developer's jails asked for, by team. It lies in their own folder, which no jail is given."""

from __future__ import annotations

import fcntl
import json
import os
import time
from collections.abc import Mapping

from ..._base.errors import NewerFormat
from ..._base.stored import StoredFormat
from ..._base.tally import Call, Tally, Unrecorded
from ..launch.store import get, put

FORMAT = StoredFormat()
KEPT_FOR = 90 * 86400  # seconds after a name was last asked for


def path_of(store: str, team: str) -> str:
    """Hosts may share a home, and each tells only of its own launches."""
    machine = (get("/etc/machine-id") or b"").decode().strip() or os.uname().nodename
    return f"{store}/names/{machine}/{team}.json"


def read(path: str) -> Tally:
    """A damaged record starts anew, with a gap that says so."""
    content = get(path)
    try:
        return Tally.from_data(FORMAT.open(json.loads(content), path)) if content is not None else Tally()
    except (KeyError, RecursionError, TypeError, ValueError):
        now = time.time()
        return Tally(gaps=[Unrecorded(now - KEPT_FOR, now, "damaged")])


def can_be_written(path: str) -> bool:
    folder = os.path.dirname(path)
    while not os.path.lexists(folder):
        folder = os.path.dirname(folder)
    own = [folder, *filter(os.path.lexists, [f"{path}.lock"])]
    return os.path.isdir(folder) and all(os.access(item, os.W_OK) for item in own) and os.statvfs(folder).f_bavail > 0


def add(path: str, calls: Mapping[Call, int], project: str, left_out: int = 0) -> None:
    """Several jails may run at once."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            tally, now = read(path), time.time()
        except NewerFormat:
            return
        tally.forget_before(now - KEPT_FOR)
        tally.left_out += left_out
        for call, count in calls.items():
            tally.add(call, now, project, count)
        put(path, json.dumps({"format": FORMAT.version, **tally.to_data()}).encode())
