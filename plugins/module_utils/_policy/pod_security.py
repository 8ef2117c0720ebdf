"""What the level "restricted" of the Pod Security Standards refuses, for a policy's pods and for running ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

VOLUMES = (
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
)
_SYSCTLS = {"kernel.shm_rmid_forced"} | {
    f"net.ipv4.{name}"
    for name in [
        "ip_local_port_range",
        "ip_local_reserved_ports",
        "ip_unprivileged_port_start",
        "ping_group_range",
        "tcp_fin_timeout",
        "tcp_keepalive_intvl",
        "tcp_keepalive_probes",
        "tcp_keepalive_time",
        "tcp_rmem",
        "tcp_syncookies",
        "tcp_wmem",
    ]
}
_SELINUX_TYPES = (None, "", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")


def has_unsafe_sysctl(context: Mapping[str, Any]) -> bool:
    return any(entry["name"] not in _SYSCTLS for entry in context.get("sysctls") or ())


def sets_selinux(context: Mapping[str, Any]) -> bool:
    options = context.get("seLinuxOptions") or {}
    return bool(options.get("type") not in _SELINUX_TYPES or options.get("user") or options.get("role"))


def names_a_host(container: Mapping[str, Any]) -> bool:
    """In a probe or a lifecycle hook."""
    probes = [container.get(f"{kind}Probe") for kind in ("liveness", "readiness", "startup")]
    handlers = [one for one in (*probes, *(container.get("lifecycle") or {}).values()) if isinstance(one, Mapping)]
    return any((handler.get(way) or {}).get("host") for handler in handlers for way in ("httpGet", "tcpSocket"))


def turns_apparmor_off(annotation: str, value: object) -> bool:
    return annotation.startswith("container.apparmor.security.beta.kubernetes.io/") and value == "unconfined"
