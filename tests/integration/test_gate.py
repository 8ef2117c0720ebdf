"""The gate on three real nodes, whose sensor replays recordings through the real exec."""

import json
import re
import threading
import time
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import urllib3
import websocket
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.gate import store
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import (
    collect,
    namespace,
    network_policy,
    review,
    rollback,
    runtime_class,
    tracing_policy,
    workload,
)
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps.tracing_policy import GateOptions
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.advice import Advice
from ansible_collections.agentcage.fleet.plugins.module_utils._gate.write_up import write_up
from ansible_collections.agentcage.fleet.plugins.module_utils._kube import connection
from ansible_collections.agentcage.fleet.plugins.module_utils._kube.api import Api
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests.objects import Owner
from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon import enforce, limits
from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon.rules import for_team as rules_for_team

from tests.bed.control_plane import BEST_CRDS
from tests.bed.node import IMAGE
from tests.bed.processes import wait_for
from tests.bed.recording import EGRESS, TOKEN_READ, replay
from tests.bed.sensor import Sensor
from tests.harness import Result, play, roll_out, rollout_of
from tests.policies import team_of

pytestmark = pytest.mark.root

HOUR = 3600
NODES = ["node1", "node2", "node3"]
SLEEPER = {"name": "agent", "image": IMAGE, "command": ["sh", "-c", "trap exit TERM; sleep 9999 & wait"]}


@pytest.fixture(scope="module")
def cluster(bed):
    return bed.cluster_with_nodes("real", BEST_CRDS, count=3)


@pytest.fixture(scope="module")
def sensor(cluster):
    sensor = Sensor(cluster, NODES).start()
    yield sensor
    sensor.stop()


class Team:
    """Team a in a fleet and namespace of its own. Its clock can be put forward."""

    def __init__(self, cluster, kubeconfig, sensor, name):
        self.cluster, self.kubeconfig, self.sensor, self.name = cluster, kubeconfig, sensor, name
        self.egress, self.gate = list(EGRESS), {"expected": [TOKEN_READ]}
        self.section = {"namespace": name, "stage": "enforce"}
        self.variables = {
            "cage_fleet": name,
            "cage_only": "a",
            "cage_cluster_facts": {"dns_service_addresses": "10.96.0.10"},
        }
        self.ahead = 0

    @property
    def policy(self):
        return {"egress": self.egress, "cluster": {**self.section, "gate": self.gate}}

    def run(self, step, *arguments, check_mode=False):
        rollout = rollout_of(
            self.kubeconfig,
            self.variables,
            check_mode=check_mode,
            clock=lambda: time.time() + self.ahead,
            a=self.policy,
        )
        self.returned = step.run(rollout, *arguments)
        return Result(list(rollout.writer.changes), list(rollout.notes))

    def start(self):
        for step in (namespace, runtime_class, network_policy, tracing_policy, workload):
            self.run(step).succeeded()
        self.run(collect).succeeded()
        return self

    def work(self, hours, node="node1"):
        """The agent works now, and the evidence is collected now and some hours later."""
        self.sensor.export(node, replay("observe", self.name, at=time.time() + 2))
        self.ahead += 10
        self.run(collect).succeeded()
        self.ahead += hours * HOUR
        return self.run(collect).succeeded()

    def promote(self, **options):
        return self.run(tracing_policy, GateOptions(promote=True, **options))

    def review(self, *arguments):
        self.run(review, *arguments).succeeded()
        return self.returned["a"]

    def refusing(self, *arguments):
        return [check.name for check in self.review(*arguments).checks if not check.passed]

    def stages(self):
        names = self.cluster.kubectl("get", "tracingpoliciesnamespaced", "-n", self.name, "-o", "name").split()
        return sorted(name.split("/")[1].split("-")[1] for name in names)

    def reach_enforce(self):
        self.work(8.1)
        self.promote().succeeded()
        self.work(1.1)
        self.promote().succeeded()
        return self


@pytest.fixture
def team(cluster, kubeconfig, sensor, name):
    return Team(cluster, kubeconfig, sensor, name)


@pytest.fixture
def webhook():
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            received.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response([503, 301, 200][len(received) - 1])
            self.send_header("Location", "/moved")
            self.end_headers()

        def do_GET(self):
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/secret-path", received
        server.shutdown()


