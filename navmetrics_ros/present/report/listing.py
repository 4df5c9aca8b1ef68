"""Single runs: the worst ones, and the rows of the table."""

import heapq
import json
from itertools import chain
from typing import NamedTuple

from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.run import Run
from navmetrics_ros.present.formats import bill_text, run_columns
from navmetrics_ros.present.report.places import Place
from navmetrics_ros.present.web import words
from navmetrics_ros.store.history import ListedRun

# The page stays under 10 MB because this part, the only one that grows with the runs, is capped.
TABLE_BYTES = 4_000_000
_MOST_ROWS = TABLE_BYTES // 80
_WORST_ROWS = 2000
_PICTURES = 6


class Ranked(NamedTuple):
    """A scored run. The worst sort last: failures, the dearest leading; then arrivals by SPL."""

    badness: tuple[bool, float, float, int]
    number: int
    listed: ListedRun
    place: Place | None


class Listing:
    """Keeps the worst and the latest of `total` runs as they pass."""

    def __init__(self, total: int, *, mixed_currencies: bool = False) -> None:
        self._mixed = mixed_currencies
        self.columns = run_columns()
        self._first_kept = total - _MOST_ROWS
        self._latest: list[tuple[int, str]] = []
        self._worst: list[Ranked] = []
        self._worst_of_kind: dict[str, Ranked] = {}

    def add(self, number: int, listed: ListedRun, place: Place | None) -> None:
        run = listed.run
        if number > self._first_kept:
            self._latest.append((number, self._row(number, run)))
        if not run.scored:
            return
        spl = 1.0 if run.spl is None else run.spl
        ranked = Ranked(
            (not run.arrived, -spl, run.cost.total or 0.0, -number), number, listed, place
        )
        (heapq.heappush if len(self._worst) < _WORST_ROWS else heapq.heappushpop)(
            self._worst, ranked
        )
        if not run.arrived:
            self._worst_of_kind[run.outcome] = max(
                ranked, self._worst_of_kind.get(run.outcome, ranked)
            )

    def worst(self) -> list[Ranked]:
        """The worst of each kind of failure, so that one kind does not hide the rest, then more."""
        firsts = sorted(self._worst_of_kind.values(), reverse=True)
        chosen = {r.number: r for r in (*firsts, *heapq.nlargest(_PICTURES, self._worst))}
        return sorted(list(chosen.values())[:_PICTURES], reverse=True)

    def table_json(self) -> tuple[str, int]:
        """As many rows as fit, and their number: the worst runs, then the latest."""
        worst = ((r.number, self._row(r.number, r.listed.run)) for r in sorted(self._worst)[::-1])
        rows: dict[int, str] = {}
        room = TABLE_BYTES
        for number, row in chain(worst, reversed(self._latest)):
            room -= (len(row) + 1) * (number not in rows)
            if room < 0:
                break
            rows[number] = row
        return "[" + ",".join(rows[number] for number in sorted(rows)) + "]", len(rows)

    def _row(self, number: int, run: Run) -> str:
        figures = [*(column.value(run) for column in self.columns), known_total(run.cost)]
        cells = [
            *(number, "excluded" if run.excluded else run.outcome.value),
            *(value and float(f"{value:.6g}") for value in figures),
            words.moment(run.started_at) or None,
            *(words.name(name) if name else None for name in (run.robot, run.label, run.scenario)),
            *(words.name(run.id), words.bill(run) if self._mixed else bill_text(run.cost)),
        ]
        # With no `<` in it, nothing in the data can close its script element.
        return json.dumps(cells, separators=(",", ":")).replace("<", r"\u003c")
