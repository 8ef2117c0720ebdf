"""Reads the `cage_*` variables of the inventory's hosts, as plain Python values."""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ansible.errors import AnsibleError
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import AnsibleVaultError, VaultHelper
from ansible.template import Templar

from ..module_utils._base.errors import CageError
from ..module_utils._base.hiding import Secrets
from ..module_utils._policy import variables as known
from ..module_utils._policy.egress import Track
from ..module_utils._policy.fleet import Host
from ..module_utils._policy.problems import Problem
from ._source import Sources
from ._values import TooDeep, children_of, is_literal, native, require_modest

GROUPS: dict[Track, str] = {"workstation": "workstations", "cluster": "clusters"}


def today() -> datetime.date:
    return datetime.datetime.now(datetime.timezone.utc).date()


class HostVariables(Mapping[str, Any]):
    """One host's variables, each templated when it is asked for."""

    def __init__(self, raw: Mapping[str, Any], templar: Templar) -> None:
        self.raw, self._templar = raw, templar

    def __getitem__(self, name: str) -> Any:
        require_modest(self.raw[name])
        return self._templar.template(self.raw[name])

    def __contains__(self, name: object) -> bool:
        return name in self.raw

    def __iter__(self) -> Iterator[str]:
        return iter(self.raw)

    def __len__(self) -> int:
        return len(self.raw)


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _is_of_the_vault(error: BaseException) -> bool:
    """The error of a vaulted string has no public class, and names its context."""
    return isinstance(error, AnsibleVaultError) or getattr(error, "context", None) == "vault"


def _unreadable(error: Exception) -> CageError:
    if isinstance(error, CageError):
        return error
    if not isinstance(error, AnsibleError) or any(isinstance(cause, RecursionError) for cause in _with_causes(error)):
        return TooDeep()
    vaulted = any(map(_is_of_the_vault, _with_causes(error)))
    fix = "give the vault's password" if vaulted else "define what it uses, or mark literal braces !unsafe"
    return CageError(f"the variable can't be read: {error.message.rstrip('.')}", fix)


class Inventory:
    """As one task sees it. `secrets` gathers the vaulted text in all that has been read."""

    def __init__(
        self, task_variables: Mapping[str, Any], templar: Templar, loader: DataLoader, extra: Mapping[str, Any]
    ) -> None:
        self.own = HostVariables(task_variables, templar)
        self._sources, self.secrets = Sources(loader), Secrets()
        self._templar, self._extra = templar, extra
        self._literals: dict[int, tuple[Any, Any]] = {}  # by identity, with the raw value, which keeps that its own

    def variables_of(self, host: str) -> HostVariables:
        """Ansible's own view of another host lacks `hostvars`, which a policy may use."""
        hostvars = self.own.raw["hostvars"]
        raw = {**hostvars.raw_get(host), "hostvars": hostvars}
        return HostVariables(raw, self._templar.copy_with_new_env(available_variables=raw))

    def _note_secrets(self, value: Any, variables: HostVariables) -> None:
        """Of a value, and of the variables that its templates name.

        A vaulted file's text counts only where a template names it, or every word of a policy there would be hidden.
        """
        waiting, seen = [(value, False)], {id(variables.raw.get("vars"))}
        while waiting:
            part, named = waiting.pop()
            if id(part) in seen:
                continue
            seen.add(id(part))
            waiting += ((child, named) for child in children_of(part))
            from_vaulted_file = named and isinstance(part, str) and self._sources.in_vaulted_file(part)
            if from_vaulted_file or VaultHelper.get_ciphertext(part, with_tags=False):
                with contextlib.suppress(AnsibleError):  # what can't be decrypted can't be shown either
                    self.secrets.add(str(part))
            if isinstance(part, str) and "{" in part:
                waiting += ((variables.raw[word], True) for word in re.findall(r"\w+", part) if word in variables)

    def _value_of(self, name: str, variables: HostVariables) -> Any:
        """A group's hosts share its values, so one without a template is read once for all of them."""
        raw = variables.raw[name]
        if id(raw) in self._literals:
            return self._literals[id(raw)][1]
        require_modest(raw)
        needs_no_templating = is_literal(raw)
        value = native(raw if needs_no_templating else variables[name], self._sources)
        self._note_secrets(raw, variables)
        if needs_no_templating:
            self._literals[id(raw)] = raw, value
        return value

    def _lifted_floor(self, floor: Any) -> Iterator[Problem]:
        """With hash_behaviour=merge the inventory adds keys to an extra variable. Only `exceptions` can loosen it."""
        given = self._extra.get("cage_floor")
        if isinstance(given, Mapping) and "exceptions" not in given and floor.get("exceptions"):
            what = "the inventory adds these to the floor that was given with -e, as hash_behaviour is merge"
            yield Problem(None, "cage_floor.exceptions", what, "move them to the floor's own file, or remove them")

    def read(self, name: str, tracks: Sequence[Track], variables: HostVariables, given: Mapping[str, Any]) -> Host:
        """`given` are a task's own arguments, already templated, which stand in for the variables of their names."""
        names = [variable for variable in variables if variable.startswith("cage_")]
        wanted = [variable for variable in filter(known.is_read, names) if variable not in given]
        if any(variable.startswith(known.TEAM_PREFIX) for variable in given):
            wanted = [variable for variable in wanted if not variable.startswith(known.TEAM_PREFIX)]
        values, problems = {}, []
        for variable in (*wanted, *given):
            try:
                if variable in given:
                    values[variable] = native(given[variable], self._sources)
                    self._note_secrets(given[variable], variables)
                else:
                    values[variable] = self._value_of(variable, variables)
            except (AnsibleError, CageError, RecursionError) as error:
                why = _unreadable(error)
                problems.append(Problem(known.team_of(variable), variable, why.what, why.fix))
                values[variable] = {}
        problems += (*known.misspelt(names, tracks), *self._lifted_floor(values.get("cage_floor")))
        warnings = (*known.near_misses(names), *known.outdented(values, variables))
        return Host(name, tuple(tracks), values, tuple(problems), warnings)

    def hosts(self) -> Iterator[Host]:
        return (host for host, _ in self.hosts_with_variables())

    def hosts_with_variables(self) -> Iterator[tuple[Host, HostVariables]]:
        """The whole inventory, whatever --limit says."""
        groups = self.own.raw["groups"]
        members = {track: set(groups.get(group, ())) for track, group in GROUPS.items()}
        for name in groups["all"]:
            variables = self.variables_of(name)
            yield self.read(name, [track for track in GROUPS if name in members[track]], variables, {}), variables


def connection_variables(variables: Mapping[str, Any]) -> dict[str, Any]:
    options = native(variables.get("cage_connection")) or {}
    if not isinstance(options, dict):
        raise CageError("cage_connection is not a mapping of options", "put a context's name in cage_context")
    named = {option: native(variables.get(f"cage_{option}")) for option in ("kubeconfig", "context")}
    options = {**options, **{option: value for option, value in named.items() if value}}
    # AWX's one kubeconfig serves every cluster, so its current context is not this one's.
    if "cage_shared_credential" in variables and not options.get("context") and not options.get("host"):
        raise CageError(
            "the cluster has no cage_context, and AWX's kubeconfig may hold several clusters",
            "name its context in cage_context",
        )
    return options
