"""One host whose developers have what real ones have. Each test goes on from where the one before ended."""

import hashlib
import json
import tomllib

import pytest

from tests.bed import programs
from tests.harness import play

pytestmark = pytest.mark.root

BIN = "/usr/local/lib/agentcage/bin"
TEAM = {
    "workstation": {
        "agents": ["claude", "codex", "cursor"],
        "env": ["LOGIN"],
        "projects": [{"path": "~/src/app", "mask": [".env"]}],
    }
}
EDITOR = '{\n  // mine\n  "editor.fontSize": 14\n}\n'
HOME = """set -e
echo "alias claude='claude --verbose'" >>.bashrc
mkdir -p dotfiles .cursor .vscode/extensions/anthropic.claude-code-2.1.0 .vscode/extensions/saoudrizwan.claude-dev-3.0.0
echo '{}' >dotfiles/cursor.json && ln -s ../dotfiles/cursor.json .cursor/cli-config.json
cd src/app && mv .env env.local && ln -s env.local .env
"""
# It does what ai-jail 3 is said to do to its store and to ~/.ai-jail, and leaves the jail itself to the real 2.14.0.
THIRD = """#!/bin/sh
[ "$1" = --version ] && { echo ai-jail VERSION; exit; }
[ "$1" = --dry-run ] && echo 'rlimit name=nproc value=4096' || {
    mkdir -p "${XDG_CONFIG_HOME:-$HOME/.config}/ai-jail" || exit 1
    [ ! -e ~/.ai-jail ] || mv ~/.ai-jail "${XDG_CONFIG_HOME:-$HOME/.config}/ai-jail/config.toml"
    case " $* " in *" --clean "*) ;; *) rm -f .ai-jail ;; esac
}
exec /opt/ai-jail FLAW "$@"
"""


class Laptop:
    def __init__(self, bed):
        self.bed, self.host = bed, bed.workstation("laptop", {programs.oldest_python(): "/opt/python3.9"})

    def play(self, playbook="workstations", *arguments, **variables):
        common = {
            "cage_team_a": TEAM,
            "cage_users": ["dev1", "newcomer"],
            "cage_output": str(self.bed.folder / "output"),
        }
        common["ansible_python_interpreter"] = "/opt/python3.9/bin/python3"
        return play(self.bed, playbook, *arguments, workstations={"laptop": {}}, **common | variables)

    def third(self, version, flaw=""):
        """The variables that pin a stand-in for that version."""
        binary = self.bed.folder / f"ai-jail-{version}"
        binary.write_text(THIRD.replace("VERSION", version).replace("FLAW", flaw))
        checksum = hashlib.sha256(binary.read_bytes()).hexdigest()
        return {"ai_jail_version": version, "ai_jail_src": str(binary), "ai_jail_checksum": checksum}

    def in_use(self):
        return json.loads(self.host.run("cat /etc/agentcage/1001.json"))["ai_jail"]


@pytest.fixture(scope="module")
def laptop(bed):
    laptop = Laptop(bed)
    laptop.host.run(HOME, "dev1")
    laptop.host.write(".config/Code/User/settings.json", EDITOR, "dev1")
    laptop.host.write(".ai-jail", 'env_pass = ["LOGIN"]\n[secret_hosts]\nLOGIN = "api.anthropic.com"\n', "dev1")
    laptop.host.write("/etc/codex/requirements.toml", 'allowed_sandbox_modes = ["read-only"]\n')
    laptop.host.write("/usr/local/bin/claude", "#!/bin/sh\nhostname\n")
    laptop.host.run("chmod 755 /usr/local/bin/claude && usermod -s /usr/bin/fish dev2")
    return laptop


def test_what_is_harmless_fails_no_host_and_what_is_in_the_way_is_said(laptop):
    summary = laptop.play(cage_users=["dev1", "dev2", "newcomer"]).succeeded().summary
    assert "newcomer is not jailed yet" in summary
    assert "so Codex can run no command there" in summary
    assert ("doesn't start the jail" in summary, "didn't say" in summary, "unjailed" in summary) == (
        False,
        False,
        False,
    )
    assert "Shell(sudo)" in laptop.host.run("test -L .cursor/cli-config.json && cat dotfiles/cursor.json", "dev1")
    settings = laptop.host.run("cat .config/Code/User/settings.json", "dev1")
    assert ("// mine" in settings, f'"claudeCode.claudeProcessWrapper": "{BIN}/claude-in-editor"' in settings) == (
        True,
        True,
    )


@pytest.mark.parametrize("way", ["cage-run", "ai-jail --"])
def test_a_variable_that_was_a_placeholder_never_becomes_the_real_one(laptop, way):
    seen = laptop.host.run(f"""cd src/app && LOGIN=hunter2 {way} sh -c 'cat .env; echo "$LOGIN"'""", "dev1")
    assert ("hunter2" in seen, "decoy" in seen, bool(seen.strip())) == (False, False, way == "cage-run")


