"""Gives a jail the developer's tools: their settings without credentials, the team's caches, and the programs."""

from __future__ import annotations

import contextlib
import os
import pwd
import re
from functools import partial

from ..._base import files
from ..._base.errors import CageError
from ..._base.variables import without_login
from .. import toolchains
from ..places import PROXY_PORT
from ..toolchains import TOOLCHAINS, SettingsFile
from . import programs
from .jail import HAS_MOUNTS, Jail
from .store import VERSION, get, name_for, put

_CERTIFICATE = r"(?:~|/)[^\s\"'<>=]*\.(?:pem|crt|cer)\b"


def _clean(source: str, file: SettingsFile) -> bytes:
    from .. import tool_settings  # slow to load, and needed only when a file has changed

    try:
        return tool_settings.for_the_jail((get(source) or b"").decode("utf-8-sig", "replace"), file.syntax).encode()
    except CageError as error:
        raise CageError(f"{source}: {error.what}", error.fix) from None


def _replace(copy: str, content: bytes) -> None:
    put(copy, content)
    folder, name = os.path.split(copy)
    for older in os.listdir(folder):
        if older != name and "." not in older:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(f"{folder}/{older}")


def _settings(jail: Jail, file: SettingsFile, *, is_listed: bool) -> None:
    """Without its settings a tool would take a private package's name from the public registry."""
    source, target = toolchains.source_of(file, jail.home, jail.environment), jail.place(file.path)
    if os.path.isfile(source) and not jail.may_copy(source):
        jail.remark(f"{source} is not in the jail, as an agent can change where its link leads", "make it a plain file")
        return
    if os.path.isfile(source):
        status = os.stat(source)
        stamp = f"{VERSION}-{status.st_ino}-{status.st_ctime_ns}"
    elif file.syntax in toolchains.JAVAS and (is_listed or os.path.isdir(os.path.dirname(target))):
        stamp = VERSION  # it still has to be told of the proxy
    else:
        return
    if not HAS_MOUNTS:
        jail.remark(f"{source} is not in the jail on macOS", "name the registry in the project's own settings")
        return
    copy = f"{jail.store.folder}/settings/{name_for(source)}/{stamp}"
    content = get(copy)
    if content is None:
        content = _clean(source, file)
        jail.steps.append(partial(_replace, copy, content))
    if jail.proxy_port and file.syntax in toolchains.JAVAS:  # they are told the port, which differs for each launch
        copy = f"{jail.store.folder}/run/{os.getpid()}.{name_for(source)}"
        with_port = re.sub(rb"(?<=[=>])%d\b" % PROXY_PORT, b"%d" % jail.proxy_port, content)
        jail.steps.append(partial(put, copy, with_port))
        jail.leftovers.append(copy)
    jail.mounts.cover(copy, target)
    if re.search(rb"\.(?:pem|crt|cer)\b", content):
        for path in re.findall(_CERTIFICATE, os.fsdecode(content)):
            _lend_certificate(jail, jail.place(path))


def _lend_certificate(jail: Jail, path: str) -> bool:
    """A client's certificate may share a file with its key."""
    return os.path.isfile(path) and b"PRIVATE KEY" not in (get(path) or b"") and jail.mounts.lend(path)


def _lend_folders(jail: Jail, folders: tuple[str, ...], variables: tuple[str, ...]) -> None:
    for folder in folders:
        jail.mounts.lend(jail.place(folder))
    for name in variables:
        value = jail.environment.get(name, "").rstrip("/")
        if value.startswith("/") and jail.mounts.lend(value):
            jail.variables[name] = value


def _pnpm_store(jail: Jail) -> None:
    """pnpm would pick a store by its mounts, and then refuse what was installed on the other side of the jail."""
    if programs.find("pnpm", jail.search):
        store = f"{jail.environment.get('PNPM_HOME') or jail.place('~/.local/share/pnpm')}/store"
        jail.give_cache(store)
        jail.variables.update(npm_config_store_dir=store, pnpm_config_store_dir=store)


def _caches(jail: Jail) -> None:
    jail.give_cache(jail.place("~/.cache"))
    for name, toolchain in TOOLCHAINS.items():
        for cache, sign in toolchain.caches.items():
            if name in jail.site.spec["toolchains"] or os.path.isdir(jail.place(sign)):
                jail.give_cache(jail.place(cache))
    _pnpm_store(jail)


