"""Envoy's names for the extensions that the gateway uses."""

from __future__ import annotations

from typing import Any

from .._manifests.objects import Object

_TYPES = {
    "listener": "config.listener.v3.Listener",
    "cluster": "config.cluster.v3.Cluster",
    "routes": "config.route.v3.RouteConfiguration",
    "secret": "extensions.transport_sockets.tls.v3.Secret",
    "http": "extensions.filters.network.http_connection_manager.v3.HttpConnectionManager",
    "tcp_proxy": "extensions.filters.network.tcp_proxy.v3.TcpProxy",
    "rbac": "extensions.filters.network.rbac.v3.RBAC",
    "set_state": "extensions.filters.network.set_filter_state.v3.Config",
    "resolve_sni": "extensions.filters.network.sni_dynamic_forward_proxy.v3.FilterConfig",
    "tls_inspector": "extensions.filters.listener.tls_inspector.v3.TlsInspector",
    "router": "extensions.filters.http.router.v3.Router",
    "http_rbac": "extensions.filters.http.rbac.v3.RBAC",
    "header_to_metadata": "extensions.filters.http.header_to_metadata.v3.Config",
    "set_filter_state": "extensions.filters.http.set_filter_state.v3.Config",
    "credential_injector": "extensions.filters.http.credential_injector.v3.CredentialInjector",
    "generic_credential": "extensions.http.injected_credentials.generic.v3.Generic",
    "forward_proxy": "extensions.clusters.dynamic_forward_proxy.v3.ClusterConfig",
    "http_options": "extensions.upstreams.http.v3.HttpProtocolOptions",
    "resolver": "extensions.network.dns_resolver.cares.v3.CaresDnsResolverConfig",
    "tls_server": "extensions.transport_sockets.tls.v3.DownstreamTlsContext",
    "tls_client": "extensions.transport_sockets.tls.v3.UpstreamTlsContext",
    "raw": "extensions.transport_sockets.raw_buffer.v3.RawBuffer",
    "internal_upstream": "extensions.transport_sockets.internal_upstream.v3.InternalUpstreamTransport",
    "internal_listener": "extensions.bootstrap.internal_listener.v3.InternalListener",
    "stdout": "extensions.access_loggers.stream.v3.StdoutAccessLog",
    "log_if": "extensions.access_loggers.filters.cel.v3.ExpressionFilter",
    "file_content": "extensions.formatter.file_content.v3.FileContent",
    "connections": "extensions.resource_monitors.downstream_connections.v3.DownstreamConnectionsConfig",
}


def typed(kind: str, /, **fields: Any) -> Object:
    return {"@type": f"type.googleapis.com/envoy.{_TYPES[kind]}", **fields}


def extension(kind: str, /, **fields: Any) -> Object:
    """Envoy finds an extension by its type, so the name is only for people."""
    return {"name": kind, "typed_config": typed(kind, **fields)}
