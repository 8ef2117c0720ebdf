"""A real etcd, kube-apiserver and controller manager on loopback. Needs no root."""

from __future__ import annotations

import json
import os
import secrets
import shlex
import ssl
import subprocess
import urllib.request
from collections.abc import Sequence
from pathlib import Path

from . import cache, programs
from .certificates import write_certificate
from .machine import Machine
from .processes import free_port, spawn, wait_for

MINIMAL_CRDS = Path(__file__).with_name("crds")
# Tetragon's own CRDs are not part of this project. Tests use them when they are found.
REAL_CRDS = Path(os.environ.get("AGENTCAGE_TETRAGON_CRDS") or cache.REPO.parent / "shared/data/tetragon/crds")
BEST_CRDS = REAL_CRDS if REAL_CRDS.is_dir() else MINIMAL_CRDS
_WRITTEN = {"namespaces", "serviceaccounts", "limitranges", "resourcequotas", "configmaps", "runtimeclasses"}
_WRITTEN |= {"validatingadmissionpolicies", "validatingadmissionpolicybindings", "deployments", "jobs", "cronjobs"}
_WRITTEN |= {"networkpolicies", "ciliumnetworkpolicies", "tracingpoliciesnamespaced"}


class ControlPlane:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.kubeconfig = folder / "kubeconfig"

    @property
    def url(self) -> str:
        return json.loads(self.kubeconfig.read_text())["clusters"][0]["cluster"]["server"]

    @property
    def nodes(self) -> Machine:
        """The machine that its nodes run on, if it has any."""
        return Machine(self.folder.with_name(f"{self.folder.name}-nodes"))

    @property
    def token(self) -> str:
        return (self.folder / "tokens.csv").read_text().split(",")[0]

    def write_kubeconfig(self, path: Path, url: str, token: str) -> Path:
        name = self.folder.name
        cluster = {"server": url, "certificate-authority": str(self.folder / "ca.crt")}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }
        path.write_text(json.dumps(config))
        return path

    def start(self, crds: Path | None, inside: Sequence[str] = (), port: int | None = None) -> ControlPlane:
        """`inside` is a command prefix that enters a node's network namespace."""
        folder, bin_dir = self.folder, programs.servers()
        folder.mkdir(mode=0o700, parents=True)
        write_certificate(folder)
        (folder / "tokens.csv").write_text(f"{secrets.token_hex(16)},admin,admin,system:masters\n")
        port, store, peer = port or free_port(), f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self.write_kubeconfig(self.kubeconfig, f"https://127.0.0.1:{port}", self.token)

        (folder / "kubectl.sh").write_text(f'#!/bin/sh\nexec {shlex.join(self.kubectl_command())} "$@"\n')
        (folder / "kubectl.sh").chmod(0o700)

        def launch(program: str, options: dict[str, object]) -> None:
            spawn(
                folder, program, [*inside, bin_dir / program, *(f"--{k}={v}" for k, v in options.items())], cwd=folder
            )

        launch(
            "etcd",
            {
                "data-dir": "etcd",
                "unsafe-no-fsync": "true",
                "listen-client-urls": store,
                "advertise-client-urls": store,
                "listen-peer-urls": peer,
                "initial-advertise-peer-urls": peer,
                "initial-cluster": f"default={peer}",
            },
        )
        launch(
            "kube-apiserver",
            {
                "etcd-servers": store,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "secure-port": port,
                "endpoint-reconciler-type": "none",
                "tls-cert-file": "tls.crt",
                "tls-private-key-file": "tls.key",
                "token-auth-file": "tokens.csv",
                "kubelet-preferred-address-types": "InternalIP",
                "authorization-mode": "RBAC",
                "service-cluster-ip-range": "10.96.0.0/24",
                "service-account-issuer": "https://kubernetes.default.svc",
                "service-account-key-file": "tls.key",
                "service-account-signing-key-file": "tls.key",
            },
        )
        wait_for("the API server", self._ready, log=folder / "kube-apiserver.log")
        launch(
            "kube-controller-manager",
            {
                "kubeconfig": self.kubeconfig,
                "secure-port": 0,
                "leader-elect": "false",
                "service-account-private-key-file": "tls.key",
                "root-ca-file": "ca.crt",
                "flex-volume-plugin-dir": folder / "flex",
            },
        )
        if inside:
            launch("kube-scheduler", {"kubeconfig": self.kubeconfig, "secure-port": 0, "leader-elect": "false"})
        if crds:
            self.kubectl("apply", "--server-side", "-f", str(crds))
            wait_for("the CRDs", lambda: "tracingpoliciesnamespaced" in self.kubectl("api-resources"))
        return self

    def _ready(self) -> bool:
        request = urllib.request.Request(f"{self.url}/readyz", headers={"Authorization": f"Bearer {self.token}"})
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        direct = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        try:
            direct.open(request, timeout=5).close()
        except OSError:
            return False
        return True

    def kubectl_command(self) -> list[str]:
        return [
            str(programs.servers() / "kubectl"),
            f"--kubeconfig={self.kubeconfig}",
            f"--cache-dir={self.folder / 'kubectl'}",
        ]

    def try_kubectl(self, *words: str, send: object = None) -> subprocess.CompletedProcess[str]:
        text = None if send is None else json.dumps(send)
        return subprocess.run(
            [*self.kubectl_command(), *words], input=text, capture_output=True, text=True, check=False
        )

    def kubectl(self, *words: str, send: object = None) -> str:
        done = self.try_kubectl(*words, send=send)
        if done.returncode:
            raise RuntimeError(f"kubectl {' '.join(words)}: {done.stderr}")
        return done.stdout

    def get(self, *words: str) -> dict | None:
        return json.loads(self.kubectl("get", *words, "--ignore-not-found", "-o", "json") or "null")

    def apply(self, *objects: dict) -> None:
        self.kubectl(
            "apply", "--validate=false", "-f", "-", send={"apiVersion": "v1", "kind": "List", "items": objects}
        )

    def snapshot(self) -> dict[str, list[object]]:
        """When the collection last wrote each object, and what the object holds."""
        served = self.kubectl("api-resources", "-o", "name").split()
        kinds = ",".join(name for name in served if name.partition(".")[0] in _WRITTEN)
        found = {}
        for item in self.get(kinds, "--all-namespaces", "--show-managed-fields")["items"]:
            meta = item["metadata"]
            writes = [entry["time"] for entry in meta.get("managedFields", ()) if entry["manager"] == "agentcage"]
            if writes or (meta.get("namespace") == "agentcage" and "json" in item.get("data", {})):
                name = f"{item['kind']} {meta.get('namespace', '')}/{meta['name']}"
                found[name] = [meta["uid"], writes, meta.get("labels"), item.get("spec"), item.get("data")]
        return found
