"""The root file systems that disposable machines start from: Debian 12, finished by a script in images/."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from . import cache, system

PACKAGES = {
    "workstation": "python3,openssh-server,sudo,procps,iproute2,mount,busybox,git,zsh,fish,libnss-extrausers,"
    "curl,squid,python3-pip-whl",
    "node": "containerd,runc,runsc,containernetworking-plugins,busybox-static,iproute2,mount,iptables,ipset,conntrack",
}


def bootstrap(name: str, packages: str, archive: Path) -> None:
    command = ["mmdebstrap", "--quiet", "--variant=apt", f"--include={packages}"]
    hook = '--customize-hook=sh "$IMAGE_SETUP" "$1"'
    environment = os.environ | {"TMPDIR": str(archive.parent), "IMAGE_SETUP": str(setup_of(name))}
    subprocess.run([*command, hook, "bookworm", archive], env=environment, umask=0o022, check=True)


def setup_of(name: str) -> Path:
    return Path(__file__).with_name("images") / f"{name}.sh"


def archive(name: str, packages: str) -> Path:
    system.require_root_tools()
    recipe = (packages, setup_of(name).read_text())
    return cache.built(name, recipe, lambda target: bootstrap(name, packages, target / "root.tar")) / "root.tar"


def root(name: str) -> Path:
    """Unpacked, and owned by the user namespace that disposable machines run in."""
    system.require_root_tools()

    def build(target: Path) -> None:
        packed = target / "root.tar"
        bootstrap(name, PACKAGES[name], packed)
        (target / "root").mkdir()
        os.chown(target / "root", system.SHIFT, system.SHIFT)
        with system.shifted_root() as enter, packed.open() as stream:
            unpack = ["tar", "-x", "--numeric-owner", "--exclude=./dev/*", "-C", str(target / "root")]
            subprocess.run([*enter, *unpack], stdin=stream, cwd="/", check=True)
        packed.unlink()

    return cache.built(name, (PACKAGES[name], setup_of(name).read_text()), build) / "root"
