"""Decides what to write to one file, from what the policy wants and what the host has. Pure."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import CageError
from .._base.files import digest
from .._workstation_host.records import FileRecord, FileShare, FileSurvey, FormatName, Location, Operation
from . import claims
from .claims import Claim, Data
from .formats import FORMATS


@dataclass(frozen=True)
class File:
    """A file that the policy wants: ours whole (`text`), or shared, with `impose` turning their data into ours."""

    path: str
    text: str | None = None
    format: FormatName | None = None
    impose: Callable[[Data], Data] | None = None
    mode: int | None = 0o644  # None keeps the mode of a file that is there
    user: str | None = None
    anchor: str | None = None
    owner: list[int] | None = None
    compiled: bool = False  # Python source, whose bytecode is kept beside it
    private: bool = False  # its text stays out of diffs

    @property
    def target(self) -> Location:
        return Location(path=self.path, user=self.user, anchor=self.anchor)


@dataclass
class Edit:
    """`operation` is for the module managed_files. Without a diff, only the ledger changes."""

    operation: Operation
    diff: dict[str, str] | None = None
    displaced: list[str] = field(default_factory=list)


def _content(found: FileSurvey) -> bytes:
    return base64.b64decode(found["content"] or "")


def _record(found: FileSurvey) -> FileRecord:
    return found["record"] or FileRecord()


def _diff(path: str, before: str, after: str) -> dict[str, str]:
    return {"before_header": path, "after_header": path, "before": before, "after": after}


def _lines(data: Data, claim: Claim, ours: Claim) -> str:
    """The keys that a change touches. Strings that aren't ours are hidden: a user's own settings may hold secrets."""
    known = json.dumps([[step.get("added"), step.get("new")] for step in ours], default=str)

    def show(value: Any) -> Any:
        if isinstance(value, list):
            return [show(item) for item in value]
        if isinstance(value, str) and json.dumps(value) in known:
            name, assigned, _ = value.partition("=")
            return f"{name}=(hidden)" if assigned and name.isidentifier() else value
        return value if isinstance(value, (bool, int)) or json.dumps(value, default=str) in known else "(hidden)"

    lines = []
    for step in claim:
        value: Any = data
        for name in step["path"]:
            value = value.get(name) if isinstance(value, dict) else None
        if value is not None and not (isinstance(value, dict) and step.get("created")):
            lines.append(f"{'.'.join(step['path'])} = {json.dumps(show(value), ensure_ascii=False)}\n")
    return "".join(lines)


def _shared_diff(path: str, before: Data, after: Data, ours: Claim) -> dict[str, str]:
    changed = claims.between(before, after)
    return _diff(
        path, _lines(before, changed, ours), _lines(after, changed, ours) or ("" if changed else "(rewritten)\n")
    )


def _merged(file: File, found: FileSurvey) -> tuple[bytes, Claim, dict[str, str], list[str]]:
    if not file.format or not file.impose:
        raise TypeError(f"{file.path} needs either a text, or a format and what to impose")
    form, before, earlier = FORMATS[file.format], _content(found), _record(found).get("claim") or []
    current = form.read(before)
    theirs = claims.withdraw(current, earlier)
    ours = file.impose(theirs)
    claim = claims.between(theirs, ours)
    content = before if found["digest"] and form.suits(before, current, ours) else form.write(before, ours)
    if form.read(content) != ours:
        raise CageError("the file's layout is one that can't be edited safely")
    newly = claims.displaced(claims.without(claim, earlier))
    return content, claim, _shared_diff(file.path, current, ours, claim + earlier), newly


def theirs_in(found: FileSurvey, format_name: FormatName) -> Data:
    """A shared file's data without our share."""
    return claims.withdraw(FORMATS[format_name].read(_content(found)), _record(found).get("claim") or [])


def put(file: File, found: FileSurvey, moved_from: str | None = None) -> Edit | None:
    claim: Claim | None = None
    displaced: list[str] = []
    if file.text is None:
        content, claim, diff, displaced = _merged(file, found)
    else:
        content = file.text.encode()
        # Only our own last write is shown: anything else in that place is someone's own.
        before = _content(found).decode() if found["digest"] == _record(found).get("digest") else "(hidden)\n"
        diff = _diff(file.path, *(("", "(not shown)\n") if file.private else (before, file.text)))
    mode = file.mode or found["mode"] or 0o644
    record = _record(found)
    differs = digest(content) != found["digest"] or mode != found["mode"] or file.owner not in (None, found["owner"])
    recorded = (claim, file.format) == (record.get("claim"), record.get("format")) if record else claim == []
    if recorded and not differs and not moved_from:
        return None
    # As the ledger will hold it: a date in their TOML becomes text.
    share: FileShare = json.loads(json.dumps(FileShare(format=file.format, claim=claim, owner=file.owner), default=str))
    if file.compiled:
        share["compiled"] = True
    operation: Operation = {
        **file.target,
        "state": "present",
        "expected": found["digest"],
        "content": base64.b64encode(content).decode(),
        "mode": mode,
        "moved_from": moved_from,
        "stage": 0,
        "share": share,
    }
    return Edit(operation, diff if differs else None, displaced)


def release(path: str, found: FileSurvey) -> Edit:
    """Give a file back. If no one has touched it since we first did, byte for byte."""
    record = _record(found)
    operation = Operation(path=path, user=record["user"], anchor=record["anchor"], state="released")
    operation["expected"] = found["digest"]
    if found["digest"] is None:
        return Edit(operation)
    format_name, claim = record.get("format"), record.get("claim") or []
    if not format_name:
        return Edit(operation, _diff(path, "(written by agentcage.fleet)\n", ""))
    form = FORMATS[format_name]
    current = form.read(_content(found))
    theirs = claims.withdraw(current, claim)
    if not (record["pristine"] and record["digest"] == found["digest"]):
        content = form.write(_content(found), theirs)
        if record["original"]["backup"] or content.strip() not in (b"", b"{}"):
            operation["content"] = base64.b64encode(content).decode()
    return Edit(operation, _shared_diff(path, current, theirs, claim))
