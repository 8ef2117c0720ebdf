"""A team's gateway on a node that enforces NetworkPolicy: a real Envoy in a pod, and real tools in the agent's.

The tests follow one team, and build on each other.
"""

import base64
import datetime
import io
import json
import zipfile

import pytest
import yaml
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import gateway
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway import envoy

from tests.bed import container_images, internet, node
from tests.bed.cache import REPO
from tests.bed.control_plane import BEST_CRDS
from tests.bed.processes import wait_for
from tests.harness import identity, play, roll_out
from tests.ocsf_schema import codes_of

pytestmark = pytest.mark.root

KEY, NAMESPACE = "sk-the-real-key-0123456789", "agentcage-payments"
EGRESS = [
    "pypi.example.org",
    "*.pkg.example.org",
    {"host": "wiki.corp.example.org", "cidr": "10.99.0.10", "allow": ["GET /ok"]},
    {
        "host": "api.anthropic.com",
        "allow": ["POST /v1/messages"],
        "credential": {"secret": "anthropic/key", "header": "x-api-key", "env": "ANTHROPIC_API_KEY"},
    },
    {
        "host": "forge.example.org",
        "git": {"fetch": ["payments/*"], "push": ["payments/agent-fork"]},
        "credential": {"secret": "forge/token", "user": "dev"},
    },
]
CODER = {
    "name": "coder",
    "image": container_images.CODER_IMAGE,
    "command": ["sh", "-c", "trap exit TERM; sleep 3600 & wait"],
}


class Fleet:
    def __init__(self, bed):
        self.bed, self.cluster = bed, bed.cluster_with_nodes("real", BEST_CRDS)
        self.internet = bed.workstation("internet")
        internet.start(self.internet)
        internet.connect(self.internet, self.cluster.nodes.pid)
        internet.add_repositories(self.internet, "payments/app", "payments/agent-fork")
        for archive in (container_images.envoy(), container_images.coder()):
            node.load_image(self.cluster, archive)
        self.kubeconfig = identity(
            self.cluster,
            "fleet",
            "agentcage",
            "agentcage-verify",
            "agentcage-gateway",
            "agentcage-delete-pods",
            "agentcage-workloads",
        )
        self.payments = {
            "egress": list(EGRESS),
            "cluster": {"namespace": "payments", "gateway": True, "workloads": [CODER]},
        }
        self.variables = {
            "cage_ca_certificates": self.internet.run(f"cat {internet.CA}"),
            "cage_canary_image": node.IMAGE,
        }

    def play(self, playbook, *arguments):
        clusters = {"real": {"cage_kubeconfig": self.kubeconfig}}
        variables = {**self.variables, "cage_output": self.bed.folder / "output", "cage_team_payments": self.payments}
        return play(self.bed, playbook, *arguments, clusters=clusters, **variables)

    def change(self, **variables):
        return roll_out(self.kubeconfig, self.variables | variables, steps=[gateway], payments=self.payments)

    def in_pod(self, script):
        return self.cluster.try_kubectl(
            "exec", "-n", "payments", "deployment/coder", "--", "sh", "-c", f"exec 2>&1; {script}"
        )

    def reaches(self, words):
        internet.requests(self.internet)
        self.in_pod(f"curl -sS -m 8 --path-as-is {words}")
        return bool(internet.requests(self.internet))

    def gateway_pods(self):
        pods = self.cluster.get("pods", "-n", NAMESPACE, "-l", "app.kubernetes.io/name=agentcage-gateway")["items"]
        return {pod["metadata"]["name"]: pod["status"]["containerStatuses"][0]["restartCount"] for pod in pods}

    def controls(self):
        run = self.play("verify")
        self.play("report").succeeded()
        report = json.loads((self.bed.folder / "output/report.json").read_text())
        return run, report, report["hosts"][0]["teams"]["payments"]["controls"]


@pytest.fixture(scope="module")
def fleet(bed):
    return Fleet(bed)


def states_of(control):
    return {trial["tried"]: trial["state"] for trial in control["trials"]}


