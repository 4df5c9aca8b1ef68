"""Energy from batteries that disagree on signs, rates and what zero means."""

from dataclasses import dataclass, replace
from typing import Any

from navmetrics_ros.core.meters.clock import StampSteps
from navmetrics_ros.core.meters.meter import Measured, MeasuredRun, Meter, Span, Values
from navmetrics_ros.core.meters.motion import Moment, Motion
from navmetrics_ros.core.observations import Battery, Voltage
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import RunWarning, Warn

_MIN_COVERAGE = 0.8
_MAX_VOTES = 50
_DROVE_M = 0.1
_MOST_W, _MOST_W_PER_KG, _MOST_A = 200.0, 50.0, 150.0  # more is a current in mA
_MILLIVOLTS = (3000.0, 65000.0)
_UNSET_V = 65.535  # a 16-bit register of millivolts that was never written
_Watts = tuple[float, float]  # if discharge is negative, and if it is positive


@dataclass(frozen=True, slots=True)
class _Totals:
    """Totals since the meter started. Both signs are summed, as the right one may show later."""

    joules: _Watts = (0.0, 0.0)
    covered_s: float = 0.0
    samples: int = 0
    watts: _Watts | None = None
    charge_j: float = 0.0
    charge_s: float = 0.0
    charge_steps: int = 0


def _is_voltage(volts: float) -> bool:
    return 1.0 < volts < 1500.0 and abs(volts - _UNSET_V) > 0.0006


