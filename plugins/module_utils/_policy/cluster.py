"""The schema of a team's `cluster` section."""

from __future__ import annotations

import datetime
import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from .kinds import Fault, Invalid, ListOf, Record, Scalar, Section, key
from .kubernetes import CPU, LABELS, NAME, OBJECT_NAME, SIZE, amount, container_path
from .network import NETWORK, PORTS, Network, Ports
from .values import BOOLEAN, DATE, DURATION, SHARE, TEAM_NAME, TEXT, Duration, Percentage, choice, text, whole_number
from .workload import Workload

Isolation = Literal["shared", "gvisor", "kata"]  # weakest first
Stage = Literal["observe", "monitor", "enforce"]  # in the order in which a team reaches them
CheckName = Literal["window", "activity", "sensor", "visibility", "replay", "quiet", "fresh", "canary"]
OnViolation = Literal["kill", "deny"]
ISOLATIONS: tuple[Isolation, ...] = get_args(Isolation)
STAGES: tuple[Stage, ...] = get_args(Stage)
CHECKS: tuple[CheckName, ...] = get_args(CheckName)

_SYSTEM_NAMESPACE = re.compile(r"default|agentcage|tetragon|cilium|openshift|(kube|openshift|cattle)-.*")
# Every process opens something in these, and runc opens /etc/passwd and /etc/group for `kubectl exec`.
_VITAL = (
    "/bin/ /sbin/ /lib/ /lib64/ /usr/bin/ /usr/sbin/ /usr/lib/ /usr/lib64/ /usr/local/bin/ /usr/local/lib/ /dev/null "
    "/proc/self/ /sys/fs/ /tmp/ /work/ /home/agent/ /etc/passwd /etc/group /etc/hosts /etc/resolv.conf "
    "/etc/nsswitch.conf /etc/ld.so.cache /etc/ssl/certs/"
)
_API_AUDIENCE = r"api|rke2|k3s|unknown|(https://)?kubernetes(\.default|\.svc\.default)?(\.svc(\.[\w.-]+)?)?(:443)?"
_LONGEST_PREFIX = 255  # Tetragon loads a longer one, and never matches it
_LONGEST_NAME = 126
_LONGEST_NAMESPACE = 63


def _namespace(raw: Any) -> str:
    name: str = NAME.convert(raw)
    if _SYSTEM_NAMESPACE.fullmatch(name):
        raise Invalid(
            f"'{name}' is the platform's, and the cage would cut it off", "give the team a namespace of its own"
        )
    return name


def _secret_path(raw: Any) -> str:
    path = container_path(raw)
    folder = path.rstrip("/") + "/"
    if any((vital.rstrip("/") + "/").startswith(folder) for vital in _VITAL.split()):
        raise Invalid(
            f"ordinary work opens {path}, so enforcing this would kill it", "name the secret's own folder or file"
        )
    if len(f"/var{folder}".encode()) > _LONGEST_PREFIX or len(path.rpartition("/")[2].encode()) > _LONGEST_NAME:
        raise Invalid("the path is longer than Tetragon can match", "use 250 bytes at most, and 126 for a file's name")
    return path


def gateway_namespace(namespace: str) -> str:
    name = f"agentcage-{namespace}"
    return name if len(name) <= _LONGEST_NAMESPACE else f"{name[:54]}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def family_of(handler: str) -> Isolation:
    """The isolation that a runtime handler gives, going by the names that its installers use."""
    return "kata" if "kata" in handler else "gvisor" if re.search("runsc|gvisor", handler) else "shared"


def _audience(raw: Any) -> str:
    if re.fullmatch(_API_AUDIENCE, text(raw).lower().rstrip("/")):
        raise Invalid(f"'{text(raw)}' is an API server's own audience", "take it out, or set cluster.token: true")
    return text(raw)


