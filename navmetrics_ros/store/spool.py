"""Runs of files and of several sources, gathered in a temporary file so that memory stays flat."""

import pickle
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from navmetrics_ros.core.exclusions import Exclusion, with_spans
from navmetrics_ros.core.jobs import JobKey, settle_job, start_s
from navmetrics_ros.core.record import PLOT_FIELDS
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import score
from navmetrics_ros.core.uptime import Uptime, joined_uptime
from navmetrics_ros.errors import StoreError
from navmetrics_ros.store.exclusions import KeepsSpans
from navmetrics_ros.store.history import ALL_RUNS, PAGE, History, ListedRun, RunFilter
from navmetrics_ros.store.records import marks

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap

_TABLES = """
PRAGMA journal_mode = OFF;
CREATE TABLE runs (
    n INTEGER PRIMARY KEY, id TEXT UNIQUE, robot, label, job, started_s, source, has_plots, run);
CREATE INDEX runs_by_start ON runs (started_s);
CREATE INDEX runs_by_job ON runs (robot, label, job) WHERE job IS NOT NULL;
CREATE TABLE plots (id TEXT PRIMARY KEY, plots);
CREATE TABLE covered (id TEXT PRIMARY KEY);
CREATE TRIGGER relabel AFTER UPDATE OF label ON runs WHEN old.label != new.label
BEGIN SELECT count_relabelled(old.label); END;
"""
_COLUMNS = ("robot", "label", "job", "started_s", "source", "has_plots", "run")
_ADD = f"""INSERT INTO runs VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE
SET {", ".join(f"{name} = excluded.{name}" for name in _COLUMNS)} WHERE excluded.source >= source"""


