"""What one jail is given beyond its root, and how ai-jail is asked for it.

ai-jail drops a writable map whose name overlaps a read-only one, so that no writable map can cover a read-only one.
The reverse is safe and needed: git's hooks lie in its folder. Such a map is named through DETOUR, a link to the jail's
root. That name is longer, so the map is mounted after the writable one.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from ..._base import files
from ..exposure import within
from ..grants import Grants, Lists
from ..places import DETOUR, JAIL_RULES, WAYS
from ..projects import Projects
from .reach import AgentsReach

_SYSTEM = ("/usr", "/etc", "/opt", "/bin", "/sbin", "/lib", "/lib64")  # in every jail


def _within_any(path: str, folders: Iterable[str]) -> bool:
    return any(within(path, folder) for folder in folders)


def _named(source: str, target: str) -> str:
    return source if source == target else f"{source}:{target}"


class Mounts:
    """Each mapping goes from a path in the jail to its source on the host."""

    def __init__(
        self, projects: Projects, root: str, grants: Grants, own_maps: Iterable[str], store: str, reach: AgentsReach
    ) -> None:
        """`own_maps` are the read-only maps in ~/.ai-jail."""
        self._projects, self._root, self._store, self._reach = projects, root, store, reach
        self._granted = [root, *grants["rw_maps"]]
        self.writable = {path: path for path in grants["rw_maps"]}
        self._linked_maps = {path: real for path in grants["rw_maps"] if (real := os.path.realpath(path)) != path}
        self.read_only = {path: path for path in (*grants["ro_maps"], *own_maps)}
        self._asked = list(self.read_only)

    def shows(self, path: str) -> bool:
        """Whether the host's own file is at this path in the jail."""
        lent = (target for target, source in self.read_only.items() if source == target)
        return _within_any(path, (*_SYSTEM, *self._granted, *lent))

    def add_writable(self, source: str, target: str) -> bool:
        """Where the policy or the developer maps the host's own folder, that wins."""
        overlaps = any(within(target, path) or within(path, target) for path in self._asked)
        if overlaps or _within_any(target, self._granted):
            return False
        self.writable[target] = source
        return True

    def give_home(self, source: str, home: str) -> None:
        """For an ai-jail that takes another folder for the home. All that is lent there then goes by the detour."""
        self.writable[home] = source

    def cover(self, source: str, target: str) -> None:
        """Show a file of ours in place of the host's, or in a place that is empty."""
        if _within_any(target, self._granted):
            return
        # A folder that is lent through a link shows the host's file under the link's name too.
        linked = [(name, real) for name, real in self.read_only.items() if within(os.path.dirname(target), real)]
        for place in (target, *(name + target[len(real) :] for name, real in linked)):
            self.read_only[place] = source

    def protect(self, path: str) -> None:
        """Make something read-only that lies in a writable place."""
        if within(path, self._root) and any(within(path, rw) or within(rw, path) for rw in self.writable):
            return  # the root is mounted after a detour, so ai-jail can't be asked for this
        if os.path.exists(path) and os.path.realpath(path) == path and ":" not in path:
            self.read_only[path] = path
            for name, real in self._linked_maps.items():
                if within(path, real):
                    self.read_only[name + path[len(real) :]] = path

    def refusal(self, path: str) -> str | None:
        """Why this path must stay out of the jail."""
        real = os.path.realpath(path)
        if real != path and self._reach.steers(path):
            return "passes a link that an agent can change"
        exposed = self._projects.exposure.of(real, writable=False)
        if exposed:
            return f"would expose {exposed}"
        for other in (*self._projects.folders, self._store):
            if within(other, real) or within(real, other):
                return f"would expose {other}"
        return "has a colon in its name" if ":" in real else None

    def lend(self, path: str, target: str | None = None) -> bool:
        """Show a file or folder of the developer's, read-only. False if it isn't there, or must stay out."""
        if not os.path.exists(path):
            return False
        real, target = os.path.realpath(path), target or path
        if self.shows(real) and self.shows(target):
            return True
        if self.refusal(path) and not self.shows(real):
            return False
        added = (path for path, source in self.read_only.items() if source.startswith(JAIL_RULES))
        if any(within(inner, target) for inner in (*self.writable, *added)):  # so the folder itself can't be mounted
            for name in os.listdir(real) if target not in self.writable and os.path.isdir(real) else ():
                self.lend(f"{real}/{name}", f"{target}/{name}")
        elif not self.shows(target):
            self.read_only[target] = real
        if real != target and not self.shows(real) and not any(within(rw, real) for rw in self.writable):
            self.read_only[real] = real
        return True

    def _holder(self, target: str) -> str | None:
        """The writable map that a read-only one lies in."""
        if within(target, self._root):
            return None
        return max((path for path in self.writable if within(target, path)), key=len, default=None)

    def _is_needed(self, target: str) -> bool:
        """A map inside a read-only one can only replace what is there."""
        source = self.read_only[target]
        outer = [path for path in (*self.read_only, *_SYSTEM) if path != target and within(target, path)]
        if not outer or self._holder(target):
            return True
        nearest = max(outer, key=len)
        shown = self.read_only.get(nearest, nearest) + target[len(nearest) :]
        return shown != source and os.path.exists(shown) and not os.path.islink(shown)

    def lists(self, ways: str) -> Lists:
        """`ways` is the folder that holds the link for detours."""
        needed = {target: source for target, source in self.read_only.items() if self._is_needed(target)}
        detours = {target for target in needed if self._holder(target)}
        read_only = [_named(source, DETOUR + path if path in detours else path) for path, source in needed.items()]
        return {
            "rw_maps": [_named(source, target) for target, source in self.writable.items()],
            "ro_maps": [*([f"{ways}:{WAYS}"] if detours else []), *read_only],
        }

    def prepare(self, ways: str) -> None:
        """bwrap makes each mount point, and would follow a link that an agent has left in that place."""
        if not os.path.islink(f"{ways}/root"):
            os.makedirs(ways, exist_ok=True)
            os.symlink(os.path.relpath("/", WAYS), f"{ways}/root.{os.getpid()}")
            os.replace(f"{ways}/root.{os.getpid()}", f"{ways}/root")
        for target, source in self.read_only.items():
            holder = self._holder(target)
            if holder and self.writable[holder] != holder:
                _make_mount_point(self.writable[holder], target[len(holder) :], is_folder=os.path.isdir(source))


def _make_mount_point(anchor: str, below: str, *, is_folder: bool) -> None:
    point = anchor + below
    if os.path.islink(point):
        files.delete(point, anchor)
    files.make_folder(point if is_folder else os.path.dirname(point), anchor)
