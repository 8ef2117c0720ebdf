"""All that a person needs to judge one team on one cluster."""

from __future__ import annotations

from dataclasses import asdict, dataclass

from .._base.stored import Data
from .._policy.cluster import Stage
from .._usage.review import NamesReview
from . import moves
from .checks import Case, Check
from .conduct import Conduct
from .standing import KillNotice, Standing
from .state import State

_MOST_ROWS = 60  # of each list, in a report


@dataclass(frozen=True)
class Review:
    cluster_name: str
    case: Case  # with the state as the next rollout would leave it, before any step
    stored: State | None  # the state as the cluster has it
    digest: str
    checks: list[Check]  # none if there is no step to take
    conduct: Conduct
    narrower_cover: list[str]
    handwritten: list[str]
    names: NamesReview | None = None  # for a team with a gateway

    @property
    def stage(self) -> Stage:
        return self.case.state.stage

    @property
    def next(self) -> Stage | None:
        return moves.next_step(self.case.state, self.case.cluster)

    @property
    def blocking(self) -> list[Check]:
        return [check for check in self.checks if check.blocks]

    @property
    def ready(self) -> bool:
        return bool(self.next) and not self.blocking

    def standing(self, stored: State) -> Standing:
        """For the report, which tells what the cluster has, and not what a rollout would make of it."""
        conduct = self.conduct
        lengths = len(conduct.destinations), len(conduct.would_stop), len(conduct.unused)
        return Standing(
            stage=stored.stage,
            target=self.case.cluster.stage,
            next=self.next,
            ready=self.ready,
            hold=stored.hold,
            digest=self.digest,
            checks=self.checks,
            history=stored.history,
            observed_since=stored.observed_since or self.case.now,
            collected=conduct.collected,
            gaps=conduct.gaps,
            destinations=conduct.destinations[:_MOST_ROWS],
            would_stop=conduct.would_stop[:_MOST_ROWS],
            unused=conduct.unused[:_MOST_ROWS],
            rows_left_out=sum(max(0, length - _MOST_ROWS) for length in lengths),
            kills=[KillNotice(kill.at, kill.text) for kill in conduct.kills],
            kill_count=self.case.evidence.kill_count if self.case.evidence else 0,
        )

    def to_data(self) -> Data:
        """As the module tetragon_review returns it."""
        conduct = self.conduct
        return {
            "stage": self.stage,
            "next": self.next,
            "ready": self.ready,
            "digest": self.digest,
            "checks": [asdict(check) for check in self.checks],
            "narrower_cover": self.narrower_cover,
            "handwritten": self.handwritten,
            "history": [entry.to_data() for entry in self.case.state.history],
            "collected": conduct.collected,
            "destinations": [row.to_data() for row in conduct.destinations],
            "would_stop": [row.to_data() for row in conduct.would_stop],
            "unused": conduct.unused,
            "unreachable": conduct.unreachable,
            "images_never_observed": conduct.images_never_observed,
            "egress_lines": conduct.egress_lines,
            "gaps": [asdict(gap) for gap in conduct.gaps],
            "kills": [kill.to_data() for kill in conduct.kills],
            "names": self.names and self.names.to_data(),
        }
