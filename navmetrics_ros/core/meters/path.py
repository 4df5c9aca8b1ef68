"""Path length from poses that jitter, jump and come in bursts."""

from collections import deque
from math import hypot

from navmetrics_ros.core.meters.clock import SILENCE_S
from navmetrics_ros.core.observations import Pose
from navmetrics_ros.core.run import Point

# For white noise of σ an axis, the median length of a third difference is √(20 · 2 ln 2) σ.
# Smooth motion leaves almost none, so clean odometry gets almost no deadband.
_DEADBAND_PER_THIRD_DIFFERENCE = 9 / 5.266
_BOTH_AXES_PER_ONE = 1.177 / 0.6745  # the medians of a Rayleigh and a half-normal variable
_NOISE_WINDOW = 96
_NOISE_EVERY = 24
_WARM_UP = 8
_SPARSE_S, _SPARSE_STEP_M = 0.45, 0.1  # between poses farther apart, turns would pass for noise
_JUMP_SLACK_M = 0.05
_MAX_REFUSED = 3  # past this many in a row, the poses are no longer wild: the robot is that fast
_STILL_M = 0.02
_BEFORE_HIT_S = 0.3
_SPEED_SPAN_S = 0.1


def _third_difference(a: Point, b: Point, c: Point) -> float:
    """Of three steps in a row, as far as it lengthens the path."""
    (ax, ay), (bx, by), (cx, cy) = a, b, c
    x, y = ax - 2 * bx + cx, ay - 2 * by + cy
    if ax * bx + ay * by <= 0 or bx * cx + by * cy <= 0:
        return hypot(x, y)
    # Uneven steps straight ahead come from uneven timing and add nothing: only sideways counts.
    ahead_x, ahead_y = ax + bx + cx, ay + by + cy
    return _BOTH_AXES_PER_ONE * abs(x * ahead_y - y * ahead_x) / hypot(ahead_x, ahead_y)


