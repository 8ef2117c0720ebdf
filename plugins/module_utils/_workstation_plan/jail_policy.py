"""The work of the role jail_policy."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from .._base.errors import Message
from .._base.notes import Note
from .._base.variables import name_of
from .._jail import content
from .._jail.exposure import expand, normalise
from .._jail.grants import Grants, is_granted, no_grants
from .._jail.policy_file import POLICY_FILE
from .._jail.teams import Spec, roster, teams_of, variables_of
from .._policy.network import under
from .._workstation_host.records import ProjectSurvey, UserSurvey
from . import devcontainer
from .plan import File
from .session import Session

_FORGES = ("github.com", "gitlab.com", "bitbucket.org", "codeberg.org", "dev.azure.com")


def _direct(spec: Spec, project: ProjectSurvey) -> Grants:
    """What ai-jail gets when it is typed by hand in this project."""
    grants = project["grants"]
    return grants if spec["direct_launch"] else no_grants(grants["mask"], lockdown=grants["lockdown"])


def _project_files(name: str, user: UserSurvey, project: ProjectSurvey, spec: Spec) -> Iterator[File]:
    folder = project["folder"]
    grants = _direct(spec, project)
    # The developer's own `secret_hosts` kept these from the jail, which by hand can't be given the placeholder.
    passed = [entry for entry in grants["from_team"]["env_pass"] if name_of(entry) not in user["placeholders"]]
    masks = [project["linked_masks"].get(mask, mask) for mask in grants["mask"]]
    grants = {**grants, "from_team": {**grants["from_team"], "env_pass": passed}, "mask": list(filter(None, masks))}
    impose = partial(content.project, grants=grants, command=project["command"], protected=project["protected"])
    yield File(f"{folder}/{POLICY_FILE}", format="toml", impose=impose, mode=0o600, user=name, anchor=folder)
    # These look empty in the jail, where `git add -A` would commit them so.
    paths = (normalise(expand(name, user["home"], folder)) for name in (POLICY_FILE, *project["grants"]["mask"]))
    ignored = [path.removeprefix(folder) for path in paths if path.startswith(folder + "/")]
    if spec["devcontainer"]:
        ignored.append(f"/{devcontainer.PATH}")
        text = devcontainer.render(spec["devcontainer"], folder, user["owner"], project["grants"], project["masked"])
        yield File(f"{folder}/{devcontainer.PATH}", text, user=name, anchor=folder, private=bool(spec["env"]))
    if project["git"]:
        anchor = folder if posixpath.dirname(project["git"]) == folder else project["git"]
        exclude = f"{project['git']}/info/exclude"
        yield File(exclude, format="block", impose=lambda _: {"block": ignored}, mode=None, user=name, anchor=anchor)


def _warnings(session: Session, project: ProjectSurvey) -> None:
    folder, team, grants = project["folder"], project["team"], project["grants"]
    masked = [name for name in project["tracked"] if name != POLICY_FILE]
    if masked:
        message = f"git tracks {', '.join(masked)}, which looks empty in the jail, where the agent could commit it so"
        session.note("warning", f"{folder}: {message}", team, fix="untrack the file, or take it out of mask")
    if POLICY_FILE in project["tracked"]:
        message = "git tracks .ai-jail, so a checkout can replace the policy, and ai-jail 3 would delete it"
        session.note("warning", f"{folder}: {message}", team, fix="run git rm --cached .ai-jail there")
    if project["git_secret"]:
        message = "the git config holds a token or password, which the agent can read"
        session.note("warning", f"{folder}: {message}", team, fix="revoke it, and use a credential helper")
    allowed = (*grants["from_team"]["allow_hosts"], *grants["from_team"]["allow_private_hosts"])
    forges = {host for host in (*_FORGES, *project["remote_hosts"]) if any(under(host, top) for top in allowed)}
    if forges:
        message = f"the jail can reach {', '.join(sorted(forges))}, so any token that the agent finds can push"
        session.note("warning", message, team, fix="take the host out of egress, unless the agent must fetch from it")


def _home_place(name: str, user: UserSurvey) -> File:
    path = user["policy_file"]
    return File(path, format="toml", mode=0o600, user=name, anchor=posixpath.dirname(path))


def _home_file(session: Session, name: str, user: UserSurvey, projects: list[ProjectSurvey], failed: set[str]) -> File:
    trusted = [
        project["folder"]
        for project in projects
        if f"{project['folder']}/{POLICY_FILE}" not in failed
        and is_granted(_direct(session.teams[project["team"]], project))
    ]
    teams = teams_of(name, session.teams)
    launched = roster(spec for spec in teams.values() if spec["launchers"])
    impose = partial(
        content.home,
        trusted=trusted,
        agents=list(roster(teams.values()).values()),
        folder=user["home"],
        granted=variables_of(teams),
        sharing=content.Sharing(launched, len(teams) > 1, user["always_mapped"]),
    )
    return replace(_home_place(name, user), impose=impose)


def _usable_projects(session: Session, name: str, user: UserSurvey) -> list[ProjectSurvey]:
    for note in user["missing"]:
        session.note(note["level"], f"{name}: {note['message']}", note["team"])
    for path in user["git_secrets"]:
        what = f"{path} holds a token or password, and the jail can read it"
        session.note("warning", what, fix="revoke it, and use a credential helper")
    for folder, failure in user["refused"].items():
        session.note("error", failure["what"], fix=failure["fix"])
        session.keep_under(folder)
    for project in user["projects"]:
        _warnings(session, project)
    return user["projects"]


def _report_teams(session: Session) -> None:
    for team, spec in session.teams.items():
        if spec["vanished"] and spec["fleet"] == session.request["fleet"]:
            what = "the team is no longer in this host's inventory, and keeps its jail policy"
            message = Message(what, f"run ansible-playbook remove.yml -e cage_only={team}")
            session.notes.append(Note("warning", str(message), team))
        if spec["devcontainer"]:
            network = spec["devcontainer"]["network"]
            reach = "is offline" if network == "none" else f"reaches whatever the network {network} allows"
            session.note("info", f"Docker has no host allowlist, so the dev container {reach}", team)


def run(session: Session) -> None:
    """A folder is trusted only after its file is ours, and its file is given back only after the trust has gone."""
    session.require_ai_jail()
    _report_teams(session)
    users = session.users()
    projects = {name: _usable_projects(session, name, user) for name, user in users.items()}
    in_projects = [
        file
        for name, listed in projects.items()
        for project in listed
        for file in _project_files(name, users[name], project, session.teams[project["team"]])
    ]
    in_homes = [_home_place(name, user) for name, user in users.items() if not user["policy_file_error"]]
    session.read([*in_projects, *in_homes])
    failed = session.put(in_projects)
    homes = {}
    for name, user in users.items():
        failure = user["policy_file_error"]
        if failure:
            session.note("error", failure["what"], fix=failure["fix"])
            session.keep_of(name)
        else:
            homes[name] = _home_file(session, name, user, projects[name], failed)
    failed = session.put(list(homes.values()))
    for name in (name for name, file in homes.items() if file.path in failed):
        session.keep_of(name)
    session.release_the_rest()
