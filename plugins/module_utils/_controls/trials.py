"""What was tried and seen, and the state of a control that follows from it. Both tracks speak these words."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypedDict, get_args

from .._base.errors import CageError, Message
from .._base.notes import Level, Note
from .._base.words import printable, some

Control = Literal["filesystem", "egress", "secrets", "kernel", "no_escape", "no_push", "tenants", "visibility"]
ControlState = Literal["failed", "unknown", "configured", "verified", "not_applicable"]  # worst first
CONTROLS: tuple[Control, ...] = get_args(Control)
STATES: tuple[ControlState, ...] = get_args(ControlState)
# Within one control a canary outranks a look at the settings, which it confirms.
_DECIDING: tuple[ControlState, ...] = ("failed", "unknown", "verified", "configured", "not_applicable")
_LONGEST, _MOST_PLACES = 1000, 10


class TrialData(TypedDict):
    control: Control
    tried: str
    state: ControlState
    seen: str
    fix: str
    where: list[str]


class JudgementData(TypedDict):
    state: ControlState
    reason: str
    trials: list[TrialData]


@dataclass(frozen=True)
class Trial:
    control: Control
    tried: str
    state: ControlState
    seen: str
    fix: str = ""
    where: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.control not in CONTROLS or self.state not in STATES:
            raise ValueError("not a control and a state")
        for name in ("tried", "seen", "fix"):
            object.__setattr__(self, name, printable(getattr(self, name)[:_LONGEST]))
        object.__setattr__(self, "where", tuple(printable(place[:_LONGEST]) for place in self.where))

    def __str__(self) -> str:
        return f"{self.tried}: {self.seen}"

    def to_data(self) -> TrialData:
        return {
            "control": self.control,
            "tried": self.tried,
            "state": self.state,
            "seen": self.seen,
            "fix": self.fix,
            "where": list(self.where),
        }


@dataclass(frozen=True)
class Judgement:
    """One control's trials, the deciding ones first, and what follows from them."""

    trials: list[Trial]

    @property
    def state(self) -> ControlState:
        return self.trials[0].state if self.trials else "unknown"

    @property
    def deciding(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.state == self.state]

    @property
    def reason(self) -> str:
        reasons = list(dict.fromkeys(map(str, self.deciding)))
        text = "; ".join(reasons[:2]) or "nothing was looked at"
        if len(reasons) > 2:
            text += f" (and {len(reasons) - 2} more)"
        # A part that the policy leaves out must not hide behind the parts that held.
        left_out = dict.fromkeys(trial.seen for trial in self.trials if trial.state == "not_applicable")
        if left_out and self.state == "verified":
            text += f". Not covered: {'; '.join(left_out)}"
        return text

    def to_data(self) -> JudgementData:
        return {"state": self.state, "reason": self.reason, "trials": [trial.to_data() for trial in self.trials]}


def setting(
    control: Control, tried: str, faults: Sequence[str], fix: str, good: str = "the settings are as the policy asks"
) -> Trial:
    """A look at what is in place, which proves nothing."""
    if faults:
        return Trial(control, tried, "failed", some(faults, 5), fix)
    return Trial(control, tried, "configured", good)


def canary(control: Control, tried: str, *, breach: str | None, doubt: str | None, held: str, fix: str) -> Trial:
    """`breach` is what got through. `doubt` says how a twin failed, so that being stopped shows nothing."""
    if breach:
        return Trial(control, tried, "failed", breach, fix)
    return Trial(control, tried, "unknown", doubt) if doubt else Trial(control, tried, "verified", held)


def learning(until: object) -> Trial:
    """However well the rest holds, where the agent's data goes is open."""
    seen = f"any public name passes through {until}, as the team has learn_until"
    return Trial(
        "egress", "Read the policy", "unknown", seen, "add the names from review to egress, and remove that key"
    )


def for_all(controls: Iterable[Control], tried: str, state: ControlState, seen: str, fix: str = "") -> list[Trial]:
    return [Trial(control, tried, state, seen, fix) for control in controls]


def could_not_look(controls: Iterable[Control], tried: str, why: CageError | Message) -> list[Trial]:
    return for_all(controls, tried, "unknown", why.what, why.fix)


def fold(trials: Iterable[Trial]) -> list[Trial]:
    """Trials that differ only in their place become one."""
    places: dict[Trial, dict[str, None]] = {}
    for trial in trials:
        places.setdefault(replace(trial, where=()), {}).update(dict.fromkeys(trial.where))

    def capped(listed: list[str]) -> tuple[str, ...]:
        more = len(listed) - _MOST_PLACES
        return (*listed[:_MOST_PLACES], f"and {more} more") if more > 1 else tuple(listed)

    return [replace(trial, where=capped(list(where))) for trial, where in places.items()]


def judge(trials: Iterable[Trial]) -> dict[Control, Judgement]:
    ordered = sorted(trials, key=lambda trial: _DECIDING.index(trial.state))
    return {control: Judgement([trial for trial in ordered if trial.control == control]) for control in CONTROLS}


def controls_to_data(controls: Mapping[Control, Judgement]) -> dict[Control, JudgementData]:
    """As modules return them, and as report.json has them."""
    return {name: judgement.to_data() for name, judgement in controls.items()}


def notes_of(team: str, controls: Mapping[Control, Judgement], *, strict: bool) -> Iterator[Note]:
    """One note with every state, and one for each trial that failed or stayed unknown, with all its controls."""
    by_state = {state: [name for name in CONTROLS if controls[name].state == state] for state in STATES}
    yield Note("info", "; ".join(f"{state}: {', '.join(names)}" for state, names in by_state.items() if names), team)
    shared: dict[Trial, list[Control]] = {}
    for name in (*by_state["failed"], *by_state["unknown"]):
        for trial in controls[name].deciding:
            shared.setdefault(replace(trial, control=CONTROLS[0]), []).append(name)
    for trial, names in shared.items():
        where = f" ({some(trial.where)})" if trial.where else ""
        level: Level = "error" if trial.state == "failed" or strict else "warning"
        yield Note(level, str(Message(f"{', '.join(names)} {trial.state}. {trial}{where}", trial.fix)), team)
