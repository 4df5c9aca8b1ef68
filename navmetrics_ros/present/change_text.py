"""What changed between two periods, in words."""

from collections.abc import Iterator, Sequence

from navmetrics_ros.analysis.explain.change import Cause, MetricChange, Newcomer, Suspect
from navmetrics_ros.analysis.explain.periods import DaySpan, TwoPeriods
from navmetrics_ros.core.cost.lines import is_unpriced
from navmetrics_ros.core.metrics import Metric, Unit
from navmetrics_ros.present.blocks import Block, Lines
from navmetrics_ros.present.formats import (
    cost_scope,
    counted,
    money,
    shown,
)
from navmetrics_ros.present.origins_text import group_text, origin_lines

_MOST_RIVALS = 3


def periods_blocks(found: TwoPeriods) -> list[Block]:
    if found.after is None:
        return [Lines([f"No day stands out as a change, in any group: {_span(found.before)}."])]
    blocks: list[Block] = [
        Lines([f"Before: {_span(found.before)}", f"After:  {_span(found.after)}"])
    ]
    for change in found.changes:
        blocks += _change(change, found)
    return [*blocks, Lines([f"Note: {warning}" for warning in found.warnings])]


def _span(span: DaySpan) -> str:
    days = dict.fromkeys((span.first_day, span.last_day))
    return f"{' to '.join(days)}, {counted(span.runs, 'scored run')}"


def _amount(metric: Metric, value: float | None, low: float | None, high: float | None) -> str:
    ends = " to ".join(shown(metric, end, change=True) for end in (low, high))
    return shown(metric, value, change=True, unit=True) + f" ({ends})" * (low is not None)


def _change(found: MetricChange, periods: TwoPeriods) -> Iterator[Block]:
    metric, change = found.metric, found.change
    before, after = (shown(metric, value, unit=True) for value in (change.a, change.b))
    title = metric.title
    if metric.unit is Unit.MONEY:
        title += f", {periods.currency} ({cost_scope(periods.cost_lines)})"
    amount = _amount(metric, change.difference, change.low, change.high)
    lines = [f"{title}: {before} before and {after} after, {amount}: {change.words}."]
    if change.is_shown and not (found.causes or found.shift):
        lines.append("The runs are too few, or too alike, to lay that on one group or day.")
    yield Lines(lines)
    for cause in found.causes:
        yield Lines(list(_cause(metric, cause, periods)), _title(cause, found.causes))
    if shift := found.shift:
        yield Lines(
            [
                f"Another mix of runs makes {shift.share:.0%} of the change: those with "
                f"{group_text(shift.group)} went from {shift.share_before:.0%} to "
                f"{shift.share_after:.0%} of them."
            ]
        )
    yield Lines([_newcomer(metric, newcomer) for newcomer in found.newcomers])


def _title(cause: Cause, causes: Sequence[Cause]) -> str:
    same = (c for c in causes if c.group == cause.group and c.day < cause.day and not cause.new)
    if any(earlier.effect * cause.effect < 0 for earlier in same):
        return f"Then {_suspect(cause)} went the other way."
    either = "; or ".join(map(_suspect, (cause, *cause.rivals[:_MOST_RIVALS])))
    return f"Cause: {'either ' * bool(cause.rivals)}{either}."


def _suspect(suspect: Suspect) -> str:
    if suspect.new:
        where = f" at {group_text(suspect.group)}" * bool(suspect.group)
        later = " and those after it" * suspect.and_later
        return f"{group_text(suspect.new)}{later}{where}, which came in on {suspect.day}"
    first, last = suspect.days
    doubt = f" (or any day from {first} to {last})" * (first != last)
    return f"something {_where(suspect)} from {suspect.day}{doubt}"


def _where(suspect: Suspect) -> str:
    return f"at {group_text(suspect.group)}" if suspect.group else "in all groups"


def _cause(metric: Metric, cause: Cause, periods: TwoPeriods) -> Iterator[str]:
    share = f", which makes {cause.share or 0.0:.0%} of the change" * (cause.share is not None)
    amount = _amount(metric, cause.effect, cause.low, cause.high)
    yield f"{metric.title} {amount} in {counted(cause.runs)}{share}."
    yield from origin_lines(cause.origins)
    if cause.cost is not None:
        scope = ", in energy only" * is_unpriced(periods.cost_lines)
        verb = "cost" if cause.cost > 0 else "saved"
        yield f"Those seconds {verb} {money(abs(cause.cost))} {periods.currency} in all{scope}."
    if cause.rivals:
        yield "The runs cannot tell these apart. The figures are those of the first."


def _newcomer(metric: Metric, found: Newcomer) -> str:
    spread = (
        f"{group_text(found.new)}, which came in on {found.day} and went from "
        f"{found.share_before:.0%} to {found.share_after:.0%} of the runs"
    )
    if found.effect is None:
        return f"Not cleared: {spread}. No runs without it are alike enough to judge it by."
    amount = _amount(metric, found.effect, found.low, found.high)
    verdict = "Not the cause" if found.cleared else "Not cleared"
    return f"{verdict}: {spread}. Against like runs without it, it makes {amount}."
