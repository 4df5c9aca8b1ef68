from pathlib import Path

from pytest import approx

from navmetrics_ros.core.robot.setup import PathRules
from navmetrics_ros.core.run import Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import RouteQuery
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.source import Terrain
from navmetrics_ros.reference.worker import MapWorker
from support import gap
from support.graph import until


def children():
    files = Path("/proc/self/task").glob("*/children")
    return {child for file in files for child in file.read_text().split()}


def test_an_idle_worker_ends_and_the_next_one_has_the_map_and_every_mask():
    answers, others = [], children()
    worker = MapWorker(Settings(), answers.append, idle_s=0.2)
    grid, mask = (OccupancyMap(gap.cells(wall=wall), 0.1, (-4.0, -4.0)) for wall in (True, False))
    blank = OccupancyMap(0 * gap.cells(), 0.05, (0.0, 0.0))
    query = RouteQuery(0, Source.MAP, "map", (((0.0, 0.0), gap.GOAL),), rules=PathRules(0.2))
    for count in (1, 2):
        worker.ask(query, Terrain(grid, (blank, mask)), "map")
        until(lambda: len(answers) == count)  # noqa: B023
        assert answers[-1].length_m == approx(gap.round_the_wall_m(0.2), abs=0.005)
        until(lambda: children() <= others, "the worker to end")
