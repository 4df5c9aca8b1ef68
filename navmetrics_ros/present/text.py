"""Runs and summaries as plain-text tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from navmetrics_ros.analysis.summary.figures import NORMALISED, Summary
from navmetrics_ros.core.metrics import METRICS, TIME_PARTS, Unit, seconds_in, summed
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.time_split import UNEXPLAINED
from navmetrics_ros.present.formats import (
    INCOMPLETE,
    between,
    counted,
    figure,
    money,
    percent,
    printable,
    run_columns,
    short_id,
    shown,
)

if TYPE_CHECKING:  # it loads numpy, which a command without intervals does not need
    from navmetrics_ros.analysis.summary.intervals import Interval

_Intervals = Mapping[str, "Interval | None"] | None


def table(rows: Sequence[Sequence[str]], *, left: int = 1) -> str:
    """Aligned columns: the first `left` hold text, the rest figures."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if i < left else cell.rjust(width)
            for i, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def runs_text(runs: Sequence[Run]) -> str:
    columns = run_columns(runs)
    head = ["Run", "Outcome", "Source", *(column.title for column in columns), "Cost"]
    rows = [
        [
            *(str(number), run.outcome, run.optimal_source or "-"),
            *(column.text(run) for column in columns),
            money(run.cost.total, run.cost.missing),
        ]
        for number, run in enumerate(runs, 1)
    ]
    lines = [table([head, *rows], left=3)]
    if any(row[-1].endswith("*") for row in rows):
        lines.append(INCOMPLETE)
    noted: dict[str, list[str]] = {}
    for number, run in enumerate(runs, 1):
        for warning in run.warnings:
            noted.setdefault(warning, []).append(str(number))
    for warning, numbers in noted.items():
        where = "every run" if len(numbers) == len(runs) > 1 else f"run {', '.join(numbers)}"
        lines.append(f"{where}: {printable(warning)}")
    return "\n\n".join(filter(None, ["\n".join(lines), _splits_text(runs)]))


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
    return table([["Run", "Id", "Time, s", *map(str.capitalize, parts), "Events"], *rows], left=2)


def split_text(title: str, split: Mapping[str, float | None]) -> str:
    """The parts of some time, in seconds and as shares, and what they add up to."""
    whole_s = sum(filter(None, split.values()))
    parts = {name: s for name, s in split.items() if s or name != UNEXPLAINED}
    rows = [
        [name.capitalize(), figure(s, ",.1f"), percent(s / whole_s) if s and whole_s else ""]
        for name, s in (parts | {"duration": whole_s}).items()
    ]
    return table([[title, "s", "share"], *rows])


def summary_text(summary: Summary, intervals: _Intervals = None) -> str:
    outcomes = ", ".join(f"{count} {name}" for name, count in summary.outcomes.items())
    blocks = [
        f"Runs: {summary.runs}, scored: {summary.scored}" + (outcomes and f" ({outcomes})"),
        _metrics_text(summary, intervals),
        split_text(f"Time, mean of {counted(summary.time_split_runs)}", summary.time_split_s)
        if summary.time_split_s
        else "",
        _costs_text(summary) if summary.scored else "",
        "\n".join(f"Note: {printable(warning)}" for warning in summary.warnings),
    ]
    return "\n\n".join(filter(None, blocks))


def _metrics_text(summary: Summary, intervals: _Intervals) -> str:
    incomplete = ", incomplete" * bool(summary.headline.missing)
    rows = []
    for metric in summed():
        value = summary.metrics[metric.name]
        if value is None and (metric.minor or not summary.scored):
            continue
        if metric in TIME_PARTS.values():  # they have a table of their own
            continue
        text = shown(metric, value, unit=True)
        if metric.unit is Unit.MONEY and value is not None:
            text += f" {summary.currency} ({summary.cost_model}{incomplete})"
        if metric.name == "spl" and summary.spl_stderr is not None:
            text += f" ± {summary.spl_stderr:.3f}"
        rows.append([metric.title, text])
        if intervals:
            found = intervals[metric.name]
            rows[-1].append(between(metric, found.low, found.high) if found else "unknown")
    return table([["", "", "95% interval"], *rows] if intervals and rows else rows, left=3)


def normalised_text(scaled: Mapping[str, Mapping[str, float | None]]) -> str:
    rows = [[label, *map(figure, scores.values())] for label, scores in scaled.items()]
    return table([["Normalised", *(METRICS[name].title for name in NORMALISED)], *rows])


def _costs_text(summary: Summary) -> str:
    models = {"measured": summary.measured, "costnav": summary.costnav}
    if summary.cost_model == "itemised":
        models["itemised"] = summary.itemised
    if summary.delivery:
        models["delivery"] = summary.delivery
    rows = [[f"Per run, {summary.currency}", *models]]
    for line in dict.fromkeys(line for model in models.values() for line in model.lines):
        cells = (money(m.lines[line]) if line in m.lines else "-" for m in models.values())
        rows.append([line.capitalize(), *cells])
    totals = {"Cost": "cost_per_run", "Revenue": "revenue", "Profit": "profit_per_run"}
    totals["Hardware, once"] = "hardware"
    if any(model.training != 0 for model in models.values()):
        totals["Training, once"] = "training"
    for title, name in totals.items():
        rows.append([title, *(money(getattr(model, name)) for model in models.values())])
    rows.append(["Break-even, runs"])
    for model in models.values():
        losing = model.profit_per_run is not None and model.profit_per_run <= 0
        rows[-1].append("never" if losing else figure(model.break_even_runs, ",.0f"))
    if any(model.missing for model in models.values()):
        rows.append(["Totals", *("incomplete" if m.missing else "" for m in models.values())])
    return table(rows)
