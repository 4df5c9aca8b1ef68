"""The table of runs and their views, packed into the room that the page has for them."""

import base64
import gzip
import json
from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any
from urllib.parse import urlencode

from markupsafe import Markup

from navmetrics_ros.analysis.explain.losses import losses_of
from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.groups import own_values
from navmetrics_ros.core.run import Run
from navmetrics_ros.present.formats import bill_text, run_columns, short_id
from navmetrics_ros.present.report.listing import ReportRow
from navmetrics_ros.present.report.side import ReportSide
from navmetrics_ros.present.web import words
from navmetrics_ros.present.web.maps import MapImage, map_image
from navmetrics_ros.present.web.run_view import NO_MAP, run_markup
from navmetrics_ros.store.history import pages

# Views are compressed together, as they repeat each other. Opening a run unpacks only its batch.
_BATCH = 50
_MAPS_SHARE = 0.4
_MOST_TAGS = 20


def run_link(run_id: str, letter: str) -> str:
    """The same in every report that holds the run. Two sides may use one id."""
    fields = {"run": run_id} | ({"side": letter} if letter else {})
    return "#" + urlencode(fields, errors="replace")


def _json(value: object) -> str:
    """With no `<` in it, nothing in the data can close its script element."""
    return json.dumps(value, separators=(",", ":")).replace("<", r"\u003c")


class PackedRuns:
    """As many runs as fit in `room_bytes`, the sides taking turns. Each has a row and a view."""

    def __init__(self, sides: Sequence[ReportSide], room_bytes: int) -> None:
        self.columns = run_columns()
        self.counts: Counter[str] = Counter()
        currencies = {side.summary.currency for side in sides if side.summary.runs}
        mixed = len(currencies) > 1 or any(side.summary.mixes_currencies for side in sides)
        self.currency = None if mixed else min(currencies, default=None)
        self._room, self._room_for_maps = room_bytes, _MAPS_SHARE * room_bytes
        self._maps: dict[str, MapImage | None] = {}
        self._rows: list[str] = []
        self._batches: list[str] = []
        turns = zip_longest(*([(side, row) for row in side.rows()] for side in sides))
        for batch in pages((entry for turn in turns for entry in turn if entry), _BATCH):
            if not self._add(batch):
                break

    @property
    def json(self) -> Markup:
        rest = _json({"batchSize": _BATCH, "batches": self._batches, "maps": self._maps})
        return Markup(f'{{"rows":[{",".join(self._rows)}],{rest[1:]}')

    def _add(self, batch: Sequence[tuple[ReportSide, ReportRow]]) -> bool:
        drawn = {
            side: iter(side.history.drawn([row.listed for own, row in batch if own is side]))
            for side in {side for side, _ in batch}
        }
        views = [self._view(side, row, next(drawn[side])) for side, row in batch]
        packed = base64.b64encode(gzip.compress(json.dumps(views).encode(), 6, mtime=0)).decode()
        rows = [_json(self._row(side, row)) for side, row in batch]
        self._room -= len(packed) + sum(map(len, rows)) + len(rows)
        if self._room < 0 and self._batches:
            return False
        self._batches.append(packed)
        self._rows += rows
        self.counts.update(side.letter for side, _ in batch)
        return True

    def _view(self, side: ReportSide, row: ReportRow, run: Run) -> str:
        place, key = row.place, None
        why_no_map = (place and place.off_map) or f"{NO_MAP}; --map adds one"
        if place and place.outline:
            key = place.outline.id
            if key not in self._maps:
                self._maps[key] = self._fitting_map(side, row)
            why_no_map = "" if self._maps[key] else "the report has no room for more maps"
        other_map = bool(place and place.outline and place.outline.stands_in_for(run))
        title = f"Run {row.number}" + f" of {side.letter}" * bool(side.letter)
        return run_markup(run, key, why_no_map, title, other_map=other_map)

    def _fitting_map(self, side: ReportSide, row: ReportRow) -> MapImage | None:
        grid = side.places.grid(row.place) if row.place and self._room_for_maps > 0 else None
        if not (image := grid and map_image(grid)):
            return None
        self._room_for_maps -= len(image.url)
        if self._room_for_maps < 0:
            return None
        self._room -= len(image.url)
        return image

    def _row(self, side: ReportSide, row: ReportRow) -> list[Any]:
        """Its cells, and then what `table.js` finds and shows it by."""
        run = row.listed.run
        losses = losses_of(run)
        events = [loss.event for loss in losses]
        kinds = [words.name(kind, 40) for kind in dict.fromkeys(e.kind for e in events)][:20]
        figures = [column.value(run) for column in self.columns]
        figures += [row.loss and row.loss.seconds, known_total(run.cost)]
        cells = [
            *(row.number, side.letter or None, words.outcome(run)),
            *(value and float(f"{value:.6g}") for value in figures),
            ", ".join(kinds).replace("_", " ") or None,
            words.moment(run.started_at) or None,
            *(words.name(name) if name else None for name in (run.robot, run.label, run.scenario)),
            words.name(short_id(run.id)),
        ]
        told = (words.reason(run), run.excluded, *(hit.other for hit in run.impacts))
        text = " ".join(dict.fromkeys(filter(None, (*told, *(event.detail for event in events)))))
        return [
            cells,
            *(run.id, run.scored and not run.arrived, run.job and words.name(run.job)),
            *([] if run.excluded else kinds, _tags(run)),  # as the figures count them
            *(side.place_numbers(row, losses), words.name(text, 600) if text else ""),
            bill_text(run.cost) if self.currency is not None else words.bill(run),
        ]


def _tags(run: Run) -> dict[str, str]:
    """A file's own columns count as tags, as they do for `--where`."""
    values = list(own_values(run).items())[:_MOST_TAGS]
    return {words.name(name): words.name(value) for name, value in values}
