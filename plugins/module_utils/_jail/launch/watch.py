"""Tells the developer of each file that changed while a jail ran, and that something outside the jail runs unasked."""

from __future__ import annotations

import contextlib
import os
import stat
import time
from collections.abc import Iterator, Sequence

from ..._base import files
from ..._base.errors import Message
from .. import git
from ..exposure import within
from .store import Snapshot

_WATCHED = (
    *(".envrc", ".ai-jail", ".pre-commit-config.yaml", ".husky", ".githooks", ".lefthook", ".lefthook-local"),
    *(
        f"{start}lefthook{local}.{syntax}"
        for start in ("", ".", ".config/")
        for local in ("", "-local")
        for syntax in ("yml", "yaml", "toml", "json", "jsonc")
    ),
    *(
        f"{start}mise{end}.toml"
        for start in ("", ".", ".config/")
        for end in ("", ".local", "/config", "/config.local")
    ),
    *(".config/mise/conf.d", ".vscode/mcp.json"),
    *(".vscode/tasks.json", ".vscode/settings.json", ".vscode/launch.json", ".zed/tasks.json", ".zed/settings.json"),
    *(".idea/startup.xml", ".idea/watcherTasks.xml", ".devcontainer", ".devcontainer.json", ".nvim.lua", ".exrc"),
    *(".claude/settings.json", ".claude/settings.local.json", ".claude/hooks", ".mcp.json", ".gemini/settings.json"),
    *(".codex/config.toml", ".codex/hooks.json", ".codex/rules", ".cursor/mcp.json", ".cursor/hooks.json"),
    *(".cursor/cli.json", "opencode.json", "opencode.jsonc", ".opencode/opencode.json", ".opencode/plugin"),
    *(".opencode/plugins", ".opencode/tool", ".opencode/tools", "crush.json", ".crush.json"),
)
_FIRST_STEPS = {".git", *(name.partition("/")[0] for name in _WATCHED)}
_NOT_SEARCHED = {".git", "node_modules", "site-packages", "__pycache__"}
_SEARCH_FOR = 2  # seconds, below the root
_MOST_NAMED = 20


def _stamp(path: str) -> str | None:
    """No process can set a file's ctime back."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return f"{status.st_ino}" if stat.S_ISDIR(status.st_mode) else f"{status.st_ino} {status.st_ctime_ns}"


def _with_contents(path: str) -> Iterator[str]:
    yield path
    for folder, _, names in os.walk(path) if os.path.isdir(path) else ():
        yield from (f"{folder}/{name}" for name in names if not name.endswith(".sample"))


def _config_without_branches(path: str) -> str:
    """The developer's own `git push -u` changes those."""
    kept, is_branch = [], False
    for line in os.fsdecode(files.peek(os.path.realpath(path), "/")).splitlines():
        if "[" in line:
            is_branch = line.startswith('[branch "') and line.endswith('"]') and line.count("[") == 1
        kept += [] if is_branch else [line]
    return "\n".join(kept)


def _of_git(folder: str) -> Iterator[str]:
    yield f"{folder}/.git"
    found = git.folders(folder)
    for path in git.run_by_git(found.common) if found else ():
        yield from _with_contents(path)
    for record in (found.common, *git.worktree_records(found.common)) if found else ():
        yield from (f"{record}/commondir", f"{record}/config.worktree")


def _paths(folder: str, names: set[str]) -> Iterator[str]:
    for name in _WATCHED:
        if name.partition("/")[0] in names:
            yield from _with_contents(f"{folder}/{name}")
    if ".git" in names:
        yield from _of_git(folder)


class FileWatch:
    """`maps` are the other writable folders, and `also` more files and folders to watch.

    `search` and `trusted` are the PATH, whole and as it is trusted.
    """

    def __init__(
        self, root: str, maps: Sequence[str], also: Sequence[str], search: Sequence[str], trusted: Sequence[str]
    ) -> None:
        self._root, self._tops, self._also, self._trusted = root, (root, *maps), also, trusted
        self._bins = [folder for folder in search if any(within(os.path.realpath(folder), top) for top in self._tops)]
        # A file's times come from a coarser clock.
        self._began = time.time_ns() - 10**7

    def _shadowing(self) -> Iterator[str]:
        """Programs in the project that the developer's shell would start in place of their own."""
        for folder in filter(os.path.isdir, self._bins):
            names = (name for name in os.listdir(folder) if any(os.path.exists(f"{t}/{name}") for t in self._trusted))
            yield from (f"{folder}/{name}" for name in names)

    def snapshot(self) -> Snapshot:
        readable = (top for top in self._tops if top == self._root or os.access(top, os.R_OK))
        paths = [*(path for top in readable for path in _paths(top, set(os.listdir(top)))), *self._shadowing()]
        paths += (path for top in self._also for path in _with_contents(top))
        stamps = {path: stamp for path in paths if (stamp := _stamp(path))}
        configs = {path: _config_without_branches(path) for path in stamps if path.endswith("/config")}
        return {**stamps, **configs}

    def _below(self) -> tuple[list[str], str | None]:
        """What changed in the subfolders, by its time alone, and the folder in which the search ran out of time."""
        changed, deadline = [], time.monotonic() + _SEARCH_FOR
        steps = ((top, *step) for top in self._tops for step in os.walk(top))
        for top, folder, below, names in steps:
            present = _FIRST_STEPS.intersection((*below, *names)) if folder != top else set()
            for path in _paths(folder, present) if present else ():
                with contextlib.suppress(OSError):
                    status = os.stat(path)
                    changed += [path] if status.st_ctime_ns >= self._began and not os.path.isdir(path) else []
            below[:] = [name for name in below if name not in _NOT_SEARCHED]
            if time.monotonic() > deadline:
                return changed, top
        return changed, None

    def tell(self, before: Snapshot) -> list[Message]:
        now = self.snapshot()
        below, too_large = self._below()
        changed = [path for path, stamp in now.items() if before.get(path) != stamp]
        # A new folder is told by its files, and a new worktree's pointer is git's own.
        changed = [path for path in changed if not os.path.isdir(path) or path.endswith("/.git")]
        paths = dict.fromkeys(path for path in (*changed, *below) if not git.is_plain_worktree_file(path))
        names = [os.path.relpath(path, self._root) if within(path, self._root) else path for path in paths]
        messages = []
        if names:
            more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
            what = f"these changed while the jail ran, and can run outside it unasked: {', '.join(names[:_MOST_NAMED])}"
            messages.append(Message(what + more, "read them before you use git, an editor or a new shell here"))
        if too_large:
            messages.append(Message(f"{too_large} is too large for all its subfolders to be searched for such files"))
        return messages
