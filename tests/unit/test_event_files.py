"""However a file is saved or cut into parts, it gives the same result."""

import gzip
import hashlib
import json
import os
import tracemalloc

import pytest
from ansible_collections.agentcage.fleet.plugins.module_utils._evidence import baseline, saved, summary, workers
from ansible_collections.agentcage.fleet.plugins.module_utils._evidence.calls import call_of
from ansible_collections.agentcage.fleet.plugins.module_utils._evidence.record import Evidence
from ansible_collections.agentcage.fleet.plugins.module_utils._manifests.objects import CANARY, CANARY_NAME

from tests.bed import recording

CLEAN = (recording.FOLDER / "observe.jsonl").read_text().replace("/usr/bin/git", "/usr/bin/gït")
EVENTS = [json.loads(line) for line in CLEAN.splitlines()]
CONNECT = next(line for line in CLEAN.splitlines(True) if "tcp_connect" in line and '"agentes"' in line)


def pretty(events, **options):
    return "".join(json.dumps(event, indent=2, ensure_ascii=False, **options) + "\n" for event in events)


def in_pieces(line, wrap):
    return "".join(wrap(line[at : at + 900], at + 900 >= len(line)) for at in range(0, len(line), 900))


DOCKER = "".join(in_pieces(line, lambda piece, _: json.dumps({"log": piece}) + "\n") for line in CLEAN.splitlines(True))
FORMS = {
    "plain": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "crlf and bom": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "cr": CLEAN.replace("\n", "\r"),
    "times with an offset": CLEAN.replace('Z"', '+0000"'),
    "utf-16": CLEAN.encode("utf-16"),
    "blank lines, no last newline": CLEAN.replace("\n", "\n\n").strip(),
    "containerd": "".join(
        in_pieces(line, lambda piece, last: f"2027-01-01T00:00:00.1Z stdout {'F' if last else 'P'} {piece}\n")
        for line in CLEAN.splitlines()
    ),
    "docker": DOCKER,
    "docker, pretty": pretty(map(json.loads, DOCKER.splitlines())),
    "a second policy": "".join(
        line + line.replace("agent-observe", "other") * ("kprobe" in line) for line in CLEAN.splitlines(True)
    ),
    "pretty": pretty(EVENTS),
    "pretty, sorted, cr": pretty(EVENTS, sort_keys=True).replace("\n", "\r"),
    "an array on one line": json.dumps(EVENTS),
    "an array, an event a line": "[\n" + ",\n".join(CLEAN.splitlines()) + "\n]\n",
    "an array with a bom, gzipped": gzip.compress(json.dumps(EVENTS, indent="\t").encode("utf-8-sig")),
    "an array from PowerShell": json.dumps(EVENTS, indent=4).replace("\n", "\r\n").encode("utf-16"),
    "two arrays": json.dumps(EVENTS[:5]) + json.dumps(EVENTS[5:]),
}


@pytest.fixture
def save(tmp_path):
    def save(content):
        (tmp_path / "events").write_bytes(content if isinstance(content, bytes) else content.encode())
        return [str(tmp_path / "events")]

    return save


def summarise(paths):
    return summary.summarise(paths, "agentes", {"app": "ai-agent"})


def collect(paths, evidence=None):
    evidence = evidence or Evidence("agentes", {"app": "ai-agent"})
    saved.collect(evidence, paths, None, 0, 2e9)
    return evidence


def outcome(evidence):
    return evidence.baseline.to_data(), evidence.through, evidence.skipped_lines


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_clean_files_result(save, form):
    expected, collected = summarise(save(CLEAN)), outcome(collect(save(CLEAN)))
    assert (sum(row["count"] for row in expected["destinations"]), expected["skipped_lines"]) == (10, 0)
    paths = save(FORMS[form])
    assert summarise(paths) == expected
    assert outcome(collect(paths, collect(paths))) == collected


@pytest.mark.parametrize("size", [1, 1500, 20_000])
@pytest.mark.parametrize("form", ["plain", "cr", "crlf and bom", "containerd", "docker", "a second policy"])
def test_parts_give_the_whole_files_result(save, monkeypatch, form, size):
    expected = summarise(save(CLEAN))
    monkeypatch.setattr(summary, "_PART", size)
    monkeypatch.setattr(workers, "_cores", lambda: 3)
    assert summarise(save(FORMS[form])) == expected


def test_a_worker_that_dies_or_cannot_start_loses_nothing(monkeypatch):
    def refuse():
        raise BlockingIOError

    parent = os.getpid()
    monkeypatch.setattr(workers, "_cores", lambda: 2)
    assert list(workers.spread(lambda n: os._exit(1) if n == 3 and os.getpid() != parent else n, range(9))) == [
        *range(9)
    ]
    with pytest.raises(ZeroDivisionError):
        list(workers.spread(lambda n: [1 / n] * 10**5, range(9)))
    monkeypatch.setattr(os, "fork", refuse)
    assert list(workers.spread(abs, range(9))) == [*range(9)]


