"""Today's code opens whole whatever a release stored."""

import dataclasses
import datetime
import importlib
import itertools
import json
import re
import subprocess
import sys

import jsonschema
import pytest
from ansible_collections.agentcage.fleet.plugins import module_utils
from ansible_collections.agentcage.fleet.plugins.module_utils._base import quarantine
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError, NewerFormat
from ansible_collections.agentcage.fleet.plugins.module_utils._base.quarantine import QuarantineLog
from ansible_collections.agentcage.fleet.plugins.module_utils._base.stored import StoredFormat
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.gate import store
from ansible_collections.agentcage.fleet.plugins.module_utils._controls.records import Findings
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway import keys, log
from ansible_collections.agentcage.fleet.plugins.module_utils._jail import launcher_policy, places
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.launch import store as user_store
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.launcher_policy import LauncherPolicy
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.proxy import record, upstream
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.teams import Entry, Spec
from ansible_collections.agentcage.fleet.plugins.module_utils._kube.defaults import same_spec
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests.objects import Owner, name_of
from ansible_collections.agentcage.fleet.plugins.module_utils._record import outbox, outbox_files
from ansible_collections.agentcage.fleet.plugins.module_utils._report import fleet, name_files, output, results
from ansible_collections.agentcage.fleet.plugins.module_utils._tetragon.verdict import matching, outcome
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host import ledger
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host.ledger import Ledger
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_plan import specs
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_plan.launcher_program import LauncherProgram

from tests.bed.cache import REPO
from tests.policies import valid
from tests.releases import LAUNCHER_POLICIES, LEDGERS, MOMENTS, REPORTS, RESULTS, release_of, short

PARTS = ("state", "evidence", "probes")
RECORD = REPO / "tests/stored/project-record-1.json"


def lost(before, after, path=""):
    """Where `after` lacks or has changed something of `before`. It may have more keys."""
    if isinstance(before, dict) and isinstance(after, dict):
        gone = [f"{path}/{key}" for key in before if key not in after]
        return gone + [at for key in before if key in after for at in lost(before[key], after[key], f"{path}/{key}")]
    if isinstance(before, list) and isinstance(after, (list, tuple)) and len(before) == len(after):
        return [at for index, item in enumerate(before) for at in lost(item, after[index], f"{path}/{index}")]
    return [] if before == after else [path]


def content(path):
    return {key: value for key, value in json.loads(path.read_text()).items() if key != "format"}


class Moment:
    """The API server of one recorded moment, as far as a Store uses it."""

    def __init__(self, path):
        self.objects = {name_of(item): item for item in map(json.loads, path.read_text().splitlines())}
        for item in self.objects.values():
            item["metadata"]["resourceVersion"] = "1"

    def find(self, path):
        return self.objects.get(path.rpartition("/")[2])

    def request(self, method, path, item):
        self.objects[name_of(item)] = item
        return item

    def store(self, part):
        open_store = {"state": store.states, "evidence": store.evidence, "probes": store.probes}[part]
        return open_store(self, "default", check_mode=False)

    def data(self, part):
        return self.store(part).get("payments").live["data"]


def test_losses_are_noticed():
    assert lost({"a": [{"b": 1, "c": 2}], "d": [1]}, {"a": [{"b": 0, "e": 3}], "d": []}) == ["/a/0/c", "/a/0/b", "/d"]


@pytest.mark.parametrize("part", PARTS)
@pytest.mark.parametrize("path", MOMENTS, ids=short)
def test_a_config_map_is_found_opened_and_saved_with_nothing_lost(path, part):
    moment = Moment(path)
    kept, before = moment.store(part), json.loads(moment.data(part)["json"])
    value = kept.get("payments").read()
    kept.save(kept.get("payments"), value)
    assert lost(before, json.loads(moment.data(part)["json"])) == []
    assert moment.data(part)["format"] == str(kept.part.format.version)
    assert kept.get("payments").read().to_data() == value.to_data()


