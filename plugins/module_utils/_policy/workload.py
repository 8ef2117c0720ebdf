"""The schema of one entry of `cluster.workloads`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from .._base import variables
from .kinds import Fault, Invalid, ListOf, MapOf, Record, Scalar, Section, key
from .kubernetes import CPU, IMAGE, LABELS, NAME, OBJECT_NAME, SECRET_KEY, SIZE, VARIABLE, amount, container_path
from .pod_security import turns_apparmor_off
from .pod_spec import PodSpec, PodSpecKind
from .values import BOOLEAN, COMMAND_LINE, DURATION, VERBATIM, Duration, choice, prose, whole_number

# Kubernetes adds 11 characters to the name of a CronJob for each of its Jobs.
_LONGEST_NAME = 52


def _schedule(raw: Any) -> str:
    value = prose(raw)
    if not re.fullmatch(r"@(hourly|daily|weekly|monthly|yearly)|([\w*/,?-]+ ){4}[\w*/,?-]+", value):
        raise Invalid(f"'{value}' is not a cron schedule", 'write its five fields in quotes, as in "0 3 * * *"')
    for field, (low, high) in zip(value.split(), ((0, 59), (0, 23), (1, 31), (1, 12), (0, 6))):
        if any(not low <= int(number) <= high for number in re.findall(r"(?<![/0-9])[0-9]+", field)):
            raise Invalid(f"'{field}' is out of range in '{value}'", f"use {low} to {high} there")
    return value


@dataclass(frozen=True)
class Volume(Section):
    path: str = key(
        Scalar("path", lambda raw: container_path(raw).rstrip("/") or "/"), "Where it is mounted.", required=True
    )
    secret: str | None = key(OBJECT_NAME, "A Secret to mount, read-only.")
    config_map: str | None = key(OBJECT_NAME, "A ConfigMap to mount, read-only.")
    claim: str | None = key(OBJECT_NAME, "A PersistentVolumeClaim to mount.")
    size: str | None = key(SIZE, "An empty folder of this size at most.")
    read_only: bool = key(BOOLEAN, "Mount the claim read-only.", False)

    def faults(self) -> Iterator[Fault]:
        if sum(source is not None for source in (self.secret, self.config_map, self.claim, self.size)) != 1:
            yield "", "a volume has exactly one source", "give one of secret, config_map, claim and size"
        if self.path == "/":
            yield "path", "a volume can't replace the root", "mount it in a folder"


@dataclass(frozen=True)
class Resources(Section):
    cpu: str = key(CPU, "The CPU limit.", "2")
    memory: str = key(SIZE, "The memory limit.", "4Gi")
    cpu_request: str = key(CPU, "The CPU set aside for it; never more than the limit.", "100m")
    memory_request: str = key(SIZE, "The memory set aside for it; never more than the limit.", "256Mi")
    work: str = key(SIZE, "The size of `/work`.", "10Gi")
    tmp: str = key(SIZE, "The size of `/tmp`.", "2Gi")
    home: str = key(SIZE, "The size of `HOME`, which is `/home/agent`.", "2Gi")

    @property
    def limits(self) -> dict[str, str]:
        return {"cpu": self.cpu, "memory": self.memory}

    @property
    def requests(self) -> dict[str, str]:
        return {
            "cpu": min(self.cpu_request, self.cpu, key=amount),
            "memory": min(self.memory_request, self.memory, key=amount),
        }


@dataclass(frozen=True)
class Workload(Section):
    name: str = key(NAME, "The workload's name.", required=True)
    image: str = key(IMAGE, "The container image, best by digest.", required=True)
    kind: str | None = key(
        choice("deployment", "job", "cronjob"), "Without it, `cronjob` if there is a schedule, else `deployment`."
    )
    schedule: str | None = key(Scalar("cron schedule", _schedule), "When a CronJob runs.")
    replicas: int | None = key(whole_number("count", 0, 10000), "A Deployment's pods; 1 if left out.")
    timeout: Duration | None = key(DURATION, "How long a Job, or one run of a CronJob, may take.")
    command: tuple[str, ...] | None = key(COMMAND_LINE, "Replaces the image's entry point.")
    args: tuple[str, ...] | None = key(COMMAND_LINE, "Replaces the image's arguments.")
    env: dict[str, str] = key(MapOf(VARIABLE, VERBATIM), "Plain variables. Secrets go in `secret_env`.")
    secret_env: dict[str, str] = key(MapOf(VARIABLE, SECRET_KEY), "Variables read from a key of a Secret.")
    pull_secrets: tuple[str, ...] = key(ListOf(OBJECT_NAME, commas=True), "Secrets for pulling the image.")
    volumes: tuple[Volume, ...] = key(
        ListOf(Record(Volume)), "More mounts. One at `/work`, `/tmp` or `/home/agent` replaces the empty folder."
    )
    resources: Resources = key(Record(Resources), "Limits and sizes.")
    ports: tuple[int, ...] = key(
        ListOf(whole_number("port", 1, 65535), commas=True), "TCP ports, for which the workload gets a Service."
    )
    labels: dict[str, str] = key(LABELS, "More labels for its pods.")
    annotations: dict[str, str] = key(MapOf(LABELS.key, VERBATIM), "Annotations for its pods.")
    pod: PodSpec | None = key(PodSpecKind(), "Any pod spec, which is [merged and then hardened](workloads.md).")

    def pod_limit(self, resource: str) -> Decimal:
        """What one pod takes of the quota. Init containers run one at a time, but for those that stay as sidecars."""
        spec, default = self.pod.plain() if self.pod else {}, self.resources.limits[resource]

        def limit(container: dict[str, Any]) -> Decimal:
            own, asked = (container.get("resources", {}).get(side, {}).get(resource) for side in ("limits", "requests"))
            return amount(own) if own else max(amount(default), amount(asked or "0"))

        running = {"agent": amount(default), **{one["name"]: limit(one) for one in spec.get("containers", ())}}
        first = spec.get("initContainers", ())
        sidecars = sum((limit(one) for one in first if one.get("restartPolicy")), Decimal(0))
        return sidecars + max(
            [sum(running.values(), Decimal(0)), *(limit(one) for one in first if not one.get("restartPolicy"))]
        )

    def shown_limit(self, resource: str) -> str:
        return self.resources.limits[resource] + (" and what its pod adds" if self.pod else "")

    @property
    def controller(self) -> str:
        return self.kind or ("cronjob" if self.schedule else "deployment")

    def faults(self) -> Iterator[Fault]:
        if len(self.name) > _LONGEST_NAME:
            yield "name", "the name is too long", f"use {_LONGEST_NAME} characters at most"
        if (self.controller == "cronjob") != bool(self.schedule):
            yield "schedule", "a cronjob needs a schedule, and no other kind takes one", "change 'kind' or 'schedule'"
        if self.replicas is not None and self.controller != "deployment":
            yield "replicas", f"a {self.controller} has no replicas", "remove the key"
        if self.timeout and (self.controller == "deployment" or not self.timeout.seconds):
            yield "timeout", "only a job or cronjob takes a timeout, of 1s or more", "remove the key, or set 'kind'"
        for name, value in self.env.items():
            if variables.is_secret(name, value):
                yield f"env.{name}", "the value looks like a secret", f"use secret_env: {{{name}: <secret>/<key>}}"
            if name in self.secret_env:
                yield f"env.{name}", "the variable is in secret_env too", "keep one"
        for name in (name for name, value in self.annotations.items() if turns_apparmor_off(name, value)):
            yield f"annotations.{name}", "this would break the pod baseline", "remove it"
        restarts = "Always" if self.controller == "deployment" else "Never"
        if self.pod and self.pod.plain().get("restartPolicy", restarts) != restarts:
            yield "pod.restartPolicy", f"a {self.controller}'s pod always has {restarts} here", "remove the key"
        if self.ports and self.name[0].isdigit():
            yield "name", "a Service can't have this name", "start it with a letter"
        if len({volume.path for volume in self.volumes}) < len(self.volumes):
            yield "volumes", "two volumes have one path", "give each its own"
