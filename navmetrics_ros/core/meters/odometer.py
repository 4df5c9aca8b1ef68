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
_GLANCE_EVERY = 5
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


class Odometer:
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
        self._refused = self._looks = 0
        self._settled = False

    def feed(self, pose: Pose, time_s: float, period_s: float = 0.0) -> bool:
        """Take a pose at `time_s`. False if its place is in doubt.

        This runs for every pose of a bag, so the usual case makes no call that it can spare.
        """
        self.samples += 1
        last = self._last
        if last is None:
            self._restart(pose, time_s)
            return True
        x, y = pose[1], pose[2]
        dx, dy = x - last[1], y - last[2]
        step_m = hypot(dx, dy)
        if step_m >= _JUMP_SLACK_M:
            if (last := self._came_from(last, pose, time_s, period_s)) is None:
                return self._refused > _MAX_REFUSED
            dx, dy = x - last.x, y - last.y
            step_m = hypot(dx, dy)
        step_s, deadband_m = time_s - self._last_s, self._deadband_m
        self._last, self._last_s, self._suspect, self._refused = pose, time_s, None, 0
        self._history.append((time_s, pose))
        if pose[4]:
            self._has_twist = True
        if step_s > SILENCE_S and step_m > deadband_m + _JUMP_SLACK_M:
            self.bridged_s += step_s
        # A repeated pose says nothing about noise.
        if step_m and (step_s <= _SPARSE_S or step_m < _SPARSE_STEP_M):
            a, b = self._steps
            self._steps = (b, (dx, dy))
            # Well clear of the noise and going straight on, a look now and then is enough.
            clear = self._settled and step_m > 10 * deadband_m and b and dx * b[0] + dy * b[1] > 0
            if a and b and not (clear and self.samples % _GLANCE_EVERY):
                self._note_noise(_third_difference(a, b, (dx, dy)))
        if self._early is None:
            self._extend(x, y)
        else:
            self._warm_up(x, y)
        still_x, still_y = self._still_at
        away_m = hypot(x - still_x, y - still_y)
        if away_m > _STILL_M and away_m > deadband_m:
            self._still_at, self.moved_at_s = (x, y), time_s
        return True

    def _came_from(self, last: Pose, pose: Pose, time_s: float, period_s: float) -> Pose | None:
        """The pose that a long step began at, or None while it looks like a jump."""
        if self._plausible(last, pose, time_s - self._last_s, period_s):
            return last
        suspect, self._suspect = self._suspect, (pose, time_s)
        if suspect and self._plausible(suspect[0], pose, time_s - suspect[1], period_s):
            self._restart(*suspect)  # two samples agree on the new place: a reset or a teleport
            return suspect[0]
        self.dropped += 1
        self._refused += 1
        return None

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

    def _extend(self, x: float, y: float) -> None:
        anchor_x, anchor_y = self._anchor
        step_m = hypot(x - anchor_x, y - anchor_y)
        if step_m > self._deadband_m:
            self.summed_m += step_m
            self._anchor = (x, y)

    def _warm_up(self, x: float, y: float) -> None:
        """The first poses wait until there is an estimate of their noise."""
        self._early = [*(self._early or ()), (x, y)]
        if len(self._early) >= _WARM_UP:
            self._end_warm_up()
            self._early = None

    def _end_warm_up(self) -> None:
        while self._early:
            self._extend(*self._early.pop(0))

    def _note_noise(self, third_difference_m: float) -> None:
        thirds = self._thirds
        thirds.append(third_difference_m)
        self._looks += 1
        if _WARM_UP - 3 <= self._looks < _NOISE_EVERY or self._looks % _NOISE_EVERY == 0:
            self._deadband_m = _DEADBAND_PER_THIRD_DIFFERENCE * sorted(thirds)[len(thirds) // 2]
            self._settled = self._looks >= _NOISE_WINDOW

    def counts(self) -> tuple[int, int, float]:
        return self.samples, self.dropped, self.bridged_s

    def is_moving(self, now_s: float, within_s: float) -> bool:
        stopped = self._has_twist and self._last is not None and not self._last.speed_m_s
        return not stopped and now_s - self.moved_at_s < within_s

    def length_m(self) -> float:
        """The length so far, with what is still inside the deadband."""
        if self._last is None:
            return self.summed_m
        return self.summed_m + hypot(self._last.x - self._anchor[0], self._last.y - self._anchor[1])

    def mark(self) -> None:
        """Make this a run's edge. What is inside the deadband goes to the run before."""
        self._end_warm_up()
        self.summed_m = self.length_m()
        if self._last is not None:
            self._anchor = (self._last.x, self._last.y)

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
