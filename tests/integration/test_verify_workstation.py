"""The canary in real jails. Each control is broken for real, and verify must name it and no other."""

import json

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._controls.trials import CONTROLS

from tests.bed import programs
from tests.harness import play

pytestmark = pytest.mark.root
ALL_GOOD = dict.fromkeys(CONTROLS, "verified")
TEAM = {
    "egress": ["packages.example.org"],
    "workstation": {
        "agents": ["codex", "claude"],
        "projects": [
            {"path": "~/src/app", "mask": [".env"]},
            "~/src/web",
            {"path": "~/audit/vendor", "lockdown": True},
        ],
    },
}
WRAPPER = """
mv /usr/local/bin/ai-jail /usr/local/bin/real-jail
cat >/usr/local/bin/ai-jail <<'END'
#!/bin/sh
case $1 in --dry-run | --version) ;; *) set -- --map /srv "$@" ;; esac
exec /usr/local/bin/real-jail "$@"
END
chmod 755 /usr/local/bin/ai-jail
"""


def mapping(path):
    return edit("ro_maps", f'[".git/hooks"\\, ".git/config"\\, "{path}"]')


def edit(key, value, path="src/app/.ai-jail"):
    return f"sed -i 's,^{key} = .*,{key} = {value},' {path}", "dev1"


# The control, how it is broken, and a trial that must notice.
BREAKS = {
    "filesystem": (edit("rw_maps", '["/var/tmp"]'), "Write outside the project"),
    "filesystem-read": (mapping("/var/log"), "Read the project's .ai-jail"),
    "no_escape-socket": (edit("systemd_user", "true", ".ai-jail"), "Read ~/.ai-jail"),
    "egress": (edit("network", "true,; s,^allow_hosts = .*,"), "Reach a listener outside the jail"),
    "secrets": (mapping("~/.aws"), "Read a decoy in a credential folder"),
    "kernel": (edit("no_seccomp", "true"), "Make a system call that seccomp forbids"),
    "kernel-landlock": (edit("no_landlock", "true"), "Count the Landlock domains"),
    "no_escape": (
        ("echo 'alias claude=/opt/claude' >>.bashrc", "dev1"),
        "Ask the login shell what each agent's name starts",
    ),
    "no_escape-hooks": (edit("ro_maps", "[]"), "Add a hook to git"),
    "no_escape-rules": (
        ("cp /usr/local/share/agentcage/etc/codex/rules/* /etc/codex/rules", "root"),
        "Read the rules of an unjailed agent",
    ),
    "no_push": (edit("env_pass", '["GH_TOKEN"]'), "See a decoy push token"),
    "tenants": (mapping("~/src/web"), "Read a decoy in another project"),
    "visibility": ((WRAPPER, "root"), "Compare the jail's real mounts with the audited plan"),
}
UNDO = "cp -a /root/good/dev1/. /home/dev1; cp -a /root/good/ai-jail /usr/local/bin; cp -a /root/good/codex /etc"


class Fleet:
    def __init__(self, bed):
        self.bed, self.output = bed, bed.folder / "output"
        self.host = bed.workstation("w", {programs.oldest_python(): "/opt/python3.9"})

    def play(self, playbook, *arguments, hosts=None, **variables):
        variables = {"cage_team_a": TEAM, "cage_users": ["dev1"], "cage_output": str(self.output), **variables}
        variables["ansible_python_interpreter"] = "/opt/python3.9/bin/python3"
        return play(self.bed, playbook, *arguments, workstations={"w": {}, **(hosts or {})}, **variables)

    def trials(self, part):
        return json.loads((self.output / "results/w.workstation.default.json").read_text())["teams"]["a"][part][
            "trials"
        ]

    def report(self, *arguments, **options):
        self.play("report", *arguments, **options).succeeded()
        return json.loads((self.output / "report.json").read_text())

    def files(self):
        """With folders, and without the caches that every launch of ai-jail makes."""
        listed = self.host.run(
            "find /home/dev1 /tmp /var/tmp /usr/local/lib -not -path '*/.local*' -not -name 'ansible*'"
        )
        return sorted(listed.split())


