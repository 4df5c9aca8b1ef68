"""Gathers the parts of the report and writes the page."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from markupsafe import Markup

from navmetrics_ros.analysis.run_table import RANKED
from navmetrics_ros.analysis.summary.figures import normalised, summary_of
from navmetrics_ros.core.groups import UNGROUPED, Grouping
from navmetrics_ros.core.metrics import METRICS, Unit, averaged, summed
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.present.explain_text import point_text
from navmetrics_ros.present.report import breakdown, charts
from navmetrics_ros.present.report.comparison import comparison_of
from navmetrics_ros.present.report.packed_runs import PackedRuns, run_link
from navmetrics_ros.present.report.side import ReportSide
from navmetrics_ros.present.web.page_file import content_policy, inline, templates_of, write_whole
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import History

TITLE = "Navigation report"
_LETTERS = ("A", "B", "Other")
# The runs are the only part that grows with their number, and get the room that the rest leaves.
_PAGE_BYTES, _LEAST_FOR_RUNS = 8_000_000, 1_000_000


def write_page(
    histories: Sequence[tuple[str, History]],
    path: Path,
    *,
    title: str = TITLE,
    grid: OccupancyMap | None = None,
    sources: Sequence[str] = (),
    only: str = "",
    pair: bool = True,
    meant: Collection[str] = (),
    baselines: tuple[str, str] | None = None,
    by: Grouping = UNGROUPED,
) -> int:
    """Write the report, and count its runs. A write that fails leaves an older report whole.

    Two named `histories` are compared, and a third has the runs of neither. `grid` is the map of
    the runs whose source kept none. `baselines` names the labels that normalised scores take as
    0 and 1. `by` adds a table.
    """
    for _, history in histories:
        history.check_grouping(by)
    letters = _LETTERS if histories[1:] else ("",)
    sides = [
        ReportSide(letter, name, history, grid, by, len(histories))
        for letter, (name, history) in zip(letters, histories, strict=False)
    ]
    lost_s = [place.total.lost_s or 0.0 for side in sides for place in side.overview.places]
    labels = {label: tally for side in sides for label, tally in side.labels.items()}
    pages = [
        side.for_page(max(lost_s, default=0.0))
        | {"normalised": baselines and normalised(labels | side.labels, *baselines)}
        for side in sides
    ]
    templates = templates_of(__package__)
    templates.globals.update(
        **{"metrics": METRICS, "summed": summed(), "compared": averaged(), "ranked": RANKED},
        **{"MONEY": Unit.MONEY, "run_link": run_link, "point_text": point_text},
        **{"sides": pages, "baselines": baselines, "zone": str(by.zone)},
        **_trends(sides),
    )
    comparison = comparison_of(sides, pair, meant, Grouping((), by.zone))
    sections = templates.get_template("sections.html.j2").render(comparison)
    script = inline(__package__, "web/run_view.js", "table.js", "links.js")
    html = templates.get_template("page.html.j2").render(
        title=title,
        sources=sources,
        only=only,
        sections=Markup(sections),
        runs=PackedRuns(sides, max(_LEAST_FOR_RUNS, _PAGE_BYTES - len(sections.encode()))),
        style=inline(__package__, "web/style.css", "web/run_view.css", "page.css"),
        script=script,
        policy=content_policy(script),
    )
    write_whole(path, html)
    return sum(side.summary.runs for side in sides)


def _trends(sides: Sequence[ReportSide]) -> dict[str, Any]:
    """A line for each side. Their sum only tells which lines of the cost a point must have."""
    tally, drawn = Tally(), sides[:2]
    for side in drawn:
        tally.merge(side.tally)
    whole = summary_of(tally).as_shown()
    histories = {side.letter: side.history for side in drawn}
    trend = breakdown.trend(histories, {side.letter: side.days for side in drawn}, whole)
    return {
        "whole": whole,
        "trend": trend,
        "trends": [
            (metric, charts.trend(trend, metric))
            for metric in averaged()
            if trend and not metric.minor and trend.has(metric.name)
        ],
    }
