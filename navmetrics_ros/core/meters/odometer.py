"""Path length from poses that jitter, jump, repeat and come in bursts."""

from collections import deque
from itertools import accumulate
from math import dist, hypot, inf
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.meters.clock import SILENCE_S
from navmetrics_ros.core.meters.noise import Noise
from navmetrics_ros.core.meters.pose_log import PoseLog
from navmetrics_ros.core.meters.steps import JUMP_SLACK_M, STRAY_M, Steps
from navmetrics_ros.core.observations import Pose
from navmetrics_ros.core.run import Point

COARSE_M = 0.5  # a deadband that cuts a robot's corners
_GLANCE_EVERY = 5
_WARM_UP = 8
_SPARSE_S, _SPARSE_STEP_M = 0.45, 0.1  # between poses farther apart, turns would pass for noise
_MAX_REFUSED = 3  # past this many in a row, the poses are no longer wild: the robot is that fast
_HOPS, _SLOWEST_FIX_S = 3, 5.5
_STILL_M = 0.02
_BEFORE_HIT_S = 0.3
_SPEED_SPAN_S = 0.1
_HISTORY = 400  # poses, each as time, place and speed


class PoseCounts(NamedTuple):
    """What has become of the poses so far."""

    samples: int
    dropped: int
    strays: int  # left out for lying beside the track, each as far as the one before
    bridged_s: float  # long silence across which the robot moved
    unseen_s: float  # the same for any gap
    cut_m: float  # about how much a coarse deadband has cut off the turns

    def since(self, before: "PoseCounts") -> "PoseCounts":
        return PoseCounts._make(b - a for a, b in zip(before, self, strict=True))


class Readings(NamedTuple):
    """The odometer before the first of many poses, and after each."""

    summed_m: list[float]
    anchors: list[complex]

    def length_m(self, index: int, place: complex) -> float:
        return self.summed_m[index] + abs(place - self.anchors[index])


