"""Every example that ansible-doc shows is run, as it is, against a bed."""

import base64
import json

import pytest
import yaml

from tests.bed import awx, programs
from tests.bed.cache import REPO
from tests.bed.recording import replay
from tests.harness import ansible, host_variables, play

pytestmark = pytest.mark.root
# By the hosts to run them on, in an order in which each finds what it needs. Roles bring their own plays.
BEFORE_ROLES = {
    "workstations": (
        "validate_policy bubblewrap ai_jail ai_jail_install jail_policy agent_bootstrap jail_launchers pull_timer "
        "tetragon_baseline workstation_info workstation_proof managed_files "
        "workstation_names jail_collect jail_review workstation_quarantine jail_quarantine policy_plan"
    ),
    "clusters": (
        "policy_info cluster_preflight agent_namespace runtime_class egress_gateway network_policy tracing_policy "
        "agent_workload tetragon_collect tetragon_review tetragon_rollback render_manifests awx_objects "
        "cluster_quarantine"
    ),
}
ROLES = (
    "bubblewrap ai_jail jail_policy agent_bootstrap jail_launchers pull_timer jail_audit jail_verify "
    "cluster_preflight agent_namespace runtime_class egress_gateway network_policy tracing_policy agent_workload "
    "cluster_verify fleet_report awx_controller"
)
AFTER_ROLES = {
    "workstations": "jail_audit jail_verify",
    "clusters": "cluster_verify fleet_report run_summary cluster_removal",
}


def documentation(bed, kind, names):
    run = ansible(bed, "--json", "-t", kind, *(f"agentcage.fleet.{name}" for name in names), program="ansible-doc")
    found = {name.rpartition(".")[2]: page for name, page in json.loads(run.succeeded().output).items()}
    assert found.keys() == set(names)
    return found


def test_every_example_runs(bed, cluster, host, name, tmp_path):
    modules, filters = (
        documentation(bed, kind, [path.stem for path in REPO.glob(f"plugins/{folder}/*.py")])
        for kind, folder in (("module", "modules"), ("filter", "filter"))
    )
    roles = documentation(bed, "role", [path.name for path in REPO.glob("roles/*")])
    assert [
        name for name, page in (modules | filters).items() if not (page["doc"]["description"] and page["return"])
    ] == []

    def plays(plan, pages):
        for hosts, names in plan.items():
            tasks = [task for name in names.split() for task in yaml.safe_load(pages.pop(name)["examples"])]
            yield {"hosts": hosts, "gather_facts": False, "tasks": tasks}

    playbook = [
        *plays({"localhost": " ".join(filters)}, filters),
        *plays(BEFORE_ROLES, modules),
        *(one for role in ROLES.split() for one in yaml.safe_load(roles.pop(role)["entry_points"]["main"]["examples"])),
        *plays(AFTER_ROLES, modules),
    ]
    assert (modules, roles) == ({}, {})
    (tmp_path / "examples.yml").write_text(yaml.safe_dump(playbook, sort_keys=False))

    config = json.loads(cluster.kubeconfig.read_text())
    config["contexts"][0]["name"] = config["current-context"] = "staging"
    (bed.folder / ".kube").mkdir()
    (bed.folder / ".kube/config").write_text(json.dumps(config))
    host.run(
        "base64 -d >/srv/ai-jail-linux-x86_64.tar.gz", send=base64.b64encode(programs.ai_jail().read_bytes()).decode()
    )
    host.write("/var/log/tetragon/tetragon.log", replay("observe", "agentes"))
    (tmp_path / "events").write_text("")
    section = {"namespace": "payments-agents", "isolation": "gvisor", "evidence": {"files": str(tmp_path / "events")}}
    variables = {
        "cage_users": ["dev1"],
        "cage_team_payments": {"workstation": {"projects": "~/src/app"}, "cluster": section},
    }
    with awx.serving() as url:
        play(
            bed,
            tmp_path / "examples.yml",
            workstations={name: {"archive_sha256": host_variables(bed)["ai_jail_checksum"]}},
            clusters={"c": {"cage_context": "staging"}},
            env=awx.environment(url),
            cwd=tmp_path,
            **variables,
        ).succeeded()
    assert (tmp_path / "output/report.html").exists()
