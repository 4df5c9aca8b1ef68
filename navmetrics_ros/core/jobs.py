"""A goal is not an order: runs that share a job earn one fee and meet one deadline."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import deadline, score, settings_with, with_exclusion

JobKey = tuple[str, str, str]  # a job belongs to one robot and label


def job_key(run: Run) -> JobKey | None:
    return (run.robot, run.label, run.job) if run.job else None


def start_s(run: Run) -> float:
    """Orders the runs of a job."""
    return run.started_at.timestamp() if run.started_at else 0.0


class JobTotals(NamedTuple):
    """All that a job's verdict needs of its runs so far. `last_id` is the last scored one."""

    first_s: float | None = None
    driven_s: float = 0.0
    on_real_clock: bool = True
    arrived_m: float | None = 0.0
    last_id: str | None = None

    def after(self, run: Run) -> "JobTotals":
        if run.excluded:
            return self
        return JobTotals(
            start_s(run) if self.first_s is None else self.first_s,
            self.driven_s + (run.duration_s or 0.0),
            self.on_real_clock and bool(run.started_at) and not run.simulated,
            self.with_length(run) if run.scored and run.arrived else self.arrived_m,
            run.id if run.scored else self.last_id,
        )

    def with_length(self, run: Run) -> float | None:
        if self.arrived_m is None or run.optimal_length_m is None:
            return None
        return self.arrived_m + run.optimal_length_m


NEW_JOB = JobTotals()


def as_earlier_leg(run: Run) -> Run:
    """The run with no fee and no SLA verdict."""
    return replace(run, on_time=None, cost=run.cost.earning(0.0))


def settle_job(runs: Iterable[Run], before: JobTotals = NEW_JOB) -> list[Run]:
    """One job's runs, in order, with the fee and the SLA verdict on the last scored one alone.

    The job is done if that run arrived. Its time runs from the first run's start. `before` stands
    for runs that came ahead of these.
    """
    ordered = sorted(map(score, runs), key=start_s)
    settled = list(map(as_earlier_leg, ordered))
    for index in [index for index, run in enumerate(ordered) if run.scored][-1:]:
        last, before = ordered[index], reduce(JobTotals.after, ordered[:index], before)
        totals = before.after(last)
        elapsed_s = totals.driven_s
        if totals.on_real_clock:  # waits between legs count
            elapsed_s = start_s(last) + (last.duration_s or 0.0) - (totals.first_s or 0.0)
        deadline_s = deadline(before.with_length(last), settings_with(last.settings))
        on_time = last.arrived and elapsed_s <= deadline_s
        if last.later and last.on_time is not None:  # its own release has settled it
            settled[index] = last
        else:
            settled[index] = replace(
                with_exclusion(last, None), deadline_s=deadline_s, on_time=on_time
            )
    return settled


def settle_jobs(runs: Iterable[Run]) -> list[Run]:
    """The runs in their order, with every job settled."""
    listed = list(runs)
    jobs = defaultdict(list)
    for run in listed:
        if run.job:
            jobs[job_key(run)].append(run)
    settled = {run.id: run for legs in jobs.values() for run in settle_job(legs)}
    return [settled.get(run.id, run) for run in listed]
