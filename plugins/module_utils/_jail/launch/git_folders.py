"""Gives a jail the folders that its checkout's git points to, and makes read-only what the host's git would run.

An agent can rewrite the pointers. So they pass the same checks as a map, and are followed only to where they led
before any jail ran here, or to where the developer has since said that they may.
"""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator

from ..._base import files
from .. import git
from ..exposure import within
from ..places import RUN
from . import git_settings
from .git_settings import GitSetting
from .jail import HAS_MOUNTS, Jail

_DEEPEST_ALTERNATE = 5  # as in git


def _alternates(objects: str, depth: int = 0) -> Iterator[str]:
    lines = os.fsdecode(files.peek(f"{objects}/info/alternates", objects)).splitlines()
    for line in lines[:20] if depth < _DEEPEST_ALTERNATE else ():
        other = os.path.realpath(os.path.join(objects, line.partition("\0")[0][: git.LONGEST_PATH]))
        if os.path.basename(other) == "objects" and os.path.isdir(other):
            yield other
            yield from _alternates(other, depth + 1)


def _pointers(jail: Jail, common: str, settings: list[GitSetting]) -> dict[str, bool]:
    """Each place beyond the jail that the checkout names, and whether git must write there."""
    named = [path for path in git_settings.named_paths(settings, "local", jail.home) if os.path.exists(path)]
    places = {**dict.fromkeys((*_alternates(f"{common}/objects"), *named), False), common: True}
    return {path: writable for path, writable in places.items() if not jail.mounts.shows(path)}


def _objection(jail: Jail, path: str, *, writable: bool) -> str | None:
    real, projects = os.path.realpath(path), jail.projects
    exposed = projects.exposure.of(real, writable=writable)
    if exposed:
        return f"would expose {exposed}"
    holders = [folder for folder in projects.folders if within(real, folder)]
    if holders and all(projects.claimants(folder) == {jail.site.team} for folder in holders):
        return None
    return jail.mounts.refusal(real)


def _follow(jail: Jail, pointers: dict[str, bool], *, trust: bool) -> None:
    record, root = jail.record, jail.site.root
    reals = sorted(map(os.path.realpath, pointers))
    if trust or (record["pointers"] is None and not jail.store.was_writable(os.path.dirname(root))):
        record["pointers"] = reals
    record["pointers"] = record["pointers"] or []
    for path, writable in pointers.items():
        objection, real = _objection(jail, path, writable=writable), os.path.realpath(path)
        if objection:
            jail.remark(f"git here points to {path}, which {objection} and stays outside", "use a plain clone")
        elif real not in (record["pointers"] or ()):
            what = f"git here now points to {path}, which an agent may have chosen, so that stays outside the jail"
            jail.remark(what, f"if it is your own doing, run {RUN} --trust-git true")
        elif writable:
            jail.mounts.add_writable(real, real)
        else:
            jail.mounts.cover(real, path)


def _protect(jail: Jail, common: str, private: str) -> None:
    def make_hooks() -> None:
        with contextlib.suppress(OSError):
            os.mkdir(f"{common}/hooks")
        jail.mounts.protect(f"{common}/hooks")

    if not os.path.lexists(f"{common}/hooks"):
        jail.steps.append(make_hooks)
    for path in git.run_by_git(common):
        jail.mounts.protect(path)
    for folder in git.worktree_records(common):
        if folder == private or within(git.worktree_of(folder), jail.site.root):
            continue
        jail.mounts.protect(folder)  # the jail can't see that worktree, so `git worktree prune` would end it
    for name in ("commondir", "config.worktree") if private != common else ():
        jail.mounts.protect(f"{private}/{name}")


def add(jail: Jail, settings: list[GitSetting], *, trust: bool) -> None:
    found = git.folders(jail.site.root)
    _follow(jail, _pointers(jail, found.common, settings) if found else {}, trust=trust)
    if found and HAS_MOUNTS and (jail.mounts.shows(found.common) or found.common in jail.mounts.writable):
        _protect(jail, found.common, found.private)
        jail.variables["AGENTCAGE_GIT"] = found.common
    if not HAS_MOUNTS:
        return
    for repository in git.repositories_in(jail.site.grants["rw_maps"]):
        _protect(jail, repository, repository)
    for path in filter(jail.is_writable, git_settings.included(settings, jail.home)):
        jail.mounts.protect(path)
