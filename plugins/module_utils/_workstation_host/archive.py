"""ai-jail's release archive: where it is, whether it is the expected one, and the binary in it."""

from __future__ import annotations

import io
import os
import platform
import re
import tarfile
from collections.abc import Callable, Mapping

from .._base import files
from .._base.errors import CageError
from .._jail import versions

LARGEST = 2**28  # bytes
PUBLISHED = "published"  # in place of a checksum: the one beside the download
Download = Callable[[str], bytes]  # raises OSError, with a text that doesn't quote the URL
_MAKERS = "https://github.com/akitaonrails/"
_HOST_OF_A_URL = r"\w+://(?:[^/?#]*@)?([^/?#@]+)[^@]*"


def platform_name() -> str:
    """As in the names of the archives."""
    system = "macos" if platform.system() == "Darwin" else "linux"
    return f"{system}-{platform.machine().replace('arm64', 'aarch64')}"


def checksum_for(system: str, checksums: str | Mapping[str, str]) -> str:
    checksum = checksums.get(system) if isinstance(checksums, Mapping) else checksums
    if not checksum:
        raise CageError(f"ai_jail_checksum has no entry for {system}", "add one, or use another ai_jail_method")
    return checksum


def url_for(system: str, version: str, mirror: str, whole_url: str) -> str:
    url = whole_url or f"{mirror.rstrip('/')}/v{version}/ai-jail-{system}.tar.gz"
    released_for = ("linux-x86_64", "macos-aarch64", *(["linux-aarch64"] if versions.is_third(version) else []))
    if url.startswith(_MAKERS) and system not in released_for:
        raise CageError(
            f"ai-jail {version} has no release archive for {system}",
            "set ai_jail_method: cargo, which builds it on the host, or give your own build in ai_jail_src",
        )
    return url


def _downloaded(what: str, url: str, download: Download) -> bytes:
    """Only the host is named, as a secret may be in the URL's login, its path or its query."""
    try:
        return download(url)
    except OSError as error:
        host = re.fullmatch(_HOST_OF_A_URL, url)
        raise CageError(
            f"{what} could not be downloaded{f' from {host[1]}' if host else ''}: {error}",
            "check ai_jail_mirror or ai_jail_url, and that this host can reach it",
        ) from None


def _published_checksum(url: str, download: Download) -> str:
    """The file holds one digest, or a line for each of several archives."""
    lines = _downloaded("ai-jail's checksum", f"{url}.sha256", download).decode(errors="replace").splitlines()
    digests = {line: found[0] for line in lines if (found := re.search(r"\b[0-9a-fA-F]{64}\b", line))}
    own = [digest for line, digest in digests.items() if len(digests) == 1 or os.path.basename(url) in line]
    if not own:
        raise CageError("The .sha256 file beside the archive has no checksum for it", "give one in ai_jail_checksum")
    return own[0]


def fetch(url: str, checksum: str, download: Download) -> bytes:
    """The binary in the archive at this address."""
    content = _downloaded("ai-jail's archive", url, download)
    return unpack(content, _published_checksum(url, download) if checksum == PUBLISHED else checksum)


def read(path: str, checksum: str | None) -> bytes:
    """The binary in this file."""
    with open(path, "rb") as stream:
        return unpack(stream.read(LARGEST), checksum)


def unpack(content: bytes, checksum: str | None) -> bytes:
    """The binary, from a release archive or as it is."""
    if checksum and files.digest(content) != checksum.lower().removeprefix("sha256:").strip():
        raise CageError(
            f"The file's SHA-256 is {files.digest(content)}, not the one given", "check ai_jail_checksum and the file"
        )
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            member = next((m for m in archive if m.isfile() and os.path.basename(m.name) == "ai-jail"), None)
            stream = member and archive.extractfile(member)
            if stream:
                return stream.read(LARGEST)
    except (EOFError, OSError, tarfile.TarError):
        pass
    raise CageError("The archive holds no file named ai-jail", "use a release archive")