def test_observe_monitor_enforce_rollback_by_playbook(bed, cluster, kubeconfig, sensor, team, webhook):
    team.gate |= {"observe_for": "1s", "monitor_for": "1s", "quiet_for": "1s", "approval": "required"}

    def run(playbook, *arguments, **variables):
        hosts = {"c": {"cage_kubeconfig": kubeconfig}}
        return play(
            bed, playbook, *arguments, clusters=hosts, **{**team.variables, "cage_team_a": team.policy, **variables}
        )

    assert "held at observe (it asks for enforce): there is no evidence" in run("clusters").succeeded().summary
    assert "activity: the observing policy has posted nothing" in run("promote").summary
    sensor.export("node2", replay("observe", team.name))
    time.sleep(1)  # for quiet_for, as a launch can be quicker than that
    run("collect", cage_team_b={"oops": 1}).succeeded()
    before = cluster.snapshot()
    note = run("review").succeeded().output
    assert "a on c is at observe, and ready for monitor" in note
    assert note.count(f"ansible-playbook promote.yml -i {bed.folder}/inventory.json -e cage_only=a\n") == 2
    assert "198.51.100.7:8000/tcp, allowed by 198.51.100.7/32: 3 calls by /usr/bin/curl" in note
    assert "would move to monitor" in run("clusters", "--check", "--tags=tracing_policy").succeeded().summary
    assert cluster.snapshot() == before
    run("clusters", "--tags=tracing_policy").succeeded()
    assert team.stages() == ["monitor", "observe"]

    sensor.export("node2", replay("observe", team.name))
    assert "approval is required" in run("promote", "-e", "cage_approved_digest=").summary
    assert "not this candidate's" in run("promote", "-e", "cage_approved_digest=0123").summary
    digest = re.search(r"digest is (\w+)", note)[1]
    run("promote", "-e", f"cage_approved_digest={digest}", "-e", "awx_user_name=ops", "-e", "awx_job_id=7").succeeded()
    assert team.stages() == ["enforce", "observe"]
    assert {"who": "ops", "job": "7", "digest": digest, "stage": "enforce"}.items() <= team.review().to_data()[
        "history"
    ][-1].items()

    enforcing = re.search(
        r"agentcage-enforce-\w+", cluster.kubectl("get", "tracingpoliciesnamespaced", "-n", team.name)
    )[0]
    sensor.export("node3", replay("enforce", team.name, enforcing))
    url, received = webhook
    first = run("collect", cage_webhook=url)
    assert "killed for connecting to 192.0.2.32:80/tcp" in first.summary
    assert 'add to egress: - {cidr: "192.0.2.32", ports: [80]' in first.summary
    assert ("webhook failed (503)" in first.summary, "secret-path" in first.output) == (True, False)
    assert "webhook failed (301)" in run("collect", cage_webhook=url).summary
    run("collect", cage_webhook=url).succeeded()
    assert [len(body["kills"]) for body in received] == [3, 3, 3]

    assert "no cluster that answered has TracingPolicies for the team typo" in run("rollback", cage_only="typo").summary
    run("rollback", cage_team_a={"cluster": {"stag": "{{ broken"}}).succeeded()
    assert team.stages() == ["observe"]
    assert cluster.get("netpol", "-n", team.name, "agentcage-default-deny")
    assert "waits for promote" in team.run(tracing_policy).said("info")
    team.gate["waive"] = [{"check": "replay", "reason": "those kills were right", "until": "2099-01-01"}]
    assert "moved to monitor" in team.promote().said("info")