def calls():
    addresses = ("127.0.0.1", "192.0.2.10", "192.0.2.32", "198.51.100.7", "203.0.113.1", "10.42.0.9", "10.96.0.10")
    for address, port in itertools.product((*addresses, "2001:db8:10::5"), (53, 80, 123, 443, 8000, 8011)):
        family = "AF_INET6" if ":" in address else "AF_INET"
        yield "tcp_connect", [{"sock_arg": {"family": family, "daddr": address, "dport": port}}]
        for protocol in ("IPPROTO_TCP", "IPPROTO_UDP"):
            target = {"sockaddr_arg": {"family": family, "addr": address, "port": port}}
            yield "security_socket_connect", [{"sock_arg": {"family": family, "protocol": protocol}}, target]
    for path in ("/work/.ssh/id", "/work/app.py", "/etc/llm/key", "/run/secrets/kubernetes.io/serviceaccount/token"):
        yield "security_file_open", [{"file_arg": {"path": path}}]


def behaviour(policy):
    """What its selectors mean. The stand-in sensor took policies of 0.2.0 that overfill a real one's tables."""
    process = {"pod": {"namespace": "payments", "pod_labels": {"app": "ai-agent"}}}
    made = [{"process": process, "function_name": hook, "args": arguments} for hook, arguments in calls()]
    return [(any(matching(policy, call)), outcome(policy, call)) for call in made]


@pytest.mark.parametrize("path", MOMENTS, ids=short)
def test_a_stored_state_gives_policies_that_do_the_same_and_keep_their_names_unless_they_differ(path):
    moment = Moment(path)
    state = moment.store("state").get("payments").read()
    assert (state.stage, bool(state.monitored), state.hold) == {
        "observe": ("observe", False, False),
        "monitor": ("monitor", True, False),
        "enforce": ("enforce", False, False),
        "edit-pending": ("enforce", True, False),
        "rolled-back": ("observe", False, True),
    }[path.stem]
    loaded = [item for name, item in moment.objects.items() if re.match("agentcage-(monitor|enforce)-", name)]
    wanted = state.policies(Owner("default", "payments"))
    for old, new in zip(sorted(loaded, key=name_of), sorted(wanted, key=name_of), strict=True):
        assert behaviour(new) == behaviour(old)
        assert {posts for posts, _ in behaviour(old)} == {True, False}
        assert (name_of(new) == name_of(old)) == same_spec(new, old)


@pytest.mark.parametrize("path", MOMENTS, ids=short)
def test_the_canaries_result_in_a_cluster_is_still_for_its_policy(path):
    findings = Moment(path).store("probes").get("payments").read()
    assert findings.policy == valid(release_of(path).variables).fingerprint("payments", "cluster")


def assert_as_rolled_out_today(teams, path):
    """A key that Spec or Entry has gained needs its default in _jail/teams.py."""
    today = specs.request(valid(release_of(path).variables))["selected"]
    for name, spec in teams.items():
        assert spec.keys() == Spec.__annotations__.keys()
        assert all(entry.keys() == Entry.__annotations__.keys() for entry in spec["projects"])
        assert {**spec, "hosts": None} == {**today[name], "hosts": None}  # an agent's own hosts change with time


@pytest.mark.parametrize("path", LEDGERS, ids=short)
def test_a_ledger_is_opened_and_saved_with_nothing_lost(path, tmp_path):
    copy = tmp_path / path.name
    copy.write_text(path.read_text())
    opened = Ledger(path.stem, str(tmp_path))
    opened.save()
    assert lost(content(path), content(copy)) == []
    assert_as_rolled_out_today(opened.teams, path)


@pytest.mark.parametrize("path", [path for path in LEDGERS if path.stem == "jail_verify"], ids=short)
def test_the_canaries_result_on_a_host_is_still_for_its_policy(path):
    policy, kept = valid(release_of(path).variables), Ledger(path.stem, str(path.parent)).facts["default"]
    assert {team: Findings.from_data(data).policy for team, data in kept.items()} == {
        team: policy.fingerprint(team, "workstation") for team in ("audit", "payments")
    }