class Odometer:
    """Sums planar steps beyond a deadband, which follows the poses' own noise."""

    def __init__(self, max_speed_m_s: float) -> None:
        self.samples = self.dropped = 0
        self.moved_at_s = float("-inf")
        self.summed_m = 0.0
        self.anchored: Pose | None = None  # where the path last began anew
        self.anchored_at_m = 0.0  # the length until then
        self.hopped_m = 0.0  # how much of the path since then was first taken for jumps
        self.noise = Noise()
        self.log = PoseLog()
        self._max_speed = max_speed_m_s
        self._strays = 0
        self._bridged_s = self._unseen_s = self._cut_m = 0.0
        self._heading = 0j  # of the last chord
        self._last: Pose | None = None
        self._last_s = 0.0
        self._suspect: tuple[Pose, float] | None = None  # too far to have driven to
        self._aside: tuple[Pose, float] | None = None  # off the track: a turn, or a stray
        self._stray_by = (0.0, 0.0)
        self._hops: list[tuple[Pose, float]] = []  # the jumps since the last plain step: from, when
        self._fix_period_s = self._max_leg_m = 0.0
        self._anchor = self._still_at = 0j  # x + iy, whose distances are the quickest to take
        self._early: list[complex] | None = []
        self._steps: tuple[Point | None, Point | None] = (None, None)
        self._history: deque[tuple[float, complex, float]] = deque(maxlen=_HISTORY)
        self.has_twist = self._repeated = False
        self._refused = 0

    def feed(self, pose: Pose, time_s: float, period_s: float, leeway_m: float = 0.0) -> bool:
        """Take a pose at `time_s`. False if its place is in doubt.

        `leeway_m` is how far the twist says that the robot went while its pose was repeated.
        This may run for every pose, so the usual case makes no call that it can spare.
        """
        self.samples += 1
        if self._aside:
            self._settle(self._aside, pose)
        last = self._last
        if last is None:
            self.restart(pose, time_s)
            return True
        dx, dy = pose[1] - last[1], pose[2] - last[2]
        step_m = hypot(dx, dy)
        if step_m >= STRAY_M:
            step_s = time_s - self._last_s
            if step_m >= JUMP_SLACK_M and not (
                step_m <= leeway_m or self._plausible(last, pose, step_s, period_s)
            ):
                return self._jump(last, pose, time_s, period_s)
            before_x, before_y = self._steps[1] or (0.0, 0.0)
            swerve_m = hypot(dx - before_x, dy - before_y)
            if swerve_m > STRAY_M and swerve_m > self.noise.deadband_m and step_s <= _SPARSE_S:
                self._aside = (pose, time_s)
                return dist((dx - before_x, dy - before_y), self._stray_by) > swerve_m / 2
        self._step(pose, time_s, dx, dy, step_m)
        return True

    def _step(self, pose: Pose, time_s: float, dx: float, dy: float, step_m: float) -> None:
        noise, place = self.noise, complex(pose[1], pose[2])
        step_s, deadband_m = time_s - self._last_s, noise.deadband_m
        self._last, self._last_s, self._suspect, self._refused = pose, time_s, None, 0
        self._history.append((time_s, place, pose[4]))
        self.log.add(time_s, pose)
        if pose[4]:
            self.has_twist = True
        if not step_m:  # a repeated pose says nothing about noise
            self._repeated = True
            return
        if not self._repeated:
            self._fix_period_s = 0.0
        self._repeated = False
        if self._hops:
            self._hops = []
        if step_s > _SPARSE_S and step_m > deadband_m + JUMP_SLACK_M:
            self._unseen_s += step_s
            self._bridged_s += step_s if step_s > SILENCE_S else 0.0
        if step_s <= _SPARSE_S or step_m < _SPARSE_STEP_M or noise.receiver_sigma_m is not None:
            a, b = self._steps
            self._steps = (b, (dx, dy))
            # Well clear of the noise and going straight on, a look now and then is enough.
            clear = noise.settled and step_m > 10 * deadband_m and b and dx * b[0] + dy * b[1] > 0
            if a and b and not (clear and self.samples % _GLANCE_EVERY):
                noise.look(a, b, (dx, dy))
        if self._early is None:
            self._extend(place)
        else:
            self._warm_up(place)
        away_m = abs(place - self._still_at)
        if away_m > _STILL_M and away_m > deadband_m:
            self._still_at, self.moved_at_s = place, time_s

    def is_at(self, steps: Steps, index: int) -> bool:
        """Whether the last pose that it took is this one, by the same steps as in the block."""
        last, moves = self._last, steps.last_moves(index + 1)
        if last is None or self._aside or self._suspect or moves not in (None, self._steps):
            return False
        return last[0] == steps.stamp_s[index] and complex(last[1], last[2]) == steps.places[index]

    def feed_many(self, steps: Steps, begin: int, end: int) -> Readings:
        """`feed` usual steps from the pose that it is at, up to any that may be a stray or jump."""
        if self._early is not None or self._hops or self._fix_period_s:
            end = min(end, steps.still_until(begin))
        noise, sample = self.noise, self.samples + 1 - begin
        places, lengths_m, doubts_m = steps.places, steps.length_m, steps.doubt_m
        onward_m, thirds_m, bursts_m = steps.onward_m, steps.third_m, steps.burst_m
        summed_m, anchor, still_at, moved = self.summed_m, self._anchor, self._still_at, 0
        sums_m, anchors, deadband_m = [summed_m], [anchor], noise.deadband_m
        looks: list[float] = []
        left, most_burst_m = noise.quiet_until()
        clear_m = 10 * deadband_m if noise.settled else inf
        for at in range(begin, end):
            if lengths_m[at]:
                if doubts_m[at] > deadband_m:
                    end = at
                    break
                place = places[at]
                away_m = abs(place - still_at)
                if away_m > _STILL_M and away_m > deadband_m:
                    still_at, moved = place, at
                if not (onward_m[at] > clear_m and (sample + at) % _GLANCE_EVERY):
                    looks.append(thirds_m[at])
                    left -= 1
                    if not left or bursts_m[at] > most_burst_m:
                        noise.take(looks, bursts_m[at])
                        looks, deadband_m = [], noise.deadband_m
                        left, most_burst_m = noise.quiet_until()
                        clear_m = 10 * deadband_m if noise.settled else inf
                chord_m = abs(place - anchor)
                if chord_m > deadband_m:
                    if chord_m > COARSE_M:
                        self._note_cut(place - anchor)
                    summed_m, anchor = summed_m + chord_m, place
            sums_m.append(summed_m)
            anchors.append(anchor)
        if looks:
            noise.take(looks, 0.0)
        if end > begin:
            self.summed_m, self._anchor, self._still_at = summed_m, anchor, still_at
            times_s = self._keep(steps, begin, end)
            self.moved_at_s = times_s[moved - begin] if moved else self.moved_at_s
        return Readings(sums_m, anchors)

    def _keep(self, steps: Steps, begin: int, end: int) -> list[float]:
        """Note these poses as the latest, and return their times."""
        times_s = list(accumulate(steps.seconds[begin:end], initial=self._last_s))[1:]
        block = steps.block
        self.samples += end - begin
        self._last, self._last_s, self._refused = block.pose(end - 1), times_s[-1], 0
        self._steps = steps.last_moves(end) or self._steps
        self.has_twist = self.has_twist or any(steps.speed_m_s[begin:end])
        self._repeated = not steps.length_m[end - 1]
        kept, new = slice(max(begin, end - _HISTORY), end), slice(begin, end)
        recent = (times_s[-_HISTORY:], steps.places[kept], steps.speed_m_s[kept])
        self._history.extend(zip(*recent, strict=True))
        place = (block.x[new], block.y[new], block.yaw[new])
        self.log.extend(np.array(times_s), *place, block.speed_m_s[new])
        return times_s

    def _step_to(self, pose: Pose, time_s: float) -> None:
        last = self._last or pose
        dx, dy = pose.x - last.x, pose.y - last.y
        self._step(pose, time_s, dx, dy, hypot(dx, dy))

    def _settle(self, aside: tuple[Pose, float], after: Pose | None) -> None:
        """A pose off the track is a stray if the next is back on it, as with a second publisher."""
        self._aside, pose, last = None, aside[0], self._last
        if last and after:
            out, back = (pose.x - last.x, pose.y - last.y), (after.x - pose.x, after.y - pose.y)
            usual_m = hypot(*self._steps[1] or (0.0, 0.0))
            on_track = dist(last[1:3], after[1:3]) <= 2.5 * usual_m + STRAY_M
            far = max(hypot(*out), hypot(*back)) > 1.2 * usual_m
            if on_track and far and out[0] * back[0] + out[1] * back[1] < 0:
                by = ((out[0] - back[0]) / 2, (out[1] - back[1]) / 2)
                self._strays += dist(by, self._stray_by) < 0.3 * hypot(*by)
                self._stray_by = by
                return
        self._step_to(*aside)

    def _jump(self, last: Pose, pose: Pose, time_s: float, period_s: float) -> bool:
        suspect, self._suspect = self._suspect, (pose, time_s)
        if not (suspect and self._plausible(suspect[0], pose, time_s - suspect[1], period_s)):
            self.dropped += 1
            self._refused += 1
            return self._refused > _MAX_REFUSED
        # Two samples agree on the new place: a reset, a teleport, or a slow fix that is repeated.
        hops = [*self._hops[1 - _HOPS :], (last, suspect[1])]
        self.restart(*suspect)
        self._step_to(pose, time_s)
        if self._repeated:
            self._note_hops(hops, pose)
        return True

    def _note_hops(self, hops: list[tuple[Pose, float]], pose: Pose) -> None:
        """Jumps at a steady beat, each within a robot's speed, were the way that it drove."""
        self._hops = hops
        if len(hops) < _HOPS:
            return
        (first, a), (second, b), (third, c) = hops
        legs_m = [
            dist(p[1:3], q[1:3]) for p, q in ((first, second), (second, third), (third, pose))
        ]
        period_s = max(b - a, c - b)
        steady = 0.6 * period_s < min(b - a, c - b) and period_s < _SLOWEST_FIX_S
        if steady and max(legs_m) <= self._max_speed * period_s:
            self._fix_period_s, self._hops, self.moved_at_s = period_s, [], c
            self.anchored, self.hopped_m, self._max_leg_m = first, sum(legs_m), max(legs_m)
            self.summed_m += self.hopped_m
            self.dropped -= _HOPS

    def forget_place(self) -> None:
        """The next pose is only an anchor."""
        self.mark()
        self._last = self._suspect = self._aside = None

    def forget_source(self) -> None:
        """The next pose comes from elsewhere, with other noise and perhaps no twist."""
        self.forget_place()
        self.noise, self.has_twist, self._fix_period_s = Noise(), False, 0.0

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
        seconds = max(step_s, period_s, self._fix_period_s)
        return step_m <= speed * seconds + self.noise.deadband_m + JUMP_SLACK_M

    def restart(self, pose: Pose, time_s: float) -> None:
        """Go on from this pose, without the way to it."""
        self.mark()
        self._last, self._last_s, self.anchored, self.hopped_m = pose, time_s, pose, 0.0
        self._anchor = self._still_at = complex(pose.x, pose.y)
        self.anchored_at_m = self.summed_m
        self.log.restart(time_s, pose)
        self._history.clear()
        self._history.append((time_s, self._anchor, pose.speed_m_s))

    def _extend(self, place: complex) -> None:
        chord_m = abs(place - self._anchor)
        if chord_m > self.noise.deadband_m:
            if chord_m > COARSE_M:
                self._note_cut(place - self._anchor)
            self.summed_m += chord_m
            self._anchor = place

    def _note_cut(self, chord: complex) -> None:
        heading = chord / abs(chord)
        self._cut_m += self.noise.deadband_m * abs(heading - (self._heading or heading)) ** 2 / 4
        self._heading = heading

    def _warm_up(self, place: complex) -> None:
        """The first poses wait until there is an estimate of their noise."""
        self._early = [*(self._early or ()), place]
        if len(self._early) >= _WARM_UP:
            self._end_warm_up()
            self._early = None

    def _end_warm_up(self) -> None:
        while self._early:
            self._extend(self._early.pop(0))

    @property
    def position(self) -> Point | None:
        return self._last[1:3] if self._last else None

    @property
    def yaw(self) -> float:
        return self._last.yaw if self._last else 0.0

    def stale_m(self, now_s: float) -> float:
        """How far the robot may be beyond a slow fix that is being repeated."""
        held = now_s - self.moved_at_s < 1.2 * self._fix_period_s
        return self._max_leg_m if held else 0.0

    def counts(self) -> PoseCounts:
        return PoseCounts(
            self.samples, self.dropped, self._strays, self._bridged_s, self._unseen_s, self._cut_m
        )

    def is_moving(self, now_s: float, within_s: float) -> bool:
        stopped = self.has_twist and self._last is not None and not self._last.speed_m_s
        return not stopped and now_s - self.moved_at_s < within_s + self._fix_period_s

    def length_m(self) -> float:
        """The length so far, with what is still inside the deadband."""
        if self._last is None:
            return self.summed_m
        return self.summed_m + abs(complex(self._last.x, self._last.y) - self._anchor)

    def mark(self) -> None:
        """Make this a run's edge. What is inside the deadband goes to the run before."""
        if self._aside and not self._strays:
            self._settle(self._aside, None)
        self._end_warm_up()
        self.summed_m = self.length_m()
        if self._last is not None:
            self._anchor = complex(self._last.x, self._last.y)

    def peak_speed_m_s(self, now_s: float) -> float | None:
        """The peak speed in the 0.3 s before `now_s`, from the twist or else from the poses."""
        history = list(self._history)
        if not history or now_s - self._last_s > SILENCE_S:
            return None
        first = min(sum(t < now_s - _BEFORE_HIT_S for t, *_ in history), len(history) - 1)
        if self.has_twist:
            return max(speed_m_s for *_, speed_m_s in history[first:])
        # Over a span long enough that noise does not pass for speed.
        span_s = _SPEED_SPAN_S if self.noise.deadband_m < 0.005 else _BEFORE_HIT_S
        speeds = []
        for index in range(first, len(history)):
            time_s, place, _ = history[index]
            earlier = next((h for h in reversed(history[:index]) if time_s - h[0] >= span_s), None)
            if earlier:
                speeds.append(abs(place - earlier[1]) / (time_s - earlier[0]))
        return max(speeds, default=None)
