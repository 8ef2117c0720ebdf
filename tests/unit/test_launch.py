"""The pure parts of a launch: settings without credentials, merging, and what a run prints."""

import json
import re
import tomllib

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._jail import policy_file, tool_settings
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.launch import (
    agent_secrets,
    git_settings,
    merging,
    refusals,
)
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.launch.git_settings import GitSetting
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.places import BIN
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.projects import masks_for
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host import login_shell, user_tools
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host.ledger import Ledger
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_host.proof import workstation
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_plan import permissions, registries, specs

from tests.policies import valid
from tests.releases import RELEASES

# Each file as people write it, its syntax, and what must survive.
WITH_CREDENTIALS = [
    ("@corp:registry=https://npm.corp/\n//npm.corp/:_authToken=hunter2\nalways-auth=true\n", "lines", "@corp:registry"),
    ('registry = https://npm.corp/\r\n_auth = hunter2\r\n//npm.corp/:_password="hunter2"\r\n', "lines", "npm.corp"),
    ('registry=https://npm.corp/\n; //npm.corp/:_authToken=hunter2\nkey="hunter2"\n', "lines", "npm.corp"),
    ("[global]\nindex-url = https://me:hun@ter2hunter2@pypi.corp/simple\n", "lines", "https://pypi.corp/simple"),
    ("[global]\nextra-index-url =\n    https://hunter2@a.corp/\n    https://b.corp/\n", "lines", "    https://b.corp/"),
    (
        'npmScopes:\n  corp:\n    npmAuthToken: hunter2\n    npmRegistryServer: "https://npm.corp"\n',
        "lines",
        "npm.corp",
    ),
    ('registry "https://npm.corp"\n"//npm.corp/:_authToken" "hunter2"\n', "lines", 'registry "https://npm.corp"'),
    ('[install]\nregistry = { url = "https://npm.corp", token = "hunter2" }\n', "lines", 'url = "https://npm.corp"'),
    (
        '[registries.corp]\nindex = "https://a.corp/"\ntoken = """\nhunter2\n"""\n[env]\nMY_API_KEY = "hunter2"\n',
        "lines",
        "a.corp",
    ),
    ("org.gradle.jvmargs=-Xmx2g -Dhttps.proxyPassword=hunter2\n", "gradle", "-Xmx2g"),
    ('maven {\n url "https://a.corp"\n credentials(Header) {\n value = "hunter2hunter2"\n }\n}\n', "lines", "a.corp"),
    ("<settings><properties><db.pass>hunter2</db.pass><a>hunter2</a><b>17</b></properties></settings>", "maven", "17"),
    ("org.gradle.caching=true\nrepoPwd=hunter2\n", "gradle", "org.gradle.caching"),
    ("GOPROXY=https://me:hunter2@go.corp,direct\n", "lines", "GOPROXY=https://go.corp,direct"),
    ("org.gradle.caching=true\nnexusUser=me\nsigning.password=hunter2\nmine=hunter2\n", "gradle", "org.gradle.caching"),
    (
        "<settings><!-- hunter2 --><servers><server><password>hunter2</password></server></servers><profiles><profile>"
        "<properties><sonar.token>hunter2</sonar.token></properties></profile></profiles><mirrors><mirror>"
        "<url>https://me:hunter2@maven.corp/</url></mirror></mirrors></settings>",
        "maven",
        "<url>https://maven.corp/</url>",
    ),
]
GRANTED = {"allow_hosts": ["example.org"], "allow_private_hosts": ["in.corp"], "forward_ports": [4873]}


@pytest.mark.parametrize(("text", "syntax", "kept"), WITH_CREDENTIALS)
def test_a_tools_settings_keep_their_registry_and_lose_their_credentials(text, syntax, kept):
    clean = tool_settings.for_the_jail(text, syntax)
    assert ("hunter2" in clean, kept in clean) == (False, True), clean
    assert (tool_settings.holds_credential(text, syntax), tool_settings.holds_credential(clean, syntax)) == (
        True,
        False,
    )


@pytest.mark.parametrize(
    "text",
    [
        "registry=https://auth.corp/api/token/\ninit-author-name=Dev\n@oauth:registry=https://npm.corp/\n",
        '[registries]\nauth = { index = "https://a.corp/" }\n[net]\nretry = 3\n',
        '[registry]\nglobal-credential-providers = [\n  "cargo:token",\n]\n',
    ],
)
def test_settings_without_a_credential_stay_as_they_are(text):
    assert (tool_settings.for_the_jail(text, "lines"), tool_settings.holds_credential(text, "lines")) == (text, False)