def test_each_check_refuses_on_its_own(cluster, sensor, team):
    team.start()
    team.ahead += 9 * HOUR
    team.run(collect)
    assert team.refusing() == ["activity"]  # silence
    team.work(0.5)
    assert team.refusing() == ["quiet"]
    team.ahead += HOUR
    team.gate["quiet_for"] = "10m"
    assert team.refusing() == ["fresh"]
    team.run(collect)
    assert team.refusing() == []

    team.gate["observe_for"] = "2d"
    assert team.refusing() == ["window"]
    team.gate["observe_for"], team.egress = "8h", [*EGRESS[:2], {"cidr": "203.0.113.1"}]
    assert team.refusing() == ["replay"]
    assert team.returned["a"].conduct.egress_lines == [
        '- {cidr: "2001:db8:10::5", ports: [443], tracks: [cluster], reason: TODO}'
    ]
    assert team.returned["a"].conduct.unused == ["203.0.113.1/32"]
    team.egress = list(EGRESS)

    sensor.fail_to_load("node3", f"{team.name}/", "symbol not found")
    assert team.refusing() == ["sensor"]
    assert "node3: agentcage-observe is in the state load_error" in team.promote().said("error")
    sensor.fail_to_load("node3", f"{team.name}/", None)

    cluster.apply(
        {"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "boxed"}, "handler": "runsc"}
    )
    team.section["workloads"] = [SLEEPER]
    team.run(workload).succeeded()
    cluster.kubectl(
        "patch",
        "-n",
        team.name,
        "deployment",
        "agent",
        "-p",
        '{"spec": {"template": {"spec": {"runtimeClassName": "boxed"}}}}',
    )
    cluster.kubectl("rollout", "status", "-n", team.name, "deployment/agent")
    assert team.refusing() == ["visibility"]
    assert team.returned["a"].conduct.images_never_observed == [IMAGE]
    assert (team.promote().written, team.stages()) == ([], ["observe"])


def test_an_exec_probe_that_the_export_hides_holds_the_team_back(cluster, team):
    team.section["workloads"] = [SLEEPER]
    team.start().work(8.1)
    probe = [
        {
            "op": "add",
            "path": "/spec/template/spec/containers/0/readinessProbe",
            "value": {"exec": {"command": ["true"]}},
        }
    ]
    cluster.kubectl("patch", "-n", team.name, "deployment", "agent", "--type=json", "-p", json.dumps(probe))
    cluster.kubectl("rollout", "status", "-n", team.name, "deployment/agent")
    assert "take health_check out of" in team.promote().said("error")


def test_a_lost_hour_holds_the_team_back(cluster, sensor, team):
    team.section["workloads"] = [{**SLEEPER, "replicas": 3}]
    team.start().work(7.2)
    for _ in range(2):
        sensor.export("node1", replay("observe", "busy"))
        sensor.rotate("node1")
    team.run(collect)
    assert "unwatched" not in team.run(collect).said("warning")
    assert team.returned["bytes_read"] == 0

    team.work(0)
    sensor.export("node1", replay("observe", team.name))
    team.run(collect)
    sensor.run("node1", "rm tetragon*.log")
    sensor.export("node1", replay("observe", team.name))
    team.ahead += HOUR
    assert re.search(
        r"has a gap of (1h|59m)\w* \(node1: the export was rotated away", team.run(collect).said("warning")
    )
    assert team.refusing() == ["window", "sensor"]


def test_a_policy_that_fails_to_load_on_one_node_leaves_the_old_one(sensor, team):
    team.start().reach_enforce()
    before = team.cluster.get("tracingpoliciesnamespaced", "-n", team.name)["items"]
    sensor.fail_to_load("node2", f"{team.name}/agentcage-enforce", "no memory")
    team.egress.append({"cidr": "203.0.113.1"})
    assert "stays at enforce with its old policies" in team.run(tracing_policy).said("error")
    assert team.cluster.get("tracingpoliciesnamespaced", "-n", team.name)["items"] == before
    # Nor is it taken on trust when a run that died has left it there.
    rules = rules_for_team(
        team_of(team.policy).cluster, team_of(team.policy).egress, rollout_of(team.kubeconfig, team.variables).facts
    )
    team.cluster.apply(enforce.render(Owner(team.name, "a"), rules, "enforce"))
    assert "stays at enforce with its old policies" in team.run(tracing_policy).said("error")
    assert team.cluster.get("tracingpoliciesnamespaced", "-n", team.name)["items"] == before
    sensor.fail_to_load("node2", f"{team.name}/agentcage-enforce", None)
    assert [line.split()[0] for line in team.run(tracing_policy).succeeded().written] == ["created", "deleted"]
    assert team.run(tracing_policy).written == []

    renamed = roll_out(team.kubeconfig, {"cage_fleet": team.name}, steps=[tracing_policy], b=team.policy)
    assert (renamed.written, "team a still enforces" in renamed.said("error")) == ([], True)

    team.egress.pop()
    assert "an edit that stops more is only monitored" in team.run(tracing_policy).said("info")
    assert team.stages() == ["enforce", "monitor", "observe"]
    team.work(1.1)
    team.run(tracing_policy).succeeded()
    assert team.stages() == ["enforce", "observe"]


@pytest.mark.parametrize("on_violation", ["kill", "deny"])
def test_without_room_for_override(team, monkeypatch, on_violation):
    team.section["on_violation"] = on_violation
    team.start().work(8.1)
    team.promote().succeeded()
    team.work(1.1)
    monkeypatch.setattr(limits, "MOST_OVERRIDING", 0)
    result = team.promote()
    stored = team.cluster.kubectl("get", "tracingpoliciesnamespaced", "-n", team.name, "-o", "json")
    if on_violation == "kill":
        assert "Sigkill alone" in result.said("warning")
        assert ("Sigkill" in stored, "Override" in stored, "IPPROTO_UDP" in stored) == (True, False, False)
        team.section["on_violation"] = "deny"
        assert ("back at monitor" in team.run(tracing_policy).said("warning"), team.stages()) == (
            True,
            ["monitor", "observe"],
        )
    else:
        assert ("deny needs Override" in result.said("error"), team.stages()) == (True, ["monitor", "observe"])


def test_a_promotion_killed_at_any_write_or_overtaken_by_a_rollback(team, monkeypatch):
    team.start().work(8.1)
    team.promote().succeeded()
    team.work(1.1)
    real, before_write, at_dry_runs = urllib3.PoolManager.request, [], False

    def request(pool, method, url, **options):
        if method != "GET" and before_write and ("dryRun" not in url or at_dry_runs):
            before_write.pop(0)()
        return real(pool, method, url, **options)

    def die():
        raise SystemExit

    monkeypatch.setattr(urllib3.PoolManager, "request", request)
    states = store.states(
        Api(connection.resolve({}, {"kubeconfig": str(team.kubeconfig)})), team.name, check_mode=False
    )
    monitoring = states.get("a").read()
    for writes in range(4):  # the intent, the policy, the state, the old policy
        before_write[:] = [*[lambda: None] * writes, die]
        with pytest.raises(SystemExit):
            team.promote()
        team.promote().succeeded()
        assert (team.stages(), states.get("a").read().intent) == (["enforce", "observe"], None)
        states.save(states.get("a"), monitoring)
        team.gate["approval"] = "required"
        team.run(tracing_policy).succeeded()
        assert team.stages() == ["monitor", "observe"]
        del team.gate["approval"]

    for writes in range(3):
        before_write[:] = [*[lambda: None] * writes, lambda: team.run(rollback).succeeded()]
        assert "another run changed" in team.promote().said("error")
        assert (team.stages(), states.get("a").read().hold) == (["observe"], True)
        states.save(states.get("a"), replace(monitoring, hold=False))
        team.gate["approval"] = "required"
        team.run(tracing_policy).succeeded()
        del team.gate["approval"]

    # A plain run that read the state before the rollback must not put the enforcing policy back.
    team.promote().succeeded()
    team.cluster.kubectl(
        "label", "-n", team.name, "tracingpoliciesnamespaced", "--all", "--overwrite", "agentcage.fleet/drift=1"
    )
    before_write[:], at_dry_runs = [lambda: team.run(rollback).succeeded()], True
    assert "another run changed" in team.run(tracing_policy).said("error")
    assert team.stages() == ["observe"]


def test_an_exec_that_meets_a_429_a_reset_or_an_expired_token_loses_nothing(cluster, sensor, team, monkeypatch):
    token = json.loads(team.kubeconfig.read_text())["users"][0]["user"]["token"]
    expired, real, tried = cluster.expiring(token, time.time() - 1), websocket.create_connection, {}

    def with_expired_token(url, header, **options):
        return real(url, header=[f"Authorization: Bearer {expired}"], **options)

    def third_time_lucky(url, **options):
        busy = websocket.WebSocketBadStatusException("busy", 429, resp_headers={"retry-after": "0"})
        for error in tried.setdefault(url, iter([busy, ConnectionResetError()])):
            raise error
        return real(url, **options)

    team.start()
    sensor.export("node1", replay("observe", team.name))
    monkeypatch.setattr(websocket, "create_connection", with_expired_token)
    assert "answer 401. Fix: renew the credentials" in team.run(collect).said("error")
    monkeypatch.setattr(websocket, "create_connection", third_time_lucky)
    assert "not read" not in team.run(collect).succeeded().said("warning")
    assert "198.51.100.7:8000/tcp, allowed by 198.51.100.7/32: 3 calls" in write_up(team.review(), Advice(""))


def test_a_canary_on_another_api_server(bed, team, tmp_path):
    far = bed.cluster("far")
    canary = Team(far, far.kubeconfig, None, team.name)
    canary.section["evidence"] = {"files": f"{tmp_path}/*.jsonl"}
    canary.gate |= {
        "monitor_for": "10m",
        "waive": [{"check": c, "reason": "no nodes", "until": "2099-01-01"} for c in ("sensor", "window", "quiet")],
    }
    team.gate |= {"after": {"cluster": "far"}, "monitor_for": "5m"}

    def canary_works(recording="observe", policy="agentcage-observe"):
        canary.ahead += 400
        (tmp_path / f"{canary.ahead}.jsonl").write_text(
            replay(recording, team.name, policy, at=time.time() + canary.ahead)
        )
        canary.run(collect).succeeded()

    def connect(name):
        return Api(connection.resolve({}, {"kubeconfig": str(bed.folder / name / "kubeconfig")})), team.name

    team.start().work(8.1)
    team.promote().succeeded()
    team.work(1.1)
    assert team.refusing("near", connect) == ["canary"]
    hosts = {"near": {"cage_kubeconfig": team.kubeconfig}, "far": {"cage_kubeconfig": far.kubeconfig}}
    note = play(bed, "review", "--limit=near", clusters=hosts, cage_team_a=team.policy, **team.variables).succeeded()
    assert "NO canary: a on far is not enforcing" in note.output
    assert note.summary.rstrip().endswith("inventory.json --limit near -e cage_only=a")
    canary.ahead = team.ahead - 1200
    for step in (namespace, tracing_policy):
        canary.run(step).succeeded()
    for _ in range(2):
        canary_works()
        canary.promote().succeeded()
    assert team.refusing("near", connect) == ["canary"]  # enforcing, but not yet at work
    canary_works()
    assert team.refusing("near", connect) == []
    canary_works("enforce", "agentcage-enforce-0")
    assert "since its last kill" in team.promote(cluster_name="near", connect=connect).said("error")
    canary_works()
    team.promote(cluster_name="near", connect=connect).succeeded()
    assert team.stages() == ["enforce", "observe"]


def test_the_guard_and_handwritten_policies(cluster, team):
    hook = {"call": "tcp_connect", "syscall": False, "args": [{"index": 0, "type": "sock"}]}

    def policy(name, action):
        selector = {
            "matchArgs": [{"index": 0, "operator": "NotDAddr", "values": ["127.0.0.1"]}],
            "matchActions": [{"action": action}],
        }
        metadata = {"name": name, "namespace": team.name}
        return {
            "apiVersion": "cilium.io/v1alpha1",
            "kind": "TracingPolicyNamespaced",
            "metadata": metadata,
            "spec": {"kprobes": [{**hook, "selectors": [selector]}]},
        }

    def refusal(action):
        return cluster.try_kubectl("create", "--dry-run=server", "-f", "-", send=policy("new", action)).stderr

    team.start()
    cluster.apply(policy("by-hand", "Sigkill"), policy("also-theirs", "Sigkill"))
    team.variables["cage_gate_identities"] = "system:serviceaccount:kube-system:fleet"
    team.section["replace_policies"] = ["by-hand"]
    warnings = team.run(tracing_policy).said("warning")
    assert "by-hand was written by hand, and is outside the gate; that policy lets through the token" in warnings
    assert "stops good work: IPv6 loopback" in warnings
    wait_for("the guard", lambda: "only agentcage's gate" in refusal("Sigkill"))
    assert refusal("Post") == ""
    assert team.reach_enforce().stages() == ["enforce", "observe", "theirs"]
    cluster.kubectl("delete", "tracingpoliciesnamespaced", "-n", team.name, "--all")


def test_short_jobs_an_upgrade_and_a_node_that_leaves_get_through(cluster, sensor, team):
    """Last, because it takes a node away."""
    team.section["workloads"] = [{"name": "task", "kind": "job", "image": IMAGE, "command": ["true"]}]
    team.start()
    cluster.kubectl("wait", "-n", team.name, "--for=condition=Complete", "job/task", "--timeout=120s")
    team.work(0, "node3")
    cluster.kubectl(
        "delete",
        "pods",
        "-n",
        "kube-system",
        "-l",
        "app.kubernetes.io/name=tetragon",
        "--field-selector=spec.nodeName=node1",
    )
    sensor.wait()
    sensor.machine.run("kill $(grep -lzx 'node[3]' /proc/[0-9]*/cmdline | cut -d/ -f3)")
    cluster.kubectl("delete", "node", "node3")
    team.work(0, "node1")
    assert team.reach_enforce().stages() == ["enforce", "observe"]
