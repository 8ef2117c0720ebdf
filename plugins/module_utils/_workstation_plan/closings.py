"""Warns of the names that a host's records show in use, and that a rollout or the end of learning closes. Pure."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._base.commands import command
from .._base.errors import Message
from .._base.notes import Note
from .._base.tally import Tally
from .._base.words import some
from .._jail.proxy.rules import NameRules
from .._jail.teams import Spec

_DAY = 86400
_IN_USE, _NOTICE = 30 * _DAY, 7 * _DAY


def _passes(rules: NameRules, name: str, now: float) -> bool:
    return rules.verdict(name, now) != "refused"


def notes(
    team: str, before: Spec | None, after: Spec, tallies: Sequence[Tally], now: float, *, check_mode: bool
) -> Iterator[Note]:
    """`before` is the team as the launchers have it so far."""
    rows: Mapping[str, None] = dict.fromkeys(
        call.name
        for tally in tallies
        for call, use in tally.rows.items()
        if call.verdict in ("allowed", "learned") and use.last >= now - _IN_USE
    )
    old, new = NameRules(before or after), NameRules(after)
    closed = [
        name
        for name in sorted(rows)
        if (_passes(old, name, now) and not _passes(new, name, now))
        or (old.is_private(name) and not new.is_private(name))
    ]
    closing = [
        name for name in sorted(rows) if _passes(new, name, now) and not _passes(new, name, now + _NOTICE + _DAY)
    ]
    fix = f"if the work needs them, run {command('collect', team)}, and then review.yml for the lines to paste"
    if closed:
        what = f"this run {'would close' if check_mode else 'closes'} names that are in use: {some(closed, 10)}"
        yield Note("warning", str(Message(what, fix)), team)
    if closing:
        what = f"after {after['learn_until']} the jail will refuse names that are in use: {some(closing, 10)}"
        yield Note("warning", str(Message(what, fix)), team)
