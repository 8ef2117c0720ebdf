"""A disposable machine: an image booted in namespaces of its own, with no route out. Needs root."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Mapping
from pathlib import Path

from . import image, system
from .processes import spawn, wait_for

BOOT = Path(__file__).with_name("boot.sh")
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.name = folder.name

    @property
    def pid(self) -> str:
        return (self.folder / "pid").read_text()

    def boot(self, image_name: str, etc: Mapping[str, str], shares: Mapping[Path, str]) -> None:
        """`etc` are files to add to /etc; `shares` are folders of this machine to mount in it, read-only."""
        root = image.root(image_name)
        for path in (self.folder, *(self.folder / name for name in ("upper", "work", "root", "etc"))):
            path.mkdir()
            path.chmod(0o755)
            os.chown(path, system.SHIFT, system.SHIFT)
        for name, text in etc.items():
            (self.folder / "etc" / name).write_text(text)
            (self.folder / "etc" / name).chmod(0o644)
        log = self.folder / "init.log"
        mounts = [f"{source}:{target}" for source, target in shares.items()]
        with system.shifted_root() as enter:
            isolate = ["unshare", "--mount", "--pid", "--net", "--uts", "--ipc", "--kill-child"]
            command = [*enter, *isolate, "sh", "-c", BOOT.read_text(), "boot", self.name, root, *mounts]
            init = spawn(self.folder, "init", command, cwd=self.folder, env={"PATH": PATH}, umask=0o022)
            wait_for(self.name, lambda: "listening" in log.read_text() or init.poll() is not None, log=log)
        if init.poll() is not None:
            raise RuntimeError(f"{self.name} didn't start: {log.read_text()}")
        (self.folder / "pid").write_text(Path(f"/proc/{init.pid}/task/{init.pid}/children").read_text().strip())

    def attempt(self, script: str, user: str = "root", send: str = "") -> subprocess.CompletedProcess[str]:
        """Run a script in a login shell of that user."""
        return subprocess.run(
            ["nsenter", "--all", f"--target={self.pid}", "su", "-", user, "-c", script],
            input=send,
            env={"PATH": PATH},
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            check=False,
        )

    def run(self, script: str, user: str = "root", send: str = "") -> str:
        done = self.attempt(script, user, send)
        if done.returncode:
            raise RuntimeError(f"{user}@{self.name}: {script}\nexit {done.returncode}\n{done.stdout}{done.stderr}")
        return done.stdout

    def write(self, path: str, text: str, user: str = "root") -> None:
        """A relative path starts at the user's home."""
        self.run(f"mkdir -p {shlex.quote(os.path.dirname(path) or '.')} && cat >{shlex.quote(path)}", user, text)
