"""A run while it is being measured."""

from dataclasses import dataclass, field

from navmetrics_ros.core.context import Context
from navmetrics_ros.core.geometry import Pin
from navmetrics_ros.core.goals.source import GoalSource, Target
from navmetrics_ros.core.meters.meter import Meter, Span
from navmetrics_ros.core.meters.motion import Moment
from navmetrics_ros.core.observations import Map
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.tracking.course import Course
from navmetrics_ros.core.tracking.lengths import Lengths
from navmetrics_ros.core.tracking.plans import PlanLog
from navmetrics_ros.core.warnings import RunWarning

PATIENCE = 3
NO_CONTEXT = Context()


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
    source: GoalSource
    goal_id: str  # as its source names it. A re-sent goal changes it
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

    def follow(self) -> None:
        """Note where the robot is, which may at last place the goal."""
        course = self.course
        before = (course.frame, course.goals)
        course.follow()
        if (course.frame, course.goals) != before:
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
    def knows_route(self) -> bool:
        """A route through poses that nobody named is not the direct path to its last one."""
        return self.kind is not Kind.THROUGH_POSES or bool(self.course.via)

    @property
    def waiting(self) -> bool:
        return self.lengths.waiting or self.result_token is not None

    def carry_on_as(self, resent: "OpenRun") -> None:
        """Reopen this run for a goal that was sent again to the same place."""
        self.goal_id, self.ending = resent.goal_id, resent.ending
        self.nav_status, self.has_result = resent.nav_status, resent.has_result
        self.end, self.error_code, self.result_token = None, None, None
        self.unpublished, self.patience = False, PATIENCE
        self.course.pins |= resent.course.pins
        for meter, span in self.spans.items():
            span.resume(resent.spans[meter])
        self.recoveries = {self.id: sum(self.recoveries.values()), **resent.recoveries}
