"""The playbooks, as users run them."""

import json
import re
import shutil
import socket

import pytest
import yaml

from tests.bed import recording
from tests.bed.cache import REPO
from tests.bed.processes import free_port
from tests.harness import ansible, host_variables, play


@pytest.fixture(scope="module")
def second(bed):
    return bed.cluster("two")


@pytest.fixture
def dead(cluster, tmp_path):
    return cluster.write_kubeconfig(tmp_path / "dead", f"https://127.0.0.1:{free_port()}", "token")


def team(name, **cluster):
    return {"workstation": {"projects": ["~/src/app"]}, "cluster": {"namespace": name, **cluster}}


@pytest.mark.root
def test_the_example_inventory_needs_only_its_hosts_filled_in(bed, cluster, kubeconfig, second, tmp_path):
    laptop, shared = (bed.workstation(f"{name}-1.example.org") for name in ("laptop", "shared"))
    inventory = shutil.copytree(REPO / "inventories/example", tmp_path / "inventory")
    # Its one other need is the internet, for which each host here has a mirror laid out as the releases are.
    for host in (laptop, shared):
        host.run("mkdir -p /srv/mirror/v2.14.0")
        archive = "ai-jail-linux-$(uname -m).tar.gz"
        host.run(
            f"cd /srv/mirror/v2.14.0 && xxd=$(cat) && echo $xxd | busybox xxd -r -p >{archive} && sha256sum "
            f"{archive} >{archive}.sha256",
            send=(bed.folder / "ai-jail.tar.gz").read_bytes().hex(),
        )
        host.run("busybox httpd -p 127.0.0.1:8000 -h /srv/mirror")
    reach = {key: value for key, value in host_variables(bed).items() if key.startswith("ansible_")}
    (inventory / "group_vars/workstations.yml").open("a").write(
        yaml.dump({**reach, "ai_jail_mirror": "http://127.0.0.1:8000/"})
    )
    for name, path, context in (("staging", kubeconfig, "one"), ("production", second.kubeconfig, "two")):
        (inventory / f"host_vars/{name}.yml").open("a").write(f"cage_kubeconfig: {path}\ncage_context: {context}\n")

    before = bed.fingerprint()
    check = ansible(bed, "site.yml", "-i", inventory, "--check", "--diff").succeeded()
    assert bed.fingerprint() == before
    for shown in (
        "after: package bubblewrap",
        "+ai-jail 2.14.0",
        "after: /home/dev1/src/app/.ai-jail",
        "+kind: TracingPolicyNamespaced",
    ):
        assert shown in check.output

    first = ansible(bed, "site.yml", "-i", inventory, "--diff").succeeded()
    assert set(re.findall(r"\+\+\+ after: .*", check.output)) == set(re.findall(r"\+\+\+ after: .*", first.output))
    assert f"staging  (API server {cluster.url}" in first.summary
    assert "[staging] payments: held at observe (it asks for enforce): there is no evidence" in first.summary
    assert "research: floor exception until" in first.summary
    assert laptop.run("cd src/app && ai-jail -- sh -c 'cat ~/.ssh/*; touch new && echo written'", "dev1") == "written\n"
    overridden = ["172.16.20.0/24" in part.kubectl("get", "netpol", "-A", "-o", "json") for part in (cluster, second)]
    assert overridden == [True, False]

    before = bed.fingerprint()
    assert ansible(bed, "site.yml", "-i", inventory).succeeded().changed == 0
    assert bed.fingerprint() == before


def test_every_error_is_shown_before_anything_changes_even_outside_the_limit(bed, cluster, kubeconfig, name):
    run = play(
        bed,
        "site",
        "--limit=good",
        clusters={
            "good": {"cage_kubeconfig": kubeconfig, "cage_team_good": team(name)},
            "other": {"cage_team_a": {"egress": [{}], "cluster": {"stag": "enforce"}}, "cage_team_b": "{{ nowhere }}"},
        },
        workstations={"laptop": {"cage_flor": {}, "cage_team_c": {"egress": [{"cidr": "0.0.0.0/0"}]}}},
    )
    assert run.code != 0
    assert "The policy has 5 errors" in run.output
    for path in (
        "team a: cage_team_a.egress[0]",
        "team a: cage_team_a.cluster.stag",
        "team b: cage_team_b",
        "cage_flor",
        "team c",
    ):
        assert path in run.output
    assert cluster.get("namespace", name) is None


