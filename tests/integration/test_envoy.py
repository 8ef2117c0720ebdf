"""The gateway's configuration in a real Envoy, with real clients, and each way round it that we could think of."""

import base64
import shlex
import time

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway import authority, envoy, keys
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway.plan import GatewayPlan
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.facts import make_facts

from tests.bed import gateway, internet
from tests.bed.internet import PRIVATE, PUBLIC
from tests.bed.processes import wait_for
from tests.policies import valid

pytestmark = pytest.mark.root

PROXY = "http://127.0.0.1:15128"
API = {
    "host": "api.anthropic.com",
    "allow": ["POST /v1/messages", "POST /v1/ok", "GET /files/*/ok", "* /any/*"],
    "credential": {"secret": "anthropic/key", "header": "x-api-key"},
}
FORGE = {
    "host": "forge.example.org",
    "git": {"fetch": ["payments/*"], "push": ["payments/agent-fork"]},
    "credential": {"secret": "forge/token", "user": "dev"},
}
EGRESS = [
    {"host": "packages.example.org", "ports": [80, 443]},
    {"host": "data.example.org", "ports": ["8000-8999"]},
    {"host": "*.pkg.example.org"},
    {"host": "wiki.corp.example.org", "cidr": "10.99.0.0/16"},
    {"host": "hr.corp.example.org"},
    {"host": "impostor.example.org", "credential": {"secret": "anthropic/key"}},
    {"host": "files.example.org", "credential": {"secret": "absent/key"}},
    API,
    FORGE,
]
STORED = {"anthropic/key": b"the-real-key\n", "forge/token": b"forge-password"}


class Gateway:
    def __init__(self, host):
        self.host, self.generations = host, []

    def load(self, egress=EGRESS, variables=None, stored=STORED, **team):
        policy = valid(variables, a={"egress": egress, "cluster": {"gateway": True}, **team})
        team = policy.teams["a"]
        plan = GatewayPlan(
            "a", team.egress, make_facts({}), bool(team.learn_until), policy.forbidden, policy.upstream_proxy
        )
        if plan.opened:
            self.generations = authority.rotated(self.generations, "a", plan.opened_names, time.time(), None)
        company = self.host.run(f"cat {internet.CA}")
        values = {
            name: keys.header_value(entry, credential, stored[credential.secret])
            for name, (entry, credential) in plan.credentials.items()
            if credential.secret in stored
        }
        secrets = keys.files(plan, self.generations, values, keys.roots(company))
        self.host.write("/etc/bundle.pem", "".join(one.authority for one in self.generations) + company)
        gateway.put_files(self.host, envoy.files(plan) | secrets)
        if self.host.attempt("pgrep -x envoy").returncode:
            gateway.start(self.host, envoy.ARGUMENTS)
        gateway.wait_for_version(self.host, envoy.version_of(plan))
        assert self.host.run(f"cat {gateway.LOG}.errors") == ""
        self.host.write("/etc/check.json", envoy.files_to_check(plan)["envoy.json"])
        self.host.run(f"/opt/envoy/envoy {' '.join(envoy.CHECK)}".replace(envoy.START, "/etc/check.json"))
        internet.requests(self.host)

    def run(self, script):
        trust = "CURL_CA_BUNDLE=/etc/bundle.pem GIT_SSL_CAINFO=/etc/bundle.pem"
        return self.host.attempt(f"exec 2>&1; export https_proxy={PROXY} http_proxy={PROXY} {trust}; {script}")

    def curl(self, words):
        return self.run(f"curl -sS --no-progress-meter -m 20 --path-as-is {words}").stdout

    def reaches(self, words):
        """By the server's own account."""
        internet.requests(self.host)
        self.curl(words)
        return bool(internet.requests(self.host))

    def decisions(self):
        return [(line["name"], int(line["port"]), line["verdict"]) for line in gateway.decisions(self.host)]