@pytest.mark.parametrize("path", LAUNCHER_POLICIES, ids=short)
def test_a_launcher_policy_is_opened_and_saved_with_nothing_lost(path):
    opened = LauncherPolicy.from_text(path.read_text(), "it")
    assert lost(content(path), json.loads(opened.to_text())) == []
    assert LauncherPolicy.from_text(opened.to_text(), "it") == opened
    assert_as_rolled_out_today(opened.teams, path)


def test_a_projects_record_is_opened_and_saved_with_nothing_lost(tmp_path):
    kept, root = user_store.UserStore(str(tmp_path)), content(RECORD)["root"]
    user_store.put(f"{kept.of_project(root)}/record.json", RECORD.read_bytes())
    kept.save(kept.record(root))
    assert json.loads(user_store.get(f"{kept.of_project(root)}/record.json")) == json.loads(RECORD.read_text())


def test_the_launchers_copy_needs_no_other_module_and_replaces_no_file_of_a_release(tmp_path):
    sources = {file.path: file.text for file in LauncherProgram().source_files()}
    assert not sources.keys() & {file for path in LEDGERS for file in content(path)["files"]}
    for path, text in sources.items():
        copy = tmp_path / path.removeprefix(f"{places.HOME}/")
        copy.parent.mkdir(exist_ok=True, parents=True)
        copy.write_text(text)
    modules = [".".join(path.relative_to(tmp_path).with_suffix("").parts) for path in tmp_path.rglob("*.py")]
    (package,), text = tmp_path.iterdir(), LAUNCHER_POLICIES[0].read_text()
    script = ["import sys", f"sys.path.insert(0, {str(tmp_path)!r})", *(f"import {module}" for module in modules)]
    script += [f"print(*{package.name}._jail.launcher.LauncherPolicy.from_text({text!r}, 'it').teams)"]
    printed = subprocess.check_output([sys.executable, "-ISB"], input="\n".join(script), cwd=tmp_path, text=True)
    assert printed == "audit payments\n"


@pytest.mark.parametrize("path", RESULTS, ids=short)
def test_a_result_file_is_opened_and_saved_with_nothing_lost(path):
    opened = results.parse(path.read_bytes(), "it")
    assert lost(content(path), json.loads(opened.to_bytes())) == []
    assert results.file_name(opened) == path.name


@pytest.mark.parametrize("path", REPORTS, ids=short)
def test_a_report_fits_the_schema_and_its_results_give_it_again(path):
    old = fleet.FORMAT.open(json.loads(path.read_text()), "it")
    jsonschema.validate(old, json.loads((REPO / "docs/schemas/report.schema.json").read_text()))
    policy, now = valid(release_of(path).variables), datetime.datetime.fromisoformat(old["generated"]).timestamp()
    members = [fleet.Member(host["name"], host["track"], policy) for host in old["hosts"]]
    new = fleet.build(members, results.load([str(path.parent / "results")]), now, old["stale_after_seconds"])
    new = json.loads(output.render(new)["report.json"])
    assert (old.keys() <= new.keys(), old["counts"]["unknown"]) == (True, 0)
    assert lost({key: old[key] for key in ("counts", "teams", "hosts", "only", "fleets")}, new) == []


def certificates_again(path):
    secret = {"data": {"generations": keys.encoded(path.read_bytes())}}
    return {"all": list(map(dataclasses.asdict, keys.generations_in(secret, "it")))}


def proxy_again(path):
    opened = upstream.from_text(path.read_bytes(), "it")
    return json.loads(upstream.to_text(opened.for_tunnels, opened.exceptions))


def host_names_again(path):
    opened = name_files._read(str(path))
    return {**vars(opened), "teams": {team: tally.to_data() for team, tally in opened.teams.items()}}


