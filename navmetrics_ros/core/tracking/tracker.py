"""The runs under way, and the finished ones that may still be revised."""

import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any

from navmetrics_ros.core.goals.source import Began, GoalSource, Target
from navmetrics_ros.core.meters.meter import Meter
from navmetrics_ros.core.meters.motion import Moment, Motion
from navmetrics_ros.core.pose.locator import Locator
from navmetrics_ros.core.pose.sources import Origin
from navmetrics_ros.core.robot.setup import RobotSetup
from navmetrics_ros.core.run import Kind, Outcome, Point, Run, Source
from navmetrics_ros.core.tracking import resends
from navmetrics_ros.core.tracking.course import Course
from navmetrics_ros.core.tracking.lengths import Lengths
from navmetrics_ros.core.tracking.measure import measure
from navmetrics_ros.core.tracking.open_run import SET_OFF_M, OpenRun
from navmetrics_ros.core.tracking.plans import HANDOVER_S, PlanLog
from navmetrics_ros.core.tracking.queries import Answer, Query, ResultQuery
from navmetrics_ros.core.warnings import RunWarning, Warn

MAX_OPEN = 32
_LEFT_EVERY_S = 1.0
_NEW_MAP_S = 3.0
_NEW_SETUP_S = 5.0  # a change that was made just before a goal takes a while to be heard


