"""A bag through the engine."""

import itertools
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from navmetrics_ros.bags.bag import Bag
from navmetrics_ros.bags.inputs import decoders_for, select
from navmetrics_ros.bags.recorder import recorder_of
from navmetrics_ros.bags.storage import MessageBatch
from navmetrics_ros.bags.streaks import MIN_STREAK, Streak, odometry_in
from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.goals import GOAL_SOURCES
from navmetrics_ros.core.goals.inferred import InferredGoals
from navmetrics_ros.core.goals.source import Target
from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.meters.steps import Steps
from navmetrics_ros.core.pose.sources import Origin
from navmetrics_ros.core.run import Kind, Outcome, Point, Run, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.tracking.queries import Answer, RouteQuery
from navmetrics_ros.core.warnings import Warn, as_fields, paired
from navmetrics_ros.errors import BagError
from navmetrics_ros.inputs.fields import MapMessage
from navmetrics_ros.inputs.latch import first_statuses
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.inputs.nav2_file import read_nav2_file
from navmetrics_ros.inputs.selection import record_command
from navmetrics_ros.inputs.specs import CONTACT, ODOM, ODOMETRY, TF
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.source import MapSource

_POLL_NS = 1_000_000_000
_INFERRING_POLL_NS = 200_000_000  # an inferred run's end is only as exact as this
_SAME_CLOCK_S = 6 * 3600.0
_LAST_DATE_NS = 4 * 10**18
_WITH_THE_FIRST_S = 0.5
Progress = Callable[[int, int], None]  # messages read, of how many


