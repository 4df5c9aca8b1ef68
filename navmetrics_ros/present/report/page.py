"""Gathers the parts of the report and writes the page."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from navmetrics_ros.analysis.compare.comparison import Comparison, compare
from navmetrics_ros.analysis.run_table import RANKED, RunTable
from navmetrics_ros.analysis.summary.figures import normalised, summary_of
from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.core.groups import UNGROUPED, UNKNOWN_DATE, Grouping
from navmetrics_ros.core.metrics import METRICS, SHARE, Unit, averaged, summed
from navmetrics_ros.present import compare_text, formats
from navmetrics_ros.present.origins_text import origin_lines
from navmetrics_ros.present.report import breakdown, charts
from navmetrics_ros.present.report.listing import Listing
from navmetrics_ros.present.report.money import money_of
from navmetrics_ros.present.report.pictures import picture
from navmetrics_ros.present.report.places import Place, Places, Trouble
from navmetrics_ros.present.web import words
from navmetrics_ros.present.web.page_file import content_policy, inline, templates_of, write_whole
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import History

TITLE = "Navigation report"
_MOST_PLACES = 6


def write_page(
    history: History,
    path: Path,
    *,
    title: str = TITLE,
    grid: OccupancyMap | None = None,
    sources: Sequence[str] = (),
    only: str = "",
    sides: Sequence[tuple[str, History]] = (),
    pair: bool = True,
    meant: Collection[str] = (),
    baselines: tuple[str, str] | None = None,
    by: Grouping = UNGROUPED,
) -> int:
    """Write the report, and count its runs. A write that fails leaves an older report whole.

    `grid` is the map of the runs whose source kept none. Two named `sides` add their comparison,
    and `baselines` names the labels that normalised scores take as 0 and 1. `by` adds a table.
    """
    history.check_grouping(by)
    tables = dict.fromkeys(filter(None, [by.names, ("robot",), ("label",)]))
    tallies = {names: history.tallies(Grouping(names, by.zone)) for names in tables}
    labels = {label: tally for (label,), tally in tallies["label",].items()}
    whole, _ = estimates(history)
    summary, tally, all_days = whole.summary.as_shown(), whole.tally, breakdown.days(history)
    counts, places = breakdown.RunCounts(), Places(history, grid)
    listing = Listing(summary.runs, mixed_currencies=summary.mixes_currencies)
    for number, listed in enumerate(history.listed(by_start=UNKNOWN_DATE not in all_days), 1):
        counts.add(listed.run)
        listing.add(number, listed, places.add(listed))
    series = {letter: side for letter, (_, side) in zip("AB", sides, strict=False)}
    days = {letter: breakdown.days(side) for letter, side in series.items()}
    trend = breakdown.trend(series or {"": history}, days or {"": all_days}, summary)
    script = inline(__package__, "table.js")
    html = _template().render(
        title=title,
        sources=sources,
        only=only,
        baselines=baselines,
        normalised=normalised(labels, *baselines) if baselines else None,
        summary=summary,
        intervals=whole.intervals,
        tally=tally,
        counts=counts,
        groups={
            names: breakdown.groups(found, summary.cost_model, every=names == by.names)
            for names, found in tallies.items()
        },
        zone=str(by.zone),
        trend=trend,
        trends=[
            (metric, charts.trend(trend, metric))
            for metric in averaged()
            if trend and not metric.minor and trend.has(metric.name)
        ],
        money=money_of(tally, summary, whole.intervals["profit_per_run"]),
        listing=listing,
        script=script,
        policy=content_policy(script),
        style=inline(__package__, "web/style.css", "page.css"),
        **_maps(history, places, listing),
        **_comparison(sides, pair, meant, Grouping((), by.zone)),
    )
    write_whole(path, html)
    return summary.runs


def _template() -> jinja2.Template:
    environment = templates_of(__package__)
    forms = (words.name, words.number, words.plain, words.score, formats.percent, words.money)
    for form in (
        *forms,
        words.shown,
        words.minus,
        words.between,
        words.moment,
        words.reason,
        formats.counted,
        formats.heading,
        formats.sentence,
        words.bill,
    ):
        environment.filters[form.__name__] = form
    environment.globals.update(
        metrics=METRICS, summed=summed(), compared=averaged(), ranked=RANKED, MONEY=Unit.MONEY
    )
    return environment.get_template("page.html.j2")


def _maps(history: History, places: Places, listing: Listing) -> dict[str, Any]:
    """Only here are tracks read, and only those that are drawn."""
    found, worst = places.busiest_first(), []

    def overview(place: Place) -> Any:
        ids = place.with_paths.ids or place.without_paths.ids
        runs = list(history.drawn(list(history.find(ids))))
        return picture(runs, place.trouble, places.grid(place))

    for _, number, listed, place in listing.worst():
        (run,), trouble = history.drawn([listed]), Trouble()
        trouble.add(run)
        close_up = place and picture([run], trouble, places.grid(place), close_up=True)
        worst.append((number, run, close_up))
    return {
        "places": [(p, drawn) for p in found[:_MOST_PLACES] if (drawn := overview(p))],
        "undrawn": sum(place.runs for place in found[_MOST_PLACES:]),
        "placed": sum(place.runs for place in found),
        "worst": worst,
    }


def _comparison(
    sides: Sequence[tuple[str, History]], pair: bool, meant: Collection[str], days: Grouping
) -> dict[str, Any]:
    summaries = [summary_of(side.tally()).as_shown() for _, side in sides]
    comparison = None
    if sides and all(summary.scored for summary in summaries):
        a, b = (RunTable.of(side.runs(), days) for _, side in sides)
        comparison = compare(a, b, pair=pair, meant=meant)
    return {
        "sides": list(zip("AB", (name for name, _ in sides), summaries, strict=False)),
        "comparison": comparison,
        "changes": compare_text.change_texts(comparison) if comparison else [],
        "comparison_scope": compare_text.scope_line(comparison) if comparison else [],
        "origins": origin_lines(comparison.origins) if comparison else [],
        "comparison_charts": _comparison_charts(comparison) if comparison else {},
    }


def _comparison_charts(comparison: Comparison) -> Mapping[str, tuple[str, str]]:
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
