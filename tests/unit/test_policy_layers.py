import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._policy import fleet
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.variables import misspelt

from tests.policies import TODAY, policy_of, team_of, valid


def test_mappings_merge_lists_add_up_and_scalars_are_replaced():
    team = team_of(
        {"egress": ["b.example", "a.example"], "cluster": {"stage": "monitor", "selector": {"role": "agent"}}},
        {
            "cage_defaults": {"egress": ["a.example"], "cluster": {"stage": "observe", "gate": {"quiet_for": "2h"}}},
            "cage_overrides_a": {"egress": ["c.example"], "cluster": {"stage": "enforce", "selector": {"env": "test"}}},
        },
    )
    assert [entry.host for entry in team.egress] == ["a.example", "b.example", "c.example"]
    assert team.cluster.stage == "enforce"
    assert team.cluster.selector == {"role": "agent", "env": "test"}  # without the built-in app: ai-agent
    assert (str(team.cluster.gate.quiet_for), str(team.cluster.gate.observe_for)) == ("2h", "8h")


def test_the_runbooks_defaults():
    team = team_of({"workstation": {"commands": {"deny": ["helm:*"]}}, "cluster": None})
    assert team.workstation.commands.deny == ("rm -rf", "sudo", "chmod 777", "git push --force", "helm")
    assert (team.cluster.namespace, team.cluster.selector) == ("agentes", {"app": "ai-agent"})


def test_defaults_put_no_team_on_a_track():
    assert team_of({"workstation": {}}, {"cage_defaults": {"cluster": {"stage": "observe"}}}).cluster is None


def test_all_errors_come_at_once_each_with_its_layer():
    policy = policy_of(
        {"cage_defaults": {"egres": []}, "cage_overrides_a": {"egress": [{"cidr": "0.0.0.0/0"}]}},
        a={"cluster": {"stage": "kill", "namespace": "one"}, "egress": [{"host": "a.example", "ports": ["x", "y"]}]},
        b={"cluster": {"namespace": "one"}},
    )
    assert [problem.path for problem in policy.problems] == [
        "cage_defaults.egres",
        "cage_team_a.cluster.stage",
        "cage_team_a.egress[0].ports[0]",
        "cage_team_a.egress[0].ports[1]",
        "cage_overrides_a.egress[0].cidr",
        "cage_team_b.cluster.namespace",
    ]


def test_an_unreadable_namespace_causes_no_false_clash():
    assert len(policy_of(a={"cluster": {}}, b={"cluster": {"namespace": "B"}}).problems) == 1


def test_an_entry_closes_after_its_last_day():
    policy = valid(
        a={
            "cluster": {},
            "egress": [{"host": "a.example", "until": "2027-01-14"}, {"host": "b.example", "until": TODAY}],
        }
    )
    assert [entry.host for entry in policy.teams["a"].egress] == ["b.example"]
    assert "a.example ended on 2027-01-14" in policy.notes[0].message


def test_users_and_their_teams():
    teams = {
        "a": {"workstation": {"projects": ["~/x"]}},
        "b": {"workstation": {"projects": ["~/x"]}},
        "c": {"cluster": {}},
    }
    apart = [{"name": "dev1", "teams": "a"}, {"name": "dev2", "teams": ["b", "c"]}]
    assert valid({"cage_users": apart}, **teams).users == {"dev1": ("a",), "dev2": ("b",)}
    assert "team a claims ~/x too" in str(*policy_of({"cage_users": "dev1"}, **teams).problems)
    assert "no such team" in str(*policy_of({"cage_users": [{"name": "dev1", "teams": ["d"]}]}, **teams).problems)


@pytest.mark.parametrize(
    ("only", "selected"), [("a", ["a"]), ("a, b", ["a", "b"]), (["b"], ["b"]), ("", ["a", "b"]), (None, ["a", "b"])]
)
def test_cage_only(only, selected):
    assert (
        list(valid({"cage_only": only}, a={"workstation": {}}, b={"workstation": {}}).selected("workstation"))
        == selected
    )


WAIVER = {"check": "replay", "reason": "why", "until": "2027-02-01"}
BREACHES = [
    ({"min_isolation": "kata"}, {"cluster": {"isolation": "gvisor"}}, "isolation", None),
    ({"min_observe_for": "1d"}, {"cluster": {}}, "observe_for", None),
    ({"min_monitor_for": "2h"}, {"cluster": {}}, "monitor_for", None),
    ({"forbid_grants": "token"}, {"cluster": {"token": "true"}}, "grant", "token"),
    (
        {"forbid_grants": ["rw_maps"]},
        {"workstation": {"projects": [{"path": "~/a", "rw_maps": "/srv"}]}},
        "grant",
        "rw_maps",
    ),
    ({"forbid_waivers": ["replay"]}, {"cluster": {"gate": {"waive": [WAIVER]}}}, "waiver", "replay"),
    ({"forbid_destinations": ["paste.example"]}, {"egress": ["api.paste.example"]}, "destination", "API.paste.example"),
    (
        {"forbid_destinations": ["x.corp.example"]},
        {"workstation": {"private_hosts": "corp.example"}},
        "destination",
        "corp.example",
    ),
    ({"forbid_destinations": ["10.1.0.0/16"]}, {"egress": [{"cidr": "10.0.0.0/8"}]}, "destination", "10.0.0.0/8"),
    ({}, {"egress": [{"cidr": "169.254.169.254"}]}, "destination", "169.254.169.254"),
    ({}, {"workstation": {"env": ["GITHUB_TOKEN"]}}, "grant", "push_credentials"),
]


