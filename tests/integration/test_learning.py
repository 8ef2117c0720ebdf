"""The first-rollout page, from learn_until to an enforced list. Each test goes on from where the one before ended.

The host `office` has no way out but a real Squid, which runs on the host `home` with the stand-ins for the internet.
"""

import datetime
import json
import re
import shlex
import shutil
import subprocess
from collections import Counter

import pytest
import yaml

from tests.bed import internet, programs
from tests.bed.cache import REPO
from tests.bed.processes import wait_for
from tests.harness import play
from tests.ocsf_schema import codes_of

pytestmark = pytest.mark.root

PAGE = (REPO / "docs/first-rollout.md").read_text()
LEARNING, ENFORCING = (yaml.safe_load(text) for text in re.findall(r"(?s)```yaml\n(# inventory/group_.*?)```", PAGE))
LEARNING["cage_team_payments"]["learn_until"] = datetime.date.today() + datetime.timedelta(days=20)
SQUID = "http://corp:p%40ss@169.254.9.2:3128"
PYTHON = {"ansible_python_interpreter": "/opt/python3.9/bin/python3"}


class Fleet:
    def __init__(self, bed):
        self.bed, self.output = bed, bed.folder / "output"
        self.home = bed.workstation("home")
        self.office = bed.workstation("office", {programs.oldest_python(): "/opt/python3.9"})
        internet.start(self.home)
        internet.start_company_proxy(self.home, "corp:p@ss")
        internet.connect(self.home, self.office.pid)
        self.office.run("".join(f"ip route del {address}; " for address in internet.NAMES))
        self.office.write(internet.CA, self.home.run(f"cat {internet.CA}"))

    def play(self, playbook, policy, *arguments, **variables):
        hosts = {"home": {}, "office": {**PYTHON, "cage_upstream_proxy": {"url": SQUID}}}
        common = {"cage_users": ["dev1"], "cage_output": str(self.output), **policy}
        return play(self.bed, playbook, *arguments, workstations=hosts, **common | variables)

    def report(self):
        return json.loads((self.output / "report.json").read_text())


def jailed(host, script, before=""):
    return host.attempt(f"cd src/app && {before} cage-run sh -c {shlex.quote(script)}", "dev1")


def fetch(host, url, before=""):
    return jailed(host, f"curl -sS -m 20 --cacert {internet.CA} {url} 2>&1", before)


@pytest.fixture(scope="module")
def fleet(bed):
    fleet = Fleet(bed)
    fleet.play("site", LEARNING).succeeded()
    return fleet


def test_the_office_has_no_way_out_but_the_proxy(fleet):
    assert fleet.office.attempt(f"curl -sk -m 3 https://{internet.PUBLIC}/ok").returncode


@pytest.mark.parametrize("name", ["home", "office"])
def test_while_it_learns_any_public_name_passes_and_no_other(fleet, name):
    host = getattr(fleet, name)
    assert fetch(host, "https://packages.example.org/ok?secret=prompt").stdout == "ok\n"
    assert fetch(host, "-d some=body http://packages.example.org/ok").stdout == "ok\n"
    assert "team payments may not reach 198.51.100.10" in fetch(host, f"http://{internet.PUBLIC}/ok").stdout
    assert jailed(host, f"curl -sk -m 3 --noproxy '*' https://{internet.PUBLIC}/ok").returncode


def test_a_name_that_leads_inward_is_refused_and_the_developer_is_told_in_one_line(fleet):
    assert fetch(fleet.home, "https://data.example.org/ok").stdout == "ok\n"
    internet.requests(fleet.home)
    done = jailed(fleet.home, "curl -s 'http://{wiki.corp,loop.pkg,own}.example.org/ok'")
    assert (done.stdout.count("leads to a private address. Run cage-why"), internet.requests(fleet.home)) == (3, [])
    (line,) = (line for line in done.stderr.splitlines() if "refused" in line)
    assert ("wiki.corp.example.org" in line, "cage-why" in line) == (True, True)


