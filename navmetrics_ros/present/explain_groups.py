"""Where the time of each group of runs went, as one table."""

from collections.abc import Mapping, Sequence

from navmetrics_ros.analysis.explain.overview import Overview
from navmetrics_ros.core.groups import GroupKey
from navmetrics_ros.core.metrics import TIME_PARTS
from navmetrics_ros.present.explain_text import point_text
from navmetrics_ros.present.series import NONE
from navmetrics_ros.present.tables import Table


def overviews_table(names: Sequence[str], groups: Mapping[GroupKey, Overview]) -> Table:
    parts = [p for p in TIME_PARTS if any(own.time_split_s[p] for own in groups.values())]

    def mean(seconds: float | None, own: Overview) -> str:
        return "-" if seconds is None else f"{seconds / own.time_split_runs:,.1f}"

    rows = [
        [
            *(value or NONE for value in key),
            *(f"{own.runs:,}", mean(own.duration_s, own)),
            *(mean(own.time_split_s[part], own) for part in parts),
            _worst_place(own),
        ]
        for key, own in groups.items()
    ]
    head = [*names, "Runs", "Time, s", *map(str.capitalize, parts), "Worst place"]
    legend = ["Seconds are the mean of a run."]
    return Table(head, rows, [*range(len(names)), len(head) - 1], legend)


def _worst_place(overview: Overview) -> str:
    if not overview.places:
        return "-"
    place = overview.places[0]
    lost = f", {place.total.lost_s or 0.0:,.0f} s" * bool(place.total.lost_s)
    return f"{place.kind} at {point_text(place.position)}{lost}"
