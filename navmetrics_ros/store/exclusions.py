"""Excluded spans, as both databases keep them."""

import copy
import json
import time
from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta, timezone
from typing import Any, Protocol, runtime_checkable
from zoneinfo import ZoneInfo

from navmetrics_ros.core.conditions import Condition
from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.jobs import start_s
from navmetrics_ros.core.record import to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.history import RunFilter, pages
from navmetrics_ros.store.sql_history import SqlHistory

COLUMNS = "since_s, until_s, reason, conditions, zone, made_s"
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
# Runs a query whose values are marked by `?`.
Rows = Callable[[str, Sequence[object]], Iterable[Any]]


def span_row(span: Exclusion) -> list[object]:
    """Its COLUMNS. The zone is kept only where it matters, as not every computer knows them all."""
    return [
        *(*span.seconds, span.reason),
        to_json([[each.name, each.values, each.negated] for each in span.conditions]),
        str(span.zone) if span.by_day else "UTC",
        span.made_at.timestamp() if span.made_at else time.time(),
    ]


def _span(row: Sequence[Any]) -> Exclusion:
    number, since_s, until_s, reason, conditions, zone, made_s = row
    try:
        since, until, made = (_EPOCH + timedelta(seconds=s) for s in (since_s, until_s, made_s))
        where = tuple(Condition(n, tuple(values), no) for n, values, no in json.loads(conditions))
        in_zone = timezone.utc if zone == "UTC" else ZoneInfo(zone)
    except (ValueError, TypeError, KeyError, OverflowError, OSError) as error:
        raise StoreError(f"the excluded span {number} cannot be read: {error}") from error
    return Exclusion(number, since, until, reason, where, in_zone, made)


def read_spans(rows: Rows, table: str, runs: Iterable[Run] | None = None) -> list[Exclusion]:
    """Oldest first. With `runs`, at least those that cover any of them."""
    sql = f"SELECT number, {COLUMNS} FROM {table}"
    if runs is None:
        return list(map(_span, rows(f"{sql} ORDER BY number", [])))
    if not (starts_s := [start_s(run) for run in runs if run.started_at]):
        return []
    sql += " WHERE since_s <= ? AND until_s > ? ORDER BY number"
    return list(map(_span, rows(sql, [max(starts_s), min(starts_s)])))


def started_within(span: Exclusion) -> str:
    return f"started_s >= {span.since.timestamp()!r} AND started_s < {span.until.timestamp()!r}"


@runtime_checkable
class KeepsSpans(Protocol):
    """A history whose spans can be carried to another."""

    def robots(self) -> set[str]:
        """All that its source has heard of, whatever the filter."""

    def excluded_by_id(self, ids: Sequence[str]) -> Collection[str]:
        """Those of at most a page of runs that would be excluded if there were no spans."""


class HistoryWithSpans(SqlHistory):
    """What both databases can tell of their exclusions."""

    # The table of spans, which format 1 lacks, and one with every `robot`.
    _spans: str | None
    _robots: str

    @abstractmethod
    def excluded_by_id(self, ids: Sequence[str]) -> Collection[str]: ...

    def exclusions(self) -> list[Exclusion]:
        return read_spans(self._rows, self._spans) if self._spans else []

    def robots(self) -> set[str]:
        return {robot for (robot,) in self._rows(f"SELECT robot FROM {self._robots}")}

    def count_covered(self, span: Exclusion) -> int:
        """Whether or not something else excludes them too."""
        part = copy.copy(self)
        part.where = RunFilter(conditions=span.conditions, zone=span.zone)
        keys = part._select(f"({started_within(span)} OR started_s IS NULL)", self._order)
        return sum(span.covers(run) for run, _ in self._readable(keys))

    def runs_excluded_by_id(self) -> Iterator[Run]:
        """Also those that arrived excluded."""
        counted = [key for key, shape in self._in_force().items() if "excluded" not in shape.names]
        keys = self._select(f"shape NOT IN ({', '.join(map(str, [-1, *counted]))})", self._order)
        for page in pages(run for run, _ in self._readable(keys) if run.excluded):
            by_id = self.excluded_by_id([run.id for run in page])
            yield from (run for run in page if run.id in by_id)
