"""The kinds of object that the collection handles, and the labels that say whose they are."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Object = dict[str, Any]

PREFIX = "agentcage.fleet/"
FLEET, TEAM, WORKLOAD = PREFIX + "fleet", PREFIX + "team", PREFIX + "workload"
GATEWAY = PREFIX + "gateway"  # in the place of TEAM, on what belongs to a team's gateway
DIGEST = PREFIX + "digest"
CANARY, CANARY_NAME = PREFIX + "canary", "agentcage-canary"  # a label, and the pod that verify starts
MANAGED_BY = "app.kubernetes.io/managed-by"


@dataclass(frozen=True)
class ResourceKind:
    api_version: str
    kind: str
    plural: str
    body: tuple[str, ...] = ("spec",)  # the top-level fields that the collection owns whole
    has_blank_defaults: bool = False  # its CRD fills in only `false` and "", which mean the same left out

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        root = f"/apis/{self.api_version}" if self.group else f"/api/{self.api_version}"
        return (
            root + (f"/namespaces/{namespace}" if namespace else "") + f"/{self.plural}" + (f"/{name}" if name else "")
        )


_ADMISSION = "admissionregistration.k8s.io/v1"
NAMESPACE = ResourceKind("v1", "Namespace", "namespaces", ())
ADMISSION_POLICY = ResourceKind(_ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
ADMISSION_BINDING = ResourceKind(_ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings")
SERVICE_ACCOUNT = ResourceKind("v1", "ServiceAccount", "serviceaccounts", ("automountServiceAccountToken",))
LIMIT_RANGE = ResourceKind("v1", "LimitRange", "limitranges")
QUOTA = ResourceKind("v1", "ResourceQuota", "resourcequotas")
RUNTIME_CLASS = ResourceKind("node.k8s.io/v1", "RuntimeClass", "runtimeclasses", ("handler", "overhead", "scheduling"))
NETWORK_POLICY = ResourceKind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
CILIUM_POLICY = ResourceKind("cilium.io/v2", "CiliumNetworkPolicy", "ciliumnetworkpolicies", ("spec", "specs"))
TRACING_POLICY = ResourceKind(
    "cilium.io/v1alpha1", "TracingPolicyNamespaced", "tracingpoliciesnamespaced", has_blank_defaults=True
)
DEPLOYMENT = ResourceKind("apps/v1", "Deployment", "deployments")
JOB = ResourceKind("batch/v1", "Job", "jobs")
CRON_JOB = ResourceKind("batch/v1", "CronJob", "cronjobs")

NAMESPACE_GUARDS = (ADMISSION_POLICY, ADMISSION_BINDING, SERVICE_ACCOUNT, LIMIT_RANGE, QUOTA)
NETWORK_GUARDS = (NETWORK_POLICY, CILIUM_POLICY)
WORKLOADS = (DEPLOYMENT, JOB, CRON_JOB)
WRITTEN = (NAMESPACE, *NAMESPACE_GUARDS, RUNTIME_CLASS, *NETWORK_GUARDS, TRACING_POLICY, *WORKLOADS)

POD = ResourceKind("v1", "Pod", "pods")
NODE = ResourceKind("v1", "Node", "nodes")
SERVICE = ResourceKind("v1", "Service", "services")
SECRET = ResourceKind("v1", "Secret", "secrets", ("data",))
DISRUPTION_BUDGET = ResourceKind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets")
EVENT = ResourceKind("v1", "Event", "events")
CLAIM = ResourceKind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
VOLUME = ResourceKind("v1", "PersistentVolume", "persistentvolumes")
CONFIG_MAP = ResourceKind("v1", "ConfigMap", "configmaps", ("data", "binaryData"))
ENDPOINT_SLICE = ResourceKind("discovery.k8s.io/v1", "EndpointSlice", "endpointslices")
DAEMON_SET = ResourceKind("apps/v1", "DaemonSet", "daemonsets")
SERVICE_CIDR = ResourceKind("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs")
CLUSTER_TRACING_POLICY = ResourceKind("cilium.io/v1alpha1", "TracingPolicy", "tracingpolicies")
ROLES_AND_BINDINGS = tuple(
    ResourceKind("rbac.authorization.k8s.io/v1", name, f"{name.lower()}s")
    for name in ("Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding")
)
ACCESS_REVIEW = ResourceKind("authorization.k8s.io/v1", "SubjectAccessReview", "subjectaccessreviews")


@dataclass(frozen=True)
class Owner:
    fleet: str
    team: str | None = None  # None for what teams share

    @property
    def labels(self) -> dict[str, str]:
        return {FLEET: self.fleet, **({TEAM: self.team} if self.team else {})}

    def make(self, kind: ResourceKind, name: str, namespace: str | None = None, **body: Any) -> Object:
        metadata = {"name": name, **({"namespace": namespace} if namespace else {})}
        labels = {MANAGED_BY: "agentcage", **self.labels}
        return {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {**metadata, "labels": labels}, **body}


@dataclass(frozen=True)
class GatewayOwner(Owner):
    """Without the team's label, so that no step takes a gateway's object for one of the team's own."""

    @property
    def labels(self) -> dict[str, str]:
        return {FLEET: self.fleet, GATEWAY: str(self.team)}


def kind_of(item: Object) -> ResourceKind:
    return next(
        kind for kind in (*WRITTEN, CONFIG_MAP, POD, SERVICE, SECRET, DISRUPTION_BUDGET) if kind.kind == item["kind"]
    )


def dig(item: Any, *path: str) -> Any:
    """The value at a path of keys, or None."""
    for step in path:
        item = item.get(step) if isinstance(item, Mapping) else None
    return item


def name_of(item: Object) -> str:
    return str(item["metadata"]["name"])


def namespace_of(item: Object) -> str | None:
    return str(item["metadata"].get("namespace") or "") or None


def labels_of(item: Object) -> dict[str, str]:
    return dig(item, "metadata", "labels") or {}


def annotations_of(item: Object) -> dict[str, str]:
    return dig(item, "metadata", "annotations") or {}


def identity(item: Object) -> str:
    return f"{item['kind']} {'/'.join(filter(None, (namespace_of(item), name_of(item))))}"


def matches(selector: Mapping[str, str], labels: Mapping[str, str]) -> bool:
    return selector.items() <= labels.items()


def is_running(pod: Object) -> bool:
    return dig(pod, "status", "phase") not in ("Succeeded", "Failed")


def is_canary(name: str, labels: Mapping[str, str]) -> bool:
    """The label alone would let any workload step out of the evidence."""
    return name == CANARY_NAME and CANARY in labels


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def selects(selector: Object | None, labels: Mapping[str, Any]) -> bool:
    """Whether a label selector matches."""
    for term in dig(selector, "matchExpressions") or ():
        present, listed = term["key"] in labels, labels.get(term["key"]) in (term.get("values") or ())
        if not {"In": listed, "NotIn": not listed, "Exists": present, "DoesNotExist": not present}[term["operator"]]:
            return False
    return matches(dig(selector, "matchLabels") or {}, labels)
