"""What a quarantine puts in a team's namespace."""

from __future__ import annotations

from .._base.quarantine import QuarantineLog
from . import network
from .objects import CILIUM_POLICY, NETWORK_POLICY, PREFIX, QUOTA, Object, Owner, annotations_of, name_of

LOG = PREFIX + "quarantine"  # on the namespace: who, when and why
HELD = PREFIX + "held"  # on each object that a quarantine has written, so that no other run writes over it
QUOTA_NAME = "agentcage-quarantine"
SUSPENDED = {"Deployment": {"paused": True}, "CronJob": {"suspend": True}}  # neither ends a pod


def log_in(namespace: Object) -> QuarantineLog:
    return QuarantineLog.from_text(annotations_of(namespace).get(LOG), f"the annotation {LOG} of {name_of(namespace)}")


def closed_network(owner: Owner, namespace: str, *, has_cilium: bool) -> list[Object]:
    """They take the place of the team's own, as allow rules add up. Cilium's denials also beat anyone else's rules."""
    nothing = {"podSelector": {}, "policyTypes": ["Ingress", "Egress"]}
    denials = {"egressDeny": [{"toEntities": ["all"]}], "ingressDeny": [{"fromEntities": ["all"]}]}
    cilium = owner.make(CILIUM_POLICY, network.CILIUM_NAME, namespace, spec={"endpointSelector": {}, **denials})
    return [owner.make(NETWORK_POLICY, network.NAME, namespace, spec=nothing), *([cilium] if has_cilium else [])]


def no_new_pods(owner: Owner, namespace: str) -> Object:
    return owner.make(QUOTA, QUOTA_NAME, namespace, spec={"hard": {"pods": "0"}})
