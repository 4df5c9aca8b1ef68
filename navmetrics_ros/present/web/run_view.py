"""One run as the report and the status site show it. `run_view.js` draws what moves."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

import jinja2
import numpy as np
from markupsafe import Markup

from navmetrics_ros.analysis.explain.findings import Finding, findings_of
from navmetrics_ros.core.causes.way import optimal_path_of
from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.cost.lines import lines_of
from navmetrics_ros.core.metrics import TIME_PARTS, seconds_in
from navmetrics_ros.core.run import Point, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.present import formats
from navmetrics_ros.present.explain_text import run_sentences
from navmetrics_ros.present.web import words
from navmetrics_ros.present.web.maps import OTHER_FRAME, MapImage, MapOutline, in_odom, map_image
from navmetrics_ros.present.web.page_file import templates_of
from navmetrics_ros.reference.grid import OccupancyMap

T = TypeVar("T")
NO_MAP = "none was kept for this run"
# Above what the evaluator stores, so only another tool's runs are thinned.
_MOST_POINTS = 700
_MOST_EVENTS = 200
_SERIES = ("time_s", "x", "y", "yaw", "speed_m_s", "clearance_m")


def run_element(run: Run, grid: OccupancyMap | None) -> Markup:
    """The view with its map inside it. The run must have been read with its plots."""
    if grid is None:
        return run_markup(run, None, OTHER_FRAME if in_odom(run) else NO_MAP)
    outline = MapOutline.of(grid)
    if why_not := outline.why_not(run):
        return run_markup(run, None, why_not)
    return run_markup(run, map_image(grid), "", other_map=outline.stands_in_for(run))


def run_markup(
    run: Run,
    image: MapImage | str | None,
    why_no_map: str,
    title: str = "",
    *,
    other_map: bool = False,
) -> Markup:
    """`image` is the map, or the key under which the page holds it for many runs.

    `other_map` says that the run is known to have run on another.
    """
    findings = findings_of(run)
    sentences = run_sentences(run, findings)
    numbered = [finding for _, finding in sentences if finding]
    html = _template().render(
        run=run,
        title=title or f"Run {words.name(formats.short_id(run.id))}",
        facts=list(_facts(run)),
        sentences=sentences,
        numbered=numbered,
        split={part: seconds_in(part, run) for part in TIME_PARTS},
        bill=list(_bill(run)),
        currency=words.currency_of(run),
        why_no_map=why_no_map,
        other_map=other_map,
        plot=_plot(run, findings, numbered) | {"map": image},
    )
    return Markup(html)


@cache
def _template() -> jinja2.Template:
    environment = templates_of(__package__)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return environment.get_template("run_view.html.j2")


def _facts(run: Run) -> Iterator[tuple[str, str]]:
    for column in formats.run_columns([run]):
        if column.title != "SPL" or run.scored:
            yield column.title, words.number(column.value(run), f",.{column.digits}f")
    if run.on_time is not None:
        yield "On time", "yes" if run.on_time else "no"


def _bill(run: Run) -> Iterator[tuple[str, str, bool]]:
    """Each row's title and amount, and whether it is a sum."""
    cost, total = run.cost, known_total(run.cost)
    for line in lines_of(cost):
        yield line.capitalize(), words.money(getattr(cost, line)), False
    yield "Cost", words.money(total, cost.missing), True
    yield "Revenue", words.money(cost.revenue), False
    yield "Profit", words.money(None if total is None else cost.profit, cost.missing), True


def evenly(items: Sequence[T], most: int) -> list[T]:
    """At most `most`, evenly spaced, with the first and the last."""
    if len(items) <= most:
        return list(items)
    return [items[round(pick)] for pick in np.linspace(0, len(items) - 1, most).tolist()]


def _steps_cm(points: Sequence[Point]) -> list[float]:
    """The x and y of each step, from the origin on. Small steps compress better than places."""
    points_cm = np.round(100 * np.reshape(evenly(points, _MOST_POINTS), (-1, 2)))
    return list(map(int, np.diff(points_cm, axis=0, prepend=0).ravel().tolist()))


def _plot(run: Run, findings: Sequence[Finding], numbered: Sequence[Finding]) -> dict[str, Any]:
    losses = [loss for finding in findings for loss in finding.losses]
    losses.sort(key=lambda loss: (-loss.lump_sum, -(loss.event.lost_s or 0.0)))
    timeline = {name: run.timeline.get(name, ()) for name in _SERIES}
    if (times := timeline["time_s"]) and abs((times[-1] or 0.0) - (run.duration_s or 0.0)) < 0.01:
        timeline["time_s"] = (*times[:-1], run.duration_s)  # rounded twice, it could read 0.1 s off
    return {
        "track": _steps_cm(run.track),
        "optimal": _steps_cm(optimal_path_of(run)),
        **{"start": run.start, "end": run.end, "goal": run.goal, "via": run.via[:_MOST_EVENTS]},
        "timeline": {name: evenly(values, _MOST_POINTS) for name, values in timeline.items()},
        "cruise_m_s": run.cruise_speed_m_s,
        "near_miss_m": settings_with(run.settings).run.near_miss_m,
        "marks": [finding.of_kind(finding.kind)[0].event.position for finding in numbered],
        "events": [
            {
                "kind": words.name(event.kind, 40),
                "start_s": event.start_s if has_start else None,
                "duration_s": event.duration_s,
                "position": event.position,
                "obstacle": event.obstacle,
            }
            for event, *_, has_start in losses[:_MOST_EVENTS]
        ],
    }
