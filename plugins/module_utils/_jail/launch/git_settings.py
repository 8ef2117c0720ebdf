"""Gives a jail the developer's git settings as they apply in this project, without credentials."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import NamedTuple

from ..exposure import expand
from . import programs
from .jail import HAS_MOUNTS, Jail

_PATH_KEYS = (
    *("core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template", "init.templatedir"),
    *("blame.ignorerevsfile", "http.sslcainfo"),
)
_READ_UNASKED = ("~/.config/git/ignore", "~/.config/git/attributes")
_DROPPED_SECTIONS = ("include", "includeif", "credential", "sendemail", "imap")
_DROPPED_NAMES = ("proxy", "extraheader", "cookiefile", "sslkey", "sslcert", "token", "pass", "secret", "apikey")


class GitSetting(NamedTuple):
    scope: str
    key: str
    value: str | None  # None for a key that stands alone
    origin: str = ""  # the file that has it


# The project's config, and the records of worktrees that the jail can't see, are read-only. These would write them.
_FOR_THE_JAIL = (
    GitSetting("global", "branch.autosetupmerge", "false"),
    *(
        GitSetting("global", f"gc.{name}", "never")
        for name in ("reflogexpire", "reflogexpireunreachable", "worktreepruneexpire")
    ),
)


def _listed(git: str, folder: str, environment: dict[str, str]) -> bytes | None:
    """`git config` reads files and starts no program. subprocess would take longer to load than this takes to run."""
    reading, writing = os.pipe()
    command = [git, "-C", folder, "config", "--list", "--includes", "--show-scope", "--show-origin", "-z"]
    streams = [(os.POSIX_SPAWN_DUP2, writing, 1), (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    child = os.posix_spawn(git, command, environment, file_actions=streams)
    os.close(writing)
    with os.fdopen(reading, "rb") as stream:
        output = stream.read()
    return None if os.waitpid(child, 0)[1] else output


def read(jail: Jail) -> list[GitSetting]:
    git = programs.find("git", jail.search)
    if not git:
        return []
    kept = ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL")
    environment = {name: jail.environment[name] for name in kept if name in jail.environment}
    output = _listed(git, jail.site.root, environment) or _listed(git, "/", environment)
    if output is None:
        jail.remark("git can't read your settings, so the jail has none of them", "run git config --list to see why")
    words = os.fsdecode(output or b"").split("\0")
    origins = (os.path.join(jail.site.root, origin.removeprefix("file:")) for origin in words[1::3])
    entries = (
        (scope, origin, *entry.partition("\n")) for scope, origin, entry in zip(words[::3], origins, words[2::3])
    )
    return [
        GitSetting(scope, key, value if assigned else None, origin) for scope, origin, key, assigned, value in entries
    ]


def _is_kept(setting: GitSetting) -> bool:
    section, name = setting.key.partition(".")[0], setting.key.rpartition(".")[2]
    if section in _DROPPED_SECTIONS or (section != "alias" and any(word in name for word in _DROPPED_NAMES)):
        return False
    if section == "url":  # a rewrite to ssh would end fetching, and one with a login is a credential
        return "@" not in setting.key and not setting.key.startswith("url.ssh:")
    return "://" not in f"{setting.key} {setting.value}" or "@" not in f"{setting.key} {setting.value}"


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'


def flattened(settings: list[GitSetting]) -> str:
    """One file for all that the developer's own files and their includes set."""
    # A project's config may include a file from the home, which is where a second identity often is.
    own = (s for s in settings if s.scope == "global" or (s.scope == "local" and s.key in ("user.name", "user.email")))
    lines = []
    for setting in filter(_is_kept, own):
        section, _, rest = setting.key.partition(".")
        subsection, has_one, name = rest.rpartition(".")
        lines.append(f"[{section} {_quoted(subsection)}]" if has_one else f"[{section}]")
        lines.append(f"\t{name}" if setting.value is None else f"\t{name} = {_quoted(setting.value)}")
    return "".join(f"{line}\n" for line in lines)


def named_paths(settings: list[GitSetting], scope: str, home: str) -> Iterator[str]:
    """The files and folders that this scope names by a whole path."""
    for setting in settings:
        if setting.scope == scope and setting.key in _PATH_KEYS and (setting.value or "").startswith(("/", "~/")):
            yield os.path.normpath(expand(setting.value or "", home))


def included(settings: list[GitSetting], home: str) -> list[str]:
    """The real paths of the files that git reads as more settings, or would under some condition."""
    includes = (s for s in settings if s.key.partition(".")[0] in ("include", "includeif") and s.value)
    return [os.path.realpath(expand(s.value or "", home, os.path.dirname(s.origin))) for s in includes]


def _filters(settings: list[GitSetting]) -> list[str]:
    """The programs, such as git-lfs, without which git can't add a file. A path may be an agent's choice."""
    commands = (s.value or "" for s in settings if s.key.startswith("filter.") and not s.key.endswith(".required"))
    return list(dict.fromkeys(word for command in commands for word in command.split()[:1] if "/" not in word))


def add(jail: Jail, settings: list[GitSetting]) -> None:
    path = jail.show_text("gitconfig", os.fsencode(flattened([*settings, *_FOR_THE_JAIL])), f"{jail.home}/.gitconfig")
    if not HAS_MOUNTS:
        jail.variables["GIT_CONFIG_GLOBAL"] = path
    for name in _READ_UNASKED:
        jail.mounts.lend(jail.place(name))
    for named in named_paths(settings, "global", jail.home):
        if os.path.exists(named):
            jail.lend_or_say(named)
    for name in _filters(settings):
        programs.equip_name(jail, name)