def test_a_companys_proxy_gives_way_to_the_jails():
    text = "https-proxy=http://proxy.corp:3128\nnoproxy=.corp\nregistry=https://npm.corp/\nGOPROXY=https://go.corp\n"
    assert tool_settings.for_the_jail(text, "lines") == "registry=https://npm.corp/\nGOPROXY=https://go.corp\n"
    maven = tool_settings.for_the_jail(
        "<settings><proxies><proxy><host>proxy.corp</host></proxy></proxies></settings>", "maven"
    )
    assert ("proxy.corp" in maven, maven.count("<port>15919</port>")) == (False, 2)


@pytest.mark.parametrize(
    ("url", "is_private", "line"),
    [
        ("https://a.example.org/simple", False, None),
        ("https://me@notexample.org:8443", False, "egress: [{host: notexample.org, tracks: [workstation]}]"),
        ("https://a.example.org", True, "workstation: {private_hosts: [a.example.org]}"),
        ("https://a.in.corp", True, None),
        ("http://localhost:4873", False, None),
        ("http://127.0.0.1:8081", False, "workstation: {local_ports: [8081]}"),
    ],
)
def test_the_line_that_an_address_needs(url, is_private, line):
    assert refusals.line_for(url, GRANTED, is_private=is_private) == line


def test_a_run_names_the_registries_that_are_set_and_says_where_none_is(tmp_path):
    for name in ("npm", "go", "cargo"):
        (tmp_path / name).touch(0o755)
    (tmp_path / ".npmrc").write_text("@corp:registry=https://localhost:4873/a-token/\n")
    tools = user_tools.survey(str(tmp_path), {"PATH": str(tmp_path), "GOPROXY": "http://proxy.invalid,direct"})
    teams = specs.request(valid({"cage_users": "dev"}, a={"toolchains": "go, node", "workstation": {}}))["selected"]
    assert [note.message.replace("add to cage_team_a: ", "") for note in registries.notes("dev", tools, teams)] == [
        "go fetches from proxy.invalid, which the jail can't reach. "
        "Fix: egress: [{host: proxy.invalid, tracks: [workstation]}]",
        "node fetches from localhost:4873, which the jail can't reach. Fix: workstation: {local_ports: [4873]}",
        "dev has set no registry for node. Its tools use their public one, which egress must list. "
        "After a refused install, cage-why prints the line.",
        "dev has tools for rust in the home, and the jail doesn't. "
        "Fix: if the agents need them, toolchains: [go, node, rust]",
    ]
    learning = {"a": {**teams["a"], "learn_until": "2099-01-01"}}
    public, local, *_ = (note.message for note in registries.notes("dev", tools, learning))
    assert ("can reach only through 2099-01-01" in public, "can't reach" in local) == (True, True)


def test_a_change_on_either_side_survives_and_the_developers_wins():
    before, now = {"a": 1, "b": 1, "c": {"d": 1}, "gone": 1}, {"a": 2, "b": 1, "c": {"d": 1, "e": 2}}
    copy = {"a": 3, "b": 3, "c": {"d": 3}, "gone": 1, "new": 3}
    assert merging.merged(before, now, copy) == {"a": 2, "b": 3, "c": {"d": 3, "e": 2}, "new": 3}


@pytest.mark.parametrize("planted", ["$(id)", "https://elsewhere.example/", "a b", {"type": "wellknown"}, ["x"], ""])
def test_only_a_token_returns_to_the_developers_login(planted):
    login = {"one": {"refresh": "old", "token": "old", "expires": 1, "type": "oauth"}}
    copy = {"one": {"refresh": "n/e+w==", "token": planted, "expires": 2, "type": "api"}, "two": {"token": "x"}}
    assert merging.renewed(login, copy) == {
        "one": {"refresh": "n/e+w==", "token": "old", "expires": 2, "type": "oauth"}
    }


def test_gits_settings_lose_what_can_push_and_what_would_stop_a_fetch():
    dropped = {
        "credential.helper": "store",
        "http.https://a.corp/.extraheader": "Authorization: x",
        "http.proxy": "proxy.corp",
        "github.token": "x",
        "url.git@a.corp:.insteadof": "https://a.corp/",
        "remote.origin.url": "https://me:x@a.corp/",
    }
    kept = {
        "user.email": "dev@example.org",
        "alias.passes": "!make test",
        "core.bare": None,
        "diff.a b.textconv": "cat",
    }
    settings = [GitSetting("global", *item) for item in (dropped | kept).items()]
    text = git_settings.flattened([*settings, GitSetting("local", "core.pager", "x")])
    assert text.split("\n") == [
        *("[user]", '\temail = "dev@example.org"', "[alias]", '\tpasses = "!make test"', "[core]", "\tbare"),
        *('[diff "a b"]', '\ttextconv = "cat"', ""),
    ]


def test_masks_reach_below_any_number_of_folders(tmp_path):
    for number in range(20_100):
        (tmp_path / str(number)).mkdir()
    for number in range(0, 20_100, 100):
        (tmp_path / f"{number}/.env").touch()
    assert len(masks_for(["**/.env"], "/nowhere", str(tmp_path))) == 201