class Spool(History):
    """A later run replaces an earlier one with its id. `overrides` score each run again.

    A database's tracks and maps stay there until they are asked for.
    """

    def __init__(
        self, where: RunFilter = ALL_RUNS, overrides: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(where=where)
        self._overrides = overrides
        self._added = 0
        self._spans: list[Exclusion] = []
        self._databases: dict[int, History] = {}  # by their number among the sources
        self._db = sqlite3.connect("")  # SQLite's own temporary file, which no other process sees
        self._relabelled: Counter[str] = Counter()  # by the label that they had
        self._db.create_function("count_relabelled", 1, lambda old: self._relabelled.update([old]))
        self._db.executescript(_TABLES)

    def close(self) -> None:
        self._db.close()

    def _rows(self, sql: str, *values: object) -> Iterable[Any]:
        try:
            return self._db.execute(sql, values)
        except sqlite3.OperationalError as error:
            raise StoreError(f"cannot use a temporary file (see TMPDIR): {error}") from error

    def add(self, source: History | Iterable[Run]) -> None:
        self._added += 1
        if isinstance(source, History):
            self._databases[self._added] = source
            self._put(source.listed(), self._added)
            self.unreadable |= source.unreadable
            return
        for run in source:
            if has_plots := bool(run.track or run.optimal_path or run.timeline):
                plots = pickle.dumps({name: getattr(run, name) for name in PLOT_FIELDS})
                self._rows("INSERT OR REPLACE INTO plots VALUES (?, ?)", run.id, plots)
                run = replace(run, track=(), optimal_path=(), timeline={})
            self._put([ListedRun(run, has_plots)], self._added)

    def _put(self, runs: Iterable[ListedRun], source: int) -> None:
        for given, has_plots in runs:
            run = score(given, self._overrides) if self._overrides else given
            self._rows(
                _ADD,
                *(run.id, run.robot, run.label, run.job or None, start_s(run)),
                *(source, has_plots, pickle.dumps(run)),
            )

    def _take_latest(self) -> None:
        """A later database's run replaces an earlier source's even where the filter left it out."""
        for number, database in self._databases.items() if self.where != ALL_RUNS else ():
            sql, last = "SELECT n, id FROM runs WHERE source < ? AND n > ? ORDER BY n LIMIT ?", 0
            while page := list(self._rows(sql, number, last, PAGE)):
                self._put(database.find([run_id for _, run_id in page]), number)
                last = page[-1][0]

    def _apply_spans(self) -> None:
        """A database's spans cover its robots' runs, whichever source those come from."""
        for database in self._databases.values():
            if not (spans := database.exclusions()):
                continue
            robots = self.robots()
            own = database.robots() if isinstance(database, KeepsSpans) else robots
            for span in filter(None, (span.kept_to(own, robots) for span in spans)):
                numbers = {known.number for known in self._spans}
                number = max(numbers) + 1 if span.number in numbers else span.number
                if not span.among(self._spans):
                    self._spans.append(replace(span, number=number))
        for span in self._spans:
            sql = "SELECT n FROM runs WHERE started_s BETWEEN ? AND ?"
            for (n,) in list(self._rows(sql, *span.seconds)):
                ((run, _),) = self._listed("WHERE n = ?", n)
                if (covered := with_spans(run, [span])) is not run:
                    self._rows("UPDATE runs SET run = ? WHERE n = ?", pickle.dumps(covered), n)
                    self._rows("INSERT INTO covered VALUES (?)", run.id)

    def exclusions(self) -> list[Exclusion]:
        return list(self._spans)

    def robots(self) -> set[str]:
        known = (part.robots() for part in self._databases.values() if isinstance(part, KeepsSpans))
        return {robot for (robot,) in self._rows("SELECT DISTINCT robot FROM runs")}.union(*known)

    def excluded_by_id(self, ids: Sequence[str]) -> set[str]:
        by_source: dict[History | None, list[str]] = defaultdict(list)
        found: set[str] = set()
        clauses = f"WHERE id IN ({marks(ids)}) AND id NOT IN (SELECT id FROM covered)"
        for run, _ in self._listed(clauses, *ids):
            by_source[self._source_of(run.id)] += [run.id] if run.excluded else []
        for source, part in by_source.items():
            found.update(source.excluded_by_id(part) if isinstance(source, KeepsSpans) else part)
        return found

    def _jobs(self) -> list[JobKey]:
        return list(self._rows("SELECT DISTINCT robot, label, job FROM runs WHERE job IS NOT NULL"))

    def settle_jobs(self) -> None:
        """Call it after the last `add`: a job's runs may lie in several sources."""
        for job in self._jobs() if self.where.by_time or self.where.conditions else ():
            for number, database in self._databases.items():
                self._put(database.legs(job), number)
        self._take_latest()
        self._apply_spans()
        for job in self._jobs():
            for run in settle_job([run for run, _ in self.legs(job)]):
                self._rows("UPDATE runs SET run = ? WHERE id = ?", pickle.dumps(run), run.id)

    def _candidates(self, by_start: bool) -> Iterator[ListedRun]:
        return self._listed(f"ORDER BY {'started_s, ' * by_start} n")

    def outlines(self, names: Collection[str] | None) -> Iterator[Run]:
        yield from super().outlines(names)
        for database in self._databases.values():
            yield from database.outlines(names)

    def find(self, ids: Sequence[str]) -> Iterable[ListedRun]:
        return self._listed(f"WHERE id IN ({marks(ids)})", *ids)

    def legs(self, job: JobKey) -> Iterator[ListedRun]:
        return self._listed("WHERE robot = ? AND label = ? AND job = ? ORDER BY n", *job)

    def _named(self, prefix: str) -> Iterable[ListedRun]:
        return self._listed("WHERE substr(id, 1, ?) = ?", len(prefix), prefix)

    def _listed(self, clauses: str, *values: object) -> Iterator[ListedRun]:
        rows = self._rows(f"SELECT run, has_plots FROM runs {clauses}", *values)
        return (ListedRun(pickle.loads(run), bool(has_plots)) for run, has_plots in rows)

    def _source_of(self, run_id: str) -> History | None:
        ((number,),) = self._rows("SELECT source FROM runs WHERE id = ?", run_id)
        return self._databases.get(number)

    def ends_s(self, ids: Sequence[str]) -> dict[str, float]:
        ends_s: dict[str, float] = {}
        for database in self._databases.values():
            ends_s |= database.ends_s([key for key in ids if self._source_of(key) is database])
        return ends_s

    def drawn(self, runs: Sequence[ListedRun]) -> Iterator[Run]:
        by_source, found = defaultdict(list), {}
        for listed in filter(lambda listed: listed.has_plots, runs):
            by_source[self._source_of(listed.run.id)].append(listed)
        for run, _ in by_source.pop(None, ()):
            ((plots,),) = self._rows("SELECT plots FROM plots WHERE id = ?", run.id)
            found[run.id] = replace(run, **pickle.loads(plots))
        for source, part in by_source.items():
            found |= {run.id: run for run in source.drawn(part)} if source else {}
        return (found.get(run.id, run) for run, _ in runs)

    def uptime(self, since_s: float, until_s: float) -> dict[str, Uptime]:
        return joined_uptime(part.uptime(since_s, until_s) for part in self._databases.values())

    def last_runs(self, robots: Collection[str], before_s: float) -> dict[str, Run]:
        """A database also has the runs that the filter kept out of here."""
        found = [super().last_runs(robots, before_s)]
        found += [part.last_runs(robots, before_s) for part in self._databases.values()]
        runs = sorted((run for part in found for run in part.values()), key=start_s)
        return {run.robot: run for run in runs}

    def working_robots(self, since: datetime, until: datetime) -> set[str]:
        return {r for part in self._databases.values() for r in part.working_robots(since, until)}

    def misdated(self, since_s: float, until_s: float) -> dict[str, int]:
        parts = (part.misdated(since_s, until_s) for part in self._databases.values())
        return {robot: count for part in parts for robot, count in part.items()}

    def kept_from_s(self) -> float | None:
        return max(filter(None, (p.kept_from_s() for p in self._databases.values())), default=None)

    def map_key(self, run: Run) -> Hashable:
        """Without an id, only the run's own source can tell: another may be of another site."""
        if run.map_id or not (source := self._source_of(run.id)):
            return run.map_id
        return (source, key) if (key := source.map_key(run)) else None

    def map_for(self, key: Any) -> "OccupancyMap | None":
        asked = [(source, key) for source in self._databases.values()]
        asked = asked if isinstance(key, str) else [key]
        return next(filter(None, (source.map_for(own) for source, own in asked)), None)

    def notes(self) -> list[str]:
        notes = (note for source in self._databases.values() for note in source.notes())
        replaced = (
            f"{count:,} of the runs labelled {label[:100]!r} gave way to later ones with their ids "
            "and another label; to set two scorings of one bag side by side, compare two files"
            for label, count in self._relabelled.most_common(3)
        )
        return list(dict.fromkeys([*super().notes(), *notes, *replaced]))