def test_a_user_known_only_to_the_directory_service_has_a_name(laptop):
    """Like a directory service's socket, the file that this service reads is not in the jail."""
    laptop.host.run(
        "grep ^dev1: /etc/passwd >/var/lib/extrausers/passwd && sed -i /^dev1:/d /etc/passwd && "
        "sed -i 's/^passwd:.*/& extrausers/' /etc/nsswitch.conf"
    )
    assert laptop.host.run("cd src/app && cage-run whoami", "dev1") == "dev1\n"


def test_a_password_in_a_tools_file_under_etc_fails_secrets_for_ai_jail_by_hand(laptop):
    laptop.host.write("/etc/npmrc", "//a.example/:_authToken=hunter2\n")
    summary = laptop.play("verify").summary
    laptop.host.run("rm /etc/npmrc")
    assert ("a: failed: secrets;" in summary, "the jail shows /etc/npmrc" in summary) == (True, True), summary
    assert ("by ai-jail" in summary, "by claude" in summary) == (True, False), summary


def test_verify_names_each_route_that_stays_open_and_what_keeps_the_agent_from_starting(laptop):
    summary = laptop.play("verify").succeeded().summary
    assert "a: verified: filesystem, egress, secrets, kernel, no_escape, no_push, tenants, visibility" in summary
    assert ("Cline in VS Code" in summary, "GHSA-x757-f885-jf96" in summary) == (True, True)

    laptop.host.write(".config/Code/User/settings.json", '{"claudeCode.claudeProcessWrapper": "/opt/mine"}', "dev1")
    laptop.host.write("/usr/local/bin/codex", "#!/bin/sh\nexec cat ~/.codex-installation\n")
    laptop.host.run("chmod 755 /usr/local/bin/codex && touch ~dev1/.codex-installation")
    assert laptop.play("verify").code == 2
    laptop.play("report", cage_report_gather=False).succeeded()
    attention = json.loads((laptop.bed.folder / "output/report.json").read_text())["attention"]
    assert sorted(row["text"].partition(" (")[0] for row in attention if row["kind"] == "failed") == [
        "Look for other ways to start an agent: claude in VS Code doesn't start the jail",
        "The jail is in the way of dev1 in ~/src/app: codex doesn't start",
    ]
    laptop.host.run("rm /usr/local/bin/codex ~dev1/.config/Code/User/settings.json")


def test_a_map_that_shows_a_tools_password_fails_the_audit_unless_only_launchers_give_it(laptop):
    laptop.host.write(".config/pip/pip.conf", "[global]\nindex-url = https://me:hunter2@a.example/\n", "dev1")
    mapped = TEAM["workstation"] | {"ro_maps": ["~/.config/pip"]}
    assert (
        "~/.config/pip/pip.conf is visible, and holds a credential"
        in laptop.play(cage_team_a={"workstation": mapped}).summary
    )
    laptop.play(cage_team_a={"workstation": mapped | {"direct_launch": False}}).succeeded()
    assert "https://a.example/" in laptop.host.run("cd src/app && cage-run cat ~/.config/pip/pip.conf", "dev1")


def test_a_host_switches_to_version_3_only_once_that_has_passed_there(laptop):
    """The stand-in says nothing of how a real ai-jail 3 behaves."""
    laptop.host.run("cp /usr/local/bin/ai-jail /opt")
    refused = laptop.play(**laptop.third("3.7.1", flaw="--map /home/dev1/.aws"))
    assert "failed its trial, so the launchers keep /usr/local/bin/ai-jail: ~/.aws is visible" in refused.summary, (
        refused.output
    )
    assert (refused.code, laptop.in_use()) == (2, "/usr/local/bin/ai-jail")

    laptop.play(**laptop.third("3.7.2")).succeeded()
    assert laptop.in_use() == "/usr/local/lib/ai-jail-3/3.7.2/ai-jail"
    assert laptop.play(**laptop.third("3.7.2")).succeeded().changed == 0
    assert laptop.host.run("cd src/app && claude && cage-untrusted hostname && ls .ai-jail", "dev1").split() == [
        *("ai-sandbox", "ai-sandbox", ".ai-jail")
    ]
    assert tomllib.loads(laptop.host.run("cat .ai-jail", "dev1"))["private_home"]
    assert "GHSA-x757" not in laptop.play("verify").succeeded().summary

    laptop.play().succeeded()
    assert (laptop.in_use(), laptop.host.attempt("ls /usr/local/lib/ai-jail-3").returncode) == (
        "/usr/local/bin/ai-jail",
        2,
    )


def test_remove_leaves_the_teams_history_and_a_deleted_account_is_no_failure(laptop):
    laptop.host.run("cd src/app && cage-run --as claude sh -c 'echo said >~/.claude/conversation'", "dev1")
    laptop.play(cage_team_b={"workstation": {}}, cage_users=["dev1", {"name": "dev2", "teams": ["b"]}]).succeeded()
    laptop.host.run("userdel dev2")
    assert "dev2" not in laptop.play().succeeded().summary
    summary = laptop.play("remove", cage_only="a").succeeded().summary
    assert "~/.local/state/agentcage/teams/a" in summary
    assert laptop.host.run("cat .local/state/agentcage/teams/a/home/.claude/conversation", "dev1") == "said\n"
