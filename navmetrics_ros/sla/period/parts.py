"""A period's runs and service hours, shared out among its groups and their robots."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from navmetrics_ros.core.groups import CALENDAR, Grouping, GroupKey, in_order
from navmetrics_ros.core.spans import Span, merged, overlap
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.sla.availability import ServiceTime, service_time
from navmetrics_ros.sla.period.evidence import PeriodEvidence
from navmetrics_ros.sla.rules import Rules
from navmetrics_ros.store.term_table import Indices


class RobotPart(NamedTuple):
    """One robot in one group."""

    rows: Indices
    tally: Tally
    time: ServiceTime
    # As it would be with no exclusion.
    whole_time: ServiceTime


@dataclass(frozen=True)
class GroupPart:
    """One group, or the whole fleet. A retired robot is among its `rows`, and not its `robots`."""

    # The part of the period that it covers.
    spans: Sequence[Span]
    rows: Indices
    tally: Tally
    robots: Mapping[str, RobotPart]


def share_out(evidence: PeriodEvidence, rules: Rules, by: Grouping) -> dict[GroupKey, GroupPart]:
    """A robot brings all its service hours to each of its groups, but for those of other dates."""
    period, table = evidence.period, evidence.table
    members = [*table.groups, *evidence.idle]
    dates = _dates(evidence, by)
    keys = [
        _key(by, dict(zip(evidence.names.names, member, strict=True)) | values)
        for values, _ in dates
        for member in members
    ]
    numbers = {key: n for n, key in enumerate(in_order(set(keys)) if by else [()])}
    by.check_count(len(numbers))
    starts_s = [spans[0][0] for _, spans in dates[1:]]
    units = np.searchsorted(starts_s, table.rows.starts_s, "right") * len(members)
    units += table.rows.groups
    groups = np.array([numbers[key] for key in keys], np.intp)[units]
    service = rules.service_hours.spans(period.since_s, period.end_s, period.zone)
    excused = defaultdict(list)
    for exclusion, names in evidence.exclusions:
        for name in names:
            excused[name].append(exclusion.seconds)

    robots: list[dict[str, RobotPart]] = [{} for _ in numbers]
    spans = [dates[0][1]] * len(numbers)
    hours = [overlap(service, own) for _, own in dates]
    parts = zip(keys, _rows_of(units, len(keys)), table.tallies(units, len(keys)), strict=True)
    for unit, (key, rows, tally) in enumerate(parts):
        date, member = divmod(unit, len(members))
        name, spans[numbers[key]] = members[member][0], dates[date][1]
        if name in rules.retired:
            continue
        alive_s = evidence.infos[name].alive_s if name in evidence.infos else None
        whole = service_time(evidence.uptime.get(name), hours[date], period.now_s, alive_s)
        time = whole.excluding(merged(excused[name])) if name in excused else whole
        robots[numbers[key]][name] = RobotPart(rows, tally, time, whole)
    whole_groups = zip(
        _rows_of(groups, len(numbers)), table.tallies(groups, len(numbers)), strict=True
    )
    return {
        key: GroupPart(spans[n], rows, tally, dict(sorted(robots[n].items())))
        for (key, n), (rows, tally) in zip(numbers.items(), whole_groups, strict=True)
    }


def _key(by: Grouping, values: Mapping[str, str]) -> GroupKey:
    return tuple(values[name] for name in by.names)


def _dates(evidence: PeriodEvidence, by: Grouping) -> list[tuple[dict[str, str], list[Span]]]:
    """The days, weeks or months that `by` asks for, or else the period, each with those of its
    days that have begun and meet the filter."""
    period, edges_s = evidence.period, evidence.period.edges_s
    asked = [each for each in evidence.where.conditions if each.name in CALENDAR]
    days = [
        (day, (start_s, min(end_s, period.end_s)))
        for day, (start_s, end_s) in zip(period.days, pairwise(edges_s), strict=True)
        if start_s < period.end_s and all(each.admits(CALENDAR[each.name](day)) for each in asked)
    ]
    if not days:
        raise NavmetricsError(f"no day of the period meets {', '.join(map(str, asked))}")
    dated = groupby(days, lambda pair: {n: CALENDAR[n](pair[0]) for n in by.names if n in CALENDAR})
    return [(values, merged(span for _, span in same)) for values, same in dated]


def _rows_of(bins: Indices, count: int) -> Sequence[Indices]:
    if count <= 1:
        return [np.arange(len(bins))] * count
    order = np.argsort(bins.astype(np.min_scalar_type(count)), kind="stable")  # a radix sort
    return np.split(order, np.cumsum(np.bincount(bins, minlength=count))[:-1])
