"""The awx playbook, and then every template that it made, through ansible-runner."""

import base64
import gzip
import json
import re

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.cluster import CHECKS

from tests.bed import awx
from tests.bed.cache import REPO
from tests.bed.recording import replay
from tests.harness import ansible, write_inventory
from tests.launcher import Launcher

SETTINGS = {
    "scm_url": "https://git.example.org/cage.git",
    "image": "registry.example.org/ee:1",
    "inventory": "fleet",
    "slices": "2",
}


@pytest.fixture(scope="module")
def url():
    with awx.serving() as url:
        yield url


@pytest.fixture(scope="module")
def apply(bed, url):
    def apply(*arguments, env=None, **settings):
        variables = json.dumps({f"cage_awx_{name}": value for name, value in (SETTINGS | settings).items()})
        return ansible(bed, "awx.yml", "-e", variables, *arguments, env=awx.environment(url) | (env or {}))

    return apply


def changes(run):
    return re.findall(r"^\+\+\+ after: (.*)", run.succeeded().output, re.MULTILINE)


def test_the_objects_are_applied_once_mended_and_pruned(url, apply):
    assert "AWX has no inventory" in apply(inventory="flet").output
    assert "check the token or password" in apply(env={"CONTROLLER_PASSWORD": "wrong"}).output
    planned = changes(apply("--check", "--diff"))
    assert awx.listed(url, "projects") == []
    assert planned == changes(apply("--diff"))
    secret = apply("--diff", "-vvv", kubeconfig="token: very-secret")
    assert (changes(secret), "very-secret" in secret.output.partition("PLAY [")[2]) == (
        ["credential 'agentcage kubeconfig'"],
        False,
    )

    templates = {item["name"]: item for item in awx.listed(url, "job_templates")}
    flow = next(item for item in awx.listed(url, "workflow_job_templates") if item["name"] == "agentcage promotion")
    nodes = {
        node["identifier"]: node["id"]
        for node in awx.listed(url, f"workflow_job_templates/{flow['id']}/workflow_nodes")
    }
    awx.call(url, f"/api/v2/workflow_job_template_nodes/{nodes['review']}/success_nodes/", {"id": nodes["promote"]})
    awx.call(url, f"/api/v2/job_templates/{templates['agentcage drift']['id']}/", {"job_type": "run"}, "PATCH")
    common = {name: templates["agentcage site"][name] for name in ("project", "inventory", "playbook")}
    for name, description in (("theirs", ""), ("agentcage old", "[agentcage.fleet: agentcage]")):
        awx.call(url, "/api/v2/job_templates/", {"name": name, "description": description, **common})
    assert changes(apply("--diff", schedules={"audit": ""})) == [
        "job template 'agentcage drift'",
        "workflow job template 'agentcage promotion': success_nodes of review: promote",
        "workflow job template 'agentcage audit': schedule 'Audit'",
        "job template 'agentcage old'",
    ]
    assert {item["name"] for item in awx.listed(url, "job_templates")} == {*templates, "theirs"}
    assert apply(schedules={"audit": ""}).succeeded().changed == 0


def test_the_execution_environment_is_one_that_ansible_builder_takes(bed, tmp_path):
    ansible(bed, "create", "--context", tmp_path, program="ansible-builder").succeeded()
    assert (tmp_path / "_build/requirements.txt").read_text() == (REPO / "requirements.txt").read_text()


@pytest.fixture(scope="module")
def tower(bed, url, apply, cluster, kubeconfig):
    """Team a can't pass verify here, as there is no Tetragon. Team b runs under gVisor, and can."""
    apply().succeeded()
    bed.workstation("w1"), bed.workstation("w2")
    events = bed.folder / "events.jsonl"
    events.write_text("")
    gate = {"approval": "required", "waive": [{"check": c, "reason": "a test", "until": "2099-01-01"} for c in CHECKS]}
    section = {"stage": "monitor", "gate": gate, "evidence": {"files": str(events)}}
    path = write_inventory(
        bed,
        {"w1": {}, "w2": {}},
        {"c": {"cage_context": "one", "cage_kubeconfig": "~/.kube/not-in-awx"}},
        cage_users=["dev1"],
        cage_team_a={
            "workstation": {"projects": "~/src/app"},
            "cluster": {**section, "namespace": "a", "stage": "observe"},
        },
        cage_team_b={"cluster": {**section, "namespace": "b", "stage": "observe", "isolation": "gvisor"}},
    )
    tower = Launcher(bed, url, kubeconfig.read_text())
    tower.inventory = json.loads(path.read_text())
    return tower


