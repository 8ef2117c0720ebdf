"""The disk of the virtual machine: Debian with its own kernel, a node's programs, and the container images."""

from __future__ import annotations

import os
import shutil
import subprocess
import tarfile
from pathlib import Path

from . import cache, container_images, image, pod_network

AGENT_IMAGE = "test.example/agent:1"
TETRAGON_IMAGE = "test.example/tetragon:v1.7.0"
_GUEST = "linux-image-6.12-cloud-amd64,systemd-sysv,dbus,udev,kmod,containerd,runc,containernetworking-plugins"
_GUEST += ",iproute2,iptables,ipset,conntrack,mount"
_AGENT = "busybox,curl,git,python3-minimal"
# Unpacking images is slow under emulation, so it is done here, by the guest's own containerd.
_IMPORT = """
mount --bind "$1" "$1"; cd "$1"
mount -t proc proc proc; mount --rbind /sys sys; mount --rbind /dev dev; mount -t tmpfs tmpfs run
pivot_root . .; umount -l .; cd /
containerd >/run/containerd.log 2>&1 &
for image in /srv/*.tar; do ctr --connect-timeout 120s --namespace k8s.io images import "$image" >/dev/null; done
kill $!; wait; rm /srv/*.tar
"""


def tetragon_release() -> Path:
    named = os.environ.get("AGENTCAGE_TETRAGON")
    if not named:
        raise cache.Unavailable(
            "AGENTCAGE_TETRAGON is not set. Set it to a release archive of Tetragon, such as "
            "tetragon-v1.7.0-amd64.tar.gz, or to the folder that it unpacks to"
        )
    if not Path(named).exists():
        raise cache.Unavailable(f"AGENTCAGE_TETRAGON names {named}, which isn't there")
    return Path(named).resolve()


def _tetragon_layer(release: Path, work: Path) -> Path:
    """With the files where Tetragon's own image has them."""
    if release.is_file():
        shutil.unpack_archive(release, work / "release")
        release = work / "release"
    program = next(release.glob("**/usr/local/bin/tetragon"), None)
    if not program:
        raise cache.Unavailable("what AGENTCAGE_TETRAGON names has no usr/local/bin/tetragon")
    with tarfile.open(work / "tetragon-layer.tar", "w") as layer:
        layer.add(program, "usr/bin/tetragon")
        layer.add(program.with_name("tetra"), "usr/bin/tetra")
        layer.add(program.parents[1] / "lib/tetragon/bpf", "var/lib/tetragon")
    return work / "tetragon-layer.tar"


def built() -> Path:
    """A folder with `disk`, `vmlinuz` and `initrd.img`."""
    release, shares, envoy = tetragon_release(), pod_network.shares(), container_images.envoy()
    guest, agent, box = (
        image.archive("guest", _GUEST),
        image.archive("agent", _AGENT),
        image.root("node") / "srv/box.tar",
    )

    def build(target: Path) -> None:
        work, root = target / "work", target / "work/root"
        root.mkdir(parents=True)
        subprocess.run(["tar", "-x", "--numeric-owner", "-f", guest, "-C", root], check=True)
        for source, place in shares.items():
            shutil.copytree(source, root / place.lstrip("/"), symlinks=True)
        shutil.copy(box, root / "srv")
        shutil.copy(envoy, root / "srv/envoy.tar")
        container_images.write(root / "srv/agent.tar", AGENT_IMAGE, [agent], {"Env": ["PATH=/usr/bin"]})
        sensor = {"Entrypoint": ["/usr/bin/tetragon"], "Env": ["PATH=/busybox:/usr/bin", "GOMAXPROCS=1", "GOGC=400"]}
        container_images.write(
            root / "srv/tetragon.tar", TETRAGON_IMAGE, [agent, _tetragon_layer(release, work)], sensor
        )
        subprocess.run(["unshare", "--mount", "--pid", "--net", "--fork", "sh", "-ec", _IMPORT, "sh", root], check=True)
        for name in ("vmlinuz", "initrd.img"):
            shutil.copy(next(root.glob(f"boot/{name}-*")), target / name)
        subprocess.run(["mke2fs", "-q", "-t", "ext4", "-d", root, target / "disk", "8G"], check=True)
        shutil.rmtree(work)

    files = [release] if release.is_file() else sorted(path for path in release.rglob("*") if path.is_file())
    return cache.built(
        "guest-disk", (guest, agent, box, envoy, shares, _IMPORT, list(map(container_images.digest, files))), build
    )
