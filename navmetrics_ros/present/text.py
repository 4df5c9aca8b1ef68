"""Runs and summaries as plain-text tables."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from navmetrics_ros.analysis.summary.figures import Summary
from navmetrics_ros.core.run import Run

if TYPE_CHECKING:  # it loads numpy and scipy, which a command without intervals does not need
    from navmetrics_ros.analysis.summary.details import Details


def figure(value: float | None, form: str = ".3f") -> str:
    return "unknown" if value is None else format(value, form)


def money(value: float | None) -> str:
    """Energy costs a fraction of a cent a run, so small amounts keep their digits."""
    return figure(value, ",.2f" if abs(value or 0.0) >= 1 or not value else ".5f")


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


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
    head = ["run", "outcome", "source", "time s", "path m", "optimal m", "SPL", "hits", "N·s", "Wh"]
    rows = [
        [
            str(number),
            run.outcome,
            run.optimal_source or "-",
            figure(run.duration_s, ".1f"),
            figure(run.path_length_m, ".2f"),
            figure(run.optimal_length_m, ".2f"),
            figure(run.spl) if run.scored else "-",
            figure(run.collisions, "d"),
            figure(run.impulse_n_s, ".2f"),
            figure(run.energy_wh, ".3f"),
            money(run.cost.total)
            + ("*" if run.cost.missing and run.cost.total is not None else ""),
        ]
        for number, run in enumerate(runs, 1)
    ]
    lines = [table([[*head, "cost"], *rows], left=3)]
    if any(row[-1].endswith("*") for row in rows):
        lines.append("* incomplete: a line of the cost is unknown")
    noted: dict[str, list[str]] = {}
    for number, run in enumerate(runs, 1):
        for warning in run.warnings:
            noted.setdefault(warning, []).append(str(number))
    for warning, numbers in noted.items():
        where = "every run" if len(numbers) == len(runs) > 1 else f"run {', '.join(numbers)}"
        lines.append(f"{where}: {printable(warning)}")
    return "\n".join(lines)


def summary_text(summary: Summary, details: "Details | None" = None) -> str:
    outcomes = ", ".join(f"{count} {name}" for name, count in summary.outcomes.items())
    blocks = [f"Runs: {summary.runs}, scored: {summary.scored}" + (outcomes and f" ({outcomes})")]
    if summary.scored:
        blocks.append(_scores_text(summary, details))
    if details and (rows := _detail_rows(details)):
        blocks.append(table(rows))
    if summary.scored:
        blocks.append(_costs_text(summary))
    if summary.warnings:
        blocks.append("\n".join(f"Note: {printable(warning)}" for warning in summary.warnings))
    return "\n\n".join(blocks)


def _scores_text(summary: Summary, details: "Details | None") -> str:
    error = "" if summary.spl_stderr is None else f" ± {summary.spl_stderr:.3f}"
    percent, cash = partial(figure, form=".1%"), summary.headline
    unit = f"{summary.currency} ({summary.cost_model}{', incomplete' * bool(cash.missing)})"
    scores: list[tuple[str, str, Callable[[float | None], str], str]] = [
        ("SPL", "spl", figure, error),
        ("Success rate", "success_rate", percent, ""),
        ("Collision rate", "collision_rate", percent, ""),
        ("SLA compliance", "sla_compliance", percent, ""),
        ("Cost per run", "cost_per_run", money, f" {unit}"),
        ("Profit per run", "profit_per_run", money, f" {unit}"),
    ]
    rows = [["", "", "95% interval"]] if details else []
    for title, name, show, suffix in scores:
        value = getattr(cash if name.endswith("_per_run") else summary, name)
        rows.append([title, show(value) + suffix * (value is not None)])
        if details:
            found = details.intervals[name]
            rows[-1].append(f"{show(found.low)} to {show(found.high)}" if found else "unknown")
    return table(rows, left=3)


def _detail_rows(details: "Details") -> list[list[str]]:
    figures = (
        ("BARN score", details.barn_score, ".3f"),
        ("Collisions per km", details.collisions_per_km, ",.2f"),
        ("Wh per km", details.wh_per_km, ",.2f"),
    )
    return [[title, figure(value, form)] for title, value, form in figures if value is not None]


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
