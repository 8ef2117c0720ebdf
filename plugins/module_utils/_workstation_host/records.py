"""What passes between the controller and a workstation, and what a ledger keeps of a file. All of it is JSON."""

from __future__ import annotations

from typing import Any, Literal, Optional, TypedDict

from .._base.errors import CageError
from .._base.notes import Level
from .._controls.trials import Control, ControlState
from .._jail.grants import Grants
from .._jail.teams import Spec

FormatName = Literal["toml", "json", "jsonc", "block"]
Owner = Optional[list[int]]  # the uid and the gid


class Failure(TypedDict):
    """A CageError on its way to another process."""

    what: str
    fix: str


def failure_of(error: CageError | OSError) -> Failure:
    return Failure(what=error.what, fix=error.fix) if isinstance(error, CageError) else Failure(what=str(error), fix="")


class Difference(TypedDict, total=False):
    """How our version of a shared file differs at one key: by items of a list, or by the whole value."""

    path: list[str]
    added: list[Any]
    removed: list[Any]
    created: bool
    old: Any
    new: Any


class Original(TypedDict):
    """A file as it was before the first write."""

    backup: str | None
    mode: int | None
    owner: Owner


class FileShare(TypedDict, total=False):
    """Our part in a file. Without a format, the whole file is ours."""

    format: FormatName | None
    claim: list[Difference] | None
    owner: Owner  # gives a file of root's to someone else
    compiled: bool  # its bytecode lies beside it, and goes with it


class FileRecord(FileShare, total=False):
    """A ledger's entry."""

    original: Original
    pristine: bool  # whether no one else has written the file since the first write
    user: str | None
    anchor: str | None
    digest: str | None  # of the last write
    before: str | None  # only while the write is pending: the digest that the file had


class Location(TypedDict):
    path: str
    user: str | None
    anchor: str | None


class Operation(Location, total=False):
    """A change to one file."""

    state: Literal["present", "released"]
    expected: str | None  # the digest that it was planned from
    content: str  # in base64
    mode: int
    moved_from: str | None
    stage: int  # it is left out if a change of an earlier stage has failed
    share: FileShare


class Applied(TypedDict):
    changed: bool
    failures: dict[str, Failure]
    left_out: list[str]
    backups: dict[str, str]
    version: str


class FileState(TypedDict):
    """All are None if there is no file."""

    content: str | None  # in base64
    digest: str | None
    mode: int | None
    owner: Owner


class FileSurvey(FileState):
    record: FileRecord | None
    error: Failure | None  # why it can't be read


class TypedName(TypedDict):
    """What a program's name starts in a user's login shell."""

    command: str  # a path, an alias's definition or a function's name; empty if there is none
    on_path: str  # what a script or `timeout` would start instead
    jailed: bool  # whether the command is the launcher, or a function that calls it


class ProjectSurvey(TypedDict):
    folder: str
    team: str
    command: list[str]
    grants: Grants
    masked: dict[str, bool]  # for each masked path that exists, whether it is a folder
    git: str | None
    tracked: list[str]
    git_secret: bool
    remote_hosts: list[str]
    protected: list[str]  # what the host's git would run, where a jail can be kept from writing it
    linked_masks: dict[str, str]  # for each mask that is a link, where that leads; empty if nowhere


class Registry(TypedDict):
    url: str  # without a path
    is_private: bool


class ToolSurvey(TypedDict):
    in_home: bool
    registries: list[Registry]  # those that a setting names
    uses_built_in_registry: bool


class EditorSurvey(TypedDict):
    """An editor's extension that starts an agent."""

    editor: str
    settings: str
    program: str
    setting: str
    jailed: bool


class MissingProject(TypedDict):
    level: Level
    message: str
    team: str | None


class UserSurvey(TypedDict):
    home: str
    owner: list[int]
    agent_files: dict[str, str]  # for each permission file in the home, where it really is
    projects: list[ProjectSurvey]
    refused: dict[str, Failure]  # by folder, the projects that can have no jail
    missing: list[MissingProject]
    git_secrets: list[str]
    placeholders: list[str]  # the variables that the developer's `secret_hosts` bound
    always_mapped: list[str]  # those of ai-jail's own read-only maps that exist
    typed: dict[str, TypedName] | None
    tools: dict[str, ToolSurvey]
    editors: list[EditorSurvey]
    names: dict[str, dict[str, Any]]  # each team's record of names, if the login shells were asked
    policy_file: str
    policy_file_error: Failure | None


class HostSurvey(TypedDict):
    system: str
    roles: list[str]
    python: str
    ai_jail_path: str | None
    ai_jail_version: str | None
    ai_jail_third: str | None  # the binary, if the pin is a version 3
    ai_jail_pin: str | None
    teams: dict[str, Spec]
    teams_changed: bool
    version: str
    users: dict[str, UserSurvey]
    failed_users: dict[str, Failure]
    absent_users: dict[str, Failure]  # those without an account or a home yet
    files: dict[str, FileSurvey]


class AuditResult(TypedDict):
    user: str
    project: str | None
    team: str | None
    controls: dict[Control, ControlState]
    faults: list[str]
