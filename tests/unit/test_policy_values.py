import datetime

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.suggestions import suggest
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.egress import TRACKS
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.kinds import plain
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.kubernetes import amount
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.team import TEAM
from hypothesis import given
from hypothesis import strategies as st
from kubernetes.utils import parse_quantity

from tests.policies import policy_of, team_of


def nest(path, value):
    """{"a": {"b": [{"c": value}]}} from "a.b.0.c"; an egress entry gets an address to go with."""
    for step in reversed(path.split(".")):
        if step == "0" and path.startswith("egress") and not {"host", "cidr"} & set(value):
            value = {"cidr": "192.0.2.1", **value}
        value = [value] if step == "0" else {step: value}
    return value


@pytest.mark.parametrize(
    ("path", "typed", "meant"),
    [
        ("egress.0.ports", [443, "443", " 80 "], [443, 80]),
        ("egress.0.ports", 443, [443]),
        ("egress.0.ports", "80, 443", [80, 443]),
        ("egress.0.ports", ["8000:8010", "9000 - 9001"], ["8000-8010", "9000-9001"]),
        ("egress.0.cidr", "172.16.10.20", "172.16.10.20/32"),
        ("egress.0.cidr", "172.16.10.0/255.255.255.0", "172.16.10.0/24"),
        ("egress.0.cidr", "2001:DB8:0::1", "2001:db8::1/128"),
        ("egress.0.cidr", "::ffff:192.0.2.0/120", "192.0.2.0/24"),
        ("egress.0.host", " Packages.Example.ORG. ", "packages.example.org"),
        ("egress.0.host", "bücher.example", "xn--bcher-kva.example"),
        ("egress.0.until", datetime.date(2027, 6, 30), "2027-06-30"),
        ("egress.0.until", "2027/6/30", "2027-06-30"),
        ("egress.0.reason", "two\nlines {{ stay }} text\n", "two lines {{ stay }} text"),
        ("workstation.launchers", "false", False),
        ("workstation.launchers", "No", False),
        ("workstation.launchers", None, True),
        ("workstation.agents", "Claude, codex", ["claude", "codex"]),
        ("workstation.projects", None, []),
        ("workstation.projects.0.path", "$HOME/src//año nuevo/", "~/src/año nuevo"),
        ("cluster.gate.observe_for", "90m", "90m"),
        ("cluster.gate.observe_for", "1H 30min", "90m"),
        ("cluster.gate.observe_for", "1.5 hours", "90m"),
        ("cluster.gate.observe_for", "48h", "2d"),
        ("cluster.gate.max_gap", "2.5 %", "2.5%"),
        ("cluster.stage", "Enforce", "enforce"),
        ("cluster.selector", {"tier": 1, "caged": True}, {"tier": "1", "caged": "true"}),
        ("cluster.quota.cpu", 0.5, "500m"),
        ("cluster.quota.memory", "2048MiB", "2Gi"),
        ("cluster.quota.memory", "1.5 GB", "1500M"),
        ("cluster.quota.memory", "8e9", "8G"),
        ("cluster.quota.storage", "1Pi", "1Pi"),
        ("egress", [{"host": "a.example", "selector": None}], [{"host": "a.example", "tracks": list(TRACKS)}]),
    ],
)
def test_values_are_taken_as_people_type_them(path, typed, meant):
    found = plain(team_of(nest(path, typed)))
    for step in path.split("."):
        found = found[0 if step == "0" else step]
    assert found == meant


