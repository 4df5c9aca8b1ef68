"""What may account for a change between two periods: groups of runs, days, and new releases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from navmetrics_ros.analysis.circumstances import distinct, own_names, place_names
from navmetrics_ros.analysis.explain.steps import NewValue, Split, Switch
from navmetrics_ros.analysis.run_table import Ints, Mask, RunTable, keys_of, numbered

_RUNS_A_GROUP = 4  # with fewer, a name tells runs apart and not groups
_LEAST_GROWTH, _LEAST_Z = 0.02, 4.0
_LATE = 10.0
_MOST_NEWCOMERS = 12


@dataclass(frozen=True)
class Candidates:
    """`splits` stay the same through both periods, and `newcomers` became more common."""

    splits: Sequence[Split]
    usual: Sequence[Ints]
    newcomers: Sequence[Switch]
    time: Switch
    # The day of each slot in time. A day that a period ends in has two.
    days: Sequence[str]

    @property
    def options(self) -> list[tuple[Split, Switch]]:
        """The simplest accounts first."""
        everything = Split(np.zeros(len(self.time.slots), dtype=np.int64), [{}])
        return [
            *((everything, switch) for switch in (*self.newcomers, self.time)),
            *((split, switch) for switch in (self.time, *self.newcomers) for split in self.splits),
        ]


def candidates_of(
    table: RunTable, before: Mask, after: Mask, also: Sequence[str] = ()
) -> Candidates:
    """`also` names columns that the user takes for circumstances."""
    places = [name for name in place_names([table]) if name != "map"]
    names = [n for n in dict.fromkeys(["map", *own_names([table]), *also]) if n not in places]
    fixed = ("scenario", "robot")
    grown = {
        name: list(_grown(table, name, before, after))
        for name in ("label", *names)
        if name not in fixed
    }
    steady = [name for name in ("label", *names) if not grown.get(name) or name == "map"]
    sets = [places[:count] for count in range(1, len(places) + 1)] + [[n] for n in places[1:]]
    sets += [[name] for name in dict.fromkeys((*steady, *fixed))]
    sets = [own for own in sets if 1 < distinct([table], own) <= len(table) / _RUNS_A_GROUP]
    splits = [_split(table, own) for own in sets]
    ranked = sorted((item for found in grown.values() for item in found), key=lambda i: -i[0])
    slots, codes = numbered(zip(table.column("day"), after.tolist(), strict=True))
    return Candidates(
        splits,
        [_usual(split, before, after) for split in splits],
        [switch for _, switch in ranked[:_MOST_NEWCOMERS]],
        Switch(codes),
        [day for day, _ in slots],
    )


def _split(table: RunTable, names: Sequence[str]) -> Split:
    keys, codes = numbered(keys_of(table, names))
    return Split(codes, [dict(zip(names, key, strict=True)) for key in keys])


def _usual(split: Split, before: Mask, after: Mask) -> Ints:
    """A new map is a change like any other, so maps of one period alone have no usual of theirs."""
    if list(split.groups[0]) != ["map"]:
        return split.codes
    lasting = np.isin(split.codes, np.intersect1d(split.codes[after], split.codes[before]))
    return np.where(lasting, split.codes + 1, 0)


def _grown(table: RunTable, name: str, before: Mask, after: Mask) -> Iterator[tuple[float, Switch]]:
    """The values that came in late or became more common, each with how common it got.

    A release may be gone again, or hand its fault on to the next. Of maps, only new ones count.
    """
    values, codes = numbered(table.column(name))
    sizes = int(before.sum()), int(after.sum())
    then, now = (np.bincount(codes[runs], minlength=len(values)) for runs in (before, after))
    growth, both = now / sizes[1] - then / sizes[0], (then + now) / sum(sizes)
    error = np.sqrt(both * (1 - both) * (1 / sizes[0] + 1 / sizes[1]))
    rose = (growth >= _LEAST_GROWTH) & (growth > _LEAST_Z * error) & (name != "map")
    _, day = numbered(table.column("day"))
    first, last = np.full(len(values), day.max()), np.zeros(len(values), dtype=np.int64)
    np.minimum.at(first, codes, day)
    np.maximum.at(last, codes, day)
    counts, gone_by = np.bincount(codes), np.concatenate([[0], np.bincount(day).cumsum()])
    # As common as it became, it would have shown in the days before, had it been there.
    expected = gone_by[first] * counts / (gone_by[last + 1] - gone_by[first])
    late = (expected > _LATE) & (counts >= _LEAST_GROWTH * len(table))
    late |= (then == 0) & (growth > 0.5)
    for number in np.flatnonzero(rose | late).tolist():
        share, own = counts[number] / len(table), codes == number
        yield share, Switch(own.astype(np.int64), NewValue(name, values[number]))
        if (later := np.flatnonzero(late & (first > first[number]))).size and name != "map":
            onward = (own | np.isin(codes, later)).astype(np.int64)
            yield share, Switch(onward, NewValue(name, values[number], onward=True))