class EnergyMeter(Meter):
    """∫ V·I dt while discharging, and beside it the drop in charge."""

    def __init__(self, settings: Settings, motion: Motion, locator: Locator) -> None:
        super().__init__(settings, motion, locator)
        self._heard = False
        self._settings = settings.energy
        self._totals = _Totals()
        self._steps = StampSteps()
        self._own_s = 0.0  # on the battery's clock
        self._votes = 0
        self._has_current = False
        self._implausible: RunWarning | None = None
        self._refused = self._believed = 0
        self._voltage: tuple[float, float] | None = None  # volts, on the run's clock
        self._power_at: tuple[float, float] | None = None  # on the battery's clock, on the run's
        self._booked_s = 0.0  # how much of the time since then a mark has already booked
        self._marked_at_s: float | None = None
        self._charge: tuple[float, float] | None = None  # Ah, on the battery's clock

    def takes(self) -> dict[type, Any]:
        return {Battery: self._on_battery, Voltage: self._on_voltage}

    def open(self, run: MeasuredRun) -> Span:
        return _EnergySpan(self, self.mark(run.begin.time_s))

    def live(self) -> dict[str, float | None]:
        watts = self.totals(self.motion.now_s).watts
        return {"power_w": self._consumed(watts) if watts and not self._wrong_unit else None}

    def _on_voltage(self, sample: Voltage) -> None:
        if _is_voltage(volts := self._volts(sample.voltage_v)):
            self._voltage = (volts, self.motion.now_s)

    def _volts(self, reading: float) -> float:
        volts = reading * self._settings.voltage_scale
        if _MILLIVOLTS[0] < volts < _MILLIVOLTS[1]:
            self._refuse(Warn.VOLTAGE_IMPLAUSIBLE(volts))
        return volts

    def _is_plausible(self, volts: float, amps: float) -> bool:
        mass_kg, watts = self.settings.robot.mass_kg, abs(volts * amps)
        limit_w = volts * _MOST_A if mass_kg is None else _MOST_W + _MOST_W_PER_KG * mass_kg
        if watts > limit_w and self._settings.current_scale is None:
            self._refuse(Warn.POWER_IMPLAUSIBLE(watts / 1000))
            return False
        self._believed += 1
        return True

    def _refuse(self, warning: RunWarning) -> None:
        self._implausible, self._refused = warning, self._refused + 1

    @property
    def _wrong_unit(self) -> RunWarning | None:
        """A stray reading is no wrong unit. With one, the small readings are wrong as well."""
        return self._implausible if self._refused > 0.1 * self._believed else None

    def _on_battery(self, sample: Battery) -> None:
        self._heard, now_s, moving = True, self.motion.now_s, self.motion.moving
        step_s = self._steps.step(sample.stamp_s, now_s)
        if step_s is None:
            return
        self._own_s += step_s
        volts, scale = self._volts(sample.voltage_v), self._settings.current_scale or 1.0
        if volts != volts and self._voltage and now_s - self._voltage[1] <= self._settings.hold_s:
            volts = self._voltage[0]
        if not _is_voltage(volts):
            return
        # No robot charges as it drives, whatever its driver says.
        charging = None if sample.charging and moving else sample.charging
        amps = sample.current_a * scale
        # Drivers that measure no current send exactly 0, and no robot drives on that.
        measured = amps or (self._has_current and not moving)
        if measured and abs(amps) < 1e6 and self._is_plausible(volts, amps) and abs(amps) < 5000:
            self._has_current = True
            if amps and (charging is False or (moving and not sample.charging)):
                vote = self._votes + (1 if amps > 0 else -1)
                self._votes = max(-_MAX_VOTES, min(_MAX_VOTES, vote))
            self._feed_power(self._watts(volts * amps, charging), now_s, moving)
        # A driver that gives mA gives mAh, unless the charge is too small for that.
        charge_ah = sample.charge_ah * (scale if sample.charge_ah > _MOST_A else 1.0)
        if 0 < charge_ah < 1e5:
            self._feed_charge(charge_ah, volts, moving)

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

    def totals(self, now_s: float) -> _Totals:
        """The totals, with the last power held up to now. `watts` is None once it is too old."""
        totals = self._totals
        if totals.watts is None or self._power_at is None:
            return totals
        age_s, hold_s = now_s - self._power_at[1], self._settings.hold_s
        held = _added(totals, totals.watts, min(age_s, hold_s) - self._booked_s)
        return held if age_s <= hold_s else replace(held, watts=None)

    def mark(self, now_s: float) -> _Totals:
        """The reading at a run's edge. A later sample does not change what lies before it."""
        reading = self.totals(now_s)
        self._booked_s += reading.covered_s - self._totals.covered_s
        self._totals = replace(reading, watts=self._totals.watts)
        self._marked_at_s = now_s
        return reading

    def _consumed(self, pair: _Watts) -> float | None:
        """The one of the pair that is consumption, or None while that cannot be told."""
        sign = self._settings.discharge_sign
        if sign == "auto" and not self._votes:  # ROS has discharge negative; positive may be a dock
            return pair[0] if pair[0] >= pair[1] else None
        return pair[self._votes > 0 if sign == "auto" else sign == "positive"]

    def power(
        self, begin: _Totals, end: _Totals, duration_s: float, path_m: float | None
    ) -> tuple[float | None, str | None, RunWarning | None]:
        """A run's mean power from the first source that covers it, that source, and a warning."""
        if self._wrong_unit:
            return *self._modelled(duration_s, path_m), self._wrong_unit
        covered_s = end.covered_s - begin.covered_s
        mean = end.watts
        if covered_s > 1e-6:
            negative, positive = (b - a for a, b in zip(begin.joules, end.joules, strict=True))
            mean = (negative / covered_s, positive / covered_s)
        lapse = (begin.watts is None or end.watts is None) or covered_s < duration_s - 2.0
        lapse = lapse and covered_s < 0.98 * duration_s
        if mean is not None and not (lapse and covered_s < _MIN_COVERAGE * duration_s):
            mean_w = self._consumed(mean)
            if mean_w or (mean_w == 0 and (path_m or 0.0) < _DROVE_M):
                sparse = Warn.BATTERY_SPARSE() if end.samples - begin.samples < 2 else None
                return mean_w, "battery", Warn.BATTERY_GAP() if lapse else sparse
            why = Warn.NO_DISCHARGE
        elif self._has_current:
            why = Warn.BATTERY_COVERAGE
        else:
            why = Warn.NO_CURRENT if self._heard else Warn.NO_BATTERY

        charge_j, charge_s = end.charge_j - begin.charge_j, end.charge_s - begin.charge_s
        # One step of a coarse gauge says only that some energy went, not how much in this run.
        stepped = end.charge_steps - begin.charge_steps >= 2 and charge_j > 0
        if stepped and charge_s > max(0.0, duration_s / 2):
            return charge_j / charge_s, "charge", None
        watts, source = self._modelled(duration_s, path_m)
        return watts, source, None if source else why()

    def _modelled(self, duration_s: float, path_m: float | None) -> tuple[float | None, str | None]:
        idle_w, per_m = self._settings.idle_power_w, self._settings.drive_j_per_m
        if idle_w is not None and (path_m is not None or not per_m):
            return idle_w + per_m * (path_m or 0.0) / max(duration_s, 1e-3), "model"
        return None, None


class _EnergySpan(Span):
    """The energy drawn in one run."""

    def __init__(self, meter: EnergyMeter, before: _Totals) -> None:
        self._meter, self._before = meter, before
        self._after: _Totals | None = None

    def close(self, end: Moment) -> None:
        self._after = self._meter.mark(end.time_s)

    def resume(self, later: Span) -> None:
        self._after = None

    def read(self, end: Moment, known: Values) -> Measured:
        after, duration_s = self._after or self._meter.totals(end.time_s), known["duration_s"]
        mean_w, source, warning = self._meter.power(
            self._before, after, duration_s, known["path_length_m"]
        )
        energy_wh = None if mean_w is None else mean_w * duration_s / 3600
        return {"energy_wh": energy_wh, "energy_source": source, "mean_power_w": mean_w}, [warning]


def _added(totals: _Totals, watts: _Watts, seconds: float) -> _Totals:
    if seconds <= 0:
        return totals
    joules = (totals.joules[0] + watts[0] * seconds, totals.joules[1] + watts[1] * seconds)
    return replace(totals, joules=joules, covered_s=totals.covered_s + seconds)
