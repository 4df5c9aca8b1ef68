"""Finds the runs that a node stored live among those scored from its own recording."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from navmetrics_ros.core.run import Kind, Run
from navmetrics_ros.store.aside import AsideHistory
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.sqlite import Store

_SAME_S = 1e-3


def as_stored(runs: Sequence[Run], store: Store, robot: str) -> list[Run]:
    """These runs, each with the id and robot of its twin. `robot` is as file names spell it.

    A `navmetrics/start` has no id of its own, but the node records it with the time of its run.
    """
    margin, found = timedelta(seconds=_SAME_S), []
    for run in runs:
        twins = []
        if run.kind is Kind.START and run.started_at:
            where = RunFilter(run.started_at - margin, run.started_at + margin)
            near = [*AsideHistory(store, where).runs(), *store.history(where).runs()]
            twins = [other for other in near if other.kind is Kind.START]
            twins = [other for other in twins if other.robot.replace("/", "_") == robot]
        found.append(replace(run, id=twins[0].id, robot=twins[0].robot) if twins else run)
    return found
