"""Where, when and by whom runs were driven, and whether two sets of runs differ in that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from navmetrics_ros.analysis.run_table import Floats, RunTable, keys_of, numbered
from navmetrics_ros.core.groups import names_a_release

_BUILT_IN = ("robot", "label", "scenario", "map", "day")
# In the order in which an address gives them.
_PLACES = (
    *("region", "city", "customer", "site", "location", "facility", "warehouse", "store"),
    *("world", "scene", "building", "floor", "level", "area", "zone"),
)
_STEADY_SHARE = 0.9
_LEAST_SHIFT, _CHANCE = 0.2, 0.001


def own_names(tables: Sequence[RunTable]) -> list[str]:
    """The tags and columns that tell a run's circumstances.

    A column may instead tell what came of a run, such as its error. Set against runs with the
    same error, no failure would ever look worse. So a column must name a place or a release, or
    stay the same through a robot's day.
    """
    names = sorted({name for table in tables for name in table.names} - set(_BUILT_IN))
    tags = {name for table in tables for name in table.tags}
    known = {n for n in names if _place_rank(n) is not None or names_a_release(n)}
    return [name for name in names if name in tags or name in known or _is_steady(name, tables)]


def _place_rank(name: str) -> int | None:
    word = name.removesuffix("_id").removesuffix("_name")
    return _PLACES.index(word) if word in _PLACES else None


def _is_steady(name: str, tables: Sequence[RunTable]) -> bool:
    repeats = changes = 0
    for table in tables:
        days = len(set(keys_of(table, ("robot", "day"))))
        repeats += len(table) - days
        changes += len(set(keys_of(table, ("robot", "day", name)))) - days
        values = len(set(table.column(name)))
        if values > 1 and days == 1:
            return False
    robot_days = sum(map(len, tables)) - repeats
    return repeats >= robot_days > 2 and changes <= (1 - _STEADY_SHARE) * robot_days


def address_names(tables: Sequence[RunTable]) -> list[str]:
    """The tags and columns that name a place, the widest first."""
    found = {name: _place_rank(name) for table in tables for name in table.names}
    return [name for _, name in sorted((r, n) for n, r in found.items() if r is not None)]


def place_names(tables: Sequence[RunTable]) -> list[str]:
    """The names that tell these runs' places apart, with the map where it tells more."""
    names = [name for name in address_names(tables) if distinct(tables, [name]) > 1]
    return names + ["map"] * (distinct(tables, [*names, "map"]) > distinct(tables, names))


def distinct(tables: Sequence[RunTable], names: Sequence[str]) -> int:
    return len({key for table in tables for key in keys_of(table, names)})


class Mix(NamedTuple):
    """The share of each side's runs that has each value of a name."""

    name: str
    values: list[str]
    shares: tuple[Floats, Floats]
    runs: tuple[float, float]

    @classmethod
    def of(cls, name: str, sides: Sequence[RunTable], weights: Sequence[Floats]) -> "Mix":
        """Each side's `weights` add up to 1."""
        values, codes = numbered(text for side in sides for text in side.column(name))
        parts = np.split(codes, [len(sides[0])])
        a, b = (np.bincount(parts[i], weights[i], len(values)).astype(float) for i in (0, 1))
        runs_a, runs_b = (1 / float(w @ w) for w in weights)
        return cls(name, values, (a, b), (runs_a, runs_b))

    @property
    def shift(self) -> float:
        """The share of one side's runs that would have to change their value to match the other."""
        return float(np.abs(self.shares[0] - self.shares[1]).sum()) / 2

    @property
    def differs(self) -> bool:
        """By enough to matter. A side with no values at all is unknown, and so does not."""
        known = all(self.held(side) for side in (0, 1))
        return known and self.shift >= _LEAST_SHIFT and self.beyond_chance

    @property
    def beyond_chance(self) -> bool:
        """By Pearson's χ², or by sharing no value."""
        (a, b), (runs_a, runs_b) = self.shares, self.runs
        if not np.minimum(a, b).any():
            return True
        both = (runs_a * a + runs_b * b) / (runs_a + runs_b)
        seen = both > 0
        score = np.sum((a - b)[seen] ** 2 / both[seen]) * runs_a * runs_b / (runs_a + runs_b)
        return bool(chdtrc(seen.sum() - 1, score) < _CHANCE)

    def held(self, side: int) -> dict[str, float]:
        """The values that a side has, with their shares."""
        pairs = zip(self.values, self.shares[side].tolist(), strict=True)
        return {value: share for value, share in pairs if value and share}


def even_weights(table: RunTable) -> Floats:
    return np.full(len(table), 1 / max(1, len(table)))
