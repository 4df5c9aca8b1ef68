"""The rows of totals and means that people add below a table of runs."""

import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from navmetrics_ros.exchange.table import Row

_TITLE = re.compile(
    r"(grand )?totals?|sum|overall|mean|average|avg|median|std|stdev|stddev|min|max", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d]{2}")
_log = logging.getLogger(__name__)


def without_totals(rows: Iterable[Row], path: Path) -> Iterator[Row]:
    """A mean of 1 under `success` would pass for one more arrival.

    Only below numbered rows is `mean` sure to be no run's name. Elsewhere it is pointed out.
    """
    numbered, doubted = True, False
    for index, row in enumerate(rows):
        first = row.text(row.columns[0]) or ""
        if not (index and _TITLE.fullmatch(first.rstrip(":.")) and _has_only_numbers(row)):
            numbered = numbered and first.isdigit()
        elif numbered:
            _log.warning("%s, row %d: %r is not a run, and is left out", path, row.line, first)
            continue
        elif not doubted:
            doubted = True
            _log.warning("%s, row %d: %r is read as a run; is it one?", path, row.line, first)
        yield row


def _has_only_numbers(row: Row) -> bool:
    return not any(_WORD.search(row.text(column) or "") for column in row.columns[1:])
