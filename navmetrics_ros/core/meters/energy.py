"""Energy from batteries that disagree on signs, rates and what zero means."""

from dataclasses import dataclass, replace

from navmetrics_ros.core.meters.clock import StampSteps
from navmetrics_ros.core.observations import Battery
from navmetrics_ros.core.settings.sections import EnergySettings

_MIN_COVERAGE = 0.8
_MAX_VOTES = 50
_DROVE_M = 0.1
_UNSET_V = 65.535  # a 16-bit register of millivolts that was never written
_Watts = tuple[float, float]  # if discharge is negative, and if it is positive


@dataclass(frozen=True, slots=True)
class EnergyReading:
    """Totals since the meter started. Both signs are summed, as the right one may show later."""

    joules: _Watts = (0.0, 0.0)
    covered_s: float = 0.0
    samples: int = 0
    watts: _Watts | None = None
    charge_j: float = 0.0
    charge_s: float = 0.0
    charge_steps: int = 0


@dataclass(frozen=True, slots=True)
class Power:
    """A run's mean power and its source, or the reason that there is none."""

    mean_w: float | None
    source: str | None
    warning: str | None = None


def _is_voltage(volts: float) -> bool:
    return 1.0 < volts < 1500.0 and abs(volts - _UNSET_V) > 0.0006


