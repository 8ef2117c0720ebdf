"""Changes to single files, each backed up first and entered in the ledger."""

from __future__ import annotations

import base64
import contextlib
import glob
import os
import py_compile
import stat
from collections.abc import Callable
from dataclasses import dataclass

from .._base import files
from .._base.errors import CageError
from .._jail.teams import Spec
from .accounts import Account, Answer
from .ledger import Ledger
from .records import (
    Applied,
    Failure,
    FileRecord,
    FileShare,
    FileState,
    Location,
    Operation,
    Original,
    Owner,
    failure_of,
)

NO_FILE = FileState(content=None, digest=None, mode=None, owner=None)


@dataclass(frozen=True)
class Target:
    """A file. With a `user`, it is read and written as that user, and `anchor` is their home or project."""

    path: str
    user: str | None = None
    anchor: str | None = None
    largest: int = files.LARGEST

    def act(self, work: Callable[[str, str], Answer]) -> Answer:
        if self.user:
            return Account.named(self.user).call(lambda: work(self.path, self.anchor or "/"))
        return work(os.path.realpath(self.path), "/")  # root's own symlinks are trusted

    def load(self) -> FileState:
        def work(path: str, anchor: str) -> FileState:
            found = files.read(path, anchor, self.largest)
            if not found:
                return NO_FILE
            content, status = found
            return FileState(
                content=base64.b64encode(content).decode(),
                digest=files.digest(content),
                mode=stat.S_IMODE(status.st_mode),
                owner=[status.st_uid, status.st_gid],
            )

        return self.act(work)


def target_of(path: str, record: FileRecord | Location) -> Target:
    return Target(path, record.get("user"), record.get("anchor"))


def _drop_bytecode(source: str) -> None:
    folder = f"{os.path.dirname(source)}/__pycache__"
    for path in glob.glob(f"{glob.escape(folder)}/{os.path.basename(source).removesuffix('.py')}.*.pyc"):
        os.unlink(path)
    with contextlib.suppress(OSError):
        os.rmdir(folder)


def _add_bytecode(source: str) -> None:
    """Developers can't write it themselves, and without it each launch would compile the launcher."""
    path = py_compile.compile(source, quiet=2)
    if path:
        os.chmod(os.path.dirname(path), 0o755)
        os.chmod(path, 0o644)