def stages(cluster):
    return {
        item["metadata"]["labels"]["agentcage.fleet/team"]: json.loads(item["data"]["json"])["stage"]
        for item in cluster.get("cm", "-n", "agentcage", "-l", "agentcage.fleet/part=state")["items"]
    }


@pytest.mark.root
def test_rolling_out_and_drift(tower):
    assert "drifted" in tower.job("drift", cage_only="b").output
    tower.job("workstations", cage_only="").succeeded()
    tower.job("clusters", cage_only=None).succeeded()
    assert tower.job("site").succeeded().changed == 0
    assert "kind: NetworkPolicy" in tower.job("render").succeeded().output
    hosts = tower.inventory["all"]["children"]["clusters"]["hosts"]
    context = hosts["c"].pop("cage_context")
    assert "the cluster has no cage_context" in tower.job("collect").output
    hosts["c"]["cage_context"] = context


@pytest.mark.root
@pytest.mark.parametrize(
    ("name", "blank"), [("promote", ""), ("rollback", None), ("remove", " , "), ("quarantine", ""), ("release", "")]
)
def test_a_blank_answer_never_means_every_team(cluster, tower, name, blank):
    before = cluster.snapshot()
    job = tower.job(name, cage_only=blank, cage_approved_digest=blank, cage_workflow="false")
    assert (job.code, "blank" in job.output, cluster.snapshot()) == (2, True, before)


@pytest.mark.root
def test_the_promotion_workflow(bed, cluster, tower):
    teams = tower.inventory["all"]["vars"]
    for name in "ab":
        teams[f"cage_team_{name}"]["cluster"]["stage"] = "monitor"
    (bed.folder / "events.jsonl").write_text(replay("observe", "a").replace("/usr/bin/curl", "/{{ 1 / 0 }}"))
    seen = {}

    def approve(artifacts):
        seen.update(artifacts)
        return True

    jobs = tower.workflow("promotion", approve, cage_only="a, b")
    assert "a on c is at observe, and ready for monitor" in seen["agentcage_review"]["c"]["a"]["text"]
    assert {name: job.code for name, job in jobs.items()} == {
        "collect": 0,
        "review": 0,
        "promote": 0,
        "verify": 2,
        "rollback": 0,
        "undone": 2,
    }
    assert stages(cluster) == {"a": "observe", "b": "monitor"}

    def refusal(team, **variables):
        job = tower.job("promote", cage_only=team, cage_workflow=True, **variables)
        assert (job.code, stages(cluster)) == (2, {"a": "observe", "b": "monitor"})
        return job.output

    assert "no review of the team came" in refusal(
        "a", cage_approved_digest=seen["agentcage_review"]["c"]["a"]["digest"]
    )
    teams["cage_team_a"]["egress"] = [{"cidr": "192.0.2.1"}]
    output = refusal("a,b", **seen)
    assert (
        "a: the team was not promoted: the team's policy has changed" in output,
        "b: the team was not promoted: the review was of the step to monitor" in output,
    ) == (True, True)
    del teams["cage_team_a"]["egress"]


@pytest.mark.root
def test_sliced_jobs_give_one_report_that_outlives_them(bed, tower, tmp_path):
    tower.inventory["all"]["vars"] |= {"cage_report_dest": str(tmp_path), "cage_report_keep": "false"}
    jobs = tower.workflow("audit")
    artifact = jobs["report"].succeeded().artifacts["agentcage_report"]
    assert (
        gzip.decompress(base64.b64decode(artifact["files"]["report.html"])) == (tmp_path / "report.html").read_bytes()
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == [
        "junit.xml",
        "metrics.prom",
        "report.html",
        "report.json",
    ]
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["teams"]["a"]["workstation"]["secrets"] == {"state": "verified", "hosts": {"verified": 2}}
    assert [host["silence"] for host in report["hosts"]] == [None] * 3

    assert "unknown" in tower.job("verify", cage_only="b", cage_fail_on_unknown="false").succeeded().output
    tower.job("quarantine", cage_only="a", cage_reason="A drill", cage_delete_pods="").succeeded()
    assert "A drill" in tower.job("site", cage_only="a").output
    assert "in quarantine" not in tower.job("release", cage_only="a").succeeded().output
    assert tower.launched == {item["name"] for item in awx.listed(tower.url, "job_templates")} - {"theirs"}
