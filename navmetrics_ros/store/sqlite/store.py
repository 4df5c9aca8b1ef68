"""The SQLite store: one file that holds runs, their tallies and maps, and the runs under way."""

import json
import os
import time
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from navmetrics_ros.core.record import run_to_json, to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.core.spans import Span
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.uptime import GRACE_S
from navmetrics_ros.errors import RecordError, StoreError
from navmetrics_ros.store import clock
from navmetrics_ros.store.history import ALL_RUNS, RunFilter, pages
from navmetrics_ros.store.maps import packed_map
from navmetrics_ros.store.records import marks, own_run, parsed, shapes_in_force
from navmetrics_ros.store.sqlite import stretches
from navmetrics_ros.store.sqlite.file import SqliteFile
from navmetrics_ros.store.sqlite.history import PLOTS, RECORD, SqliteHistory
from navmetrics_ros.store.sqlite.writer import Relayed, RunWriter, enrol, stored_tally, write_tally
from navmetrics_ros.store.uptime import Beats

if TYPE_CHECKING:
    from navmetrics_ros.reference.grid import OccupancyMap

ALIVE = "alive:"  # with a robot's name, the meta key of its evaluator's last sign of life


class Store(SqliteFile):
    """The runs of a store's file."""

    def upgrade(self) -> None:
        for _ in self.upgrade_in_steps():
            pass

    def upgrade_in_steps(self) -> Iterator[None]:
        """Also work out the terms that are missing or another release's, a page at a time.

        Until that is done, or if it is cut short, readers take those runs from their records.
        """
        super().upgrade()
        for page in pages(array("q", self.outdated())):
            yield
            if not (found := self._parsed(page)):
                continue
            with self.transaction():
                writer = RunWriter(self)
                for n, (change, run) in found.items():
                    if self.value("SELECT change FROM runs WHERE n = ?", n) == change:
                        writer.write_terms(n, run)

    def _parsed(self, numbers: Sequence[int]) -> dict[int, tuple[int, Run]]:
        sql = f"SELECT n, change, id, robot, {RECORD} FROM runs WHERE n IN ({marks(numbers)})"
        rows = ((n, change, own_run(*row)) for n, change, *row in self.query(sql, *numbers))
        return {n: (change, run) for n, change, run in rows if isinstance(run, Run)}

    def outdated(self) -> Iterable[int]:
        """The numbers of the runs whose terms are not in force. Unreadable runs are among them."""
        rows = self.query("SELECT id, shape FROM shapes")
        shapes = ", ".join(map(str, {0, *dict(rows)} - shapes_in_force(rows).keys()))
        return (
            n for (n,) in self.rows(f"SELECT n FROM terms WHERE shape IN ({shapes}) ORDER BY +n")
        )

    def history(self, where: RunFilter = ALL_RUNS) -> SqliteHistory:
        return SqliteHistory(self, where)

    def get(self, run_id: str) -> Run | None:
        for row in self.query(f"SELECT {RECORD}, {PLOTS} FROM runs WHERE id = ?", run_id):
            if isinstance(run := parsed(*row), RecordError):
                raise StoreError(f"{self.path}: the run {run_id!r} cannot be read: {run}")
            return run
        return None

    def has_runs(self) -> bool:
        return bool(self.value("SELECT 1 FROM runs LIMIT 1"))

    def was_pruned(self, run_id: str) -> bool:
        return bool(self.value("SELECT 1 FROM pruned WHERE id = ?", run_id))

    def has_had(self, run_id: str) -> bool:
        stored = self.value("SELECT 1 FROM runs WHERE id = ?", run_id)
        return bool(stored) or self.was_pruned(run_id)

    def as_kept(self, run: Run) -> Run | None:
        """A run that was pruned stays pruned, and one that was excluded stays excluded."""
        if reason := self.value("SELECT reason FROM exclusions WHERE id = ?", run.id):
            run = with_exclusion(run, reason)
        return None if self.was_pruned(run.id) else run

    def save(
        self,
        runs: Iterable[Run],
        maps: Iterable["OccupancyMap"] = (),
        *,
        relayed: Mapping[str, Relayed] | None = None,
    ) -> list[Run]:
        """Add or revise runs, all or none. Returns what changed, other runs of a job included.

        Of `maps`, those that the runs name are kept.
        """
        with self.transaction():
            self.follow_clock()
            wanted = {}
            for run in runs:
                self.query("DELETE FROM open_runs WHERE id = ?", run.id)
                if kept := self.as_kept(run):
                    wanted[run.id] = kept
            writer = RunWriter(self)
            changed = writer.save(list(wanted.values()), relayed or {})
            writer.finish()
            named = {run.map_id for run in wanted.values()}
            for grid in (grid for grid in maps if grid.id in named):
                self.save_map(grid)
        return changed

    def save_map(self, grid: "OccupancyMap") -> None:
        if not self.value("SELECT 1 FROM maps_by_id WHERE id = ?", grid.id):
            self.query("INSERT OR IGNORE INTO maps_by_id VALUES (?, ?)", grid.id, packed_map(grid))

    def heartbeat(self, robot: str, alive_s: float) -> None:
        self.add_beats(robot, Beats.at(alive_s))

    def add_beats(self, robot: str, beats: Beats, *, begin: bool = True) -> None:
        """Without `begin`, they add to the robot's uptime only where they follow a stretch."""
        with self.transaction():
            self.set_meta(ALIVE + robot, str(beats.by_clock_now().alive_s))
            self.follow_clock()
            enrol(self, robot)
            stretches.add_beats(self, robot, beats, begin=begin)

    def add_uptime(self, robot: str, spans: Sequence[Span]) -> None:
        """Add times at which a robot was up, with their grace. Adding twice changes nothing."""
        with self.transaction():
            enrol(self, robot)
            stretches.add_spans(self, robot, spans)
            if spans:  # with no sign of life, `sync` would report the robot as alive now
                alive_s = min(time.time(), max(end_s for _, end_s in spans) - GRACE_S)
                known_s = float(self.meta(ALIVE + robot) or 0)
                self.set_meta(ALIVE + robot, str(max(alive_s, known_s)))

    def follow_clock(self) -> None:
        """When the clock was set, as NTP does late on a robot, move what this boot stored."""
        boot, booted_s = clock.boot()
        with self.transaction():
            stretches.follow_clock(self, boot, booted_s)
            known_boot, known_s, after_n = json.loads(self.meta("boot") or "[null, 0, 0]")
            if boot != known_boot:
                after_n = self._last_n()
            elif abs(step_s := booted_s - known_s) < clock.SLACK_S:
                return
            else:
                self.query("UPDATE runs SET ended_s = ended_s + ? WHERE n > ?", step_s, after_n)
                for column in ("first_s", "arrived_s"):
                    self.query(
                        f"UPDATE robots SET {column} = {column} + ? WHERE {column} BETWEEN ? AND ?",
                        *(step_s, known_s, time.time() - step_s),
                    )
                self.query("UPDATE robots SET version = version + 1")
            self.set_meta("boot", to_json([boot, booted_s, after_n]))

    def _last_n(self) -> int:
        return int(self.value("SELECT max(n) FROM runs") or 0)

    def tally(self, robot: str, label: str) -> Tally:
        """The sums over this robot's and label's runs since the last reset."""
        with self.transaction(write=False):
            return stored_tally(self, robot, label)[1]

    def recent(self, robot: str, label: str, count: int, *, scored: bool = True) -> list[Run]:
        """The tally's last scored runs, or unscored ones, newest first, without their tracks."""
        mine = "robot = ?1 AND label = ?2"
        return self._readable(
            f"SELECT {RECORD} FROM runs WHERE {mine} AND scored = ?4 "
            f"AND n >= (SELECT first_n FROM tallies WHERE {mine}) ORDER BY n DESC LIMIT ?3",
            *(robot, label, count, scored),
        )

    def _readable(self, sql: str, *values: object) -> list[Run]:
        return [run for row in self.query(sql, *values) if isinstance(run := parsed(*row), Run)]

    def reset_tally(self, robot: str, label: str) -> None:
        """Start a new tally. No run is deleted."""
        with self.transaction():
            write_tally(self, robot, label, self._last_n() + 1, Tally())

    def last_started_s(self, robot: str) -> float:
        return float(self.value("SELECT max(started_s) FROM runs WHERE robot = ?", robot) or 0.0)

    def last_ids(self, robot: str) -> list[str]:
        sql = "SELECT id FROM runs WHERE robot = ? ORDER BY change DESC LIMIT 200"
        return [run_id for (run_id,) in self.query(sql, robot)]

    def checkpoint(self, robot: str, runs: Sequence[Run]) -> None:
        """Keep the runs under way, in place of those that this process kept before."""
        pid = os.getpid()
        with self.transaction():
            self.query("DELETE FROM open_runs WHERE robot = ? AND pid = ?", robot, pid)
            for run in runs:
                self.query(
                    "INSERT OR REPLACE INTO open_runs VALUES (?, ?, ?, ?, ?)",
                    *(run.id, robot, pid, time.time(), run_to_json(run)),
                )

    def left_open(self, robot: str) -> list[Run]:
        return self._readable(f"SELECT {RECORD} FROM open_runs WHERE robot = ?", robot)

    def recover(self, robot: str) -> list[Run]:
        """Save the runs that this robot's node left open. Call it once, on starting."""
        runs = self.left_open(robot)
        return self.save(runs) if runs else []