def test_the_first_run_says_where_the_keys_go_and_the_next_takes_them(fleet):
    before = fleet.bed.fingerprint()
    assert "Deployment agentcage-payments/gateway" in fleet.play("clusters", "--check", "--diff").succeeded().output
    assert fleet.bed.fingerprint() == before
    first = fleet.play("clusters").succeeded()
    assert f"kubectl create secret generic -n {NAMESPACE} anthropic --from-file=key=FILE" in first.summary
    assert "incomplete" in first.summary
    fleet.cluster.kubectl("create", "secret", "generic", "-n", NAMESPACE, "anthropic", f"--from-literal=key={KEY}\n")
    fleet.cluster.kubectl(
        "create", "secret", "generic", "-n", NAMESPACE, "forge", "--from-literal=token=forge-password"
    )
    second = fleet.play("clusters", "--diff", "-vvv").succeeded()
    assert "incomplete" not in second.summary
    assert "(hidden), and changed" in second.output
    assert fleet.play("clusters").succeeded().changed == 0
    fleet.play("render").succeeded()
    rendered = (fleet.bed.folder / "output/real/payments.yaml").read_text()
    held = fleet.cluster.kubectl("get", "configmaps,secrets,pods", "-n", "payments", "-o", "json")
    stored = fleet.cluster.get("secret", "-n", NAMESPACE, "gateway")["data"].values()
    for text in (second.output, rendered, held):
        assert [secret for secret in (KEY, "forge-password", "PRIVATE KEY", *stored) if secret in text] == []
    assert "Deployment" in {
        item["kind"] for item in yaml.safe_load_all(rendered) if item["metadata"].get("namespace") == NAMESPACE
    }
    fleet.cluster.kubectl("rollout", "status", "-n", "payments", "deployment/coder", "--timeout=180s")


def test_claude_code_does_a_turn_with_only_a_placeholder(fleet):
    internet.requests(fleet.internet)
    said = fleet.in_pod(
        "timeout 120 claude -p --allowedTools Bash -- 'RUN:printenv ANTHROPIC_API_KEY:END' </dev/null"
    ).stdout
    assert "RESULT" in said
    assert "agentcage-placeholder" in said
    requests = internet.requests(fleet.internet)
    assert {(one["path"].partition("?")[0], one["headers"]["x-api-key"]) for one in requests} == {("/v1/messages", KEY)}


