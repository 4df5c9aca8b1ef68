"""The runs of a report, or of one side of its comparison, with all that is worked out of them."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import cache
from typing import Any

from navmetrics_ros.analysis.explain.losses import Loss
from navmetrics_ros.analysis.explain.overview import RunningTotals
from navmetrics_ros.analysis.explain.places import PlaceFinder
from navmetrics_ros.analysis.summary.intervals import estimates
from navmetrics_ros.core.groups import UNKNOWN_DATE, Grouping
from navmetrics_ros.present.explain_text import overview_notes
from navmetrics_ros.present.report import breakdown
from navmetrics_ros.present.report.listing import MOST_ROWS, Listing, ReportRow
from navmetrics_ros.present.report.lost_time import lost_time_maps
from navmetrics_ros.present.report.money import money_of
from navmetrics_ros.present.report.pictures import Picture, lost_time_picture, picture
from navmetrics_ros.present.report.places import Places, Trouble
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.store.history import History, ListedRun

_MOST_MAPS = 6


class ReportSide:
    """`letter` is empty in a report with no comparison.

    It takes its share of the maps and rows that a page of so many `sides` has room for.
    """

    def __init__(
        self,
        letter: str,
        name: str,
        history: History,
        grid: OccupancyMap | None,
        by: Grouping,
        sides: int,
    ) -> None:
        self.letter, self.name, self.history, self._by = letter, name, history, by
        tables = dict.fromkeys(filter(None, [by.names, ("robot",), ("label",)]))
        self._tallies = {names: history.tallies(Grouping(names, by.zone)) for names in tables}
        self.labels = {label: tally for (label,), tally in self._tallies["label",].items()}
        whole, _ = estimates(history)
        self.summary, self.tally = whole.summary.as_shown(), whole.tally
        self._intervals, self.days = whole.intervals, breakdown.days(history)
        self.counts, self.places = breakdown.RunCounts(), Places(history, grid)
        self._listing = Listing(MOST_ROWS // sides, priced=not self.summary.mixes_currencies)
        with closing(PlaceFinder()) as self._finder:
            totals = RunningTotals(self._finder)
            for number, listed in enumerate(self._listed(), 1):
                place = self.places.add(listed)
                self.counts.add(listed.run)
                self._listing.add(ReportRow.of(number, listed, place))
                totals.add(listed.run, place.venue if place else None)
            self.overview = totals.overview()
        self._busiest, self._most_maps = self.places.busiest_first(), _MOST_MAPS // sides
        self.lost_time = lost_time_maps(self.overview, self._busiest, self._most_maps)
        self._numbers = {trouble: n for lost in self.lost_time for trouble, n in lost.worst.items()}

    def _listed(self) -> Iterator[ListedRun]:
        return self.history.listed(by_start=UNKNOWN_DATE not in self.days)

    def rows(self) -> Iterator[ReportRow]:
        """Each once: those that the page links to, then the worst, then the latest."""
        seen: set[int] = set()
        for row in (*self._listing.worst(), *self._linked(), *self._listing.rows()):
            if row.number not in seen:
                seen.add(row.number)
                yield row

    def _linked(self) -> Iterator[ReportRow]:
        for lost in self.lost_time:
            numbers = {i: n for trouble in lost.worst for i, n in trouble.run_numbers.items()}
            for listed in self.history.find(list(numbers)):
                yield ReportRow.of(numbers[listed.run.id], listed, lost.place)

    def place_numbers(self, row: ReportRow, losses: Iterable[Loss]) -> list[int]:
        """The numbered places where the run had these losses."""
        run, place = row.listed.run, row.place
        if place is None or run.excluded:
            return []
        troubles = (self._finder.place_of(place.venue, loss) for loss in losses)
        return sorted({self._numbers[t] for t in troubles if t and t in self._numbers})

    def for_page(self, most_lost_s: float) -> dict[str, Any]:
        """What the templates of one side read. The largest circle stands for `most_lost_s`."""
        summary, shown = self.summary, self._busiest[: self._most_maps]
        sample = cache(self.places.sample)
        overviews = [(p, picture(sample(p), p.trouble, self.places.grid(p))) for p in shown]
        placed = sum(place.runs for place in self._busiest)
        return {
            **{"letter": self.letter, "name": self.name, "summary": summary, "tally": self.tally},
            **{"intervals": self._intervals, "counts": self.counts, "overview": self.overview},
            "overview_notes": list(overview_notes(self.overview)),
            "money": money_of(self.tally, summary, self._intervals["profit_per_run"]),
            "groups": {
                names: breakdown.groups(found, summary.cost_model, every=names == self._by.names)
                for names, found in self._tallies.items()
            },
            "lost_time": [
                (m, lost_time_picture(sample(m.place), m, self.places.grid(m.place), most_lost_s))
                for m in self.lost_time
            ],
            "places": [(place, drawn) for place, drawn in overviews if drawn],
            "placed": placed,
            "undrawn": placed - sum(place.runs for place in shown),
            "worst": [(row, self._close_up(row)) for row in self._listing.worst()],
        }

    def _close_up(self, row: ReportRow) -> Picture | None:
        if row.place is None:
            return None
        (run,), trouble = self.history.drawn([row.listed]), Trouble()
        trouble.add(run)
        return picture([run], trouble, self.places.grid(row.place), close_up=True)
