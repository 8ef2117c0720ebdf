"""What we need to know about a checkout, read from its files. Git is never run: its config can name programs."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterator, Sequence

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


def _index_names(index: bytes, hash_size: int) -> Iterator[bytes]:
    version, count = struct.unpack_from(">II", index, 4)
    at, name = 12, b""
    for _ in range(count):
        start, (flags,) = at, struct.unpack_from(">H", index, at + 40 + hash_size)
        at += 42 + hash_size + (2 if flags & 0x4000 else 0)
        dropped = len(name)
        if version == 4:  # a name says how much of the one before it to drop
            dropped = index[at] & 0x7F
            while index[at] & 0x80:
                at += 1
                dropped = (dropped + 1) << 7 | index[at] & 0x7F
            at += 1
        end = index.index(b"\0", at)
        name = name[: len(name) - dropped] + index[at:end]
        at = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        yield name


def tracked(project: str, names: Sequence[str]) -> list[str]:
    """Which of these files or folders, relative to the project, are in git's index."""
    linked = shared_folder(project) and os.path.realpath(os.path.join(project, _pointer(f"{project}/.git", project)))
    index = files.peek(f"{linked or project + '/.git'}/index", linked or project, largest=2**28)
    wanted = {os.fsencode(name): name for name in names if index[7:8] == b"\x04" or os.fsencode(name) in index}
    hash_size = 32 if re.search(rb"objectformat\s*=\s*sha256", files.peek(f"{project}/.git/config", project)) else 20
    try:
        listed = b"\0" + b"\0".join(_index_names(index, hash_size) if wanted else ()) + b"\0"
    except (IndexError, ValueError, struct.error):
        return []
    return [name for raw, name in wanted.items() if b"\0%s\0" % raw in listed or b"\0%s/" % raw in listed]


def holds_secret(config: bytes) -> bool:
    return bool(_SECRETS.search(config))


def remote_hosts(config: bytes) -> list[str]:
    return sorted({host.decode().lower() for host in _REMOTE_HOST.findall(config)})
