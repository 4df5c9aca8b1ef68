"""Where the robot is on the map."""

from navmetrics_ros.core.geometry import IDENTITY, Placement, compose, inverse, moved
from navmetrics_ros.core.observations import Map, Pose, Transform, Transforms, is_position
from navmetrics_ros.core.pose.geodesy import LOCAL_FRAME, WGS84, TangentPlane
from navmetrics_ros.core.pose.rigid import Rigid
from navmetrics_ros.core.pose.tree import FrameTree, is_usable
from navmetrics_ros.core.run import Point


class Locator:
    """Places the robot on the map.

    `level` is the rotation that its poses have been given, where their own frame is tilted.
    `plane` is what they lie in, where they come from satellite fixes.
    """

    def __init__(self, map_frame: str = "") -> None:
        self._chosen = bool(map_frame)
        self.map_frame = map_frame or "map"
        self.pose: Pose | None = None
        self.tree = FrameTree()
        self.level = Rigid()
        self.plane: TangentPlane | None = None
        self._map: Map | None = None
        self._reported: tuple[Pose, Pose] | None = None
        self._pose_at_base: Pose | None = None  # the pose when the base's transform came
        self._new_base: Transform | None = None  # that transform, until the next pose

    def name_map(self, frame: str) -> None:
        if frame and not self._chosen:
            self.map_frame = frame

    def use_map(self, new: Map) -> None:
        self._map = new
        self.name_map(new.frame)

    def map_in(self, frame: str | None) -> Map | None:
        """The present map, if places in `frame` lie on it."""
        fits = self._map and frame and (self._map.is_file or frame == self.map_frame)
        return self._map if fits else None

    @property
    def awaits_pose(self) -> bool:
        """Whether the next pose may be the twin of a transform that has come."""
        return self._new_base is not None

    def place(self, pose: Pose) -> None:
        self.pose = pose
        if link := self._new_base:
            same_place = abs(link.x - pose.x) + abs(link.y - pose.y) < 1e-3
            if same_place or link.stamp_s == pose.stamp_s > 0:  # it came just ahead of its twin
                self._pose_at_base = pose
            self._new_base = None

    def feed(self, transforms: Transforms) -> None:
        pose = self.pose
        carrier = self.tree.carrier_of(pose.child_frame) if pose else None
        for link in transforms.links:
            moves_base = not transforms.static and link.child == carrier
            if pose and moves_base and link.child != pose.frame and is_usable(link):
                if self._new_base:  # one a pose, so that only the pose topic moves the robot
                    continue
                self._pose_at_base, self._new_base = pose, link
            self.tree.add(link, static=transforms.static)

    def report(self, pose: Pose) -> None:
        """The navigator's own word on where the robot is, which serves where there is no tf."""
        if self.pose and pose.frame == self.map_frame and is_position(pose.x, pose.y):
            self._reported = (pose, self.pose)

    def forget_poses(self) -> None:
        """The next pose is in other coordinates, so no earlier one says where it is."""
        self._reported = self._pose_at_base = self._new_base = None

    def clear(self) -> None:
        """Time was reset."""
        self.tree.clear()
        self.forget_poses()

    def correction(self, frame: str = "") -> Placement | None:
        """What takes the poses' coordinates to the map's, or to `frame`. None if nothing does."""
        pose, frame = self.pose, frame or self.map_frame
        if pose is None:
            return None
        if pose.frame == frame == self.map_frame:
            return IDENTITY
        # The base comes first: wheel odometry and a filter both say `odom`, and only one feeds tf.
        if self._pose_at_base and (base := self.tree.lookup(frame, pose.child_frame)):
            return compose(base.from_above(), inverse(self._pose_at_base[1:4]))
        if direct := self.tree.lookup(frame, pose.frame):
            upright = Rigid.of(pose._replace(tilted=None))
            on_map = direct @ self.level.inverse() @ upright
            return compose(on_map.from_above(), inverse(pose[1:4]))
        if self._reported and frame == self.map_frame:
            reported, then = self._reported
            return compose(reported[1:4], inverse(then[1:4]))
        return None

    def convert(self, point: Point, frame: str, *, on_map: bool) -> Point | None:
        """A point in the map's frame, or else in the poses'. No frame: as it is."""
        own = self.pose.frame if self.pose else None
        target = self.map_frame if on_map else own
        if not is_position(*point):
            return None
        if self.plane and own == LOCAL_FRAME:
            # People give degrees in either order. Metres that happen to equal them are unlikely.
            orders = (point, point[::-1]) if frame.lower() == WGS84 else (point[::-1], point)
            if degrees := next((p for p in orders if self.plane.is_near(*p)), None):
                point, frame = self.plane.place(*degrees), own
        if frame in ("", target):
            return point
        if target and (link := self.tree.lookup(target, frame)):
            there = link @ Rigid((*point, 0.0))
            return (there if on_map else self.level @ there).position[:2]
        by = self.correction() if on_map and frame == own else None
        return moved(by, point) if by else None
