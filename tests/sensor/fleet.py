"""The example inventory's cluster `staging`, pointed at the guest, with two more teams and short windows."""

import json
from pathlib import Path

import yaml

from tests.bed.cache import REPO
from tests.bed.guest import PATIENCE
from tests.bed.guest_disk import AGENT_IMAGE
from tests.bed.node import IMAGE
from tests.harness import ansible, identity

EXAMPLE = REPO / "inventories/example"
AGENT = Path(__file__).with_name("agent.py").read_text()
TEAMS = ("payments", "refusing", "approved")
WINDOW = 30  # seconds
_THREE_RANGES = [
    {"cidr": "172.16.10.0/24", "ports": [443]},
    {"cidr": "172.16.20.0/24", "ports": [5432]},
    {"cidr": "172.16.30.0/24", "ports": [22]},
    {"service": "inference/vllm"},
]


def _variables(bed, kubeconfig, teams):
    example = yaml.safe_load((EXAMPLE / "group_vars/all.yml").read_text())
    agent = {
        "name": "agent",
        "image": AGENT_IMAGE,
        "command": ["python3", "-Ic", AGENT, "tick"],
        "volumes": [{"path": "/creds", "secret": "creds"}],
    }
    gate = dict.fromkeys(("observe_for", "monitor_for", "quiet_for"), f"{WINDOW}s")
    shared = {"workloads": [agent], "gate": gate, "secret_paths": ["/creds/key"]}
    return {
        **yaml.safe_load((EXAMPLE / "host_vars/staging.yml").read_text()),
        "cage_kubeconfig": str(kubeconfig),
        "cage_context": "real",
        "cage_only": list(teams),
        "cage_output": str(bed.folder / "output"),
        "cage_canary_image": IMAGE,
        "cage_floor": example["cage_floor"] | {"min_observe_for": f"{WINDOW}s"},
        "cage_defaults": example["cage_defaults"] | {"cluster": shared},
        "cage_team_refusing": {
            "egress": _THREE_RANGES,
            "cluster": {"namespace": "refusing-agents", "stage": "enforce", "on_violation": "deny"},
        },
        "cage_team_approved": {
            "egress": _THREE_RANGES,
            "cluster": {"namespace": "approved-agents", "stage": "enforce", "gate": {"approval": "required"}},
        },
        "tracing_policy_load_timeout": PATIENCE,
        "egress_gateway_start_timeout": PATIENCE,
        "cluster_verify_start_timeout": PATIENCE,
    }


class Fleet:
    def __init__(self, bed, cluster, teams=TEAMS, roles=()):
        self.bed, self.cluster = bed, cluster
        self.kubeconfig = identity(cluster, teams[0], "agentcage", "agentcage-verify", *roles)
        self.variables = _variables(bed, self.kubeconfig, teams)
        if not cluster.get("namespace", "inference"):
            cluster.kubectl("create", "namespace", "inference")
            cluster.kubectl("run", "-n", "inference", "vllm", f"--image={IMAGE}", "--", "httpd", "-f", "-p", "8000")
            cluster.kubectl("expose", "-n", "inference", "pod", "vllm", "--port=80", "--target-port=8000")
        for team in teams:
            cluster.kubectl("create", "namespace", f"{team}-agents")
            files = ("--from-literal=key=decoy", "--from-literal=public=decoy")
            self.kubectl(team, "create", "secret", "generic", "creds", *files)

    def play(self, playbook, *only, **variables):
        extra = self.bed.folder / "extra.json"
        extra.write_text(json.dumps(self.variables | variables | ({"cage_only": only} if only else {}), default=str))
        run = ansible(self.bed, f"{playbook}.yml", "-i", EXAMPLE, "--limit=staging", "-e", f"@{extra}", timeout=3600)
        print(f"\n$ {playbook} {' '.join(only)}{run.summary}", flush=True)
        return run

    def kubectl(self, team, *words):
        return self.cluster.kubectl("-n", f"{team}-agents", *words)

    def await_agent(self, team):
        self.kubectl(team, "rollout", "status", "deployment/agent", f"--timeout={PATIENCE}s")

    def in_agent(self, team, *command):
        return self.kubectl(team, "exec", "deployment/agent", "--", *command)

    def attempt(self, team, *actions):
        return self.in_agent(team, "python3", "-Ic", AGENT, "try", *actions).split()

    def policies(self, team):
        """By stage."""
        listed = self.cluster.get("tracingpoliciesnamespaced", "-n", f"{team}-agents")["items"]
        return {policy["metadata"]["name"].split("-")[1]: policy for policy in listed}

    def stored(self, part, team):
        labels = f"agentcage.fleet/part={part},agentcage.fleet/team={team}"
        return json.loads(self.cluster.get("configmaps", "-n", "agentcage", "-l", labels)["items"][0]["data"]["json"])
