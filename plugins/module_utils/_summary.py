"""The end of a run: what became of each host, and what needs a person's attention."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ._base.notes import Level, Note, by_message, message_of, teams_in
from ._base.words import some

# Each of these roles leaves its result in <role>_result.
ROLES = (
    *("bubblewrap", "ai_jail", "jail_policy", "agent_bootstrap", "jail_launchers", "jail_audit"),
    *("cluster_preflight", "agent_namespace", "runtime_class", "egress_gateway", "network_policy"),
    *("tracing_policy", "agent_workload"),
    *("cluster_removal", "tetragon_collect", "tetragon_review", "tetragon_rollback"),
    *("jail_collect", "jail_collect_pulled", "cluster_quarantine", "jail_quarantine", "jail_quarantine_listed"),
    *("jail_verify", "cluster_verify", "fleet_report", "pull_timer", "awx_controller"),
)
KEYS = (
    *("skipped", "changed", "server", "notes", "incomplete", "stopped"),
    *("unreachable", "reachable", "msg", "stderr", "module_stderr"),
)
HostState = Literal["ok", "changed", "incomplete", "failed", "unreachable", "held", "skipped"]
_HEADINGS: dict[Level, str] = {"error": "Errors", "warning": "Warnings", "info": "Notes"}


@dataclass
class HostOutcome:
    state: HostState
    changed_roles: list[str] = field(default_factory=list)
    server: str | None = None
    notes: list[Note] = field(default_factory=list)
    incomplete_teams: list[str] = field(default_factory=list)  # caged, but some of their policy can't work there


def reason_of(result: Mapping[str, Any]) -> str:
    text = " ".join(str(result.get(name) or "") for name in ("msg", "stderr", "module_stderr"))
    return " ".join(text.split())[:2000] or "no reason was given"


def outcome(results: Mapping[str, Mapping[str, Any]], stopped: Mapping[str, Any] | None) -> HostOutcome:
    """`results` are a host's registered results by role. `stopped` is the result that ended its play early."""
    ran = {role: result for role, result in results.items() if not result.get("skipped")}
    found = HostOutcome(
        "skipped",
        [role for role, result in ran.items() if result.get("changed")],
        next((result["server"] for result in ran.values() if result.get("server")), None),
        [Note(**note) for result in ran.values() for note in result.get("notes", ())],
        sorted({team for result in ran.values() for team in result.get("incomplete", ())}),
    )
    stopped = stopped or next((result for result in ran.values() if result.get("stopped")), None)
    every = [*ran.values(), *([stopped] if stopped else [])]
    lost = next((result for result in every if result.get("unreachable") or result.get("reachable") is False), None)
    if lost:
        found.state = "unreachable"
        found.notes.append(Note("error", reason_of(lost)))
    elif stopped:
        found.state = "held" if stopped.get("held") else "failed"
        found.notes.append(Note("error", reason_of(stopped)))
    elif any(note.level == "error" for note in found.notes):
        found.state = "failed"
    elif found.incomplete_teams:
        found.state = "incomplete"
    elif ran:
        found.state = "changed" if found.changed_roles else "ok"
    return found


def _host_lines(outcomes: Mapping[str, HostOutcome], *, check_mode: bool) -> list[str]:
    rows: dict[tuple[str, str], list[str]] = {}
    for host, found in outcomes.items():
        details = [f"API server {found.server}"] if found.server else []
        if found.changed_roles:
            details.append(f"{'would change' if check_mode else 'changed'}: {', '.join(found.changed_roles)}")
        if found.incomplete_teams:
            details.append(f"not all that is asked for works, see the warnings of: {some(found.incomplete_teams, 8)}")
        state: str = "would change" if check_mode and found.state == "changed" else found.state
        rows.setdefault((state, "; ".join(details)), []).append(host)
    lines = []
    for (state, details_text), hosts in rows.items():
        # Hosts in trouble are all named, however many.
        names = ", ".join(hosts) if state in ("failed", "unreachable", "held") else some(hosts, 8)
        lines.append(f"  {state:<13}{names}" + (f"  ({details_text})" if details_text else ""))
    return lines


def _note_line(group: Sequence[Note], where: Mapping[Note, Iterable[str]]) -> str:
    """One message. Its teams stand after the hosts on which it holds for them: `[one, two] a, b; [two] c: ...`."""
    by_hosts: dict[tuple[str, ...], list[Note]] = {}
    for note in group:
        by_hosts.setdefault(tuple(where[note]), []).append(note)
    subjects = "; ".join((f"[{some(hosts)}] " if hosts else "") + teams_in(notes) for hosts, notes in by_hosts.items())
    return f"{subjects}{': ' if group[0].team else ''}{message_of(group)}"


def render(outcomes: Mapping[str, HostOutcome], general: Sequence[Note], *, check_mode: bool) -> str:
    lines = ["Summary (check mode: nothing was written)" if check_mode else "Summary"]
    lines += _host_lines(outcomes, check_mode=check_mode)
    where: dict[Note, dict[str, None]] = {note: {} for note in general}
    for host, found in outcomes.items():
        for note in found.notes:
            where.setdefault(note, {})[host] = None
    for level, heading in _HEADINGS.items():
        listed = [f"  - {_note_line(group, where)}" for group in by_message(where, level)]
        lines += ["", heading, *listed] if listed else []
    return "\n".join(lines)
