"""The observing TracingPolicy: it posts every connect and every open of a watched path, and acts on nothing."""

from __future__ import annotations

from collections.abc import Iterable

from .._manifests.objects import TRACING_POLICY, Object, Owner
from .._policy.cluster import Cluster

NAME = "agentcage-observe"
TCP_CONNECT, SOCKET_CONNECT, FILE_OPEN = "tcp_connect", "security_socket_connect", "security_file_open"
_ARGUMENTS = {TCP_CONNECT: ("sock",), SOCKET_CONNECT: ("socket", "sockaddr"), FILE_OPEN: ("file",)}
_ALWAYS_WATCHED = ("/run/secrets/", "/work/.git/config")


def spellings(paths: Iterable[str]) -> list[str]:
    """The kernel reports resolved paths, and /var/run is a link to /run in some images but not in others."""
    found = []
    for path in paths:
        short = path.removeprefix("/var") if path.startswith("/var/run/") else path
        found += [short, "/var" + short] if short.startswith("/run/") else [path]
    return list(dict.fromkeys(found))


def hook(call: str, selectors: list[Object]) -> Object:
    arguments = [{"index": index, "type": kind} for index, kind in enumerate(_ARGUMENTS[call])]
    return {"call": call, "syscall": False, "args": arguments, "selectors": selectors}


def watched_prefixes(cluster: Cluster) -> list[str]:
    """A file of a mounted Secret is a link into a hidden folder beside it, so that is watched too."""
    hidden = (path.rpartition("/")[0] + "/.." for path in cluster.secret_paths if not path.endswith("/"))
    return spellings((*_ALWAYS_WATCHED, *cluster.secret_paths, *hidden))


def render(owner: Owner, cluster: Cluster) -> Object:
    def post(*conditions: Object) -> list[Object]:
        return [{**({"matchArgs": list(conditions)} if conditions else {}), "matchActions": [{"action": "Post"}]}]

    files = {"index": 0, "operator": "Prefix", "values": watched_prefixes(cluster)}
    spec = {
        "podSelector": {"matchLabels": dict(cluster.selector)},
        "kprobes": [hook(TCP_CONNECT, post()), hook(SOCKET_CONNECT, post()), hook(FILE_OPEN, post(files))],
    }
    return owner.make(TRACING_POLICY, NAME, cluster.namespace, spec=spec)
