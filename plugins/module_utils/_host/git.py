"""What we need to know about a checkout, read from its files. Git is never run: its config can name programs."""

from __future__ import annotations

import os
import re

from . import files

_SECRETS = re.compile(
    rb"https?://[^/\s@]*:[^/\s@]+@"  # user:password@
    rb"|https?://(?:gh[pousr]_|github_pat_|glpat-|[0-9a-z]{32})[^/\s@]*@"  # a token as the user
    rb"|extraheader\s*=.*(?:authorization|token)"
    rb"|helper\s*=.*password=[^$\s]"
    rb"|^\s*(?:oauth-?)?token\s*=\s*\S",
    re.IGNORECASE | re.MULTILINE,
)
_REMOTE_HOST = re.compile(rb"^\s*(?:push)?url\s*=\s*\"?(?:\w+://)?(?:[^/\s@]*@)?([\w.-]+\.[\w-]+)[:/]", re.MULTILINE)
# An index entry ends in its name's length and its name. Version 4 drops what the name shares with the one before.
_POLICY_IN_INDEX = re.compile(rb"\x08.{0,4}ai-jail\x00", re.DOTALL)


def _pointer(path: str, anchor: str) -> str:
    return os.fsdecode(files.peek(path, anchor)).removeprefix("gitdir:").strip()


def shared_folder(project: str) -> str | None:
    """For a linked worktree, the main checkout's .git, without which no commit works.

    An agent can rewrite the link in its project, but not the link back from the other side.
    """
    link = _pointer(f"{project}/.git", project)
    private = os.path.realpath(os.path.join(project, link))
    if not link or os.path.basename(os.path.dirname(private)) != "worktrees":
        return None
    back = os.path.realpath(os.path.join(private, _pointer(f"{private}/gitdir", private)))
    return os.path.dirname(os.path.dirname(private)) if back == f"{project}/.git" else None


def folder(project: str) -> str | None:
    own = f"{project}/.git"
    return own if os.path.isdir(own) and not os.path.islink(own) else shared_folder(project)


def tracks_policy_file(project: str) -> bool:
    return bool(_POLICY_IN_INDEX.search(files.peek(f"{project}/.git/index", project, largest=2**28)))


def holds_secret(config: bytes) -> bool:
    return bool(_SECRETS.search(config))


def remote_hosts(config: bytes) -> list[str]:
    return sorted({host.decode().lower() for host in _REMOTE_HOST.findall(config)})
