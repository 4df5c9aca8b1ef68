"""Time steps from one topic's stamps, and the run's clock from the odometry's."""

_RESET_S = 1.0  # a smaller step back is a message out of order
_CLOCK_STEP_S = 3600.0  # this much more than the messages' own spacing is a clock being set
_PERIOD_GAIN = 0.1
SILENCE_S = 2.0


class StampSteps:
    """The time from one message of a topic to the next."""

    def __init__(self, since_s: float | None = None) -> None:
        self.resets = 0
        self._stamp_s = self._before_s = 0.0  # the last two that were not zero
        self._arrival_s = since_s
        self._stamped = self._running = False

    def step(self, stamp_s: float, arrival_s: float) -> float | None:
        """None for a message that is out of order. Without usable stamps, arrival time serves."""
        step = stamp_s - self._stamp_s
        if 0 < step < _CLOCK_STEP_S and self._stamped:  # the usual case
            self._before_s, self._stamp_s = self._stamp_s, stamp_s
            self._arrival_s, self._running = arrival_s, True
            return step
        waited = 0.0 if self._arrival_s is None else arrival_s - self._arrival_s
        if not stamp_s > 0:
            self._arrival_s, self._stamped = arrival_s, False
            return waited
        if step <= -_RESET_S:
            # Back to where the stamps were before a single wild one is no reset.
            self.resets += not (self._before_s and 0 < stamp_s - self._before_s < waited + _RESET_S)
            step = waited
        elif step < 0:
            return None
        elif not self._stamped or step > waited + _CLOCK_STEP_S:
            step = waited
        elif step > 0:
            self._running = True
        elif not self._running:  # stuck from the start. Once it has moved, this is a pause
            step = waited
        self._before_s, self._stamp_s = self._stamp_s, stamp_s
        self._arrival_s, self._stamped = arrival_s, True
        return step

    def is_at(self, stamp_s: float) -> bool:
        """Whether the last message had this stamp."""
        return self._stamped and self._stamp_s == stamp_s

    def skip_to(self, before_s: float, stamp_s: float, arrival_s: float) -> None:
        """Pass over usual steps, the last of which is from `before_s` to `stamp_s`."""
        self._before_s, self._stamp_s = before_s, stamp_s
        self._arrival_s, self._running = arrival_s, True


class RunClock:
    """Follows the odometry's stamps, and the node's clock while odometry is silent."""

    def __init__(self) -> None:
        self.sample_s = 0.0
        self.period_s = 0.0
        self._arrival_s: float | None = None
        self._floor_s = 0.0

    def advance(self, step_s: float, arrival_s: float) -> None:
        if self._arrival_s is None:
            self.sample_s = arrival_s
        else:
            self.sample_s += step_s
            if step_s < SILENCE_S:
                self.period_s += (step_s - self.period_s) * (_PERIOD_GAIN if self.period_s else 1.0)
        if self.sample_s < self._floor_s:
            self.sample_s = self._floor_s
        self._arrival_s = arrival_s

    @property
    def runs_freely(self) -> bool:
        """Whether it has a period, and no run's edge lies ahead of its last sample."""
        return self.period_s > 0 and self.sample_s >= self._floor_s

    def advance_many(self, steps_s: list[float], arrival_s: float) -> None:
        """`advance` by each of these usual steps, while it runs freely."""
        sample_s, period_s = self.sample_s, self.period_s
        for step_s in steps_s:
            sample_s += step_s
            period_s += (step_s - period_s) * _PERIOD_GAIN
        self.sample_s, self.period_s, self._arrival_s = sample_s, period_s, arrival_s

    def silent_s(self, node_s: float) -> float:
        return float("inf") if self._arrival_s is None else node_s - self._arrival_s

    def now(self, node_s: float) -> float:
        if self._arrival_s is None:
            return node_s
        silent_s = node_s - self._arrival_s
        if self.period_s and silent_s < SILENCE_S:  # the node's clock may run at another rate
            silent_s = min(silent_s, self.period_s)
        return max(self.sample_s + silent_s, self._floor_s)

    def mark(self, node_s: float) -> None:
        """Make this a run's edge. Later stamps cannot take the clock back before it."""
        self._floor_s = self.now(node_s)
