"""The gateway's listeners. Only `proxy` and `health` have a port; the others exist inside Envoy alone.

    proxy ── CONNECT ──────────────────────────────▶ tunnel-<way> ──▶ the host, or the company's proxy
          ├─ CONNECT, a host with rules ─▶ host-<n> ─▶ tunnel-<way>
          └─ plain HTTP ─────────────────────────────────────────────▶ the host, or the company's proxy

`proxy` judges the name and the port. `tunnel` lets TLS on only if it is for that same name.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from .._manifests.gateway import PORT
from .._manifests.objects import Object
from . import routes
from .clusters import BUFFER, dns_cache
from .envoy_types import extension
from .plan import GatewayPlan, OpenedHost, Way, key_of

FOLDER, HEALTH_PORT = "/etc/envoy", 15129
IDLE = "3600s"  # a model may think for long
RouteSource = Callable[[str], Object]  # from a name to the fields that say where those routes are
_NAME, _SOURCE, _PORT = "agentcage.name", "agentcage.source", "agentcage.port"
_TARGET = {"name": f"%FILTER_STATE({_NAME}:PLAIN)%", "port": f"%FILTER_STATE({_PORT}:PLAIN)%"}
_ROUTER = extension("router", suppress_envoy_headers=True)


def from_file(name: str) -> Object:
    """The kubelet swaps a volume's files all at once, by a move in their folder."""
    return {"path_config_source": {"path": f"{FOLDER}/{name}.json", "watched_directory": {"path": FOLDER}}}


def _log(fields: dict[str, str], only: Object | None = None) -> Object:
    """No query, header or body is ever among the fields."""
    return {**extension("stdout", log_format={"json_format": fields}), **({"filter": only} if only else {})}


def _decision(verdict: str, only: Object, **more: str) -> Object:
    return _log({**_TARGET, "source": f"%FILTER_STATE({_SOURCE}:PLAIN)%", "verdict": verdict, **more}, only)


def _has_flag(*flags: str) -> Object:
    return {"response_flag_filter": {"flags": list(flags)}}


def _log_type(name: str) -> Object:
    return {"log_type_filter": {"types": [name]}}


def _any(*filters: Object) -> Object:
    return {"or_filter": {"filters": list(filters)}}


_REFUSED = {"status_code_filter": {"comparison": {"op": "EQ", "value": {"default_value": 403, "runtime_key": "403"}}}}
_CONNECT = {"name": ":method", "string_match": {"exact": "CONNECT"}}
_NO_CONNECT = {"header_filter": {"header": {**_CONNECT, "invert_match": True}}}
_UNREACHABLE = _has_flag("UH", "UF", "URX", "DF")


def _http(name: str, source: RouteSource, filters: Sequence[Object], logs: Sequence[Object], **more: object) -> Object:
    return extension(
        "http",
        stat_prefix=name,
        **source(name),
        http_filters=[*filters, _ROUTER],
        access_log=list(logs),
        generate_request_id=False,
        stream_idle_timeout=IDLE,
        request_headers_timeout="30s",
        server_header_transformation="PASS_THROUGH",
        **more,
    )


def _injector(name: str, header: str) -> Object:
    """Off but on the routes that turn it on."""
    secret = {"name": name, "sds_config": from_file(name)}
    credential = extension("generic_credential", credential=secret, header=header)
    return {**extension("credential_injector", overwrite=True, credential=credential), "name": name, "disabled": True}


def _part_of_authority(key: str, regex: str, substitution: str) -> Object:
    rewrite = {"pattern": {"regex": regex}, "substitution": substitution}
    value = {"metadata_namespace": "agentcage", "key": key, "regex_value_rewrite": rewrite}
    return {"header": ":authority", "on_header_present": value}


def _state(key: str, value: str, **more: object) -> Object:
    return {"object_key": key, "format_string": {"text_format_source": {"inline_string": value}}, **more}


