"""Quarantine, the record, plan and render, as their playbooks. The real node's part is in test_gateway.py."""

import contextlib
import http.server
import itertools
import json
import re
import subprocess
import threading
import time

import pytest
import urllib3
import yaml
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._base.quarantine import QuarantineOrder
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import network_policy, quarantine
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests import objects
from ansible_collections.agentcage.fleet.plugins.module_utils._report import metrics
from ansible_collections.agentcage.fleet.plugins.module_utils._report.fleet import Member, build
from ansible_collections.agentcage.fleet.plugins.module_utils._report.results import HostResult

from tests import reports
from tests.bed import programs
from tests.bed.cache import REPO
from tests.bed.recording import replay
from tests.harness import ansible, play, roll_out, rollout_of
from tests.memory_cluster import Killed
from tests.ocsf_schema import codes_of
from tests.policies import valid

WORKLOADS = [{"name": "chat", "image": "a"}, {"name": "nightly", "image": "a", "schedule": "@daily"}]
BROKEN = {"cluster": {"namespace": "broken", "stag": "enforce"}}
ORDER = QuarantineOrder(True, 1_800_000_000, "me", "a drill")


def team(name, **section):
    return {"egress": [{"cidr": "192.0.2.7"}], "cluster": {"namespace": name, "workloads": WORKLOADS, **section}}


def stand(cluster, name):
    def spec(kind, own):
        return (cluster.get(kind, "-n", name, own) or {}).get("spec", {})

    return {
        "open": "egress" in spec("networkpolicy", "agentcage-default-deny"),
        "takes pods": not spec("resourcequota", "agentcage-quarantine"),
        "works": [not spec("deployment", "chat").get("paused"), not spec("cronjob", "nightly")["suspend"]],
    }


FREE, STOPPED = ({"open": state, "takes pods": state, "works": [state, state]} for state in (True, False))


@pytest.fixture
def run(bed, kubeconfig, name, tmp_path):
    def run(playbook, *arguments, **variables):
        common = {"cage_fleet": name, "cage_output": str(tmp_path), "cage_team_a": team(name)}
        return play(bed, playbook, *arguments, clusters={"c": {"cage_kubeconfig": kubeconfig}}, **common | variables)

    return run


def test_a_quarantine_needs_no_policy_outlasts_site_and_is_released(cluster, kubeconfig, run, name, tmp_path):
    roll_out(kubeconfig, {"cage_fleet": name}, a=team(name)).succeeded()
    before, only = cluster.snapshot(), ("-e", "cage_only=a")
    assert run("quarantine", *only, "--check", "--diff").succeeded().changed
    assert cluster.snapshot() == before
    stop = ("quarantine", *only, "-e", "cage_reason=a key {has} leaked")
    run(*stop, cage_team_a="{{ nothing }}", cage_team_b=BROKEN).succeeded()
    assert (stand(cluster, name), run(*stop).succeeded().changed) == (STOPPED, 0)

    cluster.kubectl("delete", "networkpolicy", "-n", name, "--all")
    assert re.search(r"in quarantine since .*, by \w+: a key \{has\} leaked", run("site").succeeded().summary)
    assert roll_out(kubeconfig, {"cage_fleet": name}, a=team(f"{name}-new")).succeeded().written == []
    assert stand(cluster, name) == STOPPED
    run("report").succeeded()
    report = json.loads((tmp_path / "report.json").read_text())
    assert (report["attention"][0]["kind"], report["counts"]["failed"]) == ("quarantine", 0)

    assert "cage_quarantined still has a" in run("release", *only, cage_quarantined={"a": "why"}).summary
    assert (run("release", *only, cage_team_a=BROKEN).code, stand(cluster, name)) == (2, STOPPED)
    run("release", *only, cage_team_b=BROKEN).succeeded()
    assert (stand(cluster, name), roll_out(kubeconfig, {"cage_fleet": name}, a=team(name)).written) == (FREE, [])
    run("collect", cage_events_dest=str(tmp_path / "events"))  # which fails, as there is no Tetragon
    events = [json.loads(line) for path in tmp_path.glob("events/*") for line in path.read_text().splitlines()]
    assert codes_of(events) == ["stage", "quarantine", "release"]


def test_a_misspelt_team_and_a_host_that_is_away_are_named(bed, kubeconfig):
    hosts = {"clusters": {"c": {"cage_kubeconfig": kubeconfig}}, "workstations": {"away": {}}}
    done = play(bed, "quarantine", "-e", "cage_only=nobody", **hosts)
    assert (done.code, "has the team nobody" in done.summary, "unreachable  away" in done.summary) == (2, True, True)