def test_a_programs_table_is_told_from_the_others():
    text = 'mask = ["all"]\n[commands.claude]\nmask = ["own"]\n[commands."codex"]\nmask = ["other"]\n'
    assert policy_file.strings(policy_file.for_program(text, "claude"), "mask") == ["all", "own"]


def test_no_file_outside_the_jail_allows_anything():
    rules = permissions.CommandRules.merge([{"allow": ["python"], "ask": ["rm"], "deny": ["sudo"]}]).outside_the_jail()
    texts = [permissions.claude(rules), permissions.codex_rules(rules), permissions.gemini(rules)]
    texts += (json.dumps(write({}, rules)) for write in (permissions.opencode, permissions.cursor))
    assert [("python" in text, "sudo" in text) for text in texts] == [(False, True)] * 5
    assert permissions.opencode({}, rules)["permission"] == {"bash": {"*": "ask", "rm *": "ask", "sudo *": "deny"}}
    assert [rule["decision"] for rule in tomllib.loads(texts[2])["rule"]] == ["ask_user", "deny"]


@pytest.mark.parametrize(
    ("name", "command", "body", "jailed"),
    [
        ("claude", "alias claude='claude --verbose'", "", True),
        ("claude", "alias claude='env A=1 claude'", "", True),
        ("claude", "claude", 'claude () ;{ ;    command claude --verbose "$@";};', True),
        ("claude", "claude", "function claude --wraps=x;  command claude --verbose $argv;end;", True),
        ("claude", "alias claude='/opt/claude'", "", False),
        ("claude", "claude", 'claude () ;{ ;    ~/.claude/local/claude "$@";};', False),
        ("agent", "alias agent='eval $(ssh-agent)'", "", True),
        ("agent", "alias agent='/opt/cursor-agent'", "", False),
    ],
)
def test_only_a_definition_that_misses_the_launcher_counts_as_unjailed(name, command, body, jailed):
    answers = {name: command, f"{name}:body": body, f"{name}:path": f"{BIN}/{name}"}
    assert login_shell._typed_name(name, answers)["jailed"] == jailed


def test_a_result_of_the_release_no_longer_verifies_what_its_canaries_did_not_try():
    stored = Ledger("jail_verify", str(RELEASES[0].ledgers)).facts["default"]["payments"]
    verified = {trial["control"] for trial in workstation._still_true(stored)["trials"] if trial["state"] == "verified"}
    assert verified == {"filesystem", "egress", "kernel", "no_push"}


TOKEN = "ghp_" + "hunter2" * 5


@pytest.mark.parametrize(
    ("text", "parse", "names"),
    [
        ('{"env": {"GH_TOKEN": "hunter2", "KEPT": "é"}}', json.loads, ["GH_TOKEN"]),
        (
            '{"env":{"HTTPS_PROXY":"http://me:hunter2,@a:1","no_proxy":".a","KEPT":"é"}}',
            json.loads,
            ["HTTPS_PROXY", "no_proxy"],
        ),
        ('{"args": ["-e", "GITLAB_ACCESS_TOKEN=hunter2"], "KEPT": "é"}', json.loads, ["GITLAB_ACCESS_TOKEN"]),
        (f'{{"headers": {{"Authorization": "Bearer {TOKEN}"}}, "KEPT": "é"}}', json.loads, ["a forge's token"]),
        ("[mcp_servers.a]\nenv = { GITHUB_TOKEN = 'hunter2', KEPT = 'é' }\n", tomllib.loads, ["GITHUB_TOKEN"]),
        ("export GH_TOKEN=hunter2\r\nKEPT=é\r\n", str, ["GH_TOKEN"]),
    ],
)
def test_an_agents_settings_lose_forge_tokens_and_the_proxy_and_stay_readable(text, parse, names):
    clean, left_out = agent_secrets.for_the_jail(text.encode())
    parsed = str(parse(clean.decode()))
    assert ("hunter2" in parsed, "KEPT" in parsed, "é" in parsed) == (False, True, True)
    assert not re.search(r"(?i)_proxy\b", parsed)
    assert left_out == names


@pytest.mark.parametrize(
    "text",
    [
        '{"env": {"ANTHROPIC_AUTH_TOKEN": "own", "SENTRY_TOKEN": "a", "GH_TOKEN": "${GH_TOKEN}", "GOPROXY": "a"}}',
        '{"args":["echo GH_TOKEN=","x","-e","GITHUB_TOKEN"],"b":"GH_TOKEN="}',
    ],
)
def test_an_agents_other_settings_stay_as_they_are(text):
    assert agent_secrets.for_the_jail(text.encode()) == (text.encode(), [])
