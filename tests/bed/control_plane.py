"""A real etcd, kube-apiserver and controller manager on loopback. Needs no root."""

from __future__ import annotations

import base64
import json
import os
import secrets
import shlex
import socket
import ssl
import subprocess
import sys
import urllib.request
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, utils

from . import cache, programs
from .certificates import write_certificate
from .machine import Machine
from .processes import free_port, spawn, stop, wait_for

MINIMAL_CRDS = Path(__file__).with_name("crds")
# Tetragon's own CRDs are not part of this project. Tests use them when they are found.
REAL_CRDS = Path(os.environ.get("AGENTCAGE_TETRAGON_CRDS") or cache.REPO.parent / "shared/data/tetragon/crds")
BEST_CRDS = REAL_CRDS if REAL_CRDS.is_dir() else MINIMAL_CRDS
SERVICE_RANGE, API_SERVICE = "10.96.0.0/24", "10.96.0.1"
# With Go's default, an API server spends a third of its start on collecting garbage.
_LESS_COLLECTING = {"GOGC": "400"}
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

    def _relay(self, inside: list[str]) -> int:
        """Brings a port of another network namespace to our loopback."""
        with socket.create_server(("127.0.0.1", 0)) as listener:
            port = listener.getsockname()[1]
            relay = [sys.executable, Path(__file__).with_name("relay.py"), listener.fileno(), port]
            spawn(self.folder, "relay", [*inside, *relay], pass_fds=[listener.fileno()])
        return port

    def start(self, crds: Path | None, network_of: str | None = None, address: str = "127.0.0.1") -> ControlPlane:
        """For nodes, it runs in the network namespace of the process `network_of`, where they find it at `address`."""
        folder, bin_dir = self.folder, programs.servers()
        folder.mkdir(mode=0o700, parents=True)
        inside = ["nsenter", "--net", f"--target={network_of}"] if network_of else []
        write_certificate(folder, addresses=[address, API_SERVICE])
        (folder / "tokens.csv").write_text(f"{secrets.token_hex(16)},admin,admin,system:masters\n")
        port = self._relay(inside) if inside else free_port()
        store, peer = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}"
        self.write_kubeconfig(self.kubeconfig, f"https://127.0.0.1:{port}", self.token)

        (folder / "kubectl.sh").write_text(f'#!/bin/sh\nexec {shlex.join(self.kubectl_command())} "$@"\n')
        (folder / "kubectl.sh").chmod(0o700)

        def launch(program: str, options: dict[str, object]) -> None:
            command = [*inside, str(bin_dir / program), *(f"--{k}={v}" for k, v in options.items())]
            (folder / f"{program}.json").write_text(json.dumps(command))
            spawn(folder, program, command, cwd=folder, env=os.environ | _LESS_COLLECTING)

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
                "allow-privileged": "true",
                "bind-address": "0.0.0.0" if inside else "127.0.0.1",
                "advertise-address": address,
                "secure-port": port,
                "endpoint-reconciler-type": "lease" if inside else "none",
                "tls-cert-file": "tls.crt",
                "tls-private-key-file": "tls.key",
                "token-auth-file": "tokens.csv",
                "kubelet-preferred-address-types": "InternalIP",
                "authorization-mode": "RBAC",
                "service-cluster-ip-range": SERVICE_RANGE,
                "service-account-issuer": "https://kubernetes.default.svc",
                "service-account-key-file": "tls.key",
                "service-account-signing-key-file": "tls.key",
            },
        )
        self.wait()
        launch(
            "kube-controller-manager",
            {
                "kubeconfig": self.kubeconfig,
                "secure-port": 0,
                "leader-elect": "false",
                "service-account-private-key-file": "tls.key",
                "root-ca-file": "ca.crt",
                "flex-volume-plugin-dir": folder / "flex",
                "node-monitor-grace-period": "30m",  # a node that is starved of CPU, or rebooting, keeps its pods
            },
        )
        if inside:
            launch("kube-scheduler", {"kubeconfig": self.kubeconfig, "secure-port": 0, "leader-elect": "false"})
        if crds:
            self.kubectl("apply", "--server-side", "-f", str(crds))
            wait_for("the CRDs", lambda: "tracingpoliciesnamespaced" in self.kubectl("api-resources"))
        return self

    def kubeconfig_for_nodes(self, address: str) -> str:
        config = json.loads(self.kubeconfig.read_text())
        config["clusters"][0]["cluster"] = {
            "server": self.url.replace("127.0.0.1", address),
            "certificate-authority-data": base64.b64encode((self.folder / "ca.crt").read_bytes()).decode(),
        }
        return json.dumps(config)

    def wait(self) -> None:
        wait_for("the API server", self._ready, log=self.folder / "kube-apiserver.log")

    def _command(self, program: str) -> list[str]:
        return json.loads((self.folder / f"{program}.json").read_text())

    def restart(self) -> None:
        """Kills the API server and starts it again, without waiting for it."""
        stop(self.folder / "kube-apiserver.proc")
        spawn(self.folder, "kube-apiserver", self._command("kube-apiserver"), cwd=self.folder)

    def compact(self) -> None:
        """etcd forgets all that is older than now, as it does every five minutes. Only for a cluster without nodes."""
        store = next(word for word in self._command("etcd") if word.startswith("--listen-client")).partition("=")[2]
        revision = json.loads(self.kubectl("create", "configmap", secrets.token_hex(4), "-o", "json"))
        body = json.dumps({"revision": revision["metadata"]["resourceVersion"]}).encode()
        urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{store}/v3/kv/compaction", body).close()

    def expiring(self, token: str, at: float) -> str:
        """A ServiceAccount's token with an earlier end. The server issues none for less than ten minutes."""

        def encode(data: bytes) -> str:
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        header, claims, _ = token.strip().split(".")
        # The server allows a minute for clocks that differ.
        claims = {**json.loads(base64.urlsafe_b64decode(claims + "==")), "exp": int(at) - 60}
        text = f"{header}.{encode(json.dumps(claims).encode())}"
        key = serialization.load_pem_private_key((self.folder / "tls.key").read_bytes(), None)
        signature = utils.decode_dss_signature(key.sign(text.encode(), ec.ECDSA(hashes.SHA256())))
        return f"{text}.{encode(b''.join(number.to_bytes(32) for number in signature))}"

    def fetch(self, path: str) -> bytes:
        """For what is asked often, as kubectl takes a tenth of a second to start."""
        request = urllib.request.Request(self.url + path, headers={"Authorization": f"Bearer {self.token}"})
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        direct = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        with direct.open(request, timeout=30) as response:
            return response.read()

    def _ready(self) -> bool:
        try:
            self.fetch("/readyz")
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
            [*self.kubectl_command(), *words],
            env=os.environ | _LESS_COLLECTING,
            input=text,
            capture_output=True,
            text=True,
            check=False,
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

    def clear(self) -> None:
        """Deletes what a rollout has made, and waits until it is gone. Only for a cluster without nodes."""
        self.kubectl("delete", "--all", "validatingadmissionpolicybindings,validatingadmissionpolicies,runtimeclasses")
        built_in = "default, kube-node-lease, kube-public, kube-system"
        self.kubectl("delete", "namespaces", "-l", f"kubernetes.io/metadata.name notin ({built_in})", "--timeout=180s")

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
