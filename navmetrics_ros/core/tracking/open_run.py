"""A run while it is being measured."""

import copy
from dataclasses import dataclass, field
from typing import NamedTuple

from navmetrics_ros.core.context import Context
from navmetrics_ros.core.geometry import Pin
from navmetrics_ros.core.goals.source import GoalSource, Target
from navmetrics_ros.core.meters.meter import Meter, Span
from navmetrics_ros.core.meters.motion import Moment
from navmetrics_ros.core.observations import Map
from navmetrics_ros.core.robot.setup import RobotSetup
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.tracking.course import Course
from navmetrics_ros.core.tracking.lengths import Lengths
from navmetrics_ros.core.tracking.plans import PlanLog
from navmetrics_ros.core.tracking.shifts import JUMP_M
from navmetrics_ros.core.warnings import RunWarning, Warn

PATIENCE = 3
NO_CONTEXT = Context()
SET_OFF_M = 0.05
_ON_THE_GOAL_M = 0.5
_JUST_AFTER_S = 2.0
_UNDONE = (Warn.NO_STOP.code, Warn.NAVIGATOR_GONE.code)  # by the goal going on after all


class Rest(NamedTuple):
    """A run as it would be had it ended when the robot came to rest."""

    moment: Moment
    spans: dict[Meter, Span]
    course: Course | None  # where the robot may have moved on since


@dataclass(eq=False)
class OpenRun:
    """A run that is under way, or may still be revised. `node_s` is the node's clock."""

    id: str
    kind: Kind
    opened_node_s: float
    opened_wall_s: float
    begin: Moment
    course: Course
    plans: PlanLog
    lengths: Lengths
    setup: RobotSetup
    source: GoalSource
    goal_id: str  # as its source names it. A re-sent goal changes it
    sent_node_s: float  # and this
    spans: dict[Meter, Span] = field(default_factory=dict)
    context: Context = NO_CONTEXT
    sent_goal: Target | None = None
    late: bool = False
    maybe_late: bool = False
    jumped: bool = False  # odometry was reset under way, with no map to keep the goal in place
    # The run that this one may turn out to continue, as a goal re-sent to the same place.
    follows: "OpenRun | None" = None
    recoveries: dict[str, int] = field(default_factory=dict)  # by goal
    warnings: list[RunWarning] = field(default_factory=list)
    asked_left_node_s: float = float("-inf")
    edge_missed_s: float = 0.0  # the stall in which it began or ended
    map_changed: bool = False
    map_replaced: bool = False  # by one of another place
    reports: int = 0  # of the navigator's feedback
    heard_s: float = float("-inf")  # its last report or plan, on the run's clock
    rest: Rest | None = None

    end: Moment | None = None
    ended_node_s: float = 0.0
    ending: Outcome = Outcome.INTERRUPTED
    nav_status: str | None = None
    error_code: int | None = None
    map: Map | None = None
    has_result: bool = False
    result_token: int | None = None
    seen_to_the_end: bool = False

    unpublished: bool = False
    patience: int = PATIENCE  # polls for which a finished run waits on quick answers
    overdue: bool = False
    settling: bool = False  # a span's values may still change

    def pin(self) -> Pin:
        """Where the robot is now."""
        self.follow()
        pin = Pin(self.course.position)
        self.course.pins.add(pin)
        return pin

    @property
    def localised(self) -> bool:
        return self.course.shifts.localised

    def follow(self, driven_m: float = float("inf")) -> None:
        """Note where the robot is, which may at last place the goal.

        A localiser that jumps before the odometer, at `driven_m`, has moved corrects the start.
        """
        course = self.course
        before = (course.frame, course.goals)
        jumped = course.follow() > JUMP_M and driven_m - self.begin.path_m < SET_OFF_M
        left_m = course.goal_distance_m if jumped else None
        if jumped and (left_m is None or left_m > _ON_THE_GOAL_M):
            self.restart()
        elif (course.frame, course.goals) != before:
            self.update_goal()

    def take(self, meter: Meter, event: object, now: Moment) -> None:
        """Pass a meter's event on. A hit that stopped the robot comes just after its kept end."""
        self.spans[meter].take(event)
        if self.rest and now.time_s - self.rest.moment.time_s < _JUST_AFTER_S:
            self.keep_as_end(now, now.time_s, with_course=self.rest.course is not None)

    def lands_on_goal(self) -> bool:
        """Whether a jump of the pose has put the robot on its goal, which is then no new start."""
        before_m, after_m = self.course.goal_distance_m, self.course.stopped().goal_distance_m
        return before_m is not None and after_m is not None and after_m <= _ON_THE_GOAL_M < before_m

    def keep_as_end(self, now: Moment, time_s: float, *, with_course: bool = False) -> None:
        """Remember it as it stands, in case it turns out to have ended at `time_s`."""
        spans = {meter: copy.copy(span) for meter, span in self.spans.items()}
        for span in spans.values():
            span.close(now)
        course = self.course.stopped() if with_course else None
        self.rest = Rest(now._replace(time_s=time_s), spans, course)

    def restart(self) -> None:
        """The robot turned out to be elsewhere before it set off."""
        self.course.restart()
        self.update_goal()

    def update_goal(self, *, again: bool = False) -> None:
        """Take the best-known goal, and ask for its optimal length."""
        context, plan = self.context, self.plans.first
        targets = {
            "via": context.via and Target(context.via, context.frame),
            "context": context.goals and Target(context.goals, context.frame),
            "sent": self.sent_goal,
            "plan": plan and Target(plan.points[-1:], plan.frame),
        }
        self.course.set_goals({name: target for name, target in targets.items() if target})
        if self.knows_route and not self.late:
            self.lengths.ask(self.course.routes(), self.course.frame or "", again=again)

    @property
    def goal_is_from_plan(self) -> bool:
        return bool(self.plans.first and not (self.context.goals or self.sent_goal))

    @property
    def knows_route(self) -> bool:
        """A route through poses that nobody named is not the direct path to its last one."""
        return self.kind is not Kind.THROUGH_POSES or bool(self.course.via)

    @property
    def waiting(self) -> bool:
        return self.lengths.waiting or self.result_token is not None

    def carry_on_as(self, resent: "OpenRun") -> None:
        """Reopen this run for a goal that was sent again to the same place, or for its own."""
        self.goal_id, self.sent_node_s = resent.goal_id, resent.sent_node_s
        self.ending, self.reports, self.heard_s = resent.ending, resent.reports, resent.heard_s
        self.edge_missed_s = self.edge_missed_s or resent.edge_missed_s
        self.warnings = [warning for warning in self.warnings if warning.code not in _UNDONE]
        self.nav_status, self.has_result = resent.nav_status, resent.has_result
        self.end, self.error_code, self.result_token, self.rest = None, None, None, None
        self.unpublished, self.patience = False, PATIENCE
        self.course.pins |= resent.course.pins
        for meter, span in self.spans.items():
            span.resume(resent.spans[meter])
        if resent is not self and (self.recoveries or resent.recoveries):
            self.recoveries = {self.id: sum(self.recoveries.values()), **resent.recoveries}