def _handing_on() -> Object:
    """Tells the listeners inside what was asked for, and by whom. Hashed, or two requests might swap connections."""
    values = {_NAME: routes.NAME, _PORT: routes.PORT, _SOURCE: "%DOWNSTREAM_DIRECT_REMOTE_ADDRESS_WITHOUT_PORT%"}
    shared = {"factory_key": "envoy.hashable_string", "shared_with_upstream": "TRANSITIVE"}
    return extension("set_filter_state", on_request_headers=[_state(*pair, **shared) for pair in values.items()])


def _no_tunnel_in_a_tunnel() -> Object:
    policy = {"permissions": [{"header": _CONNECT}], "principals": [{"any": True}]}
    return extension("http_rbac", rules={"action": "DENY", "policies": {"connect": policy}})


def _judge(plan: GatewayPlan, source: RouteSource, *, is_inner: bool) -> Object:
    """Also for plain HTTP in a tunnel, as some clients send it, so that its Host is judged like any other."""
    default_port = {"metadata_namespace": "agentcage", "key": "port", "value": "80"}
    parts = [
        {"header": ":authority", "on_header_present": default_port},
        _part_of_authority("name", ":[0-9]*$", ""),
        _part_of_authority("port", "^.*:([0-9]+)$|^.*$", r"\1"),
    ]
    filters = [
        extension("header_to_metadata", request_rules=parts),
        _no_tunnel_in_a_tunnel() if is_inner else _handing_on(),
        *(
            [_injector(routes.PROXY_LOGIN, "proxy-authorization")]
            if plan.proxy and plan.proxy.url.authorization
            else []
        ),
    ]
    # A tunnel is logged as it opens, and not again as it ends.
    once = _any(_log_type("DownstreamTunnelSuccessfullyEstablished"), _REFUSED, _NO_CONNECT)
    target = {"name": routes.NAME, "port": routes.PORT}
    return _http(
        routes.NAMES,
        source,
        filters,
        [_decision("%ROUTE_NAME%", once, **target), _decision("unreachable", _UNREACHABLE, **target)],
        codec_type="HTTP1",
        access_log_options={"flush_log_on_tunnel_successfully_established": True},
        http_protocol_options={"allow_absolute_url": True, "accept_http_10": True},
        strip_trailing_host_dot=True,
        upgrade_configs=[{"upgrade_type": "CONNECT"}, {"upgrade_type": "websocket"}],
    )


def _same_name() -> Object:
    """In CEL: connection.requested_server_name == string(filter_state[name]).lowerAscii()"""

    def call(function: str, *arguments: Object, **target: Object) -> Object:
        return {"call_expr": {"function": function, "args": list(arguments), **target}}

    asked = call("_[_]", {"ident_expr": {"name": "filter_state"}}, {"const_expr": {"string_value": _NAME}})
    sni = {"select_expr": {"operand": {"ident_expr": {"name": "connection"}}, "field": "requested_server_name"}}
    policy = {
        "permissions": [{"any": True}],
        "principals": [{"any": True}],
        "condition": call("_==_", sni, call("lowerAscii", target=call("string", asked))),
        "cel_config": {"enable_string_conversion": True, "enable_string_functions": True},
    }
    return extension("rbac", stat_prefix="sni", rules={"action": "ALLOW", "policies": {"same-name": policy}})


def _through_proxy(plan: GatewayPlan) -> Object:
    settings: Object = {"hostname": f"{_TARGET['name']}:{_TARGET['port']}"}
    if plan.proxy and plan.proxy.url.authorization:
        login = {"key": "proxy-authorization", "value": f"%FILE_CONTENT({FOLDER}/{routes.PROXY_LOGIN}:{FOLDER})%"}
        settings.update(headers_to_add=[{"header": login}], formatters=[extension("file_content")])
    return settings