@pytest.fixture(scope="module")
def started(bed):
    host = bed.workstation("gateway", gateway.shares())
    internet.start(host)
    internet.add_repositories(host, "payments/app", "payments/agent-fork", "hr/salaries")
    internet.start_company_proxy(host, "corp:p@ss")
    return Gateway(host)


@pytest.fixture(scope="class")
def door(started):
    started.load()
    return started


class TestOnePolicy:
    @pytest.mark.parametrize(
        "words",
        [
            "https://packages.example.org/ok",
            "https://PACKAGES.example.org./ok",
            "http://packages.example.org/ok",
            "--proxytunnel http://packages.example.org/ok",
            "https://data.example.org:8443/ok",
            "https://eu.pkg.example.org/ok",
            "https://a.eu.pkg.example.org:8443/ok",
            "https://wiki.corp.example.org/ok",
            "http://wiki.corp.example.org/ok",
            "-d x https://api.anthropic.com/v1/ok?beta=true",
            "--http1.1 https://api.anthropic.com/files/one/ok",
            "-X DELETE https://api.anthropic.com/any/@scope%2fname/ok",
        ],
    )
    def test_what_is_listed_passes(self, door, words):
        assert door.curl(words) == "ok\n"

    @pytest.mark.parametrize(
        "words",
        [
            "https://other.example.net/ok",
            "http://other.example.net/ok",
            "https://pkg.example.org/ok",
            "https://packages.example.org:8443/ok",
            "https://data.example.org/ok",
            "http://data.example.org/ok",
            f"-k https://{PUBLIC}/ok",
            f"http://{PUBLIC}/ok",
            "http://127.0.0.1:8080/ok",
            # A name that leads inward.
            "-k https://inward.pkg.example.org/ok",
            "http://inward.pkg.example.org/ok",
            "http://loop.pkg.example.org:8080/ok",
            "https://hr.corp.example.org/ok",
            # Another name in TLS, or none.
            "--connect-to ::packages.example.org:443 https://other.example.net/ok",
            "--connect-to ::packages.example.org:443 https://api.anthropic.com/ok",
            "--connect-to ::eu.pkg.example.org:443 https://data.example.org/ok",
            f"-k --connect-to ::packages.example.org:443 https://{PUBLIC}/ok",
            "-k --connect-to ::api.anthropic.com:443 -d x https://other.example.net/v1/ok",
            # Another Host.
            "--proxytunnel -H 'Host: other.example.net' http://packages.example.org/ok",
            "--proxytunnel -H 'Host: api.anthropic.com' http://packages.example.org/ok",
            "-H 'Host: other.example.net' -d x https://api.anthropic.com/v1/ok",
            "--proxytunnel -H 'Host: data.example.org:80' http://eu.pkg.example.org/ok",
            "--proxytunnel -X CONNECT --request-target eu.pkg.example.org:80 -H 'Host: eu.pkg.example.org:80' "
            "-d 'GET /ok HTTP/1.0\r\n\r\n' http://packages.example.org",
            # Round the rules.
            "http://api.anthropic.com/any/ok",
            "https://api.anthropic.com:8443/any/ok",
            "https://api.anthropic.com/v1/ok",
            "-X TRACE https://api.anthropic.com/any/ok",
            "https://api.anthropic.com/files/one/two/ok",
            "https://api.anthropic.com/files/one%2Ftwo/ok",
            *(
                shlex.quote(f"https://api.anthropic.com/any/{dots}ok")
                for dots in (
                    "../",
                    "%2e%2e/",
                    ".%2E/",
                    "..%2f",
                    "%252e%252e/",
                    "..;/",
                    "..\\",
                    "..%5c",
                    "x%2f..%2f..%2f",
                )
            ),
            "-d x https://api.anthropic.com/any/ok/git-receive-pack",
            "-d x https://api.anthropic.com/any/ok/git-receive-pac%6b",
            "-d x https://forge.example.org/payments/agent-fork.git/../app.git/git-receive-pack",
            "https://forge.example.org/api/v4/ok",
            "--json {} https://forge.example.org/payments/app/contents/ok/git-upload-pack",
            # The key is for a server that proves its name, and a request never goes without it.
            "https://impostor.example.org/ok",
            "https://files.example.org/ok",
        ],
    )
    def test_no_way_leads_round(self, door, words):
        assert not door.reaches(words)

    def test_many_tunnels_at_once_each_reach_their_own_host(self, door):
        hosts = "packages.example.org,data.example.org:8443,eu.pkg.example.org,api.anthropic.com,wiki.corp.example.org"
        urls = " ".join([f"'https://{{{hosts}}}/any/ok'"] * 40)
        assert door.curl(f"--http1.1 -H 'Connection: close' --parallel --parallel-immediate {urls}") == "ok\n" * 200

    def test_a_refusal_gives_the_line_that_would_allow_it(self, door):
        assert door.curl("http://other.example.net/") == (
            "agentcage: team a may not reach other.example.net on port 80. "
            "To allow it, add to egress: {host: other.example.net, ports: [80]}\n"
        )
        assert "egress: {host: other.example.net, ports: [8443]}" in door.curl("-v https://other.example.net:8443/")
        assert 'allow: ["GET /v1/files"]' in door.curl("https://api.anthropic.com/v1/files?secret=1")

    def test_the_server_gets_the_key_and_no_header_that_would_redirect_it(self, door):
        internet.requests(door.host)
        door.curl(
            "-d x -H 'X-Api-Key: placeholder' -H 'X-HTTP-Method-Override: DELETE' https://api.anthropic.com/v1/ok"
        )
        door.curl("-H 'X-Api-Key: placeholder' https://packages.example.org/ok")
        opened, tunnelled = (request["headers"] for request in internet.requests(door.host))
        assert (opened["x-api-key"], tunnelled["x-api-key"]) == ("the-real-key", "placeholder")
        assert opened.keys() <= {
            "host",
            "user-agent",
            "accept",
            "content-length",
            "content-type",
            "x-api-key",
            "x-forwarded-proto",
        }

    def test_other_tls_stays_end_to_end(self, door):
        assert door.curl(f"--cacert {internet.CA} https://packages.example.org/ok") == "ok\n"
        assert "certificate" in door.curl(f"--cacert {internet.CA} https://api.anthropic.com/any/ok")

    def test_git_fetches_and_pushes_as_the_rules_say(self, door):
        forge = "https://forge.example.org"
        assert door.run(f"rm -rf app; git clone -q {forge}/payments/app.git").returncode == 0
        assert "403" in door.run(f"git clone -q {forge}/hr/salaries.git").stdout
        commit = "cd app; head -c 3M /dev/urandom >large; git add .; "
        commit += "git -c user.name=a -c user.email=a@example.org commit -qm More"
        refused = door.run(f"{commit}; git push origin HEAD:refs/heads/work").stdout
        assert "remote: agentcage: team a may not push there. To allow it, add the repository to git.push" in refused
        assert door.run(f"cd app; git push {forge}/payments/agent-fork.git HEAD:refs/heads/work").returncode == 0
        branches = "cd /srv/forge/payments; ls */refs/heads/work"
        assert door.host.run(branches) == "agent-fork.git/refs/heads/work\n"

    def test_each_decision_is_logged_once_and_without_a_query(self, door):
        door.decisions()
        for words in (
            "https://packages.example.org/ok",
            "http://packages.example.org/ok?secret",
            "https://other.example.net:8443/ok",
            "https://hr.corp.example.org/ok",
            "--connect-to ::packages.example.org:443 https://other.example.net/ok",
            "--connect-to ::packages.example.org:443 https://never-looked-up.invalid/ok",
            "https://api.anthropic.com/v1/files?secret",
        ):
            door.curl(words)
        lines = gateway.decisions(door.host)
        assert sorted((line["name"], int(line["port"]), line["verdict"]) for line in lines) == [
            ("api.anthropic.com", 443, "allowed"),
            ("api.anthropic.com", 443, "ruled_out"),
            ("hr.corp.example.org", 443, "allowed"),
            ("hr.corp.example.org", 443, "unreachable"),
            ("other.example.net", 8443, "refused"),
            ("packages.example.org", 80, "allowed"),
            *[("packages.example.org", 443, "allowed")] * 3,
            *[("packages.example.org", 443, "mismatch")] * 2,
        ]
        assert {line["source"] for line in lines} == {"127.0.0.1"}
        assert "secret" not in str(lines)

    def test_it_listens_on_two_ports_and_has_no_admin_interface(self, door):
        ports = {line.split()[3] for line in door.host.run("ss -ltnp | grep envoy").splitlines()}
        assert ports == {"0.0.0.0:15128", "0.0.0.0:15129"}


