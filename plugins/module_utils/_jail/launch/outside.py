"""The few commands that run outside the jail: a login needs the browser, and an update the installation."""

from __future__ import annotations

import os
import signal
from collections.abc import Sequence
from typing import NoReturn

from ..projects import Projects
from . import programs
from .plan import NotInstalled
from .reach import AgentsReach
from .running import RESET_SIGNALS
from .store import UserStore

QUESTIONS = ("--version", "-v", "-V", "--help", "-h")


def become(program: str, words: Sequence[str], environment: dict[str, str]) -> NoReturn:
    for number in RESET_SIGNALS:
        signal.signal(number, signal.SIG_DFL)
    os.execve(program, list(words), environment)


def run(projects: Projects, store: UserStore, words: Sequence[str]) -> NoReturn:
    """Away from the project, and without any variable that leads to a folder that an agent can write."""
    reach = AgentsReach(projects, store)
    search = reach.trusted(os.environ.get("PATH", ""))

    def leads_there(value: str) -> bool:
        parts = value.replace(":", " ").replace("=", " ").split()
        return any(reach.wrote(part) for part in parts if part.startswith("/"))

    program = programs.find(words[0], search)
    if not program or reach.wrote(program):
        raise NotInstalled(words[0])
    environment = {name: value for name, value in os.environ.items() if not leads_there(value)}
    os.chdir("/")
    become(program, words, {**environment, "PATH": os.pathsep.join(search), "PWD": "/"})
