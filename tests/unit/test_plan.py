"""What `plan` makes of a change."""

import random

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._plan import inventories, rules, write_up
from ansible_collections.agentcage.fleet.plugins.module_utils._plan.inventories import ResolvedInventory
from ansible_collections.agentcage.fleet.plugins.module_utils._policy import fleet
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.floor import FLOOR
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.kinds import ListOf, Record
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.team import TEAM

from tests.policies import TODAY

WAIVER = {"check": "replay", "reason": "soon", "until": "2027-02-01"}
KEYED = {"host": "llm.example.org", "allow": ["POST /v1/*"], "credential": {"secret": "llm/key"}}
# Keys inside the entries that one rule compares whole. A new one needs a look at that rule.
COMPARED_WHOLE = {
    "egress": "host cidr service namespace selector ports protocol allow git.fetch git.push credential.secret "
    "credential.header credential.user credential.env tracks reason until",
    "cluster.workloads.volumes": "path secret config_map claim size read_only",
    "cluster.ingress": "namespace selector ports reason",
    "cluster.gate.after": "cluster team",
    "cluster.gate.expected": "cidr ports path reason",
    "cluster.gate.waive": "check reason until",
    "cage_floor.exceptions": "team rule value reason until",
}


def leaves(kind, path=""):
    kind = kind.item if isinstance(kind, ListOf) else kind
    if not isinstance(kind, Record):
        return [path]
    return [leaf for name, key in kind.keys.items() for leaf in leaves(key.kind, f"{path}.{name}".lstrip("."))]


def test_every_key_of_the_schema_has_a_rule():
    whole = {f"{path}.{key}" for path, keys in COMPARED_WHOLE.items() for key in keys.split()}
    lists = {path for path, rule in rules.RULES.items() if isinstance(rule, rules.Named)} | COMPARED_WHOLE.keys()
    assert {*leaves(TEAM), *leaves(FLOOR, "cage_floor")} == (rules.RULES.keys() - lists) | whole
    assert COMPARED_WHOLE.keys() - rules.RULES.keys() == {"egress"}


def inventory(team, hosts=("laptop", "staging"), **variables):
    own = {"cage_users": ["dev"], **({"cage_team_a": {"workstation": {}, "cluster": {}, **team}} if team else {})}
    listed = [fleet.Host(name, ("cluster" if name == "staging" else "workstation",), own | variables) for name in hosts]
    policies = fleet.resolve_all(listed, TODAY)
    assert fleet.errors(listed, policies) == []
    return ResolvedInventory(listed, policies)


def changes(old, new, track=None):
    rows = (row for row in inventories.compare(old, new) if track in (None, row.track))
    return [(own.direction, own.risk, own.after or own.before) for own in (row.difference for row in rows)]


def on_cluster(**section):
    return {"cluster": section}


def on_laptop(**section):
    return {"workstation": section}


def egress(*entries):
    return {"egress": list(entries), "cluster": {"gateway": True}}


@pytest.mark.parametrize(
    ("tighter", "looser", "risk"),
    [
        (
            egress({"cidr": "192.0.2.7", "ports": [443]}),
            egress({"cidr": "192.0.2.0/24", "ports": [443]}),
            "destinations",
        ),
        (egress({"host": "a.example", "ports": [443]}), egress("a.example"), "destinations"),
        (egress({"host": "a.example", "until": "2027-02-01"}), egress("a.example"), "destinations"),
        (egress("a.b.example"), egress("*.b.example"), "destinations"),
        (egress({"namespace": "x", "selector": {"a": "b"}}), egress({"namespace": "x"}), "destinations"),
        (egress({**KEYED, "allow": ["POST /v1/a"]}), egress(KEYED), "destinations"),
        (
            egress({"host": "g.example", "git": {}}),
            egress({"host": "g.example", "git": {"push": "a/b"}}),
            "destinations",
        ),
        (egress({**KEYED, "credential": {"secret": "a/b"}, "tracks": "workstation"}), egress(KEYED), "destinations"),
        (on_laptop(ro_maps=["/opt/a/b"]), on_laptop(ro_maps=["/opt/a"]), "maps"),
        (on_laptop(projects=[{"path": "~/a", "mask": [".env"]}]), on_laptop(projects=["~/a"]), "maps"),
        (on_laptop(projects=[{"path": "~/a", "lockdown": True}]), on_laptop(projects=["~/a"]), "cage"),
        (on_laptop(), on_laptop(env=["DEBUG"]), "variables"),
        (on_laptop(), on_laptop(publish_ports=[5173]), "ingress"),
        (on_laptop(commands={"deny": ["make"]}), on_laptop(), "commands"),
        (on_cluster(), on_cluster(token=True), "tokens"),
        (on_cluster(ingress=[{"namespace": "x", "ports": [80]}]), on_cluster(ingress=["x"]), "ingress"),
        (on_cluster(isolation="kata"), on_cluster(isolation="gvisor"), "cage"),
        (
            on_cluster(gate={"waive": [WAIVER]}),
            on_cluster(gate={"waive": [{**WAIVER, "until": "2099-01-01"}]}),
            "waivers",
        ),
        (on_cluster(), {"learn_until": "2027-02-01"}, "learning"),
        (on_cluster(), on_cluster(gate={"observe_for": "1h"}), "windows"),
        (on_cluster(), on_cluster(gate={"fresh_for": "1d"}), "windows"),
        (on_cluster(stage="enforce"), on_cluster(stage="monitor"), "stage"),
        (on_cluster(), on_cluster(quota={"memory": "1Ti"}), "resources"),
    ],
)
def test_a_change_opens_and_its_reverse_closes(tighter, looser, risk):
    forth, back = changes(inventory(tighter), inventory(looser)), changes(inventory(looser), inventory(tighter))
    assert (forth[0][:2], {one[0] for one in forth}) == (("opens", risk), {"opens"})
    assert (back[0][:2], {one[0] for one in back}) == (("closes", risk), {"closes"})


