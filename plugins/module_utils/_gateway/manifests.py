"""The objects in a gateway's namespace."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from .._manifests import gateway, namespace, network, objects
from .._manifests.gateway import NAME, POD_LABELS, PORT
from .._manifests.objects import GatewayOwner, Object
from .._manifests.pod import UID
from .._policy.cluster import Cluster
from .._policy.egress import HTTPS
from .._policy.network import Network, Ports, overlaps
from .._tetragon.rules import contains, merge_ports
from . import envoy
from .keys import encoded
from .listeners import FOLDER, HEALTH_PORT
from .plan import ANY_PORT, GatewayPlan, Way

IMAGE = "docker.io/envoyproxy/envoy:distroless-v1.40.2"
TRIAL = f"{NAME}-trial"  # the pod that validates a change, and its two files' objects
KNOWN_NODES = objects.PREFIX + "public-nodes"  # those that a gateway is kept from
REPLICAS = 2
PROBE_EVERY = 5  # seconds
_EVERYWHERE = (ipaddress.ip_network("0.0.0.0/0"), ipaddress.ip_network("2000::/3"))


def _outside(closed: Sequence[Network], within: Sequence[Network] = _EVERYWHERE) -> list[Object]:
    blocks = []
    for whole in (whole for whole in within if not any(contains(hole, whole) for hole in closed)):
        holes = [str(hole) for hole in closed if overlaps(whole, hole)]
        blocks.append({"ipBlock": {"cidr": str(whole), **({"except": holes} if holes else {})}})
    return blocks


def _to(peers: list[Object], spans: Sequence[Ports]) -> list[Object]:
    ports = [{"protocol": "TCP"}] if tuple(spans) == ANY_PORT else network.port_list(spans, "TCP")
    return [{"to": peers, "ports": ports}] if peers and spans else []


def _ports_by(plan: GatewayPlan, *ways: Way) -> tuple[Ports, ...]:
    passages = (passage for own in plan.tunnels.values() for passage in own if passage.way in ways)
    opened = (Ports(host.port, host.port) for host in plan.opened if host.way in ways)
    return merge_ports((*(span for passage in passages for span in passage.ports), *opened))


def _to_company_proxy(plan: GatewayPlan) -> list[Object]:
    """Its address is the cluster's DNS's to tell, so only its port is known, unless the URL says more."""
    if not plan.proxy:
        return []
    host, port = plan.proxy.url.host, Ports(plan.proxy.url.port, plan.proxy.url.port)
    labels = host.removesuffix(".cluster.local").split(".")
    if len(labels) == 3 and labels[2] == "svc":
        return _to([network.pods(labels[1], {})], ANY_PORT)  # a Service's pods may listen on another port
    try:
        return _to(_outside([], [ipaddress.ip_network(host)]), [port])
    except ValueError:
        return _to(_outside(plan.cluster_ranges, (*_EVERYWHERE, ipaddress.ip_network("fc00::/7"))), [port])


def _egress(plan: GatewayPlan) -> Iterator[Object]:
    yield from network.to_resolvers(plan.facts)
    yield from _to(_outside(plan.closed_ranges), _ports_by(plan, "public", "named"))
    for entry in plan.entries_with_ranges:
        closed = [hole for hole in plan.closed_for("named") if entry.cidr and overlaps(hole, entry.cidr)]
        ports = entry.ports or (HTTPS if entry.rule_keys else ANY_PORT)
        yield from _to(_outside(closed, [entry.cidr] if entry.cidr else []), ports)
    yield from _to_company_proxy(plan)


@dataclass(frozen=True)
class GatewayObjects:
    owner: GatewayOwner
    cluster: Cluster
    plan: GatewayPlan
    image: str
    pull_secrets: Sequence[str]

    def _make(self, kind: objects.ResourceKind, name: str = NAME, **body: object) -> Object:
        return self.owner.make(kind, name, gateway.namespace_for(self.cluster), **body)

    def namespace(self) -> Object:
        return namespace.restricted(self.owner, gateway.namespace_for(self.cluster), self.plan.facts)

    def guards(self) -> list[Object]:
        """Only the team's pods get in, and to the one port. The kubelet's probes need no rule."""
        ingress = {"from": [network.pods(self.cluster.namespace, {})], "ports": [{"protocol": "TCP", "port": PORT}]}
        spec = {
            "podSelector": {},
            "policyTypes": ["Ingress", "Egress"],
            "ingress": [ingress],
            "egress": [*_egress(self.plan)],
        }
        to_node = network.to_node_resolvers(self.plan.facts)
        cilium = (
            [self._make(objects.CILIUM_POLICY, spec={"endpointSelector": {}, "egress": to_node})] if to_node else []
        )
        policy = self._make(objects.NETWORK_POLICY, spec=spec)
        if nodes := self.plan.public_nodes:
            policy["metadata"]["annotations"] = {KNOWN_NODES: " ".join(map(str, nodes))}
        return [*cilium, policy]

    def secret(self, files: Mapping[str, str], name: str = NAME) -> Object:
        return self._make(objects.SECRET, name, data={file: encoded(text.encode()) for file, text in files.items()})

    def settings(self) -> Object:
        return self._make(objects.CONFIG_MAP, data=envoy.files(self.plan))

    def _pod(self, files: str, arguments: Sequence[str], **container: object) -> Object:
        ids = {} if self.plan.facts.platform == "openshift" else {"runAsUser": UID, "runAsGroup": UID}
        sources = [{"configMap": {"name": files}}, {"secret": {"name": files, "optional": True}}]
        pull_secrets = [{"name": name} for name in self.pull_secrets]
        confined = {
            "allowPrivilegeEscalation": False,
            "readOnlyRootFilesystem": True,
            "capabilities": {"drop": ["ALL"]},
        }
        return {
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}, **ids},
            **({"imagePullSecrets": pull_secrets} if pull_secrets else {}),
            "containers": [
                {
                    "name": "envoy",
                    "image": self.image,
                    "command": ["/usr/local/bin/envoy", *arguments],
                    "securityContext": confined,
                    "resources": {
                        "requests": {"cpu": "50m", "memory": "128Mi"},
                        "limits": {"cpu": "2", "memory": "512Mi"},
                    },
                    "volumeMounts": [{"name": "settings", "mountPath": FOLDER, "readOnly": True}],
                    "terminationMessagePolicy": "FallbackToLogsOnError",
                    **container,
                }
            ],
            "volumes": [{"name": "settings", "projected": {"sources": sources}}],
        }

    def _deployment(self) -> Object:
        """Nothing of the policy is in the pods' template, so no change of it restarts them."""
        probe = {"httpGet": {"path": "/", "port": HEALTH_PORT}, "periodSeconds": PROBE_EVERY, "timeoutSeconds": 3}
        # Servers before 1.30 have no sleep, in which the Service stops sending a pod new connections.
        lingering = {"lifecycle": {"preStop": {"sleep": {"seconds": 20}}}} if self.plan.facts.admission_policies else {}
        pod = self._pod(NAME, envoy.ARGUMENTS, readinessProbe=probe, **lingering)
        apart = {"labelSelector": {"matchLabels": POD_LABELS}, "topologyKey": "kubernetes.io/hostname"}
        preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "podAffinityTerm": apart}]}
        template = {
            "metadata": {"labels": {**POD_LABELS, **self.owner.labels}},
            "spec": {**pod, "affinity": {"podAntiAffinity": preferred}},
        }
        return self._make(
            objects.DEPLOYMENT,
            spec={"replicas": REPLICAS, "selector": {"matchLabels": POD_LABELS}, "template": template},
        )

    def service(self) -> list[Object]:
        """The Service, and what keeps it up."""
        budget = {"maxUnavailable": 1, "selector": {"matchLabels": POD_LABELS}}
        ports = [{"name": "tcp-proxy", "port": PORT, "protocol": "TCP", "targetPort": PORT}]
        return [
            self._make(objects.SERVICE, spec={"selector": POD_LABELS, "ports": ports}),
            self._make(objects.DISRUPTION_BUDGET, spec=budget),
            self._deployment(),
        ]

    def trial(self, secrets: Mapping[str, str]) -> list[Object]:
        pod = {**self._pod(TRIAL, envoy.CHECK), "restartPolicy": "Never", "activeDeadlineSeconds": 600}
        return [
            self.secret(secrets, TRIAL),
            self._make(objects.CONFIG_MAP, TRIAL, data=envoy.files_to_check(self.plan)),
            self._make(objects.POD, TRIAL, spec=pod),
        ]
