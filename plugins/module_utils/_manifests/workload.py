"""A team's `workloads`, as Deployments, Jobs and CronJobs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._policy.cluster import Cluster
from .._policy.egress import Destination
from .._policy.facts import Facts
from .._policy.workload import Volume, Workload
from . import gateway, quota
from .objects import CRON_JOB, DEPLOYMENT, DIGEST, JOB, SERVICE, WORKLOAD, Object, Owner, digest
from .pod import harden

_MERGED_BY = {
    **dict.fromkeys(("containers", "volumes", "env", "imagePullSecrets"), "name"),
    "volumeMounts": "mountPath",
    "ports": "containerPort",
}


def _source(volume: Volume) -> Object:
    if volume.secret:
        return {"secret": {"secretName": volume.secret}}
    if volume.config_map:
        return {"configMap": {"name": volume.config_map}}
    if volume.claim:
        return {"persistentVolumeClaim": {"claimName": volume.claim}}
    return {"emptyDir": {"sizeLimit": volume.size}}


def _merged(ours: Any, theirs: Any, key: str = "") -> Any:
    """Lists of named things are merged by name, and mounts by their paths. Any other value is replaced."""
    if isinstance(ours, dict) and isinstance(theirs, dict):
        return {**ours, **{name: _merged(ours.get(name), value, name) for name, value in theirs.items()}}
    if key not in _MERGED_BY or not ours:
        return theirs
    # A variable can refer only to those before it, and one with valueFrom refers to none.
    first = [item for item in theirs if "valueFrom" in item]
    items = {item[_MERGED_BY[key]]: item for item in (*first, *ours)}
    for item in theirs:
        own = item.get(_MERGED_BY[key])
        items[own] = _merged(items.get(own), item) if key == "containers" else item
    return list(items.values())


def _pod(workload: Workload) -> Object:
    env: list[Object] = [{"name": name, "value": value} for name, value in workload.env.items()]
    for name, reference in workload.secret_env.items():
        secret, key = reference.split("/")
        env.append({"name": name, "valueFrom": {"secretKeyRef": {"name": secret, "key": key}}})
    volumes = {f"volume-{index}": volume for index, volume in enumerate(workload.volumes)}
    mounts = [
        {
            "name": name,
            "mountPath": volume.path,
            "readOnly": bool(volume.read_only or volume.secret or volume.config_map),
        }
        for name, volume in volumes.items()
    ]
    container = {
        "name": "agent",
        "image": workload.image,
        **({"command": list(workload.command)} if workload.command else {}),
        **({"args": list(workload.args)} if workload.args else {}),
        "workingDir": "/work",
        "env": env,
        "volumeMounts": mounts,
        **(
            {"ports": [{"containerPort": port, "protocol": "TCP"} for port in workload.ports]} if workload.ports else {}
        ),
    }
    spec = {
        "containers": [container],
        "volumes": [{"name": name, **_source(volume)} for name, volume in volumes.items()],
        "enableServiceLinks": False,
        **({"imagePullSecrets": [{"name": name} for name in workload.pull_secrets]} if workload.pull_secrets else {}),
    }
    merged: Object = _merged(spec, workload.pod.plain()) if workload.pod else spec
    return merged


def _controller(owner: Owner, workload: Workload, spec: Object, cluster: Cluster, overhead: quota.Overhead) -> Object:
    labels = {**workload.labels, **cluster.selector, **owner.labels, WORKLOAD: workload.name}
    annotations = {"annotations": dict(workload.annotations)} if workload.annotations else {}
    template = {"metadata": {"labels": labels, **annotations}, "spec": spec}
    if workload.controller == "deployment":
        # A Deployment's selector can't change, so it is ours and not the team's.
        body = {
            "replicas": 1 if workload.replicas is None else workload.replicas,
            "selector": {"matchLabels": {WORKLOAD: workload.name}},
            "template": template,
        }
        has_claims = any("persistentVolumeClaim" in volume for volume in spec["volumes"])
        if has_claims or not quota.has_room_to_surge(workload, cluster, overhead):
            body["strategy"] = {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}}
        return owner.make(DEPLOYMENT, workload.name, cluster.namespace, spec=body)

    spec["restartPolicy"] = "Never"
    deadline = {"activeDeadlineSeconds": workload.timeout.seconds} if workload.timeout else {}
    job = {"backoffLimit": 0, **deadline, "template": template}  # an agent's work isn't safe to repeat unasked
    if workload.controller == "cronjob":
        body = {"schedule": workload.schedule, "concurrencyPolicy": "Forbid", "jobTemplate": {"spec": job}}
        return owner.make(CRON_JOB, workload.name, cluster.namespace, spec=body)
    item = owner.make(JOB, workload.name, cluster.namespace, spec=job)
    # Of the entry alone: a finished agent must not run again because the hardening around it has changed.
    marks = [workload.labels, workload.annotations] if workload.labels or workload.annotations else []
    item["metadata"]["annotations"] = {DIGEST: digest([_pod(workload), deadline, workload.resources.limits, *marks])}
    return item


def render(
    owner: Owner,
    cluster: Cluster,
    facts: Facts,
    runtime_class: str | None,
    overhead: quota.Overhead | None = None,
    egress: Sequence[Destination] = (),
) -> list[Object]:
    items = []
    for workload in cluster.workloads:
        spec = harden(_pod(workload), cluster, facts, runtime_class, workload.resources)
        gateway.route_through(spec, cluster, egress)
        items.append(_controller(owner, workload, spec, cluster, overhead or {}))
    return items


def services(owner: Owner, cluster: Cluster) -> list[Object]:
    def service(workload: Workload) -> Object:
        ports = [
            {"name": f"tcp-{port}", "port": port, "protocol": "TCP", "targetPort": port} for port in workload.ports
        ]
        spec = {"selector": {WORKLOAD: workload.name}, "ports": ports}
        return owner.make(SERVICE, workload.name, cluster.namespace, spec=spec)

    return [service(workload) for workload in cluster.workloads if workload.ports]
