"""What the renderer makes loads, and what `limits` refuses doesn't."""

from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon import limits

from tests import random_teams


def load(tetragon, policy):
    metadata = policy["metadata"]
    tetragon.cluster.kubectl("create", "-f", "-", send=policy)
    found = tetragon.wait()["{namespace}/{name}".format(**metadata)]
    tetragon.cluster.kubectl("delete", "tracingpoliciesnamespaced", "-n", metadata["namespace"], metadata["name"])
    print(metadata["name"], len(policy["spec"]["kprobes"]), found.get("kernel_memory_bytes"), found.get("error", ""))
    return {name: found.get(name) for name in ("name", "state", "error")}


def test_twenty_random_policies_load(tetragon, record):
    tetragon.cluster.kubectl("create", "namespace", random_teams.NAMESPACE)
    rows = [{"seed": seed, **load(tetragon, random_teams.policy(seed))} for seed in random_teams.SEEDS]
    assert [row for row in rows if row["state"] != "TP_STATE_ENABLED"] == []
    record("loads", rows)


def with_conditions(count, kind, operator, value):
    """One entry of a hook, with this many conditions of one kind over its selectors."""
    condition = {"index": 0, "operator": operator, "values": [value]}
    selectors = [{"matchArgs": [condition] * min(3, count - start)} for start in range(0, count, 3)]
    call = "security_file_open" if kind == "file" else "tcp_connect"
    hook = {"call": call, "syscall": False, "args": [{"index": 0, "type": kind}], "selectors": selectors}
    return {
        "apiVersion": "cilium.io/v1alpha1",
        "kind": "TracingPolicyNamespaced",
        "metadata": {"name": f"{operator.lower()}-{count}", "namespace": "default"},
        "spec": {"options": [{"name": "disable-kprobe-multi", "value": "true"}], "kprobes": [hook]},
    }


def test_each_table_holds_what_limits_says_and_no_more(tetragon, record):
    tables = [("sock", "DPort", "80"), ("sock", "DAddr", "192.0.2.1"), ("sock", "SAddr", "2001:db8::1")]
    tables += [("file", operator, "/some/file") for operator in ("Prefix", "Postfix", "Equal")]
    policies = [with_conditions(limits.MOST_TABLES + more, *table) for table in tables for more in (0, 1)]
    rows = [{"policy": policy, **load(tetragon, policy)} for policy in policies]
    assert [row["state"] for row in rows] == ["TP_STATE_ENABLED", "TP_STATE_LOAD_ERROR"] * len(tables)
    assert [any(limits.load_errors(policy)) for policy in policies] == [False, True] * len(tables)
    record("tables", rows)
