"""The impact in a collision's forces, told apart from the pushing that follows it."""

from statistics import median

from navmetrics_ros.core.observations import Sensor

WINDOW_S = 1.0
_RIGID_WINDOW_S = 0.1
_SETTLED = 1.2
_MAX_SAMPLES = 20_000


class ForceTrace:
    """One sensor's forces through one collision."""

    def __init__(self, sensor: Sensor) -> None:
        self.sensor = sensor
        self._window_s = _RIGID_WINDOW_S if sensor is Sensor.PHYSICS else WINDOW_S
        self._early: list[float] = []
        self._sum_n = 0.0

    def add(self, since_onset_s: float, force_n: float) -> None:
        self._sum_n += force_n
        if since_onset_s < self._window_s and len(self._early) < _MAX_SAMPLES:
            self._early.append(force_n)

    def split(self, step_s: float) -> tuple[float, float]:
        """The impact and the pushing, in N·s, for samples that each last `step_s`."""
        forces = self._early
        if self.sensor is Sensor.PHYSICS:
            silent_steps = round(_RIGID_WINDOW_S / step_s) - len(forces)
            steady_n = median(forces + [0.0] * silent_steps or [0.0])
            impact = sum(max(0.0, force - steady_n) for force in forces) * step_s
        else:
            steady_n = _plateau(forces, held=len(forces) * step_s > 0.75 * WINDOW_S)
            impact = sum(_until_settled(forces, steady_n)) * step_s
        return impact, max(0.0, self._sum_n * step_s - impact)


def _until_settled(forces: list[float], steady_n: float) -> list[float]:
    """The peak, up to where it has come down to the steady force. Nothing, if there is no peak."""
    ceiling_n = _SETTLED * steady_n
    if not forces or max(forces) <= ceiling_n:
        return []
    after_peak = range(forces.index(max(forces)), len(forces))
    return forces[: next((i for i in after_peak if forces[i] <= ceiling_n), len(forces))]


def _plateau(forces: list[float], *, held: bool) -> float:
    """The steady force after a hit on a real sensor, whose impact can last tenths of a second."""
    tail = sorted(forces[len(forces) // 2 :])
    if not tail:
        return 0.0
    level = median(tail)
    flat = len(tail) >= 4 and tail[len(tail) // 4] >= 0.8 * tail[3 * len(tail) // 4]
    return level if held or (flat and max(forces) > 1.5 * level) else 0.0
