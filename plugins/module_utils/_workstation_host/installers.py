"""Has cargo, mise or Homebrew fetch an ai-jail binary. None of them gets to put it on the PATH."""

from __future__ import annotations

import json
import os
import pwd
import tempfile
from collections.abc import Mapping
from typing import Literal

from .._base.errors import CageError
from .._base.processes import run
from . import archive
from .accounts import Account

Installer = Literal["cargo", "brew", "mise"]
_USUAL_FOLDERS: dict[Installer, tuple[str, ...]] = {
    "cargo": ("~/.cargo/bin", "/usr/local/cargo/bin", "/usr/local/bin", "/opt/homebrew/bin", "/usr/bin"),
    "brew": ("/opt/homebrew/bin", "/usr/local/bin", "/home/linuxbrew/.linuxbrew/bin"),
    "mise": ("~/.local/bin", "/usr/local/bin", "/opt/homebrew/bin", "/usr/bin"),
}
_FORMULA = "akitaonrails/tap/ai-jail"
_PATIENCE = 2 * 3600  # seconds for one command
_MOST_QUOTED = 1500  # characters from the end of what a command said


def _find(name: Installer, given: str) -> str:
    places = [given] if given else [f"{folder}/{name}" for folder in _USUAL_FOLDERS[name]]
    paths = (os.path.abspath(os.path.expanduser(os.path.expandvars(place))) for place in places)
    found = next(filter(os.path.exists, paths), None)
    if not found:
        raise CageError(
            f"{name} is not at {', '.join(places)}",
            "install it, name it in ai_jail_installer, or set ai_jail_checksum to install the release archive",
        )
    return found


def _output_of(*command: str, environment: Mapping[str, str] | None = None, folder: str = "/") -> str:
    done = run(command, environment, _PATIENCE, folder)
    if done.returncode:
        said = (done.stderr or done.stdout).strip()[-_MOST_QUOTED:]
        raise CageError(
            f"{command[0]} {command[1]} failed, so ai-jail was not installed: {said}",
            "mend that on the host, or set ai_jail_checksum to install the release archive",
        )
    return done.stdout


def _brew_install(brew: str, version: str, owner: Account) -> None:
    environment = {**os.environ, **{name: value for name, value in owner.environment.items() if name != "PATH"}}

    def output_of(*arguments: str) -> str:
        return _output_of(brew, *arguments, environment=environment)

    output_of("tap", os.path.dirname(_FORMULA))
    offered = json.loads(output_of("info", "--json=v2", _FORMULA))["formulae"][0]["versions"]["stable"]
    if offered != version:
        raise CageError(
            f"Homebrew offers only ai-jail {offered}, not {version}",
            "set ai_jail_method to cargo, or to archive with ai_jail_checksum; or pin that version for the launchers",
        )
    output_of("install", _FORMULA)
    output_of("unlink", _FORMULA)  # linked, a later `brew upgrade` would put another version first on the PATH


def _from_brew(brew: str, version: str) -> bytes:
    """Homebrew refuses to run as root, and installs only its tap's newest version."""
    owner = Account.named(pwd.getpwuid(os.lstat(brew).st_uid).pw_name)
    owner.call(lambda: _brew_install(brew, version, owner))
    return archive.read(f"{os.path.dirname(os.path.dirname(brew))}/opt/ai-jail/bin/ai-jail", None)


def fetch(name: Installer, version: str, given_path: str) -> bytes:
    program = _find(name, given_path)
    if name == "brew":
        return _from_brew(program, version)
    # cargo runs build scripts there, and /tmp is the likelier of the two to be small or noexec.
    with tempfile.TemporaryDirectory(prefix="agentcage.", dir="/var/tmp") as staging:
        if name == "cargo":
            places = (f"--root={staging}", f"--target-dir={staging}/target")
            _output_of(program, "install", "--quiet", "--locked", f"--version={version}", *places, "ai-jail")
        else:
            package = f"github:akitaonrails/ai-jail@{version}"
            _output_of(program, "install-into", package, f"{staging}/bin", folder=staging)
        return archive.read(f"{staging}/bin/ai-jail", None)