@dataclass(frozen=True)
class Scored:
    """A bag's runs, and the maps that they name, by `map_id`."""

    runs: list[Run]
    maps: dict[str, OccupancyMap]
    recorded_by: str | None = None  # the robot whose node made the recording, if one did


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
    """One pass through a bag."""

    def __init__(self, bag: Bag, settings: Settings, goal: Point | None) -> None:
        self._bag, self._goal = bag, goal
        self._namespace, self._selection = select(bag, settings)
        self._odometry = next(iter(self._selection.of(ODOM)), None)
        misnamed = ODOM.named(settings) and ODOM.role in self._selection.faults
        if not self._odometry and (misnamed or not self._selection.of(TF)):
            raise self._no_odometry()
        self._decoders = decoders_for(bag, self._selection, settings)
        self._maps = LatestMap(settings)
        self._source = MapSource(settings)
        self._batches = bag.batches(self._decoders)
        self._head = list(itertools.islice(self._batches, 1))
        self._start_ns = self._head[0].times_ns[0] if self._head else 0
        origin = Origin(
            robot=settings.robot.name or self._namespace[1:] or "robot",
            pose_source=self._odometry.topic if self._odometry else None,
            simulated="/clock" in bag.topics,
            namespace=self._namespace,
        )
        announced = goal or any(source.spec.opens_runs for source in self._selection.inputs)
        inferring = settings.run.follow_nav2 and not announced
        self._poll_ns = _INFERRING_POLL_NS if inferring else _POLL_NS
        self._engine = Engine(
            settings,
            origin,
            sources=(Source.MAP,),
            salt=bag.fingerprint() + self._namespace,
            goal_sources=(InferredGoals,) if inferring else GOAL_SOURCES,
        )
        self._engine.feed(read_nav2_file(settings, self._namespace))
        if self._odometry and self._odometry.guessed:
            self._engine.poses.use_topic(self._odometry.topic, guessed=True)
        self._runs: dict[str, Run] = {}
        self._run_maps: dict[str, OccupancyMap] = {}
        self._placed = False  # there has been a pose
        self._stretch: OpenRun | None = None  # the whole bag, until it shows a goal
        self._poll_at_ns = 0
        self._max_speed_m_s = settings.robot.max_speed_m_s

    def run(self, progress: Progress) -> Scored:
        engine, done = self._engine, 0
        total = sum(self._bag.topics[topic].count for topic in self._decoders)
        for source in self._selection.of(CONTACT):
            engine.feed(obs.ContactWatch(source.topic, source.trusted))
        for source in self._selection.inputs:
            if source.spec.behaviour:
                engine.feed(obs.Behaviour(source.spec.behaviour))
        if self._maps.current:
            engine.feed(self._maps.current)
        for batch in itertools.chain(self._head, self._batches):
            progress(done, total)
            self._play(batch)
            done += len(batch.raws)
        progress(total, total)
        return self._conclude()

    def _play(self, batch: MessageBatch) -> None:
        source, odometry, done = self._odometry, None, 0
        sane = 0 <= self._start_ns < _LAST_DATE_NS
        if sane and source and source.type == ODOMETRY and not self._bag.is_ros1:
            odometry = odometry_in(batch, source.topic, _LAST_DATE_NS)
        if odometry:
            node_s = (odometry.times_ns - self._start_ns).astype(float) * 1e-9
            steps = Steps(odometry.block, node_s, self._max_speed_m_s)
            for streak in odometry.streaks:
                self._play_singly(batch, done, streak.begin)
                done = self._play_streak(batch, streak, steps)
        self._play_singly(batch, done, len(batch.raws))

    def _play_streak(self, batch: MessageBatch, streak: Streak, steps: Steps) -> int:
        """Returns the index of the next message: the last few poses may be left."""
        engine, times_ns, (at, end, others) = self._engine, batch.times_ns, streak
        while end - at >= MIN_STREAK:
            polled = end
            if engine.goals.seen:
                polled = bisect_left(times_ns, self._poll_at_ns, at, end - 1) + 1
            begin, at = at, engine.feed_poses(steps, at - others, polled - others) + others
            if at > begin:
                time_ns = times_ns[at - 1]
                engine.advance((time_ns - self._start_ns) * 1e-9, time_ns * 1e-9)
                while time_ns >= self._poll_at_ns:
                    begin = bisect_left(times_ns, self._poll_at_ns, begin, at)
                    self._tick(times_ns[begin])
            if at < polled:
                self._play_singly(batch, at, at + 1)
                at += 1
        return at

    def _play_singly(self, batch: MessageBatch, begin: int, end: int) -> None:
        engine, decoders, start_ns = self._engine, self._decoders, self._start_ns
        times_ns, topics, raws = batch
        for at in range(begin, end):
            time_ns, decoder = times_ns[at], decoders[topics[at]]
            if not 0 <= time_ns < _LAST_DATE_NS:
                continue
            engine.advance((time_ns - start_ns) * 1e-9, time_ns * 1e-9)
            decoded = decoder(raws[at])
            if type(decoded) is obs.Pose and self._placed:
                engine.poses.on_pose(decoded)
            elif decoded is not None:
                self._feed(decoded, first=decoder.count == 1)
            if time_ns >= self._poll_at_ns:
                self._tick(time_ns)

    def _tick(self, time_ns: int) -> None:
        self._poll_at_ns = time_ns + self._poll_ns
        if self._engine.goals.seen:
            if self._stretch:
                self._engine.runs.discard(self._stretch)
                self._stretch = None
            self._poll()

    def _feed(self, decoded: object, *, first: bool) -> None:
        engine = self._engine
        if isinstance(decoded, MapMessage):
            decoded = self._maps.feed(decoded)
        elif isinstance(decoded, obs.Statuses) and first:
            before = self._was_sent_before(decoded)
            decoded = first_statuses(decoded, sent_before=before, waited_s=engine.motion.node_s)
        engine.feed(decoded)
        # That a bag has no goals shows only at its end, so the whole of it is measured meanwhile.
        if not self._placed and engine.locator.pose:
            self._placed, self._stretch = True, engine.goals.begin_stretch()

    def _was_sent_before(self, statuses: obs.Statuses) -> bool:
        """There as soon as the recorder was, and about goals from before that."""
        motion = self._engine.motion
        # The navigator's clock may not be the recorder's, so its feedback gets the last word.
        stamp_s = max((goal.stamp_s for goal in statuses.goals), default=0.0)
        older = stamp_s > 0 and 0.05 < self._start_ns * 1e-9 - stamp_s < _SAME_CLOCK_S
        return (older or motion.moving) and motion.node_s < _WITH_THE_FIRST_S

    def _poll(self, *, flush: bool = False) -> None:
        tracker = self._engine.runs
        while queries := tracker.queries():
            for query in queries:
                if isinstance(query, RouteQuery):
                    tracker.answer(self._answer(query))
        for run in tracker.poll(flush=flush):
            self._runs[run.id] = run
        self._run_maps |= tracker.maps

    def _answer(self, query: RouteQuery) -> Answer:
        terrain = self._maps.terrain(query.rules.masks)
        if terrain is None:
            return Answer(query.token, reason=self._maps.problem)
        return self._source.answer(query, terrain, self._engine.locator.map_frame)

    def _no_odometry(self) -> BagError:
        why = self._selection.problems.get(ODOM.role, "no tf to the robot's base; see frames.base")
        if self._odometry:
            problem = self._decoders[self._odometry.topic].problem
            why = problem.text if problem else "no valid pose"
        return BagError(f"{self._bag.path} has no usable odometry: {why}")

    def _conclude(self) -> Scored:
        engine, stretch = self._engine, self._stretch
        if not self._placed:
            raise self._no_odometry()
        engine.inference.tick()
        engine.inference.conclude(Outcome.INTERRUPTED)
        engine.runs.end_all(Outcome.INTERRUPTED, Warn.BAG_ENDED())
        notes = [decoder.problem for decoder in self._decoders.values() if decoder.problem]
        notes += [Warn.BAG_DAMAGED()] if self._bag.damaged else []
        notes += self._selection.faults.values()
        if engine.goals.seen or stretch is None:
            notes += [Warn.GIVEN_GOAL_UNUSED()] if self._goal else []
        elif self._goal:
            stretch.kind, stretch.sent_goal = Kind.START, Target((self._goal,), "")
            engine.runs.end(stretch, Outcome.ARRIVED)
        else:
            command = record_command(
                self._selection, self._namespace, engine.origin.simulated, ros1=self._bag.is_ros1
            )
            engine.runs.end(stretch, Outcome.NO_GOAL)
            notes.append(Warn.BAG_HAS_NO_GOALS(command))
        self._poll(flush=True)
        runs = sorted(self._runs.values(), key=lambda run: run.started_at or 0)
        runs = settle_jobs(
            replace(run, **as_fields([*notes, *paired(run.warnings, run.warning_codes)]))
            for run in runs
        )
        named = {run.map_id for run in runs}
        maps = {name: grid for name, grid in self._run_maps.items() if name in named}
        return Scored(runs, maps, recorder_of(self._bag.parts[0]))
