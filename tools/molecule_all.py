"""Runs Molecule scenarios three at a time, and prints the log of each that fails."""

from __future__ import annotations

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def run(scenario: str) -> str:
    if os.geteuid() and "workstations:" in (ROOT / "molecule" / scenario / "inventory.yml").read_text():
        print(f"molecule {scenario}: skipped, as disposable workstations need root", flush=True)
        return "skipped"
    if scenario == "real_tetragon" and not os.environ.get("AGENTCAGE_REAL_KUBECONFIG"):
        print(f"molecule {scenario}: skipped, as AGENTCAGE_REAL_KUBECONFIG names no cluster", flush=True)
        return "skipped"
    started = time.monotonic()
    done = subprocess.run(
        [Path(sys.executable).with_name("molecule"), "test", "--scenario-name", scenario],
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=os.environ | {"NO_COLOR": "1", "COLUMNS": "200"},
        text=True,
        check=False,
    )
    outcome = "failed" if done.returncode else "passed"
    log = done.stdout if done.returncode else ""
    print(f"{log}molecule {scenario}: {outcome} in {time.monotonic() - started:.0f} s", flush=True)
    return outcome


def main() -> int:
    # In reverse, the longest one starts first.
    every = sorted((path.parent.name for path in ROOT.glob("molecule/*/molecule.yml")), reverse=True)
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(run, sys.argv[1:] or every))
    print("molecule:", ", ".join(f"{outcomes.count(word)} {word}" for word in ("passed", "failed", "skipped")))
    return int("failed" in outcomes)


if __name__ == "__main__":
    sys.exit(main())
