"""A bag through the engine."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from navmetrics_ros.bags.bag import Bag
from navmetrics_ros.bags.inputs import decoders_for, select
from navmetrics_ros.bags.storage import Message
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Kind, Outcome, Point, Run, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.course import Aim
from navmetrics_ros.core.tracking.measure import Origin
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.core.tracking.trip import Trip
from navmetrics_ros.errors import BagError
from navmetrics_ros.inputs.fields import MapMessage
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.inputs.selection import Role, record_command
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.source import MapSource

DAMAGE_WARNING = "the bag is damaged or was cut short; it was read up to the damage"
_POLL_NS = 1_000_000_000
_LATCH_ARRIVES_S = 3.0
_SAME_CLOCK_S = 6 * 3600.0
_LAST_DATE_NS = 4 * 10**18
_WITH_THE_FIRST_S = 0.5
Progress = Callable[[int, int], None]  # messages read, of how many


@dataclass(frozen=True)
class Scored:
    """`grid` is the map that the runs lie on, if they lie on one."""

    runs: list[Run]
    grid: OccupancyMap | None


def replay(
    path: str | Path,
    settings: Settings,
    *,
    goal: Point | None = None,
    progress: Progress | None = None,
) -> Scored:
    """Score one recording. `goal` is for a bag that holds none."""
    with Bag(path) as bag:
        return _Replay(bag, settings, goal).run(progress or (lambda *_: None))


class _Replay:
    def __init__(self, bag: Bag, settings: Settings, goal: Point | None) -> None:
        self._bag, self._goal = bag, goal
        self._namespace, self._selection = select(bag, settings)
        if not (odometry := self._selection.of(Role.ODOM)):
            raise BagError(
                f"{bag.path} has no usable odometry: {self._selection.problems[Role.ODOM]}"
            )
        self._decoders = decoders_for(bag, self._selection, settings)
        self._maps = LatestMap(settings)
        self._source = MapSource(settings)
        self._planned_on: OccupancyMap | None = None
        self._messages = bag.messages(self._decoders)
        self._head = list(itertools.islice(self._messages, 1))
        self._start_ns = self._head[0][0] if self._head else 0
        origin = Origin(
            robot=settings.robot.name or self._namespace[1:] or "robot",
            pose_source=odometry[0].topic,
            simulated="/clock" in bag.topics,
        )
        self._engine = Engine(
            settings, origin, sources=(Source.MAP,), salt=bag.fingerprint() + self._namespace
        )
        self._runs: dict[str, Run] = {}
        self._stretch: Trip | None = None

    def run(self, progress: Progress) -> Scored:
        engine, decoders, start_ns = self._engine, self._decoders, self._start_ns
        total = sum(self._bag.topics[topic].count for topic in decoders)
        for source in self._selection.of(Role.CONTACT):
            engine.feed(obs.ContactWatch(source.topic, source.trusted))
        poll_ns = 0
        messages: Iterator[Message] = itertools.chain(self._head, self._messages)
        for done, (time_ns, topic, raw) in enumerate(messages):
            if not 0 <= time_ns < _LAST_DATE_NS:
                continue
            engine.advance((time_ns - start_ns) * 1e-9, time_ns * 1e-9)
            decoded = decoders[topic](raw)
            if type(decoded) is obs.Pose and self._stretch:
                engine.poses.feed(decoded)
            elif decoded is not None:
                self._feed(decoded, first=decoders[topic].count == 1)
            if time_ns >= poll_ns:
                poll_ns = time_ns + _POLL_NS
                if engine.goals_seen:
                    self._poll()
                progress(done, total)
        progress(total, total)
        return self._conclude()

    def _feed(self, decoded: obs.Observation | MapMessage, *, first: bool) -> None:
        engine = self._engine
        if isinstance(decoded, MapMessage):
            self._maps.feed(decoded)
            decoded = obs.MapFrame(decoded.frame)
        elif isinstance(decoded, obs.Statuses) and first:
            decoded = replace(decoded, latched=self._was_latched(decoded))
        engine.feed(decoded)
        # Whether the bag has goals shows only at its end, so the whole of it is measured anyway.
        if self._stretch is None and engine.locator.pose:
            self._stretch = engine.begin(Kind.STRETCH)

    def _was_latched(self, statuses: obs.Statuses) -> bool:
        """There as soon as the recorder was, and about goals from before that."""
        panel = self._engine.panel
        if all(goal.state >= obs.GoalState.SUCCEEDED for goal in statuses.goals):
            return panel.node_s < _LATCH_ARRIVES_S
        # The navigator's clock may not be the recorder's, so its feedback gets the last word.
        stamp_s = max(goal.stamp_s for goal in statuses.goals)
        older = stamp_s > 0 and 0.05 < self._start_ns * 1e-9 - stamp_s < _SAME_CLOCK_S
        return (older or panel.moving) and panel.node_s < _WITH_THE_FIRST_S

    def _poll(self, *, flush: bool = False) -> None:
        trips = self._engine.trips
        while queries := trips.queries():
            for query in queries:
                if isinstance(query, RouteQuery):
                    trips.answer(self._answer(query))
        for run in trips.poll(flush=flush):
            self._runs[run.id] = run

    def _answer(self, query: RouteQuery) -> Answer:
        grid = self._maps.grid()
        if grid is None:
            return Answer(query.token, reason=self._maps.problem)
        changed, self._planned_on = None if grid is self._planned_on else grid, grid
        return self._source.answer(query, changed, self._engine.locator.map_frame)

    def _conclude(self) -> Scored:
        engine, stretch = self._engine, self._stretch
        if stretch is None:
            problem = self._decoders[engine.origin.pose_source or ""].problem
            raise BagError(f"{self._bag.path} has no usable odometry: {problem or 'no valid pose'}")
        engine.trips.end_all(Outcome.INTERRUPTED, "the bag ended")
        notes = [decoder.problem for decoder in self._decoders.values() if decoder.problem]
        notes += [DAMAGE_WARNING] if self._bag.damaged else []
        problems = self._selection.problems.values()
        notes += [problem for problem in problems if not problem.startswith("no ")]
        if engine.goals_seen and self._goal:
            notes.append("the bag has goals of its own, so the given goal was not used")
        elif self._goal:
            stretch.kind, stretch.sent_goal = Kind.START, Aim((self._goal,), "")
            engine.trips.end(stretch, Outcome.ARRIVED)
        elif not engine.goals_seen:
            command = record_command(self._selection, self._namespace, engine.origin.simulated)
            engine.trips.end(stretch, Outcome.NO_GOAL)
            notes.append(f"the bag has no goals; to have them, record with: {command}")
        self._poll(flush=True)
        runs = sorted(self._runs.values(), key=lambda run: run.started_at or 0)
        runs = settle_jobs(replace(run, warnings=(*notes, *run.warnings)) for run in runs)
        return Scored(runs, self._maps.grid())
