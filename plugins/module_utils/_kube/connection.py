"""Which API server to reach and how, with kubernetes.core's options, variables and order of precedence."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from .._base.errors import CageError, Message
from .._base.suggestions import suggest
from .._policy.kinds import Invalid
from .._policy.values import boolean, duration
from .kubeconfig import Kubeconfig

# Each option, and the other name that it has both as an alias and after K8S_AUTH_.
OPTIONS = {
    "kubeconfig": None,
    "context": None,
    "host": None,
    "api_key": None,
    "username": None,
    "password": None,
    "validate_certs": "verify_ssl",
    "ca_cert": "ssl_ca_cert",
    "client_cert": "cert_file",
    "client_key": "key_file",
    "proxy": None,
    "no_proxy": None,
    "proxy_headers": None,
    "persist_config": None,
    "impersonate_user": None,
    "impersonate_groups": None,
    "timeout": None,
}
_ALIASES = {alias: name for name, alias in OPTIONS.items() if alias}
CHECK_ROUTE = "check that the controller can reach that address, and that cage_kubeconfig names the right cluster"
_DEFAULT_TIMEOUT = 30
_CONVERSIONS: dict[str, Callable[[Any], Any]] = {
    "validate_certs": boolean,
    "persist_config": boolean,
    "timeout": lambda raw: duration(f"{raw}s" if str(raw)[-1].isdigit() else raw).seconds or 1,
}


class Unreachable(CageError):
    """The API server didn't answer."""


@dataclass(frozen=True)
class Connection:
    options: dict[str, Any]
    from_environment: frozenset[str]

    @property
    def timeout(self) -> float:
        return float(self.options.get("timeout", _DEFAULT_TIMEOUT))

    @property
    def has_own_token(self) -> bool:
        """It is given, or comes from logging in with a password, and replaces the kubeconfig's."""
        return "api_key" in self.options or {"username", "password"} <= self.options.keys()

    @property
    def self_contained(self) -> bool:
        """With a host and credentials of its own, no kubeconfig is read."""
        return "host" in self.options and (self.has_own_token or {"client_cert", "client_key"} <= self.options.keys())

    @property
    def server(self) -> str | None:
        """The server that would be reached, found without reaching it."""
        return canonical(self.options["host"]) if "host" in self.options else self._kubeconfig_server()

    def _kubeconfig_server(self) -> str | None:
        try:
            return canonical(Kubeconfig(self.options.get("kubeconfig"), self.options.get("context")).cluster["server"])
        except Exception:  # whatever is wrong with the file is reported when it is used
            return None

    def check_not_redirected(self) -> None:
        if "host" in self.from_environment and {"kubeconfig", "context"} & self.options.keys():
            named = self._kubeconfig_server()
            if named and named != self.server:
                raise CageError(
                    f"K8S_AUTH_HOST would send this cluster's policy to {self.server}, but its kubeconfig names "
                    f"{named}",
                    "unset K8S_AUTH_HOST, or remove cage_kubeconfig and cage_context",
                )


def canonical(url: str) -> str:
    parts = urlsplit(url if "://" in url else f"https://{url}")
    location = parts.netloc.rpartition("@")[2].lower().removesuffix(":443" if parts.scheme == "https" else ":80")
    return f"{parts.scheme}://{location}{parts.path.rstrip('/')}"


def resolve(environment: Mapping[str, str], *layers: Mapping[str, Any]) -> Connection:
    """Later layers beat earlier ones, and any layer beats a variable. A blank value counts as none."""
    options: dict[str, Any] = {}
    for name, alias in OPTIONS.items():
        value = environment.get(f"K8S_AUTH_{name.upper()}") or environment.get(f"K8S_AUTH_{(alias or name).upper()}")
        if value:
            options[name] = value
    from_environment = set(options)
    for layer in layers:
        for spelling, value in layer.items():
            name = _ALIASES.get(spelling, spelling)
            if name not in OPTIONS:
                raise CageError(f"cage_connection.{name}: unknown key", suggest(name, OPTIONS))
            if value not in (None, ""):
                options[name] = value
                from_environment.discard(name)
    for name in _CONVERSIONS.keys() & options.keys():
        try:
            options[name] = _CONVERSIONS[name](options[name])
        except Invalid as fault:
            raise CageError(f"The connection option {name}: {fault.what}", fault.fix) from None
    for name in ("kubeconfig", "ca_cert", "client_cert", "client_key"):
        if isinstance(options.get(name), str):
            options[name] = os.path.expanduser(options[name])
    return Connection(options, frozenset(from_environment))


def collisions(clusters: Mapping[str, tuple[Connection, set[str]]]) -> Iterator[Message]:
    """Inventory clusters, each with its namespaces, that would be rolled out to one server."""
    by_server: dict[str, list[str]] = {}
    # Finding a server loads the kubernetes library, which one cluster alone can be spared.
    for name, (connection, _) in clusters.items() if len(clusters) > 1 else ():
        server = connection.server
        if server:
            by_server.setdefault(server, []).append(name)
    for server, names in by_server.items():
        steering = {"host", "kubeconfig", "context"}
        variables = sorted({f"K8S_AUTH_{o.upper()}" for n in names for o in clusters[n][0].from_environment & steering})
        namespaces = [namespace for name in names for namespace in clusters[name][1]]
        if len(names) > 1 and variables:
            yield Message(
                f"{' and '.join(variables)} would send the clusters {', '.join(names)} to one server, {server}",
                "unset it and give each cluster its cage_kubeconfig and cage_context, or --limit the run to one",
            )
        elif len(set(namespaces)) < len(namespaces):
            yield Message(
                f"the clusters {', '.join(names)} are one server, {server}, and would overwrite each other's "
                "namespaces",
                "give each its own cage_kubeconfig or cage_context",
            )
