"""A later release adds keys. Here that is really done, to a copy of the source."""

import copy
import importlib
import json
import shutil
import sys

import pytest

from tests.bed.cache import REPO
from tests.policies import TODAY, policy_of, valid
from tests.releases import LAUNCHER_POLICIES, RELEASES, RESULTS, release_of

TRACKS = ("workstation", "cluster")
IMPORTS = """
from dataclasses import dataclass
from .kinds import ListOf, Record, Section, key
from .values import BOOLEAN, DURATION, TEXT

@dataclass(frozen=True)
class Added(Section):
    on: bool = key(BOOLEAN, "New.", True)
    name: str | None = key(TEXT, "New.")
"""
# Each kind of key: its declaration, its default written out, and another value.
KEYS = {
    "flag": ('key(BOOLEAN, "New.", True)', True, False),
    "optional": ('key(TEXT, "New.")', None, "x"),
    "wait": ('key(DURATION, "New.", "1h")', "60m", "2h"),
    "listed": ('key(ListOf(TEXT), "New.", ["a"])', ["a"], []),
    "based": ('key(ListOf(TEXT), "New.", base=["a"])', ["a"], ["b"]),
    "section": ('key(Record(Added), "New.")', {"on": True}, {"on": False}),
    "opted": ('key(Record(Added), "New.", optional_section=True)', None, {}),
    "records": ('key(ListOf(Record(Added)), "New.")', [], [{}]),
}
# Each record that gets them: its file, its place in a team, and the tracks that it bears on.
RECORDS = {
    "Team": ("team", (), TRACKS),
    "Destination": ("egress", ("egress", 0), TRACKS),
    "Workstation": ("workstation", ("workstation",), ("workstation",)),
    "Project": ("workstation", ("workstation", "projects", 0), ("workstation",)),
    "Cluster": ("cluster", ("cluster",), ("cluster",)),
}


class Later:
    def __init__(self, folder, name):
        self.folder, self.name = folder / name, name
        shutil.copytree(REPO / "plugins/module_utils", self.folder, ignore=shutil.ignore_patterns("__pycache__"))

    def add(self, file, *, after, text):
        source = (self.folder / file).read_text()
        assert source.count(after) == 1, after
        (self.folder / file).write_text(source.replace(after, after + text))

    def add_policy_keys(self, imports):
        for file in {file for file, _, _ in RECORDS.values()}:
            self.add(f"_policy/{file}.py", after="from __future__ import annotations\n", text=imports)
        declarations = "".join(f"    {name}: object = {key}\n" for name, (key, _, _) in KEYS.items())
        for record, (file, _, _) in RECORDS.items():
            self.add(f"_policy/{file}.py", after=f"class {record}(Section):\n", text=declarations)
        return self

    def module(self, name):
        return importlib.import_module(f"{self.name}.{name}")

    def resolve(self, variables):
        policy = self.module("_policy.resolve").resolve(variables, TRACKS, TODAY)
        assert policy.problems == []
        return policy


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    sys.path.append(str(folder))
    yield folder
    sys.path.remove(str(folder))


@pytest.fixture(scope="module")
def later(folder):
    later = Later(folder, "later_release").add_policy_keys(IMPORTS)
    later.add("_jail/teams.py", after="    lockdown: bool\n", text="    added_maps: list[str]\n")
    later.add("_jail/teams.py", after="    vanished: bool\n", text="    added_ports: list[int]\n")
    later.add("_jail/teams.py", after="_ENTRY_DEFAULTS: dict[str, object] = {", text='"added_maps": [], ')
    later.add("_jail/teams.py", after="_SPEC_DEFAULTS: dict[str, object] = {", text='"added_ports": [80], ')
    importlib.invalidate_caches()
    return later


def fingerprints(policy):
    return {team: {track: policy.fingerprint(team, track) for track in TRACKS} for team in policy.teams}


def with_key(record, name, value):
    variables = copy.deepcopy(RELEASES[0].every_key[0])
    place = variables["cage_team_full"]
    for step in RECORDS[record][1]:
        place = place[step]
    place[name] = value
    return variables


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.folder.name)
def test_released_fingerprints_hold_today_and_after_keys_are_added(release, later):
    variables, released = release.every_key
    assert fingerprints(valid(variables)) == fingerprints(later.resolve(variables)) == released


def test_stored_results_still_count_after_keys_are_added(later):
    for path in RESULTS:
        result, policy = json.loads(path.read_text()), later.resolve(release_of(path).variables)
        assert {team: record["probe"]["policy"] for team, record in result["teams"].items()} == {
            team: policy.fingerprint(team, result["track"]) for team in policy.on_track(result["track"])
        }


