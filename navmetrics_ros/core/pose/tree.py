"""The tf tree, by the latest of each transform, whatever its stamp."""

from collections.abc import Iterator

from navmetrics_ros.core.observations import Transform, is_position
from navmetrics_ros.core.pose.rigid import Rigid

BASES = ("base_link", "base_footprint")
_MAX_FRAMES = 20_000
_MAX_FOUND = 100
_MAX_DEPTH = 32  # a bound, because a broken tree can hold a loop


class FrameTree:
    """Each frame's link to its parent. `shape` changes whenever a frame or a fixed link does."""

    def __init__(self) -> None:
        self.shape = 0
        self._links: dict[str, Transform] = {}
        self._static: set[str] = set()
        self._found: dict[tuple[str, str], Rigid | None] = {}  # since a link last changed

    def add(self, link: Transform, *, static: bool) -> None:
        known = self._links.get(link.child)
        if not (known or len(self._links) < _MAX_FRAMES) or not is_usable(link):
            return
        if static:
            self._static.add(link.child)
        if known is None or known.parent != link.parent or (static and known[:7] != link[:7]):
            self.shape += 1
        self._links[link.child] = link
        self._found.clear()

    def clear(self) -> None:
        """Forget what a reset of time makes untrue. Static transforms are not sent again."""
        self._links = {child: self._links[child] for child in self._static}
        self._found.clear()
        self.shape += 1

    def __contains__(self, frame: str) -> bool:
        return frame in self._links

    def __iter__(self) -> Iterator[str]:
        return iter(self._links)

    def is_below(self, frame: str, other: str) -> bool:
        return any(link.parent == other for link in self._above(frame))

    def _above(self, frame: str) -> Iterator[Transform]:
        for _ in range(_MAX_DEPTH):
            if (link := self._links.get(frame)) is None:
                return
            yield link
            frame = link.parent

    def root_of(self, frame: str) -> str:
        return [frame, *(link.parent for link in self._above(frame))][-1]

    def carrier_of(self, frame: str) -> str:
        """The highest frame that this one is fixed to, whose own link is the one that moves."""
        for link in self._above(frame):
            if link.child not in self._static:
                break
            frame = link.parent
        return frame

    def lookup(self, target: str, source: str) -> Rigid | None:
        """What takes `source`'s coordinates to `target`'s."""
        if (key := (target, source)) not in self._found:
            if len(self._found) >= _MAX_FOUND:
                self._found.clear()
            self._found[key] = self._chain(target, source)
        return self._found[key]

    def _chain(self, target: str, source: str) -> Rigid | None:
        up, down = list(self._above(source)), list(self._above(target))
        if (up[-1].parent if up else source) != (down[-1].parent if down else target):
            return None
        while up and down and up[-1] is down[-1]:
            del up[-1], down[-1]
        result = Rigid.of(up[0]) if up else Rigid()
        for link in up[1:]:
            result = Rigid.of(link) @ result
        for link in reversed(down):
            result = Rigid.of(link).inverse() @ result
        return result


def base_frames(namespace: str) -> list[str]:
    """The usual names of a robot's base: with its namespace as a prefix, then without."""
    prefixes = dict.fromkeys((f"{namespace.strip('/')}/".lstrip("/"), ""))
    return [prefix + base for prefix in prefixes for base in BASES]


def is_usable(link: Transform) -> bool:
    return is_position(link.x, link.y) and abs(link.yaw) < 7