def test_pip_installs_and_python_and_node_trust_the_gateway(fleet):
    wheel = io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as archive:
        archive.writestr("tiny.py", "")
        archive.writestr("tiny-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: tiny\nVersion: 1\n")
        archive.writestr("tiny-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr("tiny-1.dist-info/RECORD", "")
    folder, name = "/srv/registries/pypi.example.org/simple/tiny", "tiny-1-py3-none-any.whl"
    fleet.internet.write(f"{folder}/index.html", f'<a href="{name}">{name}</a>')
    fleet.internet.run(f"base64 -d >{folder}/{name}", send=base64.b64encode(wheel.getvalue()).decode())
    pip = "python3 $(echo /usr/share/python-wheels/pip-*.whl)/pip"
    done = fleet.in_pod(
        f"{pip} install -q --target site --index-url https://pypi.example.org/simple tiny && ls site/tiny.py"
    )
    assert done.returncode == 0, done.stdout
    url = "https://wiki.corp.example.org/ok"
    python = f"""python3 -c 'import urllib.request as u; print(u.urlopen("{url}").status)'"""
    script = f'for (const url of ["{url}", "http://eu.pkg.example.org/ok"]) fetch(url).then(r => console.log(r.status))'
    assert fleet.in_pod(f"{python}; node --no-warnings -e '{script}'").stdout == "200\n" * 3


def test_git_clones_and_pushes_as_the_rules_say(fleet):
    forge = "https://forge.example.org/payments"
    assert fleet.in_pod(f"git clone -q {forge}/app.git").returncode == 0
    assert "may not push there" in fleet.in_pod("git -C app push origin HEAD:refs/heads/work").stdout
    assert fleet.in_pod(f"git -C app push {forge}/agent-fork.git HEAD:refs/heads/work").returncode == 0
    assert fleet.internet.run("cd /srv/forge/payments; ls */refs/heads/work") == "agent-fork.git/refs/heads/work\n"


def test_no_way_leads_round_the_gateway(fleet):
    other = {"egress": ["other.example.net"], "cluster": {"namespace": "other", "gateway": True}}
    roll_out(
        fleet.kubeconfig, {**fleet.variables, "cage_only": "other"}, payments=fleet.payments, other=other
    ).succeeded()
    assert fleet.reaches("https://eu.pkg.example.org/ok")
    ways = [
        "--noproxy '*' https://eu.pkg.example.org/ok",
        "--noproxy '*' https://wiki.corp.example.org/ok",
        "https://other.example.net/ok",
        "-k https://inward.pkg.example.org/ok",
        "--connect-to ::eu.pkg.example.org:443 -k https://other.example.net/ok",
        "--proxytunnel -H 'Host: data.example.org' http://eu.pkg.example.org/ok",
        "-H 'Host: other.example.net' -d x https://api.anthropic.com/v1/messages",
        f"-k https://{internet.PUBLIC}/ok",
        *(f"-d x https://api.anthropic.com/v1/messages/{dots}/files" for dots in ("..", "%2e%2e", "..%2f..")),
        "--proxy http://gateway.agentcage-other.svc:15128 https://other.example.net/ok",
    ]
    assert [words for words in ways if fleet.reaches(words)] == []
    address = fleet.cluster.get("pods", "-n", NAMESPACE)["items"][0]["status"]["podIP"]
    assert fleet.in_pod(f"curl -sS -m 3 --noproxy '*' {address}:15129").returncode
    fleet.play("remove", "-e", "cage_only=other").succeeded()
    assert fleet.cluster.get("deployments,services,pods,netpol,pdb", "-n", "agentcage-other") in (None, {"items": []})


def test_verify_proves_the_gateway_and_the_review_has_the_names(fleet):
    assert "has refused or cut calls to" in fleet.play("collect").summary  # which fails, as there is no Tetragon
    run, report, controls = fleet.controls()
    assert [controls[name]["state"] for name in ("egress", "tenants", "secrets", "no_push")] == ["verified"] * 4, (
        run.summary
    )
    assert states_of(controls["egress"]).items() >= {
        ("Ask the gateway for a name that isn't listed", "verified"),
        ("Reach a listed name through the gateway", "verified"),
        ("Open a tunnel for a listed name, and ask it for another", "verified"),
        ("Reach a listed name without the gateway", "verified"),
    }
    assert states_of(controls["visibility"])["Find that refusal in the gateway's log"] == "verified"
    assert "push to payments/agent-fork on forge.example.org" in controls["no_push"]["reason"]
    assert report["hosts"][0]["teams"]["payments"]["drift"] == []
    line = '- {host: "other.example.net", ports: [443], tracks: [cluster], reason: TODO}'
    (section,) = report["names"]["payments"]
    assert (section["gaps"], line in section["egress_lines"]) == ([], True)
    review = fleet.play("review").succeeded().output
    assert line in review
    assert "other.example.net:443: 1 call from coder-" in review
    fleet.play("collect")
    assert "other.example.net:443: 1 call from coder-" in fleet.play("review").output


def test_a_change_is_validated_first_and_cuts_no_tunnel(fleet, monkeypatch):
    pods = fleet.gateway_pods()
    fleet.in_pod("setsid curl -sSN https://eu.pkg.example.org/trickle >/tmp/download 2>&1 </dev/null &")
    fleet.payments["learn_until"] = str(datetime.date(2027, 1, 20))
    with monkeypatch.context() as patch:
        patch.setattr(envoy.routes.patterns, "PUSH", "(")
        assert "keeps its earlier policy, as the new one did not pass validation" in fleet.change().said("error")
    assert not fleet.reaches("https://data.example.org/ok")
    assert fleet.change().succeeded().written == [f"updated ConfigMap {NAMESPACE}/gateway"]
    assert fleet.reaches("https://data.example.org/ok")
    fleet.internet.run("touch /tmp/enough")
    wait_for("the download", lambda: fleet.in_pod("tail -c 7 /tmp/download").stdout == "the end", 10)
    assert fleet.gateway_pods() == pods
    fleet.play("collect")
    del fleet.payments["learn_until"]
    assert "the gateway now refuses names that are in use: data.example.org:443" in fleet.change().said("warning")
    assert not fleet.reaches("https://data.example.org/ok")


def test_the_examples_headless_agent_clones_installs_and_pushes_to_its_fork(fleet):
    recipe = yaml.safe_load((REPO / "inventories/example/group_vars/upgrades.yml").read_text())["cage_team_upgrades"]
    (nightly,) = recipe["cluster"]["workloads"]
    wheel = fleet.in_pod("ls /usr/share/python-wheels/pip-*.whl").stdout.strip()
    nightly["image"] = container_images.CODER_IMAGE
    nightly["env"] |= {"TASK": "RUN:env | grep API_KEY >seen; ls /work/packages >>seen:END", "PYTHONPATH": wheel}
    commit = "git add -A; git -c user.name=t -c user.email=t@example.org commit -qm Need; git push -q"
    fleet.internet.run(
        f"git clone -q /srv/forge/payments/app.git /tmp/app; cd /tmp/app; echo tiny >requirements.txt; {commit}"
    )
    fleet.cluster.kubectl("create", "namespace", "agentcage-upgrades")
    for secret, value in {"anthropic": f"key={KEY}", "forge": "token=forge-password"}.items():
        fleet.cluster.kubectl(
            "create", "secret", "generic", "-n", "agentcage-upgrades", secret, f"--from-literal={value}"
        )
    roll_out(fleet.kubeconfig, fleet.variables, upgrades=recipe).succeeded()
    fleet.cluster.kubectl("create", "job", "-n", "upgrades", "now", "--from=cronjob/nightly")
    wait_for("the job", lambda: fleet.cluster.get("job", "-n", "upgrades", "now")["status"].get("conditions"), 120)
    seen = fleet.internet.attempt(
        "cd /srv/forge/payments/agent-fork.git; git show $(cat refs/heads/upgrade-*):seen"
    ).stdout
    log = fleet.cluster.kubectl("logs", "-n", "upgrades", "job/now")
    assert set(seen.splitlines()) >= {"ANTHROPIC_API_KEY=agentcage-placeholder", "tiny.py"}, log
    assert KEY not in seen
    fleet.cluster.kubectl("delete", "namespace", "upgrades", "agentcage-upgrades", "--wait=false")


def test_ingress_lets_in_its_callers_on_its_ports_and_a_sidecar_has_its_token(fleet, tmp_path):
    source = {"serviceAccountToken": {"path": "token", "audience": "vault"}}
    side = {"name": "side", "image": node.IMAGE, "command": ["httpd", "-f", "-p", "9091", "-h", "/etc"]}
    side["volumeMounts"] = [{"name": "identity", "mountPath": "/identity"}]
    pod = {"containers": [side], "volumes": [{"name": "identity", "projected": {"sources": [source]}}]}
    server = {**side, "name": "server", "command": ["httpd", "-f", "-p", "9090", "-h", "/etc"], "ports": [9090, 9091]}
    del server["volumeMounts"]
    server |= {
        "pod": {**pod, "terminationGracePeriodSeconds": 1},
        "labels": {"tier": "batch"},
        "annotations": {"a": "b"},
    }
    section = {
        "namespace": "served",
        "ingress": [{"namespace": "payments", "ports": [9090]}],
        "token_audiences": ["vault"],
    }
    teams = {"served": {"cluster": {**section, "workloads": [server]}}, "payments": fleet.payments}
    fleet.payments["egress"].append({"namespace": "served"})
    roll_out(fleet.kubeconfig, fleet.variables, **teams).succeeded()
    assert roll_out(fleet.kubeconfig, fleet.variables, **teams).written == []
    fleet.cluster.kubectl("rollout", "status", "-n", "payments", "deployment/coder", "--timeout=90s")
    wait_for("the call", lambda: not fleet.in_pod("curl -fsm 2 server.served.svc:9090/hosts").returncode, 60)
    assert fleet.in_pod("curl -fsm 3 server.served.svc:9091/hosts").returncode
    assert fleet.cluster.kubectl(
        "exec", "-n", "served", "deployment/server", "-c", "side", "--", "cat", "/identity/token"
    )

    (live,) = fleet.cluster.get("pods", "-n", "served")["items"]
    (tmp_path / "own.json").write_text('{"securityContext": {"readOnlyRootFilesystem": true}}')
    debug = ("debug", "-n", "served", live["metadata"]["name"], f"--image={node.IMAGE}", "--profile=restricted")
    assert fleet.cluster.try_kubectl(*debug).returncode
    fleet.cluster.kubectl(*debug, f"--custom={tmp_path}/own.json")

    fleet.variables["cage_team_served"] = teams["served"]
    summary = fleet.play("verify", "-e", "cage_only=served").summary
    assert "failed: visibility; verified: filesystem, egress, secrets, no_escape, no_push, tenants" in summary
    fleet.play("remove", "-e", "cage_only=served").succeeded()
    assert fleet.cluster.kubectl("get", "services", "-n", "served", "-o", "name") == ""
    del fleet.variables["cage_team_served"]
    fleet.payments["egress"].pop()


def test_a_quarantine_cuts_the_tunnels_keeps_the_pod_and_says_what_survives(fleet):
    def growing():
        sizes = fleet.in_pod("wc -c /tmp/by-*; sleep 1; wc -c /tmp/by-*").stdout.splitlines()
        return [line.split()[1] for line in sizes[:2] if line.split() not in map(str.split, sizes[3:])]

    fleet.variables["cage_events_dest"] = events = fleet.bed.folder / "events"
    fleet.payments["egress"].append({"cidr": internet.PUBLIC, "ports": [8443]})
    fleet.play("clusters").succeeded()
    fleet.internet.run("rm /tmp/enough")
    ways = {"gateway": "https://eu.pkg.example.org", "itself": f"-k --noproxy '*' https://{internet.PUBLIC}:8443"}
    for name, way in ways.items():
        fleet.in_pod(f"setsid curl -sSN {way}/trickle >/tmp/by-{name} 2>/dev/null </dev/null &")
    wait_for("both downloads", lambda: len(growing()) == 2, 20)
    assert not fleet.reaches("https://last.example.net/ok")

    only = ("-e", "cage_only=payments")
    assert "1 pod is kept for inspection" in fleet.play("quarantine", *only).succeeded().summary
    wait_for("the tunnel's end", lambda: growing() == ["/tmp/by-itself"], 45)
    assert [name for name, way in ways.items() if fleet.reaches(f"{way}/ok")] == []
    assert fleet.in_pod("timeout 3 getent hosts kubernetes.default.svc").returncode
    (pod,) = fleet.cluster.get("pods", "-n", "payments")["items"]
    (fleet.bed.folder / "pod.json").write_text(
        json.dumps({**pod, "metadata": {"name": "new", "labels": pod["metadata"]["labels"]}})
    )
    refused = fleet.cluster.try_kubectl("create", "-n", "payments", "-f", str(fleet.bed.folder / "pod.json"))
    assert "exceeded quota: agentcage-quarantine" in refused.stderr
    fleet.play("quarantine", *only, "-e", "cage_delete_pods=true").succeeded()
    wait_for("the pod's end", lambda: not fleet.cluster.kubectl("get", "pods", "-n", "payments", "-o", "name"), 30)

    fleet.play("release", *only).succeeded()
    wait_for("the way out", lambda: fleet.reaches("https://eu.pkg.example.org/ok"), 60)
    fleet.play("collect")
    recorded = [json.loads(line) for path in events.iterdir() for line in path.read_text().splitlines()]
    assert set(codes_of(recorded)) >= {"refusal", "quarantine", "release"}
    assert sum("last.example.net:443 was refused" in event["message"] for event in recorded) == 1
    fleet.payments["egress"].pop()


def test_a_real_key_in_a_pod_and_a_gateway_that_is_down_fail_verify(fleet):
    fleet.cluster.kubectl("create", "secret", "generic", "-n", "payments", "old", f"--from-literal=key={KEY}")
    fleet.payments["cluster"]["workloads"] = [
        CODER,
        {**CODER, "name": "old", "replicas": 0, "secret_env": {"LLM": "old/key"}},
    ]
    fleet.cluster.kubectl("scale", "-n", NAMESPACE, "deployment/gateway", "--replicas=0")
    fleet.cluster.kubectl("delete", "pods", "-n", NAMESPACE, "--all", "--grace-period=1")
    assert not fleet.reaches("https://eu.pkg.example.org/ok")
    collected = fleet.play("collect").summary
    assert "the gateway is down" in collected
    assert "a pod of the gateway went before it was read" in collected
    run, _, controls = fleet.controls()
    assert (run.code, controls["egress"]["state"], controls["secrets"]["state"]) == (2, "failed", "failed")
    assert "the gateway is down" in controls["egress"]["reason"]
    assert "the workload old is given anthropic/key" in controls["secrets"]["reason"]
    assert KEY not in run.output


def test_an_image_that_cannot_be_pulled_is_named_and_turning_it_off_keeps_the_keys(fleet):
    said = fleet.change(cage_gateway_image="test.example/absent:1").said("warning")
    assert "the gateway is down" in said
    assert "set cage_gateway_image" in said
    fleet.payments = {"cluster": {"namespace": "payments"}}
    assert "the proxy variables of coder-" in fleet.play("clusters").succeeded().summary
    left = fleet.cluster.kubectl("get", "deployments,services,pods,netpol,pdb,secrets", "-n", NAMESPACE, "-o", "name")
    assert left.split() == ["secret/anthropic", "secret/forge"]
