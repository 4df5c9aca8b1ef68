"""Throughput and cost by the job. A run that names no job is a job of its own."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from navmetrics_ros.sla.windows import WindowRun


@dataclass(frozen=True)
class Jobs:
    """`jobs` ended in the window, and `jobs_done` of them with an arrival."""

    jobs: int
    jobs_done: int
    jobs_per_hour: float | None
    cost_per_job: float | None
    total_cost: float | None


def jobs_of(samples: Sequence[WindowRun], cost_per_run: float | None, span_s: float | None) -> Jobs:
    """The jobs of a window of `span_s`, by default from its first run's start to its last's end."""
    ends = [sample.job_done for sample in samples if sample.job_done is not None]
    total = None
    if cost_per_run is not None:
        total = cost_per_run * sum(sample.scored for sample in samples)
        total += sum(sample.leg_cost or 0.0 for sample in samples)
    hours = _span_s(samples, span_s) / 3600
    return Jobs(
        jobs=len(ends),
        jobs_done=sum(ends),
        jobs_per_hour=sum(ends) / hours if hours * 3600 >= 1 else None,
        cost_per_job=total / len(ends) if ends and total is not None else None,
        total_cost=total,
    )


def _span_s(samples: Sequence[WindowRun], span_s: float | None) -> float:
    """0 where unknown."""
    if samples and samples[0].ended_s < 0:  # rows with no date
        return 0.0
    if span_s is None and samples:
        span_s = samples[-1].ended_s - min(s.ended_s - (s.duration_s or 0.0) for s in samples)
    # A simulation can drive for an hour in a minute.
    driven_s: dict[str, float] = defaultdict(float)
    for sample in samples:
        driven_s[sample.robot] += sample.duration_s or 0.0
    return max(span_s or 0.0, *driven_s.values(), 0.0)
