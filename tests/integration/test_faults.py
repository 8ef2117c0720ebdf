"""A real API server behind a transport that fails on cue."""

import itertools
import json

import pytest
import urllib3
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster import api, writer
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests import objects
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.problems import CageError

from tests.harness import roll_out, rollout_of
from tests.network_judge import Peer, passes


@pytest.fixture
def intercept(monkeypatch):
    """`intercept(hook)`: `hook(method, url, send)` answers each request."""
    real = urllib3.PoolManager.request
    for module in (api, writer):
        monkeypatch.setattr(module, "back_off", lambda *_: None)

    def install(hook):
        monkeypatch.setattr(
            urllib3.PoolManager,
            "request",
            lambda pool, method, url, **options: hook(method, url, lambda: real(pool, method, url, **options)),
        )

    return install


def team(name, *egress):
    return {"egress": list(egress), "cluster": {"namespace": name, "workloads": [{"name": "a", "image": "a"}]}}


@pytest.mark.parametrize("status", [429, 500, 503, 409, "lost answer"])
def test_each_write_fails_once_and_the_run_converges(kubeconfig, intercept, name, status):
    turns = itertools.count()

    def hook(method, url, send):
        if method == "GET" or next(turns) % 2:
            return send()
        if status == "lost answer":
            send()
            raise urllib3.exceptions.ProtocolError("connection reset")
        return urllib3.HTTPResponse(json.dumps({"message": "try again"}).encode(), status=status)

    intercept(hook)
    roll_out(kubeconfig, {"cage_fleet": name}, a=team(name)).succeeded()
    assert roll_out(kubeconfig, {"cage_fleet": name}, a=team(name)).written == []
    assert next(turns) > 16


def test_a_server_that_keeps_failing_is_an_error_and_not_an_empty_list(kubeconfig, intercept, name):
    intercept(lambda method, url, send: urllib3.HTTPResponse(b"down", status=503) if "/services" in url else send())
    with pytest.raises(CageError, match="503: down"):
        roll_out(kubeconfig, {"cage_fleet": name}, a=team(name))


def test_every_page_is_read(cluster, kubeconfig, monkeypatch):
    monkeypatch.setattr(api, "_PAGE", 2)
    listed = rollout_of(kubeconfig).survey.api.list(objects.NAMESPACE)
    assert len(listed) == len(cluster.get("namespaces")["items"]) > 2


def test_a_run_that_dies_at_any_write_leaves_nothing_more_open(cluster, kubeconfig, intercept, name):
    """Each run gets one write further than the last: through a first rollout, and then through an edit."""
    budget = iter(())

    def hook(method, url, send):
        if method != "GET" and "dryRun" not in url and not next(budget, False):
            raise SystemExit
        return send()

    intercept(hook)
    deaths = 0
    edited = team(name, {"cidr": "192.0.2.1"})
    edited["cluster"] |= {"selector": {"app": "new"}, "isolation": "gvisor"}
    for wanted in (team(name), edited):
        while True:
            budget = iter([True])
            try:
                roll_out(kubeconfig, {"cage_fleet": name}, a=wanted).succeeded()
                break
            except SystemExit:
                deaths += 1
            stored = (cluster.get("netpol,deployments", "-n", name) or {}).get("items", [])
            if wanted is edited or any(item["kind"] == "Deployment" for item in stored):
                assert not passes(stored, Peer(namespace=name), Peer("198.51.100.1"), 443)
            namespace = cluster.get("namespace", name)
            if namespace:
                assert namespace["metadata"]["labels"]["pod-security.kubernetes.io/enforce"] == "restricted"
                assert cluster.get("validatingadmissionpolicybinding", f"agentcage-{name}")
    assert deaths >= 12
