"""Where the robot is on the map."""

from navmetrics_ros.core.geometry import IDENTITY, Placement, compose, inverse, moved
from navmetrics_ros.core.observations import Map, Pose, Transform, Transforms, is_position
from navmetrics_ros.core.run import Point

_MAX_FRAMES = 20_000
_MAX_DEPTH = 32


class Locator:
    """Places the robot on the map, by the latest of each transform, whatever its stamp."""

    def __init__(self, map_frame: str = "") -> None:
        self._chosen = bool(map_frame)
        self.map_frame = map_frame or "map"
        self.pose: Pose | None = None
        self._map: Map | None = None
        self._links: dict[str, Transform] = {}
        self._static: set[str] = set()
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

    def place(self, pose: Pose) -> None:
        self.pose = pose
        if link := self._new_base:
            if abs(link.x - pose.x) + abs(link.y - pose.y) < 1e-3:  # it came just ahead of its twin
                self._pose_at_base = pose
            self._new_base = None

    def feed(self, transforms: Transforms) -> None:
        pose = self.pose
        for link in transforms.links:
            room = link.child in self._links or len(self._links) < _MAX_FRAMES
            if not (room and is_position(link.x, link.y) and abs(link.yaw) < 7):
                continue
            if transforms.static:
                self._static.add(link.child)
            elif pose and self._moves_base(link, pose):
                if self._new_base:  # one a pose, so that only the pose topic moves the robot
                    continue
                self._pose_at_base, self._new_base = pose, link
            self._links[link.child] = link

    def _moves_base(self, link: Transform, pose: Pose) -> bool:
        """Whether the link leads to the base itself, or to a frame that it is fixed to."""
        frame = pose.child_frame
        for _ in range(_MAX_DEPTH):
            if frame == link.child or frame not in self._static:
                break
            frame = self._links[frame].parent
        return frame == link.child != pose.frame

    def report(self, pose: Pose) -> None:
        """The navigator's own word on where the robot is, which serves where there is no tf."""
        if self.pose and pose.frame == self.map_frame and is_position(pose.x, pose.y):
            self._reported = (pose, self.pose)

    def clear(self) -> None:
        """Forget what a reset of time makes untrue. Static transforms are not sent again."""
        self._links = {child: self._links[child] for child in self._static}
        self._reported = self._pose_at_base = self._new_base = None

    def _from_root(self, frame: str) -> tuple[str, Placement]:
        placement = IDENTITY
        for _ in range(_MAX_DEPTH):  # a bound, because a broken tree can hold a loop
            link = self._links.get(frame)
            if link is None:
                break
            frame, placement = link.parent, compose(link[2:], placement)
        return frame, placement

    def _lookup(self, target: str, source: str) -> Placement | None:
        if target == source:
            return IDENTITY
        (root, of_target), (other_root, of_source) = map(self._from_root, (target, source))
        return compose(inverse(of_target), of_source) if root == other_root else None

    def correction(self) -> Placement | None:
        """What takes the pose topic's coordinates to the map's, or None if nothing links them."""
        pose = self.pose
        if pose is None:
            return None
        if pose.frame == self.map_frame:
            return IDENTITY
        # The base comes first: wheel odometry and a filter both say `odom`, and only one feeds tf.
        if self._pose_at_base and (base := self._lookup(self.map_frame, pose.child_frame)):
            return compose(base, inverse(self._pose_at_base[1:4]))
        if direct := self._lookup(self.map_frame, pose.frame):
            return direct
        if self._reported:
            on_map, then = self._reported
            return compose(on_map[1:4], inverse(then[1:4]))
        return None

    def position(self, *, on_map: bool) -> Point | None:
        by = self.correction() if on_map else IDENTITY
        return moved(by, (self.pose.x, self.pose.y)) if by and self.pose else None

    def convert(self, point: Point, frame: str, *, on_map: bool) -> Point | None:
        """A point in the map's frame, or else in the pose topic's. No frame: as it is."""
        own = self.pose.frame if self.pose else None
        target = self.map_frame if on_map else own
        by = IDENTITY if not frame else None if target is None else self._lookup(target, frame)
        if by is None and on_map and frame == own:
            by = self.correction()
        return moved(by, point) if by and is_position(*point) else None
