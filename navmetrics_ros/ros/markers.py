"""A run in RViz: the driven and optimal paths, the impacts, the events and a score label."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from geometry_msgs.msg import Point as RosPoint
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.cost.lines import is_unpriced, known_lines_of, lines_of
from navmetrics_ros.core.run import Bill, EventKind, Point, Run
from navmetrics_ros.present.formats import Per, cost_scope
from navmetrics_ros.ros.outputs import spl_in_reach

_BLUE, _GREEN, _RED, _AMBER = (0.1, 0.45, 0.9), (0.0, 0.7, 0.4), (0.9, 0.15, 0.1), (0.95, 0.55, 0.0)
_VIOLET = (0.75, 0.25, 0.85)
_LABELS, _LINE_M = 8, 0.18


def _marker(run: Run, name: str, kind: int, size: float, colour: Sequence[float]) -> Any:
    marker = Marker(ns=name, type=kind)  # no stamp: RViz then uses its latest transform
    marker.header.frame_id = run.frame or "map"
    marker.color = ColorRGBA(r=colour[0], g=colour[1], b=colour[2], a=1.0)
    marker.scale.x = 0.0 if kind == Marker.TEXT_VIEW_FACING else size
    marker.scale.y = size if kind == Marker.SPHERE_LIST else 0.0
    marker.scale.z = 0.0 if kind == Marker.LINE_STRIP else size
    return marker


def _through(marker: Any, points: Sequence[Point], least: int) -> Any:
    marker.points = [RosPoint(x=x, y=y, z=0.03) for x, y in points]
    marker.action = Marker.ADD if len(points) >= least else Marker.DELETE
    return marker


def _events(run: Run) -> Iterator[Any]:
    """A dot for each, and a label for the latest few. Labels at one place stand in a column."""
    events = [e for e in run.events or () if e.position and e.kind != EventKind.COLLISION]
    places = [event.position for event in events if event.position]
    yield _through(_marker(run, "events", Marker.SPHERE_LIST, 0.16, _VIOLET), places, 1)
    labelled: list[Point] = []
    for number in range(_LABELS):
        label = _marker(run, "event labels", Marker.TEXT_VIEW_FACING, _LINE_M, _VIOLET)
        label.id, label.action = number, Marker.DELETE
        if number < len(events):
            event, (x, y) = events[-1 - number], places[-1 - number]
            below = 1 + sum(math.dist((x, y), other) < 0.8 for other in labelled)
            labelled.append((x, y))
            label.action, label.text = Marker.ADD, event.kind.replace("_", " ")
            label.text += f" {event.lost_s:.1f} s" if event.lost_s else ""
            position = label.pose.position
            position.x, position.y, position.z = float(x), y - below * 1.2 * _LINE_M, 0.4
        yield label


def _cost_lines(cost: Bill, currency: str) -> list[str]:
    if known_total(cost) is None:
        return ["cost unknown"]
    per, incomplete = Per.fitting(cost.total), bool(cost.missing)
    text = f"cost {per.money(cost.total)} {currency}" + f" {per.words}" * (per.runs > 1)
    little = is_unpriced(lines_of(cost))
    return [text + ", incomplete" * incomplete, *[cost_scope(known_lines_of(cost))] * little]


def markers_of(run: Run, *, finished: bool, currency: str) -> Any:
    spl = run.spl if finished else spl_in_reach(run)
    label = _marker(run, "score", Marker.TEXT_VIEW_FACING, 0.25, _AMBER)
    label.text = "\n".join(
        (
            run.outcome if finished else "driving",
            "SPL unknown" if spl is None else f"SPL {spl:.2f}",
            *_cost_lines(run.cost, currency),
        )
    )
    label.pose.position.x, label.pose.position.y = run.end or run.goal or (0.0, 0.0)
    label.pose.position.z = 0.8
    hits = [impact.position for impact in run.impacts if impact.position]
    return MarkerArray(
        markers=[
            _through(_marker(run, "driven", Marker.LINE_STRIP, 0.04, _BLUE), run.track, 2),
            _through(_marker(run, "optimal", Marker.LINE_STRIP, 0.03, _GREEN), run.optimal_path, 2),
            _through(_marker(run, "impacts", Marker.SPHERE_LIST, 0.2, _RED), hits, 1),
            label,
            *_events(run),
        ]
    )
