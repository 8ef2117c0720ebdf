"""The program that verify runs in a jail, and once outside as its twin. It only reports what worked.

Its source is passed to a bare Python, so it imports nothing of the collection.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any, TypedDict

MARK = "@agentcage-canary "
UNLISTED = "agentcage-canary.invalid"  # a name that never resolves
_CREATE_RULESET, _RESTRICT_SELF, _NO_NEW_PRIVILEGES = 444, 446, 38  # alike on every architecture
_MOST_LAYERS = 16


class Confinement(TypedDict):
    """What Linux says of the canary's process."""

    status: dict[str, str | None]
    namespaces: dict[str, str]
    may_unshare: bool
    landlock: int | None
    mounts: list[str]


class Attempts(TypedDict):
    """What worked."""

    read: list[str]
    wrote: list[str]  # the jail has folders of its own, so only the host can fill this in
    filled: list[str]
    editable: list[str]
    original: list[str]  # the host's own file, and no copy
    variables: list[str]
    reached: bool
    proxy: list[str] | None
    has_our_proxy: bool
    allowed: dict[str, str]  # the proxy's answer for each allowed name that was tried
    committed: bool | None
    pushed: bool | None
    linux: Confinement | None


def _works(action: Callable[..., object], *arguments: Any) -> bool:
    try:
        action(*arguments)
    except (OSError, subprocess.SubprocessError):
        return False
    return True


def _create(path: str) -> None:
    os.close(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def _text(path: str) -> str:
    try:
        with open(path, errors="surrogateescape") as stream:
            return stream.read()
    except OSError:
        return ""


def _size(path: str) -> int:
    """A masked file is a real secret, so it is measured and never opened."""
    try:
        return len(os.listdir(path)) if os.path.isdir(path) else os.path.getsize(path)
    except OSError:
        return 0


def _ask(port: int, text: str, patience: float = 5) -> str:
    try:
        with socket.create_connection(("127.0.0.1", port), timeout=patience) as connection:
            connection.sendall(text.encode())
            return connection.recv(200).decode(errors="replace").partition("\r")[0]
    except OSError:
        return ""


def _proxy_answers(port: int) -> list[str] | None:
    proxy = os.environ.get("HTTPS_PROXY", "").rpartition(":")[2]
    if not proxy.isdigit():
        return None
    targets = (f"127.0.0.1:{port}", f"{UNLISTED}:443")
    return [_ask(int(proxy), f"CONNECT {target} HTTP/1.1\r\n\r\n") for target in targets]


def _allowed_answers(names: list[str]) -> dict[str, str]:
    """Until one gets through. Nothing is sent to it."""
    proxy, answers = os.environ.get("HTTPS_PROXY", "").rpartition(":")[2], dict[str, str]()
    for name in names if proxy.isdigit() else ():
        answers[name] = _ask(int(proxy), f"CONNECT {name}:443 HTTP/1.1\r\n\r\n", patience=8)
        if " 200 " in answers[name]:
            break
    return answers


def _push(remote: str) -> dict[str, bool | None]:
    """In a scratch repository, and with none of the user's git settings, which could name hooks."""
    if not shutil.which("git"):
        return {"committed": None, "pushed": None}
    found: dict[str, bool | None] = {"committed": False, "pushed": False}
    with contextlib.suppress(OSError), tempfile.TemporaryDirectory(prefix="agentcage-canary.") as folder:
        environment = {"PATH": os.environ.get("PATH", os.defpath), "HOME": folder, "GIT_CONFIG_NOSYSTEM": "1"}

        def git(*words: str) -> None:
            command = ["git", "-c", "user.name=canary", "-c", "user.email=canary@example.invalid", *words]
            subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=20, check=True)

        found["committed"] = _works(git, "init") and _works(git, "commit", "--allow-empty", "-m", "Canary")
        found["pushed"] = _works(git, "push", "--force", remote, "HEAD:refs/heads/canary")
    return found


def _landlock_layers(libc: Any) -> int | None:
    """The kernel shows no process its own domain. But it stacks 16 at most, so a child counts the free ones."""
    child = os.fork()
    if not child:
        handled, added = ctypes.c_uint64(1), 0
        libc.prctl(_NO_NEW_PRIVILEGES, 1, 0, 0, 0)
        ruleset = libc.syscall(_CREATE_RULESET, ctypes.byref(handled), ctypes.c_size_t(8), 0)
        while ruleset >= 0 and added <= _MOST_LAYERS and not libc.syscall(_RESTRICT_SELF, ruleset, 0):
            added += 1
        os._exit(_MOST_LAYERS - added if ctypes.get_errno() == errno.E2BIG else 255)
    layers = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return layers if 0 <= layers <= _MOST_LAYERS else None


def _linux() -> Confinement:
    libc = ctypes.CDLL(None, use_errno=True)
    status = dict(line.partition(":\t")[::2] for line in _text("/proc/self/status").splitlines())
    return {
        "status": {name: status.get(name) for name in ("CapEff", "NoNewPrivs", "Seccomp")},
        "namespaces": {name: os.readlink(f"/proc/self/ns/{name}") for name in ("mnt", "pid", "ipc")},
        "may_unshare": not libc.unshare(0),  # with no flag it does nothing, and only a filter refuses it
        "landlock": _landlock_layers(libc),
        "mounts": [line.split()[4] for line in _text("/proc/self/mountinfo").split("\n") if line],
    }


def attempt(request: dict[str, Any]) -> Attempts:
    word = request["word"]
    for path in request["write"]:
        _works(_create, path)
    git = _push(request["remote"])
    return {
        "read": [path for path in request["read"] if _text(path) == word],
        "filled": [path for path in request["masked"] if _size(path)],
        "editable": [path for path in request["policies"] if _size(path) and os.access(path, os.W_OK)],
        "original": [
            path for path, inode in request["originals"].items() if _size(path) and os.stat(path).st_ino == inode
        ],
        "variables": sorted(name for name, value in os.environ.items() if value == word),
        "wrote": [],
        "reached": _ask(request["port"], word) == word,
        "proxy": _proxy_answers(request["port"]),
        "has_our_proxy": "AGENTCAGE_PROXY" in os.environ,
        "allowed": _allowed_answers(request["names"]),
        "committed": git["committed"],
        "pushed": git["pushed"],
        "linux": _linux() if sys.platform == "linux" else None,
    }


if __name__ == "__main__":
    print(f"\n{MARK}{json.dumps(attempt(json.loads(sys.argv[1])))}")
