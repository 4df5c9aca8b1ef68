"""Single runs: the worst ones, and the rows of the table."""

import json
from collections.abc import Sequence
from itertools import chain

from navmetrics_ros.core.run import Run
from navmetrics_ros.present.report import words

# The page stays under 10 MB because this part, the only one that grows with the runs, is capped.
TABLE_BYTES = 4_000_000
_WORST_ROWS = 2000
_PICTURES = 6


def by_badness(runs: Sequence[Run]) -> list[Run]:
    """Scored runs: failures first, the dearest leading; then arrivals, by their SPL."""

    def badness(run: Run) -> tuple[bool, float, float]:
        return run.arrived, 1.0 if run.spl is None else run.spl, -(run.cost.total or 0.0)

    return sorted((run for run in runs if run.scored), key=badness)


def worst(ranked: Sequence[Run]) -> list[Run]:
    """The worst of each kind of failure, so that one kind does not hide the rest, then the next."""
    firsts: dict[str, int] = {}
    for rank, run in enumerate(ranked):
        if not run.arrived:
            firsts.setdefault(run.outcome, rank)
    ranks = dict.fromkeys([*firsts.values(), *range(min(_PICTURES, len(ranked)))])
    return [ranked[rank] for rank in sorted(list(ranks)[:_PICTURES])]


def table_json(runs: Sequence[Run], ranked: Sequence[Run]) -> tuple[str, int]:
    """As many rows as fit, and their number: the worst runs, then the latest."""
    numbers = {id(run): number for number, run in enumerate(runs, 1)}
    rows: dict[int, str] = {}
    room = TABLE_BYTES
    for run in chain(ranked[:_WORST_ROWS], reversed(runs)):
        number = numbers[id(run)]
        if number in rows:
            continue
        # With no `<` in it, nothing in the data can close its script element.
        row = json.dumps([number, *_cells(run)], separators=(",", ":")).replace("<", r"\u003c")
        room -= len(row) + 1
        if room < 0:
            break
        rows[number] = row
    return "[" + ",".join(rows[number] for number in sorted(rows)) + "]", len(rows)


def _cells(run: Run) -> list[str | float | None]:
    names = (run.robot, run.label, run.scenario)
    figures = [run.spl, run.duration_s, run.path_length_m, run.optimal_length_m, run.collisions]
    figures += [run.impulse_n_s, run.energy_wh, run.cost.total]
    return [
        "excluded" if run.excluded else run.outcome.value,
        *(value and float(f"{value:.6g}") for value in figures),
        words.moment(run.started_at) or None,
        *(words.name(name) if name else None for name in names),
        words.name(run.id),
        int(bool(run.cost.missing)),
    ]
