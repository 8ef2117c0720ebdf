"""Puts a checked ai-jail binary in place, and finds out which one each developer would really run."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from .._base import files
from .._base.errors import CageError, Message
from .._base.notes import Level, Note
from .._base.processes import run
from .._jail import versions
from .._jail.launcher_policy import POLICIES
from .._jail.places import BIN
from . import binaries, login_shell
from .accounts import Account, NoAccount
from .archive import LARGEST
from .managed import Target
from .task import HostTask

Source = Callable[[], bytes]  # gives the new binary


def _proved(binary: bytes, version: str, path: str) -> bytes:
    # Tried beside its final place, since /tmp may be mounted noexec.
    folder = next(str(parent) for parent in Path(path).resolve().parents if parent.is_dir())
    trial = os.path.join(folder, f".ai-jail-{os.getpid()}")
    files.write(trial, "/", binary, 0o700)
    try:
        done = run([trial, "--version"], timeout=10)
    finally:
        files.delete(trial, "/")
    if done.stdout.split()[:2] != ["ai-jail", version]:
        said = (done.stdout or done.stderr).strip()[:300]
        raise CageError(
            f"The new binary is not a working ai-jail {version}, so the old one stays. The new one says: {said}",
            "check that ai_jail_version, the file and the host's platform match",
        )
    return binary


def _install(task: HostTask, path: str, version: str, source: Source | None) -> None:
    installed = binaries.version_at(path)
    if installed == version:
        return
    if os.path.islink(path):
        raise CageError(f"{path} is a symlink that another installer owns", "remove it, or change ai_jail_path")
    if task.changes(path, f"ai-jail {installed}" if installed else "", f"ai-jail {version}"):
        if not source:
            raise CageError(f"ai-jail {version} is not at {path}, and there is no file to install it from", "set src")
        target = Target(path, largest=LARGEST)
        task.editor.put(target, target.load()["digest"], _proved(source(), version, path), 0o755)


def _unused(task: HostTask, pinned: str) -> list[str]:
    """Each version 3 that is neither the pin nor what some user's launchers still run."""
    uids = (Path(path).stem for path in glob.glob(f"{POLICIES}/[0-9]*.json"))
    in_use = {pinned, *(binaries.of_launchers(int(uid), None) for uid in uids if uid.isdigit())}
    return [path for path in task.ledger.files if versions.has_own_store(path) and path not in in_use]


def _place_for(version: str, path: str) -> str:
    """A version 3 goes to a place of its own, and the role jail_launchers decides whether it is used."""
    return versions.path_of_third(version) if versions.is_third(version) else path


def is_in_place(path: str, version: str) -> bool:
    return binaries.version_at(_place_for(version, path)) == version


def ensure(task: HostTask, path: str, version: str, users: Sequence[str], source: Source | None) -> None:
    reason = versions.unsupported(version)
    if reason:
        raise CageError(reason, versions.PIN_FIX)
    third, facts = version if versions.is_third(version) else None, task.ledger.facts
    _install(task, _place_for(version, path), version, source)
    earlier = facts.get(binaries.PINNED_THIRD)
    if earlier != third and task.changes("the launchers' ai-jail 3", earlier or "", third or ""):
        facts.pop(binaries.PINNED_THIRD, None)
        facts.update({binaries.PINNED_THIRD: third} if third else {})
    _release(task, _unused(task, _place_for(version, path)))
    if not (task.check_mode and task.diff):
        task.notes += _check_users(users, path, version)


def remove(task: HostTask) -> None:
    task.ledger.facts.pop(binaries.PINNED_THIRD, None)
    _release(task, list(task.ledger.files))


def _release(task: HostTask, paths: Sequence[str]) -> None:
    for path in paths:
        record = task.ledger.files[path]
        target = Target(path, largest=LARGEST)
        digest = target.load()["digest"]
        if task.changes(path, "ai-jail", ""):
            # Someone else's later binary is theirs to keep.
            task.editor.release(target, digest if digest == record["digest"] else None)


def _finding(level: Level, what: str, fix: str) -> tuple[Level, str]:
    return level, str(Message(what, fix))


def _typed(account: Account, path: str, version: str) -> tuple[Level, str] | None:
    """The level and text of a note, if typing ai-jail doesn't give the pinned version."""
    shell = login_shell.ask(account, ["ai-jail"])
    if shell is None:
        what = f"which ai-jail the login shell runs is unknown: {account.shell} didn't say"
        return _finding("warning", what, "run ai-jail --version as that user")
    found = shell.typed["ai-jail"]["command"]
    if found == f"{BIN}/ai-jail" or (versions.is_third(version) and found in ("", path)):
        return None
    if not found:
        return _finding("warning", "ai-jail is not on the PATH", f"add {os.path.dirname(path)} to the user's PATH")
    if not found.startswith("/"):
        what = "ai-jail is an alias or a function, so its version is unknown"
        return _finding("warning", what, "remove that definition")
    theirs = binaries.version_at(found) or "unknown"
    reason = versions.unfit_by_hand(theirs)
    if theirs == version and not reason:
        return None
    what = f"typing ai-jail runs {found}, version {theirs}, not the pinned {version}{f': {reason}' if reason else ''}"
    return _finding("error" if reason else "warning", what, "uninstall that copy")


def _check_users(users: Sequence[str], path: str, version: str) -> Iterator[Note]:
    for name in users:
        try:
            account = Account.named(name)
            found = account.call(partial(_typed, account, path, version))
        except NoAccount:  # the role jail_policy says so
            continue
        except CageError as error:
            found = _finding("error", error.what, error.fix)
        if found:
            yield Note(found[0], f"{name}: {found[1]}")
