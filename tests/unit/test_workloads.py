"""Workloads as teams really have them."""

import re

import pytest
from ansible_collections.agentcage.fleet.plugins.filter import harden_pod
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests import quota, workload
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests.objects import Owner
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.facts import make_facts
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.kinds import AsTyped, plain

from tests.policies import policy_of, team_of

SPEC = {"containers": [{"name": "a", "image": "a"}]}
SERVICE = {"kind": "Service", "spec": {"ports": [{"port": 80}]}}


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(harden_pod.Display, "warning", lambda _, text: said.append(text))
    return said


def with_pod(pod, **section):
    return {"cluster": {"workloads": [{"name": "w", "image": "a", "pod": pod}], **section}}


def token(**source):
    return {"volumes": [{"name": "t", "projected": {"sources": [{"serviceAccountToken": {"path": "t", **source}}]}}]}


def sidecar(**fields):
    return {"containers": [{"name": "s", "image": "s", **fields}]}


def test_a_list_and_agent_sandboxs_kinds_are_hardened(warnings):
    items = [{"kind": kind, "spec": {"podTemplate": {"spec": SPEC}}} for kind in ("Sandbox", "SandboxTemplate")]
    sandbox, template, service = harden_pod.harden_pod({"kind": "List", "items": [*items, SERVICE]})["items"]
    assert [sandbox, template, service] == harden_pod.harden_pod([*items, None, SERVICE])
    assert sandbox["spec"]["podTemplate"] == template["spec"]["podTemplate"]
    assert sandbox["spec"]["podTemplate"]["metadata"]["labels"] == {"app": "ai-agent"}
    assert (template["spec"]["networkPolicyManagement"], service) == ("Unmanaged", SERVICE)
    assert "its default opens the internet" in warnings[0]


def test_all_that_is_taken_away_is_named_and_no_value_of_a_variable(warnings):
    context = {
        "privileged": True,
        "runAsUser": 0,
        "capabilities": {"add": ["SYS_ADMIN"]},
        "readOnlyRootFilesystem": False,
    }
    container = {
        "name": "a",
        "image": "a",
        "securityContext": context,
        "env": [{"name": "https_proxy", "value": "me:word@x"}],
    }
    hardened = harden_pod.harden_pod({"containers": [container]}, {"cluster": {"gateway": True}})
    assert re.findall(r"containers\[a\]\.([^,]+)", warnings.pop()) == [
        "securityContext.privileged: true",
        "securityContext.runAsUser: 0",
        'securityContext.capabilities.add: ["SYS_ADMIN"]',
        "securityContext.readOnlyRootFilesystem: false",
        "env[https_proxy].value",
    ]
    harden_pod.harden_pod(hardened, {"cluster": {"gateway": True}})
    assert warnings == []


@pytest.mark.parametrize(
    ("team", "key"),
    [
        (with_pod({"hostNetwork": True}), "pod.hostNetwork"),
        (with_pod({"volumes": [{"name": "a", "hostPath": {"path": "/"}}]}), "pod.volumes[0].hostPath"),
        (
            with_pod(sidecar(securityContext={"privileged": AsTyped("yes", True)})),
            "pod.containers[0].securityContext.privileged",
        ),
        (with_pod(sidecar(securityContext={"capabilities": {"add": ["NET_ADMIN"]}})), "capabilities.add"),
        (with_pod({"securityContext": {"runAsUser": 0}}), "pod.securityContext.runAsUser"),
        (with_pod({"containers": [{"name": "s"}]}), "pod.containers[0]"),
        (with_pod({"containers": "s"}), "pod"),
        (with_pod({"spec": {}}), "pod.spec"),
        (with_pod(token()), "cluster.workloads"),
        (with_pod(token(audience="other"), token_audiences=["vault"]), "cluster.workloads"),
        (with_pod(sidecar(), quota={"cpu": 3}), "quota.cpu"),
        ({"cluster": {"workloads": [{"name": "w", "image": "a", "labels": {"app": "x"}}]}}, "cluster.workloads"),
        *(
            ({"cluster": {"token_audiences": [own]}}, "token_audiences[0]")
            for own in ("rke2", "https://kubernetes.default.svc/")
        ),
        ({"cluster": {"ingress": [{"ports": [80]}]}}, "ingress[0].namespace"),
        ({"cluster": {"ingress": [{"namespace": "agentcage"}]}}, "ingress[0].namespace"),
    ],
)
def test_what_would_break_the_baseline_is_refused_by_key(team, key):
    assert [problem.path.endswith(key) for problem in policy_of(a=team).problems] == [True]


def test_a_pod_is_merged_by_name_and_then_hardened():
    agent = {
        "name": "agent",
        "resources": {"limits": {"nvidia.com/gpu": 1}},
        "env": [{"name": "N", "value": AsTyped("NO", False)}],
    }
    side = {"name": "s", "image": "s", "resources": {"limits": {"cpu": "500m"}}}
    team = team_of(with_pod({"containers": [side, agent], "initContainers": [{"name": "i", "image": "i"}]}))
    (item,) = workload.render(Owner("f", "a"), team.cluster, make_facts({}), None)
    spec = item["spec"]["template"]["spec"]
    first, second = spec["containers"]
    assert (first["image"], first["resources"]["limits"]["nvidia.com/gpu"], first["env"][0]["value"]) == (
        "a",
        "1",
        "NO",
    )
    assert all(one["securityContext"]["readOnlyRootFilesystem"] for one in (first, second, *spec["initContainers"]))
    assert quota.refusals(team_of(with_pod({"containers": [side]}, quota={"cpu": 2.5})).cluster, "k", {"cpu": "1m"})
    assert team_of(plain(team)) == team
