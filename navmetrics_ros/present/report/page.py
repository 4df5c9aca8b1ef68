"""Gathers the parts of the report and writes the page."""

import base64
import hashlib
import os
from collections.abc import Mapping, Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from navmetrics_ros.analysis.compare.columns import RANKED, RunTable
from navmetrics_ros.analysis.compare.comparison import Comparison, compare
from navmetrics_ros.analysis.summary.figures import normalised, summary_of
from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.core.metrics import METRICS, SHARE, Unit, averaged, summed
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present import formats
from navmetrics_ros.present.report import breakdown, charts, words
from navmetrics_ros.present.report.listing import Listing
from navmetrics_ros.present.report.money import money_of
from navmetrics_ros.present.report.pictures import picture
from navmetrics_ros.present.report.places import Place, Places, Trouble
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import UNKNOWN_DAY, History

TITLE = "Navigation report"
_MOST_PLACES = 6


def write_page(
    history: History,
    path: Path,
    *,
    title: str = TITLE,
    grid: OccupancyMap | None = None,
    sources: Sequence[str] = (),
    sides: Sequence[tuple[str, History]] = (),
    pair: bool = True,
    baselines: tuple[str, str] | None = None,
) -> int:
    """Write the report, and count its runs. A write that fails leaves an older report whole.

    `grid` is the map of the runs whose source kept none. Two named `sides` add their comparison,
    and `baselines` names the labels that normalised scores take as 0 and 1.
    """
    whole, _ = estimates(history)
    summary, tally = whole.summary, whole.tally
    tallies = {by: history.tallies(by) for by in ("robot", "label", "day")}
    counts, listing, places = breakdown.RunCounts(), Listing(summary.runs), Places(history, grid)
    for number, listed in enumerate(history.listed(by_start=UNKNOWN_DAY not in tallies["day"]), 1):
        counts.add(listed.run)
        listing.add(number, listed, places.add(listed))
    series = {letter: side for letter, (_, side) in zip("AB", sides, strict=False)}
    days = {letter: side.tallies("day") for letter, side in series.items()}
    trend = breakdown.trend(series or {"": history}, days or {"": tallies["day"]}, summary)
    script = (files(__package__) / "table.js").read_text(encoding="utf-8")
    html = _template().render(
        title=title,
        sources=sources,
        baselines=baselines,
        normalised=normalised(tallies["label"], *baselines) if baselines else None,
        summary=summary,
        intervals=whole.intervals,
        tally=tally,
        counts=counts,
        groups={by: breakdown.groups(tallies[by], summary.cost_model) for by in ("robot", "label")},
        trend=trend,
        trends=[
            (metric, charts.trend(trend, metric))
            for metric in averaged()
            if trend and not metric.minor and trend.has(metric.name)
        ],
        money=money_of(tally, summary, whole.intervals["profit_per_run"]),
        listing=listing,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **_maps(history, places, listing),
        **_comparison(sides, pair),
    )
    path = Path(path).expanduser()
    draft = path.with_name(f".navmetrics-{os.getpid()}.tmp")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_text(html, encoding="utf-8")
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise NavmetricsError(f"cannot write {path}: {error.strerror}") from error
    return summary.runs


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    forms = (words.name, words.number, words.plain, words.score, formats.percent, words.money)
    for form in (
        *forms,
        words.shown,
        words.between,
        words.moment,
        words.reason,
        formats.counted,
        formats.heading,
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


def _comparison(sides: Sequence[tuple[str, History]], pair: bool) -> dict[str, Any]:
    summaries = [summary_of(side.tally()) for _, side in sides]
    comparison = None
    if sides and all(summary.scored for summary in summaries):
        comparison = compare(*(RunTable.of(side.runs()) for _, side in sides), pair=pair)
    return {
        "sides": list(zip("AB", (name for name, _ in sides), summaries, strict=False)),
        "comparison": comparison,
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
