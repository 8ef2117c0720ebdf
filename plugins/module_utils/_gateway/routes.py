"""The gateway's decisions, as Envoy's routes. A route's name is the verdict that its log line gets."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._manifests.objects import Object
from .._policy.egress import METHODS, Destination, GitRules
from .._policy.network import Ports
from . import patterns
from .plan import GatewayPlan, OpenedHost, Passage, key_of

NAMES = "names"
NAME, PORT = "%DYNAMIC_METADATA(agentcage:name)%", "%DYNAMIC_METADATA(agentcage:port)%"
PROXY_LOGIN = "proxy-login"  # a filter, and its secret
_FILTER_ON = {"@type": "type.googleapis.com/envoy.config.route.v3.FilterConfig", "config": {}}
# With one of these a server would take a request for another method or path than the gateway has judged.
_OVERRIDES = ("x-http-method-override", "x-http-method", "x-method-override", "x-original-url", "x-rewrite-url")
_OTHER_HOSTS = ("x-forwarded-host", "x-host", "forwarded")


def _header(name: str, regex: str) -> Object:
    return {"name": name, "string_match": {"safe_regex": {"regex": regex}}}


def _refusal(verdict: str, match: Object, text: str) -> Object:
    """Most clients hide the body of a refused CONNECT, and some show its headers."""
    body = {"text_format_source": {"inline_string": f"{text}\n"}, "content_type": "text/plain"}
    return {
        "name": verdict,
        "match": match,
        "direct_response": {"status": 403, "body_format": body},
        "response_headers_to_add": [{"header": {"key": "x-agentcage-refusal", "value": text}}],
    }


def _refuse_the_rest(text: str) -> list[Object]:
    return [_refusal("refused", {"connect_matcher": {}}, text), _refusal("refused", {"prefix": "/"}, text)]


def _tunnel(verdict: str, ports: Sequence[Ports], cluster: str) -> Object:
    match = {"connect_matcher": {}, "headers": [_header(":authority", patterns.authority(ports))]}
    upgrade = {"upgrade_type": "CONNECT", "connect_config": {}}
    return {
        "name": verdict,
        "match": match,
        "route": {"cluster": cluster, "timeout": "0s", "upgrade_configs": [upgrade]},
    }


def _plain(passage: Passage, plan: GatewayPlan) -> Object:
    match: Object = {
        "prefix": "/",
        "headers": [_header(":authority", patterns.authority(passage.ports, default_port=80))],
    }
    if passage.way == "chained":  # a proxy answers TRACE with the request, and so with its own password
        match["headers"].append(_header(":method", "|".join(METHODS)))
    route = {"name": passage.verdict, "match": match, "route": {"cluster": f"plain-{passage.way}", "timeout": "0s"}}
    logs_in = passage.way == "chained" and plan.proxy and plan.proxy.url.authorization
    return {**route, "typed_per_filter_config": {PROXY_LOGIN: _FILTER_ON}} if logs_in else route


def names(plan: GatewayPlan) -> Object:
    """Which names and ports pass. Patterns that pass alike share their routes."""
    refused = f"agentcage: team {plan.team} may not reach {NAME} on port {PORT}."
    unlisted = f"{refused} To allow it, add to egress: {{host: {NAME}, ports: [{PORT}]}}"
    alike: dict[tuple[Passage, ...], list[str]] = {}
    for pattern, passages in plan.tunnels.items():
        alike.setdefault(passages, []).append(pattern)
    hosts = [
        {
            "name": f"names-{number}",
            "domains": domains,
            "routes": [
                *(_tunnel(passage.verdict, passage.ports, f"tunnel-{passage.way}") for passage in passages),
                *(_plain(passage, plan) for passage in passages),
                *_refuse_the_rest(unlisted),
            ],
        }
        for number, (passages, domains) in enumerate(alike.items())
    ]
    for name in plan.opened_names:
        ways_in = [_tunnel("allowed", [Ports(h.port, h.port)], f"to-{h.key}") for h in plan.opened if h.name == name]
        only_https = f"{refused} Its entry in egress has rules or a key, so only HTTPS passes, on that entry's ports."
        hosts.append({"name": name, "domains": [name], "routes": [*ways_in, *_refuse_the_rest(only_https)]})
    return {"name": NAMES, "ignore_port_in_host_matching": True, "virtual_hosts": hosts}


def _request(methods: str, path: str, service: str | None = None) -> Object:
    match: Object = {"safe_regex": {"regex": path}, "headers": [_header(":method", methods)]}
    query = [{"name": "service", "string_match": {"exact": service}}]
    return {**match, "query_parameters": query} if service else match


def _git(repositories: Sequence[str], service: str) -> Iterator[Object]:
    for repository in map(patterns.repository, repositories):
        yield _request("GET", f"{repository}/info/refs", service)
        # A forge's API may take such a path as a file to write, but not with git's own type and no query.
        call = _request("POST", f"{repository}/{service}")
        own_type = _header("content-type", f"application/x-{service}-request")
        yield {**call, "headers": [*call["headers"], own_type, _header(":path", "[^?]*")]}


def _fetches(git: GitRules | None) -> Iterator[Object]:
    return _git((*git.fetch, *git.push) if git else (), "git-upload-pack")


def _pushes(git: GitRules | None) -> Iterator[Object]:
    return _git(git.push if git else (), "git-receive-pack")


def _others(entry: Destination) -> Iterator[Object]:
    """TRACE is never among the methods, as its answer would hold the key."""
    any_method = "|".join(METHODS)
    for rule in entry.allow:
        yield _request(any_method if rule.method == "*" else rule.method, patterns.path(rule.path))
    if not entry.allow and not entry.git:
        yield _request(any_method, ".*")


def _passing(host: OpenedHost, entry: Destination, match: Object) -> Object:
    authority = host.name if host.port == 443 else f"{host.name}:{host.port}"
    action = {"cluster": f"from-{host.key}", "timeout": "0s", "host_rewrite_literal": authority}
    route = {"name": "passed", "match": match, "route": action}
    return (
        {**route, "typed_per_filter_config": {key_of(entry, entry.credential): _FILTER_ON}}
        if entry.credential
        else route
    )


def rules(plan: GatewayPlan, host: OpenedHost) -> Object:
    """Which requests to one host pass. Only `git.push` lets a push through, whatever `allow` says."""
    refused = f"agentcage: team {plan.team} may not send %REQ(:METHOD)% %PATH(NQ:PATH):200% to {host.name}."
    no_push = (
        f"agentcage: team {plan.team} may not push there. To allow it, add the repository to git.push of {host.name}."
    )
    fix = 'To allow it, add to that entry of egress: allow: ["%REQ(:METHOD)% %PATH(NQ:PATH):200%"]'
    routes = [
        _refusal("ruled_out", {"safe_regex": {"regex": patterns.DISGUISED_DOTS}}, f"{refused} The path hides a '..'."),
        *(_passing(host, entry, match) for entry in host.entries for match in _pushes(entry.git)),
        _refusal("no_push", {"prefix": "/", "headers": [_header(":path", patterns.PUSH)]}, no_push),
        *(_passing(host, entry, match) for entry in host.entries for match in (*_fetches(entry.git), *_others(entry))),
        _refusal("ruled_out", {"prefix": "/"}, f"{refused} {fix}"),
    ]
    another = _refusal("mismatch", {"prefix": "/"}, f"agentcage: this connection is to {host.name}, and no other host.")
    return {
        "name": host.key,
        "ignore_port_in_host_matching": True,
        "request_headers_to_remove": [*_OVERRIDES, *_OTHER_HOSTS],
        "virtual_hosts": [
            {"name": "own", "domains": [host.name], "routes": routes},
            {"name": "others", "domains": ["*"], "routes": [another]},
        ],
    }


def health(version: str) -> Object:
    """The kubelet's probe. Its log line tells which configuration is in force, and that the log has no gap."""
    route = {"name": version, "match": {"prefix": "/"}, "direct_response": {"status": 200}}
    return {"name": "health", "virtual_hosts": [{"name": "health", "domains": ["*"], "routes": [route]}]}
