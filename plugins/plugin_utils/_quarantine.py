"""What the two actions of a quarantine share."""

from __future__ import annotations

import time

from ..module_utils._base.errors import CageError
from ..module_utils._base.quarantine import NO_REASON, QuarantineOrder
from ..module_utils._policy.problems import PolicyError
from ..module_utils._policy.resolve import Policy
from ._action import CageAction, Spec

REASON_OPTION: Spec = {"reason": {"type": "str", "default": ""}}
_LONGEST_REASON = 500


def order_of(action: CageAction, policy: Policy) -> QuarantineOrder:
    """A missing reason holds nothing up."""
    is_on, given = action.args["state"] == "present", action.args["reason"]
    still_listed = [team for team in policy.only if team in policy.quarantined]
    if not is_on and not policy.has_whole_quarantine_list:
        raise PolicyError(policy.problems)
    if still_listed and not is_on:
        raise CageError(f"cage_quarantined still has {', '.join(still_listed)}", "take it out there first")
    # `-e cage_reason=two words` ends the value at the space, and Ansible keeps the rest apart.
    rest = action.extra_variables.get("_raw_params", "") if given == action.extra_variables.get("cage_reason") else ""
    reason = " ".join(f"{given} {rest}".split())[:_LONGEST_REASON]
    return QuarantineOrder(is_on, time.time(), action.who(), reason or NO_REASON)
