"""Which trials are done. The runs themselves are the record, so there is no second one to drift."""

import itertools
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from navmetrics_ros.benchmark.scenarios import Scenario
from navmetrics_ros.core.record import to_json
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.store.sqlite import Store

# Endings that say nothing about the robot: someone else stepped in.
_CUT_SHORT = (Outcome.CANCELED, Outcome.PREEMPTED, Outcome.INTERRUPTED)
_OURS = "benchmark: "


class BenchmarkError(NavmetricsError):
    """A benchmark that cannot start or go on."""


@dataclass(frozen=True)
class Trial:
    """One scenario, driven once. Repeats count from 1."""

    scenario: Scenario
    repeat: int

    def __str__(self) -> str:
        return self.scenario.id + (f" (repeat {self.repeat})" if self.repeat > 1 else "")

    @property
    def key(self) -> str:
        """Changes when the scenario is edited, so that the old run no longer stands for it."""
        scenario = self.scenario
        rules = sorted(scenario.rules.items())
        return to_json(
            [scenario.id, self.repeat, scenario.frame, scenario.start, scenario.goal, rules]
        )


def trials_of(scenarios: Sequence[Scenario], repeats: int) -> list[Trial]:
    """Whole passes, which keeps a chain whole and spreads drift over all scenarios."""
    return [Trial(scenario, repeat + 1) for repeat in range(repeats) for scenario in scenarios]


def was_cut_short(run: Run) -> bool:
    """Whether someone other than the benchmark ended the run before it had a verdict."""
    ended_for_a_hit = run.collisions and run.extra.get("stop_on_collision")
    return run.outcome in _CUT_SHORT and not (run.outcome is Outcome.CANCELED and ended_for_a_hit)


class Progress:
    """A store of one benchmark's runs, in which at most one run for each trial is scored.

    `conditions` are those that all its runs must share. `outdated` holds the runs of scenarios
    that have been edited since.
    """

    def __init__(
        self, path: Path, trials: Sequence[Trial], conditions: Mapping[str, object]
    ) -> None:
        self.path, self.trials = path, trials
        self.outdated: set[str] = set()
        self._new = not path.exists()
        self._store = Store(path, create=True)
        self._results: dict[str, Run] = {}
        self._keys = {(trial.scenario.id, trial.repeat): trial.key for trial in trials}
        try:
            self.id = self._claim()
            self.require_same(conditions)
            for run in list(self._store.history().runs(plots=True)):
                self.add(run)
        except NavmetricsError:
            self.close()
            raise

    def _claim(self) -> str:
        if not self._store.meta("benchmark"):
            if self._store.has_runs():
                raise BenchmarkError(f"{self.path} holds other runs; choose another --store")
            self._store.set_meta("benchmark", uuid.uuid4().hex)
        return self._store.meta("benchmark") or ""

    def close(self) -> None:
        unused = self._new and not self.begun and not self._store.has_runs()
        self._store.close()
        if unused:
            self.path.unlink()

    @property
    def begun(self) -> bool:
        """Whether this process or an earlier one has got as far as moving the robot."""
        return bool(self._store.meta("benchmark.begun"))

    def begin(self) -> None:
        self._store.set_meta("benchmark.begun", "true")

    def add(self, run: Run) -> None:
        """Take a new or revised run. Those of other senders, and trips to a start, are ignored."""
        key, repeat = run.extra.get("trial"), run.extra.get("repeat")
        if run.extra.get("benchmark") != self.id or (type(key), type(repeat)) != (str, int):
            return
        reason = None
        if was_cut_short(run):
            reason = f"{_OURS}it was cut short"
        elif self._keys.get((run.scenario or "", run.extra["repeat"]), key) != key:
            reason = f"{_OURS}its scenario was edited"
            self.outdated.add(run.id)
        elif self._results.get(str(key), run).id != run.id:
            reason = f"{_OURS}its trial already has a run"
        if run.excluded is None or run.excluded.startswith(_OURS):
            run = with_exclusion(run, reason)
        self._store.save([run])
        if not run.excluded:
            self._results[str(key)] = run
        elif self._results.get(str(key), run).id == run.id:
            self._results.pop(str(key), None)

    def tags(self, trial: Trial) -> dict[str, Any]:
        """What a run's `extra` must hold to count for this trial."""
        return {"benchmark": self.id, "trial": trial.key, "repeat": trial.repeat}

    def result(self, trial: Trial) -> Run | None:
        return self._results.get(trial.key)

    @property
    def results(self) -> list[Run]:
        return [run for trial in self.trials if (run := self.result(trial))]

    @property
    def remaining(self) -> list[Trial]:
        return [trial for trial in self.trials if not self.result(trial)]

    def require_same(self, conditions: Mapping[str, object]) -> None:
        """Refuse to add runs to ones that were made under other conditions."""
        for name, value in conditions.items():
            now, before = to_json(value), self._store.meta(f"benchmark.{name}")
            if before not in (None, now) and self._store.has_runs():
                raise BenchmarkError(
                    f"{self.path} was begun with {name} {before}, not {now}; "
                    "choose another --store, or --restart"
                )
            self._store.set_meta(f"benchmark.{name}", now)


def set_aside(path: Path) -> Path:
    """Rename an earlier benchmark's store, so that starting again loses nothing."""
    with Store(path) as store:
        if not store.meta("benchmark"):
            raise BenchmarkError(f"{path} is not a benchmark's store; choose another --store")
    names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
    return path.rename(next(name for name in names if not name.exists()))
