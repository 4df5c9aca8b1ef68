"""Adds, revises and removes runs, and keeps their terms, tallies and jobs in step."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from math import inf
from typing import NamedTuple

from navmetrics_ros.core.exclusions import Exclusion, with_spans
from navmetrics_ros.core.jobs import (
    NEW_JOB,
    JobKey,
    JobTotals,
    as_earlier_leg,
    job_key,
    settle_job,
    start_s,
)
from navmetrics_ros.core.record import to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import score, with_exclusion
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import Shape, terms_of, terms_version
from navmetrics_ros.store import clock
from navmetrics_ros.store.exclusions import read_spans
from navmetrics_ros.store.history import block_of
from navmetrics_ros.store.records import Indexed, marks, parsed, record_and_plots, stored_shape
from navmetrics_ros.store.sqlite.file import SqliteFile
from navmetrics_ros.store.sqlite.history import PLOTS, RECORD, TallyHistory

_SAME_JOB = "robot = ? AND label = ? AND job = ?"
_START = "coalesce(started_s, 0)"
_Place = tuple[float, float]  # a run's place in its job: its start, then its number
_FIRST: _Place = (-1e18, 0)


class Relayed(NamedTuple):
    """What came with a run from another store: its end by our clock, and its revision there.

    An import brings no revision.
    """

    ended_s: float | None = None
    revision: int | None = 0


def stored_tally(file: SqliteFile, robot: str, label: str) -> tuple[int, Tally]:
    """The number of a tally's first run, and its sums. Another release's are worked out anew."""
    mine = "SELECT first_n, version, sums FROM tallies WHERE robot = ? AND label = ?"
    for first_n, version, sums in file.query(mine, robot, label):
        if version == terms_version():
            return first_n, Tally(json.loads(sums))
        return first_n, TallyHistory(file, robot, label, first_n).tally()
    return 0, Tally()


def write_tally(file: SqliteFile, robot: str, label: str, first_n: int, tally: Tally) -> None:
    file.query(
        "INSERT OR REPLACE INTO tallies VALUES (?, ?, ?, ?, ?)",
        *(robot, label, first_n, terms_version(), to_json(tally.sums)),
    )


def enrol(file: SqliteFile, robot: str) -> None:
    file.query("INSERT OR IGNORE INTO robots (robot, first_s) VALUES (?, ?)", robot, time.time())


class RunWriter:
    """Writes runs. For one transaction, which must end with `finish`."""

    def __init__(self, file: SqliteFile) -> None:
        self._file = file
        self._change = int(file.meta("change") or 0)
        self._versions: dict[str, int] = {}
        self._tallies: dict[tuple[str, str], tuple[int, Tally]] = {}
        self._recount: set[tuple[str, str]] = set()
        self._shapes: dict[Shape, int] = {}

    def finish(self) -> None:
        file = self._file
        for (robot, label), (first_n, tally) in self._tallies.items():
            if (robot, label) in self._recount:
                tally = TallyHistory(file, robot, label, first_n).tally()
            write_tally(file, robot, label, first_n, tally)
        for robot, version in self._versions.items():
            file.query("UPDATE robots SET version = ? WHERE robot = ?", version, robot)
        if self._versions:
            file.set_meta("change", str(self._change))

    def save(self, runs: Sequence[Run], relayed: Mapping[str, Relayed]) -> list[Run]:
        """Returns what changed, other runs of their jobs included."""
        spans = self._spans(runs)
        runs = [self._with_spans(run, spans, run.id in relayed) for run in runs]
        jobs: dict[JobKey, list[Run]] = defaultdict(list)
        for run in runs:
            if job := job_key(run):
                jobs[job].append(run)
            stored = "SELECT robot, label, job FROM runs WHERE id = ? AND job IS NOT NULL"
            for before in self._file.query(stored, run.id):
                jobs[before] += [] if before == job else [run]  # it leaves that job
        given = {run.id: run for run in runs}
        settled = {leg.id: leg for job in jobs for leg in self._settle(job, jobs[job])}
        ordered = {key: leg for key, leg in settled.items() if key not in given} | given | settled
        return [run for run in ordered.values() if self._put(run, relayed.get(run.id))]

    def _spans(self, runs: Iterable[Run]) -> list[Exclusion]:
        return read_spans(
            lambda sql, values: self._file.query(sql, *values), "excluded_spans", runs
        )

    def _with_spans(self, run: Run, spans: Sequence[Exclusion], relayed: bool) -> Run:
        """The run as the spans now have it. A reason of its own stays, and outlasts them."""
        file = self._file
        if given := file.value("SELECT reason FROM covered WHERE id = ?", run.id):
            file.query("DELETE FROM covered WHERE id = ?", run.id)
            by_id = file.value("SELECT 1 FROM exclusions WHERE id = ?", run.id)
            if run.excluded == given and not (relayed or by_id):  # it was read from this store
                run = with_exclusion(run, None)
        if (covered := with_spans(run, spans)) is not run:
            file.query("INSERT INTO covered VALUES (?, ?)", run.id, covered.excluded)
        return covered

    def _settle(self, job: JobKey, runs: Sequence[Run], *, whole: bool = False) -> list[Run]:
        """The job's runs that these can change. For a run at the job's end, that is one other."""
        file, place, was_scored = self._file, (1e18, 0.0), False
        for run in runs:
            rows = file.query(f"SELECT {_START}, n, scored FROM runs WHERE id = ?", run.id)
            started_s, n, scored = rows[0] if rows else (1e18, 1e18, False)
            place, was_scored = min(place, (min(started_s, start_s(run)), n)), was_scored or scored
        before = None if whole else self._totals_before(job, place)
        place, before = (place, before) if before else (_FIRST, NEW_JOB)
        later = f"{_SAME_JOB} AND {_START} >= ? AND ({_START}, n) >= (?, ?) ORDER BY n"
        legs = {run.id: run for run in self._read(later, *job, place[0], *place)}
        legs |= {run.id: run for run in runs}
        numbers = {key: file.value("SELECT n FROM runs WHERE id = ?", key) or inf for key in legs}
        in_order = sorted(legs.values(), key=lambda leg: numbers[leg.id])  # where starts are equal
        settled = settle_job((leg for leg in in_order if job_key(leg) == job), before)
        earlier = []
        if any(leg.scored for leg in settled):
            earlier = [as_earlier_leg(score(run)) for run in self._read("id = ?", before.last_id)]
        elif was_scored and before.last_id:  # the fee goes back to an earlier run
            return self._settle(job, runs, whole=True)
        for leg in settled:
            before = before.after(leg)
            file.query("INSERT OR REPLACE INTO legs VALUES (?, ?)", leg.id, to_json(before))
        return earlier + settled

    def _totals_before(self, job: JobKey, place: _Place) -> JobTotals | None:
        text = self._file.value(
            "SELECT (SELECT totals FROM legs WHERE id = runs.id) FROM runs "
            f"WHERE {_SAME_JOB} AND {_START} <= ? AND ({_START}, n) < (?, ?) "
            f"ORDER BY {_START} DESC, n DESC LIMIT 1",
            *(*job, place[0], *place),
        )
        return JobTotals(*json.loads(text)) if text else None

    def _read(self, where: str, *values: object) -> list[Run]:
        """With their plots, as a revised run is published whole."""
        rows = self._file.query(f"SELECT {RECORD}, {PLOTS} FROM runs WHERE {where}", *values)
        return [run for row in rows if isinstance(run := parsed(*row), Run)]

    def _put(self, run: Run, relayed: Relayed | None) -> bool:
        file, (record, plots) = self._file, record_and_plots(run)
        rows = file.query(
            "SELECT n, ended_s, revision, record = ?1 AND (?2 IS NULL OR plots IS ?2) "
            "FROM runs WHERE id = ?3",
            *(record, plots, run.id),
        )
        n, ended_s, revision, same = rows[0] if rows else (None, None, None, False)
        if relayed:
            if not revision and relayed.ended_s is not None:
                ended_s = min(relayed.ended_s, time.time())
            revision = revision if relayed.revision is None else relayed.revision
        if same and rows[0][1:3] == (ended_s, revision):
            return False
        first_n, tally = self._tally(run.robot, run.label)  # it is read before this run is in
        if n is not None:
            self._uncount(n)
        # A run keeps its first place in time, so that a late revision never makes it recent.
        ended_s = clock.ended_s(run, time.time()) if ended_s is None else ended_s
        file.query(
            "INSERT OR REPLACE INTO runs VALUES (?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
            "coalesce(?, (SELECT plots FROM runs WHERE n = ?1)))",
            *(n, run.id, self._touch(run.robot), revision, run.robot, run.label, run.job),
            *(start_s(run) if run.started_at else None, ended_s, run.scored, record, plots),
        )
        n = file.value("SELECT last_insert_rowid()")
        shape, values = self._write_terms(n, run)
        if n >= first_n:
            tally.add(shape.totals(1, values))
        file.query(
            "UPDATE robots SET runs = runs + ?1, first_s = min(first_s, ?2), "
            "arrived_s = CASE WHEN ?3 THEN max(coalesce(arrived_s, ?2), ?2) ELSE arrived_s END "
            "WHERE robot = ?4",
            *(not rows, ended_s, run.arrived, run.robot),
        )
        file.query("DELETE FROM refusals WHERE robot = ? AND id = ?", run.robot, run.id)
        return True

    def write_terms(self, n: int, run: Run) -> None:
        """Catch up on a run that another release saved, which may have known of no spans."""
        if with_spans(run, self._spans([run])) is run:
            self._write_terms(n, run)
        else:
            self.save([run], {})
            self.finish()

    def _write_terms(self, n: int, run: Run) -> tuple[Shape, Sequence[float]]:
        file, (started_s, map_id, shape, values) = self._file, Indexed.of(run)
        columns = [f"v{index}" for index in range(len(values))]
        if shape not in self._shapes:
            self._shapes[shape], text = stored_shape(shape)
            if not file.value(
                "SELECT shape = ? FROM shapes WHERE id = ?", text, self._shapes[shape]
            ):
                file.query("INSERT OR REPLACE INTO shapes VALUES (?, ?)", self._shapes[shape], text)
                present = {row[1] for row in file.query("PRAGMA table_info(terms)")}
                for column in (column for column in columns if column not in present):
                    file.query(f"ALTER TABLE terms ADD COLUMN {column} REAL")
        row = [self._shapes[shape], block_of(run.id), n, run.robot, run.label]
        row += [started_s, map_id, *values]
        names = ", ".join(["shape, block, n, robot, label, started_s, map_id", *columns])
        file.query(f"INSERT OR REPLACE INTO terms ({names}) VALUES ({marks(row)})", *row)
        return shape, values

    def remove(self, n: int) -> None:
        """Delete a run and take it out of its tally. Its id is kept, so it stays deleted."""
        self._uncount(n)
        self._file.query("INSERT OR IGNORE INTO pruned SELECT id FROM runs WHERE n = ?", n)
        self._file.query("DELETE FROM runs WHERE n = ?", n)

    def _uncount(self, n: int) -> None:
        sql = f"SELECT robot, label, {RECORD} FROM runs WHERE n = ?"
        ((robot, label, record),) = self._file.query(sql, n)
        first_n, tally = self._tally(robot, label)
        if not isinstance(run := parsed(record), Run):
            self._recount.add((robot, label))
        elif n >= first_n:
            tally.add(terms_of(run).items(), sign=-1)
        self._touch(robot)

    def _tally(self, robot: str, label: str) -> tuple[int, Tally]:
        if (robot, label) not in self._tallies:
            self._tallies[robot, label] = stored_tally(self._file, robot, label)
        return self._tallies[robot, label]

    def _touch(self, robot: str) -> int:
        """Note that this robot's runs changed. Returns the number of the change."""
        if robot not in self._versions:
            enrol(self._file, robot)
        # By the clock where that is higher, so a store restored from a backup reuses no number.
        self._versions[robot] = self._change = max(self._change + 1, round(time.time() * 1e6))
        return self._change