def test_the_jail_sees_neither_the_password_nor_the_record(fleet):
    assert "corp HIER_DIRECT" in fleet.home.run("cat /var/log/squid/access.log")
    look = "env; cat /proc/*/environ /proc/*/cmdline ~/.agentcage-proxy.json; find / -path '*agentcage/names*'"
    seen = jailed(fleet.office, f"({look}) 2>/dev/null | tr '\\0' '\\n'", f"https_proxy={SQUID}").stdout
    assert ("127.0.0.1" in seen, re.findall("p%40ss|p@ss|names/[0-9a-z]", seen)) == (True, [])
    record = fleet.office.run("cat .local/state/agentcage/names/*/payments.json", "dev1")
    assert ("packages.example.org" in record, re.findall("prompt|curl|/ok|body", record)) == (True, [])


def test_without_one_in_the_inventory_the_developers_own_proxy_is_followed(fleet):
    fleet.home.run(": >/var/log/squid/access.log")
    assert fetch(fleet.home, "https://packages.example.org/ok", f"HTTPS_PROXY={SQUID}").stdout == "ok\n"
    wrong = fetch(fleet.home, "http://packages.example.org/ok", "http_proxy=http://corp:no@169.254.9.2:3128").stdout
    assert "the company's proxy answered 407 for packages.example.org; its login is missing or wrong" in wrong
    assert "CONNECT packages.example.org:443" in fleet.home.run("cat /var/log/squid/access.log")


def test_the_proxy_serves_its_own_jail_alone_and_ends_with_it(fleet):
    script = """cd src/app; cage-run sh -c 'echo $http_proxy >proxy; until [ -e done ]; do sleep 0.1; done' 2>&- &
        until [ -s proxy ]; do sleep 0.1; done
        curl -s -x $(cat proxy) http://packages.example.org/ok || echo closed
        touch done; wait; ss -ltn | grep -c ":$(cut -d: -f3 proxy) "; rm proxy done"""
    assert fleet.home.run(script, "dev1") == "closed\n0\n"


def test_the_review_names_what_was_used_and_counts_nothing_twice(fleet):
    assert fleet.play("collect", LEARNING).succeeded().changed
    first = fleet.play("review", LEARNING).succeeded().output
    assert fleet.play("collect", LEARNING).succeeded().changed == 0
    second = fleet.play("review", LEARNING).succeeded().output
    for review in (first, second):
        assert "payments on workstations: 2 of 2 hosts heard from" in review
        assert "packages.example.org:443: 3 calls on 2 hosts, in 2 projects" in review
        assert "data.example.org:443: 1 call on 1 host, in 1 project" in review
    pasted = yaml.safe_load("\n".join(re.findall(r"- \{host: .*", second)))
    assert {**ENFORCING["cage_team_payments"]["egress"][0], "reason": "TODO"} in pasted
    assert {entry["host"] for entry in pasted} == {"packages.example.org", "data.example.org"}


def test_check_mode_says_which_name_in_use_would_close(fleet):
    summary = fleet.play("site", ENFORCING, "--check").succeeded().summary
    assert re.findall("would close names that are in use: (.*?)\\. ", summary) == ["data.example.org"], summary


def test_the_list_is_enforced_and_cage_why_explains(fleet):
    fleet.play("site", ENFORCING).succeeded()
    for host in (fleet.home, fleet.office):
        assert fetch(host, "https://packages.example.org/ok").stdout == "ok\n"
        refusal = fetch(host, "http://data.example.org/ok").stdout
        assert "team payments may not reach data.example.org. Run cage-why" in refusal
        lately = host.run("cd src/app && cage-why", "dev1")
        assert "egress: [{host: data.example.org, tracks: [workstation]}]" in lately
    answers = fleet.home.run("cd src/app && cage-why packages.example.org other.example.net .env ~/.ssh . /usr", "dev1")
    assert re.findall(r"(?m)^\S+: (yes|no)", answers) == ["yes", "no", "no", "no", "yes", "yes"], answers


def test_verify_finds_its_own_refusal_and_the_report_shows_the_names(fleet):
    fleet.play("verify", ENFORCING).succeeded()
    fleet.play("report", ENFORCING).succeeded()
    assert fleet.report()["counts"]["verified"] == 16, fleet.report()["attention"]
    assert "data.example.org" in (fleet.output / "report.html").read_text()


