"""All the meters on one clock, and what they measured between two readings."""

from dataclasses import dataclass

from navmetrics_ros.core.meters.clock import SILENCE_S, RunClock
from navmetrics_ros.core.meters.energy import EnergyMeter, EnergyReading
from navmetrics_ros.core.meters.impact import ImpactMeter
from navmetrics_ros.core.meters.path import PathMeter
from navmetrics_ros.core.settings import Settings

_MOVING_S = 0.5
_PARKED_S = 10.0


@dataclass(frozen=True, slots=True)
class Reading:
    time_s: float
    path_m: float
    samples: int
    dropped: int
    bridged_s: float
    odometry_fresh: bool
    energy: EnergyReading
    blind_s: float
    watching: bool


class Panel:
    def __init__(self, settings: Settings) -> None:
        self.node_s = 0.0
        self.first_pose_s: float | None = None
        self.clock = RunClock()
        self.path = PathMeter(settings.robot.max_speed_m_s)
        self.energy = EnergyMeter(settings.energy)
        self.impact = ImpactMeter(settings.contact)

    @property
    def now_s(self) -> float:
        return self.clock.now(self.node_s)

    @property
    def moving(self) -> bool:
        return self.path.is_moving(self.now_s, _MOVING_S + self.clock.period_s)

    @property
    def parked(self) -> bool:
        """Whether the robot stood still when odometry was last heard, and that not long ago."""
        moving = self.path.is_moving(self.clock.sample_s, _MOVING_S + self.clock.period_s)
        return not moving and self.clock.silent_s(self.node_s) < _PARKED_S

    def read(self, *, mark: bool = False) -> Reading:
        """Every meter now. `mark` makes this the edge of a run."""
        now_s = self.clock.mark(self.node_s) if mark else self.now_s
        return Reading(
            time_s=now_s,
            path_m=self.path.mark() if mark else self.path.length_m(),
            samples=self.path.samples,
            dropped=self.path.dropped,
            bridged_s=self.path.bridged_s,
            odometry_fresh=self.clock.silent_s(self.node_s) <= SILENCE_S,
            energy=self.energy.mark(now_s) if mark else self.energy.read(now_s),
            blind_s=self.impact.blind_s(now_s),
            watching=self.impact.watching(now_s),
        )

    def path_between(
        self, begin: Reading, end: Reading, *, seen_to_the_end: bool
    ) -> tuple[float | None, str | None]:
        """The length driven and a warning. A length that is surely too short is None."""
        samples, dropped = end.samples - begin.samples, end.dropped - begin.dropped
        unknown = "path length unknown: "
        if self.first_pose_s is None or not (samples or end.odometry_fresh):
            return None, unknown + "no odometry during the run"
        if self.first_pose_s - begin.time_s > SILENCE_S:
            return None, unknown + "odometry began after the run did"
        if not end.odometry_fresh and not seen_to_the_end:
            return None, unknown + "odometry stopped during the run"
        if dropped > 5 and dropped > 0.2 * samples:
            return None, unknown + f"{dropped} of {samples} poses jump; see robot.max_speed_m_s"
        path_m = max(0.0, end.path_m - begin.path_m)
        if bridged_s := end.bridged_s - begin.bridged_s:
            return path_m, f"odometry was silent for {bridged_s:.0f} s; a straight line fills in"
        return path_m, f"jumps in odometry left out: {dropped}" if dropped else None
