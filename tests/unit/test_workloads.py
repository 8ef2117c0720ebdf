"""Workloads as teams really have them."""

import re

import pytest
from ansible_collections.agentcage.fleet.plugins.filter import harden_pod
from ansible_collections.agentcage.fleet.plugins.module_utils._kube.defaults import same_spec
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


def pod_template(labels, **container):
    return {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a", **container}]}}


def mounts_of(item):
    return [mount["mountPath"] for mount in item["spec"]["template"]["spec"]["containers"][0]["volumeMounts"]]


def test_a_list_inside_a_list_is_hardened_and_pods_in_an_unknown_place_are_told(warnings):
    ray = {"kind": "RayCluster", "metadata": {"name": "r"}, "spec": {"head": {"template": {"spec": SPEC}}}}
    inner, unknown = harden_pod.harden_pod([{"kind": "List", "items": [{"kind": "Pod", "spec": SPEC}]}, ray])
    assert (inner["items"][0]["spec"]["securityContext"]["runAsNonRoot"], unknown) == (True, ray)
    assert [text.partition(".")[0] for text in warnings] == ["harden_pod left RayCluster r unhardened"]


@pytest.mark.parametrize(
    ("home", "added"), [("/data/home", []), ("$(TOP)/home", []), ("$(OTHER)/home", ["/other/home"]), ("$(NO)/x", [])]
)
def test_no_empty_folder_hides_a_home_on_a_claim_that_a_template_gives(home, added):
    env = [{"name": name, "value": value} for name, value in {"TOP": "/data", "OTHER": "/other", "HOME": home}.items()]
    template = pod_template({}, env=env, volumeMounts=[{"name": "data", "mountPath": "/data"}])
    spec = {"template": template, "volumeClaimTemplates": [{"metadata": {"name": "data"}}]}
    assert mounts_of(harden_pod.harden_pod({"kind": "StatefulSet", "spec": spec})) == ["/data", "/work", "/tmp", *added]


@pytest.mark.parametrize(
    ("selector", "others"),
    [
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["coder"]}]}, []),
        ({"app": "coder"}, []),
        ({"matchLabels": {"tier": "a"}}, [{"kind": "Service", "spec": {"selector": {"app": "coder"}}}]),
    ],
)
def test_the_teams_label_never_takes_pods_from_what_selects_them(selector, others):
    item = {"spec": {"selector": selector, "template": pod_template({"app": "coder", "tier": "a"})}}
    with pytest.raises(Exception, match="select by another label"):
        harden_pod.harden_pod([item, *others])
    assert len(harden_pod.harden_pod([item, *others], {"cluster": {"selector": {"role": "agent"}}})) == 1 + len(others)


def test_an_annotation_that_turns_apparmor_off_is_taken_away(warnings):
    annotations = {"container.apparmor.security.beta.kubernetes.io/a": "unconfined", "note": "unconfined"}
    hardened = harden_pod.harden_pod({"kind": "Pod", "metadata": {"annotations": annotations}, "spec": SPEC})
    assert (list(hardened["metadata"]["annotations"]), "apparmor" in warnings[0]) == (["note"], True)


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
        (with_pod({"securityContext": {"sysctls": [{"name": "net.core.somaxconn", "value": "1"}]}}), "sysctls"),
        (with_pod(sidecar(securityContext={"seLinuxOptions": {"type": "spc_t"}})), "seLinuxOptions"),
        (with_pod(sidecar(livenessProbe={"httpGet": {"host": "a", "port": 80}})), "pod.containers[0]"),
        (with_pod(sidecar(volumeMounts=[{"name": "x", "mountpath": "/a"}])), "volumeMounts[0]"),
        (with_pod(sidecar(env=[{"valueFrom": {}}])), "env[0]"),
        (with_pod(sidecar(resources=["a"])), "pod"),
        (with_pod(sidecar(resources={"limits": 2})), "resources"),
        (with_pod({"restartPolicy": "OnFailure"}), "pod.restartPolicy"),
        (with_pod({"automountServiceAccountToken": True}), "cluster.workloads"),
        (with_pod({"containers": [{"name": "agent", "resources": {"requests": {"cpu": 100}}}]}), "quota.cpu"),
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


def rendered(**entry):
    team = team_of({"cluster": {"workloads": [{"name": "w", "image": "a", **entry}]}})
    return workload.render(Owner("f", "a"), team.cluster, make_facts({}), None)[0]


def test_a_sidecar_that_becomes_an_init_container_is_a_change():
    first = {"name": "i", "image": "i"}
    pods = [{"initContainers": [first]}, {"initContainers": [{**first, "restartPolicy": "Always"}]}]
    assert not same_spec(*(rendered(pod=pod) for pod in pods))


def test_a_jobs_labels_are_part_of_its_entry():
    plain_job, labelled = rendered(kind="job"), rendered(kind="job", labels={"tier": "a"})
    assert plain_job["metadata"]["annotations"] != labelled["metadata"]["annotations"]


def test_a_variable_can_refer_to_one_that_the_pod_takes_from_a_field():
    address = {"name": "IP", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}}
    item = rendered(env={"URL": "http://$(IP)"}, pod={"containers": [{"name": "agent", "env": [address]}]})
    assert [one["name"] for one in item["spec"]["template"]["spec"]["containers"][0]["env"]] == ["IP", "URL", "HOME"]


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
