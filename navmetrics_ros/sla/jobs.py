"""Throughput and cost by the job. A run that names no job is a job of its own."""

import numpy as np

from navmetrics_ros.core.metrics import Figure, Unit
from navmetrics_ros.sla.window_runs import WindowRuns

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
    runs: WindowRuns, cost_per_run: float | None, span_s: float | None
) -> dict[str, float | None]:
    """The JOB_FIGURES, with how many `jobs` ended in the window and how many were done.

    The window lasts `span_s`, by default from its first run's start to its last's end.
    """
    marks = runs.job_done >= 0, runs.job_done == 1, runs.scored
    jobs, done, scored = (int(np.count_nonzero(marked)) for marked in marks)
    legs = float(runs.leg_cost.sum())
    return job_figures(jobs, done, cost_per_run, scored, legs, _span_s(runs, span_s))


def job_figures(
    jobs: int, done: int, cost_per_run: float | None, scored: int, leg_cost: float, span_s: float
) -> dict[str, float | None]:
    total = None if cost_per_run is None else cost_per_run * scored + leg_cost
    return {
        "jobs": jobs,
        "jobs_done": done,
        "jobs_per_hour": done / (span_s / 3600) if span_s >= 1 else None,
        "cost_per_job": total / jobs if jobs and total is not None else None,
        "total_cost": total,
    }


def _span_s(runs: WindowRuns, span_s: float | None) -> float:
    """0 where unknown."""
    if not len(runs):
        return max(span_s or 0.0, 0.0)
    if runs.ended_s[0] < 0:  # rows with no date
        return 0.0
    if span_s is None:
        span_s = runs.ended_s[-1] - (runs.ended_s - runs.duration_s).min()
    # A simulation can drive for an hour in a minute.
    driven_s = np.bincount(runs.robots - runs.robots.min(), runs.duration_s)
    return float(max(span_s, driven_s.max()))
