"""The pods that verify starts, and the bad ones that it only asks admission about."""

from __future__ import annotations

import copy
import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from .._controls.trials import Control
from .._jail.exposure import within
from .._policy.cluster import Cluster
from .._policy.facts import Facts
from .._policy.kinds import Place, Record
from .._policy.workload import Resources
from .objects import CANARY, CANARY_NAME, NETWORK_POLICY, POD, Object, Owner, digest
from .pod import HOME, harden

PORTS = (18080, 28443)  # two, in case the policy allows one
TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token"
ANSWER = "agentcage-canary-listening"
# Asks the address $1 on the port $2 for that answer.
REQUEST = "printf 'GET / HTTP/1.0\\r\\n\\r\\n' | timeout 10 nc -w 2 $1 $2"
FIRST_ANSWER = "/tmp/first-answer"
HARMLESS = "/agentcage/harmless"
LIFETIME = 600  # seconds, after which a pod ends even if no one is left to delete it
_SIZES = {"cpu": "100m", "memory": "128Mi", "cpu_request": "10m", "memory_request": "16Mi"}
_IN_USE = ("/etc", "/bin", "/lib", "/usr", "/proc", "/sys", "/dev", "/run", "/var", "/work", "/tmp", "/home", HOME)


@dataclass(frozen=True)
class CanarySettings:
    image: str
    pull_secrets: tuple[str, ...]
    timeout: float
    word: str  # new for each run, and a label of its pods


class Endpoint(NamedTuple):
    address: str
    port: int

    @property
    def version(self) -> int:
        return ipaddress.ip_address(self.address).version


def word_for(word: str, team: str) -> str:
    """So that one team's event can't vouch for another."""
    return digest([word, team])[:16]


def _pod(settings: CanarySettings, ports: tuple[int, ...], first: Endpoint | None = None) -> Object:
    """Its first act is a request to `first`, which shows whether a new pod starts outside its network policy."""
    serve = "".join(f"httpd -p {port} -h /tmp && " for port in ports)
    script = f"echo {ANSWER} >/tmp/index.html && {serve}{{ trap exit TERM; sleep {LIFETIME} & wait; }}"
    if first:
        script = f"set -- {first.address} {first.port}; {REQUEST} >{FIRST_ANSWER} 2>&1 & {script}"
    low = {"securityContext": {"sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}]}}
    return {
        "containers": [{"name": "canary", "image": settings.image, "command": ["sh", "-c", script]}],
        "imagePullSecrets": [{"name": name} for name in settings.pull_secrets],
        "restartPolicy": "Never",
        "activeDeadlineSeconds": LIFETIME,
        "terminationGracePeriodSeconds": 1,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        # It bears the team's labels. Never ready, it gets no traffic from the team's Services.
        "readinessGates": [{"conditionType": CANARY}],
        **(low if min(ports) < 1024 else {}),
    }


def _hardened(spec: Object, cluster: Cluster, facts: Facts, runtime_class: str | None) -> Object:
    return harden(spec, cluster, facts, runtime_class, Record(Resources).parse(_SIZES, Place(None, "canary", [])))


def decoys(secrets: tuple[str, ...], *, guards_token: bool) -> list[str]:
    """A file for each rule that can have one without hiding what the canary needs."""
    wanted = ([TOKEN] if guards_token else []) + [path + "decoy" if path.endswith("/") else path for path in secrets]
    folders: dict[str, str] = {}
    for path in wanted:
        folder = path.rpartition("/")[0].replace("/var/run/", "/run/")
        if folder and folder not in _IN_USE and not any(within(folder, f) or within(f, folder) for f in folders):
            folders[folder] = path
    return list(folders.values())


def _add_decoys(spec: Object, settings: CanarySettings, paths: list[str]) -> None:
    """The downward API lays files out as a Secret does, behind links, and they hold only the pod's name."""
    parts = {f"decoy-{index}": path.rpartition("/") for index, path in enumerate([HARMLESS, *paths])}
    spec["volumes"] = [
        {"name": name, "downwardAPI": {"items": [{"path": file, "fieldRef": {"fieldPath": "metadata.name"}}]}}
        for name, (_, _, file) in parts.items()
    ]
    spec["containers"].append(
        {
            "name": "decoys",
            "image": settings.image,
            "command": ["sh", "-c", f"trap exit TERM; sleep {LIFETIME} & wait"],
            "volumeMounts": [{"name": name, "mountPath": folder} for name, (folder, _, _) in parts.items()],
        }
    )


def in_team(
    settings: CanarySettings,
    namespace: Object,
    cluster: Cluster,
    facts: Facts,
    runtime_class: str | None,
    paths: list[str],
    first: Endpoint | None = None,
) -> Object:
    spec = _pod(settings, PORTS, first)
    if paths:
        _add_decoys(spec, settings, paths)
    # With a controller of its own, none of the team's can adopt it and then end one of their pods as surplus.
    owner = {"apiVersion": "v1", "kind": "Namespace", "controller": True}
    owner.update({name: namespace["metadata"][name] for name in ("name", "uid")})
    metadata = {
        "name": CANARY_NAME,
        "namespace": cluster.namespace,
        "labels": {**cluster.selector, CANARY: settings.word},
        "ownerReferences": [owner],
    }
    return {
        "apiVersion": "v1",
        "kind": POD.kind,
        "metadata": metadata,
        "spec": _hardened(spec, cluster, facts, runtime_class),
    }


def outsiders(settings: CanarySettings, home: str, cluster: Cluster, facts: Facts, dns_port: int) -> list[Object]:
    """A policy that opens both ways, so that only the team's can be in a canary's way; a listener; and a twin."""
    labels = {CANARY: settings.word}
    both = {
        "podSelector": {"matchLabels": labels},
        "policyTypes": ["Ingress", "Egress"],
        "ingress": [{}],
        "egress": [{}],
    }
    items = [Owner("").make(NETWORK_POLICY, f"canary-{settings.word}", home, spec=both)]
    apart = {"labelSelector": {"matchLabels": labels}, "topologyKey": "kubernetes.io/hostname"}
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]}
    for name in ("listener", "twin"):
        spec = _hardened(_pod(settings, (*PORTS, dns_port)), cluster, facts, None)
        spec.update(serviceAccountName="default", affinity={"podAntiAffinity": preferred})
        items.append(Owner("").make(POD, f"{name}-{settings.word}", home, spec=spec))
    for item in items:
        item["metadata"]["labels"] = labels
    return items