SMALL_FORMATS = {
    module: (REPO / f"tests/stored/{name}-1.json", again)
    for module, name, again in (
        (log, "gateway-names", lambda path: log.GatewayRecord.from_data(content(path)).to_data()),
        (keys, "gateway-certificates", certificates_again),
        (record, "developer-names", lambda path: record.read(str(path)).to_data()),
        (upstream, "company-proxy", proxy_again),
        (outbox, "outbox", lambda path: outbox_files.read(str(path)).to_data()),
        (quarantine, "quarantine", lambda path: json.loads(QuarantineLog.from_text(path.read_text(), "it").to_text())),
        (name_files, "host-names", host_names_again),
    )
}


@pytest.mark.parametrize(("path", "again"), SMALL_FORMATS.values(), ids=lambda value: getattr(value, "stem", ""))
def test_each_small_format_is_opened_and_saved_with_nothing_lost(path, again):
    assert lost(content(path), again(path)) == []


def versions_in_fixtures():
    """Each format, by identity, with the versions that some fixture has."""
    moments = list(map(Moment, MOMENTS))
    found = {id(moments[0].store(p).part.format): {int(m.data(p)["format"]) for m in moments} for p in PARTS}
    files = {
        ledger: LEDGERS,
        launcher_policy: LAUNCHER_POLICIES,
        results: RESULTS,
        fleet: REPORTS,
        user_store: [RECORD],
        **{module: [path] for module, (path, _) in SMALL_FORMATS.items()},
    }
    for module, paths in files.items():
        found[id(module.FORMAT)] = {json.loads(path.read_text()).get("format", 1) for path in paths}
    return found


def test_each_version_of_each_format_has_a_fixture_or_is_reached_from_one_by_a_migration():
    """A migration runs on the fixtures of the version before it, so only the latest version may lack its own."""
    root, known, formats = REPO / "plugins/module_utils", versions_in_fixtures(), {}
    for path in (path for path in root.rglob("*.py") if "StoredFormat(" in path.read_text()):
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        values = vars(importlib.import_module(f"{module_utils.__name__}.{name}"))
        formats |= {f"{name}.{key}": value for key, value in values.items() if isinstance(value, StoredFormat)}
    assert {id(form) for form in formats.values()} == known.keys()
    for name, form in formats.items():
        assert {1, *range(1, form.version)} <= known[id(form)] <= set(range(1, form.version + 1)), name


def test_migrations_run_in_order_from_the_stored_version():
    form = StoredFormat(
        (lambda data: {**data, "ran": data["ran"] + "a"}, lambda data: {**data, "ran": data["ran"] + "b"})
    )
    assert [form.open({"format": version, "ran": ""}, "it") for version in (1, 2, 3)] == [
        {"format": 3, "ran": ran} for ran in ("ab", "b", "")
    ]


READERS = {
    "ledger": (LEDGERS[0], lambda path: Ledger(path.stem, str(path.parent))),
    "launcher": (LAUNCHER_POLICIES[0], lambda path: LauncherPolicy.from_text(path.read_text(), str(path))),
    "result": (RESULTS[0], lambda path: results.parse(path.read_bytes(), str(path))),
}


@pytest.mark.parametrize("version", [99, 0, "1", 1.5, True, None])
@pytest.mark.parametrize("name", READERS)
def test_a_newer_version_is_told_from_damage(name, version, tmp_path):
    (source, read), path = READERS[name], tmp_path / "file.json"
    path.write_text(json.dumps({**content(source), "format": version}))
    with pytest.raises(CageError, match=r"file\.json") as caught:
        read(path)
    assert isinstance(caught.value, NewerFormat) == (version == 99)


def test_the_manual_gives_each_formats_version():
    rows = re.findall(r"\| (\d+) \| `([\w/]+)\.py` \|", (REPO / "docs/formats.md").read_text())
    modules = {path: importlib.import_module(f"{module_utils.__name__}.{path.replace('/', '.')}") for _, path in rows}
    own = {path: getattr(module, "FORMAT", None) or module.FINDINGS_FORMAT for path, module in modules.items()}
    assert [(str(form.version), path) for path, form in own.items()] == rows
    assert len(rows) == len(versions_in_fixtures())