@pytest.mark.parametrize("seed", range(5))
def test_what_means_the_same_shows_nothing(seed):
    entries = ["a.example", {"cidr": "192.0.2.0/24", "ports": ["80-90", 443]}, KEYED, {"service": "x/y"}]
    same = [
        {"host": "A.example", "reason": "new words"},
        *({"cidr": "192.0.2.0/24", "ports": [ports]} for ports in (443, "80-84", "85-90")),
        {"cidr": "192.0.2.7", "ports": [80]},
        {"service": "x/y"},
    ]
    random.Random(seed).shuffle(same)
    old = inventory({**egress(*entries), **on_laptop(env=["A", "B"], projects=["~/a", "~/b"])})
    new = inventory(
        {**egress(*same), **on_laptop(env=["B", "A"], projects=["~/b", "~/a"])}, cage_defaults={"egress": [KEYED]}
    )
    assert changes(old, new) == []


def test_what_opens_comes_first_with_the_riskiest_on_top():
    old = inventory({"egress": ["old.example"], **on_cluster(stage="enforce")}, cage_floor={"forbid_grants": ["token"]})
    new = inventory({"egress": [{"cidr": "192.0.2.7"}], **on_cluster(token=True, gate={"waive": [WAIVER]})})
    assert [one[:2] for one in changes(old, new)] == [
        *(("opens", risk) for risk in ("destinations", "tokens", "waivers", "stage", "floor")),
        *[("closes", "destinations")] * 2,
    ]


def test_a_new_project_or_team_shows_what_it_is_granted_and_one_more_laptop_doesnt():
    team = {"egress": ["a.example"], **on_laptop(projects=[{"path": "~/a", "rw_maps": ["/opt/data"]}])}
    opened = {one[2] for one in changes(inventory(None), inventory(team), "workstation") if one[0] == "opens"}
    assert opened == {"a.example", "~/a", "/opt/data"}
    more = inventory(team, hosts=("laptop", "staging", "second"))
    assert changes(inventory(team), more) == [("changes", "cage", "the team is rolled out here")]
    assert changes(more, inventory(team)) == [("opens", "cage", "the team is rolled out here")]


def test_a_new_host_shows_its_own_settings_and_a_new_cluster_the_teams_grants():
    team = on_cluster(token=True)
    base = inventory(team, hosts=["laptop"], cage_floor={"forbid_waivers": ["replay"]})
    assert ("opens", "floor", "replay") in changes(base, inventory(team, hosts=["other"]))
    assert ("opens", "tokens", "true") in changes(base, inventory(team), "cluster")


def test_a_proxys_password_is_never_shown():
    old, new = (inventory(on_laptop(), cage_upstream_proxy=f"http://me:secret@{name}.example:3128") for name in "ab")
    assert changes(old, new) == [("opens", "destinations", "b.example:3128 except []")]


def test_the_inventorys_words_stay_text_and_the_comment_fits():
    reason = "`` <img src=x> @everyone [a](b)"
    rows = inventories.compare(
        inventory(on_cluster()), inventory(on_cluster(gate={"waive": [{**WAIVER, "reason": reason}]}))
    )
    assert f"gains ``` {{check: replay, reason: {reason}, until: 2027-02-01}} ``` (" in write_up.markdown(
        rows, "main", []
    )
    long = write_up.markdown(rows * 2000, "main", [])
    assert (len(long) < 65536, long.endswith("The rest is in plan.json.\n")) == (True, True)
