"""A real Envoy on a disposable machine, with its files put there as a kubelet would."""

from __future__ import annotations

import json
import secrets

from . import programs
from .machine import Machine
from .processes import wait_for

LOG = "/var/log/envoy"
_SWAP = """
import json, os, sys
os.makedirs("/etc/envoy/" + sys.argv[1])
os.chdir("/etc/envoy")
files = json.load(sys.stdin)
for name, text in files.items():
    with open(f"{sys.argv[1]}/{name}", "w") as file:
        file.write(text)
os.symlink(sys.argv[1], "..data_tmp")
os.rename("..data_tmp", "..data")
for name in files.keys() - set(os.listdir()):
    os.symlink(f"..data/{name}", name)
for name in os.listdir():
    if not name.startswith("..") and name not in files:
        os.unlink(name)
"""


def shares() -> dict:
    return {programs.envoy().parent: "/opt/envoy"}


def put_files(host: Machine, files: dict[str, str]) -> None:
    host.write("/etc/standins/swap.py", _SWAP)
    host.run(f"python3 /etc/standins/swap.py ..{secrets.token_hex(4)}", send=json.dumps(files))


def start(host: Machine, arguments: tuple[str, ...]) -> None:
    host.run(f"setsid /opt/envoy/envoy {' '.join(arguments)} </dev/null >>{LOG} 2>{LOG}.errors &")


def wait_for_version(host: Machine, version: str) -> None:
    ask = f"curl -s localhost:15129; sleep 0.1; tail -n 1 {LOG}"
    wait_for("Envoy", lambda: version in host.attempt(ask).stdout, 30, log=host.folder / f"upper{LOG}.errors")


def decisions(host: Machine) -> list[dict]:
    """What it has logged since this was last asked."""
    lines = map(json.loads, host.run(f"sleep 0.8; cat {LOG}; : >{LOG}").splitlines())
    return [line for line in lines if "verdict" in line]
