"""What a team's workloads take of its quota. A RuntimeClass's overhead counts for each pod, beside its limits."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from decimal import Decimal

from .._base.errors import Message
from .._policy.cluster import Cluster
from .._policy.kubernetes import amount
from .._policy.workload import Workload

Overhead = Mapping[str, str]
RESOURCES = ("cpu", "memory")


def _room(cluster: Cluster, overhead: Overhead, resource: str, pods: Sequence[tuple[Workload, int]]) -> Decimal:
    each = amount(overhead.get(resource, "0"))
    taken = sum((workload.pod_limit(resource) + each) * count for workload, count in pods)
    return amount(getattr(cluster.quota, resource)) - taken


def largest_limit(cluster: Cluster, overhead: Overhead, resource: str) -> str:
    """The most that one pod's containers can have."""
    whole: str = getattr(cluster.quota, resource)
    left = amount(whole) - amount(overhead.get(resource, "0"))
    if left <= 0 or left == amount(whole):
        return whole
    return f"{int(left * 1000)}m" if resource == "cpu" else str(int(left))


def has_room_to_surge(workload: Workload, cluster: Cluster, overhead: Overhead) -> bool:
    """Whether a new pod can start beside the old ones. If not, the update would wait for ever."""
    pods = [(item, 1 if item.replicas is None else item.replicas) for item in cluster.workloads] + [(workload, 1)]
    fits = all(_room(cluster, overhead, resource, pods) >= 0 for resource in RESOURCES)
    return fits and sum(count for _, count in pods) <= cluster.quota.pods


def refusals(cluster: Cluster, runtime_class: str | None, overhead: Overhead) -> dict[str, Message]:
    """By workload, why the quota would admit no pod of it. Validation knows the limits, but not the cluster's class."""
    return {
        workload.name: Message(
            f"cluster.quota.{resource}: one pod of '{workload.name}' needs "
            f"{workload.shown_limit(resource)}, and {overhead[resource]} more for the RuntimeClass "
            f"{runtime_class}, so none would be admitted",
            f"raise the quota, or lower resources.{resource}",
        )
        for workload in cluster.workloads
        for resource in RESOURCES
        if not cluster.adopt
        and workload.replicas != 0
        and resource in overhead
        and _room(cluster, overhead, resource, [(workload, 1)]) < 0
    }
