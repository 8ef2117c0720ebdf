from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict
from typing import ClassVar

from ansible import constants
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils._base.errors import CageError, Message
from ..module_utils._base.notes import Note
from ..module_utils._base.words import counted
from ..module_utils._kube import connection
from ..module_utils._policy import fleet
from ..module_utils._policy.egress import TRACKS
from ..module_utils._policy.problems import PolicyError
from ..module_utils._policy.resolve import Policy
from ..module_utils._policy.variables import cut_short
from ..plugin_utils._action import CageAction, Result, Spec
from ..plugin_utils._inventory import connection_variables, today

_NO_TEAM_NAMED = Message("cage_only is blank, and remove never takes away every team", "add -e cage_only=<team>")
_NO_HOST = Message("no host is in the group workstations or clusters", "check -i, and the groups' names")


class ActionModule(CageAction):
    argument_spec: ClassVar[Spec] = {
        "connections": {"type": "bool", "default": True},
        "partial": {"type": "bool", "default": False},
        "removal": {"type": "bool", "default": False},
        "track": {"type": "str", "choices": list(TRACKS)},
        "show": {"type": "list", "elements": "str", "choices": ["errors", "warnings"], "default": []},
    }

    def _collisions(self, hosts: list[fleet.Host], policies: dict[str, Policy]) -> Iterator[str]:
        clusters, environment = {}, self.environment()
        for name in (host.name for host in hosts if "cluster" in host.tracks):
            try:
                found = connection.resolve(environment, connection_variables(self.inventory.variables_of(name)))
                found.check_not_redirected()
            except (AnsibleError, CageError) as error:
                yield f"cluster {name}: {error}"
            else:
                teams = policies[name].teams.values()
                clusters[name] = (found, {team.cluster.namespace for team in teams if team.cluster})
        yield from map(str, connection.collisions(clusters))

    def _errors(self, hosts: list[fleet.Host], in_play: list[fleet.Host], policies: dict[str, Policy]) -> Iterator[str]:
        # A team to be removed has often left the inventory already.
        yield from fleet.errors(hosts, policies, only_known=not self.args["removal"], whole=not self.args["partial"])
        if self.args["removal"] and not all(policies[host.name].only for host in in_play):
            yield str(_NO_TEAM_NAMED)
        if not any(host.tracks for host in hosts) and not self.args["partial"]:
            yield str(_NO_HOST)
        if self.args["connections"]:
            yield from self._collisions(in_play, policies)

    def _notes(self, hosts: list[fleet.Host], in_play: list[fleet.Host], policies: dict[str, Policy]) -> Iterator[Note]:
        yield from cut_short(self.extra_variables)
        yield from fleet.notes(hosts, policies, whole=not self.args["partial"])
        if self.args["track"]:
            yield from fleet.nothing_to_do(in_play, policies, self.args["track"])

    def _refusal(self, errors: list[str]) -> Result:
        listed = str(PolicyError(errors))
        if "errors" not in self.args["show"]:
            return {"failed": True, "msg": f"{listed}\nNothing was changed.", "errors": errors}
        Display().display(listed, color=constants.COLOR_ERROR)
        return {"failed": True, "msg": f"Nothing was changed. Mend the {counted(len(errors), 'error')} above."}

    def act(self) -> Result:
        hosts, playing = list(self.inventory.hosts()), set(self.variables["ansible_play_hosts_all"])
        in_play = [host for host in hosts if host.name in playing]
        policies = fleet.resolve_all(hosts, today())
        errors = [self.inventory.secrets.hide(error) for error in self._errors(hosts, in_play, policies)]
        if errors:
            return self._refusal(errors)
        notes = self.without_secrets(dict.fromkeys(self._notes(hosts, in_play, policies)))
        if "warnings" in self.args["show"]:
            self.report((note for note in notes if note.level == "warning"), [])
        teams = sorted({name for policy in policies.values() for name in policy.teams})
        return {"teams": teams, "notes": [asdict(note) for note in notes]}
