"""Runs and summaries as plain-text tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from navmetrics_ros.analysis.summary.figures import Summary
from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.cost.doubts import running_doubts
from navmetrics_ros.core.cost.lines import is_unpriced, known_lines_of, lines_of
from navmetrics_ros.core.metrics import TIME_PARTS, Unit, seconds_in, summed
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.time_split import UNEXPLAINED
from navmetrics_ros.present.formats import (
    INCOMPLETE,
    MIXED_CURRENCIES,
    Per,
    between,
    cost_scope,
    counted,
    figure,
    money,
    percent,
    printable,
    run_columns,
    scope_note,
    short_id,
    shown,
)
from navmetrics_ros.present.tables import Table, as_text

if TYPE_CHECKING:  # it loads numpy, which a command without intervals does not need
    from navmetrics_ros.analysis.summary.intervals import Interval

_Intervals = Mapping[str, "Interval | None"] | None


def runs_text(runs: Sequence[Run]) -> str:
    columns = run_columns(runs)
    per = Per.fitting(*(run.cost.total for run in runs))
    cost = "Cost" if per.runs == 1 else f"Cost × {per.runs:,}"
    fleet = len({run.robot for run in runs}) > 1
    names = ["Run", *["Robot"] * fleet, "Outcome", "Source"]
    head = [*names, *(column.title for column in columns), cost]
    rows = [
        [
            *(str(number), *[printable(run.robot)] * fleet, run.outcome, run.optimal_source or "-"),
            *(column.text(run) for column in columns),
            per.money(known_total(run.cost), run.cost.missing),
        ]
        for number, run in enumerate(runs, 1)
    ]
    lines = [as_text(Table(head, rows, range(len(names))))]
    if any(row[-1].endswith("*") for row in rows):
        lines.append(INCOMPLETE)
    if not any(run.scored for run in runs):  # else the summary tells
        lines += _unscored_prices([run for run in runs if known_total(run.cost) is not None])
    noted: dict[str, list[str]] = {}
    for number, run in enumerate(runs, 1):
        for warning in run.warnings:
            noted.setdefault(warning, []).append(str(number))
    for warning, numbers in noted.items():
        where = "every run" if len(numbers) == len(runs) > 1 else f"run {', '.join(numbers)}"
        lines.append(f"{where}: {printable(warning)}")
    return "\n\n".join(filter(None, ["\n".join(lines), _splits_text(runs)]))


def _unscored_prices(billed: Sequence[Run]) -> list[str]:
    lines = {line for run in billed for line in lines_of(run.cost)}
    known = {line for run in billed for line in known_lines_of(run.cost)}
    scope = scope_note(lines, missing=lines - known)
    doubts = {doubt for run in billed for doubt in running_doubts(settings_with(run.settings))}
    return [f"The {scope}.", *(f"Note: {doubt}" for doubt in sorted(doubts))] if billed else []


def _splits_text(runs: Sequence[Run]) -> str:
    """Each run's split, with the id that `explain` takes."""
    if not any(run.time_split_s for run in runs):
        return ""
    gaps = any(seconds_in(UNEXPLAINED, run) for run in runs)
    parts = [part for part in TIME_PARTS if gaps or part != UNEXPLAINED]
    rows = [
        [
            *(str(number), short_id(run.id), figure(run.duration_s, ".1f")),
            *(figure(seconds_in(part, run), ".1f") for part in parts),
            figure(None if run.events is None else len(run.events), ".0f"),
        ]
        for number, run in enumerate(runs, 1)
    ]
    head = ["Run", "Id", "Time, s", *map(str.capitalize, parts), "Events"]
    return as_text(Table(head, rows, range(2)))


def split_text(title: str, split: Mapping[str, float | None]) -> str:
    """The parts of some time, in seconds and as shares, and what they add up to."""
    whole_s = sum(filter(None, split.values()))
    parts = {name: s for name, s in split.items() if s or name != UNEXPLAINED}
    rows = [
        [name.capitalize(), figure(s, ",.1f"), percent(s / whole_s) if s and whole_s else ""]
        for name, s in (parts | {"duration": whole_s}).items()
    ]
    return as_text(Table([title, "s", "share"], rows))


