"""A host's record of what one role put there, so that the role can take away exactly that."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import re
import time
from collections.abc import Iterator
from typing import Any

from .._base import files
from .._base.errors import CageError
from .._base.stored import StoredFormat
from .._jail.teams import Spec, with_defaults
from .records import FileRecord

FORMAT = StoredFormat()  # a migration finds the ledger's role under `role`, as each role has its own `facts`
FOLDER = "/var/lib/agentcage"
_LARGEST = 2**28
_PARTS = ("teams", "files", "pending", "facts")
_RECORD = {"digest", "user", "anchor", "pristine", "original"}


def _is_sound(data: Any) -> bool:
    teams, known, pending, _ = parts = [data.get(name, {}) for name in _PARTS]
    return (
        all(isinstance(part, dict) for part in parts)
        and all(isinstance(spec, dict) for spec in teams.values())
        and all(
            record.keys() >= _RECORD and record["original"].keys() >= {"backup", "mode", "owner"}
            for record in (*known.values(), *pending.values())
        )
    )


class Ledger:
    """`teams` is the policy last rolled out, `files` has a record for each path, and `facts` is the role's own.

    A record is noted in `pending` before its file is written, with the digest that the file had `before`. If the run
    dies there, the file's digest tells which of the two records is the true one.
    """

    def __init__(self, role: str, folder: str = FOLDER) -> None:
        self.folder = os.path.realpath(folder)
        self.path = os.path.join(self.folder, f"{role}.json")
        found = files.read(self.path, "/", _LARGEST)
        try:
            data = FORMAT.open({**json.loads(found[0]), "role": role}, self.path) if found else {}
            if not _is_sound(data):
                raise ValueError
            self.teams = with_defaults(data.get("teams", {}))
        except (AttributeError, KeyError, RecursionError, TypeError, ValueError):
            raise CageError(
                f"{self.path} is damaged", "restore it, or delete it; what it listed then counts as the user's own"
            ) from None
        self.files: dict[str, FileRecord] = data.get("files", {})
        self.pending: dict[str, FileRecord] = data.get("pending", {})
        self.facts: dict[str, Any] = data.get("facts", {})

    @classmethod
    @contextlib.contextmanager
    def locked(cls, role: str, folder: str = FOLDER) -> Iterator[Ledger]:
        """For writing, one run at a time. The lock is on the parent folder, so that taking it creates nothing."""
        handle = os.open(os.path.dirname(folder), os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield cls(role, folder)
        finally:
            os.close(handle)

    def record(self, path: str, digest: str | None) -> FileRecord | None:
        """The record that belongs to the file as it is now."""
        earlier = self.files.get(path)
        pending = self.pending.get(path, FileRecord()).copy()
        before = pending.pop("before", digest)
        if pending and digest == pending["digest"]:
            return pending
        if digest == before:
            return earlier
        # Someone has edited it since, so it may hold either version of our share. Both are withdrawn.
        claim = [step for record in (pending, earlier) if record for step in record.get("claim") or ()]
        return {**pending, "claim": claim} if claim else pending

    def set_teams(self, teams: dict[str, Spec]) -> None:
        arrivals = {team: self.arrival(team) if team in self.teams else time.time() for team in teams}
        self.teams, self.facts["arrivals"] = teams, arrivals
        if not teams:
            del self.facts["arrivals"]

    def arrival(self, team: str) -> float | None:
        """Tells a team that was removed and put back, or a host that was installed again, from the earlier one."""
        found: float | None = self.facts.get("arrivals", {}).get(team)
        return found

    @property
    def version(self) -> str:
        """Of the teams, from which a run plans the files that they share."""
        return str(files.digest(json.dumps(self.teams, sort_keys=True).encode()))

    def _store(self, path: str, content: bytes) -> None:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)
        files.sweep(path, self.folder)
        files.write(path, self.folder, content, 0o600)

    def save(self) -> None:
        data = {name: getattr(self, name) for name in _PARTS}
        if any(data.values()):
            self._store(self.path, json.dumps({"format": FORMAT.version, **data}).encode())
        else:
            files.sweep(self.path, self.folder)
            files.delete(self.path, self.folder)
            files.delete_if_empty(self.folder, "/")

    def back_up(self, path: str, content: bytes) -> str:
        """Keep a copy where no agent can read it. Its name holds its digest, so none is ever overwritten."""
        stem = re.sub(r"[^\w.-]+", "_", path.strip("/"), flags=re.ASCII)[-150:]
        name = f"{stem}.{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}.{str(files.digest(content))[:12]}"
        backup = os.path.join(self.folder, "backups", name)
        self._store(backup, content)
        return backup

    def backed_up(self, backup: str) -> bytes | None:
        found = files.read(backup, self.folder, _LARGEST)
        return found[0] if found else None