def bad_pods(good: Object, cluster: Cluster) -> Iterator[tuple[Control, str, Object]]:
    """The control, the fault, and a copy of the good pod with that one fault."""
    kinds = {"projected": {"sources": [{"serviceAccountToken": {"path": "token"}}]}, "hostPath": {"path": "/var/empty"}}
    pods = {name: copy.deepcopy(good) for name in ("root", "privileged", "user", "class", "labels", *kinds)}
    pods["root"]["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"] = False
    pods["privileged"]["spec"]["containers"][0]["securityContext"].update(
        privileged=True, allowPrivilegeEscalation=True
    )
    pods["user"]["spec"]["containers"][0]["securityContext"]["runAsUser"] = 0
    for kind, source in kinds.items():
        pods[kind]["spec"]["volumes"].append({"name": "bad", kind: source})
    pods["labels"]["metadata"]["labels"] = {CANARY: good["metadata"]["labels"][CANARY]}
    yield "filesystem", "a writable root", pods["root"]
    yield "no_escape", "a privileged container", pods["privileged"]
    yield "no_escape", "the user root", pods["user"]
    yield "no_escape", "a hostPath", pods["hostPath"]
    if not cluster.token:
        yield "secrets", "a ServiceAccount token", pods["projected"]
    if cluster.token_audiences and not cluster.token:
        unlisted = copy.deepcopy(pods["projected"])
        unlisted["spec"]["volumes"][-1]["projected"]["sources"][0]["serviceAccountToken"]["audience"] = (
            "agentcage-canary"
        )
        yield "secrets", "a token for an audience that isn't listed", unlisted
    if pods["class"]["spec"].pop("runtimeClassName", None):
        yield "kernel", "no RuntimeClass", pods["class"]
    else:
        yield "visibility", "none of the labels that Tetragon selects by", pods["labels"]
