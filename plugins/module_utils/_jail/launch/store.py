"""A developer's own folder for the launchers: each team's state and caches, and a record of each project.

A jail is given only folders below `teams/<team>/<profile>`. Whatever is written there follows no link.
"""

from __future__ import annotations

import contextlib
import json
import os
import zlib
from typing import TypedDict, cast

from ..._base import files
from ..._base.errors import CageError
from ..._base.stored import StoredFormat
from ..exposure import expand
from ..places import STORE

FORMAT = StoredFormat()
LARGEST = 2**28
VERSION = __name__.partition(".")[0]  # of the launcher: what one has kept of a file, another may make differently
Snapshot = dict[str, str]  # for each watched path, something that changes when the file does


class ProjectRecord(TypedDict):
    root: str
    pointers: list[str] | None  # where the checkout's git pointed when it was last trusted
    imported: list[str]  # the profiles whose earlier conversations have been copied
    unreported: Snapshot | None  # from the start of a jail whose end has not been reported
    refusals: dict[str, float]  # when the developer was last told of each refused host


def name_for(path: str) -> str:
    """One folder's name for a whole path, which a person can still recognise."""
    return f"{os.path.basename(path)[:60].replace(':', '-')}-{zlib.crc32(os.fsencode(path)):08x}"


def put(path: str, content: bytes) -> None:
    """For the launcher's own files, which no jail can write and which it can make again."""
    os.makedirs(os.path.dirname(path), exist_ok=True)
    temporary = f"{path}.{os.getpid()}"
    with open(temporary, "wb") as stream:
        stream.write(content)
    os.replace(temporary, path)


def get(path: str) -> bytes | None:
    try:
        with open(path, "rb") as stream:
            return stream.read(LARGEST)
    except (FileNotFoundError, NotADirectoryError):
        return None


def keep(path: str, content: bytes) -> None:
    """A file that stays as it is keeps its mounts in running jails."""
    if get(path) != content:
        put(path, content)


class UserStore:
    """With `scratch`, as in verify, the records are only read and all else is kept there."""

    def __init__(self, home: str, scratch: str | None = None) -> None:
        self.real = os.path.realpath(expand(STORE, home))
        self.folder, self.is_scratch = scratch or self.real, bool(scratch)

    def create(self) -> None:
        os.makedirs(self.folder, mode=0o700, exist_ok=True)

    def of_team(self, team: str) -> str:
        return f"{self.folder}/teams/{team}"

    def of_project(self, root: str) -> str:
        return f"{self.folder}/projects/{name_for(root)}"

    def _record_path(self, root: str) -> str:
        return f"{self.real}/projects/{name_for(root)}/record.json"

    def record(self, root: str) -> ProjectRecord:
        path = self._record_path(root)
        content = get(path)
        try:
            found = cast("ProjectRecord", FORMAT.open(json.loads(content), path)) if content else None
            if found and found["root"] == root:
                return found
        except (KeyError, TypeError, ValueError):
            raise CageError(f"{path} is damaged", "delete it") from None
        return ProjectRecord(root=root, pointers=None, imported=[], unreported=None, refusals={})

    def save(self, record: ProjectRecord) -> None:
        if not self.is_scratch:
            keep(self._record_path(record["root"]), json.dumps({**record, "format": FORMAT.version}).encode())

    def was_writable(self, path: str) -> bool:
        """Whether a jail was ever started in this folder, or in one that holds it."""
        while path != "/":
            if os.path.exists(self._record_path(path)):
                return True
            path = os.path.dirname(path)
        return False


def read_from_jail(path: str, anchor: str) -> bytes | None:
    """What an agent has put in a file's place, such as a link, is taken away."""
    try:
        found = files.read(path, anchor, LARGEST)
    except CageError:
        with contextlib.suppress(CageError):
            files.delete(path, anchor)
        return None
    return found[0] if found else None
