"""Our share of files that others write too."""

import base64
import fnmatch
import json
import tomllib
from functools import partial

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._jail import content as jail_content
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.agents import AGENTS
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.grants import no_grants
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.policy_file import restrictions
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host.ledger import Ledger
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host.managed import Target, apply
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host.survey import load
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_plan import (
    claims,
    permissions,
    plan,
)
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_plan.plan import File
from hypothesis import given
from hypothesis import strategies as st

HOME = partial(jail_content.home, trusted=["/p"], agents=[AGENTS["claude"]], folder="/home/dev")
RULES = permissions.CommandRules.merge(
    [{"allow": ["npm", "git status"], "ask": ["git push", "rm"], "deny": ["rm -rf"]}]
)


@pytest.fixture
def disk(tmp_path):
    """Plans and applies as a run does, on a file and a ledger in a scratch folder."""

    class Disk:
        path = tmp_path / "etc" / "file"

        def ledger(self):
            return Ledger("test", str(tmp_path / "ledger"))

        def found(self):
            return load(self.ledger(), [Target(str(self.path))])[str(self.path)]

        def run(self, edit):
            if edit:
                assert apply(self.ledger(), {}, [edit.operation])["failures"] == {}
            return edit

        def put(self, impose, form="toml"):
            return self.run(plan.put(File(str(self.path), format=form, impose=impose), self.found()))

        def release(self):
            return self.run(plan.release(str(self.path), self.found()))

        def seed(self, content):
            self.path.parent.mkdir(exist_ok=True)
            self.path.write_bytes(content)

        def backups(self):
            return sorted(path.read_bytes() for path in tmp_path.glob("ledger/backups/*"))

    return Disk()


THEIRS = """# my notes
ssh = true
ro_maps = ["~/notes", "~/.ssh:/keys"]
status_bar_style = "dark"
env_pass = ["KEY=hunter2", "GH_TOKEN"]

[commands.claude]
network = true

[commands.other]
network = true
"""


@pytest.mark.parametrize(
    "saved",
    [
        THEIRS.encode(),
        THEIRS.replace("\n", "\r\n").encode(),
        THEIRS.encode("utf-8-sig"),
        THEIRS.encode("utf-16"),
        THEIRS.strip().encode(),
    ],
    ids=["plain", "crlf", "bom", "utf-16", "no-final-newline"],
)
def test_a_users_file_is_closed_kept_and_given_back(disk, saved):
    disk.seed(saved)
    edit = disk.put(HOME)
    data = tomllib.loads(disk.path.read_text())
    assert (data["ssh"], data["network"], data["status_bar_style"]) == (False, False, "dark")
    assert (data["env_pass"], data["ro_maps"]) == (["KEY=hunter2"], ["~/notes"])
    assert data["commands"] == {"claude": {"network": False}, "other": {"network": False}}
    assert "# my notes" in disk.path.read_text()
    assert set(edit.displaced) == {"ssh", "env_pass", "commands.claude.network", "commands.other.network", "ro_maps"}
    assert "hunter2" not in json.dumps(edit.diff)
    assert disk.put(HOME) is None
    assert "hunter2" not in json.dumps(disk.release().diff)
    assert disk.path.read_bytes() == saved


def test_later_edits_survive_removal_and_no_backup_is_overwritten(disk):
    disk.seed(b"ssh = true\n")
    disk.put(HOME)
    edited = b'mask = ["mine"]\n' + disk.path.read_bytes().replace(b"aws = false", b"aws = true")
    disk.seed(edited)
    disk.put(HOME)
    assert tomllib.loads(disk.path.read_text())["aws"] is False
    disk.release()
    assert tomllib.loads(disk.path.read_text()) == {"mask": ["mine"], "ssh": True, "aws": True}
    assert disk.backups() == [edited, b"ssh = true\n"]


def test_a_file_that_we_made_goes_with_its_folder_and_the_ledger(disk, tmp_path):
    disk.put(HOME)
    disk.release()
    assert list(tmp_path.iterdir()) == []


