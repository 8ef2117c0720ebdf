"""The gateway's pure parts. tests/integration/test_envoy.py runs its configuration."""

import itertools
import json
import re

import pytest
from ansible_collections.agentcage.fleet.plugins.filter.harden_pod import harden_pod
from ansible_collections.agentcage.fleet.plugins.module_utils._base.tally import Call
from ansible_collections.agentcage.fleet.plugins.module_utils._base.times import stamp
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway import authority, keys, log, patterns
from ansible_collections.agentcage.fleet.plugins.module_utils._gateway.authority import DAY
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests import gateway
from ansible_collections.agentcage.fleet.plugins.module_utils._policy.network import Ports
from cryptography import x509
from hypothesis import given
from hypothesis import strategies as st

from tests.policies import policy_of, team_of

NOW, HOST = 1_800_000_000.0, "llm.example.org"
KEYED = {"host": HOST, "credential": {"secret": "llm/key", "env": "LLM_KEY"}}
WITH_GATEWAY = {"namespace": "ai", "gateway": True}


def problems(team, **floor):
    return "\n".join(map(str, policy_of({"cage_floor": floor}, a={"cluster": WITH_GATEWAY, **team}).problems))


@pytest.mark.parametrize(
    ("entry", "key"),
    [
        ({"host": "*.example.org", "allow": ["GET /"]}, "allow"),
        ({"cidr": "192.0.2.1", "git": {}}, "git"),
        ({"host": HOST, "allow": ["/v1"]}, "allow"),
        ({"host": HOST, "allow": []}, "allow"),
        ({"host": HOST, "allow": ["GET /a/../b"]}, "allow"),
        ({"host": HOST, "allow": ["GET /a?b=c"]}, "allow"),
        ({"host": HOST, "git": {"push": ["../other"]}}, "git.push"),
        ({**KEYED, "ports": [80]}, "ports"),
        ({"host": HOST, "credential": {"secret": "llm/key", "header": "host"}}, "credential.header"),
        ({"host": HOST, "credential": {"secret": "gateway/generations"}}, "credential.secret"),
        ({"host": "a.*.example.org"}, "host"),
    ],
)
def test_a_bad_entry_is_named_by_its_key(entry, key):
    assert re.search(rf"cage_team_a\.egress\[0\]\.{key}.*Fix: ", problems({"egress": [entry]}))


@pytest.mark.parametrize(
    ("team", "floor"),
    [
        ({"egress": [KEYED]}, {"forbid_grants": ["credential"]}),
        ({"egress": [{"host": HOST, "git": {"push": ["a/b"]}}]}, {"forbid_grants": ["push"]}),
        ({"egress": ["*.example.org"]}, {"forbid_grants": ["wildcards"]}),
        ({"egress": ["*.example.org"]}, {"forbid_destinations": ["paste.example.org"]}),
        ({"learn_until": "2027-01-20"}, {"forbid_grants": ["learn_until"]}),
        ({"learn_until": "2027-03-01"}, {"max_learn_for": "30d"}),
        ({"cluster": {}}, {"require_gateway": True}),
    ],
)
def test_the_floor_covers_the_gateways_grants(team, floor):
    assert (problems(team), "cage_floor" in problems(team, **floor)) == ("", True)


def test_without_the_gateway_an_entry_with_rules_is_never_taken_as_the_bare_host():
    team = team_of({"egress": [{**KEYED, "cidr": "192.0.2.1"}], "cluster": {}})
    (said,) = gateway.left_closed(team.cluster, team.egress, is_learning=False)
    assert (gateway.direct(team.cluster, team.egress), "stays closed" in said.what) == ((), True)


@given(st.lists(st.integers(1, 65535), min_size=2, max_size=2).map(sorted), st.integers(0, 99999))
def test_a_range_of_ports_matches_those_and_no_other(span, other):
    pattern = patterns.authority([Ports(*span)])
    for port in (span[0] - 1, *span, span[1] + 1, other):
        assert bool(re.fullmatch(pattern, f"{HOST}:{port}")) == (span[0] <= port <= span[1])