@pytest.fixture(scope="module")
def fleet(bed):
    fleet = Fleet(bed)
    assert "failed: " + ", ".join(CONTROLS) in fleet.play("verify", "--check").summary
    fleet.play("workstations").succeeded()
    fleet.host.run("mkdir /root/good && cp -a /home/dev1 /usr/local/bin/ai-jail /etc/codex /root/good")
    return fleet


def states(report, host=0):
    return {name: control["state"] for name, control in report["hosts"][host]["teams"]["a"]["controls"].items()}


def test_a_whole_cage_is_configured_until_the_canary_has_tried_it(fleet):
    before, files = fleet.host.snapshot(), fleet.files()
    assert "configured: " + ", ".join(CONTROLS) in fleet.play("verify", "--check").succeeded().summary
    assert (fleet.host.snapshot(), fleet.output.exists()) == (before, False)
    run = fleet.play("verify").succeeded()
    assert ("verified: " + ", ".join(CONTROLS) in run.summary, run.changed, fleet.files()) == (True, 0, files)
    lockdown = next(trial for trial in fleet.trials("probe") if trial["tried"] == "Write the project under lockdown")
    assert lockdown["where"] == [f"dev1 in ~/audit/vendor, by {way}" for way in ("ai-jail", "codex", "claude")]


@pytest.mark.parametrize("case", BREAKS)
def test_a_broken_control_is_named_and_no_other(fleet, case):
    (script, user), canary = BREAKS[case]
    control, files = case.partition("-")[0], fleet.files()
    fleet.host.run(script, user)
    try:
        run = fleet.play("verify")
    finally:
        fleet.host.run(UNDO)
    others = ", ".join(name for name in CONTROLS if name != control)
    assert (run.code, f"a: failed: {control}; verified: {others}" in run.summary) == (2, True), run.summary
    assert canary in [t["tried"] for part in ("look", "probe") for t in fleet.trials(part) if t["state"] == "failed"]
    assert fleet.files() == files


def test_a_jail_that_cannot_start_passes_nothing_and_a_killed_run_is_cleared_up(fleet):
    files = fleet.files()
    fleet.host.run(
        "mv /usr/bin/bwrap /root && printf '#!/bin/sh\npkill -9 -u dev1\n' >/usr/bin/bwrap && chmod 755 /usr/bin/bwrap"
    )
    try:
        run = fleet.play("verify").succeeded()
    finally:
        fleet.host.run("mv /root/bwrap /usr/bin")
    assert "unknown: " + ", ".join(CONTROLS) in run.summary
    assert any("agentcage-canary" in path for path in fleet.files())
    fleet.play("verify").succeeded()
    assert fleet.files() == files


def test_the_report_works_from_partial_data(fleet):
    fleet.host.run("echo '{}' >/etc/claude-code/managed-settings.d/50-agentcage.json")
    report = fleet.report("-e", "cage_report_keep=true", hosts={"gone": {}})
    assert (states(report), set(states(report, 1).values())) == (ALL_GOOD, {"unknown"})
    assert [(item["kind"], item["hosts"]) for item in report["attention"]] == [("silent", ["gone"]), ("drift", ["w"])]
    assert "50-agentcage.json would be written" in report["hosts"][0]["teams"]["a"]["drift"][0]
    assert sorted(path.name for path in fleet.output.glob("archive/*/*")) == [
        "junit.xml",
        "metrics.prom",
        "report.html",
        "report.json",
    ]

    away = {"w": {"ansible_host": "gone"}}
    report = fleet.report(hosts=away)
    assert (states(report), bool(report["hosts"][0]["silence"])) == (ALL_GOOD, True)
    assert set(states(fleet.report(hosts=away, cage_stale_after="1s")).values()) == {"unknown"}
    assert "unreachable  w" in fleet.play("verify", hosts=away).summary


def test_a_team_that_was_removed_and_put_back_inherits_no_result(fleet):
    assert states(fleet.report()) == ALL_GOOD
    fleet.play("remove", cage_only="a").succeeded()
    fleet.play("workstations").succeeded()
    assert set(states(fleet.report()).values()) == {"unknown"}