@dataclass(frozen=True)
class Caller(Section):
    namespace: str = key(NAME, "The callers' namespace.", required=True)
    selector: dict[str, str] = key(LABELS, "Only its pods with these labels.", all_if_absent=True)
    ports: tuple[Ports, ...] = key(ListOf(PORTS, commas=True), "TCP ports; all if left out.", all_if_absent=True)
    reason: str | None = key(TEXT, "Why.")

    def faults(self) -> Iterator[Fault]:
        if self.namespace == "agentcage":
            yield "namespace", "verify calls from there, to show that no stranger can", "move the caller elsewhere"


@dataclass(frozen=True)
class Waiver(Section):
    check: CheckName = key(choice(*CHECKS), "The check to waive.", required=True)
    reason: str = key(TEXT, "Why.", required=True)
    until: datetime.date = key(DATE, "The last day of the waiver.", required=True)


@dataclass(frozen=True)
class Expected(Section):
    cidr: Network | None = key(NETWORK, "A destination that was seen, and is meant to be stopped.")
    ports: tuple[Ports, ...] = key(
        ListOf(PORTS, commas=True), "Its ports; all if left out.", null_widens=True, only_with="cidr"
    )
    path: str | None = key(Scalar("path", container_path), "A file that was opened, or a folder ending in `/`.")
    reason: str = key(TEXT, "Why stopping it is right.", required=True)

    def faults(self) -> Iterator[Fault]:
        if (self.cidr is None) == (self.path is None) or (self.ports and self.path):
            yield "", "an entry is about one destination or one path", "give either 'cidr' or 'path'"


@dataclass(frozen=True)
class Canary(Section):
    cluster: str | None = key(TEXT, "Its cluster's inventory name; this cluster if left out.")
    team: str | None = key(TEAM_NAME, "Its team; this team if left out.")

    def faults(self) -> Iterator[Fault]:
        if not self.cluster and not self.team:
            yield "", "the canary names nothing", "give 'cluster', 'team' or both"


@dataclass(frozen=True)
class Gate(Section):
    observe_for: Duration = key(DURATION, "Watched time before `monitor`.", "8h")
    monitor_for: Duration = key(DURATION, "Watched time before `enforce`.", "1h")
    quiet_for: Duration = key(DURATION, "Watched time in which nothing new was seen.", "1h")
    lookback: Duration = key(DURATION, "How far back the candidate is replayed.", "7d")
    fresh_for: Duration = key(DURATION, "How old the evidence may be.", "30m")
    max_gap: Percentage = key(SHARE, "The share of time that gaps in the evidence may take.", "5%")
    approval: str = key(choice("none", "required"), "Whether `enforce` needs an approved digest.", "none")
    after: Canary | None = key(Record(Canary), "A test namespace that must enforce first.", optional_section=True)
    expected: tuple[Expected, ...] = key(ListOf(Record(Expected)), "What was seen and is meant to be stopped.")
    waive: tuple[Waiver, ...] = key(ListOf(Record(Waiver)), "Checks to pass over, for a time.")


@dataclass(frozen=True)
class EvidenceSource(Section):
    files: tuple[str, ...] = key(
        ListOf(Scalar("path or pattern", text)), "Event files on the controller, to read instead of the nodes."
    )


@dataclass(frozen=True)
class Quota(Section):
    pods: int = key(whole_number("count", 0, 100000), "Pods at once.", 50)
    cpu: str = key(CPU, "The sum of the pods' CPU limits.", "64")
    memory: str = key(SIZE, "The sum of their memory limits.", "128Gi")
    storage: str = key(SIZE, "The sum of the PersistentVolumeClaims.", "500Gi")