@pytest.mark.parametrize("form", ["pretty", "an array on one line", "cr"])
def test_a_growing_file_is_collected_once(save, form):
    whole, evidence = FORMS[form].encode(), None
    for cut in [*range(0, len(whole), 1777), len(whole)]:
        evidence = collect(save(whole[:cut]), evidence)
    assert outcome(evidence) == outcome(collect(save(CLEAN)))


@pytest.mark.parametrize("damage", [pretty(EVENTS[:1])[:900], pretty(EVENTS[:1])[900:], "```json\n", "[" * 9 + "x"])
def test_damage_in_a_pretty_file_costs_no_other_event(save, damage):
    text = damage + "\n" + pretty(EVENTS[:7]) + damage + "\n" + pretty(EVENTS[7:])
    assert summarise(save(text)) == {**summarise(save(CLEAN)), "skipped_lines": 2}


@pytest.mark.parametrize("banner", ["\n", 'Defaulted container "export-stdout"\n'])
def test_files_that_start_alike_are_told_apart(tmp_path, save, banner):
    for name, part in (("a.log", EVENTS[:10]), ("b.log", EVENTS[10:])):
        (tmp_path / name).write_text(banner + "".join(json.dumps(event) + "\n" for event in part))
    assert outcome(collect([f"{tmp_path}/*.log"]))[:2] == outcome(collect(save(CLEAN)))[:2]


def test_a_cursor_named_after_a_banner_still_holds(save):
    evidence, text = Evidence("agentes", {}), ("started\n" + CLEAN).encode()
    evidence.cursors = {"file " + hashlib.sha256(b"started").hexdigest()[:16]: {"offset": len(text)}}
    assert not collect(save(text), evidence).baseline.tables["binaries"]


def test_an_empty_array_has_no_bad_line(save):
    assert summarise(save("[]\n")) == summarise(save(""))


def test_a_wrapped_line_that_never_ends_is_counted(save):
    assert summarise(save("2027-01-01T00:00:00.1Z stdout P {\n"))["skipped_lines"] == 1


@pytest.mark.parametrize("read", [summarise, collect])
@pytest.mark.parametrize(("start", "comma"), [("[", ","), ("", "\r")])
def test_memory_is_bounded_without_a_newline(save, read, start, comma):
    event = CONNECT.strip().replace('"cwd":"', '"cwd":"' + "x" * 10**5)
    paths = save(start + comma.join([event] * 100 + ["\0" * 10**7] + [event] * 100))
    tracemalloc.start()
    found = read(paths)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 10**6
    if read is summarise:
        assert (found["destinations"][0]["count"], found["skipped_lines"]) == (200, 1)


def test_dropped_events_are_summed(save):
    counts = ["153", 7, "-1", "9" * 5000, "²", None, True, [1]]
    notices = [json.dumps({"rate_limit_info": {"number_of_dropped_process_events": count}}) for count in counts]
    found = summarise(save("\n".join([*notices, '{"rate_limit_info": "153"}'])))
    assert (found["dropped_events"], found["skipped_lines"]) == (160, 1)


@pytest.mark.parametrize(("name", "label", "rows"), [(CANARY_NAME, CANARY, 0), (CANARY_NAME, "x", 1), ("x", CANARY, 1)])
def test_only_the_canary_is_left_out(save, name, label, rows):
    event = json.loads(CONNECT)
    event["process_kprobe"]["process"]["pod"] |= {"name": name, "pod_labels": {label: "true"}}
    assert len(summary.summarise(save(json.dumps(event)), None, {})["destinations"]) == rows


@pytest.mark.parametrize("pending", [0, 5000])
def test_counting_in_bulk_overflows_like_counting_one_by_one(save, monkeypatch, pending):
    monkeypatch.setattr(baseline, "BUDGETS", dict.fromkeys(baseline.BUDGETS, 3))
    monkeypatch.setattr(summary, "_MOST_PENDING", pending)
    monkeypatch.setattr(summary, "_PART", 9000)
    single = baseline.Baseline(scale=100)
    for event in EVENTS * 3:
        single.add(call_of(event))
    found = summary.summarise(save(CLEAN * 3), None, {})
    assert found["overflow"] == {name: seen.count for name, seen in single.overflow.items()}
    assert {"binaries", "destinations", "paths"} <= found["overflow"].keys()
    for name in ("binaries", "paths"):
        assert {row["path"]: row["count"] for row in found[name]} == {
            k: s.count for k, s in single.tables[name].items()
        }
