"""A period's results day by day."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import date
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.groups import local_day
from navmetrics_ros.core.metrics import Metric
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.spans import Span, overlap
from navmetrics_ros.sla.period.calendar import JudgedPeriod
from navmetrics_ros.sla.period.parts import GroupPart
from navmetrics_ros.sla.period.standings import Scoring
from navmetrics_ros.sla.service_figures import MOVING, OBSERVED, UNOBSERVED, UP, UTILISATION
from navmetrics_ros.store.term_table import Floats


class Day(NamedTuple):
    """The runs and figures of all of a group's robots together."""

    day: date
    arrived: int
    failed: int
    excluded: int
    values: Mapping[str, float | None]


def days_of(
    part: GroupPart,
    excluded: Sequence[Run],
    period: JudgedPeriod,
    scoring: Scoring,
    metrics: Sequence[Metric],
) -> list[Day]:
    table, count, edges_s = scoring.table, len(period.days), np.array(period.edges_s)
    bins = np.full(len(table.rows.groups), count)  # the last bin takes the other groups
    bins[part.rows] = np.searchsorted(edges_s[1:-1], table.rows.starts_s[part.rows], "right")
    up_s, down_s, unobserved_s = (
        _by_day([span for robot in part.robots.values() for span in robot.time[kind]], edges_s)
        for kind in range(3)
    )
    time = {UP: up_s, OBSERVED: up_s + down_s, UNOBSERVED: unobserved_s}
    if UTILISATION in metrics and part.tally.count(MOVING) and part.robots:
        rows = np.concatenate([robot.rows for robot in part.robots.values()])
        moving_s = np.concatenate(list(map(scoring.moving_while_up_s, part.robots.values())))
        time[MOVING] = np.bincount(bins[rows], moving_s, count).astype(float)
    left_out = Counter(local_day(run.started_at, period.zone) for run in excluded if run.started_at)
    days = []
    for index, tally in enumerate(table.tallies(bins, count + 1)[:count]):
        if overlap(part.spans, [(edges_s[index], edges_s[index + 1])]):
            tally.add((term, float(seconds[index])) for term, seconds in time.items())
            rows, day = np.flatnonzero(bins == index), period.days[index]
            arrived = round(tally.total("success_rate"))
            values = {metric.name: scoring.figure(metric, tally, rows) for metric in metrics}
            days.append(
                Day(day, arrived, tally.count("success_rate") - arrived, left_out[day], values)
            )
    return days


def _by_day(spans: Sequence[Span], edges_s: Floats) -> Floats:
    starts_s, ends_s = np.array(spans, float).reshape(-1, 2).T
    before_s = [(np.minimum(ends_s, s) - np.minimum(starts_s, s)).sum() for s in edges_s]
    found: Floats = np.diff(before_s).round(3)
    return found
