"""Gathers the parts of the report and writes the page."""

import base64
import hashlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from navmetrics_ros.analysis.compare.columns import MEASURES
from navmetrics_ros.analysis.compare.comparison import Comparison, compare
from navmetrics_ros.analysis.summary.details import Details
from navmetrics_ros.analysis.summary.figures import summarise, summary_of
from navmetrics_ros.analysis.summary.scores import normalised
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.exchange.imported import column_hints
from navmetrics_ros.present.report import breakdown, charts, listing, words
from navmetrics_ros.present.report.money import money_of
from navmetrics_ros.present.report.pictures import picture
from navmetrics_ros.present.report.places import KeptMap, places
from navmetrics_ros.reference.grid import OccupancyMap

TITLE = "Navigation report"
_MOST_PLACES = 6
_MOST_RUN_NOTES = 8
_TRENDS = {
    "spl": "SPL",
    "success_rate": "Success",
    "collision_rate": "Collision rate",
    "cost_per_run": "Cost per run",
}


@dataclass(frozen=True)
class Side:
    """One side of a comparison."""

    name: str
    runs: Sequence[Run]


def write_report(
    runs: Sequence[Run],
    path: Path,
    *,
    title: str = TITLE,
    grid: OccupancyMap | None = None,
    kept_map: KeptMap | None = None,
    sources: Sequence[str] = (),
    sides: Sequence[Side] = (),
    pair: bool = True,
    baselines: tuple[str, str] | None = None,
) -> None:
    """Write the report on scored `runs`. A write that fails leaves an older report whole.

    `grid` is the map of the runs for which `kept_map` gives none. Two `sides` add their
    comparison, and `baselines` names the labels that normalised scores take as 0 and 1.
    """
    if all(run.started_at for run in runs):
        runs = sorted(runs, key=lambda run: run.started_at.timestamp() if run.started_at else 0)
    ranked = listing.by_badness(runs)
    script = (files(__package__) / "table.js").read_text(encoding="utf-8")
    html = _template().render(
        title=title,
        sources=sources,
        baselines=baselines,
        normalised=normalised(runs, *baselines) if baselines else None,
        table=listing.table_json(runs, ranked),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        **_figures(runs, sides),
        **_maps(runs, listing.worst(ranked), grid, kept_map),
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


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    forms = (words.name, words.number, words.plain, words.score, words.percent, words.money)
    for form in (*forms, words.counted, words.moment, words.reason):
        environment.filters[form.__name__] = form
    return environment.get_template("page.html.j2")


def _figures(runs: Sequence[Run], sides: Sequence[Side]) -> dict[str, Any]:
    tally = Tally.of(runs)
    summary, details = summary_of(tally), Details.of(runs)
    series = dict(zip("AB", (side.runs for side in sides), strict=False)) or {"": runs}
    trend = breakdown.trend(series, summary)
    dates = [run.started_at for run in runs if run.started_at]
    return {
        "summary": summary,
        "details": details,
        "notes": [*summary.warnings, *_estimates(runs), *column_hints(runs)],
        "run_notes": Counter(w for run in runs for w in run.warnings).most_common(_MOST_RUN_NOTES),
        "orders": tally.count("on_time"),
        "simulated": round(tally.total("simulated")),
        "period": (min(dates), max(dates)) if dates else None,
        "distance_m": sum(run.path_length_m or 0.0 for run in runs if not run.excluded),
        "outcomes": breakdown.outcomes(runs),
        "reasons": breakdown.reasons(runs),
        "groups": {by: breakdown.groups(runs, by, summary.cost_model) for by in ("robot", "label")},
        "trend": trend,
        "trends": {
            title: charts.trend(trend, key)
            for key, title in _TRENDS.items()
            if trend and trend.has(key)
        },
        "money": money_of(runs, tally, summary, details.intervals["profit_per_run"]),
    }


def _estimates(runs: Sequence[Run]) -> list[str]:
    """What was estimated, beyond what a summary warns of."""
    scored = [run for run in runs if run.scored]
    counts = {
        "impulse is estimated as mass × speed": sum(
            bool(run.collided) and run.impulse_source == "momentum" for run in scored
        ),
        "energy is estimated from the drop in charge": sum(
            run.energy_source == "charge" for run in scored
        ),
        "the optimal length is a straight line, so SPL reads low,": sum(
            run.optimal_source == "straight" for run in scored
        ),
    }
    return [f"{text} in {words.counted(count)}" for text, count in counts.items() if count]


def _maps(
    runs: Sequence[Run], worst: Sequence[Run], grid: OccupancyMap | None, kept: KeptMap | None
) -> dict[str, Any]:
    found = places(runs, grid, kept)
    grids = {id(run): place.grid for place in found for run in place.runs}
    numbers = {id(run): number for number, run in enumerate(runs, 1)}
    return {
        "places": [(place, picture(place.runs, place.grid)) for place in found[:_MOST_PLACES]],
        "undrawn": sum(len(place.runs) for place in found[_MOST_PLACES:]),
        "unplaced": len(runs) - sum(len(place.runs) for place in found),
        "worst": [
            (
                numbers[id(run)],
                run,
                picture([run], grids[id(run)], close_up=True) if id(run) in grids else None,
            )
            for run in worst
        ],
    }


def _comparison(sides: Sequence[Side], pair: bool) -> dict[str, Any]:
    summaries = [summarise(side.runs) for side in sides]
    comparison = None
    if sides and all(summary.scored for summary in summaries):
        comparison = compare(sides[0].runs, sides[1].runs, pair=pair)
    return {
        "sides": list(zip("AB", sides, summaries, strict=False)),
        "comparison": comparison,
        "measures": MEASURES,
        "comparison_charts": _comparison_charts(comparison) if comparison else {},
    }


def _comparison_charts(comparison: Comparison) -> Mapping[str, tuple[str, str]]:
    """Each chart with its caption, by its heading."""
    found = {}
    paired = [m for m in MEASURES if comparison.measures[m.key].most_different]
    # One score and one amount: the other measures mostly repeat their shapes.
    for measure in [m for m in paired if m.bounded][:1] + [m for m in paired if not m.bounded][:1]:
        changes = [(p.scenario, p.difference) for p in comparison.measures[measure.key].pairs]
        found[f"{measure.title}, scenario by scenario"] = (
            charts.differences(changes, measure.better, comparison.title(measure)),
            "Green is better on B, red is worse.",
        )
    for measure in MEASURES[:2]:
        points, each = comparison.scores[measure.key], "label"
        pairs = comparison.measures[measure.key].pairs
        if not points and measure is MEASURES[0]:
            points, each = {pair.scenario: (pair.a, pair.b) for pair in pairs}, "scenario"
        if points:
            found[f"{measure.title} on B against A"] = (
                charts.scatter(points, measure.title, each == "label"),
                f"Each point is a {each}. On the dashed line, the two sides agree.",
            )
    return found
