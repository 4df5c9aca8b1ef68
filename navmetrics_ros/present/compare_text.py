"""A comparison as plain text."""

from collections.abc import Sequence

from navmetrics_ros.analysis.compare.columns import RANKED
from navmetrics_ros.analysis.compare.comparison import Comparison
from navmetrics_ros.core.metrics import METRICS, averaged
from navmetrics_ros.present.formats import figure, heading, printable, shown
from navmetrics_ros.present.text import table


def comparison_text(comparison: Comparison, names: Sequence[str]) -> str:
    counts = comparison.scored_a, comparison.scored_b
    head = [
        f"{side}: {printable(name)}, scored runs: {count:,}"
        for side, name, count in zip("AB", names, counts, strict=True)
    ]
    blocks = [
        "\n".join([*head, f"{comparison.method}."]),
        _verdicts(comparison),
        _scenarios(comparison),
        _ranking(comparison),
        "\n".join(f"Warning: {printable(warning)}" for warning in comparison.warnings),
    ]
    return "\n\n".join(filter(None, blocks))


def _verdicts(comparison: Comparison) -> str:
    rows = [["", "A", "B", "B − A", f"{100 * comparison.confidence:g}% interval"]]
    verdicts = ["B is"]
    for metric in averaged():
        change = comparison.measures[metric.name]
        if metric.minor and change.difference is None:
            continue
        low, high = (shown(metric, end, change=True) for end in (change.low, change.high))
        cells = [
            *(shown(metric, value) for value in (change.a, change.b)),
            shown(metric, change.difference, change=True),
            "-" if change.low is None else f"{low} to {high}",
        ]
        rows.append(
            [heading(metric, comparison.currency), *(c.replace("unknown", "-") for c in cells)]
        )
        verdicts.append(change.words)
    return "\n".join(map("  ".join, zip(table(rows).splitlines(), verdicts, strict=True)))


def _scenarios(comparison: Comparison) -> str:
    lines = [
        f"  {heading(metric, comparison.currency)}: "
        + ", ".join(
            f"{pair.scenario[:40]} ({shown(metric, pair.a)} → {shown(metric, pair.b)})"
            for pair in pairs
        )
        for metric in averaged()
        if metric.gated and (pairs := comparison.measures[metric.name].most_different[:3])
    ]
    return "\n".join(["Scenarios that differ most:", *map(printable, lines)]) if lines else ""


def _ranking(comparison: Comparison) -> str:
    if not any(comparison.scores.values()):
        return ""
    sim = "B" if comparison.real_side == "A" else "A"
    rows = [[f"Does {sim} predict {comparison.real_side}?", "labels", "SRCC", "interval", "MMRV"]]
    for metric in map(METRICS.__getitem__, RANKED):
        r = comparison.srcc[metric.name]
        rows.append(
            [
                metric.title,
                str(len(comparison.scores[metric.name])),
                f"{r.value:.3f}" if r else "undefined",
                f"{r.low:.2f} to {r.high:.2f}" if r else "-",
                figure(comparison.mmrv[metric.name]),
            ]
        )
    return table(rows)
