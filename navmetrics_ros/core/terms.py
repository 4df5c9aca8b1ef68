"""What a run adds to a tally, and the compact form in which stores and SLA windows keep that."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from navmetrics_ros.core.cost.lines import STRANDED
from navmetrics_ros.core.cost.models import money_terms
from navmetrics_ros.core.metrics import METRICS
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.tally import Tally, Term

# Raise it when the meaning of a term changes. Adding a metric needs no change here.
_REVISION = 9
# What another tool's table may hold under another name.
MEASUREMENTS = (
    *("duration_s", "path_length_m", "optimal_length_m", "collisions"),
    *("impulse_n_s", "energy_wh", "mean_power_w"),
)
# Of every run that is not excluded, scored or not. LEG_COST is the bill of a job's unscored run.
DRIVEN_S, DRIVEN_M, MOVING_S, RESCUES = "driven_s", "driven_m", "moving_s", "rescues"
LEG_COST = "leg_cost"
_TIME_RULES = frozenset({"run.timeout_s", "run.deadline_s", "run.deadline_s_per_m"})
_MOST_COLUMNS = 200
# Each of these is 0 in some runs and not in others. Packing them would make a shape of every mix.
_UNPACKED = frozenset({MOVING_S, *(name for name, metric in METRICS.items() if metric.diagnostic)})


def terms_version() -> int:
    """Stored sums hold only while this stays the same."""
    return zlib.crc32(f"{_REVISION} {' '.join(METRICS)}".encode())


def terms_of(run: Run) -> dict[str, float]:
    """What is unknown adds nothing, not even to the count."""
    return {name: value for name, value in _terms(run) if value is not None}


def tally_of(runs: Iterable[Run]) -> Tally:
    tally = Tally()
    for run in runs:
        tally.add(terms_of(run).items())
    return tally


def _service_terms(run: Run) -> Iterator[Term]:
    yield DRIVEN_S, run.duration_s
    yield DRIVEN_M, run.path_length_m
    if run.duration_s is not None:
        yield MOVING_S, max(0.0, run.duration_s - ((run.time_split_s or {}).get("stopped") or 0.0))
    yield RESCUES, run.outcome in STRANDED
    yield LEG_COST, run.cost.total if run.job and not run.scored else None


def _terms(run: Run) -> Iterator[Term]:
    if not run.excluded:  # first, so that a month's statement fetches only a run's first values
        yield from _service_terms(run)
    for metric in METRICS.values():
        yield from metric.terms(run)
    yield f"outcome:{run.outcome}", 1.0
    yield "simulated", run.simulated
    yield "excluded", 1.0 if run.excluded else None
    yield "later", 1.0 if run.later else None
    if run.ending is None:  # another tool's row
        yield from ((f"column:{name[:100]}", 1.0) for name in sorted(run.extra)[:_MOST_COLUMNS])
        yield from ((f"given:{n}", 1.0) for n in MEASUREMENTS if getattr(run, n) is not None)
    if not run.scored:
        return
    yield from money_terms(run)
    if run.arrived:
        yield "spl/squared", None if run.spl is None else run.spl**2
        if run.optimal_source:
            yield f"source:{run.optimal_source}", 1.0
        if run.duration_s is None and not _TIME_RULES.isdisjoint(run.settings):
            yield "untimed", 1.0


class Shape(NamedTuple):
    """Which terms a run has, and the slot of each in the row 0, 1, *values.

    Most of a run's fifty terms are 0, 1 or a repeat, and most runs share a few shapes. So a
    database sums a dozen numbers a run, shape by shape, and needs no column for a metric.
    """

    names: tuple[str, ...]
    slots: tuple[int, ...]

    @property
    def width(self) -> int:
        """How many values a run of this shape has."""
        return max((1, *self.slots)) - 1

    def totals(self, runs: int, sums: Iterable[float]) -> Iterator[tuple[str, float]]:
        """Each term's total, from the sums of the values of runs that have this shape."""
        row = (0.0, runs, *sums)
        return zip(self.names, map(row.__getitem__, self.slots), strict=True)


_shared_shape = lru_cache(maxsize=4096)(Shape)


def packed_terms(run: Run) -> tuple[Shape, Sequence[float]]:
    """A run's shape and values."""
    terms = terms_of(run)
    row: dict[float | str, int] = {0.0: 0, 1.0: 1}
    slots = [row.setdefault(n if n in _UNPACKED else value, len(row)) for n, value in terms.items()]
    values = [float(terms[key] if isinstance(key, str) else key) for key in row]
    return _shared_shape(tuple(terms), tuple(slots)), values[2:]
