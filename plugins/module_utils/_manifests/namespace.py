"""A team's namespace, and the objects that bound what runs in it."""

from __future__ import annotations

from .._policy.cluster import Cluster
from .._policy.facts import Facts
from .._policy.kubernetes import amount
from . import admission
from .objects import LIMIT_RANGE, NAMESPACE, QUOTA, SERVICE_ACCOUNT, Object, Owner
from .quota import Overhead, largest_limit

ACCOUNT = "agentcage-agent"
POD_SECURITY = "pod-security.kubernetes.io/"
OPENSHIFT_SYNC = "security.openshift.io/scc.podSecurityLabelSync"
# Labels that others may have set before us, and that we give back.
BORROWED_LABELS = (
    *(POD_SECURITY + mode + tail for mode in ("enforce", "warn", "audit") for tail in ("", "-version")),
    OPENSHIFT_SYNC,
)
# For containers that state none: the quota would refuse them.
DEFAULT_LIMITS = {"cpu": "2", "memory": "4Gi"}
DEFAULT_REQUESTS = {"cpu": "100m", "memory": "256Mi"}


def restricted(owner: Owner, name: str, facts: Facts, *, only_warns: bool = False) -> Object:
    """A namespace at Pod Security's strictest level."""
    item = owner.make(NAMESPACE, name)
    labels = item["metadata"]["labels"] = owner.labels  # no managed-by: the namespace may be someone else's work
    for mode in ("warn", "audit") if only_warns else ("enforce", "warn", "audit"):
        labels.update({POD_SECURITY + mode: "restricted", f"{POD_SECURITY}{mode}-version": "latest"})
    if facts.platform == "openshift":
        labels[OPENSHIFT_SYNC] = "false"  # or OpenShift writes its own levels over ours
    return item


def _bounds(owner: Owner, cluster: Cluster, overhead: Overhead) -> list[Object]:
    quota = cluster.quota
    limits = {
        name: min(size, largest_limit(cluster, overhead, name), key=amount) for name, size in DEFAULT_LIMITS.items()
    }
    requests = {name: min(size, limits[name], key=amount) for name, size in DEFAULT_REQUESTS.items()}
    hard = {"pods": str(quota.pods), "limits.cpu": quota.cpu, "limits.memory": quota.memory}
    defaults = {"type": "Container", "default": limits, "defaultRequest": requests}
    return [
        owner.make(LIMIT_RANGE, "agentcage", cluster.namespace, spec={"limits": [defaults]}),
        owner.make(QUOTA, "agentcage", cluster.namespace, spec={"hard": {**hard, "requests.storage": quota.storage}}),
    ]


def render(
    owner: Owner, cluster: Cluster, facts: Facts, runtime_class: str | None, overhead: Overhead | None = None
) -> list[Object]:
    """In the order to apply them: admission is there before the namespace is."""
    return [
        *(admission.render(owner, cluster, runtime_class) if facts.admission_policies else []),
        restricted(owner, cluster.namespace, facts, only_warns=cluster.adopt),
        owner.make(SERVICE_ACCOUNT, ACCOUNT, cluster.namespace, automountServiceAccountToken=False),
        *([] if cluster.adopt else _bounds(owner, cluster, overhead or {})),
    ]
