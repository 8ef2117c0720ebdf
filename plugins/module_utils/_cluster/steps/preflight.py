"""Read-only checks before a rollout. Only what would break the rollout is `failed`."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..._base.errors import Message
from ..._base.words import counted, some
from ..._manifests import objects
from ..._manifests.objects import Object, dig, name_of, namespace_of
from ..._tetragon.export import VALUES, Export, ExportFault, sensor_container
from ..rollout import live_facts
from ..rollout.rollout import Rollout, Tenant
from ..rollout.view import ClusterView, version_of
from . import rights

# By the name of their DaemonSet. Flannel is last: Canal and others add enforcement on top of it.
_ENFORCING_CNIS = {
    "Canal": ("canal", "rke2-canal"),
    "Calico": ("calico-node",),
    "OVN-Kubernetes": ("ovnkube-node",),
    "OpenShift SDN": ("sdn",),
    "Antrea": ("antrea-agent",),
    "kube-router": ("kube-router",),
    "GKE Dataplane V2": ("anetd",),
}
_EXPORT_MEGABYTES = 500


Topic = Literal[
    "kubernetes",
    "permissions",
    "cni",
    "cilium",
    "dns",
    "kernels",
    "runtime",
    "tetragon",
    "tetragon_pods",
    "tetragon_filter",
    "tetragon_hooks",
    "tetragon_export",
]
Status = Literal["ok", "warning", "unknown", "failed"]


@dataclass(frozen=True)
class PreflightFinding:
    check: Topic
    status: Status
    message: str
    fix: str = ""
    voids_network_policy: bool = False  # it is known to have no effect here
    is_left_to_a_role: bool = False  # the role that it concerns reports it, and once is enough

    def __str__(self) -> str:
        topic = f"{self.check} (unknown)" if self.status == "unknown" else self.check
        return str(Message(f"{topic}: {self.message}", self.fix))


def _kubernetes(view: ClusterView) -> PreflightFinding:
    version, upgrade = version_of(view.version), "upgrade to Kubernetes 1.30 or newer"
    if version is None:
        return PreflightFinding("kubernetes", "unknown", f"the version '{view.version}' can't be read", upgrade)
    if version < (1, 25):
        return PreflightFinding(
            "kubernetes", "failed", f"{view.version} predates stable Pod Security admission", upgrade
        )
    if not view.serves(objects.ADMISSION_POLICY):
        return PreflightFinding(
            "kubernetes", "warning", f"{view.version} has no ValidatingAdmissionPolicy", upgrade, is_left_to_a_role=True
        )
    return PreflightFinding("kubernetes", "ok", f"{view.platform} {view.version}")


def _cni(view: ClusterView) -> PreflightFinding:
    if view.cilium:
        return PreflightFinding("cni", "ok", "Cilium")
    for name, daemon_sets in _ENFORCING_CNIS.items():
        if view.daemon_set(*daemon_sets):
            return PreflightFinding("cni", "ok", f"{name}, which enforces NetworkPolicy but can't allow a host by name")
    fix = "use a CNI that enforces it (on RKE2: cni: cilium)"
    if view.daemon_set("flannel", "kube-flannel", "kube-flannel-ds", "rke2-flannel"):
        message = "Flannel stores NetworkPolicy and doesn't enforce it: egress is open"
        return PreflightFinding("cni", "warning", message, fix, voids_network_policy=True)
    return PreflightFinding("cni", "unknown", "no known CNI was found, so NetworkPolicy may not be enforced", fix)


def ignores_network_policy(view: ClusterView) -> Message | None:
    """Why NetworkPolicy is known to have no effect here."""
    findings = [_cni(view), *(_cilium(view, sandboxed=False) if view.cilium else ())]
    return next((Message(found.message, found.fix) for found in findings if found.voids_network_policy), None)


def _cilium(view: ClusterView, *, sandboxed: bool) -> Iterator[PreflightFinding]:
    settings = view.cilium_settings
    if settings is None:
        yield PreflightFinding(
            "cilium",
            "unknown",
            "Cilium's settings can't be read",
            "allow these credentials to get the ConfigMap cilium-config, as docs/rbac.yml does",
        )
        return
    socket_lb = {settings.get("kube-proxy-replacement"), settings.get("bpf-lb-sock")} & {"true", "strict"}
    voiding = (
        (settings.get("enable-policy") == "never", "Cilium enforces no policy", "policyEnforcementMode=default"),
        (settings.get("policy-audit-mode") == "true", "Cilium only logs what it should drop", "policyAuditMode=false"),
        (
            settings.get("enable-k8s-networkpolicy") == "false",
            "Cilium ignores NetworkPolicy",
            "k8sNetworkPolicy.enabled=true",
        ),
    )
    limiting = (
        (settings.get("enable-l7-proxy") == "false", "Cilium can't allow a host by name", "l7Proxy=true"),
        (
            sandboxed and socket_lb and settings.get("bpf-lb-sock-hostns-only") != "true",
            "Kata and gVisor pods can't reach Services, DNS included",
            "socketLB.hostNamespaceOnly=true",
        ),
    )
    where = "in the HelmChartConfig rke2-cilium" if view.platform == "rke2" else "in Cilium's Helm values"
    found = [
        PreflightFinding("cilium", "warning", what, f"set {value} {where}", voids_network_policy=voids)
        for faults, voids in ((voiding, True), (limiting, False))
        for bad, what, value in faults
        if bad
    ]
    yield from found or [PreflightFinding("cilium", "ok", "Cilium's settings fit")]


def _dns(rollout: Rollout) -> PreflightFinding:
    resolvers = "; ".join(
        f"{','.join(map('='.join, resolver.selector.items()))} in {resolver.namespace}, port {resolver.port}"
        for resolver in rollout.facts.resolvers
    )
    where = "; ".join([resolvers, *map(str, rollout.facts.dns_node_addresses)])
    stated = "dns_pods" in rollout.policy.stated_facts
    if stated or rollout.facts.dns_node_addresses or live_facts.dns_services(rollout.view):
        return PreflightFinding("dns", "ok", where)
    return PreflightFinding(
        "dns",
        "unknown",
        f"no DNS Service was found, so DNS goes to {where}",
        "state cage_cluster_facts.dns_pods, or dns_node_addresses for a resolver on the nodes, if that is wrong",
    )


def _tetragon(view: ClusterView, tenants: Sequence[Tenant]) -> Iterator[PreflightFinding]:
    install = f"install Tetragon's Helm chart, 1.5 or newer, with {VALUES} (on RKE2: docs/tetragon-helmchart.yml)"
    if not view.serves(objects.TRACING_POLICY):
        yield PreflightFinding(
            "tetragon", "warning", "Tetragon's CRDs are missing, so no team can be observed", install
        )
        return
    if not view.tetragon:
        yield PreflightFinding(
            "tetragon", "warning", "Tetragon's CRDs are there but its DaemonSet isn't, so nothing is observed", install
        )
        return
    image = sensor_container(view.tetragon)["image"]
    version = version_of(image.partition("@")[0].rpartition("/")[2].partition(":")[2])
    if version is None:
        yield PreflightFinding(
            "tetragon", "unknown", f"the image {image} shows no version", "tag the image with its version"
        )
    elif version < (1, 5):
        yield PreflightFinding(
            "tetragon", "warning", f"{image} can't match IPv4 on an IPv6 socket", "upgrade to 1.5 or newer"
        )
    else:
        yield PreflightFinding("tetragon", "ok", image)
    if not dig(view.tetragon, "status", "numberReady"):
        fix = f"run kubectl describe daemonset -n {namespace_of(view.tetragon)} {name_of(view.tetragon)}"
        yield PreflightFinding("tetragon_pods", "warning", "no pod of Tetragon is ready, so nothing is observed", fix)
    if view.tetragon_settings and not view.export.is_on("enable-policy-filter"):
        fix = "set tetragon.enablePolicyFilter=true in its Helm values"
        yield PreflightFinding("tetragon_filter", "warning", "Tetragon can't load a policy for one namespace", fix)
    if not view.daemon_set("tetragon-rthooks", f"{name_of(view.tetragon)}-rthooks"):
        fix = (
            f"set rthooks.enabled=true and rthooks.interface=nri-hook (oci-hooks on CRI-O), as in {VALUES}. List the "
            "namespaces that the cluster depends on in rthooks.failAllowNamespaces: with the hooks, no container "
            "starts outside those while a node's Tetragon is down"
        )
        yield PreflightFinding(
            "tetragon_hooks", "warning", "without runtime hooks Tetragon misses a new container's first second", fix
        )
    yield from [*_export_faults(view.export, tenants), *_export_storage(view.export)] or [
        PreflightFinding("tetragon_export", "ok", f"a node keeps {_megabytes_kept(view.export)} MB of events")
    ]


def _export_faults(export: Export, tenants: Sequence[Tenant]) -> Iterator[PreflightFinding]:
    """Each once, with the teams whose gate it holds. A sandboxed team has no gate."""
    held: dict[ExportFault, list[str]] = {fault: [] for fault in export.common_faults()}
    for tenant in tenants:
        for fault in export.faults(tenant.namespace, tenant.cluster.selector):
            if tenant.cluster.isolation == "shared":
                held.setdefault(fault, []).append(tenant.name)
    for fault, teams in held.items():
        status: Status = "unknown" if fault.is_unreadable else "warning"
        whose = f". That holds the gate of {some(teams, 10)}" if teams else ""
        yield PreflightFinding("tetragon_export", status, fault.what + whose, fault.fix)


def _megabytes_kept(export: Export) -> int:
    size = export.settings.get("export-file-max-size-mb", "10")
    backups = export.settings.get("export-file-max-backups", "5")
    return int(size) * (int(backups) + 1) if size.isdigit() and backups.isdigit() else 0


def _export_storage(export: Export) -> Iterator[PreflightFinding]:
    kept = _megabytes_kept(export)
    if export.settings.get("export-filename") and kept < _EXPORT_MEGABYTES:
        message = f"a node keeps only {kept} MB of events, about {kept * 435} of them"
        yield PreflightFinding(
            "tetragon_export", "warning", message, f"set tetragon.exportFileMaxSizeMB=100, as in {VALUES}"
        )
    if export.is_in_memory:
        message = "the export is on tmpfs, so it takes memory and a reboot loses the events not yet collected"
        yield PreflightFinding(
            "tetragon_export", "warning", message, f"set exportDirectory=/var/log/tetragon, as in {VALUES}"
        )


def _kernels(nodes: list[Object]) -> PreflightFinding:
    kernels = {name_of(node): version_of(dig(node, "status", "nodeInfo", "kernelVersion") or "") for node in nodes}
    old = [name for name, kernel in kernels.items() if kernel and kernel < (5, 10)]
    if old:
        return PreflightFinding(
            "kernels", "warning", f"{some(old)}: older than 5.10, too old to enforce", "upgrade those nodes"
        )
    if not kernels or None in kernels.values():
        return PreflightFinding(
            "kernels", "unknown", "not every node's kernel is known", "run again when the nodes are up"
        )
    return PreflightFinding("kernels", "ok", f"5.10 or newer on {counted(len(kernels), 'node')}")


def _runtimes(rollout: Rollout) -> Iterator[PreflightFinding]:
    """A missing runtime is one team's error, raised by its own role. Here it is only foretold."""
    foretold = partial(PreflightFinding, "runtime", is_left_to_a_role=True)
    for team, choice in rollout.runtimes.items():
        if choice.refusal:
            yield foretold("warning", f"{team}: {choice.refusal.what}", choice.refusal.fix)
        for warning in choice.warnings:
            yield foretold("unknown", f"{team}: {warning.what}", warning.fix)
        if choice.name and not choice.refusal and not choice.warnings:
            yield foretold("ok", f"{team}: RuntimeClass {choice.name}")


def run(rollout: Rollout) -> list[PreflightFinding]:
    view = rollout.view
    lacking = rights.missing(view)
    if lacking:
        what = f"these credentials may not {', '.join(lacking)}"
        return [_kubernetes(view), PreflightFinding("permissions", "failed", what, rights.APPLY_ROLES)]
    sandboxed = any(tenant.cluster.isolation != "shared" for tenant in rollout.tenants)
    return [
        _kubernetes(view),
        PreflightFinding("permissions", "ok", "all that a rollout needs"),
        _cni(view),
        *(_cilium(view, sandboxed=sandboxed) if view.cilium else ()),
        _dns(rollout),
        *_tetragon(view, rollout.tenants),
        _kernels(view.all(objects.NODE)),
        *_runtimes(rollout),
    ]
