"""One stream of level poses of the robot's base, from a topic, from satellite fixes or from tf."""

import math
from dataclasses import dataclass
from typing import Protocol

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.meters.clock import SILENCE_S
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.meters.steps import Steps
from navmetrics_ros.core.pose.geodesy import LOCAL_FRAME, TangentPlane, is_on_earth
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.pose.rigid import UP, Rigid, Vector
from navmetrics_ros.core.pose.tree import BASES, base_frames, is_usable
from navmetrics_ros.core.settings import Settings

TF = "/tf"
_TILT = math.cos(math.radians(4))  # less costs a quarter of a percent of length
_OFFSET_M = 0.02
_FROZEN_M = 0.15
_FROZEN_AT_REST_M, _DRIFT_M, _DRIFT_S = 0.5, 0.1, 2.0
_FROZEN_POSES = 3


@dataclass
class Origin:
    """What the feed knows about the robot, and may learn as it goes."""

    robot: str
    pose_source: str | None = None
    simulated: bool = False
    namespace: str = ""
    pose_frozen: bool = False  # the topic's pose stood still while tf's moved on


class PoseSink(Protocol):
    """Where the poses go."""

    def feed(self, pose: obs.Pose) -> None: ...

    def feed_many(self, steps: Steps, begin: int, end: int) -> int: ...

    def change_source(self, since: tuple[obs.Pose, float] | None = None) -> None: ...