@pytest.mark.parametrize("limit", [[], ["--limit=away,gone,up"]])
def test_with_every_laptop_and_one_cluster_down_the_rest_is_rolled_out(bed, cluster, kubeconfig, dead, name, limit):
    refused = {"ansible_host": "127.0.0.1", "ansible_port": free_port(), "ansible_ssh_common_args": "-F none"}
    run = play(
        bed,
        "site",
        *limit,
        workstations={"away": refused, "lost": refused},
        clusters={"gone": {"cage_kubeconfig": dead}, "up": {"cage_kubeconfig": kubeconfig}},
        cage_team_a=team(name),
        cage_fleet=name,
    )
    assert run.code != 0
    assert re.search(r"unreachable +(.*)", run.summary)[1] == ("away, gone" if limit else "away, lost, gone")
    assert re.search(r"changed +up ", run.summary)
    assert cluster.get("networkpolicy", "-n", name, "agentcage-default-deny")


def test_a_silent_server_times_out(bed, cluster, tmp_path, name):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        path = cluster.write_kubeconfig(tmp_path / "silent", f"https://127.0.0.1:{silent.getsockname()[1]}", "token")
        hosts = {"silent": {"cage_kubeconfig": path, "cage_connection": {"timeout": "1"}}}
        assert "no answer in 1 s" in play(bed, "clusters", clusters=hosts, cage_team_a=team(name)).summary


def test_k8s_auth_variables_serve_one_cluster_and_never_two(bed, cluster, kubeconfig, second, name, tmp_path):
    env = {
        "K8S_AUTH_HOST": cluster.url,
        "K8S_AUTH_API_KEY": cluster.token,
        "K8S_AUTH_SSL_CA_CERT": f"{cluster.folder}/ca.crt",
    }
    common = {"env": env, "cage_team_a": team(name), "cage_fleet": name}
    run = play(bed, "site", clusters={"a": {}, "b": {}}, **common)
    assert f"K8S_AUTH_HOST would send the clusters a, b to one server, {cluster.url}" in run.output
    run = play(bed, "site", clusters={"b": {"cage_kubeconfig": second.kubeconfig}}, **common)
    assert f"but its kubeconfig names {second.url}" in run.output
    alone = tmp_path / "alone.yml"
    alone.write_text("- {hosts: clusters, gather_facts: false, roles: [agentcage.fleet.agent_namespace]}")
    assert "would send the clusters a, b" in play(bed, alone, clusters={"a": {}, "b": {}}, **common).output
    assert cluster.get("namespace", name) is None

    run = play(bed, "site", "--limit=a", "-vvv", clusters={"a": {}, "b": {}}, **common).succeeded()
    assert f"API server {cluster.url}" in run.summary
    assert cluster.token not in run.output
    assert cluster.get("namespace", name)


def test_cage_only_and_tags_narrow_a_run_and_remove_needs_a_team(bed, cluster, kubeconfig, name):
    common = {"clusters": {"c": {"cage_kubeconfig": kubeconfig}}, "cage_fleet": name, "cage_team_a": team(f"{name}a")}
    play(
        bed, "clusters", "-e", "cage_only=a", "--tags=agent_namespace", cage_team_b=team(f"{name}b"), **common
    ).succeeded()
    assert cluster.get("namespace", f"{name}b") is None
    assert cluster.kubectl("get", "networkpolicies", "-n", f"{name}a") == ""
    assert "cage_only is blank" in play(bed, "remove", "-e", "cage_only=", **common).output
    assert cluster.get("quota", "-n", f"{name}a", "agentcage")
    play(bed, "remove", "-e", "cage_only=a", **common).succeeded()
    assert cluster.get("quota", "-n", f"{name}a", "agentcage") is None