@pytest.mark.parametrize("name", KEYS)
@pytest.mark.parametrize("record", RECORDS)
def test_a_new_key_counts_only_when_it_is_not_at_its_default(later, record, name):
    released = RELEASES[0].every_key[1]["full"]

    def voided(value):
        policy = later.resolve(with_key(record, name, value))
        return tuple(track for track in TRACKS if policy.fingerprint("full", track) != released[track])

    _, default, other = KEYS[name]
    assert (voided(default), voided(other)) == ((), RECORDS[record][2])


def test_a_key_that_is_added_to_a_new_section_in_its_turn_voids_nothing(folder, later):
    latest = Later(folder, "latest_release").add_policy_keys(IMPORTS + '    more: bool = key(BOOLEAN, "New.", True)\n')
    importlib.invalidate_caches()
    for record in RECORDS:
        variables = with_key(record, "records", [{"on": False}])
        before = fingerprints(later.resolve(variables))
        assert fingerprints(latest.resolve(variables)) == before
        assert fingerprints(latest.resolve(with_key(record, "records", [{"on": False, "more": False}]))) != before


def assert_filled(later, teams):
    module = later.module("_jail.teams")
    entries = teams["payments"]["projects"]
    assert (teams["payments"].keys(), teams["payments"]["added_ports"]) == (module.Spec.__annotations__.keys(), [80])
    assert [(entry.keys(), entry["added_maps"]) for entry in entries] == [(module.Entry.__annotations__.keys(), [])] * 2
    assert entries[0]["added_maps"] is not entries[1]["added_maps"]


@pytest.mark.parametrize("role", ["jail_policy", "agent_bootstrap", "jail_launchers"])
def test_a_team_that_a_run_leaves_out_gets_the_defaults_and_is_no_change(later, role):
    ledger = later.module("_workstation_host.ledger").Ledger(role, str(RELEASES[0].ledgers))
    request = {"fleet": "default", "selected": {}, "in_inventory": ["audit", "payments"], "remove": []}
    teams = later.module("_jail.teams").effective(ledger.teams, request)
    assert_filled(later, teams)
    assert teams == ledger.teams


def test_a_new_launcher_fills_in_an_old_policy_and_keeps_what_a_new_one_says(later):
    read = later.module("_jail.launcher_policy").LauncherPolicy.from_text
    policy = read(LAUNCHER_POLICIES[0].read_text(), "it")
    assert_filled(later, policy.teams)
    policy.teams["payments"]["added_ports"] = []
    assert read(policy.to_text(), "it").teams["payments"]["added_ports"] == []


def test_a_new_grant_takes_three_files_to_reach_the_writer_the_launcher_and_verify(folder, tmp_path):
    later = Later(folder, "granting_release")
    declaration = '    served: tuple[int, ...] = key(ListOf(Scalar("port", _local_port)), "New.")\n'
    later.add("_policy/workstation.py", after="class Workstation(Section):\n", text=declaration)
    later.add("_jail/teams.py", after="    vanished: bool\n", text="    served: list[int]\n")
    later.add("_jail/teams.py", after="_SPEC_DEFAULTS: dict[str, object] = {", text='"served": [], ')
    later.add("_jail/keys.py", after='"--publish-port", "egress"', text=', granted_by="served"')
    importlib.invalidate_caches()
    (tmp_path / "app").mkdir()
    team = {"workstation": {"projects": ["~/app"], "served": [3000]}}
    policy = later.resolve({"cage_users": "dev", "cage_team_a": team})
    teams = later.module("_workstation_plan.specs").request(policy)["selected"]
    projects, app = later.module("_jail.projects").Projects(str(tmp_path), teams), str(tmp_path / "app")
    grants = projects.grants(app, teams["a"], teams["a"]["projects"][0])

    assert later.module("_jail.content").project({}, grants, [])["publish_ports"] == [3000]
    flags = later.module("_jail.flags").command_line(later.module("_jail.grants").as_lists(grants), [])
    assert flags[flags.index("--publish-port") + 1] == "3000"
    opened = later.module("_jail.openings").in_project("publish_ports = [3000, 4000]", projects, app, grants)
    assert list(opened) == [("egress", "publish_ports has 4000")]
    wider = later.module("_workstation_host.proof.configs").launchers(teams["a"] | {"served": [4000]}, teams["a"])
    assert list(wider) == [("egress", "served has 4000")]


@pytest.mark.parametrize(
    ("listed", "reasons", "is_whole"),
    [
        (["a", "b"], {"a": "no reason was given", "b": "no reason was given"}, True),
        ("a", {"a": "no reason was given"}, True),
        ({"a": None, "b": 4711}, {"a": "no reason was given", "b": "4711"}, True),
        ({"a": "a leak", "no name!": "why"}, {"a": "a leak"}, False),
    ],
)
def test_a_quarantine_that_was_listed_in_haste_holds(listed, reasons, is_whole):
    policy = policy_of({"cage_quarantined": listed})
    assert (policy.quarantined, policy.has_whole_quarantine_list) == (reasons, is_whole)
