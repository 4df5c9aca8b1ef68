"""Scored runs as columns: their metrics, their names for grouping, and where they lost time."""

import json
import math
from array import array
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from navmetrics_ros.analysis.explain.losses import Loss
from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.groups import (
    UNGROUPED,
    Grouping,
    GroupKey,
    in_order,
    name_from,
    own_values,
    value_of,
)
from navmetrics_ros.core.metrics import METRICS, averaged
from navmetrics_ros.core.run import Outcome, Point, Run
from navmetrics_ros.core.tally import Tally

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]
Name = TypeVar("Name", bound=Hashable)

RANKED = ("spl", "success_rate")
# A column of a file with more values than this is a measurement or an id, and no group.
_MOST_OWN_VALUES = 200
_MOST_OWN_NAMES = 64


class Conditions(NamedTuple):
    """What a run was and how it was scored. Most runs share theirs with many others."""

    label: str
    scenario: str | None
    frame: str | None
    goal: Point | None
    simulated: bool | None
    billed: bool
    settings_json: str
    optimal_source: str | None
    pose_source: str | None
    energy_source: str | None
    impulse_source: str | None
    radius_m: float | None
    group: GroupKey


class Losses(NamedTuple):
    """Each event that lost time at a known place: its run's row, and its x, y and seconds."""

    rows: Ints
    kinds: Sequence[str]
    figures: Floats


@dataclass(frozen=True)
class RunTable:
    """By the name of each part of a metric, every run's value (NaN: none) and kind (−1: none)."""

    runs: list[Conditions]
    values: Mapping[str, Floats]
    kinds: Mapping[str, NDArray[np.int8]]
    # The terms of the RANKED metrics, by label.
    labels: Mapping[str, Tally]
    # By a name that --by takes, every run's value. `tags` are those that a robot was given.
    names: Mapping[str, list[str]]
    tags: frozenset[str]
    started_s: Floats
    losses: Losses
    # Goals that count in no score, as when a node was interrupted. Not those that are excluded.
    unscored: int

    @classmethod
    def of(cls, runs: Iterable[Run], by: Grouping = UNGROUPED) -> "RunTable":
        """`by` gives each run its `group`."""
        return cls.each(runs, UNGROUPED, by).get((), _Rows(by).table())

    @staticmethod
    def each(runs: Iterable[Run], apart: Grouping, by: Grouping) -> dict[GroupKey, "RunTable"]:
        """A table for each group of `apart` in their natural order. It may be empty."""
        rows: dict[GroupKey, _Rows] = defaultdict(lambda: _Rows(by))
        for run in runs:
            if run.excluded or run.outcome is Outcome.NO_GOAL:
                continue
            rows[apart.key(run)].add(run)
            apart.check_count(len(rows))
        return {key: rows[key].table() for key in in_order(rows)}

    def __len__(self) -> int:
        return len(self.runs)

    @property
    def arrived(self) -> Mask:
        return np.asarray(self.values["success_rate"] == 1)

    def column(self, name: str) -> list[str]:
        return self.names.get(name) or [""] * len(self)

    def where(self, wanted: Callable[[Conditions], object]) -> "RunTable":
        return self.only(np.array([bool(wanted(run)) for run in self.runs], dtype=bool))

    def only(self, kept: Mask) -> "RunTable":
        return self if kept.all() else self.rows(np.flatnonzero(kept))

    def rows(self, rows: Ints) -> "RunTable":
        """The runs in these rows, which are in order. `labels` and `unscored` stay as they are."""
        listed, events = rows.tolist(), np.isin(self.losses.rows, rows)
        return replace(
            self,
            runs=[self.runs[row] for row in listed],
            values={name: column[rows] for name, column in self.values.items()},
            kinds={name: column[rows] for name, column in self.kinds.items()},
            names={name: [column[row] for row in listed] for name, column in self.names.items()},
            started_s=self.started_s[rows],
            losses=Losses(
                np.searchsorted(rows, self.losses.rows[events]),
                list(compress(self.losses.kinds, events)),
                self.losses.figures[events],
            ),
        )


Sides = tuple[RunTable, RunTable]


