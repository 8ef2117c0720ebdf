"""Inventories as people write them: in YAML files, with templates, a vault, tags and their own ansible.cfg."""

import textwrap

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from tests.bed.processes import free_port
from tests.harness import ansible, play

VAULT = VaultLib([("default", VaultSecret(b"open"))])


@pytest.fixture
def run(bed, tmp_path):
    """Runs a playbook on the cluster c, with this text as group_vars/all/main.yml."""
    (tmp_path / "group_vars/all").mkdir(parents=True)
    (tmp_path / "hosts").write_text("db ansible_host=192.0.2.7\n[clusters]\nc\n")
    (tmp_path / "password").write_text("open")

    def run(playbook, text, *arguments, **environment):
        (tmp_path / "group_vars/all/main.yml").write_text(textwrap.dedent(text))
        words = (
            "-i",
            tmp_path / "hosts",
            "-e",
            f"cage_output={tmp_path}",
            "--vault-password-file",
            tmp_path / "password",
        )
        return ansible(bed, f"{playbook}.yml", *words, *arguments, env=environment)

    return run


def inline(secret, vault=VAULT):
    return "!vault " + yaml.dump(vault.encrypt(secret).decode(), default_style='"', width=1000).strip()


def test_values_arrive_as_they_were_typed_and_may_come_from_another_host(run, tmp_path):
    text = """
    mask: 0077
    shared: &shared {ZONE: no}
    cage_team_a:
      egress:
        - {cidr: "{{ hostvars['db'].ansible_host }}", ports: [20:21, 0443, 5_432]}
      cluster:
        adopt: no
        workloads:
          - name: agent
            image: a
            args: [--color, off, 1.10]
            env:
              <<: *shared
              UMASK: 0022
              OTHER: "{{ mask }}"
              COUNTRY: NO
              AT: 12:30
              PORT: 8080
              DEBUG: true
              TRACE: True
    """
    run("render", text).succeeded()
    objects = {item["kind"]: item for item in yaml.safe_load_all((tmp_path / "c/a.yaml").read_text())}
    (container,) = objects["Deployment"]["spec"]["template"]["spec"]["containers"]
    assert container["args"] == ["--color", "off", "1.10"]
    assert {entry["name"]: entry["value"] for entry in container["env"]} == {
        "ZONE": "no",
        "UMASK": "0022",
        "OTHER": "0077",
        "COUNTRY": "NO",
        "AT": "12:30",
        "PORT": "8080",
        "DEBUG": "true",
        "TRACE": "true",
        "HOME": "/home/agent",
    }
    (rule,) = (rule for rule in objects["NetworkPolicy"]["spec"]["egress"] if "192.0.2.7/32" in str(rule))
    assert [(port["port"], port.get("endPort")) for port in rule["ports"]] == [(20, 21), (443, None), (5432, None)]


def test_merging_hashes_does_not_let_a_team_lift_the_floor(run, tmp_path):
    (tmp_path / "floor.yml").write_text("cage_floor: {min_isolation: kata}")
    text = """
    cage_team_a: {cluster: {}}
    cage_floor:
      exceptions: [{team: a, rule: isolation, reason: mine, until: 2099-01-01}]
    """
    refused = run("render", text, "-e", f"@{tmp_path}/floor.yml", ANSIBLE_HASH_BEHAVIOUR="merge")
    assert (refused.code, refused.output.count("cage_floor.exceptions: the inventory adds these")) == (2, 1)
    assert not (tmp_path / "c").exists()


def test_slips_that_leave_something_unread_get_a_warning_with_the_fix(run):
    text = """
    cage_team_a: {workstation: {}}
    cage_team_b: {cluster: {}}
    cage_pull_verify_comit: true
    cage_fail_on_unkown: true
    cage_pull_user: mine
    cage_floor:
    min_isolation: kata
    """
    output = " ".join(run("render", text, "-e", "cage_only=a, b").succeeded().output.split())
    for said in (
        "rename it to cage_pull_verify_commit",
        "rename it to cage_fail_on_unknown",
        "min_isolation. Fix: indent that under cage_floor",
        "Fix: write -e cage_only=a,b",
        "has a team with a cluster policy in this run, so nothing is done",
    ):
        assert output.count(said) == 1
    assert "cage_pull_user" not in output


def test_an_error_is_printed_once_and_stops_its_cluster(run, cluster, tmp_path):
    dead = cluster.write_kubeconfig(tmp_path / "dead", f"https://127.0.0.1:{free_port()}", "token")
    text = f"{{cage_kubeconfig: {dead}, cage_team_a: {{cluster: {{}}}}}}"
    for playbook in ("site", "rollback"):
        failed = run(playbook, text, "-e", "cage_only=a b")
        assert (failed.code, failed.output.count("Connection refused"), failed.output.count("stopped: [c]")) == (
            2,
            1,
            1,
        )
        assert failed.summary.count("write -e cage_only=a,b") == 1