def test_a_dropped_mask_goes_and_the_users_own_stays(disk):
    def masks(*ours):
        disk.put(partial(jail_content.project, grants=no_grants(list(ours), lockdown=False), command=[]))
        return tomllib.loads(disk.path.read_text())["mask"]

    disk.seed(b'mask = ["theirs", "both"]\n')
    assert masks("both", "ours") == ["theirs", "both", "ours"]
    assert masks() == ["theirs", "both"]


def test_nothing_that_grants_is_kept_of_a_cloned_file():
    cloned = {
        "ssh": True,
        "ro_maps": ["~/.aws"],
        "env_from_file": ["x"],
        "lockdown": False,
        "future_key": True,
        "deny_paths": ["a"],
    }
    ours = jail_content.project(cloned, no_grants([], lockdown=False), [])
    assert {name: ours[name] for name in cloned if name in ours} == {"ssh": False, "deny_paths": ["a"]}


@pytest.mark.parametrize(
    ("form", "content", "said"),
    [
        ("toml", b'key = "hunter2\n', "not valid TOML"),
        ("toml", b"\xff hunter2", "not UTF-8"),
        ("json", b'{"a": hunter2}', "not valid JSON"),
        ("json", b"[]", "not a JSON object"),
    ],
)
def test_a_file_that_does_not_parse_is_refused_without_quoting_it(disk, form, content, said):
    disk.seed(content)
    with pytest.raises(CageError, match=said) as caught:
        disk.put(lambda data: data, form)
    assert "hunter2" not in str(caught.value)


def test_a_file_that_changes_during_the_run_is_left(disk):
    edit = plan.put(File(str(disk.path), "ours"), disk.found())
    disk.seed(b"theirs")
    assert "changed during the run" in apply(disk.ledger(), {}, [edit.operation])["failures"][str(disk.path)]["what"]
    assert disk.path.read_bytes() == b"theirs"


def test_after_a_failed_write_its_own_stage_goes_on_and_later_ones_are_left_out(disk):
    paths = [str(disk.path.with_name(name)) for name in ("file", "beside", "after")]
    found = load(disk.ledger(), list(map(Target, paths)))
    operations = [plan.put(File(path, "ours"), found[path]).operation for path in paths]
    operations[2]["stage"] = 1
    disk.seed(b"theirs")
    result = apply(disk.ledger(), {}, operations)
    assert (list(result["failures"]), result["left_out"]) == (paths[:1], paths[2:])
    assert sorted(path.name for path in disk.path.parent.iterdir()) == ["beside", "file"]


def test_a_run_that_dies_after_the_write_still_knows_its_share(disk):
    disk.seed(b"ssh = true\n")
    disk.put(HOME)
    ledger = disk.ledger()
    ledger.pending, ledger.files = ledger.files, {}
    ledger.save()
    disk.release()
    assert disk.path.read_bytes() == b"ssh = true\n"


@pytest.mark.parametrize(("content", "said"), [("{", "damaged"), ('{"format": 2}', "newer release")])
def test_a_ledger_that_cannot_be_trusted_stops_the_run(tmp_path, content, said):
    (tmp_path / "test.json").write_text(content)
    with pytest.raises(CageError, match=said):
        Ledger("test", str(tmp_path))


def test_a_block_leaves_every_other_byte(disk):
    disk.seed(b"caf\xe9\r\nlast")
    disk.put(lambda _: {"block": ["one"]}, "block")
    disk.seed(disk.path.read_bytes() + b"later\n")
    disk.put(lambda _: {"block": ["two"]}, "block")
    assert disk.path.read_bytes() == b"caf\xe9\r\nlast\n# BEGIN agentcage.fleet\ntwo\n# END agentcage.fleet\nlater\n"
    disk.release()
    assert disk.path.read_bytes() == b"caf\xe9\r\nlast\nlater\n"


VALUES = st.recursive(
    st.booleans() | st.sampled_from("xy") | st.lists(st.sampled_from("abc"), unique=True).map(sorted),
    lambda inner: st.dictionaries(st.sampled_from("klm"), inner),
)
TABLES = st.dictionaries(st.sampled_from("klm"), VALUES)