class PoseSources:
    """Uses the pose topic while it tells where the robot is, and tf while it does not."""

    def __init__(
        self, settings: Settings, origin: Origin, motion: Motion, locator: Locator, sink: PoseSink
    ) -> None:
        self._origin, self._motion, self._locator, self._sink = origin, motion, locator, sink
        chosen = settings.frames.base
        self._bases = [chosen] if chosen else base_frames(origin.namespace)
        self._named = settings.topics.odom.lstrip("/") not in ("", "tf")
        self._topic, self._prefers_tf, self._on_tf = origin.pose_source, False, False
        self._heard: obs.Pose | None = None
        self._heard_s = 0.0 if origin.pose_source else -math.inf
        self._repeats = 0
        self._tf: obs.Pose | None = None
        self._tf_s = self._tf_step_m = 0.0
        self._tf_then: tuple[obs.Pose, float] | None = None  # when the topic's pose last changed
        self._shape, self._child = 0, ""
        self._carrier: str | None = None
        self._frames: tuple[int, str, str] | None = None
        self._mount: tuple[Rigid, str] | None = None

    def use_topic(self, topic: str, *, guessed: bool = False) -> None:
        """tf serves until it speaks. One that is only a guess, as AMCL's poses, ranks below tf."""
        if (topic, guessed) != (self._topic, self._prefers_tf):
            self._topic, self._prefers_tf = topic, guessed
            self._heard, self._heard_s, self._origin.pose_frozen = None, -math.inf, False
            self._locator.plane = None
            if not self._on_tf:
                self._switch(to_tf=False)

    def on_fix(self, fix: obs.Fix) -> None:
        place = (fix.longitude_deg, fix.latitude_deg)
        if not is_on_earth(*place) or place == (0, 0):  # receivers send zeros before a first fix
            return
        plane = self._locator.plane = self._locator.plane or TangentPlane(*place)
        self.on_pose(obs.Pose(fix.stamp_s, *plane.place(*place), frame=LOCAL_FRAME))
        if not self._on_tf:
            self._motion.odometer.noise.use_receiver(fix.sigma_m)

    def on_pose(self, pose: obs.Pose) -> None:
        node_s = self._motion.node_s
        if self._tf:
            self._compare(pose, self._tf)
        takes_over = self._on_tf and self._heard is None
        self._heard, self._heard_s = pose, node_s
        if self._on_tf:
            if (self._origin.pose_frozen or self._prefers_tf) and node_s - self._tf_s < SILENCE_S:
                return
            self._switch(to_tf=False)
        self._sink.feed(self._levelled(pose) if self._shape else pose)
        if takes_over:
            self._motion.handed_over_s = self._motion.clock.sample_s

    def on_poses(self, steps: Steps, begin: int, end: int) -> int:
        """`on_pose` for as many as need nothing but passing on. Returns the index of the next."""
        heard, tf, then = self._heard, self._tf, self._tf_then
        if self._on_tf or self._mount or heard is None or heard[0] != steps.stamp_s[begin - 1]:
            return begin
        if self._shape and (self._shape, heard.frame, heard.child_frame) != self._frames:
            return begin
        if tf and not (then and then[0] is tf):  # tf has moved on, and is yet to be compared
            return begin
        if (end := self._sink.feed_many(steps, begin, end)) > begin:
            self._heard, self._heard_s = self._locator.pose, self._motion.node_s
            if tf:
                repeats = steps.repeats(begin, end)
                self._repeats = repeats + (self._repeats if repeats == end - begin else 0)
                self._tf_then = (tf, self._motion.clock.sample_s - steps.seconds[end - 1])
        return end

    def _compare(self, pose: obs.Pose, tf: obs.Pose) -> None:
        heard, then = self._heard, self._tf_then
        if not (heard and then) or pose[1] != heard[1] or pose[2] != heard[2]:
            self._tf_then, self._repeats = (tf, self._motion.clock.sample_s), 0
            return
        self._repeats += 1
        # Wheels that say that they stand are believed against a tf that only drifts or jumps.
        standing, now_s = not pose.speed_m_s and (pose.x or pose.y), self._motion.clock.sample_s
        moved_m = math.dist(tf[1:3], then[0][1:3])
        drifts = now_s - then[1] > _DRIFT_S and moved_m < _DRIFT_M
        if not moved_m or (standing and (drifts or self._tf_step_m > _FROZEN_AT_REST_M / 2)):
            self._tf_then = (tf, now_s)
        elif self._repeats >= _FROZEN_POSES and moved_m > (
            _FROZEN_AT_REST_M if standing else _FROZEN_M
        ):
            self._origin.pose_frozen = True

    def on_transforms(self, transforms: obs.Transforms) -> None:
        tree, node_s = self._locator.tree, self._motion.node_s
        child = self._heard.child_frame if self._heard else ""
        if tree.shape != self._shape or child != self._child:
            self._shape, self._child = tree.shape, child
            self._carrier = self._find_carrier()
        for link in () if transforms.static else transforms.links:
            if link.child != self._carrier or not is_usable(link):
                continue
            heard = self._heard if node_s - self._heard_s < SILENCE_S else None
            speed_m_s = heard.speed_m_s if heard and heard.speed_m_s < math.inf else 0.0
            place = (link.x, link.y, link.yaw, speed_m_s, link.parent, link.child)
            self._tf_step_m = math.dist(place[:2], self._tf[1:3]) if self._tf else 0.0
            pose = self._tf = obs.Pose(link.stamp_s, *place, link.z, link.tilted)
            self._tf_s = node_s
            silent = node_s - self._heard_s > SILENCE_S
            if not self._on_tf and (
                self._origin.pose_frozen or self._prefers_tf or (silent and not self._named)
            ):
                self._switch(to_tf=True)
            if self._on_tf:
                self._sink.feed(self._levelled(pose))

    def _find_carrier(self) -> str | None:
        """The frame whose link moves the robot."""
        tree = self._locator.tree
        bases = [base for base in self._bases if base in tree]
        if not bases and self._child in tree:
            bases = [self._child]
        elif not bases and not (self._origin.namespace or self._topic):
            bases = [frame for frame in tree if frame.endswith(BASES)]
        # A base_link may bob above its base_footprint. Bases apart from that are other robots'.
        highest = [base for base in bases if not any(tree.is_below(base, b) for b in bases)]
        ours = highest and (len(highest) == 1 or highest[0] in self._bases)
        return tree.carrier_of(highest[0]) if ours else None

    def _switch(self, *, to_tf: bool) -> None:
        self._on_tf, self._origin.pose_source = to_tf, TF if to_tf else self._topic
        self._sink.change_source()
        if not to_tf:
            self._tf = self._tf_then = None
        elif self._tf_then:  # so that the way since then is not lost
            self._sink.change_source((self._levelled(self._tf_then[0]), self._tf_then[1]))

    def _levelled(self, pose: obs.Pose) -> obs.Pose:
        """The base's pose in a level frame, from a sensor's in a frame that may be tilted."""
        if (self._shape, pose[5], pose[6]) != self._frames:
            self._frames = (self._shape, pose.frame, pose.child_frame)
            self._look_up_frames(pose)
        if self._mount is None:
            return pose
        mount, base = self._mount
        level = self._locator.level @ Rigid.of(pose) @ mount
        # The twist is the sensor's, along the sensor's axes, and says too little about the base.
        return obs.Pose(pose.stamp_s, *level.from_above(), 0.0, pose.frame, base, level.position[2])

    def _look_up_frames(self, pose: obs.Pose) -> None:
        locator, tree, child = self._locator, self._locator.tree, pose.child_frame
        fixed = [b for b in self._bases if tree.carrier_of(b) == tree.carrier_of(child)]
        base = fixed[0] if fixed and child not in self._bases else child
        mount = tree.lookup(child, base) or Rigid()
        askew = mount.turned(UP)[2] < _TILT
        if to_level := tree.lookup(pose.frame, locator.map_frame):
            up = to_level.turned(UP)
        elif (root := tree.root_of(pose.frame)) != pose.frame:
            up = (tree.lookup(pose.frame, root) or Rigid()).turned(UP)
        else:  # a lidar's odometry starts out as tilted as the lidar is
            up = (Rigid.of(pose) @ mount).turned(UP) if askew and abs(pose.yaw) < 7 else UP
        level = self._level_for(up)
        moved = askew or math.hypot(*mount.position[:2]) > _OFFSET_M or level != Rigid()
        new = (mount, base) if moved else None
        if (level, new) != (locator.level, self._mount):
            locator.level, self._mount = level, new
            self._sink.change_source()

    def _level_for(self, up: Vector) -> Rigid:
        """The present rotation while it will do, so that poses stay in the same coordinates."""
        for level in (self._locator.level, Rigid()):
            if level.turned(up)[2] > _TILT:
                return level
        return Rigid.levelling(up)
