"""What the jail's policy needs to know about a checkout. Git is not run for it, as its config can name programs."""

from __future__ import annotations

import os
import re
import struct
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from .._base import files
from .exposure import within

LONGEST_PATH = 4096  # the kernel opens no longer one

# These take one line at a time, and read it once: an agent can make it a megabyte long.
_START = rb"^\s*(?:\[[^\]]*\]\s*)?"  # a key may share its section's line
_SECRETS = (
    rb"(?i)https?://[^/\s@:]*:[^/\s@]+@"  # user:password@
    rb"|https?://(?:gh[pousr]_|github_pat_|glpat-|[0-9a-z]{32})[^/\s@]*@"  # a token as the user
    rb"|^(?=.*extraheader\s*=).*(?:authorization|token)"
    rb"|^(?=.*helper\s*=).*password=[^$\s]"
    rb"|" + _START + rb"(?:oauth-?)?token\s*=\s*\S"
)
_REMOTE_HOST = rb"(?i)" + _START + rb"(?:push)?url\s*=\s*\"?(?:\w+://)?(?:[^/\s@]*@)?([\w.-]+\.[\w-]+)[:/]"
_SHA256 = rb'(?i)objectformat\s*=\s*"?sha256'


def _pointer(path: str, anchor: str) -> str:
    content = files.peek(path, anchor)[:LONGEST_PATH].partition(b"\0")[0]
    return os.fsdecode(content).removeprefix("gitdir:").strip()


def shared_folder(project: str) -> str | None:
    """For a linked worktree, the main checkout's .git, without which no commit works.

    An agent can rewrite the link in its project, but not the link back from the other side.
    """
    link = _pointer(f"{project}/.git", project)
    private = os.path.realpath(os.path.join(project, link))
    is_record = os.path.basename(os.path.dirname(private)) == "worktrees" and os.path.isdir(f"{private}/../../objects")
    if not link or not is_record or within(private, project):
        return None
    back = os.path.realpath(os.path.join(private, _pointer(f"{private}/gitdir", private)))
    return os.path.dirname(os.path.dirname(private)) if back == f"{project}/.git" else None


class GitFolders(NamedTuple):
    """Real paths. They differ for a linked worktree."""

    private: str
    common: str


def folders(project: str) -> GitFolders | None:
    """Where a checkout's .git leads, whether it is a folder, a link or a file. An agent may have chosen that."""
    own = f"{project}/.git"
    link = "" if os.path.isdir(own) else _pointer(own, project)
    private = os.path.realpath(os.path.join(project, link or ".git"))
    common = os.path.realpath(os.path.join(private, _pointer(f"{private}/commondir", private)))
    is_repository = os.path.isfile(f"{private}/HEAD") and os.path.isdir(f"{common}/objects")
    return GitFolders(private, common) if is_repository else None


def repositories_in(maps: Iterable[str]) -> list[str]:
    """The git folder of each map that is a checkout. One that lies outside its map may be an agent's choice."""
    found = ((top, folders(top)) for top in map(os.path.realpath, maps) if os.path.isdir(top))
    return [own.common for top, own in found if own and within(own.common, top)]


def _subfolders(top: str) -> list[str]:
    names = os.listdir(top) if os.path.isdir(top) and os.access(top, os.R_OK) and not os.path.islink(top) else ()
    return [path for path in (f"{top}/{name}" for name in names) if os.path.isdir(path) and not os.path.islink(path)]


def run_by_git(repository: str) -> Iterator[str]:
    """The places in a git folder, and in those of its submodules, that can name a program."""
    waiting = [repository]
    while waiting:
        top = waiting.pop()
        if top == repository or os.path.isfile(f"{top}/HEAD"):
            yield from (f"{top}/{name}" for name in ("hooks", "config", "config.worktree"))
            waiting += _subfolders(f"{top}/modules")
        else:  # a submodule's name may hold slashes
            waiting += _subfolders(top)


def worktree_records(repository: str) -> list[str]:
    return _subfolders(f"{repository}/worktrees")


def worktree_of(record: str) -> str:
    return os.path.dirname(os.path.join(record, _pointer(f"{record}/gitdir", record)))


def is_plain_worktree_file(path: str) -> bool:
    """Whether this is one of the two pointers of a linked worktree, just as git writes it."""
    top, name = os.path.split(path)
    if name == "commondir":
        return os.path.basename(os.path.dirname(top)) == "worktrees" and _pointer(path, top) == "../.."
    return name == ".git" and os.path.isfile(path) and bool(shared_folder(top))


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
            while index[at] & 0x80 and dropped <= len(name):
                at += 1
                dropped = (dropped + 1) << 7 | index[at] & 0x7F
            at += 1
        end = index.index(b"\0", at)
        if dropped > len(name) or len(name) - dropped + end - at > 16 * LONGEST_PATH:
            raise ValueError("git wrote no such name")
        name = name[: len(name) - dropped] + index[at:end]
        at = end + 1 if version == 4 else start + (end - start + 8) // 8 * 8
        yield name


def tracked(project: str, names: Sequence[str]) -> list[str]:
    """Which of these files or folders, relative to the project, are in git's index."""
    shared = shared_folder(project)
    linked = shared and os.path.realpath(os.path.join(project, _pointer(f"{project}/.git", project)))
    index = files.peek(f"{linked or project + '/.git'}/index", linked or project, largest=2**28)
    config = files.peek(f"{shared or project + '/.git'}/config", shared or project)
    wanted = {os.fsencode(name) + b"/": name for name in names if index[7:8] == b"\x04" or os.fsencode(name) in index}
    unseen = tuple(wanted)
    try:
        for entry in _index_names(index, 32 if re.search(_SHA256, config) else 20) if wanted else ():
            if (entry + b"/").startswith(unseen):
                unseen = tuple(prefix for prefix in unseen if not (entry + b"/").startswith(prefix))
    except (IndexError, ValueError, struct.error):
        return []
    return [name for prefix, name in wanted.items() if prefix not in unseen]


def _lines(config: bytes) -> list[bytes]:
    """A backslash continues a line, unless that is a comment."""
    joined = re.sub(rb"(?m)(^[ \t]*[#;].*)|\\\r?\n", rb"\1", config)
    return joined.splitlines()


def holds_secret(config: bytes) -> bool:
    return any(re.search(_SECRETS, line) for line in _lines(config))


def remote_hosts(config: bytes) -> list[str]:
    return sorted({host.decode().lower() for line in _lines(config) for host in re.findall(_REMOTE_HOST, line)})
