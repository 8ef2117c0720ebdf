"""The base of the actions that work on a cluster. They run in the controller's own process."""

from __future__ import annotations

import contextlib
from typing import ClassVar

from ansible.utils.display import Display

from ..module_utils._base.errors import CageError
from ..module_utils._base.processes import run
from ..module_utils._cluster.gate.outboxes import ClusterOutboxes
from ..module_utils._cluster.rollout.rollout import Rollout
from ..module_utils._kube import connection
from ..module_utils._kube.api import Api
from ..module_utils._kube.connection import Unreachable
from ..module_utils._record.delivery import Courier
from ._action import DEFER_OPTION, POLICY_OPTIONS, CageAction, Result, Spec
from ._inventory import connection_variables
from ._yaml import diff_of

# Imported here, it is loaded once and inherited by every worker. If it is missing, its first use says so.
with contextlib.suppress(ImportError):
    import kubernetes.client  # noqa: F401

CONNECTION_OPTIONS: Spec = {
    "kubeconfig": {"type": "raw", "no_log": True},
    "context": {"type": "str"},
    "host": {"type": "str"},
    "api_key": {"type": "str", "no_log": True},
    "username": {"type": "str"},
    "password": {"type": "str", "no_log": True},
    "validate_certs": {"type": "bool", "aliases": ["verify_ssl"]},
    "ca_cert": {"type": "path", "aliases": ["ssl_ca_cert"]},
    "client_cert": {"type": "path", "aliases": ["cert_file"]},
    "client_key": {"type": "path", "aliases": ["key_file"], "no_log": False},
    "proxy": {"type": "str"},
    "no_proxy": {"type": "str"},
    "proxy_headers": {"type": "dict", "no_log": True},
    "persist_config": {"type": "bool"},
    "impersonate_user": {"type": "str"},
    "impersonate_groups": {"type": "list", "elements": "str"},
    "timeout": {"type": "float"},
}


class ClusterAction(CageAction):
    argument_spec: ClassVar[Spec] = {**POLICY_OPTIONS, **DEFER_OPTION, **CONNECTION_OPTIONS}
    needs_only = lenient = False

    def step(self, rollout: Rollout) -> Result | None:
        raise NotImplementedError

    def _target(self) -> connection.Connection:
        environment = self.environment()
        given = {name: self.args[name] for name in CONNECTION_OPTIONS}
        own = connection.resolve(environment, connection_variables(self.inventory.own), given)
        if "host" in own.from_environment:
            # Validation checks this too, but a role can run without it.
            peers: dict[str, tuple[connection.Connection, set[str]]] = {}
            for name in self.variables.get("ansible_play_hosts_all", ()):
                options = connection_variables(self.inventory.variables_of(name))
                peers[name] = (connection.resolve(environment, options), set())
            collision = next(connection.collisions(peers), None)
            if collision:
                raise CageError(collision.what, collision.fix)
        return own

    def connect(self, name: str) -> tuple[Api, str]:
        """Another cluster of the inventory, and its fleet."""
        if name not in self.variables["hostvars"]:
            raise CageError(f"the cluster {name} is not in the inventory", "correct cluster.gate.after.cluster")
        theirs = self.inventory.variables_of(name)
        other = connection.resolve(self.environment(), connection_variables(theirs))
        if other.server == self._target().server and other.from_environment:
            raise CageError(
                f"K8S_AUTH_* would send the requests for {name} to this cluster's own server",
                "unset those variables, and give each cluster its cage_kubeconfig",
            )
        return Api(other), str(theirs.get("cage_fleet") or "default")

    def actor(self) -> dict[str, str]:
        """Who is running this, for a team's history. AWX sets the awx_* variables."""
        named = {"job": "awx_job_id", "commit": "awx_project_revision"}
        found = {key: str(self.variables[name]) for key, name in named.items() if self.variables.get(name)}
        folder = self.variables.get("inventory_dir")
        commit = run(["git", "rev-parse", "HEAD"], timeout=5, cwd=folder).stdout.strip() if folder else ""
        return {
            "who": self.who(),
            **({"commit": commit} if commit else {}),
            **found,
        }

    def outboxes(self, rollout: Rollout, courier: Courier | None = None) -> ClusterOutboxes | None:
        """Without a courier, events are only added, and the next collection delivers them."""
        if not courier and not self.keeps_record:
            return None
        return ClusterOutboxes(rollout, self.variables["inventory_hostname"], courier or Courier(None))

    def act(self) -> Result:
        policy = self.policy(
            "cluster", needs_only=self.needs_only or bool(self.args.get("promote")), lenient=self.lenient
        )
        rollout, result = None, {}
        try:
            rollout = Rollout(Api(self._target()), policy, check_mode=self._task.check_mode)
            host = self.variables["inventory_hostname"]
            rollout.progress.say = lambda text: Display().display(f"[{host}] {text}")
            result = self.step(rollout) or {}
        except CageError as error:
            result = {"failed": True, "msg": str(error), "reachable": not isinstance(error, Unreachable)}
        return {**(self._outcome(rollout) if rollout else {}), **result}

    def _outcome(self, rollout: Rollout) -> Result:
        changes = sorted(rollout.writer.changes, key=lambda change: change.team or "")
        shown = self._task.diff
        diff = [diff_of(change.name, shown and change.before, shown and change.after) for change in changes]
        return {
            **self.report(sorted(rollout.notes, key=lambda note: note.team or ""), diff),
            "server": rollout.view.api.server,
            "changes": [{"team": change.team, "action": change.action, "object": change.name} for change in changes],
        }