def test_rendered_manifests_need_no_cluster_and_equal_a_rollout(bed, cluster, kubeconfig, dead, name, tmp_path):
    env = {"TEXT": "{% raw %}{{ 7 * 7 }}{% endraw %}: [", "Y": "y", "E": "1e3", "O": "0o7"}
    policy = team(name, isolation="gvisor", stage="monitor", workloads=[{"name": "a", "image": "a", "env": env}])
    common = {"cage_team_a": policy, "cage_fleet": name, "cage_output": tmp_path}
    play(bed, "render", clusters={"c": {"cage_kubeconfig": dead}}, **common).succeeded()
    assert play(bed, "render", clusters={"c": {"cage_kubeconfig": dead}}, **common).succeeded().changed == 0
    text = (tmp_path / "c/a.yaml").read_text()
    assert set(re.findall(r"action: (\w+)", text)) == {"Post"}

    cluster.kubectl("apply", "--validate=strict", "-f", str(tmp_path / "c"))
    stored = cluster.get("deployment", "-n", name, "a")["spec"]["template"]["spec"]["containers"][0]["env"]
    assert {entry["name"]: entry["value"] for entry in stored} == {
        **env,
        "TEXT": "{{ 7 * 7 }}: [",
        "HOME": "/home/agent",
    }
    run = play(bed, "clusters", "--check", clusters={"c": {"cage_kubeconfig": kubeconfig}}, **common).succeeded()
    assert "would change: agent_namespace)" in run.summary  # only to note that the namespace was there first


def test_a_role_works_alone_with_its_own_variables_and_the_filter_beside_it(bed, cluster, kubeconfig, name, tmp_path):
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "own"},
        "spec": {"containers": [{"name": "a", "image": "a"}]},
    }
    role = {"role": "agentcage.fleet.agent_namespace", "agent_namespace_kubeconfig": str(kubeconfig)}
    role |= {"agent_namespace_teams": {"a": team(name)}, "agent_namespace_fleet": name}
    content = "{{ pod | agentcage.fleet.harden_pod | to_json }}"
    save = {"copy": {"content": content, "dest": f"{tmp_path}/pod.json"}, "connection": "local"}
    save["vars"] = {"pod": pod, "ansible_python_interpreter": "{{ ansible_playbook_python }}"}
    (tmp_path / "own.yml").write_text(
        json.dumps([{"hosts": "clusters", "gather_facts": False, "roles": [role], "tasks": [save]}])
    )
    play(bed, tmp_path / "own.yml", clusters={"localhost": {}}).succeeded()
    assert "created" in cluster.kubectl("create", "-n", name, "-f", f"{tmp_path}/pod.json")


def test_the_filters_and_the_baseline_module_as_a_playbook_uses_them(bed, tmp_path):
    documented = [
        task
        for path in sorted(REPO.glob("plugins/filter/[a-z]*.py"))
        for task in yaml.safe_load(re.search(r'EXAMPLES = r"""(.*?)"""', path.read_text(), re.DOTALL)[1])
    ]
    source = {"src": [str(recording.FOLDER / "observe.jsonl")], "namespace": "agentes", "selector": {"app": "ai-agent"}}
    counted = "{'address': '198.51.100.7', 'port': 8000, 'protocol': 'tcp', 'count': 3} in seen.destinations"
    tasks = [
        *documented,
        {"agentcage.fleet.tetragon_baseline": source, "register": "seen"},
        {"assert": {"that": counted}},
    ]
    (tmp_path / "own.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    output = ansible(bed, tmp_path / "own.yml").succeeded().output
    for shown in ("msg: kill", "runtimeClassName: gvisor", "::ffff:192.0.2.0/123", "- dev2"):
        assert shown in output


@pytest.mark.parametrize("playbook", ["site", "collect", "rollback"])
def test_a_run_without_an_inventory_fails(bed, playbook):
    run = ansible(bed, f"{playbook}.yml", "-e", "cage_only=a")
    assert (run.code, "Fix: check" in run.output) == (2, True)


def test_a_rollback_needs_a_cluster_and_no_workstations_vault(bed, tmp_path):
    (tmp_path / "hosts").write_text("[workstations]\nw\n[clusters]\nc cage_kubeconfig=/nonexistent\n")
    limited = ansible(bed, "rollback.yml", "-i", tmp_path / "hosts", "-e", "cage_only=a", "--limit", "w")
    assert (limited.code, "No cluster is in this run" in limited.output) == (2, True)
    (tmp_path / "group_vars").mkdir()
    (tmp_path / "group_vars/workstations.yml").write_text("$ANSIBLE_VAULT;1.1;AES256\n3030\n")
    for playbook in ("rollback.yml", "collect.yml"):
        run = ansible(bed, playbook, "-i", tmp_path / "hosts", "-e", "cage_only=a")
        assert "/nonexistent" in run.summary, run.output
    assert run.output.count("the workstations are left out, as their variables can't be read") == 1
