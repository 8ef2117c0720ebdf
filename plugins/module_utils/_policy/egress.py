"""The schema of one entry of `egress`."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, get_args

from .._base import names
from .kinds import Fault, Invalid, ListOf, Record, Scalar, Section, key
from .kubernetes import LABELS, NAME, SECRET_KEY, SERVICE, VARIABLE
from .network import HOST_PATTERN, NETWORK, PORTS, Network, Ports
from .values import DATE, TEXT, choice, pattern, prose, text

Track = Literal["workstation", "cluster"]
TRACKS: tuple[Track, ...] = get_args(Track)
METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")
HTTPS = (Ports(443, 443),)
# The gateway or the connection owns these.
_NOT_FOR_KEYS = ("host", "connection", "content-length", "transfer-encoding", "upgrade", "te", "proxy-authorization")


@dataclass(frozen=True)
class AllowedRequest:
    method: str  # or *
    path: str

    def __str__(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def may_write(self) -> bool:
        return self.method not in ("GET", "HEAD", "OPTIONS")


def _request(raw: Any) -> AllowedRequest:
    method, _, path = prose(raw).partition(" ")
    if method.upper() not in (*METHODS, "*") or not path.startswith("/"):
        fix = f"write one of {', '.join(METHODS)} or *, and then the path, as in POST /v1/messages"
        raise Invalid(f"'{prose(raw).partition('?')[0]}' is not a method and a path", fix)
    if "?" in path or "#" in path:
        raise Invalid("a rule takes no query, as the gateway matches the path alone", "end it before the ? or #")
    if not re.fullmatch(r"[\w.~!$&'()*+,=:@%/-]+", path, re.ASCII) or re.search(r"//|/\.\.?(/|$)", path):
        raise Invalid(f"'{path}' is not a plain path", "write it as it is sent, with no space, ';', '..' or '//'")
    return AllowedRequest(method.upper(), re.sub(r"\*+", "*", path))


def _repository(raw: Any) -> str:
    path = text(raw).strip("/").removesuffix(".git")
    if not re.fullmatch(r"[\w.~*-]+(/[\w.~*-]+)*", path, re.ASCII) or {".", ".."} & set(path.split("/")):
        raise Invalid(f"'{path}' is not a repository", "write its path on the host, as in payments/app or payments/*")
    return re.sub(r"\*+", "*", path)


def _header(raw: Any) -> str:
    name = text(raw).lower()
    if not re.fullmatch(r"[a-z][a-z0-9-]{0,62}", name) or name in _NOT_FOR_KEYS or name.startswith("x-envoy-"):
        raise Invalid("this is not the name of a header that can carry a key", "write the name alone, as in x-api-key")
    return name


_REPOSITORIES = ListOf(Scalar("repository", _repository), commas=True)


@dataclass(frozen=True)
class GitRules(Section):
    fetch: tuple[str, ...] = key(_REPOSITORIES, "The repositories to clone and fetch.", ["*"], null_widens=True)
    push: tuple[str, ...] = key(_REPOSITORIES, "Those to push to as well. Any other push is refused.")


@dataclass(frozen=True)
class HostCredential(Section):
    secret: str = key(SECRET_KEY, "The Secret and its key, in the gateway's namespace.", required=True)
    header: str = key(
        Scalar("header", _header), "Where it goes. In `authorization` it is a bearer token.", "authorization"
    )
    user: str | None = key(
        pattern("user name", r"[\w.@+$-]+", "write the login's name alone"),
        "Sends it as this user's password instead. With `git`, the default is `x-access-token`.",
    )
    env: str | None = key(VARIABLE, "A variable that gets a placeholder in the pods, for a tool that demands a key.")

    def faults(self) -> Iterator[Fault]:
        if self.secret.partition("/")[0] in ("gateway", "gateway-trial"):
            yield "secret", "that name is the gateway's own Secret's", "give yours another"
        if self.user and self.header != "authorization":
            yield "user", "a user and a password go in the header authorization", "remove 'user' or 'header'"


@dataclass(frozen=True)
class Destination(Section):
    host: str | None = key(
        HOST_PATTERN,
        "A DNS name, or `*.` and a domain. A cluster needs the gateway or Cilium for it, or a `cidr` beside it.",
    )
    cidr: Network | None = key(NETWORK, "An address or range outside the cluster. Clusters only.")
    service: str | None = key(SERVICE, "A Service, as `namespace/name`. Clusters only.")
    namespace: str | None = key(NAME, "The pods of a namespace. Clusters only.")
    selector: dict[str, str] = key(
        LABELS,
        "The pods with these labels, in `namespace` or else the team's own.",
        all_if_absent=True,
        only_with="namespace",
    )
    ports: tuple[Ports, ...] = key(
        ListOf(PORTS, commas=True),
        "All if left out; for a Service, its own ports; with rules or a key, 443. The jail can't limit ports.",
        all_if_absent=True,
    )
    protocol: str | None = key(choice("tcp", "udp"), "If left out: TCP when there are `ports`, else any.")
    allow: tuple[AllowedRequest, ...] = key(
        ListOf(Scalar("method and path", _request)),
        "Only these requests, such as `POST /v1/messages` or `GET /simple/*`. Needs the gateway.",
        all_if_absent=True,
    )
    git: GitRules | None = key(
        Record(GitRules), "Only git, to these repositories. Needs the gateway.", optional_section=True, null_widens=True
    )
    credential: HostCredential | None = key(
        Record(HostCredential), "A key that the gateway adds to each request.", optional_section=True, null_widens=True
    )
    tracks: tuple[Track, ...] = key(
        ListOf(choice(*TRACKS), commas=True), "Where the entry applies.", list(TRACKS), null_widens=True
    )
    reason: str | None = key(TEXT, "Why it is needed.")
    until: datetime.date | None = key(DATE, "The last day. The first run after it closes the destination.")

    def __str__(self) -> str:
        labels = ",".join(f"{name}={value}" for name, value in self.selector.items())
        pods = f"pods {labels}".strip() + (f" in {self.namespace}" if self.namespace else "")
        return str(self.host or self.cidr or self.service or pods)

    @property
    def rule_keys(self) -> list[str]:
        """Those of its keys for which the gateway must read the requests."""
        return [name for name in ("allow", "git", "credential") if getattr(self, name)]

    def has_ended(self, today: datetime.date) -> bool:
        return self.until is not None and self.until < today

    def _faults_of_rules(self, name: str) -> Iterator[Fault]:
        if not self.host or names.is_wildcard(self.host):
            yield name, "rules and keys are for one host, by its full name", "give each such host an entry of its own"
        if self.protocol == "udp" or any(span.low != span.high or span.low == 80 for span in self.ports):
            yield "ports", f"with {name}, only HTTPS passes, on single ports", "list those, or leave it out for 443"

    def faults(self) -> Iterator[Fault]:
        forms = [bool(self.host or self.cidr), bool(self.service), bool(self.namespace or self.selector)]
        if not any(forms):
            yield (
                "",
                "the entry names no destination, which would allow every one",
                "add host, cidr, service or namespace",
            )
        if sum(forms) > 1:
            yield "", "the entry mixes kinds of destination", "split it: host or cidr, service, namespace or selector"
        if not self.tracks:
            yield "tracks", "the list is empty, so the entry would apply nowhere", "name a track, or remove the key"
        if self.rule_keys and any(forms):
            yield from self._faults_of_rules(self.rule_keys[0])
