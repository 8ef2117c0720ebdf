"""Runs the collection as its users do, against a bed."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.rollout.rollout import Rollout
from ansible_collections.agentcage.fleet.plugins.module_utils._cluster.steps import (
    gateway,
    namespace,
    network_policy,
    runtime_class,
    tracing_policy,
    workload,
)
from ansible_collections.agentcage.fleet.plugins.module_utils._kube import connection
from ansible_collections.agentcage.fleet.plugins.module_utils._kube.api import Api

from tests.bed import programs
from tests.bed.cache import REPO
from tests.policies import valid

STEPS = (namespace, runtime_class, gateway, network_policy, tracing_policy, workload)
# Ansible's default less -C. The bed's hosts are on this machine, where compressing only costs time.
UNCOMPRESSED_SSH = {"ANSIBLE_SSH_ARGS": "-o ControlMaster=auto -o ControlPersist=60s"}


@dataclass
class Run:
    code: int
    output: str

    @property
    def summary(self):
        return self.output.partition("\nSummary")[2].partition("\nTASK")[0].partition("\nPLAY")[0]

    @property
    def changed(self):
        return sum(map(int, re.findall(r" changed=(\d+) ", self.output)))

    def succeeded(self):
        assert self.code == 0, self.output
        return self


def quick_launches():
    """Puts tests/quick_playbook.py in the place of ansible-playbook, if the session has a folder for it."""
    folder = os.environ.get("AGENTCAGE_LAUNCHES")
    return {"PATH": f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}"} if folder else {}


def ansible(bed, *arguments, env=None, cwd=REPO, program="ansible-playbook", timeout=900):
    # Any other program may have its own version of Ansible or its own copy of the collection.
    quick = quick_launches() if program in ("ansible-playbook", "ansible-runner") else {}
    done = subprocess.run(
        [program, *map(str, arguments)],
        cwd=cwd,
        env=bed.environment() | UNCOMPRESSED_SSH | quick | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
        check=False,
    )
    return Run(done.returncode, done.stdout)


def checkout(folder):
    """A repository with the project's files as they are now, and nothing that a build has left."""
    listed = subprocess.check_output(
        ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], cwd=REPO, text=True
    )
    for name in (name for name in listed.split("\0") if name and os.path.lexists(REPO / name)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(REPO / name, folder / name, follow_symlinks=False)
    who = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    for words in (["init", "-qb", "main"], ["add", "-A"], [*who, "commit", "-qm", "Start"]):
        subprocess.run(["git", *words], cwd=folder, check=True)
    return folder


def host_variables(bed):
    """What reaches a bed's workstations, and gives them ai-jail."""
    checksum = bed.folder / "ai-jail.sha256"
    return {
        "ansible_ssh_common_args": f"-F {bed.folder}/ssh_config",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ai_jail_src": f"{bed.folder}/ai-jail.tar.gz",
        "ai_jail_checksum": checksum.read_text() if checksum.exists() else "0" * 64,
    }


def write_inventory(bed, workstations=None, clusters=None, **variables):
    inventory = bed.folder / "inventory.json"
    groups = {"workstations": {"hosts": workstations or {}}, "clusters": {"hosts": clusters or {}}}
    inventory.write_text(
        json.dumps({"all": {"vars": host_variables(bed) | variables, "children": groups}}, default=str)
    )
    return inventory


def play(bed, playbook, *arguments, workstations=None, clusters=None, env=None, cwd=REPO, **variables):
    """Run a playbook of the collection on an inventory made of the arguments."""
    inventory = write_inventory(bed, workstations, clusters, **variables)
    path = playbook if "." in str(playbook) else "site.yml" if playbook == "site" else f"playbooks/{playbook}.yml"
    if variables.get("ansible_python_interpreter") == "/opt/python3.9/bin/python3":
        env = {"AGENTCAGE_HOST_PYTHON": str(programs.oldest_python() / "bin/python"), **(env or {})}
    return ansible(bed, path, "-i", inventory, *arguments, env=env, cwd=cwd)


def identity(cluster, name, *roles):
    """A kubeconfig that has only these roles of docs/rbac.yml."""
    cluster.kubectl("apply", "-f", str(REPO / "docs/rbac.yml"))
    cluster.kubectl("create", "serviceaccount", "-n", "kube-system", name)
    for role in roles:
        cluster.kubectl(
            "create",
            "clusterrolebinding",
            f"{name}-{role}",
            f"--clusterrole={role}",
            f"--serviceaccount=kube-system:{name}",
        )
    local = {"agentcage-state": "agentcage", "agentcage-sensor": "kube-system", "agentcage-verify-home": "agentcage"}
    for role, where in local.items() if roles else ():
        cluster.kubectl(
            "create",
            "rolebinding",
            "-n",
            where,
            f"{name}-{role}",
            f"--clusterrole={role}",
            f"--serviceaccount=kube-system:{name}",
        )
    token = cluster.kubectl("create", "token", "-n", "kube-system", name, "--duration=6h")
    return cluster.write_kubeconfig(cluster.folder / f"{name}.kubeconfig", cluster.url, token)


def rollout_of(kubeconfig, variables=None, *, check_mode=False, clock=time.time, **teams):
    api = Api(connection.resolve({}, {"kubeconfig": str(kubeconfig)}))
    return Rollout(api, valid(variables, **teams), check_mode=check_mode, clock=clock)


@dataclass
class Result:
    changes: list
    notes: list

    def said(self, level):
        return "\n".join(str(note) for note in self.notes if note.level == level)

    def succeeded(self):
        assert self.said("error") == ""
        return self

    @property
    def written(self):
        return [f"{change.action} {change.name}" for change in self.changes]


def roll_out(kubeconfig, variables=None, *, steps=STEPS, check_mode=False, **teams):
    """The steps of the clusters playbook, without Ansible's start-up."""
    result = Result([], [])
    for step in steps:
        rollout = rollout_of(kubeconfig, variables, check_mode=check_mode, **teams)
        step.run(rollout)
        result.changes += rollout.writer.changes
        result.notes += rollout.notes
    return result