class EnergyMeter:
    """∫ V·I dt while discharging, and beside it the drop in charge."""

    def __init__(self, settings: EnergySettings) -> None:
        self.messages = 0
        self._settings = settings
        self._totals = EnergyReading()
        self._steps = StampSteps()
        self._own_s = 0.0  # on the battery's clock
        self._votes = 0
        self._has_current = False
        self._voltage: tuple[float, float] | None = None  # volts, on the run's clock
        self._power_at: tuple[float, float] | None = None  # on the battery's clock, on the run's
        self._booked_s = 0.0  # how much of the time since then a mark has already booked
        self._marked_at_s: float | None = None
        self._charge: tuple[float, float] | None = None  # Ah, on the battery's clock

    def feed_voltage(self, volts: float, now_s: float) -> None:
        if _is_voltage(volts):
            self._voltage = (volts, now_s)

    def feed(self, sample: Battery, now_s: float, *, moving: bool) -> None:
        self.messages += 1
        step_s = self._steps.step(sample.stamp_s, now_s)
        if step_s is None:
            return
        self._own_s += step_s
        volts = sample.voltage_v
        if volts != volts and self._voltage and now_s - self._voltage[1] <= self._settings.hold_s:
            volts = self._voltage[0]
        if not _is_voltage(volts):
            return
        # No robot charges as it drives, whatever its driver says.
        charging = None if sample.charging and moving else sample.charging
        amps = sample.current_a
        # Drivers that measure no current send exactly 0, and no robot drives on that.
        if abs(amps) < 5000 and (amps or (self._has_current and not moving)):
            self._has_current = True
            if amps and (charging is False or (moving and not sample.charging)):
                vote = self._votes + (1 if amps > 0 else -1)
                self._votes = max(-_MAX_VOTES, min(_MAX_VOTES, vote))
            self._feed_power(self._watts(volts * amps, charging), now_s, moving)
        if 0 < sample.charge_ah < 1e5:
            self._feed_charge(sample.charge_ah, volts, moving)

    def _watts(self, signed_w: float, charging: bool | None) -> _Watts:
        if charging:
            return 0.0, 0.0
        if charging is False and self._settings.discharge_sign == "auto":
            return abs(signed_w), abs(signed_w)
        return max(0.0, -signed_w), max(0.0, signed_w)

    def _feed_power(self, watts: _Watts, now_s: float, moving: bool) -> None:
        totals, last, hold_s = self._totals, self._totals.watts, self._settings.hold_s
        if last is None or self._power_at is None:
            # The first reading holds backwards too, so a slow battery can serve the first run.
            since_s = 0.0 if self._marked_at_s is None else now_s - self._marked_at_s
            totals = _added(totals, watts, min(since_s, hold_s))
        elif (step_s := self._own_s - self._power_at[0]) > hold_s:
            totals = _added(totals, last, hold_s - self._booked_s)
        else:
            if moving:  # a reading from the dock says nothing about the drive since
                last = (last[0] or watts[0], last[1] or watts[1])
            mean = ((last[0] + watts[0]) / 2, (last[1] + watts[1]) / 2)
            totals = _added(totals, mean, step_s - self._booked_s)
        self._totals = replace(totals, watts=watts, samples=totals.samples + 1)
        self._power_at, self._booked_s = (self._own_s, now_s), 0.0

    def _feed_charge(self, charge_ah: float, volts: float, moving: bool) -> None:
        before, self._charge = self._charge, (charge_ah, self._own_s)
        if before is None or self._own_s - before[1] > self._settings.hold_s:
            return
        drop_ah = before[0] - charge_ah
        if abs(drop_ah) > 0.5 * min(before[0], charge_ah):  # a bad sample, or another pack
            return
        # At rest a rise is the charger. Under way it is noise, which the drops also hold.
        drop_ah = drop_ah if moving else max(0.0, drop_ah)
        self._totals = replace(
            self._totals,
            charge_j=self._totals.charge_j + drop_ah * volts * 3600,
            charge_s=self._totals.charge_s + self._own_s - before[1],
            charge_steps=self._totals.charge_steps + (drop_ah > 0),
        )

    def read(self, now_s: float) -> EnergyReading:
        """The totals, with the last power held up to now. `watts` is None once it is too old."""
        totals = self._totals
        if totals.watts is None or self._power_at is None:
            return totals
        age_s, hold_s = now_s - self._power_at[1], self._settings.hold_s
        held = _added(totals, totals.watts, min(age_s, hold_s) - self._booked_s)
        return held if age_s <= hold_s else replace(held, watts=None)

    def mark(self, now_s: float) -> EnergyReading:
        """The reading at a run's edge. A later sample does not change what lies before it."""
        reading = self.read(now_s)
        self._booked_s += reading.covered_s - self._totals.covered_s
        self._totals = replace(reading, watts=self._totals.watts)
        self._marked_at_s = now_s
        return reading

    def consumed(self, pair: _Watts) -> float | None:
        """The one of the pair that is consumption, or None while that cannot be told."""
        sign = self._settings.discharge_sign
        if sign == "auto" and not self._votes:  # ROS has discharge negative; positive may be a dock
            return pair[0] if pair[0] >= pair[1] else None
        return pair[self._votes > 0 if sign == "auto" else sign == "positive"]

    def power(
        self, begin: EnergyReading, end: EnergyReading, duration_s: float, path_m: float | None
    ) -> Power:
        """Mean power between two readings, from the first source that covers the run."""
        covered_s = end.covered_s - begin.covered_s
        mean = end.watts
        if covered_s > 1e-6:
            negative, positive = (b - a for a, b in zip(begin.joules, end.joules, strict=True))
            mean = (negative / covered_s, positive / covered_s)
        lapse = (begin.watts is None or end.watts is None) or covered_s < duration_s - 2.0
        lapse = lapse and covered_s < 0.98 * duration_s
        if mean is not None and not (lapse and covered_s < _MIN_COVERAGE * duration_s):
            mean_w = self.consumed(mean)
            if mean_w or (mean_w == 0 and (path_m or 0.0) < _DROVE_M):
                return Power(
                    mean_w, "battery", _battery_warning(lapse, end.samples - begin.samples)
                )
            why = "no reading shows a discharge; see energy.discharge_sign"
        elif self._has_current:
            why = "the battery's readings cover too little of the run"
        elif self.messages:
            why = "the battery reports no current; set energy.idle_power_w for a model"
        else:
            why = "no battery messages; set topics.battery, or energy.idle_power_w for a model"

        charge_j, charge_s = end.charge_j - begin.charge_j, end.charge_s - begin.charge_s
        # One step of a coarse gauge says only that some energy went, not how much in this run.
        stepped = end.charge_steps - begin.charge_steps >= 2 and charge_j > 0
        if stepped and charge_s > max(0.0, duration_s / 2):
            return Power(charge_j / charge_s, "charge")
        idle_w, per_m = self._settings.idle_power_w, self._settings.drive_j_per_m
        if idle_w is not None and (path_m is not None or not per_m):
            return Power(idle_w + per_m * (path_m or 0.0) / max(duration_s, 1e-3), "model")
        return Power(None, None, f"energy unknown: {why}")


def _added(totals: EnergyReading, watts: _Watts, seconds: float) -> EnergyReading:
    if seconds <= 0:
        return totals
    joules = (totals.joules[0] + watts[0] * seconds, totals.joules[1] + watts[1] * seconds)
    return replace(totals, joules=joules, covered_s=totals.covered_s + seconds)


def _battery_warning(lapse: bool, samples: int) -> str | None:
    if lapse:
        return "the battery was silent for part of the run; the mean power of the rest is used"
    return "energy rests on fewer than two battery readings in the run" if samples < 2 else None
