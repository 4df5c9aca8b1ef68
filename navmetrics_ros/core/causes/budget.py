"""A run's lost seconds, step by step. An event takes those that it explains."""

import numpy as np

from navmetrics_ros.core.causes.account import Account, Trace
from navmetrics_ros.core.filters import Signal, stretches


class Budget:
    """Seconds and metres in each step of the trace, outside recoveries."""

    def __init__(self, account: Account, trace: Trace, stopped: Signal, turning: Signal) -> None:
        self.trace = trace
        free_s = trace.steps_s * (1 - account.recovering)
        self.stopped_s, self.turning_s = free_s * stopped, free_s * turning
        self.driving_s = np.maximum(0.0, free_s - self.stopped_s - self.turning_s)
        self.driving = self.driving_s > 0.5 * trace.steps_s
        # Driving below the cruise speed.
        self.slow_s = np.zeros(len(free_s))
        if cruise_m_s := account.cruise_m_s:
            self.slow_s = self.driving_s - np.diff(account.driven_m) / cruise_m_s

    def take(self, seconds: Signal, start_s: float, end_s: float) -> float:
        """What one of the arrays still holds in this time, which no other event can then have."""
        edges_s = self.trace.edges_s
        first = max(0, int(np.searchsorted(edges_s, start_s + 1e-6)) - 1)
        steps = slice(first, self.trace.index(end_s))
        taken_s = float(seconds[steps].sum())
        seconds[steps] = 0.0
        return max(0.0, taken_s)

    def stretches_of(self, seconds: Signal, steps: slice = slice(None)) -> list[tuple[int, int]]:
        """Where one of the arrays fills half of each step or more, counted within `steps`."""
        return stretches(seconds[steps] > 0.49 * self.trace.steps_s[steps])

    def times_of(self, seconds: Signal, first: int, end: int) -> tuple[float, float]:
        """When a stretch of steps begins and ends, with the part that its outer steps hold."""
        edges_s = self.trace.edges_s
        if end - first == 1:  # one long step of a thinned run, which is both of its outer steps
            return edges_s[first], edges_s[first] + seconds[first]
        return edges_s[first + 1] - seconds[first], edges_s[end - 1] + seconds[end - 1]

    def drives_again_s(self, after_s: float, braking_s: float) -> float:
        """When the robot sets off again, if it stands at that time or soon after."""
        trace, driving = self.trace, self.driving
        first = min(trace.index(after_s), len(driving) - 1)
        idle = np.flatnonzero(~driving[first : trace.index(after_s + braking_s) + 1])
        if not len(idle):
            return after_s
        # A recovery's last few centimetres are no driving yet.
        rest = driving[first + idle[0] :]
        steady = np.flatnonzero(np.convolve(rest, np.ones(5), "full")[4:] > 4.5)
        return float(trace.edges_s[first + idle[0] + steady[0] if len(steady) else -1])
