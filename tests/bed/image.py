"""The root file systems that disposable machines start from: Debian 12, finished by a script in images/."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from . import cache, system

PACKAGES = {
    "workstation": "python3,openssh-server,sudo,procps,iproute2,mount,busybox,git,zsh",
    "node": "containerd,runc,runsc,containernetworking-plugins,busybox-static,iproute2,mount",
}


def root(name: str) -> Path:
    system.require_root_tools()
    setup = Path(__file__).with_name("images") / f"{name}.sh"

    def build(target: Path) -> None:
        archive = target / "root.tar"
        command = ["mmdebstrap", "--quiet", "--variant=apt", f"--include={PACKAGES[name]}"]
        hook = '--customize-hook=sh "$IMAGE_SETUP" "$1"'
        environment = os.environ | {"TMPDIR": str(target), "IMAGE_SETUP": str(setup)}
        subprocess.run([*command, hook, "bookworm", archive], env=environment, umask=0o022, check=True)
        (target / "root").mkdir()
        os.chown(target / "root", system.SHIFT, system.SHIFT)
        with system.shifted_root() as enter, archive.open() as stream:
            unpack = ["tar", "-x", "--numeric-owner", "--exclude=./dev/*", "-C", str(target / "root")]
            subprocess.run([*enter, *unpack], stdin=stream, cwd="/", check=True)
        archive.unlink()

    return cache.built(name, (PACKAGES[name], setup.read_text()), build) / "root"
