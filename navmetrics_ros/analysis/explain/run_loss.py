"""What one run lost in all, so that the worst runs can be told."""

from typing import NamedTuple

from navmetrics_ros.analysis.explain.losses import Total, losses_of, plus, was_hit
from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import settings_with

_NEGLIGIBLE_SPL = 0.01


class RunLoss(NamedTuple):
    """The seconds that its events lost, and their cost. A failure loses its whole bill and fee.

    None is unknown, and `money` lacks a part if it is `incomplete`. `spl` is what it lacks of 1.
    """

    money: float | None
    incomplete: bool
    seconds: float | None
    failed_or_hit: bool
    spl: float

    @classmethod
    def of(cls, run: Run) -> "RunLoss":
        unseen = run.events is None
        total = Total() if unseen else Total(lost_s=0.0)
        for loss in losses_of(run):
            total.add(loss)
        seconds = None if unseen else total.lost_s
        if run.arrived or not run.scored:
            spl = 0.0 if run.spl is None else 1 - run.spl
            return cls(total.cost, total.incomplete or unseen, seconds, was_hit(run), spl)
        # Of a job's runs only the last, which has its verdict, could have earned the fee.
        fee = 0.0 if run.on_time is None else settings_with(run.settings).cost.fee
        money = plus(known_total(run.cost), fee or None)
        return cls(money, bool(run.cost.missing), seconds, True, 1.0)

    @property
    def is_any(self) -> bool:
        return bool(self.failed_or_hit or self.money or self.seconds or self.spl > _NEGLIGIBLE_SPL)

    def badness(self, *, priced: bool = True) -> tuple[float, ...]:
        """Money counts to the cent, or a trace of energy would outrank a run with no meter."""
        cents = round(100 * (self.money or 0.0)) if priced else 0
        return cents, self.failed_or_hit, self.seconds or 0.0, self.spl
