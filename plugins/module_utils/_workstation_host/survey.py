"""Looks at a workstation for the controller, which does the planning. Changes nothing."""

from __future__ import annotations

import glob
import os
import platform
import re
import stat
import sys
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from .._base import files
from .._base.errors import CageError
from .._jail import git, policy_file
from .._jail.agents import AGENTS
from .._jail.exposure import expand, within
from .._jail.grants import PLACEHOLDER_MARK, Grants
from .._jail.policy_file import POLICY_FILE
from .._jail.projects import Projects, hidden_by, masked_paths
from .._jail.teams import Request, Spec, effective, teams_of, users_of
from .._jail.toolchains import ALWAYS_FOLDERS
from . import binaries, user_editors
from .accounts import Account, NoAccount
from .ledger import Ledger
from .managed import NO_FILE, Target, target_of
from .records import Failure, FileSurvey, HostSurvey, MissingProject, ProjectSurvey, UserSurvey, failure_of


def _bad_link(path: str, account: Account, projects: Projects) -> Failure | None:
    """A linked ~/.ai-jail, as dotfile managers make, is followed unless an agent can write where it leads."""
    real = os.path.realpath(path)
    theirs = os.path.isfile(real) and os.stat(real).st_uid == account.uid
    if real == path or (theirs and not any(within(real, folder) for folder in projects.folders)):
        return None
    what = f"{path} links to {real}, which is in a project or not the user's own file"
    return Failure(what=what, fix="replace the link with a plain file")


def _outside_projects(path: str, projects: Projects) -> str:
    """Where a dotfile manager's link leads. If an agent could write there, the link stays, and is then refused."""
    real = os.path.realpath(path)
    return real if os.path.exists(real) and not any(within(real, folder) for folder in projects.folders) else path


def _agent_files(home: str, projects: Projects) -> dict[str, str]:
    found = {}
    for file in (file for agent in AGENTS.values() for file in agent.permission_files if file.in_home):
        folder, name = os.path.split(expand(file.path, home))
        found[file.path] = _outside_projects(f"{_outside_projects(folder, projects)}/{name}", projects)
    return found


def _protected(folder: str, grants: Grants) -> list[str]:
    """ai-jail would drop a writable map that overlaps one of these."""
    paths = (
        path for path in git.run_by_git(f"{folder}/.git") if os.path.exists(path) and os.path.realpath(path) == path
    )
    free = (path for path in paths if not any(within(path, rw) or within(rw, path) for rw in grants["rw_maps"]))
    return sorted(
        name for name in (os.path.relpath(path, folder) for path in free) if name.isprintable() and ":" not in name
    )


def _linked_masks(masks: list[str], home: str, folder: str) -> dict[str, str]:
    links = (mask for mask in masks if os.path.islink(expand(mask, home, folder)))
    return {mask: "".join(filter(str.isprintable, hidden_by([mask], home, folder))) for mask in links}


def _placeholders(path: str) -> list[str]:
    text = files.peek(path, "/").decode(errors="replace")
    return sorted({*policy_file.bound_variables(text), *re.findall(rf"{PLACEHOLDER_MARK}(\w+)", text)})


def _project(projects: Projects, folder: str) -> ProjectSurvey:
    claim = projects.claim(folder)
    grants = projects.grants(folder, projects.teams[claim.team], claim.entry)
    paths = masked_paths(grants["mask"], projects.home, folder)
    masked = [os.path.relpath(path, folder) for path in paths if within(path, folder) and path.isprintable()]
    repository = git.folder(folder)
    config = files.peek(f"{repository}/config", repository) if repository else b""
    return ProjectSurvey(
        folder=folder,
        team=claim.team,
        command=claim.entry["command"],
        grants=grants,
        masked={name: os.path.isdir(f"{folder}/{name}") for name in masked},
        git=repository,
        tracked=git.tracked(folder, [POLICY_FILE, *masked]),
        git_secret=git.holds_secret(config),
        remote_hosts=git.remote_hosts(config),
        protected=_protected(folder, grants),
        linked_masks=_linked_masks(grants["mask"], projects.home, folder),
    )


def _projects(projects: Projects) -> tuple[list[ProjectSurvey], dict[str, Failure]]:
    """Those that can have a jail, and why each of the others can't."""
    usable, refused = [], {}
    for folder in projects.folders:
        try:
            folder.encode()
            usable.append(_project(projects, folder))
        except UnicodeError:
            refused[ascii(folder)] = Failure(what=f"the name of {folder!a} is not UTF-8", fix="rename the folder")
        except CageError as error:
            refused[folder] = failure_of(error)
    return usable, refused


