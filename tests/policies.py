"""Shorthand for resolving policies in tests."""

import datetime

from ansible_collections.agentcage.fleet.plugins.module_utils._policy.resolve import resolve

TODAY = datetime.date(2027, 1, 15)


def policy_of(variables=None, **teams):
    variables = {**{f"cage_team_{name}": team for name, team in teams.items()}, **(variables or {})}
    return resolve(variables, ("workstation", "cluster"), TODAY)


def valid(variables=None, **teams):
    policy = policy_of(variables, **teams)
    assert list(map(str, policy.problems)) == []
    return policy


def team_of(raw, variables=None):
    return valid(variables, a=raw).teams["a"]
