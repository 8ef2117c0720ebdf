"""A team's gateway as the team's side sees it: its address, what goes round it, and what a pod needs to use it."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from .._base.errors import Message
from .._policy.cluster import Cluster, gateway_namespace
from .._policy.egress import HTTPS, Destination
from .._policy.kinds import Place, Record
from .._policy.network import overlaps, under
from .objects import Object
from .reach import API_SERVER, is_cluster_name

NAME, PORT = "gateway", 15128
POD_LABELS = {"app.kubernetes.io/name": "agentcage-gateway"}
TRUST, TRUST_FOLDER = "agentcage-trust", "/etc/agentcage/trust"  # a ConfigMap in the team's namespace
BUNDLE, TRUST_STORE = "bundle.pem", "truststore.p12"
PLACEHOLDER = "agentcage-placeholder"
PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "https_proxy", "http_proxy")
_BUNDLE_VARIABLES = (
    *("SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"),
    *("REQUESTS_CA_BUNDLE", "PIP_CERT", "NODE_EXTRA_CA_CERTS"),
)
_NOT_TLS = (21, 22, 25, 587, 1433, 3306, 5432, 9418)  # ssh, git, mail and databases begin in plain text
_TURN_ON = "set cluster.gateway: true"
_JAVA = "JAVA_TOOL_OPTIONS"


def namespace_for(cluster: Cluster) -> str:
    return gateway_namespace(cluster.namespace)


def host_for(cluster: Cluster) -> str:
    return f"{NAME}.{namespace_for(cluster)}.svc"


def url_for(cluster: Cluster) -> str:
    return f"http://{host_for(cluster)}:{PORT}"


def as_entries(cluster: Cluster) -> list[Destination]:
    """The entry of `egress` that would allow the way to the gateway, if the team has one."""
    entry = {"service": f"{namespace_for(cluster)}/{NAME}", "ports": [PORT]}
    return [Record(Destination).parse(entry, Place(None, "cluster.gateway", []))] if cluster.gateway else []


def direct(cluster: Cluster, entries: Sequence[Destination]) -> tuple[Destination, ...]:
    """What the pods reach by themselves. An entry with rules is never among it, or that would be a way round them."""
    plain = tuple(entry for entry in entries if not entry.rule_keys)
    if not cluster.gateway:
        return plain
    return tuple(replace(entry, host=None) for entry in plain if entry.cidr or not entry.host)


def left_closed(cluster: Cluster, entries: Sequence[Destination], *, is_learning: bool) -> Iterator[Message]:
    """What the policy asks for, and neither the pods nor a gateway can carry."""
    if is_learning and not cluster.gateway:
        yield Message("learn_until opens nothing on this cluster, as only a gateway sees names", _TURN_ON)
    with_rules = {entry.host for entry in entries if entry.rule_keys}
    for entry in entries:
        if entry.rule_keys and not cluster.gateway:
            keys = " and ".join(entry.rule_keys)
            what = f"{entry} stays closed, as only the gateway can honour its {keys} ({entry.origin})"
            yield Message(what, f"{_TURN_ON}, or remove {keys}")
        elif cluster.gateway and entry.host and not entry.cidr and (why := _not_carried(entry, with_rules)):
            yield Message(f"the entry for {entry} opens less than it says, as {why.what} ({entry.origin})", why.fix)


def _not_carried(entry: Destination, with_rules: Collection[str | None]) -> Message | None:
    if is_cluster_name(str(entry.host)):
        return Message("that name is inside the cluster", "use service: namespace/name")
    if entry.protocol == "udp" or any(span.low == span.high and span.low in _NOT_TLS for span in entry.ports):
        return Message("the gateway carries only HTTP, and what starts with TLS", "add its cidr")
    if entry.host in with_rules and not entry.rule_keys and entry.ports not in ((), HTTPS):
        return Message(
            "a host with rules is reached only by them", "give this entry rules too, such as allow: ['* /*']"
        )
    return None


def ways_round(cluster: Cluster, entries: Sequence[Destination]) -> Iterator[Message]:
    """A range that the pods reach by themselves, and that holds a host with rules."""
    plain = [entry for entry in entries if entry.cidr and not entry.rule_keys and entry.protocol != "udp"]
    for ruled in (entry for entry in entries if entry.rule_keys and cluster.gateway):
        for entry in plain:
            holds = entry.host == ruled.host or (entry.cidr and ruled.cidr and overlaps(entry.cidr, ruled.cidr))
            if holds and (
                not entry.ports or any(own.low in span for own in ruled.ports or HTTPS for span in entry.ports)
            ):
                what = f"the pods reach {entry.cidr} by themselves, and so can go round the rules for {ruled}"
                yield Message(f"{what} ({entry.origin})", "narrow that entry, or remove it")


def _not_by_proxy(cluster: Cluster, entries: Sequence[Destination]) -> list[str]:
    """Most tools take each for a suffix, so a namespace called ai must not send claude.ai round the gateway."""
    always = ["localhost", "127.0.0.1", "::1", ".svc", ".cluster.local"]
    own = []
    for entry in direct(cluster, entries):
        namespace, _, name = (entry.service or "").partition("/")
        if entry.service:
            own += [f"{name}.{namespace}", *([name] if namespace == cluster.namespace else [])]
            own += ["$(KUBERNETES_SERVICE_HOST)"] if entry.service == API_SERVER else []
        elif entry.cidr:
            own.append(str(entry.cidr.network_address if entry.cidr.num_addresses == 1 else entry.cidr))
        elif entry.namespace:
            own.append(f".{entry.namespace}")
    hosts = [entry.host for entry in entries if entry.host]
    harmless = (name for name in own if not any(under(host, name.lstrip(".")) for host in hosts))
    return list(dict.fromkeys((*always, *harmless)))


def _java_options(cluster: Cluster, exceptions: Sequence[str], *, has_rules: bool) -> str:
    """Java reads no variable for either, and knows no ranges."""
    hosts = "|".join(f"*{name}" if name[0] == "." else name for name in exceptions if "/" not in name)
    options = {
        **{f"{scheme}.proxyHost": host_for(cluster) for scheme in ("http", "https")},
        **{f"{scheme}.proxyPort": PORT for scheme in ("http", "https")},
        "http.nonProxyHosts": hosts,
        "aether.connector.http.useSystemProperties": "true",  # or Maven ignores the above
        **({"javax.net.ssl.trustStore": f"{TRUST_FOLDER}/{TRUST_STORE}"} if has_rules else {}),
    }
    return " ".join(f"-D{name}={value}" for name, value in options.items())


def _variables(cluster: Cluster, entries: Sequence[Destination]) -> dict[str, str]:
    has_rules, exceptions = any(entry.rule_keys for entry in entries), _not_by_proxy(cluster, entries)
    return {
        **dict.fromkeys(PROXY_VARIABLES, url_for(cluster)),
        **dict.fromkeys(("NO_PROXY", "no_proxy"), ",".join(exceptions)),
        "NODE_USE_ENV_PROXY": "1",
        _JAVA: _java_options(cluster, exceptions, has_rules=has_rules),
        **dict.fromkeys(_BUNDLE_VARIABLES if has_rules else (), f"{TRUST_FOLDER}/{BUNDLE}"),
        **{entry.credential.env: PLACEHOLDER for entry in entries if entry.credential and entry.credential.env},
    }


def _joined(name: str, own: str, ours: str) -> str:
    """A container's own exceptions and Java options stay. Anything else of its own would lead nowhere."""
    separator = {"NO_PROXY": ",", "no_proxy": ",", _JAVA: " "}.get(name)
    if not separator or not own:
        return ours
    return own if own.endswith(ours) else f"{own}{separator}{ours}"


