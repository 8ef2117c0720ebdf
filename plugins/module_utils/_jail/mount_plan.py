"""Reads the output of `ai-jail --dry-run`: bwrap's arguments on Linux, a Seatbelt profile on macOS."""

from __future__ import annotations

import os
import re
from collections import deque
from dataclasses import dataclass, field
from functools import cached_property

from .._base.errors import CageError
from .exposure import within
from .places import DETOUR

_WRITABLE = {"--bind", "--bind-try", "--dev-bind", "--dev-bind-try"}
_READ_ONLY = {"--ro-bind", "--ro-bind-try"}
_EMPTY = {"--tmpfs", "--dev", "--proc"}
_ARGUMENT_COUNT = {
    **dict.fromkeys((*_WRITABLE, *_READ_ONLY, "--symlink", "--setenv", "--chmod"), 2),
    **dict.fromkeys((*_EMPTY, "--dir", "--chdir", "--hostname", "--unsetenv", "--perms", "--remount-ro"), 1),
    **dict.fromkeys(("--overlay-src", "--size"), 1),
    "--overlay": 3,
    **dict.fromkeys(("--die-with-parent", "--new-session", "--clearenv"), 0),
}
_PINNED = "run ansible-playbook site.yml, which installs the pinned ai-jail"
_PIECE = re.compile(r"""([ \t\r\n]+)|([^ \t\r\n'"\\]+)|'([^']*)'|\\(.)|"((?:\\.|[^"\\])*)"|.""", re.DOTALL)


@dataclass(frozen=True)
class Mount:
    target: str
    source: str | None = None  # None for an empty file system, and for a Seatbelt deny
    writable: bool = False

    @cached_property
    def real_source(self) -> str | None:
        return self.source and os.path.realpath(self.source)


@dataclass
class MountPlan:
    """None stands for what this kind of plan doesn't show."""

    mounts: list[Mount] = field(default_factory=list)
    writable: list[str] = field(default_factory=list)
    open_network: bool = False
    shares_dotfiles: bool = False
    lockdown: bool = False
    hosts: set[str] | None = None
    ports: set[int] | None = None
    variables: set[str] | None = None
    missing_barriers: list[str] = field(default_factory=list)

    def shows(self, path: str) -> bool:
        """Whether a real path of the host can be seen in the jail, under any name."""
        for index, mount in enumerate(self.mounts):
            source = mount.real_source
            if not source or not (within(path, source) or within(source, path)):
                continue
            seen = (
                os.path.normpath(f"{mount.target}/{os.path.relpath(path, source)}")
                if within(path, source)
                else mount.target
            )
            if not any(within(seen, later.target) for later in self.mounts[index + 1 :]):
                return True
        return False


def _values(words: list[str], flag: str) -> list[str]:
    return [value for name, value in zip(words, words[1:]) if name == flag]


def _split(text: str) -> list[str]:
    """As `shlex.split`, which takes a minute over the one long word that a planted `.ai-jail` can bring."""
    words: list[list[str]] = [[]]
    for match in _PIECE.finditer(text):
        if not match.lastindex:
            raise ValueError("a quote is never closed")
        if match[1]:
            words.append([])
        else:
            words[-1].append(re.sub(r'\\(["\\])', r"\1", match[5]) if match[5] else match[match.lastindex])
    return ["".join(pieces) for pieces in words if pieces]


def _bwrap(text: str) -> MountPlan:
    # Each line ends in a backslash. Inside quotes a line break is part of a value.
    words = deque([word for word in _split(text) if word != "\n"][1:])
    plan, seen, variables = MountPlan(), set(), set()
    while words[0] != "--":
        option = words.popleft()
        count = 0 if option.startswith("--unshare-") else _ARGUMENT_COUNT.get(option)
        if count is None:
            # Whatever stood there is not quoted: after a misread it could be a variable's value.
            raise CageError("the mount plan has an option that the audit doesn't know", _PINNED)
        values = [words.popleft() for _ in range(count)]
        seen.add(option)
        if option in _WRITABLE | _READ_ONLY:
            plan.mounts.append(Mount(os.path.normpath(values[1].removeprefix(DETOUR)), values[0], option in _WRITABLE))
        elif option in _EMPTY:
            plan.mounts.append(Mount(os.path.normpath(values[0])))
        elif option == "--overlay-src":
            plan.mounts.append(Mount(values[0], values[0]))
        elif option == "--overlay":
            plan.writable.append(values[0])
        elif option == "--setenv":
            variables.add(values[0])
    command = list(words)[1:]
    wrapper = command[: command.index("--")] if "--" in command else []
    plan.writable += [mount.source for mount in plan.mounts if mount.source and mount.writable]
    plan.open_network = "--unshare-net" not in seen
    plan.lockdown = "--lockdown" in wrapper
    plan.shares_dotfiles = "--private-home" not in wrapper and not plan.lockdown
    plan.hosts = {*_values(wrapper, "--allow-host"), *_values(wrapper, "--allow-private-host")}
    plan.ports = set(map(int, _values(wrapper, "--forward-port")))
    plan.variables = variables if "--clearenv" in seen else {"*"}
    plan.missing_barriers = [flag[2:] for flag in ("--landlock", "--seccomp") if flag not in wrapper]
    return plan


def _seatbelt(profile: str) -> MountPlan:
    """The last matching rule wins, as the last mount does."""
    plan = MountPlan()
    if "(deny default)" not in profile:
        plan.mounts.append(Mount("/", "/", writable=True))
        plan.writable.append("/")
    rules = re.findall(r"^(?=.*\)$)\((allow|deny)((?: [\w*-]+)+)(.*)\)$", profile, re.MULTILINE)
    for verb, operations, filters in rules:
        if verb == "allow" and " network-outbound" in operations and not filters:
            plan.open_network = True
        paths = re.findall(r'\((subpath|literal) "((?:\\.|[^"\\])*)"\)', filters) if filters else [("subpath", "/")]
        for form, quoted in paths:
            path = re.sub(r"\\(.)", r"\1", quoted)
            # A literal folder gives its listing, not its files.
            if " file-read*" in operations and (form == "subpath" or not os.path.isdir(path)):
                plan.mounts.append(Mount(path, path if verb == "allow" else None))
            # ai-jail always grants the terminal, and a temporary folder of its own.
            if verb == "allow" and " file-write*" in operations and not re.match(r"/dev/|/private/var/folders/", path):
                plan.writable.append(path)
    return plan


def parse(text: str) -> MountPlan:
    text = re.sub(r"\A(?:rlimit .*\n)+", "", text)  # from version 3.6 on
    try:
        return _seatbelt(text.partition("# SBPL profile:\n")[2]) if text.startswith("# sandbox-exec") else _bwrap(text)
    except (IndexError, ValueError):
        raise CageError("the mount plan can't be read", _PINNED) from None