@dataclass(frozen=True)
class Cluster(Section):
    namespace: str = key(Scalar("Kubernetes name", _namespace), "The team's own namespace.", "agentes")
    selector: dict[str, str] = key(LABELS, "The labels of the agents' pods.", {"app": "ai-agent"})
    isolation: Isolation = key(
        choice(*ISOLATIONS), "The kernel that pods run on: the node's, gVisor's or a VM's.", "shared"
    )
    runtime_handler: str | None = key(NAME, "The nodes' handler, such as `kata-fc`. Found from the nodes if left out.")
    runtime_class: str | None = key(OBJECT_NAME, "The RuntimeClass to use or create. Chosen by handler if left out.")
    token: bool = key(BOOLEAN, "Let pods mount a ServiceAccount token.", False)
    token_audiences: tuple[str, ...] = key(
        ListOf(Scalar("audience", _audience), commas=True),
        "Let pods mount tokens for these audiences, and no API token.",
    )
    ingress: tuple[Caller, ...] = key(ListOf(Record(Caller, shorthand="namespace")), "Who may call the team's pods.")
    adopt: bool = key(BOOLEAN, "For a namespace in use: admission only warns, and the network stays open.", False)
    gateway: bool = key(
        BOOLEAN, "Send all traffic to host names through a [gateway](gateway.md) of the team's own.", False
    )
    quota: Quota = key(Record(Quota), "What the whole namespace may use.")
    workloads: tuple[Workload, ...] = key(ListOf(Record(Workload)), "Agents for the collection to deploy.")
    secret_paths: tuple[str, ...] = key(
        ListOf(Scalar("path", _secret_path)),
        "Watched beside the ServiceAccount token. End a folder with `/`.",
        base=["/work/.ssh/"],
    )
    stage: Stage = key(choice(*STAGES), "The stage to reach, as far as the gate allows.", "observe")
    on_violation: OnViolation = key(
        choice(*get_args(OnViolation)), "At `enforce`: kill the process, or only refuse the call.", "kill"
    )
    evidence: EvidenceSource = key(Record(EvidenceSource), "Where `collect` finds the events.")
    replace_policies: tuple[str, ...] = key(
        ListOf(OBJECT_NAME, commas=True), "Handwritten TracingPolicies to delete once the collection's have taken over."
    )
    gate: Gate = key(Record(Gate), "What the evidence must show before each later stage.")

    def faults(self) -> Iterator[Fault]:
        if not self.selector:
            yield (
                "selector",
                "the selector is empty, and would match every pod",
                "name a label, such as {app: ai-agent}",
            )
        if self.stage == "enforce" and self.isolation != "shared":
            yield (
                "stage",
                f"Tetragon can't see inside {self.isolation}, so enforce would look in place and stop nothing",
                "use stage: observe, or isolation: shared",
            )
        if self.gate.lookback < self.gate.observe_for:
            yield (
                "gate.lookback",
                "the lookback is shorter than observe_for, so some of what is seen would not count",
                "raise it",
            )
        if self.isolation == "shared" and (self.runtime_handler or self.runtime_class):
            yield "isolation", "a runtime is named, but the isolation is shared", "set isolation to gvisor or kata"
        elif self.runtime_handler and family_of(self.runtime_handler) != self.isolation:
            yield (
                "runtime_handler",
                f"'{self.runtime_handler}' is not a {self.isolation} handler",
                "name one such as kata-qemu, kata-fc or runsc, to match 'isolation'",
            )
        for name, count in Counter(workload.name for workload in self.workloads).items():
            if count > 1:
                yield "workloads", f"'{name}' is there {count} times (lists add up across layers)", "keep one entry"
        for workload in self.workloads:
            yield from self._faults_of(workload)

    def admits_token(self, audience: str) -> bool:
        return self.token or audience in self.token_audiences

    def _faults_of(self, workload: Workload) -> Iterator[Fault]:
        name = workload.name
        for resource in workload.resources.limits:
            if workload.pod_limit(resource) > amount(getattr(self.quota, resource)):
                yield (
                    f"quota.{resource}",
                    f"one pod of '{name}' needs {workload.shown_limit(resource)}",
                    "raise the quota",
                )
        for audience in workload.pod.audiences if workload.pod else ():
            if not self.admits_token(audience):
                what = f"the pod of '{name}' mounts a token for {audience or 'the API server'}"
                yield "workloads", what, "add its audience to token_audiences, or set token: true"
        for label, value in workload.labels.items():
            if self.selector.get(label, value) != value or label.startswith("agentcage.fleet/"):
                yield "workloads", f"'{name}' sets the label {label}, which is the cage's", "take it out of labels"
