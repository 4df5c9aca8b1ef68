"""The runs under way, and the finished ones that may still be revised."""

import itertools
import math
from collections.abc import Collection, Sequence
from typing import Any

from navmetrics_ros.core.frames import Locator
from navmetrics_ros.core.goals.source import Began, GoalSource
from navmetrics_ros.core.meters.meter import Meter
from navmetrics_ros.core.meters.motion import Motion
from navmetrics_ros.core.run import Kind, Outcome, Point, Run, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.tracking.course import Course
from navmetrics_ros.core.tracking.lengths import Lengths
from navmetrics_ros.core.tracking.measure import Origin, measure
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.tracking.plans import HANDOVER_S, PlanLog
from navmetrics_ros.core.tracking.queries import Answer, Query, ResultQuery
from navmetrics_ros.core.warnings import RunWarning, Warn

MAX_OPEN = 32
_LEFT_EVERY_S = 1.0
_RESEND_S = 30.0
_GIVEN_UP = (Outcome.PREEMPTED, Outcome.ABORTED, Outcome.CANCELED)


class RunTracker:
    """Keeps the open runs, asks the feed about them, and gives their records.

    `sources` are those that the feed can be asked; with NAV2 it can fetch results too.
    """

    def __init__(
        self,
        settings: Settings,
        origin: Origin,
        motion: Motion,
        meters: Sequence[Meter],
        locator: Locator,
        sources: Collection[Source],
    ) -> None:
        self.open: list[OpenRun] = []
        self.ended: list[OpenRun] = []
        self.maps: dict[str, Any] = {}  # those that the last poll's records name, by id
        self.wall_s = 0.0
        self._settings, self._origin, self._locator = settings, origin, locator
        self._motion, self._meters = motion, meters
        self._asks_results = Source.NAV2 in sources
        self._sources = tuple(Source(s) for s in settings.reference.sources if s in sources)
        self._tokens = itertools.count()
        self._outbox: list[Query] = []
        self._previous: OpenRun | None = None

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
            lengths=Lengths(self._sources, self._tokens),
            source=source,
            goal_id=goal.id,
            sent_goal=goal.target,
            late=goal.late,
            maybe_late=goal.unsure,
            nav_status=goal.status,
        )
        run.spans = {meter: meter.open(run) for meter in self._meters}
        if self._settings.run.resend_continues:
            earlier = [t for t in (self._previous, *self.open) if t and t.kind is goal.kind]
            run.follows = earlier[-1] if earlier else None
        self.open.append(run)
        return run

    def end(self, run: OpenRun, ending: Outcome, warning: RunWarning | None = None) -> None:
        course, radius_m = run.course, self._settings.run.success_radius_m
        end = self._motion.mark()
        course.follow()
        if ending is Outcome.ARRIVED:
            run.plans.conclude(course.position if course.on_map else None, radius_m)
        if not course.on_map and run.plans.first and run.plans.first.frame != course.frame:
            course.adopt(run.plans.first)
            run.warnings.append(Warn.START_FROM_PLAN())
        run.update_goal(again=True)
        if self._continues(run, decide=True) and run.follows:
            self.end(run.follows, ending, warning)
            return
        distance_m = course.goal_distance_m
        at_goal = distance_m is not None and distance_m <= radius_m
        run.seen_to_the_end = at_goal or self._motion.parked
        lost = not (end.odometry_fresh or run.seen_to_the_end) or (run.jumped and not at_goal)
        unconfirmed = lost and distance_m is not None and not run.source.checks_arrival
        if ending is Outcome.ARRIVED and unconfirmed:
            ending, warning = Outcome.INTERRUPTED, Warn.ARRIVAL_UNCONFIRMED()
        for span in run.spans.values():
            span.close(end)
        run.map = self._locator.map_in(course.frame)
        run.end, run.ending, run.ended_node_s = end, ending, self._motion.node_s
        run.warnings += [warning] if warning else []
        run.unpublished, run.follows = True, None
        if run.knows_route:
            routes = course.routes_left(arrived=ending is Outcome.ARRIVED)
            run.lengths.ask_left(routes, end.path_m, final=True)
        if self._asks_results and run.has_result:
            run.result_token = next(self._tokens)
            self._outbox.append(ResultQuery(run.result_token, run.kind, run.goal_id))
        self.open.remove(run)
        self.ended.append(run)
        self._previous = run

    def with_goals(self) -> list[OpenRun]:
        return [run for run in self.open if run.kind is not Kind.STRETCH]

    def end_all(self, ending: Outcome, warning: RunWarning) -> int:
        """End every run that has a goal, and return how many there were."""
        count = 0
        while runs := self.with_goals():
            self.end(runs[0], ending, warning)
            count += 1
        return count

    def _continues(self, run: OpenRun, *, decide: bool) -> bool:
        """Fold `run` into the run before it, if it is that goal sent again. `decide`: now."""
        before = run.follows
        if before is None or before.end is None:
            return False
        goal, earlier_goal = run.course.goal, before.course.goal
        if goal is None and not decide:
            return False
        if goal and earlier_goal:
            same = math.dist(goal, earlier_goal) <= self._settings.run.success_radius_m
        else:  # goals re-sent faster than the navigator plans never get a plan of their own
            same = goal is None and before.ending is Outcome.PREEMPTED
        soon = run.opened_node_s - before.ended_node_s <= _RESEND_S
        own_run = run.context.scenario or run.context.job not in (None, before.context.job)
        if not (same and soon and before.ending in _GIVEN_UP) or own_run:
            run.follows = None
            return False
        before.carry_on_as(run)
        self.open[self.open.index(run)] = before
        self.ended = [other for other in self.ended if other is not before]
        for other in self.open:
            other.follows = before if other.follows is run else other.follows
        return True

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
        return [run.follows if run.follows and run.follows.end else run for run in self.open]

    def snapshot(self, run: OpenRun, *, plots: bool = True) -> Run:
        """The run as it stands. One that is still under way reads as interrupted."""
        if run.end is None:
            run.map = self._locator.map_in(run.course.frame)
        end = run.end or self._motion.now()
        return measure(run, end, self._settings, self._origin, plots=plots)

    def poll(self, *, flush: bool = False) -> list[Run]:
        """The records that are new or revised since the last poll."""
        motion, now_s = self._motion, self._motion.now_s
        for run in list(self.open):
            self._continues(run, decide=motion.node_s - run.opened_node_s > 2 * HANDOVER_S)
        due, kept = [], []
        for run in self.ended:
            undecided = any(other.follows is run for other in self.open)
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
            timeout_s = run.context.settings.get("run.timeout_s", self._settings.run.timeout_s)
            elapsed_s = (run.end.time_s if run.end else now_s) - run.begin.time_s
            overdue = elapsed_s > timeout_s and run.kind is not Kind.STRETCH
            if overdue and not run.overdue:
                run.overdue = True
                due.append(run)
        records = [self.snapshot(run) for run in due]
        self.maps = {grid.id: grid for run in due if run.map and (grid := run.map.grid())}
        return records
