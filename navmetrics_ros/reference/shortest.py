"""Shortest routes between pairs of points on a map file."""

from collections.abc import Sequence

from navmetrics_ros.core.run import Point
from navmetrics_ros.core.settings.sections import ReferenceSettings
from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.reference.planner import Planner, Route
from navmetrics_ros.reference.plot import plot_routes


def shortest_routes(
    map_file: str,
    pairs: Sequence[tuple[Point, Point]],
    rules: ReferenceSettings,
    radius_m: float,
    plot_file: str | None,
) -> tuple[list[Route], list[str]]:
    """A route for each start and goal, and the warnings about the map and its mask."""
    grid = load_map(map_file, keep_unknown=rules.keep_unknown)
    mask = load_map(rules.keepout_file) if rules.keepout_file else None
    planner = Planner(
        grid,
        radius_m=radius_m,
        allow_unknown=rules.allow_unknown,
        keepout=mask,
        snap_m=rules.snap_m,
    )
    routes = [planner.route(pair) for pair in pairs]
    if plot_file:
        drawn = [(*pair, route) for pair, route in zip(pairs, routes, strict=True)]
        plot_routes(plot_file, grid, drawn, keepout=mask)
    of_mask = [f"keep-out mask: {warning}" for warning in mask.warnings] if mask else []
    return routes, [*grid.warnings, *of_mask]
