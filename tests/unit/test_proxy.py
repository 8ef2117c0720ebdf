"""The launcher's proxy, which takes the jail for hostile."""

import contextlib
import http.client
import io
import json
import os
import socket
import threading

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._base.errors import CageError
from ansible_collections.agentcage.fleet.plugins.module_utils._base.tally import MOST_ROWS, Call, Tally
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.proxy import (
    dialling,
    messages,
    peer,
    record,
    upstream,
)
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.proxy.rules import NameRules
from ansible_collections.agentcage.fleet.plugins.module_utils._jail.proxy.server import ProxyServer
from ansible_collections.agentcage.fleet.plugins.module_utils._workstation_plan import closings, specs
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policies import valid

DAY = 86400
LAST_MOMENT = 1801526399  # of 2027-02-01
TEAM = {"egress": ["example.org", {"host": "*.pkg.example.net"}], "workstation": {"private_hosts": ["wiki.corp.test"]}}
LEARNING = {**TEAM, "learn_until": "2027-02-01"}


def spec_of(team, variables=None):
    return specs.request(valid(variables, a=team))["selected"]["a"]


def parsed(content):
    return messages.parse(messages.read_head(io.BytesIO(content)))


@pytest.mark.parametrize(
    "head",
    [
        b"",
        b"GET / HTTP/1.1",
        b"CONNECT example.org HTTP/1.1",
        b"CONNECT example.org:0 HTTP/1.1",
        b"CONNECT example.org:65536 HTTP/1.1",
        b"CONNECT http://example.org:80 HTTP/1.1",
        b"CONNECT example.org\0.evil.test:443 HTTP/1.1",
        b"GET http://example.org@evil.test/ HTTP/1.1",
        b"GET http://example.org\\@evil.test/ HTTP/1.1",
        b"GET https://example.org/ HTTP/1.1",
        b"TRACE http://example.org/ HTTP/1.1",
        b"GET http://example.org/ HTTP/1.1\r\nA: b\rHost: evil.test",
        b"GET http://example.org/ HTTP/1.1\r\nA: b\r\n folded",
        b"POST http://example.org/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked",
        b"POST http://example.org/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
        b"POST http://example.org/ HTTP/1.1\r\nContent-Length: -1",
        pytest.param(b"GET http://example.org/ HTTP/1.1" + b"\r\nA: b" * 20000, id="endless"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused(head):
    with pytest.raises(messages.Malformed):
        parsed(head + b"\r\n\r\n")


GOOD = (
    b"CONNECT example.org:443 HTTP/1.1\r\nHost: example.org\r\n\r\n",
    b"POST http://example.org:81/a?b HTTP/1.1\r\nHost: evil.test\r\nContent-Length: 2\r\n\r\nhiGET http://evil.test/",
    b"PUT http://example.org HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\nhi\r\n0\r\n\r\nGET http://evil.test/",
)
PIECES = st.sampled_from([b"\r", b"\n", b"\r\n", b" ", b":", b"@", b".", b"\0", b"Host: x\r\n"]) | st.binary(max_size=3)


@settings(max_examples=1000)
@given(st.sampled_from(GOOD), st.lists(st.tuples(st.integers(0, 110), st.integers(0, 2), PIECES), max_size=3))
def test_whatever_is_sent_the_next_hop_reads_one_request_for_the_name_that_was_judged(content, edits):
    for at, length, piece in edits:
        content = content[:at] + piece + content[at + length :]
    stream = io.BytesIO(content)
    try:
        request = messages.parse(messages.read_head(stream))
        passed_on = request.head(to_proxy=True) + b"".join(messages.body(stream, request.body_length))
    except messages.Malformed:
        return
    stream = io.BytesIO(passed_on)
    method, target, _ = stream.readline().split(b" ")
    headers = http.client.parse_headers(stream)  # a parser that isn't ours
    assert (method, headers.get_all("Host")) == (request.method, [request.authority.decode()])
    assert target.removeprefix(b"http://").partition(b"/")[0] == request.authority
    list(messages.body(stream, request.body_length))
    assert stream.read() == (b"\r\n" if request.body_length is None else b"")


@pytest.mark.parametrize(
    ("name", "enforcing", "learning"),
    [
        ("example.org", "allowed", "allowed"),
        ("a.b.example.org", "allowed", "allowed"),
        ("eu.pkg.example.net", "allowed", "allowed"),
        ("wiki.corp.test", "allowed", "allowed"),
        ("pkg.example.net", "refused", "learned"),
        ("notexample.org", "refused", "learned"),
        ("a.paste.test", "refused", "refused"),
        ("metadata.google.internal", "refused", "refused"),
        ("localhost", "refused", "refused"),
        ("198.51.100.7", "refused", "refused"),
        ("0x7f.1", "refused", "refused"),
        ("[::1]", "refused", "refused"),
    ],
)
def test_learning_opens_public_names_and_ends_by_the_clock(name, enforcing, learning):
    rules = NameRules(spec_of(LEARNING, {"cage_floor": {"forbid_destinations": ["paste.test"]}}))
    assert (rules.verdict(name, LAST_MOMENT), rules.verdict(name, LAST_MOMENT + 1)) == (learning, enforcing)


def test_no_line_is_offered_that_the_floor_would_refuse():
    rules = NameRules(spec_of(TEAM, {"cage_floor": {"forbid_destinations": ["paste.site.test"]}}))
    asked = ["paste.site.test", "a.paste.site.test", "site.test", "docs.site.test"]
    assert list(filter(rules.can_be_listed, asked)) == ["docs.site.test"]


@pytest.mark.parametrize(
    ("address", "for_any", "for_private"),
    [
        ("198.51.100.7", True, True),
        ("64:ff9b::198.51.100.7", True, True),
        ("10.0.0.1", False, True),
        ("::ffff:192.168.0.1", False, True),
        ("fd12::1", False, True),
        *((never, False, False) for never in ("127.0.0.2", "0.0.0.0", "::1", "::", "::ffff:127.0.0.1", "fe80::1%lo")),
        *((never, False, False) for never in ("169.254.169.254", "fd00:ec2::254", "64:ff9b::169.254.169.254")),
    ],
)
def test_only_private_hosts_lead_inward_and_none_to_this_machine(address, for_any, for_private):
    rules = NameRules(spec_of(TEAM))
    assert [rules.may_lead_to(name, address) for name in ("example.org", "wiki.corp.test")] == [for_any, for_private]


def test_the_developers_variables_are_read_as_their_tools_read_them():
    found = upstream.from_variables({"HTTPS_PROXY": "me:p%40ss@proxy:3128", "no_proxy": ".corp.test, 10.0.0.0/8"})
    assert found.proxy_for("example.org", is_tunnel=True).authorization == "Basic bWU6cEBzcw=="
    assert [found.proxy_for("a.corp.test", is_tunnel=True), found.proxy_for("a.test", is_tunnel=False)] == [None, None]
    assert (found.leaves_out("10.1.1.1"), found.leaves_out("192.0.2.1")) == (True, False)
    assert upstream.from_variables({"https_proxy": "proxy:3128", "all_proxy": "socks5://proxy"}).for_tunnels
    with pytest.raises(CageError) as caught:
        upstream.from_variables({"https_proxy": "socks5://me:secret@proxy:1080"})
    assert ("https_proxy" in str(caught.value), "secret" in str(caught.value)) == (True, False)


def exchange(server, content):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()) as jail:
        threading.Thread(target=server.handle, args=(listener.accept()[0],)).start()
        jail.sendall(content)
        jail.shutdown(socket.SHUT_WR)
        return jail.makefile("rb").read()


def test_the_connection_goes_to_the_address_that_was_checked(monkeypatch):
    answers, dialled, calls = iter([["10.0.0.1", "198.51.100.7"], ["127.0.0.1"]]), [], []

    def connect(address, patience):
        dialled.append(address)
        raise ConnectionRefusedError

    monkeypatch.setattr(dialling, "addresses_of", lambda name: next(answers))
    server = ProxyServer("team a", NameRules(spec_of(TEAM)), upstream.Upstream(), calls.append)
    monkeypatch.setattr(dialling, "socket", type("Socket", (), {"create_connection": staticmethod(connect)}))
    assert [exchange(server, GOOD[0])[9:12] for _ in range(2)] == [b"502", b"403"]
    assert (dialled, [call.verdict for call in calls]) == ([("198.51.100.7", 443)], ["allowed", "inward"])


def test_a_companys_proxy_gets_one_request_and_its_error_page_never_reaches_the_jail(monkeypatch):
    received = []

    def quote_the_request(listener):
        with listener.accept()[0] as connection:
            connection.settimeout(0.5)
            with contextlib.suppress(TimeoutError):
                received.extend(iter(lambda: connection.recv(4096), b""))
            connection.sendall(b"HTTP/1.1 503 No\r\n\r\n" + b"".join(received))

    monkeypatch.setattr(dialling, "addresses_of", lambda name: [])
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=quote_the_request, args=(listener,)).start()
        company = upstream.from_variables({"http_proxy": f"me:word@127.0.0.1:{listener.getsockname()[1]}"})
        answer = exchange(ProxyServer("team a", NameRules(spec_of(TEAM)), company, [].append), GOOD[1])
    sent = b"".join(received)
    assert (b"Basic bWU6d29yZA==" in sent, b"evil" in sent, sent.endswith(b"\r\n\r\nhi")) == (True, False, True)
    assert answer == b"HTTP/1.1 503 No\r\nContent-Length: 0\r\n\r\n"


def test_a_connection_is_known_by_its_process():
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.create_connection(listener.getsockname()):
        if not peer.inode_of(listener.getsockname(), ("0.0.0.0", 0)):
            pytest.skip("this kernel doesn't say whose a socket is")
        with listener.accept()[0] as connection:
            assert (peer.is_from(connection, os.getpid()), peer.is_from(connection, 2**22 + 1)) == (True, False)


def test_a_flood_of_names_fills_no_disk_and_leaves_room_for_the_allowed_ones(tmp_path):
    path, good = str(tmp_path / "a.json"), Call("example.org", 443, "allowed")
    record.add(path, {Call(f"n{number}.example.net", 443, "refused"): 1 for number in range(5000)}, "~/app")
    record.add(path, {good: 2}, "~/app")
    tally = record.read(path)
    assert (len(tally.rows), tally.left_out, tally.rows[good].count) == (MOST_ROWS + 1, 5000 - MOST_ROWS, 2)


def test_a_damaged_record_says_so_and_a_newer_one_is_left_alone(tmp_path):
    path, newer = tmp_path / "a.json", json.dumps({"format": 99})
    path.write_text('{"rows": [')
    record.add(str(path), {Call("example.org", 443, "allowed"): 1}, "~/app")
    assert [gap.cause for gap in record.read(str(path)).gaps] == ["damaged"]
    path.write_text(newer)
    record.add(str(path), {Call("example.org", 443, "allowed"): 1}, "~/app")
    assert path.read_text() == newer


@pytest.mark.parametrize(
    ("after", "days_left", "expected"),
    [
        (LEARNING, 20, []),
        (LEARNING, 5, ["after 2027-02-01 the jail will refuse names that are in use: new.test"]),
        (TEAM, 20, ["this run closes names that are in use: new.test"]),
        ({**LEARNING, "workstation": {}}, 20, ["this run closes names that are in use: wiki.corp.test"]),
        ({"workstation": {}}, 20, ["this run closes names that are in use: example.org, new.test, wiki.corp.test"]),
    ],
)
def test_a_run_warns_of_the_names_in_use_that_close(after, days_left, expected):
    now, tally = LAST_MOMENT - days_left * DAY, Tally()
    tally.add(Call("example.org", 443, "allowed"), now)
    tally.add(Call("wiki.corp.test", 443, "allowed"), now)
    tally.add(Call("new.test", 443, "learned"), now)
    tally.add(Call("old.test", 443, "learned"), now - 40 * DAY)
    notes = closings.notes("a", spec_of(LEARNING), spec_of(after), [tally], now, check_mode=False)
    assert [note.message.partition(". Fix")[0] for note in notes] == expected
