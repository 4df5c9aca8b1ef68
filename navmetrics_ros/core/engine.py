"""The engine: observations in, runs out. Both feeds drive it in the same way."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import partial
from typing import Any, TypeVar

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import Context
from navmetrics_ros.core.goals import GOAL_SOURCES
from navmetrics_ros.core.goals.source import GoalSource
from navmetrics_ros.core.meters import METERS
from navmetrics_ros.core.meters.meter import Meter
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.meters.past_pose import base_at
from navmetrics_ros.core.meters.steps import Steps
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.pose.sources import Origin, PoseSources
from navmetrics_ros.core.robot.learner import SetupLearner
from navmetrics_ros.core.run import Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.goals import GoalFollower
from navmetrics_ros.core.tracking.inference import Inference
from navmetrics_ros.core.tracking.map_changes import MapChanges
from navmetrics_ros.core.tracking.poses import PoseFollower
from navmetrics_ros.core.tracking.silence import SilenceWatch
from navmetrics_ros.core.tracking.tracker import RunTracker

M = TypeVar("M", bound=Meter)


class Engine:
    """Hands each observation to whatever takes it. `runs` then gives the queries and records.

    `salt` makes the ids of runs whose goals have none. `is_stored` tells goals already counted.
    """

    def __init__(
        self,
        settings: Settings,
        origin: Origin,
        *,
        sources: Collection[Source] = (),
        salt: str = "",
        is_stored: Callable[[str], bool] = lambda _: False,
        meters: Iterable[type[Meter]] = METERS,
        goal_sources: Iterable[type[GoalSource]] = GOAL_SOURCES,
    ) -> None:
        self.origin = origin
        self.motion = Motion(settings.robot.max_speed_m_s)
        self.locator = Locator(settings.frames.map)
        self._meters = [meter(settings, self.motion, self.locator) for meter in meters]
        self.robot = SetupLearner(settings, partial(base_at, self.motion, self.locator))
        setup = self.robot.setup
        self.runs = RunTracker(setup, origin, self.motion, self._meters, self.locator, sources)
        self.robot.watchers += (self.runs.use_setup, *(meter.use_setup for meter in self._meters))
        for meter in self._meters:
            meter.use_setup(setup)
        silence = SilenceWatch(self.motion, self.runs)
        self.inference = Inference(self.motion, self.runs)
        self.runs.watchers += (silence.tick, self.inference.tick)
        self.goals = GoalFollower(
            self.motion, self.locator, self.runs, silence, self.inference, salt, is_stored
        )
        handlers: dict[type, list[Callable[[Any], None]]] = defaultdict(list)
        for meter in self._meters:
            for kind, handle in meter.takes().items():
                handlers[kind].append(partial(self._measure, meter, handle))
        # Meters get only the poses that are neither wild nor out of order.
        on_pose = handlers.pop(obs.Pose, [])
        follower = PoseFollower(settings.run, self.motion, self.locator, self.runs, on_pose)
        self.poses = PoseSources(settings, origin, self.motion, self.locator, follower)
        for source in (source() for source in goal_sources):
            for kind, read in source.takes().items():
                handlers[kind].append(partial(self.goals.feed, source, read))
        for kind, learn in self.robot.takes().items():
            handlers[kind].append(learn)
        handlers[obs.Pose].insert(0, self.poses.on_pose)
        handlers[obs.Fix].insert(0, self.poses.on_fix)
        handlers[obs.Transforms][:0] = [self.locator.feed, self.poses.on_transforms]
        handlers[obs.Map].insert(0, MapChanges(self.motion, self.locator, self.runs).feed)
        handlers[obs.Stall].append(silence.on_stall)
        handlers[obs.Plan].append(self.goals.on_plan)
        handlers[obs.GoalPose].append(self.goals.on_goal_pose)
        handlers[Context].append(self.goals.on_context)
        self._handlers = handlers

    def advance(self, node_s: float, wall_s: float) -> None:
        """Set the node's clock, which may be simulated and never runs back, and the date."""
        if node_s > self.motion.node_s:
            self.motion.node_s = node_s
        self.runs.wall_s = wall_s

    def feed(self, observation: object) -> None:
        """Call it in order of arrival."""
        for handle in self._handlers[type(observation)]:
            handle(observation)

    def feed_poses(self, steps: Steps, begin: int, end: int) -> int:
        """Feed part of a block of poses, with nothing else between them, for as long as is usual.

        It does what `feed` would, with the node's clock at each one's arrival. It returns the
        index of the first that it did not take: `feed` that one, and then call this again.
        """
        if not 0 < begin < end or steps.node_s.item(begin) < self.motion.node_s:
            return begin
        return self.poses.on_poses(steps, begin, end)

    def feed_overdue(self, observation: object, stalled_s: float) -> None:
        """Feed one that a stall held up. Those that mean nothing at the wrong time are dropped."""
        moving_tf = isinstance(observation, obs.Transforms) and not observation.static
        posed = obs.Plan | obs.GoalPose | obs.Feedback | obs.PublishedFootprint
        if isinstance(observation, posed) or moving_tf:
            return
        self.motion.overdue_s = stalled_s
        self.feed(observation)
        self.motion.overdue_s = 0.0

    def meter(self, kind: type[M]) -> M:
        return next(meter for meter in self._meters if isinstance(meter, kind))

    def live(self) -> dict[str, float | None]:
        """The meters' figures of this instant."""
        return {name: value for meter in self._meters for name, value in meter.live().items()}

    def _measure(self, meter: Meter, handle: Callable[[Any], object], observation: object) -> None:
        if (event := handle(observation)) is not None:
            for run in self.runs.open:
                run.take(meter, event, self.motion.now())
