"""A call that was stopped for real, with the rule that stopped it and the line that would allow it."""

from __future__ import annotations

import ipaddress
from dataclasses import dataclass

from .._base.times import moment
from .._base.words import printable
from .._evidence.kills import Kill
from .._record.kills import KillDetails
from .._tetragon.rules import Rules
from .explain import Explanation, explain_connect, explain_open, labelled
from .names import Names


@dataclass(frozen=True)
class ExplainedKill:
    kill: Kill
    why: Explanation
    text: str

    @property
    def at(self) -> float:
        return float(self.kill["time"])

    def to_data(self) -> KillDetails:
        kill = self.kill
        return KillDetails(
            time=kill["time"],
            pod=kill["pod"],
            node=kill["node"],
            binary=kill["binary"],
            policy=kill["policy"],
            destination=kill["destination"],
            path=kill.get("path"),  # a stored one may leave it out
            killed=kill["killed"],
            rule=self.why.rule,
            allow=self.why.line,
            text=self.text,
        )


def explain_kill(kill: Kill, rules: Rules, names: Names) -> ExplainedKill:
    if kill["destination"]:
        protocol, address, port = kill["destination"]
        call = (protocol, ipaddress.ip_network(address), port)
        what, why = f"connecting to {labelled(names, call)}", explain_connect(rules, call, names, kill["pod"])
    else:
        what, why = f"opening {kill['path']}", explain_open(rules.secret_for(kill["path"] or ""))
    fate = "killed for" if kill["killed"] else "refused"
    text = f"{kill['binary']} in {kill['pod']} was {fate} {what} at {moment(kill['time'])}: {why.rule}"
    if why.line:
        text += f". To allow it, add to egress: {why.line}"
    return ExplainedKill(kill, why, printable(text))