def _user(account: Account, teams: Mapping[str, Spec]) -> UserSurvey:
    home, projects = os.path.realpath(account.home), Projects(account.home, teams)
    usable, refused = _projects(projects)
    own_file = os.path.join(home, POLICY_FILE)
    return UserSurvey(
        home=home,
        owner=[account.uid, account.gid],
        agent_files=_agent_files(home, projects),
        projects=usable,
        refused=refused,
        missing=[MissingProject(level=note.level, message=note.message, team=note.team) for note in projects.missing],
        git_secrets=[
            path
            for path in (f"{account.home}/.gitconfig", f"{account.home}/.config/git/config")
            if git.holds_secret(files.peek(os.path.realpath(path), "/"))
        ],
        placeholders=_placeholders(os.path.realpath(own_file)),
        always_mapped=[path for path in ALWAYS_FOLDERS if os.path.isdir(expand(path, home))],
        typed=None,
        tools={},
        editors=[
            found
            for found in user_editors.wrappable(home)
            if not any(within(found["settings"], top) for top in projects.folders)
        ],
        names={},
        policy_file=os.path.realpath(own_file),
        policy_file_error=_bad_link(own_file, account, projects),
    )


def _look_at(account: Account, teams: Mapping[str, Spec], programs: Sequence[str]) -> UserSurvey:
    if not programs:
        return account.call(partial(_user, account, teams))
    from . import user_habits  # a host compiles each import anew for each task, and only root can read the source

    return account.call(lambda: user_habits.added_to(_user(account, teams), account, teams, programs))


class _Users(NamedTuple):
    seen: dict[str, UserSurvey]
    failed: dict[str, Failure]
    absent: dict[str, Failure]


def _users(teams: Mapping[str, Spec], programs: Sequence[str]) -> _Users:
    users = _Users({}, {}, {})
    for name in users_of(teams):
        try:
            account = Account.named(name)
            if account.has_home():
                users.seen[name] = _look_at(account, teams_of(name, teams), programs)
            else:
                fix = "run the playbook again after the user's first login"
                users.absent[name] = Failure(what=f"the home {account.home} isn't there", fix=fix)
        except NoAccount as error:
            users.absent[name] = failure_of(error)
        except CageError as error:
            users.failed[name] = failure_of(error)
    return users


def _unread(error: Failure | None) -> FileSurvey:
    return {**NO_FILE, "record": None, "error": error}


def _load_each(targets: Sequence[Target]) -> dict[str, FileSurvey]:
    loaded: dict[str, FileSurvey] = {}
    for target in targets:
        try:
            loaded[target.path] = {**target.load(), "record": None, "error": None}
        except CageError as error:
            loaded[target.path] = _unread(failure_of(error))
    return loaded


def _load_as(user: str | None, targets: Sequence[Target]) -> dict[str, FileSurvey]:
    """In one process for all of a user's files."""
    try:
        account = Account.named(user) if user else None
    except CageError:  # a deleted account's files are no longer ours to look after
        return {target.path: _unread(None) for target in targets}
    try:
        return account.call(partial(_load_each, targets)) if account else _load_each(targets)
    except CageError as error:
        return {t.path: _unread(Failure(what=f"{t.path}: {error.what}", fix=error.fix)) for t in targets}


def load(ledger: Ledger, targets: Sequence[Target]) -> dict[str, FileSurvey]:
    """Each file with its record, or with the reason why it can't be read."""
    loaded = {}
    for user in dict.fromkeys(target.user for target in targets):
        loaded.update(_load_as(user, [target for target in targets if target.user == user]))
    for path, found in loaded.items():
        found["record"] = ledger.files.get(path) if found["error"] else ledger.record(path, found["digest"])
    return loaded


def _shared_python() -> str:
    """For the launchers. Ansible may run from a virtual environment, or a folder that only root can enter."""
    path = sys.executable if sys.prefix == sys.base_prefix else os.path.realpath(sys.executable)
    open_to_all = all(
        os.stat(step).st_mode & stat.S_IXOTH for step in (PurePath(path), *PurePath(os.path.realpath(path)).parents)
    )
    return path if open_to_all else "/usr/bin/python3"


def host(
    ledger: Ledger, request: Request, programs: Sequence[str], ai_jail_path: str | None, also: Sequence[Target] = ()
) -> HostSurvey:
    """`also` are files to read that the ledger may not know."""
    teams = effective(ledger.teams, request)
    binary, third = binaries.by_hand(ai_jail_path), binaries.pinned_third()
    version, users = binary and binaries.version_at(binary), _users(teams, programs)
    known = {**ledger.pending, **ledger.files}
    targets = [*(target for target in also if target.path not in known), *(target_of(*item) for item in known.items())]
    return HostSurvey(
        system=platform.system(),
        roles=sorted(PurePath(path).stem for path in glob.glob(f"{ledger.folder}/*.json")),
        python=_shared_python(),
        ai_jail_path=binary,
        ai_jail_version=version,
        ai_jail_third=third,
        ai_jail_pin=PurePath(third).parent.name if third else version,
        teams=teams,
        teams_changed=teams != ledger.teams,
        version=ledger.version,
        users=users.seen,
        failed_users=users.failed,
        absent_users=users.absent,
        files=load(ledger, targets),
    )