def _mise(jail: Jail) -> None:
    """As ai-jail would, whose own way runs a login shell that undoes the jail's PATH."""
    mise = programs.find("mise", jail.search)
    if mise:
        _lend_folders(jail, tuple(toolchains.MISE_FOLDERS.values()), tuple(toolchains.MISE_FOLDERS))
        jail.variables.update(AGENTCAGE_MISE=programs.equip(jail, mise), MISE_NOT_FOUND_AUTO_INSTALL="false")
        jail.variables["MISE_TRUSTED_CONFIG_PATHS"] = jail.site.root


def _pre_commit_hooks(jail: Jail) -> None:
    """They were cloned from forges that a jail can't reach. Beside them lie every project's unstaged changes."""
    top = jail.place("~/.cache/pre-commit")
    index = get(f"{top}/db.db")
    if index is None or jail.mounts.shows(top) or not HAS_MOUNTS:
        return
    for name in (name for name in os.listdir(top) if name.startswith("repo")):
        jail.mounts.lend(f"{top}/{name}")
    copy, copied = jail.in_team(f"{top}/db.db"), jail.in_team(f"{top}/db.db", "copied/home")

    def renew() -> None:
        if get(copied) != index or not os.path.lexists(copy):
            files.write(copy, jail.store.folder, index, 0o600)
            put(copied, index)

    jail.steps.append(renew)


def _programs(jail: Jail) -> None:
    listed = [TOOLCHAINS[name] for name in jail.site.spec["toolchains"]]
    _lend_folders(jail, toolchains.ALWAYS_FOLDERS, ("RUSTUP_HOME",))
    if jail.environment.get("CARGO_HOME"):
        jail.mounts.lend(f"{jail.environment['CARGO_HOME']}/bin")
    if "python" in jail.site.spec["toolchains"]:
        _pre_commit_hooks(jail)
    if listed:
        _lend_folders(jail, toolchains.SHARED_FOLDERS, toolchains.SHARED_FOLDER_VARIABLES)
    for toolchain in listed:
        _lend_folders(jail, toolchain.folders, toolchain.folder_variables)
    for toolchain in listed:
        for name in toolchain.programs:
            programs.equip_name(jail, name)


def _account(jail: Jail) -> None:
    """The jail can't ask a directory service who its user is."""
    listed = get("/etc/passwd") or b""
    if not HAS_MOUNTS or b":x:%d:" % os.getuid() in listed:
        return
    import grp

    with contextlib.suppress(KeyError):
        user = pwd.getpwuid(os.getuid())
        line = f"{user.pw_name}:x:{user.pw_uid}:{user.pw_gid}::{user.pw_dir}:{user.pw_shell}\n"
        jail.show_text("passwd", listed + os.fsencode(line), "/etc/passwd")
        line = f"{grp.getgrgid(os.getgid()).gr_name}:x:{os.getgid()}:\n"
        jail.show_text("group", (get("/etc/group") or b"") + os.fsencode(line), "/etc/group")


def add_caches(jail: Jail, closed: set[str]) -> None:
    if "no_toolchains" not in closed:
        _caches(jail)


def add(jail: Jail, closed: set[str]) -> None:
    """`closed` are the switches that the developer has closed."""
    if "no_mise" not in closed:
        _mise(jail)
    if "no_toolchains" not in closed:
        _programs(jail)
    for name, toolchain in TOOLCHAINS.items():
        for file in toolchains.settings_in(toolchain, jail.home):
            _settings(jail, file, is_listed=name in jail.site.spec["toolchains"])
        values = ((variable, jail.environment.get(variable)) for variable in toolchain.variables)
        jail.variables.update((variable, without_login(value)) for variable, value in values if value)
    for file in toolchains.found_in_place(toolchains.ALL_IN_PLACE, jail.home, jail.environment):
        real = os.path.realpath(file.path)  # nothing can be mounted on a link
        if HAS_MOUNTS and jail.mounts.shows(real) and jail.may_copy(file.path):
            _settings(jail, file._replace(path=real), is_listed=False)
    for variable in toolchains.CERTIFICATE_VARIABLES:
        if _lend_certificate(jail, jail.environment.get(variable, "")):
            jail.variables[variable] = jail.environment[variable]
    _account(jail)