def _internal(name: str, chains: Sequence[Object], **more: object) -> Object:
    return {
        "name": name,
        "internal_listener": {},
        "per_connection_buffer_limit_bytes": BUFFER,
        "filter_chains": list(chains),
        **more,
    }


def _tunnel(plan: GatewayPlan, way: Way, source: RouteSource) -> Object:
    settings = {"stat_prefix": way, "idle_timeout": IDLE, "access_log": [_decision("unreachable", _UNREACHABLE)]}
    if way == "chained":
        onward = [extension("tcp_proxy", cluster="plain-chained", tunneling_config=_through_proxy(plan), **settings)]
    else:
        resolve = extension("resolve_sni", port_value=443, dns_cache_config=dns_cache(plan, way))
        # Envoy connects before it compares the names, so it must go by the one that was allowed.
        host = _state("envoy.upstream.dynamic_host", _TARGET["name"])
        port = _state("envoy.upstream.dynamic_port", _TARGET["port"])
        target = extension("set_state", on_new_connection=[host, port])
        onward = [target, resolve, extension("tcp_proxy", cluster=f"plain-{way}", **settings)]
    is_denied = extension("log_if", expression="connection.termination_details.startsWith('rbac_access_denied')")
    chains: list[Object] = [
        {"filter_chain_match": {"transport_protocol": "tls"}, "filters": [_same_name(), *onward]},
        {"filters": [_judge(plan, source, is_inner=True)]},
    ]
    logs = [_decision("mismatch", {"extension_filter": is_denied}, sni="%REQUESTED_SERVER_NAME%")]
    return _internal(f"tunnel-{way}", chains, listener_filters=[extension("tls_inspector")], access_log=logs)


def _opened(host: OpenedHost, source: RouteSource) -> Object:
    keys = {key_of(entry, entry.credential): entry.credential.header for entry in host.entries if entry.credential}
    certificate = {"name": f"leaf-{host.key}", "sds_config": from_file(f"leaf-{host.key}")}
    tls = {"alpn_protocols": ["h2", "http/1.1"], "tls_certificate_sds_secret_configs": [certificate]}
    http = _http(
        host.key,
        source,
        [_injector(name, header) for name, header in keys.items()],
        [_decision("%ROUTE_NAME%", _REFUSED, request="%REQ(:METHOD)% %PATH(NQ:PATH):200%")],
        normalize_path=True,
        merge_slashes=True,
        upgrade_configs=[{"upgrade_type": "websocket"}],
    )
    chain = {
        "filter_chain_match": {"server_names": [host.name]},
        "transport_socket": extension("tls_server", common_tls_context=tls),
        "filters": [http],
    }
    logs = [_decision("mismatch", _has_flag("NR"), sni="%REQUESTED_SERVER_NAME%")]
    return _internal(host.key, [chain], listener_filters=[extension("tls_inspector")], access_log=logs)


def _on_port(name: str, port: int, plan: GatewayPlan, http: Object) -> Object:
    """A node without IPv6 can't bind ::."""
    has_ipv6 = any(network.version == 6 for network in (*plan.facts.service_ranges, *plan.facts.dns_service_addresses))
    address = {"address": "::", "ipv4_compat": True} if has_ipv6 else {"address": "0.0.0.0"}
    return {
        "name": name,
        "address": {"socket_address": {**address, "port_value": port}},
        "per_connection_buffer_limit_bytes": BUFFER,
        "filter_chains": [{"filters": [http]}],
    }


def render(plan: GatewayPlan, source: RouteSource) -> list[Object]:
    health = _http("health", source, [], [_log({"version": "%ROUTE_NAME%"})])
    return [
        *(_tunnel(plan, way, source) for way in plan.ways),
        *(_opened(host, source) for host in plan.opened),
        _on_port("proxy", PORT, plan, _judge(plan, source, is_inner=False)),
        {**_on_port("health", HEALTH_PORT, plan, health), "ignore_global_conn_limit": True},
    ]
