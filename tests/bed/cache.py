"""Where downloads, builds and running parts live: outside the checkout and the caller's home."""

from __future__ import annotations

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

REPO = Path(__file__).resolve().parents[2]
ROOT = Path(os.environ.get("AGENTCAGE_CACHE") or f"/var/tmp/agentcage-{os.getuid()}")


class Unavailable(Exception):
    """A part can't run on this machine; the message says why."""


def folder(*parts: str) -> Path:
    """A folder in the cache, which the workstations' shifted user ids can pass through."""
    path = ROOT
    for part in ("", *parts):
        path = path / part
        path.mkdir(parents=True, exist_ok=True)
        if path.is_symlink() or path.stat().st_uid != os.getuid():
            raise Unavailable(f"{path} is not yours: set AGENTCAGE_CACHE to another folder")
        path.chmod(0o755)
    return path


def built(name: str, recipe: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` filled, built once for each recipe."""
    target = folder("built") / f"{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:10]}"
    done = target.with_name(target.name + ".done")
    with target.with_name(target.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (done.exists() and target.is_dir()):
            print(f"Preparing {name} in {target} (once)", flush=True)
            shutil.rmtree(target, ignore_errors=True)
            target.mkdir()
            target.chmod(0o755)
            build(target)
            done.touch()
    return target