@pytest.mark.parametrize(
    ("path", "typed", "said"),
    [
        ("egress.0.ports", "", "leave the key out to mean all"),
        ("egress.0.ports", [], "leave the key out to mean all"),
        ("egress.0.ports", None, "leave the key out to mean all"),
        ("egress.0.tracks", None, "leave the key out to mean all"),
        ("egress", [{"namespace": "db", "selector": None}], "leave the key out to mean all"),
        (
            "cluster.gate.expected",
            [{"cidr": "192.0.2.1", "ports": None, "reason": "r"}],
            "leave the key out to mean all",
        ),
        ("egress", [{"namespace": "db", "selector": {}}], "leave the key out to mean all"),
        ("workstation.commands.deny", "helm, kubectl", "write a list"),
        ("workstation.projects", [{"path": "~/a", "mask": ".env, key"}], "write a list"),
        ("cluster.workloads", [{"name": "a", "image": "a", "schedule": "0 0 * * 7"}], "use 0 to 6"),
        ("egress.0.ports", [0], "out of range"),
        ("egress.0.ports", [True], "not a port"),
        ("egress.0.ports", ["https"], "not a port"),
        ("egress.0.ports", ["90-80"], "lower one first"),
        ("egress.0.cidr", "10.1.2.3/8", "write 10.1.2.3 or 10.0.0.0/8"),
        ("egress.0.cidr", "example.org", "a name goes under 'host'"),
        ("egress.0.cidr", "", "empty"),
        ("egress.0.cidr", "0.0.0.0/0", "opens the cage"),
        ("egress.0.cidr", "128.0.0.0/1", "opens the cage"),
        ("egress.0.cidr", "::/0", "opens the cage"),
        ("egress.0.cidr", "::ffff:0:0/96", "opens the cage"),
        ("egress.0.cidr", "169.254.169.254", "metadata"),
        ("egress.0.cidr", "169.254.0.0/16", "metadata"),
        ("egress.0.cidr", "::ffff:169.254.169.254", "metadata"),
        ("egress.0.cidr", "fd00:ec2::254", "metadata"),
        ("egress.0.host", "metadata.google.internal", "metadata"),
        ("egress.0.host", "google.internal", "metadata"),
        ("egress.0.host", "169.254.169.254", "put it under 'cidr'"),
        ("egress.0.host", "0xa9fea9fe", "put it under 'cidr'"),
        ("egress.0.host", "https://example.org/path", "write example.org"),
        ("egress.0.host", "a.*.example.org", "write one name"),
        ("egress.0.host", "*", "not a host name"),
        ("egress.0.host", "org", "one label"),
        ("egress.0.host", "example\u200b.org", "U+200B"),
        ("egress.0.until", "30/06/2027", "year-month-day"),
        ("egress.0.tracks", [], "would apply nowhere"),
        ("egress", [{}], "names no destination"),
        ("egress", [None], "names no destination"),
        ("egress", [{"ports": [443], "host": None}], "names no destination"),
        ("egress", [{"host": "example.org", "service": "a/b"}], "mixes"),
        ("egres", [], "write 'egress'"),
        ("stage", "enforce", "move it under 'cluster'"),
        ("workstation", False, "expected a mapping"),
        ("workstation.launchers", "maybe", "true or false"),
        ("workstation.agents", ["claud"], "write 'claude'"),
        ("workstation.commands.deny", ["git * push"], "wildcard"),
        ("workstation.env", ["GH_TOKEN"], "would let the agent push"),
        ("workstation.local_ports", [80], "1024 to 65535"),
        ("workstation.projects", ["~"], "the whole home"),
        ("workstation.projects", ["src/app"], "relative"),
        ("workstation.projects", [{"mask": [".env"]}], "path: missing"),
        ("workstation.projects", [{"path": "~/a", "ro_maps": ["~/src/../.ssh/keys"]}], "credentials in ~/.ssh"),
        ("workstation.projects", [{"path": "~/a", "ro_maps": [".."]}], "the whole home"),
        ("workstation.projects", [{"path": "~/a", "ro_maps": ["~/.config"]}], "credentials"),
        ("workstation.projects", [{"path": "~/a", "ro_maps": ["/var/run/docker.sock"]}], "socket"),
        ("workstation.projects", [{"path": "~/a", "rw_maps": ["~/.bashrc"]}], "outside the jail"),
        ("workstation.projects", [{"path": "~/a", "lockdown": "yes", "ro_maps": ["/srv"]}], "drops every map"),
        ("cluster.namespace", "kube-system", "the platform's"),
        ("cluster.namespace", "Payments", "lower-case"),
        ("cluster.selector", {}, "every pod"),
        ("cluster.selector", {"version": 1.10}, "in quotes"),
        ("cluster.secret_paths", ["/"], "would kill"),
        ("cluster.secret_paths", ["/work"], "would kill"),
        ("cluster.secret_paths", ["/etc/passwd"], "would kill"),
        ("cluster.secret_paths", ["/work/*.pem"], "wildcard"),
        ("cluster.secret_paths", ["/work/" + "x" * 250], "longer than Tetragon"),
        ("cluster.gate.observe_for", 8, "its unit"),
        ("cluster.gate.waive", [{"check": "window", "reason": "why"}], "until: missing"),
        ("cluster.quota.memory", 512, "with its unit"),
        ("cluster", {"isolation": "kata", "stage": "enforce"}, "can't see inside kata"),
        ("cluster", {"isolation": "kata", "runtime_handler": "runc"}, "not a kata handler"),
        ("cluster.workloads", [{"name": "a", "image": "a", "kind": "cronjob"}], "needs a schedule"),
    ],
)
def test_a_bad_value_gets_one_error_with_team_path_and_fix(path, typed, said):
    (problem,) = policy_of(a=nest(path, typed)).problems
    assert str(problem).startswith(f"team a: cage_team_a.{path.replace('.0', '[0]')}")
    assert said in str(problem)
    assert problem.fix


