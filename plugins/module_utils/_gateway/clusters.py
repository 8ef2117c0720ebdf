"""Where the gateway's listeners send a connection. Envoy calls each such place a cluster."""

from __future__ import annotations

from .._base.proxies import ProxyAddress
from .._manifests.objects import Object, digest
from .envoy_types import extension, typed
from .plan import GatewayPlan, OpenedHost, Way

BUFFER = 2**17  # bytes, for each direction of each hop
MOST_CONNECTIONS = 4096
# Envoy's own limits are 1,024, and would refuse a large team's work.
_LIMITS = dict.fromkeys(("max_connections", "max_pending_requests", "max_requests"), MOST_CONNECTIONS)


def dns_cache(plan: GatewayPlan, way: Way) -> Object:
    """It drops the addresses that a name must not lead to. Envoy can't edit a cache, so its settings name it."""
    closed = [{"address_prefix": str(n.network_address), "prefix_len": n.prefixlen} for n in plan.closed_for(way)]
    resolver = extension("resolver", dns_resolver_options={"no_default_search_domain": True})
    return {
        "name": f"{way}-{digest(closed)[:12]}",
        "dns_lookup_family": "V4_PREFERRED",
        "typed_dns_resolver_config": resolver,
        "resolved_address_filter": {"ranges": closed},
        "max_hosts": MOST_CONNECTIONS,
        "dns_failure_refresh_rate": {"base_interval": "2s", "max_interval": "10s"},
    }


def _cluster(name: str, **fields: object) -> Object:
    limits = {"circuit_breakers": {"thresholds": [_LIMITS]}, "per_connection_buffer_limit_bytes": BUFFER}
    return {"name": name, "connect_timeout": "20s", **limits, **fields}


def _at(name: str, address: Object) -> Object:
    return {"cluster_name": name, "endpoints": [{"lb_endpoints": [{"endpoint": {"address": address}}]}]}


def _http(**options: object) -> Object:
    return {"envoy.extensions.upstreams.http.v3.HttpProtocolOptions": typed("http_options", **options)}


def _inside(name: str, listener: str, transport: Object | None = None, **fields: object) -> Object:
    return _cluster(
        name,
        load_assignment=_at(name, {"envoy_internal_address": {"server_listener_name": listener}}),
        transport_socket=extension("internal_upstream", transport_socket=transport or extension("raw")),
        **fields,
    )


def _to_hosts(plan: GatewayPlan, way: Way) -> Object:
    kind = extension("forward_proxy", dns_cache_config=dns_cache(plan, way))
    return _cluster(f"plain-{way}", lb_policy="CLUSTER_PROVIDED", cluster_type=kind)


def _to_proxy(proxy: ProxyAddress) -> Object:
    whole_urls = {"http_protocol_options": {"send_fully_qualified_url": True}}
    return _cluster(
        "plain-chained",
        type="STRICT_DNS",
        dns_lookup_family="V4_PREFERRED",
        load_assignment=_at("plain-chained", {"socket_address": {"address": proxy.host, "port_value": proxy.port}}),
        typed_extension_protocol_options=_http(explicit_http_config=whole_urls),
    )


def _to_opened(host: OpenedHost, roots: Object) -> Object:
    """The key goes only to a server that proves this very name."""
    is_the_host = {"match_typed_subject_alt_names": [{"san_type": "DNS", "matcher": {"exact": host.name}}]}
    checks = {"default_validation_context": is_the_host, "validation_context_sds_secret_config": roots}
    settings = {"combined_validation_context": checks, "tls_params": {"tls_maximum_protocol_version": "TLSv1_3"}}
    return _inside(
        f"from-{host.key}", f"tunnel-{host.way}", extension("tls_client", sni=host.name, common_tls_context=settings)
    )


def render(plan: GatewayPlan, roots: Object) -> list[Object]:
    """`roots` says where the authorities are that vouch for a host with rules."""
    return [
        *(_to_proxy(plan.proxy.url) if plan.proxy and way == "chained" else _to_hosts(plan, way) for way in plan.ways),
        *(_inside(f"tunnel-{way}", f"tunnel-{way}") for way in plan.ways),
        *(_inside(f"to-{host.key}", host.key) for host in plan.opened),
        *(_to_opened(host, roots) for host in plan.opened),
    ]