def summary_text(summary: Summary, intervals: _Intervals = None) -> str:
    outcomes = ", ".join(f"{count} {name}" for name, count in summary.outcomes.items())
    blocks = [
        f"Runs: {summary.runs}, scored: {summary.scored}" + (outcomes and f" ({outcomes})"),
        _metrics_text(summary.as_shown(), intervals),
        split_text(f"Time, mean of {counted(summary.time_split_runs)}", summary.time_split_s)
        if summary.time_split_s
        else "",
        _costs_text(summary) if summary.scored else "",
        "\n".join(f"Note: {printable(warning)}" for warning in summary.warnings),
    ]
    return "\n\n".join(filter(None, blocks))


def _metrics_text(summary: Summary, intervals: _Intervals) -> str:
    head = summary.headline
    about = summary.cost_model + ", incomplete" * bool(head.incomplete)
    if is_unpriced(head.lines):
        about += f"; {cost_scope(head.known_lines)}"
    rows = []
    for metric in summed():
        value = summary.metrics[metric.name]
        if value is None and (metric.minor or not summary.scored):
            continue
        if metric in TIME_PARTS.values():  # they have a table of their own
            continue
        per = Per.fitting(value, head.cost_per_run) if metric.unit is Unit.MONEY else Per(1)
        text = shown(metric, per.scaled(value), unit=True)
        if metric.unit is Unit.MONEY and value is not None:
            text += f" {summary.currency} ({about})"
        rows.append([per.title(metric.title), text])
        if intervals:
            found = None if value is None else intervals[metric.name]
            ends = found and between(metric, found.low * per.runs, found.high * per.runs)
            rows[-1].append(ends or ("" if value is None else "unknown"))
    rows = [["", "", "95% interval"], *rows] if intervals and rows else rows
    return as_text(Table(rows[0], rows[1:], range(3))) if rows else ""


def _costs_text(summary: Summary) -> str:
    if summary.mixes_currencies:
        return MIXED_CURRENCIES
    head = summary.headline
    models = {summary.cost_model: head}
    if summary.delivery:
        models["delivery"] = summary.delivery
    per = Per.fitting(head.cost_per_run)
    rows = [[f"{per.words.capitalize()}, {summary.currency}", *models]]
    for line in dict.fromkeys(line for model in models.values() for line in model.lines):
        cells = (per.money(m.lines[line]) if line in m.lines else "-" for m in models.values())
        rows.append([line.capitalize(), *cells])
    totals = {"Cost": "cost_per_run", "Revenue": "revenue", "Profit": "profit_per_run"}
    for title, name in totals.items():
        rows.append([title, *(per.money(getattr(model, name)) for model in models.values())])
    rows.append(["Hardware, once", *(money(model.hardware) for model in models.values())])
    if any(model.training != 0 for model in models.values()):
        rows.append(["Training, once", *(money(model.training) for model in models.values())])
    rows.append(["Break-even, runs"])
    for model in models.values():
        rows[-1].append("never" if model.never_pays else figure(model.break_even_runs, ",.0f"))
    if any(model.incomplete for model in models.values()):
        rows.append(["Totals", *("incomplete" if m.incomplete else "" for m in models.values())])
    lines = [as_text(Table(rows[0], rows[1:]))]
    if head.cost_per_run is not None:
        lines.append(f"The {scope_note(head.lines, summary.cost_model, head.missing)}.")
    if any(model.depreciation and model.break_even_runs for model in models.values()):
        lines.append("Break-even leaves depreciation out: it is the hardware that is paid back.")
    if late := [name for name, model in models.items() if model.pays_too_late]:
        which = f" ({', '.join(late)})" * (len(models) > 1)
        lines.append(f"Break-even{which} lies beyond the robot's life.")
    return "\n".join(lines)
