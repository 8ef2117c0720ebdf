"""Container images for the bed's nodes, which can pull none."""

from __future__ import annotations

import hashlib
import json
import tarfile
import tempfile
from pathlib import Path

from . import cache, image, programs

ENVOY_IMAGE = "docker.io/envoyproxy/envoy:distroless-v1.40.2"  # a local image that bears the official name
CODER_IMAGE = "test.example/coder:1"
_LEFT_OUT = ("./usr/share/doc", "./usr/share/locale", "./usr/share/man", "./usr/share/zsh", "./usr/share/fish", "./var")


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write(path: Path, tag: str, layers: list[Path], settings: dict) -> None:
    digests = list(map(digest, layers))
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{own}" for own in digests]}
    documents = {
        "config.json": {"architecture": "amd64", "os": "linux", "config": settings, "rootfs": rootfs},
        "manifest.json": [{"Config": "config.json", "RepoTags": [tag], "Layers": digests}],
    }
    with tempfile.TemporaryDirectory() as folder, tarfile.open(path, "w") as packed:
        for name, document in documents.items():
            Path(folder, name).write_text(json.dumps(document))
            packed.add(Path(folder, name), name)
        for layer, own in zip(layers, digests, strict=True):
            packed.add(layer, own)


def _as_root(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    member.uid = member.gid = 0
    return None if member.name in _LEFT_OUT else member


def _built(name: str, tag: str, files: dict[str, Path]) -> Path:
    def build(target: Path) -> None:
        with tarfile.open(target / "layer.tar", "w") as layer:
            for place, source in files.items():
                layer.add(source.resolve(), place, filter=_as_root)
        write(target / "image.tar", tag, [target / "layer.tar"], {"Env": ["PATH=/usr/local/bin:/usr/bin"]})
        (target / "layer.tar").unlink()

    return cache.built(name, (tag, files), build) / "image.tar"


def envoy() -> Path:
    """As the makers' distroless image: the program and the C library, and no shell."""
    libraries = image.root("workstation") / "usr/lib/x86_64-linux-gnu"
    names = ("libc.so.6", "libm.so.6", "libdl.so.2", "librt.so.1", "libpthread.so.0")
    files = {f"lib/x86_64-linux-gnu/{name}": libraries / name for name in names}
    files |= {"lib64/ld-linux-x86-64.so.2": libraries / "ld-linux-x86-64.so.2", "usr/local/bin/envoy": programs.envoy()}
    return _built("envoy-image", ENVOY_IMAGE, files)


def coder() -> Path:
    """Debian with curl, git, Python and pip's wheel, and the real Claude Code and Node.js."""
    agents = programs.agents()
    libraries = {
        f"./usr/local/lib/{path.name}": path for path in (agents / "lib").glob("lib*.so.*") if path.name.count(".") == 2
    }
    files = {".": image.root("workstation"), "./usr/local/bin/claude": agents / "bin/claude"}
    return _built("coder-image", CODER_IMAGE, {**files, "./usr/local/bin/node": agents / "bin/node", **libraries})