def test_either_can_be_killed_at_any_write(cluster, kubeconfig, name, monkeypatch):
    variables, real = {"cage_fleet": name}, urllib3.PoolManager.request
    steps = {
        "stop": lambda: quarantine.stop(rollout_of(kubeconfig, variables), {"a": ORDER}, None),
        "release": lambda: quarantine.release(rollout_of(kubeconfig, variables), ["a"], ORDER._replace(is_on=False)),
    }

    def killed(step, last):
        writes = itertools.count()

        def request(pool, method, url, **options):
            answer = real(pool, method, url, **options)
            if method != "GET" and "dryRun" not in url and next(writes) == last:
                raise Killed
            return answer

        with monkeypatch.context() as patch, contextlib.suppress(Killed):
            patch.setattr(urllib3.PoolManager, "request", request)
            steps[step]()

    roll_out(kubeconfig, variables, a=team(name)).succeeded()
    for last in range(7):
        killed("stop", last)
        roll_out(kubeconfig, variables, steps=[network_policy], a=team(name))
        assert not stand(cluster, name)["open"]
        steps["stop"]()
        killed("release", last)
        assert stand(cluster, name) == STOPPED
        steps["release"]()
        roll_out(kubeconfig, variables, a=team(name)).succeeded()
        assert stand(cluster, name) == FREE


def test_a_rollout_that_began_earlier_cant_open_it(cluster, kubeconfig, name):
    variables = {"cage_fleet": name}
    roll_out(kubeconfig, variables, a=team(name)).succeeded()
    early = rollout_of(kubeconfig, variables, a={**team(name), "egress": [{"cidr": "192.0.2.8"}]})
    assert (early.owned(objects.NETWORK_POLICY)["a"], early.view.namespaces[name]) != (None, None)
    quarantine.stop(rollout_of(kubeconfig, variables), {"a": ORDER}, None)
    with contextlib.suppress(CageError):
        network_policy.run(early)
    assert (stand(cluster, name), "held by a quarantine" in str(list(early.notes))) == (STOPPED, True)


def test_the_inventory_can_ask_for_it_and_someone_elses_opening_fails_the_run(cluster, kubeconfig, run, name, tmp_path):
    roll_out(kubeconfig, {"cage_fleet": name}, a=team(name)).succeeded()
    theirs = {"podSelector": {}, "policyTypes": ["Egress"], "egress": [{}]}
    item = {
        "apiVersion": "networking.k8s.io/v1",
        "kind": "NetworkPolicy",
        "metadata": {"name": "theirs"},
        "spec": theirs,
    }
    (tmp_path / "theirs.json").write_text(json.dumps(item))
    cluster.kubectl("apply", "-n", name, "-f", str(tmp_path / "theirs.json"))
    listed = roll_out(kubeconfig, {"cage_fleet": name, "cage_quarantined": {"a": "why"}}, a=team(name))
    assert (stand(cluster, name), "theirs may keep the team's egress open" in listed.said("error")) == (STOPPED, True)
    run("render", cage_quarantined={"a": "why"}).succeeded()
    assert "192.0.2.7" not in (tmp_path / "c/a.yaml").read_text()


def test_another_teams_error_stops_a_limited_run_only_if_they_collide(run, name):
    assert "leaves out have errors: b" in run("clusters", "-e", "cage_only=a", cage_team_b=BROKEN).succeeded().summary
    assert "has the namespace" in run("clusters", "-e", "cage_only=a", cage_team_b=team(name)).output
    assert "unknown key" in run("clusters", cage_team_b=BROKEN).output


def test_a_hasty_list_stops_a_team_that_has_left_and_remove_keeps_the_record(cluster, kubeconfig, run, name, tmp_path):
    roll_out(kubeconfig, {"cage_fleet": name}, a=team(name)).succeeded()
    roll_out(kubeconfig, {"cage_fleet": name, "cage_quarantined": ["a"]}, b=team(f"{name}-b"))
    assert stand(cluster, name) == STOPPED
    only, dest = ("-e", "cage_only=a"), str(tmp_path / "events")
    assert "cage_team_b" in run("remove", *only, cage_team_b={"cluster": "somewhere"}).summary
    assert stand(cluster, name) == STOPPED
    run("remove", *only, cage_events_dest=dest).succeeded()
    run("collect", *only, cage_events_dest=dest)
    events = [json.loads(line) for path in tmp_path.glob("events/*") for line in path.read_text().splitlines()]
    assert "quarantine" in codes_of(events)