class Editor:
    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger
        self.backups: dict[str, str] = {}
        for path, record in list(ledger.pending.items()):
            with contextlib.suppress(CageError):
                self._settle(target_of(path, record))

    def _settle(self, target: Target) -> None:
        """Finish the record of a write that a run began."""
        target.act(files.sweep)
        record = self.ledger.record(target.path, target.load()["digest"])
        if record:
            self.ledger.files[target.path] = record
        del self.ledger.pending[target.path]

    def _prepare(self, target: Target, expected: str | None) -> tuple[FileState, FileRecord]:
        """The file as it is, and its record. Content that isn't our own last write is backed up."""
        now = target.load()
        if now["digest"] != expected:
            raise CageError(f"{target.path} changed during the run, and is left as it is", "run the playbook again")
        record = self.ledger.record(target.path, now["digest"])
        touched = not record or record["digest"] != now["digest"]
        if touched and now["content"] is not None:
            self.backups[target.path] = self.ledger.back_up(target.path, base64.b64decode(now["content"]))
        if not record or now["content"] is None:
            original = Original(backup=self.backups.get(target.path), mode=now["mode"], owner=now["owner"])
            return now, {"original": record["original"] if record else original, "pristine": True}
        return now, {**record, "pristine": record["pristine"] and not touched}

    def _write(self, target: Target, content: bytes, mode: int, owner: Owner) -> None:
        own = None if target.user or not owner else (owner[0], owner[1])
        made = target.act(lambda path, anchor: files.write(path, anchor, content, mode, own))
        self.ledger.facts.setdefault("folders", {}).update({path: [target.user, target.anchor] for path in made})

    def put(
        self, target: Target, expected: str | None, content: bytes, mode: int, share: FileShare | None = None
    ) -> None:
        now, record = self._prepare(target, expected)
        share = share or FileShare()
        record = {**record, **share, "user": target.user, "anchor": target.anchor, "digest": files.digest(content)}
        self.ledger.pending[target.path] = {**record, "before": now["digest"]}
        try:
            self.ledger.save()
            owner = share.get("owner")
            if (now["digest"], now["mode"]) != (record["digest"], mode) or (owner and owner != now["owner"]):
                self._write(target, content, mode, owner)
            if share.get("compiled"):
                _add_bytecode(target.path)
            self.ledger.files[target.path] = record
        finally:
            del self.ledger.pending[target.path]

    def release(self, target: Target, expected: str | None, content: bytes | None = None) -> None:
        """Leave `content` in the file. Without it, put back what was there before us, if anything was."""
        if expected is not None:
            now, record = self._prepare(target, expected)
            original = record["original"]
            target.act(files.sweep)
            if content is None and original["backup"]:
                content = self.ledger.backed_up(original["backup"])
                if content is None:
                    raise CageError(f"{target.path} can't be restored: {original['backup']} is gone", "delete the file")
            if content is None:
                target.act(files.delete)
            else:
                self._write(target, content, original["mode"] or now["mode"] or 0o644, original["owner"])
        if self.ledger.files.pop(target.path, FileRecord()).get("compiled"):
            _drop_bytecode(target.path)
        self.ledger.pending.pop(target.path, None)

    def finish(self) -> None:
        """Delete the folders that we made and no longer use, and save the ledger."""
        folders = self.ledger.facts.pop("folders", {})
        in_use = [path if record["user"] else os.path.realpath(path) for path, record in self.ledger.files.items()]
        for folder in sorted(folders, reverse=True):
            if not any(path.startswith(folder + "/") for path in in_use):
                with contextlib.suppress(CageError):
                    Target(folder, *folders.pop(folder)).act(files.delete_if_empty)
        if folders:
            self.ledger.facts["folders"] = folders
        self.ledger.save()


def _carry_out(editor: Editor, operation: Operation) -> None:
    target, records = target_of(operation["path"], operation), editor.ledger.files
    content = base64.b64decode(operation["content"]) if "content" in operation else None
    moved_from = operation.get("moved_from")
    if moved_from and moved_from in records:
        records[target.path] = records.pop(moved_from)
    if operation["state"] == "present":
        editor.put(target, operation["expected"], content or b"", operation["mode"], operation["share"])
    else:
        editor.release(target, operation["expected"], content)


def apply(ledger: Ledger, teams: dict[str, Spec], operations: list[Operation], version: str | None = None) -> Applied:
    """`version` is the ledger's when this was planned. One file's failure doesn't stop the others."""
    if version not in (None, ledger.version) and teams != ledger.teams:
        what = "Another run changed this host's teams meanwhile, so nothing more was written"
        raise CageError(what, "run the playbook again")
    editor, failures, stuck = Editor(ledger), dict[str, Failure](), dict[str, str]()
    changed = bool(operations) or teams != ledger.teams
    ledger.set_teams(teams)
    failed_stages, left_out = set[int](), list[str]()
    for operation in operations:
        stage = operation.get("stage", 0)
        if any(failed < stage for failed in failed_stages):
            left_out.append(operation["path"])
            continue
        path, giver = operation["path"], operation["user"] if operation["state"] == "released" else None
        try:
            if giver and giver in stuck:
                # Their ~/.ai-jail may still trust the project whose own file would return.
                what = f"{path} is given back only after {stuck[giver]}"
                raise CageError(what, "mend that file, and run the playbook again")
            _carry_out(editor, operation)
        except CageError as error:
            failures[path] = failure_of(error)
            failed_stages.add(stage)
            if giver:
                stuck.setdefault(giver, path)
    editor.finish()
    return Applied(
        changed=changed, failures=failures, left_out=left_out, backups=editor.backups, version=ledger.version
    )
