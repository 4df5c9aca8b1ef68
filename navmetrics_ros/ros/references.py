"""Sends the engine's queries to whoever can answer them, and brings the answers back."""

import time
from collections import deque
from dataclasses import replace
from typing import Any

from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.run import Kind, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.queries import Answer, Query, RouteQuery
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.launching.planner import asks_own_planner, planner_frame
from navmetrics_ros.reference.source import Terrain
from navmetrics_ros.reference.worker import MapWorker
from navmetrics_ros.ros.calls import Calls
from navmetrics_ros.ros.diagnostics import OK, WARN, Check
from navmetrics_ros.ros.nav2 import Nav2Client
from navmetrics_ros.ros.reference_planner import ReferencePlanner

_ROUGH_MAP_S = 30.0  # SLAM sends a map every few seconds, and each can mean a new search


class References:
    """The live sources of the optimal length: the reference planner and the map."""

    def __init__(self, node: Any, settings: Settings, calls: Calls) -> None:
        self.maps = LatestMap(settings)
        self._node, self._sources = node, settings.reference.sources
        self._terrain: Terrain | None = None
        self._terrain_s = 0.0
        self._answers: deque[Answer] = deque()
        self._own: ReferencePlanner | None = None
        if asks_own_planner(settings):
            self._own = ReferencePlanner(node, calls, self.maps, planner_frame(settings))
        self._nav2 = Nav2Client(node, settings.reference, calls, self._own, self._answers.append)
        self._worker = MapWorker(settings, self._answers.append)

    def exchange(self, engine: Engine) -> None:
        if self._own:
            self._own.follow(engine.robot.setup.paths)
        self._nav2.plan_next()
        while True:
            for query in engine.runs.queries():
                self._ask(query, engine.locator.map_frame)
            if not self._answers:
                return
            engine.runs.answer(self._answers.popleft())

    def _ask(self, query: Query, map_frame: str) -> None:
        if not isinstance(query, RouteQuery):
            self._nav2.ask(query)
        elif query.source is Source.NAV2:
            own = self._own  # it has the map under the name that it was launched with
            renamed = own and own.is_there and query.frame == map_frame
            self._nav2.ask(replace(query, frame=own.frame) if own and renamed else query)
        else:
            self._search(query, map_frame)

    def _search(self, query: RouteQuery, map_frame: str) -> None:
        if not query.rough or time.monotonic() - self._terrain_s > _ROUGH_MAP_S:
            self._terrain, self._terrain_s = self.maps.terrain(query.rules.masks), time.monotonic()
        if self._terrain:
            self._worker.ask(query, self._terrain, map_frame)
        else:
            self._answers.append(Answer(query.token, reason=self.maps.problem))

    def _planner_state(self) -> str | None:
        """Someone else's planner may have a map of its own, if there is a Nav2 at all."""
        navigator = self._node.count_publishers(f"{Kind.TO_POSE}/_action/status")
        unproven = self.maps.problem and not (navigator or self._nav2.has_planned)
        doubt = "there is no map and no Nav2 for the reference planner" if unproven else None
        return self._nav2.planner_problem() or doubt

    def check(self) -> Check:
        states = {
            Source.NAV2.value: self._planner_state() if Source.NAV2 in self._sources else "",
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
