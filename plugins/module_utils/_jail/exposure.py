"""Which paths must never be put in a jail. Shared by validation, the rollout, the audit and the launchers."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Iterable

CREDENTIALS = (
    "~/.ssh",
    "~/.aws",
    "~/.gnupg",
    "~/.azure",
    "~/.kube",
    "~/.docker",
    "~/.netrc",
    "~/.npmrc",
    "~/.pypirc",
    "~/.git-credentials",
    "~/.vault-token",
    "~/.password-store",
    "~/.cargo/credentials.toml",
    "~/.config/gcloud",
    "~/.config/gh",
    "~/.config/glab-cli",
    "~/.config/git/credentials",
    "~/.cache/git/credential",
    "~/.git-credential-cache",
    "~/.local/share/keyrings",
    "~/.mozilla",
    "~/.config/chromium",
    "~/.config/google-chrome",
    "~/Library/Keychains",
    "~/.agentcage-proxy.json",
    "~/.local/state/agentcage/names",
)
# A socket answers through a read-only mount too.
SOCKETS = (
    "/run/docker.sock",
    "/var/run/docker.sock",
    "/run/containerd",
    "/run/podman",
    "/run/dbus",
    "/run/user",
    "/var/run/user",
    "~/.colima",
    "~/.orbstack",
    "~/.rd",
)
# Whoever writes one of these runs code outside the jail, or rewrites the jail's policy.
STARTUP = (
    "~/.ai-jail",
    "~/.config/ai-jail",
    "~/.bashrc",
    "~/.bash_profile",
    "~/.profile",
    "~/.zshrc",
    "~/.zshenv",
    "~/.zprofile",
    "~/.gitconfig",
    "~/.config/git",
    "~/.config/fish",
    "~/.config/autostart",
    "~/.config/systemd",
    "~/.local/bin",
    "~/.cargo/bin",
    "~/bin",
    "~/Library/LaunchAgents",
    "/etc",
    "/usr/bin",
    "/usr/local/bin",
    "/usr/local/lib",
)
# What lies under these may be mapped; the whole may not.
WHOLES = {
    "~": "the whole home",
    "/home": "every home",
    "/Users": "every home",
    "/root": "root's home",
    "/tmp": "all of /tmp, where ssh-agent listens",
    "/dev": "every device",
    "/proc": "every process",
}


def expand(path: str, home: str, project: str = "/") -> str:
    """An absolute path, with `..` still in it: only the file system knows where that leads."""
    return home + path[1:] if path == "~" or path.startswith("~/") else posixpath.join(project, path)


def abbreviate(text: str, home: str) -> str:
    """With ~ for the home, so that equal findings of different users read alike."""
    return "~" if text == home else text.replace(f"{home}/", "~/")


def within(path: str, folder: str) -> bool:
    return (path + "/").startswith(folder.rstrip("/") + "/")


def normalise(path: str) -> str:
    return "/" + posixpath.normpath(path).lstrip("/")


def real_paths() -> Callable[[str], str]:
    """As `os.path.realpath`, for many paths at one moment: each folder is looked at once."""
    known = {"/": "/"}

    def resolve(path: str) -> str:
        if path not in known:
            folder, _, name = path.rpartition("/")
            if name in ("", ".", "..") or not path.startswith("/"):
                return os.path.realpath(path)
            joined = f"{resolve(folder or '/').rstrip('/')}/{name}"
            known[path] = os.path.realpath(joined) if os.path.islink(joined) else joined
        return known[path]

    return resolve


class Exposure:
    """Judges paths for one user. With `resolve=os.path.realpath` it sees through symlinks, on both sides."""

    def __init__(self, home: str, resolve: Callable[[str], str] = normalise) -> None:
        at_once = real_paths() if resolve is os.path.realpath else resolve

        def locate(names: Iterable[str]) -> list[tuple[str, str]]:
            # Case is ignored, as macOS ignores it.
            return [(name, at_once(expand(name, home)).casefold()) for name in names]

        self._resolve = resolve
        self._wholes, self._credentials = locate(WHOLES), locate(CREDENTIALS)
        self._sockets, self._startup = locate(SOCKETS), locate(STARTUP)

    def of(self, path: str, *, writable: bool) -> str | None:
        """What mapping this absolute path would expose, if anything."""
        real = self._resolve(path).casefold()
        for name, whole in self._wholes:
            if within(whole, real):
                return WHOLES[name]
        groups = [(self._credentials, "the credentials in {}"), (self._sockets, "the socket at {}")]
        if writable:
            groups.append((self._startup, "{}, which takes effect outside the jail"))
        for places, phrase in groups:
            for name, place in places:
                if within(place, real) or within(real, place):
                    return phrase.format(name)
        return None
