"""Turns what a cluster holds into the facts that rendering needs."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from .._manifests import objects
from .._manifests.objects import Object, dig, labels_of, name_of, namespace_of
from .survey import Survey

_ADDRESS = r"[0-9]+(?:\.[0-9]+){3}|[0-9a-f]*:[0-9a-f:]+"


def _cluster_ips(service: Object) -> list[str]:
    return [address for address in service["spec"].get("clusterIPs") or () if address != "None"]


def dns_services(survey: Survey) -> list[Object]:
    def is_resolver(service: Object) -> bool:
        if survey.platform == "openshift":
            return (namespace_of(service), name_of(service)) == ("openshift-dns", "dns-default")
        named = {name_of(service), labels_of(service).get("k8s-app")} & {"kube-dns", "coredns"}
        return namespace_of(service) == "kube-system" and bool(named) and not name_of(service).endswith("-upstream")

    return [service for service in survey.all(objects.SERVICE) if is_resolver(service) and _dns_port(service)]


def _dns_port(service: Object) -> Object | None:
    return next((port for port in service["spec"].get("ports") or () if port["port"] == 53), None)


def _dns(survey: Survey) -> dict[str, Any]:
    pods, on_node, services = [], [], dns_services(survey)
    for service in services:
        target = dig(_dns_port(service), "targetPort")
        # A named target is "dns" on both platforms that use one.
        port = target if isinstance(target, int) else 5353 if survey.platform == "openshift" else 53
        if service["spec"].get("selector"):
            pods.append({"namespace": namespace_of(service), "selector": service["spec"]["selector"], "port": port})
    cache = survey.daemon_set("node-local-dns")
    if cache and dig(cache, "spec", "template", "spec", "hostNetwork"):
        words = " ".join(
            word for item in cache["spec"]["template"]["spec"]["containers"] for word in item.get("args", ())
        )
        listed = re.search(r"-localip[= ](\S+)", words)
        on_node = re.findall(_ADDRESS, listed[1]) if listed else []
    elif cache and dig(cache, "spec", "selector", "matchLabels"):
        pods.append({"namespace": namespace_of(cache), "selector": cache["spec"]["selector"]["matchLabels"]})
    addresses = [address for service in services for address in _cluster_ips(service)]
    return {"dns_pods": pods, "dns_service_addresses": addresses, "dns_node_addresses": on_node}


def _service(survey: Survey, service: Object) -> dict[str, Any]:
    spec = service["spec"]
    ports = {
        port.get("name", ""): {"port": port["port"], "target": port.get("targetPort"), "protocol": port["protocol"]}
        for port in spec.get("ports") or ()
    }
    endpoints: list[str] = []
    if not spec.get("selector"):
        labels = f"kubernetes.io/service-name={name_of(service)}"
        for piece in survey.api.list(objects.ENDPOINT_SLICE, namespace_of(service), labels=labels):
            if piece["addressType"] != "FQDN":
                endpoints += (address for endpoint in piece.get("endpoints") or () for address in endpoint["addresses"])
            for port in piece.get("ports") or ():
                ports.get(port.get("name", ""), {})["target"] = port.get("port")
    return {
        "name": f"{namespace_of(service)}/{name_of(service)}",
        "selector": spec.get("selector"),
        "ports": list(ports.values()),
        "addresses": _cluster_ips(service),
        "endpoints": sorted(set(endpoints)),
    }


def _pod_ranges(survey: Survey) -> list[str]:
    cilium = survey.cilium_settings or {}
    if cilium.get("ipam") == "cluster-pool":
        return " ".join(cilium.get(f"cluster-pool-ipv{family}-cidr", "") for family in (4, 6)).split()
    if cilium.get("ipam", "kubernetes") != "kubernetes":
        return []  # the cloud hands out the addresses
    managers = survey.api.list(objects.POD, "kube-system", labels="component=kube-controller-manager")
    containers = [item for pod in managers for item in pod["spec"]["containers"]]
    words = " ".join(word for item in containers for word in (*item.get("command", ()), *item.get("args", ())))
    found = re.search(r"--cluster-cidr=(\S+)", words)
    return found[1].split(",") if found else []


def platform_facts(survey: Survey) -> dict[str, Any]:
    return {"platform": survey.platform, "admission_policies": survey.serves(objects.ADMISSION_POLICY)}


def network_facts(survey: Survey, services: Iterable[str]) -> dict[str, Any]:
    wanted = set(services)
    return {
        "cilium": bool(survey.cilium),
        "cilium_dns_proxy": (survey.cilium_settings or {}).get("enable-l7-proxy") != "false",
        **_dns(survey),
        "services": [
            _service(survey, service)
            for service in survey.all(objects.SERVICE)
            if f"{namespace_of(service)}/{name_of(service)}" in wanted
        ],
        "pod_ranges": _pod_ranges(survey),
        "node_pod_ranges": [cidr for node in survey.all(objects.NODE) for cidr in dig(node, "spec", "podCIDRs") or ()],
        "service_ranges": [
            cidr for item in survey.if_readable(objects.SERVICE_CIDR) or () for cidr in item["spec"]["cidrs"]
        ],
        "node_addresses": [
            address["address"]
            for node in survey.all(objects.NODE)
            for address in dig(node, "status", "addresses") or ()
            if address["type"].endswith("IP")
        ],
    }