@pytest.mark.parametrize(
    "team",
    [
        {"workstation": {"env": ["API_KEY=hunter2"]}},
        {"workstation": {"env": ["DB=postgres://app:hunter2@db/app"]}},
        {"egress": [{"cidr": "https://user:hunter2@example.org/"}]},
        {"egress": ["https://user:hunter2@example.org/"]},
        {"cluster": {"workloads": [{"name": "a", "image": "a", "env": {"LLM_TOKEN": "hunter2"}}]}},
    ],
)
def test_a_secret_in_the_policy_is_refused_and_not_repeated(team):
    (problem,) = policy_of(a=team).problems
    assert "hunter2" not in str(problem)


def test_a_user_whose_last_team_is_commented_out_does_not_get_them_all():
    (problem,) = policy_of({"cage_users": [{"name": "dev1", "teams": None}]}, a={"workstation": {}}).problems
    assert (problem.path, problem.what) == ("cage_users[0].teams", "the key has no value")


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        *dict.fromkeys(("ingress", "gpu", "unmask", "max_observe_for", "rx_maps")).items(),
        *{"hots": "host", "gress": "egress", "Stage": "stage", "rw-maps": "rw_maps", "rwmaps": "rw_maps"}.items(),
        *{"memory_limit": "memory", "port": "ports", "enforcing": "enforce"}.items(),
    ],
)
def test_a_hint_is_a_slip_of_the_word_and_never_another_word(typed, hint):
    keys = "egress cpu mask min_observe_for host stage rw_maps memory memory_request ports enforce"
    assert suggest(typed, keys.split()).startswith(f"write '{hint}'" if hint else "use one of")


@pytest.mark.parametrize(
    "quantity", ["8e9", "129e6", "1Pi", "2Ei", "1E", "1E3", "1e-3", "250000u", "1.23456Gi", "+1", "1.5"]
)
def test_a_quantity_is_read_as_kubernetes_reads_it(quantity):
    assert amount(quantity) == parse_quantity(quantity) > 0


LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.dates() | st.text(max_size=12)
WORDS = st.sampled_from(["~/a", "a.example", "10.0.0.0/8", "8h", "443", "kata", "a/b", "/a/", "1Gi", "*", "::", "5%"])
ANYTHING = st.recursive(
    LEAVES | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3) | st.integers(), inner, max_size=2),
    max_leaves=4,
)


def shaped(kind):
    """Mostly the schema's shape, so that deep keys are reached, with anything at any place."""
    if hasattr(kind, "keys"):
        pairs = st.one_of(*(st.tuples(st.just(name), shaped(spec.kind)) for name, spec in kind.keys.items()))
        return st.lists(pairs, max_size=4).map(dict)
    return st.lists(shaped(kind.item), max_size=2) | ANYTHING if hasattr(kind, "item") else WORDS | ANYTHING


@given(shaped(TEAM), shaped(TEAM) | ANYTHING, ANYTHING)
def test_no_input_crashes_and_a_resolved_team_resolves_to_itself(team, overrides, other):
    policy_of(
        dict.fromkeys(
            ("cage_floor", "cage_users", "cage_only", "cage_fleet", "cage_defaults", "cage_cluster_facts"), other
        ),
        a=team,
    )
    policy = policy_of({"cage_overrides_a": overrides}, a=team)
    if not policy.problems:
        assert team_of(plain(policy.teams["a"])) == policy.teams["a"]