def test_a_change_cuts_no_running_connection(started):
    trickling = {"host": "api.anthropic.com", "allow": ["GET /trickle"]}
    started.load(["packages.example.org", trickling])
    for name in ("packages.example.org", "api.anthropic.com"):
        started.run(f"setsid curl -sSN https://{name}/trickle >/tmp/{name} 2>&1 </dev/null &")
    wait_for("the downloads", lambda: len(started.host.run("find /tmp -name '*.*' -size +0").split()) == 2)
    floor = {"cage_floor": {"forbid_destinations": ["203.0.113.0/24"]}}  # which changes the listeners too
    started.load([*EGRESS, trickling, "other.example.net"], floor)
    assert started.curl("https://other.example.net/ok") == "ok\n"
    started.load([*EGRESS, trickling], floor, {**STORED, "anthropic/key": b"the-next-key"})
    assert not started.reaches("https://other.example.net/ok")
    started.curl("https://api.anthropic.com/any/ok")
    assert internet.requests(started.host)[0]["headers"]["x-api-key"] == "the-next-key"
    started.host.run("touch /tmp/enough; sleep 1")
    assert started.host.run("tail -qc 7 /tmp/packages.example.org /tmp/api.anthropic.com") == "the end" * 2


def test_learning_opens_public_names_and_nothing_else(started):
    floor = {"cage_floor": {"forbid_destinations": ["data.example.org"]}}
    started.load(["packages.example.org", API], floor, learn_until="2027-02-01")
    started.decisions()
    assert started.curl("https://other.example.net:8443/ok https://packages.example.org/ok") == "ok\n" * 2
    assert started.decisions() == [("other.example.net", 8443, "learned"), ("packages.example.org", 443, "allowed")]
    closed = (
        "data.example.org",
        "hr.corp.example.org",
        "api.anthropic.com",
        PUBLIC,
        PRIVATE,
        "0xc633640a",
        "localhost",
    )
    assert [name for name in closed if started.reaches(f"-k https://{name}/ok http://{name}/ok")] == []


def test_it_goes_through_the_companys_proxy_but_for_the_exceptions(started):
    proxy = {"url": "http://corp:p%40ss@127.0.0.1:3128", "except": [".corp.example.org"]}
    started.load(variables={"cage_upstream_proxy": proxy})
    urls = ["https://packages.example.org/ok", "http://packages.example.org/ok", "https://api.anthropic.com/any/ok"]
    assert started.curl(" ".join([*urls, "https://wiki.corp.example.org/ok"])) == "ok\n" * 4
    assert base64.b64encode(b"corp:p@ss").decode() not in str(internet.requests(started.host))
    assert not started.reaches("https://other.example.net/ok")
    assert "may not reach" in started.curl("-X TRACE -H 'Max-Forwards: 0' http://packages.example.org/")
    started.host.run("pkill -x envoy")  # Squid logs a tunnel when it ends

    def logged():
        return sorted(line.split()[6] for line in started.host.run("cat /var/log/squid/access.log").splitlines())

    wait_for("Squid's log", lambda: len(logged()) >= 3, 10)
    assert logged() == ["api.anthropic.com:443", "http://packages.example.org/ok", "packages.example.org:443"]