class Receiver(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        lines, status = self.rfile.read(int(self.headers["Content-Length"])).splitlines(), self.server.status
        if status == "slow":
            return time.sleep(3)
        if status == 200 and self.headers["Authorization"] == "Bearer the-token":
            self.server.events += map(json.loads, lines)
        self.send_response(status)
        self.send_header("Location", "/")
        return self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()


def test_render_and_the_record_for_a_team_at_enforce(bed, cluster, kubeconfig, run, name, tmp_path):
    waived = ("window", "activity", "sensor", "visibility", "replay", "quiet", "fresh")
    gate = {"waive": [{"check": check, "reason": "a test", "until": "2099-01-01"} for check in waived]}
    own = team(name, stage="enforce", gate=gate, evidence={"files": [str(tmp_path / "*.log")]})
    (tmp_path / "first.log").write_text("")
    for _ in range(3):
        roll_out(kubeconfig, {"cage_fleet": name}, a=own)
        run("collect", cage_team_a=own)
    own["egress"].append({"cidr": "198.51.100.77"})
    assert "is still stopped by Tetragon" in " ".join(run("render", cage_team_a=own).succeeded().output.split())
    run("render", cage_team_a=own, cage_render_gated=True).succeeded()
    rendered = yaml.safe_load_all((tmp_path / "c/a.yaml").read_text())
    (enforcing,) = (item for item in rendered if item["metadata"]["name"].startswith("agentcage-enforce"))
    assert "198.51.100.77" in json.dumps(enforcing)
    cluster.kubectl("apply", "-f", str(tmp_path / "c/a.yaml"))
    roll_out(kubeconfig, {"cage_fleet": name}, a=own).succeeded()
    names = cluster.kubectl("get", "tracingpoliciesnamespaced", "-n", name, "-o", "name")
    assert re.findall(r"agentcage-enforce\S+", names) == [enforcing["metadata"]["name"]]

    kills = re.sub(
        r'"policy_name": ?"[^"]*"', f'"policy_name":"{enforcing["metadata"]["name"]}"', replay("enforce", name)
    )
    (tmp_path / "second.log").write_text(kills)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.events = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        options = {"events_dest": f"http://127.0.0.1:{server.server_port}/?secret-word", "events_timeout": 1}
        task = {
            "agentcage.fleet.tetragon_collect": {**options, "events_headers": {"Authorization": "Bearer the-token"}}
        }
        (tmp_path / "collect.yml").write_text(json.dumps([{"hosts": "c", "gather_facts": False, "tasks": [task]}]))
        for server.status in (302, "slow", 503, 200):
            done = run(tmp_path / "collect.yml", "-v", cage_team_a=own)
            assert (done.code == 0, re.findall("secret-word|the-token", done.output)) == (server.status == 200, []), (
                done.output
            )
        server.shutdown()
    assert set(codes_of(server.events)) >= {"kill", "stage", "waiver"}


def test_plan_compares_with_a_revision_or_a_path_and_needs_no_secret(bed, tmp_path):
    def git(*words):
        subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words], cwd=tmp_path, check=True)

    def plan(base, *arguments):
        given = ("-e", f"cage_base={base}", "-e", f"cage_output={tmp_path}/out")
        return ansible(bed, "plan.yml", "-i", tmp_path / "inventory", *given, *arguments)

    subprocess.run(["cp", "-r", REPO / "inventories/example", tmp_path / "inventory"], check=True)
    vaulted = "cage_upstream_proxy: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  3030\n"
    (tmp_path / "inventory/group_vars/clusters.yml").write_text(vaulted)
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start"]):
        git(*words)
    assert "The cage doesn't change" in plan("HEAD", "-e", "cage_fail_on_open=true").succeeded().output
    with (tmp_path / "inventory/group_vars/payments.yml").open("a") as file:
        file.write("    gate: {waive: [{check: window, reason: soon, until: 2099-01-01}]}\n")
    assert plan("HEAD", "-e", "cage_fail_on_open=true").code == 2
    (change,) = json.loads((tmp_path / "out/plan.json").read_text())["changes"]
    assert [change[key] for key in ("direction", "key", "hosts")] == [
        "opens",
        "cluster.gate.waive",
        ["production", "staging"],
    ]
    assert "until: 2099-01-01" in (tmp_path / "out/plan.md").read_text()
    assert "cluster.gate.waive" in plan("inventories/example").succeeded().output
    assert "neither a path nor a revision" in plan("no-such-branch").output


def test_promtool_takes_the_metrics_and_the_alerts():
    ends = {"waive": [{"check": "quiet", "reason": "a", "until": "2027-01-20"}]}
    selector = {"namespace": "x", "until": "2027-03-01"}
    policy = valid(a={"egress": [selector], "cluster": {"gate": ends}})
    record = reports.record(policy, "a", "cluster", gate=reports.standing(kill_count=70), egress="failed")
    host = 'a "quoted\\" name'
    report = build(
        [Member(host, "cluster", policy)], [HostResult("default", host, "cluster", {"a": record})], reports.NOW, 1e5
    )
    text = metrics.render(report)
    subprocess.run([programs.promtool(), "check", "metrics"], input=text, check=True)
    subprocess.run([programs.promtool(), "check", "rules", REPO / "docs/alerts.yml"], check=True)
    samples = re.sub(r',cluster=".* name"', "", text.decode()).splitlines()
    assert set(samples) >= {
        'agentcage_control_hosts{team="a",track="cluster",control="egress",state="failed"} 1',
        'agentcage_stage{team="a",stage="monitor"} 1',
        'agentcage_kills_total{team="a"} 70',
        'agentcage_exception_remaining_seconds{team="a",kind="waiver",what="the check quiet"} 432000',
    }
    used = set(re.findall(r"agentcage_\w+", (REPO / "docs/alerts.yml").read_text()))
    assert used <= set(re.findall(r"(?m)^agentcage_\w+", text.decode()))