class RunTracker:
    """Keeps the open runs, asks the feed about them, and gives their records.

    `sources` are those that the feed can be asked; with NAV2 it can fetch results too.
    """

    def __init__(
        self,
        setup: RobotSetup,
        origin: Origin,
        motion: Motion,
        meters: Sequence[Meter],
        locator: Locator,
        sources: Collection[Source],
    ) -> None:
        self.open: list[OpenRun] = []
        self.ended: list[OpenRun] = []
        self.maps: dict[str, Any] = {}  # those that the last poll's records name, by id
        self.previous: OpenRun | None = None  # the last to end
        self.wall_s = 0.0
        self.new_map_node_s = float("-inf")
        self.follow_at_m = 0.0  # the odometer's reading at which the runs' courses are next due
        self.watchers: list[Callable[[], None]] = []  # whatever ends runs as time passes
        self.setup, self._origin, self._locator = setup, origin, locator
        self._motion, self._meters = motion, meters
        self._asks_results = Source.NAV2 in sources
        self._sources = tuple(Source(s) for s in setup.settings.reference.sources if s in sources)
        self._tokens = itertools.count()
        self._outbox: list[Query] = []

    def begin(
        self, run_id: str, source: GoalSource, goal: Began, stale_end: Point | None = None
    ) -> OpenRun:
        if len(self.open) >= MAX_OPEN:
            self.end(self.open[0], Outcome.INTERRUPTED, Warn.TOO_MANY_GOALS(MAX_OPEN))
        run = OpenRun(
            id=run_id,
            kind=goal.kind,
            opened_node_s=self._motion.node_s,
            opened_wall_s=self.wall_s,
            begin=self._motion.mark(),
            course=Course(self._locator),
            plans=PlanLog(stale_end),
            lengths=Lengths(self._sources, self._tokens, self.setup.paths),
            setup=self.setup,
            source=source,
            goal_id=goal.id,
            sent_node_s=self._motion.node_s,
            sent_goal=goal.target,
            late=goal.late,
            maybe_late=goal.unsure,
            nav_status=goal.status,
            edge_missed_s=self._motion.overdue_s,
        )
        if self._motion.node_s - self.new_map_node_s < _NEW_MAP_S:
            run.lengths.use_new_map()
        run.spans = {meter: meter.open(run) for meter in self._meters}
        earlier = [t for t in (self.previous, *self.open) if t and t.kind is goal.kind]
        run.follows = earlier[-1] if earlier else None
        self.open.append(run)
        self.follow_at_m = 0.0
        return run

    def use_setup(self, setup: RobotSetup) -> None:
        """A run keeps the robot that it set off with, unless that was only a guess."""
        self.setup = setup
        for run in self.open:
            young = self._motion.node_s - run.opened_node_s < _NEW_SETUP_S
            if young or run.kind is Kind.STRETCH or setup.knows_more_than(run.setup):
                run.setup = setup
                run.lengths.use_rules(setup.paths)

    def end(
        self,
        run: OpenRun,
        ending: Outcome,
        warning: RunWarning | None = None,
        *,
        at_rest: bool = False,
    ) -> OpenRun:
        """Returns the run, or the one that it continued. `at_rest`: it ended with the motion."""
        end = self._motion.mark()
        if at_rest and run.rest and run.rest.course:
            end, run.course = run.rest.moment, run.rest.course
        self._settle_goal(run, ending, end)
        run.ending = ending
        if first := self._fold(run, decide=True):
            return self.end(first, ending, warning, at_rest=at_rest)
        if at_rest and run.rest:
            end, run.spans, _ = run.rest
        else:
            for span in run.spans.values():
                span.close(end)
        run.end, run.ended_node_s = end, self._motion.node_s
        run.edge_missed_s = run.edge_missed_s or self._motion.overdue_s
        run.warnings += filter(None, [warning, self._confirm_arrival(run, end)])
        run.map, run.unpublished = self._locator.map_in(run.course.frame), True
        if run.knows_route:
            routes = run.course.routes_left(arrived=ending is Outcome.ARRIVED)
            run.lengths.ask_left(routes, end.path_m, final=True)
        if self._asks_results and run.has_result:
            run.result_token = next(self._tokens)
            self._outbox.append(ResultQuery(run.result_token, run.kind, run.goal_id))
        self.open.remove(run)
        self.ended.append(run)
        self.previous = run
        return run

    def _settle_goal(self, run: OpenRun, ending: Outcome, end: Moment) -> None:
        course, radius_m = run.course, run.setup.settings.run.success_radius_m
        run.follow(end.path_m)
        if ending is Outcome.ARRIVED and run.kind is Kind.DOCK and course.position:
            run.sent_goal = Target((course.position,), "")  # only the docking server knew the place
        if ending is Outcome.ARRIVED:
            run.plans.conclude(course.position if course.on_map else None, radius_m)
        if not course.on_map and run.plans.first and run.plans.first.frame != course.frame:
            course.adopt(run.plans.first)
            run.warnings.append(Warn.START_FROM_PLAN())
        run.update_goal(again=True)

    def _confirm_arrival(self, run: OpenRun, end: Moment) -> RunWarning | None:
        """Change the ending of an arrival that nothing bears out, or that was counted before."""
        distance_m = run.course.goal_distance_m
        at_goal = distance_m is not None and distance_m <= run.setup.settings.run.success_radius_m
        run.seen_to_the_end = at_goal or self._motion.parked
        lost = not (end.odometry_fresh or run.seen_to_the_end) or (run.jumped and not at_goal)
        if run.ending is not Outcome.ARRIVED:
            return None
        if (lost or end.frozen) and distance_m is not None and not run.source.checks_arrival:
            run.ending = Outcome.INTERRUPTED
            return Warn.ARRIVAL_UNCONFIRMED()
        if self.previous and resends.repeats(run, end, self.previous, run.setup.settings.run):
            run.ending = Outcome.NO_GOAL
            return Warn.GOAL_REPEATED()
        return None

    def discard(self, run: OpenRun) -> None:
        """Forget an open run that turned out to be part of another."""
        held = resends.earlier_runs(run)
        self.open = [other for other in self.open if other is not run]
        self.ended = [r for r in self.ended if not (r in held and r.ending is Outcome.PREEMPTED)]

    def reopen(self, run: OpenRun) -> None:
        """Take back the end of a run whose navigator was thought dead."""
        if run.end and self._motion.odometer.length_m() - run.end.path_m > SET_OFF_M:
            run.edge_missed_s = self._motion.now_s - run.end.time_s  # its meters were not watching
        run.carry_on_as(run)
        self.ended = [other for other in self.ended if other is not run]
        self.open.append(run)

    def with_goals(self) -> list[OpenRun]:
        return [run for run in self.open if run.kind is not Kind.STRETCH]

    def end_all(self, ending: Outcome, warning: RunWarning) -> int:
        """End every run that has a goal, and return how many there were."""
        count = 0
        while runs := self.with_goals():
            self.end(runs[0], ending, warning)
            count += 1
        return count

    def _fold(self, run: OpenRun, *, decide: bool) -> OpenRun | None:
        """If `run` is an earlier run's goal sent again, reopen that one in its place."""
        same = run.follows and resends.continues(run, run.setup.settings.run, decide=decide)
        if not same:
            if same is False or (decide and run.follows and run.follows.end is None):
                for other in (*resends.earlier_runs(run), run):
                    other.follows = None
            return None
        first, *later = folded = [*resends.earlier_runs(run), run]
        for resent in later:
            first.carry_on_as(resent)
        self.open[self.open.index(run)] = first
        self.ended = [other for other in self.ended if other not in folded]
        for other in self.open:
            other.follows = first if other.follows is run else other.follows
        return first

    def answer(self, answer: Answer) -> None:
        for run in (*self.open, *self.ended):
            if run.result_token == answer.token:
                run.result_token, run.error_code = None, answer.error_code
                if answer.error_code and run.ending is Outcome.PREEMPTED:
                    run.ending = Outcome.ABORTED  # it failed just as the next goal came
                run.unpublished |= answer.error_code is not None
            elif run.lengths.take(answer):
                run.unpublished |= run.end is not None

    def queries(self) -> list[Query]:
        queries, self._outbox = self._outbox, []
        for run in (*self.open, *self.ended):
            run.lengths.retry(self._motion.node_s)
            queries += run.lengths.queries()
        return queries

    def ask_left(self) -> None:
        """Ask how far each open run still has to go, now and then."""
        node_s = self._motion.node_s
        for run in self.open:
            if run.knows_route and node_s - run.asked_left_node_s >= _LEFT_EVERY_S:
                run.asked_left_node_s = node_s
                run.lengths.ask_left(run.course.routes_left(), self._motion.odometer.length_m())

    @property
    def holding_back(self) -> bool:
        """Whether a finished run is waiting a poll or two for a quick answer."""
        return any(run.unpublished and run.patience for run in self.ended)

    def unsaved(self) -> list[OpenRun]:
        """The runs under way, with those held back because a re-sent goal may continue them."""
        firsts = [(resends.earlier_runs(run) or [run])[0] for run in self.open]
        return [first if first.end else run for first, run in zip(firsts, self.open, strict=True)]

    def snapshot(self, run: OpenRun, *, plots: bool = True) -> Run:
        """The run as it stands. One that is still under way reads as interrupted."""
        if run.end is None:
            run.map = self._locator.map_in(run.course.frame)
        end = run.end or self._motion.now()
        return measure(run, end, self._origin, plots=plots)

    def poll(self, *, flush: bool = False) -> list[Run]:
        """The records that are new or revised since the last poll."""
        motion, now_s = self._motion, self._motion.now_s
        for watch in self.watchers:
            watch()
        for run in list(self.open):
            self._fold(run, decide=motion.node_s - run.opened_node_s > 2 * HANDOVER_S)
        held = {earlier for run in self.open for earlier in resends.earlier_runs(run)}
        due, kept = [], []
        for run in self.ended:
            undecided = run in held
            settling = any(span.is_settling() for span in run.spans.values())
            run.unpublished |= run.settling and not settling
            run.settling = settling
            if run.unpublished and not flush and (undecided or (run.waiting and run.patience)):
                run.patience = max(0, run.patience - 1)
            elif run.unpublished:
                run.unpublished = False
                due.append(run)
            if run.unpublished or run.waiting or settling:
                kept.append(run)
        self.ended = kept
        for run in self.unsaved():
            timeout_s = run.context.settings.get("run.timeout_s", run.setup.settings.run.timeout_s)
            elapsed_s = (run.end.time_s if run.end else now_s) - run.begin.time_s
            overdue = elapsed_s > timeout_s and run.kind is not Kind.STRETCH
            if overdue and not run.overdue:
                run.overdue = True
                due.append(run)
        records = [self.snapshot(run) for run in due]
        self.maps = {grid.id: grid for run in due if run.map and (grid := run.map.grid())}
        return records
