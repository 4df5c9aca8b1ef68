"""Takes the robot to each start, and from there to the goal."""

import time
from collections.abc import Callable, Mapping
from typing import Any

from navmetrics_ros.benchmark.options import BenchmarkOptions
from navmetrics_ros.benchmark.progress import BenchmarkError, Progress, Trial, was_cut_short
from navmetrics_ros.benchmark.scenarios import Scenario, ScenarioPose
from navmetrics_ros.benchmark.teleport import Teleport, TeleportError
from navmetrics_ros.core.run import Outcome, Run
from navmetrics_ros.core.warnings import Warn
from navmetrics_ros.ros.benchmark.drivers import Driver, planar
from navmetrics_ros.ros.benchmark.evaluator import EvaluatorLink
from navmetrics_ros.ros.benchmark.relocaliser import Relocaliser
from navmetrics_ros.ros.benchmark.waiting import Waiter

_TRIES_A_START = 2
_LOST_STARTS = 3
_LEAST_FIT = 0.5
_SCANS_S = 2.0  # holds a few scans, also in a slow simulation
_REVISION_S = 6.0  # a little over the reference planner's default timeout


class Runner:
    """Drives the trials. Only the evaluator says where the robot is, and how a trial went."""

    def __init__(
        self,
        waiter: Waiter,
        link: EvaluatorLink,
        driver: Driver,
        progress: Progress,
        options: BenchmarkOptions,
    ) -> None:
        self._waiter, self._link, self._driver = waiter, link, driver
        self._progress, self._options = progress, options
        self._standing_at: ScenarioPose | None = None
        # Only a robot that is teleported, to a known heading, is ever told where it is.
        placed = options.teleport and options.teleport.sets_yaw
        self._relocaliser = Relocaliser(waiter, driver) if placed else None

    def run(self, report: Callable[[Trial, Run | str], None]) -> None:
        """Drive what remains. `report` gets each trial's run, or why its start was not reached."""
        self._prepare()
        self._drive_all(report)
        # The last run's optimal length may still come, as a revision.
        self._waiter.until(lambda: not _lacks_answer(self._link.run), _REVISION_S)

    @property
    def last_run(self) -> Run | None:
        """As the evaluator has it."""
        return self._link.run

    def _drive_all(self, report: Callable[[Trial, Run | str], None]) -> None:
        lost = 0
        for trial in self._progress.remaining:
            if self._progress.result(trial):  # an earlier process's run has come in since
                continue
            if problem := self._reach(trial.scenario):
                report(trial, problem)
                if (lost := lost + 1) >= _LOST_STARTS:
                    raise BenchmarkError(f"{lost} starts in a row were not reached: {problem}")
                continue
            lost = 0
            report(trial, self._try(trial))

    def _prepare(self) -> None:
        """Before anything moves, prove that the evaluator can measure what is asked."""
        if self._progress.begun:
            # A process that was killed left its run open. The next start would fail it.
            self._link.give_up()
        scenario = self._progress.trials[0].scenario
        deadline, pause_s = time.monotonic() + self._waiter.patience_s, 1.0
        while problem := self._cannot_measure(run := self._locate(scenario), scenario):
            if time.monotonic() + pause_s > deadline:
                raise BenchmarkError(problem)
            self._waiter.pause(pause_s)
            pause_s *= 2
        self._progress.require_same(
            {
                "the label": run.label,
                "the robot": run.robot,
                "simulated": run.simulated,
                "the evaluator's settings": dict(sorted(run.settings.items())),
            }
        )
        self._progress.begin()

    def _cannot_measure(self, run: Run, scenario: Scenario) -> str | None:
        if run.end is None:
            return "the evaluator hears no odometry; see `navmetrics doctor`"
        if run.goal_distance_m is None:
            return (
                f"the evaluator has the robot in the frame {run.frame}, which no transform links "
                f"to the scenarios' frame {scenario.frame}; is the robot localised?"
            )
        if self._options.stop_on_collision and run.collisions is None:
            return "--stop-on-collision needs a contact topic, and the evaluator has none"
        return None

    def _context(self, goal: ScenarioPose, scenario: Scenario, /, **more: Any) -> dict[str, Any]:
        return {"goal": goal[:2], "frame": scenario.frame, "label": self._options.label, **more}

    def _unscored(self, scenario: Scenario, purpose: str) -> dict[str, Any]:
        extra = {"purpose": purpose, "stop_on_collision": self._options.stop_on_collision}
        return self._context(scenario.start, scenario, score=False, extra=extra)

    def _locate(self, scenario: Scenario, hold_s: float = 0.0) -> Run:
        """An unscored run with no motion, which tells how far the robot is from the start."""
        self._link.announce(self._unscored(scenario, f"check the start of {scenario.id}"))
        self._link.open_and_close(planar(scenario.start, scenario.frame), hold_s)
        if not self._waiter.until(lambda: self._link.run) or self._link.run is None:
            raise BenchmarkError("the evaluator does not answer; see `navmetrics doctor`")
        return self._link.run

    def _reach(self, scenario: Scenario) -> str | None:
        """Bring the robot to the start. Returns why it is not there, if it is not."""
        teleport, problem = self._options.teleport, None
        if self._standing_at == scenario.start and not teleport:
            return None
        self._standing_at = None
        for _ in range(_TRIES_A_START):
            if teleport:
                try:
                    run = self._jump(teleport, scenario)
                except TeleportError as error:
                    problem = str(error)
                    continue
            else:
                context = self._unscored(scenario, f"travel to the start of {scenario.id}")
                context["timeout_s"] = self._options.travel_timeout_s
                run = self._drive(scenario.start, scenario, context)
            if self._is_there(run):
                return None
            how = "the teleport" if teleport else f"the trip there ({run.outcome})"
            away = (
                "an unknown way" if run.goal_distance_m is None else f"{run.goal_distance_m:.2f} m"
            )
            problem = f"after {how} the evaluator has the robot {away} from the start"
        return problem

    def _is_there(self, run: Run) -> bool:
        away_m, tolerance_m = run.goal_distance_m, self._options.start_tolerance_m
        return run.ending is Outcome.ARRIVED and away_m is not None and away_m <= tolerance_m

    def _jump(self, teleport: Teleport, scenario: Scenario) -> Run:
        self._driver.halt()
        self._waiter.pause(0.0)  # Ctrl-C counts before the robot is moved, not after
        teleport.to(scenario.start, self._waiter.patience_s)
        self._driver.hold(scenario.start, scenario.frame)
        self._waiter.pause(self._options.settle_s)
        told = self._relocaliser and self._relocaliser.to(scenario.start, scenario.frame)
        if not told or _is_ground_truth(self._link.run):
            return self._locate(scenario)
        # The evaluator goes by the localiser, which believes what it is told. The lidar does not.
        run = self._locate(scenario, _SCANS_S)
        if self._is_there(run) and run.scan_fit is not None and run.scan_fit < _LEAST_FIT:
            raise TeleportError(
                f"only {100 * run.scan_fit:.0f} % of the scan fits the map at the start; "
                "did the teleport move the robot?"
            )
        return run

    def _try(self, trial: Trial) -> Run:
        scenario = trial.scenario
        extra = self._progress.tags(trial) | {"stop_on_collision": self._options.stop_on_collision}
        context = self._context(scenario.goal, scenario, scenario=scenario.id, extra=extra)
        run = self._drive(scenario.goal, scenario, {**context, **scenario.rules})
        self._standing_at = scenario.goal if self._is_there(run) else None
        return run

    def _drive(self, goal: ScenarioPose, scenario: Scenario, context: Mapping[str, Any]) -> Run:
        """One run. However this returns or raises, the goal has ended or been taken back."""
        link, stop_on_collision = self._link, self._options.stop_on_collision
        self._driver.connect()
        link.announce(context)
        self._waiter.pause(0.0)
        try:
            self._driver.send(goal, scenario.frame)
            link.expect_news()
            # A run that is published while its goal goes on has timed out.
            self._waiter.forever(
                lambda: link.run or link.silent or (stop_on_collision and link.collided)
            )
        finally:
            self._driver.halt()
            self._waiter.until(lambda: _has_ended(link.run) or link.silent, shield=True)
        if link.run is None:
            raise BenchmarkError(
                "the evaluator reports no run, so the goal was cancelled; "
                "has it stopped, or is run.follow_nav2 off?"
            )
        if was_cut_short(link.run):  # perhaps to stop the robot, so no other goal may follow
            raise BenchmarkError(f"a run was {link.run.outcome} from outside the benchmark")
        return link.run


def _is_ground_truth(run: Run | None) -> bool:
    return run is not None and (run.pose_source or "").endswith("ground_truth")


def _has_ended(run: Run | None) -> bool:
    return run is not None and (run.ending is not Outcome.INTERRUPTED or was_cut_short(run))


def _lacks_answer(run: Run | None) -> bool:
    return run is not None and Warn.LENGTH_PENDING.is_on(run)