def test_the_results_that_laptops_hand_in_serve_as_well(fleet, tmp_path):
    pulled = {"cage_output": str(tmp_path), "cage_report_gather": False, "cage_results": [f"{fleet.output}/results"]}
    fleet.play("collect", ENFORCING, **pulled).succeeded()
    review = fleet.play("review", ENFORCING, cage_output=str(tmp_path)).succeeded().output
    assert "packages.example.org:443: 5 calls on 2 hosts" in review


def test_a_quarantine_stops_the_teams_jails_and_no_other(fleet):
    host, only = fleet.home, ("-e", "cage_only=payments", "--limit=home")
    both = {**ENFORCING, "cage_team_audit": {"workstation": {"projects": ["~/audit/*"]}}}
    host.run("mkdir -p audit/vendor", "dev1")
    fleet.play("site", both, "--limit=home").succeeded()
    starts = {"src/app": ("cage-run", "/usr/local/bin/ai-jail --"), "audit/vendor": ("cage-run",)}
    for number, (folder, start) in enumerate((folder, one) for folder, own in starts.items() for one in own):
        host.run(f"cd {folder}; setsid {start} sleep 60{number} </dev/null >/tmp/said{number} 2>&1 &", "dev1")
    wait_for("the jails", lambda: host.attempt("pgrep -cx sleep").stdout == "3\n", 10)

    fleet.play("quarantine", {"cage_team_payments": "broken"}, *only, "-e", "cage_reason=a key has leaked").succeeded()
    assert host.run("pgrep -ax sleep | cut -d' ' -f3") == "602\n"
    assert "the jail was stopped, as team payments is in quarantine" in host.run("cat /tmp/said0")
    fleet.play("site", both, "--limit=home").succeeded()
    for command in ("cage-run true", "cage-untrusted true", "ai-jail -- true"):
        refused = host.attempt(f"cd src/app && {command}", "dev1")
        assert (refused.returncode, "a key has leaked" in refused.stderr) == (126, True)
    host.run("cd audit/vendor && cage-run true", "dev1")
    assert "payments: the team is in quarantine" in fleet.play("verify", both, "--limit=home").succeeded().summary

    fleet.play("release", both, *only).succeeded()
    assert fetch(host, "https://packages.example.org/ok").stdout == "ok\n"
    host.run("pkill -x sleep")
    fleet.play("remove", both, "-e", "cage_only=audit", "--limit=home").succeeded()


def test_a_laptop_that_pulls_follows_the_inventorys_list_whatever_errors_it_has(fleet):
    broken = {"cage_team_payments": "broken"}
    assert fleet.play("pull", broken, "--limit=home", cage_quarantined={"payments": "listed"}).code
    assert "by the inventory: listed" in jailed(fleet.home, "true").stderr
    fleet.play("pull", broken, "--limit=home")
    assert jailed(fleet.home, "true").returncode == 0


def test_the_record_has_each_refusal_and_order_once_and_the_manuals_query_reads_it(fleet):
    for _ in range(2):
        fleet.play("collect", ENFORCING, "--limit=home", cage_events_dest=str(fleet.output / "events")).succeeded()
    events = [json.loads(line) for path in fleet.output.glob("events/*") for line in path.read_text().splitlines()]
    assert Counter(codes_of(events)) == {"refusal": 5, "quarantine": 2, "release": 2}
    if shutil.which("jq"):
        (query,) = re.findall(r"(?s)```sh\n(jq .*') /var", (REPO / "docs/record.md").read_text())
        shown = subprocess.check_output(f"{query} {fleet.output}/events/*", shell=True, text=True)
        assert "\thome\trefusal\tdata.example.org:80 was refused 1 time" in shown


def test_a_record_that_cant_be_written_fails_visibility(fleet):
    fleet.home.run("chown -R root: /home/dev1/.local/state/agentcage/names")
    assert "the names that this jail asked for were not recorded" in fetch(fleet.home, "http://a.example.org").stderr
    run = fleet.play("verify", ENFORCING, "--limit=home")
    assert (run.code != 0, "the developer's own record can't be written" in run.summary) == (True, True), run.output
