"""Sends the engine's queries to whoever can answer them, and brings the answers back."""

import time
from collections import deque
from typing import Any

from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.run import Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import Answer, Query, RouteQuery
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.worker import MapWorker
from navmetrics_ros.ros.diagnostics import OK, WARN, Check
from navmetrics_ros.ros.nav2 import Nav2Client

_ROUGH_MAP_S = 30.0  # SLAM sends a map every few seconds, and each can mean a new search


class References:
    """The live sources of the optimal length: the reference planner and the map."""

    def __init__(self, node: Any, settings: Settings) -> None:
        self.maps = LatestMap(settings)
        self._sources = settings.reference.sources
        self._grid: OccupancyMap | None = None
        self._grid_s = 0.0
        self._answers: deque[Answer] = deque()
        self._nav2 = Nav2Client(node, settings.reference, self._answers.append)
        self._worker = MapWorker(settings, self._answers.append)

    @property
    def calling(self) -> bool:
        """Whether a response from Nav2 is due."""
        return self._nav2.calling

    def exchange(self, engine: Engine) -> None:
        self._nav2.tick()
        while True:
            for query in engine.runs.queries():
                self._ask(query, engine.locator.map_frame)
            if not self._answers:
                return
            engine.runs.answer(self._answers.popleft())

    def _ask(self, query: Query, map_frame: str) -> None:
        if not isinstance(query, RouteQuery) or query.source is Source.NAV2:
            self._nav2.ask(query)
            return
        if not query.rough or time.monotonic() - self._grid_s > _ROUGH_MAP_S:
            self._grid, self._grid_s = self.maps.grid(), time.monotonic()
        if self._grid:
            self._worker.ask(query, self._grid, map_frame)
        else:
            self._answers.append(Answer(query.token, reason=self.maps.problem))

    def check(self) -> Check:
        states = {
            Source.NAV2.value: self._nav2.planner_problem() if Source.NAV2 in self._sources else "",
            Source.MAP.value: self.maps.problem,
        }
        values = {source: states.get(source) or "ready" for source in self._sources}
        first = next((source for source in self._sources if not states.get(source)), None)
        faults = [f"{s}: {state}" for s, state in values.items() if state != "ready"]
        if first in (None, Source.PLAN):
            lacking = "SPL is unknown" if first is None else "only the plan, so SPL reads high"
            message = "; ".join([lacking, *faults])
            certain = bool(self._nav2.missing) and Source.NAV2 in self._sources
            return Check("reference", WARN, message, values, message, certain)
        return Check("reference", OK, f"the optimal length comes from {first}", values)

    def close(self) -> None:
        self._worker.close()
