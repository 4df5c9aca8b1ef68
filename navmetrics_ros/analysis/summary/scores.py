"""Scores beside a summary's own: BARN, rates by distance, and scores against baselines."""

from collections.abc import Callable, Iterable
from statistics import fmean

from navmetrics_ros.analysis.summary.figures import summarise_by
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.errors import NavmetricsError

NORMALISED = ("spl", "success_rate", "sla_compliance")


def barn_score(runs: Iterable[Run]) -> float | None:
    """The BARN challenge's S · T / clip(time, 2T, 8T), T = l / top speed; at most 0.5.

    As with SPL, arrivals that lack a figure count as the mean of the others.
    """
    timed = [(run, settings_with(run.settings).cost.top_speed_m_s) for run in runs if run.scored]
    if not any(speed for _, speed in timed):
        return None
    arrivals = [(run, speed) for run, speed in timed if run.arrived]
    known = [
        _barn(run.optimal_length_m / speed, run.duration_s)
        for run, speed in arrivals
        if speed and run.optimal_length_m is not None and run.duration_s is not None
    ]
    if not known:
        return None if arrivals else 0.0
    return len(arrivals) / len(timed) * fmean(known)


def _barn(optimal_s: float, duration_s: float) -> float:
    return 1 / min(max(duration_s / optimal_s, 2), 8) if optimal_s else 0.5


def collisions_per_km(runs: Iterable[Run]) -> float | None:
    """Over the runs, scored or not, where both are known. An imported `collision` counts one."""
    return _per_km(runs, lambda run: run.collided if run.collisions is None else run.collisions)


def wh_per_km(runs: Iterable[Run]) -> float | None:
    """Over the runs, scored or not, where both are known."""
    return _per_km(runs, lambda run: run.energy_wh)


def _per_km(runs: Iterable[Run], amount_of: Callable[[Run], float | None]) -> float | None:
    total = length_m = 0.0
    for run in runs:
        amount = amount_of(run)
        if amount is not None and run.path_length_m is not None and not run.excluded:
            total += amount
            length_m += run.path_length_m
    return 1000 * total / length_m if length_m >= 0.001 else None


def normalised(
    runs: Iterable[Run], baseline: str, reference: str
) -> dict[str, dict[str, float | None]]:
    """For each label, (score − baseline) / (reference − baseline); None where those two tie."""
    labels = summarise_by(runs, "label")
    for label in (baseline, reference):
        if label not in labels:
            known = ", ".join(map(repr, labels))[:200] or "none"
            raise NavmetricsError(f"no run has the label {label!r}; the labels are: {known}")

    def scaled(label: str, name: str) -> float | None:
        own, zero, one = (getattr(labels[which], name) for which in (label, baseline, reference))
        if own is None or zero is None or one is None or abs(one - zero) < 1e-12:
            return None
        return float((own - zero) / (one - zero))

    return {label: {name: scaled(label, name) for name in NORMALISED} for label in labels}
