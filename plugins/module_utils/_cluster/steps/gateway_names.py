"""The names that a team's gateway has seen, set against the team's policy."""

from __future__ import annotations

import datetime

from ..._base.commands import command
from ..._base.errors import CageError, Message
from ..._base.tally import Tally
from ..._base.words import some
from ..._kube.connection import Unreachable
from ..._usage.allowlist import Allowlist
from ..._usage.review import NamesReview
from ..._usage.write_up import use_of
from ..gate import store
from ..rollout.rollout import Rollout, Tenant

_NOTICE = datetime.timedelta(days=7)


def tally_of(rollout: Rollout, team: str) -> Tally | None:
    record = store.names(rollout.view.api, rollout.policy.fleet, check_mode=True).get(team).read()
    return record.tally if record else None


def review_of(rollout: Rollout, tenant: Tenant) -> NamesReview:
    review = NamesReview("cluster")
    review.add(Allowlist.of(rollout.policy, tenant.name, "cluster"), tally_of(rollout, tenant.name))
    return review


def tell(rollout: Rollout, tenant: Tenant, *, has_changed: bool) -> None:
    """Warns of names in use that this run closes, or that close when learning ends within a week."""
    until, now = tenant.learn_until, rollout.clock()
    today = datetime.datetime.fromtimestamp(now, datetime.timezone.utc).date()
    if not (until - today <= _NOTICE if until else has_changed):
        return
    try:
        review = review_of(rollout, tenant)
    except Unreachable:
        raise
    except CageError as error:
        rollout.note("warning", Message(f"which names are in use is unknown: {error.what}", error.fix), tenant.name)
        return
    rows = review.in_use_but_unlisted(0 if until else now - tenant.cluster.gate.lookback.seconds)
    if rows:
        closes = "would refuse" if rollout.check_mode else "now refuses"
        when = f"after {until} the gateway will refuse" if until else f"the gateway {closes}"
        what = f"{when} names that are in use: {some((f'{row.what} [{use_of(row, review)}]' for row in rows), 10)}"
        rollout.note(
            "warning", Message(what, f"run {command('review', tenant.name)} for the lines to paste"), tenant.name
        )
