"""Where the money went, and what would change it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from navmetrics_ros.analysis.summary.figures import Summary
from navmetrics_ros.analysis.summary.intervals import Interval
from navmetrics_ros.core.cost.bill import CostSummary
from navmetrics_ros.core.cost.lines import is_unpriced
from navmetrics_ros.core.cost.models import MODELS
from navmetrics_ros.core.metrics import Unit, summed
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.present.formats import Per, cost_scope, scope_note
from navmetrics_ros.present.report import charts
from navmetrics_ros.present.report.money_levers import TIME, Lever, levers


@dataclass(frozen=True)
class Money:
    """The report's section on money.

    `models` are the chosen one and the delivery, and `others` the rest. `headline_per` is the
    number of runs that the headline shows each metric for, and `per` that of all other amounts.
    `zero_at` is the multiple of the shock coefficient at which each model's profit is 0.
    """

    models: Mapping[str, CostSummary]
    others: Mapping[str, CostSummary]
    per: Per
    headline_per: Mapping[str, Per]
    scope_note: str
    scope_tag: str | None
    levers: Sequence[Lever]
    break_even_chart: str | None
    break_even_range: tuple[float, float | None] | None
    shock_chart: str | None
    coefficient: float | None
    zero_at: Mapping[str, float]

    @property
    def time_unknown(self) -> bool:
        return any(lever.name == TIME and lever.gain is None for lever in self.levers)


def money_of(tally: Tally, summary: Summary, profit: Interval | None) -> Money:
    others = {name: getattr(summary, name) for name in MODELS}
    models = {summary.cost_model: others.pop(summary.cost_model)}
    if summary.delivery:
        models["delivery"] = summary.delivery

    head, payback, span = summary.headline, None, None
    if head.payback_per_run is not None and head.hardware is not None and head.training is not None:
        outlay, back = head.hardware + head.training, head.depreciation or 0.0
        spread = (profit.low + back, profit.high + back) if profit else None
        payback = charts.break_even(outlay, head.payback_per_run, spread, summary.currency)
        if spread and head.break_even_runs:
            span = outlay / spread[1], (outlay / spread[0] if spread[0] > 0 else None)

    follows = not tally.count("given_wear")
    worn = {
        name: (model.profit_per_run, model.maintenance)
        for name, model in (("measured", summary.measured), ("costnav", summary.costnav))
        if follows and model.maintenance and model.profit_per_run is not None
        if name in ("measured", summary.cost_model)
    }
    coefficients = tally.counts("shock")
    return Money(
        models=models,
        others=others,
        per=Per.fitting(head.cost_per_run),
        headline_per={
            m.name: Per.fitting(summary.metrics[m.name], head.cost_per_run)
            if m.unit is Unit.MONEY
            else Per(1)
            for m in summed()
        },
        scope_note=scope_note(head.lines, summary.cost_model, head.missing),
        scope_tag=cost_scope(head.known_lines)
        if is_unpriced(head.lines) and head.cost_per_run is not None
        else None,
        levers=levers(tally, summary),
        break_even_chart=payback,
        break_even_range=span,
        shock_chart=charts.shock(worn, summary.currency) if worn else None,
        coefficient=float(*coefficients) if len(coefficients) == 1 else None,
        zero_at={name: 1 + earned / wear for name, (earned, wear) in worn.items()},
    )
