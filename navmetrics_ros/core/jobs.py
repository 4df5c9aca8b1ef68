"""A goal is not an order: runs that share a job earn one fee and meet one deadline."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from navmetrics_ros.core.cost.bill import bill
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import deadline, score, settings_with


def settle_job(runs: Sequence[Run]) -> list[Run]:
    """One job's runs, in order, with the fee and the SLA verdict on the last scored one alone.

    The job is done if that run arrived. Its time runs from the first run's start.
    """
    ordered = sorted(map(score, runs), key=_start_s)
    scored = [run for run in ordered if run.scored]
    if not scored:
        return ordered
    last = scored[-1]
    legs = [run for run in ordered if not run.excluded and _start_s(run) <= _start_s(last)]
    elapsed_s = sum(run.duration_s or 0.0 for run in legs)
    if all(run.started_at and not run.simulated for run in legs):  # waits between legs count
        elapsed_s = _start_s(last) + (last.duration_s or 0.0) - _start_s(legs[0])
    lengths = [run.optimal_length_m for run in scored if run.arrived or run is last]
    optimal_m = None if None in lengths else sum(length or 0.0 for length in lengths)
    deadline_s = deadline(optimal_m, settings_with(last.settings))
    return [
        replace(run, deadline_s=deadline_s, on_time=run.arrived and elapsed_s <= deadline_s)
        if run is last
        else replace(run, on_time=None, cost=bill(run.cost.energy, run.cost.maintenance, 0.0))
        for run in ordered
    ]


def _start_s(run: Run) -> float:
    return run.started_at.timestamp() if run.started_at else 0.0


def settle_jobs(runs: Iterable[Run]) -> list[Run]:
    """The runs in their order, with every job settled. A job belongs to one robot and label."""
    listed = list(runs)
    jobs = defaultdict(list)
    for run in listed:
        if run.job:
            jobs[run.robot, run.label, run.job].append(run)
    settled = {run.id: run for legs in jobs.values() for run in settle_job(legs)}
    return [settled.get(run.id, run) for run in listed]
