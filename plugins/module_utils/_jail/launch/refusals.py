"""Names each host that a jail was refused, with the line that would allow it.

Where a jail has ai-jail's proxy, only that program's log has them.
The agent's arguments reach the jail in a variable, so no prompt is in that log.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Iterable

from ..._base import names
from ..._base.errors import Message
from ..._base.words import some
from ..grants import Lists
from .site import NO_TEAM

LOG = ".local/share/ai-jail/history.jsonl"
_MOST_KEPT = 2**18  # bytes. ai-jail reads the whole log at each start.
_QUIET_FOR = 86400  # seconds; agents ask for some hosts at every start
_HOST = r"[a-z0-9.-]{1,253}"


def _allows(granted: Iterable[str], host: str) -> bool:
    return any(names.covers(pattern, host) for top in granted for pattern in names.with_subdomains(top))


def line_for_name(host: str, *, is_private: bool) -> str:
    if is_private:
        return f"workstation: {{private_hosts: [{host}]}}"
    return f"egress: [{{host: {host}, tracks: [workstation]}}]"


def line_for(url: str, granted: Lists, *, is_private: bool = False) -> str | None:
    """The line of a team's policy that this address needs, if it needs one."""
    found = re.match(rf"\w+://(?:[^/]*@)?({_HOST})(?::([0-9]+))?", url.lower())
    if not found:
        return None
    host, port = found[1], int(found[2] or 0)
    if host in ("localhost", "127.0.0.1"):
        return None if port in granted["forward_ports"] else f"workstation: {{local_ports: [{port}]}}"
    if _allows(granted["allow_private_hosts"], host):
        return None
    return (
        None if _allows(granted["allow_hosts"], host) and not is_private else line_for_name(host, is_private=is_private)
    )


def advice(team: str, lines: Iterable[str]) -> str:
    where = "your team's policy" if team == NO_TEAM else f"cage_team_{team}"
    return f"add to {where}: {'; '.join(lines)}"


class Refusals:
    """Made before the jail starts. A log that the developer had or asked for is theirs, and is never deleted."""

    def __init__(self, home: str, store: str, *, is_wanted: bool) -> None:
        path, mark = f"{home}/{LOG}", f"{store}/owns-the-log"
        if is_wanted:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(mark)
        elif not os.path.exists(path):
            os.close(os.open(mark, os.O_CREAT, 0o600))
        elif os.path.getsize(path) > _MOST_KEPT and os.path.exists(mark):
            os.unlink(path)  # running jails go on with the file that they have open
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
        self._log = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
        os.lseek(self._log, 0, os.SEEK_END)

    def _refused(self) -> dict[str, bool]:
        """For each host, whether it was refused for its address."""
        refused = {}
        with os.fdopen(self._log, "rb") as log:
            for line in (line for line in log if b'"deny"' in line):
                with contextlib.suppress(KeyError, TypeError, ValueError):
                    entry = json.loads(line)
                    if re.fullmatch(_HOST, entry["host"]) and entry["host"].strip("0123456789."):
                        refused[entry["host"]] = entry["reason"] == "forbidden-address-range"
        return refused

    def tell(self, team: str, granted: Lists, told: dict[str, float]) -> list[Message]:
        """Updates `told`. Jails that run at the same time share the log, so a host may be another's."""
        now = time.time()
        for host in [host for host, at in told.items() if now - at > _QUIET_FOR]:
            del told[host]
        refused = self._refused()
        lines = {host: line_for(f"https://{host}", granted, is_private=refused[host]) for host in refused}
        new = {host: line for host, line in lines.items() if line and host not in told}
        shown = dict(list(new.items())[:10])
        told.update(dict.fromkeys(shown, now))
        what = f"while the jail ran, it was refused {some(new, 10)}"
        return [Message(what, f"if the work needs that, {advice(team, shown.values())}")] if new else []