@pytest.mark.parametrize(("floor", "team", "rule", "value"), BREACHES)
def test_only_a_current_exception_for_that_team_lifts_the_floor(floor, team, rule, value):
    def problems(**changes):
        exception = {"team": "a", "rule": rule, "value": value, "reason": "why", "until": TODAY, **changes}
        return " ".join(map(str, policy_of({"cage_floor": {**floor, "exceptions": [exception]}}, a=team).problems))

    assert problems() == ""
    assert f"rule: {rule}" in problems(team="b")
    assert "exception ended on 2027-01-14" in problems(until="2027-01-14")
    assert "reason: missing" in problems(reason=None)


def test_an_exception_for_one_destination_opens_no_other():
    exception = {"team": "a", "rule": "destination", "value": "0.0.0.0/0", "reason": "why", "until": TODAY}
    assert policy_of({"cage_floor": {"exceptions": [exception]}}, a={"egress": [{"cidr": "169.254.169.254"}]}).problems


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("cage_flor", "cage_floor"),
        ("cage_teams_a", "cage_team_a"),
        ("cage_overides_a", "cage_overrides_a"),
        ("cage_kube_context", "cage_context"),
        ("cage_a_overrides", "cage_overrides_a"),
        ("cage_kubeconfig_dir", None),
        ("cage_owner_team", None),
        ("cage_user", "cage_users"),
        ("cage_registry", None),
        ("cage_team_a", None),
    ],
)
def test_near_misses_of_variable_names(name, meant):
    found = [problem.fix.split()[-1] for problem in misspelt([name, "cage_kubeconfig"], ["cluster"])]
    assert found == ([meant] if meant else [])


def test_a_fault_is_told_once_with_its_hosts_and_dangling_names_are_caught():
    variables = {"cage_team_payments": {"oops": 1}, "cage_overrides_paymnts": {}, "cage_only": "payment,payments"}
    hosts = [fleet.Host(f"h{number}", ("workstation",), variables) for number in range(5)]
    errors = fleet.errors(hosts, fleet.resolve_all(hosts, TODAY))
    assert len(errors) == 3
    assert all(error.endswith("(on h0, h1, h2 and 2 more)") for error in errors)
    assert all("write 'payments'" in error for error in errors[1:])


def test_a_fault_of_the_merged_policy_names_the_layer_that_set_the_key():
    variables = {
        "cage_overrides_a": {"cluster": {"stage": "enforce", "token": True}},
        "cage_floor": {"forbid_grants": "token"},
    }
    paths = [problem.path for problem in policy_of(variables, a={"cluster": {"isolation": "kata"}}).problems]
    assert paths == ["cage_overrides_a.cluster.stage", "cage_overrides_a.cluster.token"]
    assert (
        len(policy_of({"cage_floor": {"min_isolation": "kata"}}, a={"cluster": {"isolation": "katta"}}).problems) == 1
    )


def test_null_in_a_later_layer_changes_nothing():
    team = team_of(
        {"workstation": None, "egress": [{"cidr": "192.0.2.1", "protocol": None}]},
        {"cage_overrides_a": {"cluster": None}},
    )
    assert (bool(team.workstation), team.cluster, team.egress[0].ports) == (True, None, ())


def test_the_floor_covers_the_hosts_that_agents_bring():
    floor = {"cage_floor": {"forbid_destinations": "chatgpt.com"}}
    assert "cage_team_a.workstation.agents: chatgpt.com reaches" in str(
        *policy_of(floor, a={"workstation": {}}).problems
    )
    assert not policy_of(floor, a={"workstation": {"agents": "claude"}}).problems


def test_hosts_that_end_up_without_a_cage_are_named():
    hosts = [fleet.Host("idle", ("workstation",), {}), fleet.Host("stray", (), {"cage_team_a": {"workstation": {}}})]
    said = " ".join(map(str, fleet.notes(hosts, fleet.resolve_all(hosts, TODAY))))
    for words in (
        "nothing is caged on stray",
        "no team has a workstation policy for idle",
        "a: the team's workstation policy goes to no host",
    ):
        assert words in said