def test_a_vaulted_value_is_in_no_error_and_no_diff(run, kubeconfig, cluster, name, tmp_path):
    (tmp_path / "group_vars/all/vault.yml").write_bytes(VAULT.encrypt("vault_licence: hunter2"))
    text = f"""
    cage_kubeconfig: {kubeconfig}
    cage_fleet: {name}
    cage_team_a:
      cluster:
        namespace: {name}
        workloads:
          - name: agent
            image: a
            args: [{inline("hunter3")}]
            env: {{LICENCE: "Bearer {{{{ vault_licence }}}}"}}
    """
    shown = run("clusters", text, "--diff", "-vvv").succeeded().output
    assert ("hunter" in shown, "Bearer (hidden)" in shown) == (False, True)
    assert "Bearer hunter2" in cluster.kubectl("get", "deployment", "-n", name, "agent", "-o", "json")

    shown = run(
        "render", f"cage_team_a: {{egress: [{{cidr: {inline('Hunter3')}}}, {{host: '{{{{ vault_licence }}}}'}}]}}"
    ).output
    assert ("hunter" in shown.lower(), shown.count("'(hidden)'")) == (False, 2)


def test_under_the_free_strategy_the_fleet_is_validated_and_reported_once(bed, tmp_path):
    hosts = {f"c{number}": {"cage_report_gather": False} for number in range(3)}
    variables = {"cage_team_a": {"workstation": {}}, "cage_output": tmp_path}
    output = play(bed, "report", workstations=hosts, env={"ANSIBLE_STRATEGY": "free"}, **variables).succeeded().output
    assert (output.count("Report: "), "run_once" in output) == (1, False)


@pytest.mark.root
def test_a_tag_works_alone_and_skipped_with_both_tracks_in_the_inventory(bed, host, kubeconfig, cluster, name):
    def changed_by(playbook, *arguments):
        team = {"workstation": {"projects": ["~/src/app"]}, "cluster": {"namespace": name}}
        hosts = {"workstations": {name: {"cage_users": ["dev1"]}}, "clusters": {"c": {"cage_kubeconfig": kubeconfig}}}
        summary = (
            play(bed, playbook, "--check", *arguments, cage_team_a=team, cage_fleet=name, **hosts).succeeded().summary
        )
        return {
            role for line in summary.splitlines() for role in line.partition("would change: ")[2].strip(")").split(", ")
        } - {""}

    assert changed_by("site", "--tags=network_policy") == {"network_policy"}
    assert changed_by("site", "--tags=bubblewrap,agent_namespace") == {"bubblewrap", "agent_namespace"}
    assert changed_by("site", "--skip-tags=jail_audit,jail_launchers,tracing_policy") == {
        *("bubblewrap", "ai_jail", "jail_policy", "agent_bootstrap", "agent_namespace", "network_policy")
    }
    assert changed_by("verify", "--skip-tags=jail_verify,cluster_verify") == set()


@pytest.mark.root
def test_a_mirrors_password_is_never_printed(bed, host, name):
    host.run("mkdir /srv/empty && echo /:user:hunter2 >/srv/httpd.conf")
    host.run("busybox httpd -p 127.0.0.1:8000 -h /srv/empty -c /srv/httpd.conf")
    mirror = {
        "ai_jail_src": "",
        "ai_jail_mirror": "http://user:hunter2@127.0.0.1:8000",
        "ai_jail_checksum": "published",
    }
    hosts = {name: {"cage_users": ["dev1"], **mirror}}
    failed = play(bed, "workstations", "-vvv", "--tags=ai_jail", workstations=hosts, cage_team_a={"workstation": {}})
    assert "hunter2" not in failed.output
    assert "downloaded from 127.0.0.1:8000: " in failed.summary
    assert "404" in failed.summary  # and not 401, so the password was sent


def test_a_variable_that_cannot_be_read_gets_the_fix_for_its_cause(run, tmp_path):
    locked = VaultLib([("default", VaultSecret(b"another"))])
    (tmp_path / "locked").write_bytes(locked.encrypt("example.org"))
    string = inline("example.org", locked)
    password, define = "give the vault's password", "define what it uses"
    cases = {
        "string": (string, password),
        "named": ('"api.{{ domain }}"', password),
        "file": (f"\"{{{{ lookup('file', '{tmp_path}/locked') }}}}\"", password),
        "missing": ("\"{{ lookup('file', 'vault/decrypt.txt') }}\"", define),
        "undefined": ('"{{ vault_domain }}"', define),
        "loop": ('"{{ itself }}"', "a variable that uses itself"),
    }
    teams = [f"cage_team_{team}: {{egress: [{{host: {host}}}]}}" for team, (host, _) in cases.items()]
    refused = run("render", "\n".join([f"domain: {string}", 'itself: "{{ itself }}"', *teams]))
    assert refused.code
    for team, (_, fix) in cases.items():
        assert fix in refused.output.partition(f"cage_team_{team}")[2].partition("cage_team_")[0], refused.output