@given(TABLES, TABLES)
def test_withdrawing_a_claim_gives_their_data_back(theirs, ours):
    def ordered(value):
        return (
            {k: ordered(v) for k, v in value.items()}
            if isinstance(value, dict)
            else sorted(value)
            if isinstance(value, list)
            else value
        )

    assert ordered(claims.withdraw(ours, claims.between(theirs, ours))) == theirs


def opencode_says(bash, command):
    hits = [
        verdict for pattern, verdict in bash.items() if fnmatch.fnmatch(command, pattern) or f"{command} *" == pattern
    ]
    return hits[-1] if hits else None


PATTERNS = st.sampled_from(["*", "npm *", "npm publish*", "git *", "git push *", "git push --tags", "rm *", "rm -rf *"])


@given(st.dictionaries(PATTERNS, st.sampled_from(["allow", "ask", "deny"])))
def test_in_opencode_our_denies_hold_and_theirs_are_not_loosened(bash):
    merged = permissions.opencode({"permission": {"bash": bash}}, RULES)["permission"]["bash"]
    assert opencode_says(merged, "rm -rf x") == "deny"
    for command in ("npm publish", "git status", "git push --tags", "git push", "rm x", "ls"):
        if opencode_says(bash, command) == "deny":
            assert opencode_says(merged, command) == "deny", command
    if "deny" not in bash.values():
        assert opencode_says(merged, "git push origin") == "ask"


def test_opencode_with_comments_is_merged_and_then_left_alone(disk):
    disk.seed(b'{\n // ours\n "share": "http://x", "permission": {"bash": {"make *": "allow",}, "edit": "ask"},\n}')
    impose = partial(permissions.opencode, rules=RULES)
    disk.put(impose, "jsonc")
    data = json.loads(disk.path.read_text().replace('  // ours\n  "share"', '"share"'))
    assert (data["share"], data["permission"]["edit"], data["permission"]["bash"]["make *"]) == (
        "http://x",
        "ask",
        "allow",
    )
    assert disk.put(impose, "jsonc") is None


def test_a_file_that_was_recorded_as_plain_json_keeps_later_comments(disk):
    impose = partial(permissions.opencode, rules=RULES)
    disk.put(impose, "json")
    assert disk.put(impose, "jsonc").diff is None
    disk.seed(b"// mine\n" + disk.path.read_bytes())
    disk.release()
    assert disk.path.read_text() == "// mine\n{}\n"


def test_a_comment_that_would_make_the_agent_ignore_our_rules_goes_to_the_backup(disk):
    impose = partial(permissions.cursor, rules=RULES)
    disk.put(impose, "json")
    plain = disk.path.read_bytes()
    disk.seed(b"// mine\n" + plain)
    assert disk.put(impose, "json").diff
    assert (disk.path.read_bytes(), disk.backups()) == (plain, [b"// mine\n" + plain])


def test_deny_beats_ask_beats_allow_across_teams():
    rules = permissions.CommandRules.merge(
        [
            {"allow": ["make", "kubectl get", "git"], "ask": ["helm"], "deny": []},
            {"allow": ["helm"], "ask": ["make"], "deny": ["kubectl"]},
        ]
    )
    assert rules == permissions.CommandRules(allow=("git",), ask=("helm", "make"), deny=("kubectl",))


def test_cursor_never_allows_what_should_be_asked():
    rules = permissions.CommandRules.merge([{"allow": ["npm", "git status"], "ask": ["npm publish"], "deny": ["sudo"]}])
    written = permissions.cursor({"permissions": {"deny": ["Read(.env)"]}}, rules)["permissions"]
    assert written == {"allow": ["Shell(git:status*)"], "deny": ["Read(.env)", "Shell(sudo)"]}


@given(st.lists(st.text(st.characters(exclude_categories=["Cs", "Cc"]), max_size=8), max_size=4))
def test_the_launcher_reads_masks_as_toml_does(masks):
    edit = plan.put(
        File("/f", format="toml", impose=lambda _: {"mask": masks}),
        dict.fromkeys(("content", "digest", "record", "mode", "owner")),
    )
    assert restrictions(base64.b64decode(edit.operation["content"]).decode())["mask"] == masks