class PathMeter:
    """Sums planar steps beyond a deadband of 9 σ, with σ estimated from the poses themselves."""

    def __init__(self, max_speed_m_s: float) -> None:
        self.samples = 0
        self.dropped = 0
        self.bridged_s = 0.0  # silence across which the robot moved
        self.moved_at_s = float("-inf")
        self.summed_m = 0.0
        self.anchored: Pose | None = None  # where the path last began anew
        self._max_speed = max_speed_m_s
        self._last: Pose | None = None
        self._last_s = 0.0
        self._suspect: tuple[Pose, float] | None = None
        self._anchor = self._still_at = (0.0, 0.0)
        self._deadband_m = 0.0
        self._early: list[tuple[float, float]] | None = []
        self._steps: tuple[Point | None, Point | None] = (None, None)
        self._thirds: deque[float] = deque(maxlen=_NOISE_WINDOW)
        self._history: deque[tuple[float, Pose]] = deque(maxlen=400)
        self._has_twist = False
        self._refused = 0

    def feed(self, pose: Pose, time_s: float, period_s: float = 0.0) -> bool:
        """Take a pose at `time_s`. False if its place is in doubt."""
        self.samples += 1
        last = self._last
        if last is None:
            self._restart(pose, time_s)
            return True
        near = hypot(pose.x - last.x, pose.y - last.y) < _JUMP_SLACK_M
        if not near and not self._plausible(last, pose, time_s - self._last_s, period_s):
            suspect, self._suspect = self._suspect, (pose, time_s)
            if suspect is None or not self._plausible(
                suspect[0], pose, time_s - suspect[1], period_s
            ):
                self.dropped += 1
                self._refused += 1
                return self._refused > _MAX_REFUSED
            self._restart(*suspect)  # two samples agree on the new place: a reset or a teleport
            last = suspect[0]
        self._suspect, self._refused = None, 0
        self._accept(last, pose, time_s)
        return True

    def forget_place(self) -> None:
        """The next pose is only an anchor."""
        self.mark()
        self._last = self._suspect = None

    def belies(self, pose: Pose, step_s: float) -> bool:
        """Whether the robot is driving, yet has gone nowhere near as far as `step_s` implies."""
        last = self._last or pose
        speed = min(last.speed_m_s, pose.speed_m_s)
        return speed > 0.05 and hypot(pose.x - last.x, pose.y - last.y) < 0.02 * speed * step_s

    def _plausible(self, before: Pose, pose: Pose, step_s: float, period_s: float) -> bool:
        step_m = hypot(pose.x - before.x, pose.y - before.y)
        if step_s > 5 * period_s and step_m > 0.5 and hypot(pose.x, pose.y) < 0.005:
            return not period_s  # a driver restarted: slow enough to be motion, but it lands on 0
        speed = max(self._max_speed, 2 * min(before.speed_m_s, pose.speed_m_s))
        return step_m <= speed * max(step_s, period_s) + self._deadband_m + _JUMP_SLACK_M

    def _restart(self, pose: Pose, time_s: float) -> None:
        self.mark()
        self._last, self._last_s, self.anchored = pose, time_s, pose
        self._anchor = self._still_at = (pose.x, pose.y)
        self._history.clear()
        self._history.append((time_s, pose))

    def _accept(self, last: Pose, pose: Pose, time_s: float) -> None:
        x, y = pose.x, pose.y
        dx, dy, step_s = x - last.x, y - last.y, time_s - self._last_s
        self._last, self._last_s = pose, time_s
        self._history.append((time_s, pose))
        if pose.speed_m_s:
            self._has_twist = True
        if step_s > SILENCE_S and hypot(dx, dy) > self._deadband_m + _JUMP_SLACK_M:
            self.bridged_s += step_s
        # A repeated pose says nothing about noise.
        if (dx or dy) and (step_s <= _SPARSE_S or hypot(dx, dy) < _SPARSE_STEP_M):
            self._note_step((dx, dy))
        if self._early is None:
            self._extend(x, y)
        else:
            self._early.append((x, y))
            if len(self._early) >= _WARM_UP:
                self._end_warm_up()
                self._early = None
        away_m = hypot(x - self._still_at[0], y - self._still_at[1])
        if away_m > _STILL_M and away_m > self._deadband_m:
            self._still_at, self.moved_at_s = (x, y), time_s

    def _extend(self, x: float, y: float) -> None:
        step_m = hypot(x - self._anchor[0], y - self._anchor[1])
        if step_m > self._deadband_m:
            self.summed_m += step_m
            self._anchor = (x, y)

    def _end_warm_up(self) -> None:
        while self._early:
            self._extend(*self._early.pop(0))

    def _note_step(self, step: Point) -> None:
        (a, b), thirds = self._steps, self._thirds
        self._steps = (b, step)
        if a and b:
            thirds.append(_third_difference(a, b, step))
            settling = _WARM_UP - 3 <= len(thirds) < _NOISE_EVERY
            if settling or (self.samples % _NOISE_EVERY == 0 and len(thirds) >= _NOISE_EVERY):
                self._deadband_m = _DEADBAND_PER_THIRD_DIFFERENCE * sorted(thirds)[len(thirds) // 2]

    def is_moving(self, now_s: float, within_s: float) -> bool:
        stopped = self._has_twist and self._last is not None and not self._last.speed_m_s
        return not stopped and now_s - self.moved_at_s < within_s

    def length_m(self) -> float:
        """The length so far, with what is still inside the deadband."""
        if self._last is None:
            return self.summed_m
        return self.summed_m + hypot(self._last.x - self._anchor[0], self._last.y - self._anchor[1])

    def mark(self) -> float:
        """The length at a run's edge. What is inside the deadband goes to the run before."""
        self._end_warm_up()
        self.summed_m = self.length_m()
        if self._last is not None:
            self._anchor = (self._last.x, self._last.y)
        return self.summed_m

    def peak_speed_m_s(self, now_s: float) -> float | None:
        """The peak speed in the 0.3 s before `now_s`, from the twist or else from the poses."""
        history = list(self._history)
        if not history or now_s - self._last_s > SILENCE_S:
            return None
        first = min(sum(t < now_s - _BEFORE_HIT_S for t, _ in history), len(history) - 1)
        if self._has_twist:
            return max(pose.speed_m_s for _, pose in history[first:])
        # Over a span long enough that noise does not pass for speed.
        span_s = _SPEED_SPAN_S if self._deadband_m < 0.005 else _BEFORE_HIT_S
        speeds = []
        for index in range(first, len(history)):
            time_s, pose = history[index]
            earlier = next((h for h in reversed(history[:index]) if time_s - h[0] >= span_s), None)
            if earlier:
                step_m = hypot(pose.x - earlier[1].x, pose.y - earlier[1].y)
                speeds.append(step_m / (time_s - earlier[0]))
        return max(speeds, default=None)
