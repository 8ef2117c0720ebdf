"""Plain JSON over the `kubernetes` client's transport, with paging, retries and timeouts."""

from __future__ import annotations

import enum
import json
import random
import re
import ssl
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import urlencode

from .._base.errors import CageError
from .._manifests.objects import Object, ResourceKind, dig
from . import login
from .connection import CHECK_ROUTE, Connection, Unreachable

T = TypeVar("T")
R = TypeVar("R")
WORKERS = 8
ATTEMPTS = 6
_NO_ROLES = re.compile(rb'system:basic-user\\?" not found|cannot get path \\?"/version')
RENEW = "renew the credentials"
_GRANT = "bind the roles of docs/rbac.yml to these credentials"
_PAGE = 500
_METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json"


class Refusal(enum.Enum):
    """Reasons for a 403, which the server tells apart by its wording alone. Only this class reads that."""

    NO_RIGHTS = " cannot "
    QUOTA = "exceeded quota"
    NO_SERVICE_ACCOUNT = "error looking up service account"

    @classmethod
    def named_in(cls, answer: str) -> Refusal | None:
        return next((refusal for refusal in cls if refusal.value in answer), None)


class ApiError(CageError):
    """`answer` is the server's own message, and `resource` the plural of the kind that it blames."""

    def __init__(self, status: int, answer: str, resource: str | None = None) -> None:
        self.status, self.answer, self.resource = status, answer, resource
        self.refusal = Refusal.named_in(answer) if status == 403 else None
        fix = _GRANT if self.refusal is Refusal.NO_RIGHTS else RENEW if status == 401 else ""
        super().__init__(f"the API server answered {status}: {answer}", fix)


def in_parallel(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    pool = ThreadPoolExecutor(WORKERS)
    try:
        return list(pool.map(work, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _is_about_a_certificate(error: Exception) -> bool:
    """Any other failure of TLS may be a server that is restarting."""
    from urllib3.util.ssl_match_hostname import CertificateError

    cause = error.args[0] if error.args else None
    openssl_code = getattr(cause, "reason", None) or ""
    return isinstance(cause, (ssl.CertificateError, CertificateError)) or "CERTIFICATE" in openssl_code


def _parsed(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError:
        return None


def back_off(attempt: int, asked: str | None = None) -> None:
    wanted = float(asked) if asked and asked.isdigit() else 0.25 * 2**attempt * random.uniform(1, 1.5)
    time.sleep(min(wanted, 30))


class Api:
    def __init__(self, connection: Connection) -> None:
        self._login = login.log_in(connection, WORKERS)
        self.client = self._login.client
        self.server: str = self.client.configuration.host
        self.timeout = connection.timeout
        self._answered = False

    def headers(self) -> Any:
        import urllib3

        headers = urllib3.HTTPHeaderDict({"Content-Type": "application/json", "User-Agent": "agentcage"})
        for setting in self.client.configuration.auth_settings().values():
            if setting["value"]:
                headers[setting["key"]] = setting["value"]
        for name, value in self._login.impersonation:
            headers.add(name, value)
        return headers

    def _send(self, method: str, url: str, body: Object | None, accept: str) -> Any:
        from urllib3 import exceptions

        data = None if body is None else json.dumps(body)
        was_down = False
        for attempt in range(ATTEMPTS):
            last, headers = attempt == ATTEMPTS - 1, self.headers()
            headers["Accept"] = accept
            try:
                response = self.client.rest_client.pool_manager.request(
                    method, url, body=data, headers=headers, timeout=self.timeout, retries=False
                )
            except exceptions.SSLError as error:
                if last or _is_about_a_certificate(error):
                    fix = "check the CA and the client certificate in the cluster's kubeconfig"
                    raise CageError(f"TLS to {self.server} failed: {error}", fix) from None
                back_off(attempt)
            except (exceptions.HTTPError, OSError) as error:
                # A server that was there may be restarting. One that is silent, or never answered, is not waited for.
                silent = type(error) in (exceptions.ReadTimeoutError, exceptions.ConnectTimeoutError)
                if last or silent or not self._answered:
                    why = f"no answer in {self.timeout:g} s" if silent else str(error).rpartition(": ")[2]
                    raise Unreachable(f"{self.server} is unreachable: {why}", CHECK_ROUTE) from None
                was_down = True
                back_off(attempt)
            else:
                self._answered = True
                # A server that has just started refuses everyone until it has read its roles.
                starting = response.status == 403 and (was_down or _NO_ROLES.search(response.data))
                if last or not (response.status == 429 or response.status >= 500 or starting):
                    return response
                back_off(attempt, response.headers.get("Retry-After"))
        raise AssertionError("the last attempt returns or raises")

    def request(
        self,
        method: str,
        path: str,
        body: Object | None = None,
        query: Mapping[str, object] | None = None,
        accept: str = "application/json",
    ) -> Object:
        content = self.read(path, query, method, body, accept)
        answer = _parsed(content)
        if not isinstance(answer, dict):
            raise ApiError(200, content[:200].decode(errors="replace").strip())
        return answer

    def read(
        self,
        path: str,
        query: Mapping[str, object] | None = None,
        method: str = "GET",
        body: Object | None = None,
        accept: str = "*/*",
    ) -> bytes:
        """The answer as it is, such as a log."""
        given = urlencode({name: value for name, value in (query or {}).items() if value})
        response = self._send(method, f"{self.server}{path}{'?' if given else ''}{given}", body, accept)
        content: bytes = response.data
        if response.status >= 300:
            answer = _parsed(content)
            text = dig(answer, "message") or content[:200].decode(errors="replace").strip()
            raise ApiError(response.status, text, dig(answer, "details", "kind"))
        return content

    def find(self, path: str) -> Object | None:
        try:
            return self.request("GET", path)
        except ApiError as error:
            if error.status == 404:
                return None
            raise

    def list(
        self, kind: ResourceKind, namespace: str | None = None, *, labels: str = "", metadata_only: bool = False
    ) -> list[Object]:
        """Every page. A kind that the server doesn't have raises, as does one that may not be read."""
        items: list[Object] = []
        query: dict[str, object] = {"limit": _PAGE, "labelSelector": labels}
        accept = _METADATA_ONLY if metadata_only else "application/json"
        while True:
            try:
                page = self.request("GET", kind.path(namespace), query=query, accept=accept)
            except ApiError as error:
                if error.status != 410 or not query.get("continue"):
                    raise
                items, query = [], {"labelSelector": labels}  # the snapshot expired: take it all in one answer
                continue
            items += ({**item, "apiVersion": kind.api_version, "kind": kind.kind} for item in page.get("items") or ())
            query["continue"] = page.get("metadata", {}).get("continue")
            if not query["continue"]:
                return items
