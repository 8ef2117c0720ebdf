"""Hardened pods on a node that really runs them."""

import platform

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import removal

from tests.bed.control_plane import BEST_CRDS
from tests.bed.node import IMAGE
from tests.bed.processes import wait_for
from tests.harness import roll_out

pytestmark = pytest.mark.root

PROBE = """
echo uid=$(id -u) kernel=$(uname -r) key=$KEY
touch /work/a /tmp/a $HOME/a && echo scratch=writable
touch /a 2>&1 | grep -qi -e read-only -e denied && grep -q '^[^ ]* / [^ ]* ro' /proc/mounts && echo root=read-only
test -e /var/run/secrets/kubernetes.io || echo token=absent
echo capabilities=$(grep CapBnd /proc/self/status | cut -f2)
"""


@pytest.fixture(scope="module")
def cluster(bed):
    return bed.cluster_with_nodes("real", BEST_CRDS)


@pytest.mark.parametrize("isolation", ["shared", "gvisor"])
def test_a_hardened_agent_runs(cluster, kubeconfig, name, isolation):
    agent = {
        "name": "agent",
        "image": IMAGE,
        "secret_env": {"KEY": "llm/key"},
        "command": ["sh", "-c", "trap exit TERM; sleep 999 & wait"],
    }
    cluster.kubectl("create", "namespace", name)
    cluster.kubectl("create", "secret", "generic", "-n", name, "llm", "--from-literal=key=given")
    roll_out(
        kubeconfig,
        {"cage_fleet": name},
        a={"cluster": {"namespace": name, "isolation": isolation, "workloads": [agent]}},
    ).succeeded()
    cluster.kubectl("rollout", "status", "-n", name, "deployment/agent", "--timeout=120s")
    seen = dict(
        word.split("=")
        for word in cluster.kubectl("exec", "-n", name, "deployment/agent", "--", "sh", "-c", PROBE).split()
    )
    assert (seen.pop("kernel") == platform.release()) == (isolation == "shared")
    assert seen == {
        "uid": "10001",
        "key": "given",
        "scratch": "writable",
        "root": "read-only",
        "token": "absent",
        "capabilities": "0" * 16,
    }

    if isolation == "shared":  # without gVisor's own shim, the bed's containerd never learns that a gVisor pod ended
        roll_out(kubeconfig, {"cage_fleet": name, "cage_only": "a"}, steps=[removal]).succeeded()
        assert "Running" not in cluster.kubectl("get", "pods", "-n", name, "-o", "jsonpath={..phase}")


def test_a_job_that_has_ended_runs_again_only_when_it_changes(cluster, kubeconfig, name):
    def run(word):
        job = {"name": "once", "kind": "job", "image": IMAGE, "command": ["echo", word]}
        written = (
            roll_out(kubeconfig, {"cage_fleet": name}, a={"cluster": {"namespace": name, "workloads": [job]}})
            .succeeded()
            .written
        )
        wait_for("the Job", lambda: "completionTime" in cluster.get("job", "-n", name, "once")["status"])
        return written

    run("first")
    assert run("first") == []
    assert run("second") == [f"deleted Job {name}/once", f"created Job {name}/once"]
    assert cluster.kubectl("logs", "-n", name, "job/once") == "second\n"
