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
Download = Callable[[str], bytes]  # raises OSError
_MAKERS = "https://github.com/akitaonrails/"
_SECRETS_OF_A_URL = r"(?<=://)[^/\s]*@|\?\S*"  # its login and its query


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


def _downloaded(url: str, download: Download) -> bytes:
    try:
        return download(url)
    except OSError as error:
        # With its scheme, Ansible would take even the harmless rest for the hidden option, and blank it.
        where, why = (re.sub(_SECRETS_OF_A_URL, "", text) for text in (url, str(error)))
        raise CageError(
            f"The archive could not be downloaded from {where.rpartition('://')[2]}: {why}",
            "check ai_jail_mirror or ai_jail_url, and that this host can reach it",
        ) from None


def fetch(url: str, checksum: str, download: Download) -> bytes:
    """The binary in the archive at this address."""
    content = _downloaded(url, download)
    if checksum != PUBLISHED:
        return unpack(content, checksum)
    if str(files.digest(content)).encode() not in _downloaded(f"{url}.sha256", download).lower():
        raise CageError("The archive's SHA-256 is not the one published beside it", "check the mirror, and run again")
    return unpack(content, None)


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