def test_a_pod_gets_the_proxy_the_trust_store_and_a_placeholder_and_keeps_its_own_options():
    own = [{"name": "LLM_KEY", "value": "real"}, {"name": "JAVA_TOOL_OPTIONS", "value": "-Xmx1g"}]
    team = {"egress": [KEYED, "claude.ai", {"namespace": "ai"}], "cluster": WITH_GATEWAY}
    once = harden_pod({"containers": [{"name": "a", "image": "a:1", "env": own}]}, team)
    variables = {one["name"]: one["value"] for one in once["containers"][0]["env"]}
    assert (variables["https_proxy"], variables["LLM_KEY"]) == (
        "http://gateway.agentcage-ai.svc:15128",
        "agentcage-placeholder",
    )
    assert variables["JAVA_TOOL_OPTIONS"].startswith("-Xmx1g -Dhttp.proxyHost=")
    assert ".ai" not in variables["no_proxy"].split(",")
    assert {"name": "agentcage-trust", "configMap": {"name": "agentcage-trust"}} in once["volumes"]
    assert harden_pod(once, team) == once


@pytest.mark.parametrize("stored", [b"k", b"k\n", b"k\r\n", b"\xef\xbb\xbfk", b"Bearer k"])
def test_a_key_works_as_people_save_it(stored):
    (entry,) = team_of({"egress": [KEYED], "cluster": WITH_GATEWAY}).egress
    assert keys.header_value(entry, entry.credential, stored) == "Bearer k"


def test_the_authority_is_limited_to_its_names():
    certificate = x509.load_pem_x509_certificate(authority.issue("a", [HOST], NOW).authority.encode())
    limit = certificate.extensions.get_extension_for_class(x509.NameConstraints)
    assert (limit.critical, limit.value.permitted_subtrees) == (True, [x509.DNSName(HOST)])


@pytest.mark.parametrize(("pod_lives", "takes_over"), [(1, 280), (1000, 384)])
def test_a_successor_is_published_first_and_takes_over_when_the_pods_trust_it(pod_lives, takes_over):
    known, shown = [], []
    for day in range(400):
        now = NOW + day * DAY
        known = authority.rotated(known, "a", [HOST], now, now - pod_lives * DAY)
        shown.append((authority.serving(known, HOST).made - NOW) / DAY)
    assert ([made for made, _ in itertools.groupby(shown)], shown.index(278), len(known)) == ([0, 278], takes_over, 1)


def lines(*seconds, name=HOST):
    fields = json.dumps({"name": name, "port": 443, "verdict": "allowed"})
    return list(log.lines_in("".join(f"{stamp(NOW + at)} {fields}\nnoise\n" for at in seconds).encode()))


def folded(*reads):
    record = log.GatewayRecord()
    for read in reads:
        record = log.GatewayRecord.from_data(json.loads(json.dumps(record.to_data())))
        record.fold("one", NOW, read, lambda address, at: "pod")
    return record


def gaps_of(record):
    return [(gap.start - NOW, gap.end - NOW, gap.cause) for gap in record.tally.gaps]


@pytest.mark.parametrize(
    ("reads", "count", "gaps"),
    [
        ([(1, 2), (2, 3), (3,)], 3, []),
        ([(1, 2), (90, 91)], 4, [(2, 90, "rotated")]),
        ([(500,)], 1, [(0, 500, "rotated")]),
    ],
)
def test_each_call_counts_once_and_a_rotated_log_is_a_gap(reads, count, gaps):
    record = folded(*(lines(*read) for read in reads))
    assert (record.tally.rows[Call(HOST, 443, "allowed")].count, gaps_of(record)) == (count, gaps)


def test_a_pod_that_went_is_a_gap_from_its_last_line():
    record = folded(lines(1, 2))
    record.close([], NOW + 50)
    assert (gaps_of(record), record.cursors) == ([(2, 50, "gone")], {})


def test_an_agents_name_stays_printable_text():
    (call,) = folded(lines(1, name="a\x1b[2J\n" + "b" * 999)).tally.rows
    assert (call.name[:7], len(call.name)) == ("a?[2j?b", 253)
