"""From connection options to a configured `kubernetes` client."""

from __future__ import annotations

import os
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from .._policy.problems import CageError
from .connection import Connection, Unreachable, canonical

_SETTINGS = {
    "validate_certs": "verify_ssl",
    "ca_cert": "ssl_ca_cert",
    "client_cert": "cert_file",
    "client_key": "key_file",
    "proxy": "proxy",
    "no_proxy": "no_proxy",
}


def _load_kubeconfig(connection: Connection, settings: Any) -> None:
    from kubernetes import config

    source, context = connection.options.get("kubeconfig"), connection.options.get("context")
    try:
        if isinstance(source, Mapping):
            config.load_kube_config_from_dict(dict(source), context, settings, persist_config=False)
        elif not source and not context and "KUBERNETES_SERVICE_HOST" in os.environ:
            config.load_incluster_config(settings)
        else:
            config.load_kube_config(source, context, settings, connection.options.get("persist_config", False))
    except Exception as error:  # the loader lets errors of YAML, files and credential helpers through as they are
        where = "given inline" if isinstance(source, Mapping) else source or "in its default place"
        # A YAML error quotes the line, which may hold a token.
        why = error if isinstance(error, (config.ConfigException, OSError)) else type(error).__name__
        raise CageError(
            f"Can't use the kubeconfig {where}: {why} Fix: check cage_kubeconfig and cage_context."
        ) from None


def _renew_only_the_token(settings: Any) -> None:
    """Before each request the loader's hook sets everything anew, which is slow and undoes our options."""
    renew, tokens = settings.refresh_api_key_hook, SimpleNamespace(api_key=settings.api_key)
    settings.refresh_api_key_hook = renew and (lambda _: renew(tokens))


def _openshift_token(connection: Connection, settings: Any) -> str:
    """Log in as `oc login` does. Kubernetes itself takes no passwords."""
    try:
        import requests
        from openshift.helper import userpassauth
    except ImportError:
        raise CageError("Logging in with a password needs the Python library openshift on the controller.") from None

    # Its constructor passes an argument that the kubernetes client has dropped; the login reads only these fields.
    session = userpassauth.OCPLoginConfiguration.__new__(userpassauth.OCPLoginConfiguration)
    vars(session).update(vars(settings))
    session.ocp_username, session.ocp_password = connection.options["username"], connection.options["password"]
    try:
        # The library sets no timeout, so a silent server is found here first.
        verify = settings.verify_ssl and (settings.ssl_ca_cert or True)
        requests.get(f"{settings.host}/version", verify=verify, timeout=connection.timeout)
        session.get_token()
    except requests.RequestException as error:
        raise Unreachable(f"{settings.host} didn't answer the login: {type(error).__name__}") from None
    except userpassauth.OCPLoginException as error:
        raise CageError(
            f"Logging in to {settings.host} failed: {error.msg} Fix: check the user name and password; "
            "only OpenShift takes them."
        ) from None
    return str(session.token["access_token"])


def client(connection: Connection, pool_size: int) -> Any:
    import urllib3
    from kubernetes.client import ApiClient, Configuration

    connection.check_not_redirected()
    options, settings = connection.options, Configuration()
    if not connection.self_contained:
        _load_kubeconfig(connection, settings)
        _renew_only_the_token(settings)
    settings.host = canonical(options.get("host") or settings.host)
    for option, setting in _SETTINGS.items():
        if option in options:
            setattr(settings, setting, options[option])
    if "proxy_headers" in options:
        settings.proxy_headers = urllib3.make_headers(**options["proxy_headers"])
    token = options.get("api_key")
    if not token and {"username", "password"} <= options.keys():
        token = _openshift_token(connection, settings)
    if token:
        # Clients before and after version 36 look under different names.
        settings.api_key = dict.fromkeys(("authorization", "BearerToken"), f"Bearer {token.strip()}")
        settings.refresh_api_key_hook = None
    settings.connection_pool_maxsize = pool_size
    return ApiClient(settings)
