"""A disposable workstation: sshd, the account ops for Ansible, and the developers dev1 and dev2. Needs root."""

from __future__ import annotations

import subprocess
from collections.abc import Mapping
from pathlib import Path

from .machine import Machine


def write_ssh_config(bed: Path) -> None:
    """One key and one ssh_config for all of a bed's hosts, which are reached by name and have no address."""
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "bed", "-f", bed / "id"], check=True)
    (bed / "ssh_config").write_text(
        f'User ops\nIdentityFile "{bed}/id"\nIdentitiesOnly yes\nIdentityAgent none\nLogLevel ERROR\n'
        "StrictHostKeyChecking no\nUserKnownHostsFile /dev/null\n"
        f"ProxyCommand sh -c 'exec nsenter --all --target=$(cat \"{bed}/%h/pid\") busybox nc 127.0.0.1 22'\n"
    )


class Workstation(Machine):
    def start(self, shares: Mapping[Path, str] | None = None) -> Workstation:
        self.boot("workstation", {"authorized_keys": (self.folder.parent / "id.pub").read_text()}, shares or {})
        return self

    def snapshot(self) -> dict[str, tuple[int, int, int]]:
        """Every file written since boot, but for what logging in leaves: {path: (mode, size, mtime)}."""
        upper = self.folder / "upper"
        noise = ("/home/ops/", "/root/.ansible/", "/run/", "/tmp/", "/var/log/", "/var/lib/sudo/")
        files = {"/" + str(path.relative_to(upper)): path.lstat() for path in upper.rglob("*") if not path.is_dir()}
        return {
            name: (found.st_mode, found.st_size, found.st_mtime_ns)
            for name, found in files.items()
            if not name.startswith(noise) and "__pycache__" not in name
        }
