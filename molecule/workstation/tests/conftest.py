import shlex

import pytest

from tests.bed import internet
from tests.bed.bed import Bed

# An "agent" that runs its first argument in a shell, with the rest as $1, $2 and so on.
SHELL_AGENT = '#!/bin/sh\nscript=$1\nshift\nexec sh -c "$script" agent "$@"\n'


@pytest.fixture(scope="session")
def host():
    (host,) = Bed("molecule-workstation").workstations()
    if host.attempt("test -e /etc/standins").returncode:
        internet.start(host)
    host.write("/opt/shell-agent/claude", SHELL_AGENT)
    host.run("chmod +x /opt/shell-agent/claude")
    return host


@pytest.fixture(scope="session")
def launcher(host):
    """Run a script in the jail that typing `claude` starts."""

    def run(script, folder="src/app", user="dev1", before="", arguments=()):
        command = shlex.join(["claude", script, *arguments])
        return host.attempt(f"cd {shlex.quote(folder)} && PATH=/opt/shell-agent:$PATH && {before} {command}", user)

    return run


@pytest.fixture(scope="session", params=["launcher", "ai-jail"])
def jail(request, host, launcher):
    """Both ways into a project's jail."""

    def by_hand(script, folder="src/app", user="dev1", before=""):
        return host.attempt(f"cd {shlex.quote(folder)} && {before} ai-jail -- sh -c {shlex.quote(script)}", user)

    return launcher if request.param == "launcher" else by_hand
