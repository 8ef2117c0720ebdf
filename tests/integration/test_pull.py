"""A laptop that converges itself, with the real ansible-pull. The bed has no systemd, so systemctl is a stand-in."""

import json
import plistlib
import shutil
import subprocess

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host import timer

from tests.bed import programs
from tests.bed.cache import REPO
from tests.harness import checkout, play

SYSTEMCTL = (REPO / "tests/bed/systemctl.sh").read_text()
RECEIVER = """
import http.server
class Handler(http.server.BaseHTTPRequestHandler):
    def do_PUT(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        known = self.headers["Authorization"] == "Bearer upload-secret"
        known and open("/srv/inbox" + self.path.removesuffix(".json?signed=1"), "wb").write(body)
        self.send_response(201 if known else 403)
        self.end_headers()
http.server.HTTPServer(("127.0.0.1", 8099), Handler).serve_forever()
"""


def test_systemd_takes_the_units_and_launchd_has_the_same_job(tmp_path):
    job = plistlib.loads(next(iter(timer.launchd_job().values())).encode())
    assert (job["ProgramArguments"], job["StartInterval"]) == (["/bin/sh", timer.SCRIPT], 900)
    if not shutil.which("systemd-analyze"):
        pytest.skip("there is no systemd-analyze")
    for path, text in timer.systemd_units().items():
        (tmp_path / path.rpartition("/")[2]).write_text(text)
    done = subprocess.run(
        ["systemd-analyze", "verify", *tmp_path.iterdir()], capture_output=True, text=True, check=False
    )
    assert (done.returncode, "agentcage" in done.stderr) == (0, False), done.stderr


@pytest.mark.root
def test_a_laptop_converges_itself_and_the_report_merges_its_result(bed, tmp_path):
    source = checkout(bed.folder / "source")
    shares = {source: "/opt/source", programs.newest_python(): "/opt/python", programs.wheels(): "/opt/wheels"}
    host = bed.workstation("roaming", shares)
    variables = {
        "cage_users": ["dev1"],
        "cage_team_a": {"workstation": {"projects": ["~/src/app"]}},
        "cage_pull_url": "file:///srv/fleet",
        "cage_pull_inventory": "inventory.json",
        "cage_pull_result_dest": "http://127.0.0.1:8099/?signed=1",
        "cage_upload_headers": {"Authorization": "Bearer upload-secret"},
        "pull_timer_python": "/opt/python/bin/python",
        "pull_timer_packages": ["--no-index", "--find-links=/opt/wheels", "ansible-core", "tomlkit"],
    }
    known_as = {"laptop.example.org": {"ansible_host": "roaming"}}

    def push(playbook="workstations", *arguments, **changes):
        return play(bed, playbook, *arguments, workstations=known_as, **variables | changes)

    def publish():
        host.write(
            "/srv/fleet/inventory.json",
            json.dumps(
                {
                    "workstations": {
                        "hosts": known_as,
                        "vars": variables
                        | {"ai_jail_checksum": "0" * 64, "ansible_python_interpreter": f"{timer.HOME}/venv/bin/python"},
                    }
                }
            ),
        )
        host.run("cd /srv/fleet && git add -A && git -c user.name=test -c user.email=test@example.org commit -qm Edit")

    without_timers = push()
    assert "neither systemd nor launchd" in without_timers.summary
    assert without_timers.output.count("neither systemd nor launchd") == 1
    host.write("/usr/local/bin/systemctl", SYSTEMCTL)
    host.write("/srv/receiver.py", RECEIVER)
    host.run(
        "chmod +x /usr/local/bin/systemctl && mkdir -p /run/systemd/system /srv/inbox && cp -r /opt/source /srv/fleet"
    )
    host.run("setsid python3 /srv/receiver.py </dev/null >/dev/null 2>&1 &")
    before = host.snapshot()
    assert (
        "pull_timer" in push("workstations", "--check", "--tags=pull_timer").succeeded().summary,
        host.snapshot(),
    ) == (True, before)
    push("workstations", "--tags=pull_timer").succeeded()
    assert push("workstations", "--tags=pull_timer").succeeded().changed == 0

    variables["cage_team_a"]["egress"] = ["new.example.org"]
    publish()
    command = host.run("test -e /run/timer && sed -n 's/^ExecStart=//p' /etc/systemd/system/agentcage-pull.service")
    output = host.run(f"cd / && env -i {command}")
    assert ("changed: jail_policy, jail_launchers)" in output, "upload-secret" in output) == (True, False), output
    assert host.run(command) == ""  # its result is recent
    assert "new.example.org" in host.run("cat src/app/.ai-jail", "dev1")
    assert host.run("cd src/app && cage-untrusted echo started", "dev1") == "started\n"
    assert host.attempt(f"ls {timer.HOME}", "dev1").returncode

    (tmp_path / "inbox.json").write_text(host.run("cat /srv/inbox/*.default"))
    push(
        "report", cage_report_gather=False, cage_results=[str(tmp_path)], cage_output=str(tmp_path / "output")
    ).succeeded()
    report = json.loads((tmp_path / "output/report.json").read_text())
    assert (report["counts"]["verified"], report["attention"]) == (8, [])

    host.run(f"touch -d '30 days' {timer.HOME}/output/results/*")  # as a wrong clock leaves them
    assert "PLAY RECAP" in host.run(command)

    assert "pull_timer)" in push(cage_pull_url="").succeeded().summary
    assert host.run("ls /run /etc/systemd/system /var/lib/agentcage | grep -c -e ^timer$ -e pull || true") == "0\n"
    away = {"workstations": {"gone": {"cage_may_be_offline": "true"}}}
    assert "unreachable  gone" in play(bed, "workstations", **away, **variables).succeeded().summary