def route_through(spec: Object, cluster: Cluster, entries: Sequence[Destination]) -> None:
    """Sets a hardened pod's variables and trust store, if the team has a gateway."""
    if not cluster.gateway:
        return
    variables, has_rules = _variables(cluster, entries), any(entry.rule_keys for entry in entries)
    for container in (*(spec.get("initContainers") or ()), *spec["containers"]):
        own = {variable["name"]: str(variable.get("value", "")) for variable in container["env"]}
        ours = [{"name": name, "value": _joined(name, own.get(name, ""), text)} for name, text in variables.items()]
        # First, as a variable can refer only to those before it.
        container["env"] = [*ours, *(variable for variable in container["env"] if variable["name"] not in variables)]
        if has_rules and all(mount["name"] != TRUST for mount in container["volumeMounts"]):
            container["volumeMounts"].append({"name": TRUST, "mountPath": TRUST_FOLDER, "readOnly": True})
    if has_rules and all(volume["name"] != TRUST for volume in spec["volumes"]):
        spec["volumes"].append({"name": TRUST, "configMap": {"name": TRUST}})


def is_used_by(spec: Object, namespace: str) -> bool:
    """Whether a pod's variables name the gateway in that namespace."""
    variables = (variable for container in spec["containers"] for variable in container.get("env") or ())
    return any(f"//{NAME}.{namespace}.svc:" in variable.get("value", "") for variable in variables)
