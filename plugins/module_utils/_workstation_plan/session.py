"""One role's files on one host: look once, plan here, write only what differs."""

from __future__ import annotations

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Optional, cast

from .._base.errors import CageError, Message
from .._base.notes import Level, Note
from .._jail import versions
from .._jail.agents import BY_PROGRAM
from .._jail.teams import Request
from .._workstation_host.records import Applied, Failure, FileSurvey, FormatName, HostSurvey, UserSurvey
from . import plan
from .claims import Data
from .plan import Edit, File

# Runs a module of the collection on the host.
Call = Callable[[str, dict[str, Any]], dict[str, Any]]
Planners = Mapping[str, Callable[[FileSurvey], Optional[Edit]]]  # by path


class Session:
    """With `asks_shells` each login shell is run. `files` are read in the first look, though no ledger has them."""

    def __init__(
        self,
        call: Call,
        role: str,
        request: Request,
        *,
        check_mode: bool,
        ai_jail_path: str | None,
        asks_shells: bool = False,
        files: Sequence[str] = (),
    ) -> None:
        self.call, self._role, self.request, self.check_mode = call, role, request, check_mode
        self._survey = {
            "role": role,
            "request": request,
            "ai_jail_path": ai_jail_path,
            "programs": list(BY_PROGRAM) if asks_shells else [],
            "files": [{"path": path} for path in files],
        }
        self.asks_shells = asks_shells
        self.host = self.look()
        self.teams = self.host["teams"]
        self.diff: list[dict[str, str]] = []
        self.notes: list[Note] = []
        self.backups: dict[str, str] = {}
        self._found = self.host["files"]
        self._kept: set[str] = set()
        self._teams_saved, self._version = not self.host["teams_changed"], self.host["version"]

    def look(self) -> HostSurvey:
        return cast("HostSurvey", self.call("workstation_info", self._survey))

    def note(self, level: Level, what: str, team: str | None = None, *, fix: str = "") -> None:
        """Teams that this run leaves out are not reported on."""
        if team is None or team in self.request["selected"]:
            self.notes.append(Note(level, str(Message(what, fix)), team))

    def users(self) -> dict[str, UserSurvey]:
        """The users who could be looked at. The files of the others stay as they are."""
        for name, failure in self.host["failed_users"].items():
            self.note("error", f"{name}: {failure['what']}", fix=failure["fix"])
            self.keep_of(name)
        for name, failure in self.host["absent_users"].items():
            if any(name in spec["users"] for spec in self.request["selected"].values()):
                self.note("warning", f"{name} is not jailed yet: {failure['what']}", fix=failure["fix"])
            self.keep_of(name)
        return self.host["users"]

    def require_ai_jail(self) -> None:
        """In check mode the role before this one has not installed or upgraded it."""
        version = self.host["ai_jail_version"]
        reason = versions.unfit_by_hand(version) if version else "ai-jail is not installed"
        if self.host["ai_jail_third"]:
            return
        if reason and self.request["selected"] and not self.check_mode:
            fix = "run ansible-playbook site.yml --tags ai_jail, which installs the pinned version"
            raise CageError(f"No policy was written: {reason}", fix)
        if reason and version:
            self.note("warning", f"{reason}; this plan is for the pinned version")

    def keep(self, paths: Iterable[str]) -> None:
        self._kept.update(paths)

    def keep_of(self, user: str) -> None:
        records = {path: found["record"] for path, found in self._found.items()}
        self._kept.update(path for path, record in records.items() if record and record["user"] == user)

    def keep_under(self, folder: str) -> None:
        self._kept.update(path for path in self._found if path.startswith(folder + "/"))

    def _fail(self, failure: Failure) -> None:
        if failure["fix"]:
            self.note("error", failure["what"], fix=failure["fix"])
        else:
            fix = "mend or delete the file, and run the playbook again"
            self.note("error", f"{failure['what']}, so it is left as it is", fix=fix)

    def _apply(self, edits: Sequence[Edit]) -> tuple[dict[str, Failure], list[str]]:
        """Returns the failures, and the paths that were left out because of them."""
        if self.check_mode or (self._teams_saved and not edits):
            return {}, []
        arguments = {"role": self._role, "teams": self.teams, "operations": [edit.operation for edit in edits]}
        result = cast("Applied", self.call("managed_files", {**arguments, "version": self._version}))
        self._version, self._teams_saved = result["version"], True
        self.backups.update(result["backups"])
        return result["failures"], result["left_out"]

    def _write(self, edits: Sequence[Edit]) -> set[str]:
        failures, left_out = self._apply(edits)
        for edit in edits:
            path = edit.operation["path"]
            if path in failures:
                self._fail(failures[path])
            elif edit.diff and path not in left_out:
                self.diff.append(edit.diff)
                if edit.displaced:
                    keys = ", ".join(edit.displaced)
                    self.note("warning", f"{path}: the policy overrides {keys}; the earlier file is kept as a backup")
        return set(failures)

    def _edits(self, planners: Planners) -> tuple[list[Edit], set[str]]:
        """Also returns the paths for which none can be planned."""
        edits, failures = [], {}
        for path, planner in planners.items():
            found = self._found[path]
            if found["error"]:
                failures[path] = found["error"]
                continue
            try:
                edits.append(planner(found))
            except CageError as error:
                failures[path] = Failure(what=f"{path}: {error.what}", fix=error.fix)
        for failure in failures.values():
            self._fail(failure)
        return [edit for edit in edits if edit], set(failures)

    def _change(self, *stages: Planners) -> set[str]:
        """Plan each path's edit, and write them all in one call. Returns the paths that failed."""
        edits, failed = list[Edit](), set[str]()
        for number, planners in enumerate(stages):
            planned, failed = self._edits(planners)
            edits += (replace(edit, operation={**edit.operation, "stage": number}) for edit in planned)
            if failed:
                break
        return failed | self._write(edits)

    def _adopt(self, file: File, here: FileSurvey) -> str | None:
        """A file that we wrote keeps its record when its project is renamed, or a dotfile manager moves it."""
        if here["record"] or not here["digest"]:
            return None
        for path, found in self._found.items():
            record = found["record"]
            if record and not found["digest"] and (record["digest"], record["user"]) == (here["digest"], file.user):
                here["record"], found["record"] = record, None
                return path
        return None

    def _plan(self, file: File, found: FileSurvey) -> Edit | None:
        return plan.put(file, found, self._adopt(file, found))

    def read(self, files: Sequence[File], *, again: bool = False) -> None:
        unseen = [file.target for file in files if again or file.path not in self._found]
        if unseen:
            self._found.update(self.call("workstation_info", {"role": self._role, "files": unseen})["files"])

    def exists(self, path: str) -> bool:
        """Of a file that has been read, as for the two below."""
        return bool(self._found[path]["digest"])

    def theirs(self, path: str, format_name: FormatName) -> Data:
        return plan.theirs_in(self._found[path], format_name)

    def contents_under(self, folder: str) -> dict[str, bytes]:
        inside = ((path, found["content"]) for path, found in self._found.items() if path.startswith(folder + "/"))
        return {path: base64.b64decode(content) for path, content in inside if content}

    def put(self, *stages: Sequence[File], again: bool = False) -> set[str]:
        """A stage is written only if all before it are. Returns the paths that failed.

        `again` is for files that this session has written before.
        """
        files = [file for stage in stages for file in stage]
        self._kept.update(file.path for file in files)
        self.read(files, again=again)
        return self._change(*({file.path: partial(self._plan, file) for file in stage} for stage in stages))

    def release_the_rest(self) -> None:
        """Give back every file in the ledger that this run neither wanted nor kept."""
        paths = [path for path, found in self._found.items() if found["record"] and path not in self._kept]
        # Outer files first: a home's ~/.ai-jail stops trusting a project before the project's own file returns.
        self._change({path: partial(plan.release, path) for path in sorted(paths, key=lambda path: path.count("/"))})
