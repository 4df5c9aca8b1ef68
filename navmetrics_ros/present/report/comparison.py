"""The report's comparison of two sides: its verdict in a sentence, and its charts."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from navmetrics_ros.analysis.compare.changes import Verdict
from navmetrics_ros.analysis.compare.comparison import Comparison, compare
from navmetrics_ros.analysis.run_table import RANKED, RunTable
from navmetrics_ros.core.groups import Grouping
from navmetrics_ros.core.metrics import METRICS, SHARE, averaged
from navmetrics_ros.present import compare_text, formats
from navmetrics_ros.present.origins_text import origin_lines
from navmetrics_ros.present.report import charts
from navmetrics_ros.present.report.side import ReportSide

_OPENINGS = {
    Verdict.WORSE: "B is worse in",
    Verdict.BETTER: "B is better in",
    Verdict.SAME: "No change is seen in",
    Verdict.UNCLEAR: "There are too few runs to tell for",
    Verdict.INCOMPARABLE: "The sides are not comparable in",
}


def comparison_of(
    sides: Sequence[ReportSide], pair: bool, meant: Collection[str], days: Grouping
) -> dict[str, Any]:
    """What its template reads."""
    if len(sides) < 2 or not all(side.summary.scored for side in sides[:2]):
        return {"comparison": None}
    a, b = (RunTable.of(side.history.runs(), days) for side in sides[:2])
    comparison = compare(a, b, pair=pair, meant=meant)
    return {
        "comparison": comparison,
        "verdicts": _verdicts(comparison),
        "changes": compare_text.change_texts(comparison),
        "comparison_scope": compare_text.scope_line(comparison),
        "origins": origin_lines(comparison.origins),
        "comparison_charts": _charts(comparison),
    }


def _verdicts(comparison: Comparison) -> list[tuple[str, bool]]:
    """A sentence for each verdict on the main metrics, and whether it tells of a difference."""
    titles = defaultdict(list)
    for metric in averaged():
        if metric.gated or not metric.minor:
            title = metric.title
            plain = title if title[:2].isupper() else title[:1].lower() + title[1:]
            titles[comparison.measures[metric.name].verdict].append(plain)
    return [
        (
            f"{opening} {formats.listed(titles[verdict])}.",
            verdict in (Verdict.WORSE, Verdict.BETTER),
        )
        for verdict, opening in _OPENINGS.items()
        if titles[verdict]
    ]


def _charts(comparison: Comparison) -> Mapping[str, tuple[str, str]]:
    """Each chart with its caption, by its heading."""
    found = {}
    paired = [m for m in averaged() if comparison.measures[m.name].most_different]
    # One score and one amount: the other metrics mostly repeat their shapes.
    for metric in [m for m in paired if m.limits == SHARE][:1] + [
        m for m in paired if m.limits != SHARE
    ][:1]:
        changes = [(p.scenario, p.difference) for p in comparison.measures[metric.name].pairs]
        found[f"{metric.title}, scenario by scenario"] = (
            charts.differences(
                changes, metric.better, formats.heading(metric, comparison.currency)
            ),
            "Green is better on B, red is worse.",
        )
    for name in RANKED:
        points, each, title = comparison.scores[name], "label", METRICS[name].title
        if not points and name == "spl":
            points = {pair.scenario: (pair.a, pair.b) for pair in comparison.measures[name].pairs}
            each = "scenario"
        if points:
            found[f"{title} on B against A"] = (
                charts.scatter(points, title, each == "label"),
                f"Each point is a {each}. On the dashed line, the two sides agree.",
            )
    return found
