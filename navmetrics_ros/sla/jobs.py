"""Throughput and cost by the job. A run that names no job is a job of its own."""

from collections import defaultdict
from collections.abc import Sequence

from navmetrics_ros.core.metrics import Figure, Unit
from navmetrics_ros.sla.windows import WindowRun

JOB_FIGURES = (
    Figure(
        "jobs_per_hour",
        "Jobs per hour",
        "Jobs done a second.",
        Unit.NONE,
        "jobs/h",
        "job_throughput_per_second",
    ),
    Figure(
        "cost_per_job",
        "Cost per job",
        "The window's cost over its jobs.",
        Unit.MONEY,
        "cost/job",
        "cost_per_job",
    ),
    Figure(
        "total_cost",
        "Total cost",
        "What the window's runs cost together.",
        Unit.MONEY,
        "total",
        "window_cost",
    ),
)


def jobs_of(
    samples: Sequence[WindowRun], cost_per_run: float | None, span_s: float | None
) -> dict[str, float | None]:
    """The JOB_FIGURES, with how many `jobs` ended in the window and how many were done.

    The window lasts `span_s`, by default from its first run's start to its last's end.
    """
    ends = [sample.job_done for sample in samples if sample.job_done is not None]
    total = None
    if cost_per_run is not None:
        total = cost_per_run * sum(sample.scored for sample in samples)
        total += sum(sample.leg_cost or 0.0 for sample in samples)
    hours = _span_s(samples, span_s) / 3600
    return {
        "jobs": len(ends),
        "jobs_done": sum(ends),
        "jobs_per_hour": sum(ends) / hours if hours * 3600 >= 1 else None,
        "cost_per_job": total / len(ends) if ends and total is not None else None,
        "total_cost": total,
    }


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