class _Rows:
    """A table in the making."""

    def __init__(self, by: Grouping) -> None:
        self._by, self._unscored = by, 0
        self._parts = {part.name: part for metric in averaged() for part in metric.parts}
        self._values = {name: array("d") for name in self._parts}
        self._kinds = {name: array("b") for name in self._parts}
        self._labels: dict[str, Tally] = defaultdict(Tally)
        self._shared: dict[Conditions, Conditions] = {}
        self._runs: list[Conditions] = []
        self._names: dict[str, list[str]] = {}
        self._texts: dict[str, dict[str, str]] = defaultdict(dict)
        self._tags: set[str] = set()
        self._dropped: set[str] = set()
        self._started_s, self._figures, self._loss_rows = array("d"), array("d"), array("q")
        self._loss_kinds: list[str] = []

    def add(self, run: Run) -> None:
        if not run.scored:
            self._unscored += 1
            return
        self._add_names(run)
        self._add_losses(run)
        radius_m = run.robot_setup.get("radius_m", {}).get("value")
        row = Conditions(
            *(run.label, run.scenario, run.frame, run.goal if run.scenario else None),
            *(run.simulated, known_total(run.cost) is not None, json.dumps(run.settings)),
            *(run.optimal_source, run.pose_source, run.energy_source, run.impulse_source),
            round(radius_m, 2) if isinstance(radius_m, float) else None,
            self._by.key(run),
        )
        self._runs.append(self._shared.setdefault(row, row))
        self._started_s.append(run.started_at.timestamp() if run.started_at else math.nan)
        for name, part in self._parts.items():
            value, kind = part.value(run), part.kind(run)
            self._values[name].append(math.nan if value is None else value)
            self._kinds[name].append(-1 if kind is None else kind)
        terms = (term for name in RANKED for term in METRICS[name].terms(run))
        self._labels[run.label].add((name, value) for name, value in terms if value is not None)

    def _add_names(self, run: Run) -> None:
        built_in = {
            "robot": run.robot,
            "label": run.label,
            "scenario": run.scenario or "",
            "map": value_of(run, "map"),
            "day": value_of(run, "day", self._by.zone) if run.started_at else "",
        }
        given = own_values(run) | built_in
        given.pop("map_id", None)  # another tool's name for the map
        self._tags.update(map(name_from, run.tags))
        for name in given.keys() - self._names.keys() - self._dropped:
            if name in built_in or name in self._tags or len(self._names) < _MOST_OWN_NAMES:
                self._names[name] = [""] * len(self._runs)
        for name, column in list(self._names.items()):
            texts, text = self._texts[name], given.get(name, "")
            column.append(texts.setdefault(text, text))
            if len(texts) > _MOST_OWN_VALUES and name not in built_in and name not in self._tags:
                self._dropped.add(name)
                del self._names[name], self._texts[name]

    def _add_losses(self, run: Run) -> None:
        for event in run.events or ():
            if event.lost_s and (point := Loss(event, None, False).place):
                kind = str(event.kind)
                self._loss_rows.append(len(self._runs))
                self._loss_kinds.append(self._texts[""].setdefault(kind, kind))
                self._figures.extend((*point, event.lost_s))

    def table(self) -> RunTable:
        figures = np.asarray(self._figures).reshape(-1, 3)
        return RunTable(
            self._runs,
            {name: np.asarray(column) for name, column in self._values.items()},
            {name: np.asarray(column) for name, column in self._kinds.items()},
            self._labels,
            dict(sorted(self._names.items())),
            frozenset(self._tags),
            np.asarray(self._started_s),
            Losses(np.asarray(self._loss_rows), self._loss_kinds, figures),
            self._unscored,
        )


def numbered(keys: Iterable[Name]) -> tuple[list[Name], Ints]:
    """The distinct keys, sorted so that the order of runs changes nothing, and each one's rank."""
    listed = list(keys)
    names = sorted(set(listed))  # type: ignore[type-var]
    ranks = {name: rank for rank, name in enumerate(names)}
    return names, np.array([ranks[key] for key in listed], dtype=np.int64)


def keys_of(table: RunTable, names: Sequence[str]) -> list[GroupKey]:
    """Each run's values for these names."""
    return list(zip(*map(table.column, names), strict=True)) if names else [()] * len(table)
