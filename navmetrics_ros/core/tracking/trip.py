"""A run while it is being measured."""

from dataclasses import dataclass, field

from navmetrics_ros.core.context import Context
from navmetrics_ros.core.meters.impact import Hit
from navmetrics_ros.core.meters.panel import Reading
from navmetrics_ros.core.run import Kind, Outcome
from navmetrics_ros.core.tracking.course import Aim, Course
from navmetrics_ros.core.tracking.lengths import Lengths
from navmetrics_ros.core.tracking.plans import PlanLog

MAX_HITS = 2000
PATIENCE = 3
NO_CONTEXT = Context()


@dataclass(eq=False)
class Trip:
    """Times called `node_s` are on the node's clock; readings are on the run's."""

    id: str
    kind: Kind
    opened_node_s: float
    opened_wall_s: float
    begin: Reading
    course: Course
    plans: PlanLog
    lengths: Lengths
    goal_id: str | None = None
    context: Context = NO_CONTEXT
    sent_goal: Aim | None = None
    late: bool = False
    maybe_late: bool = False
    jumped: bool = False  # odometry was reset under way, with no map to keep the goal in place
    # The run that this one may turn out to continue, as a goal re-sent to the same place.
    follows: "Trip | None" = None
    collisions: int = 0
    hits: list[tuple[Hit, float | None]] = field(default_factory=list)  # with the speed before
    recoveries: dict[str, int] = field(default_factory=dict)  # by goal
    notes: list[str] = field(default_factory=list)
    asked_left_node_s: float = float("-inf")

    end: Reading | None = None
    ended_node_s: float = 0.0
    ending: Outcome = Outcome.INTERRUPTED
    nav_status: str | None = None
    error_code: int | None = None
    result_token: int | None = None
    seen_to_the_end: bool = False

    unpublished: bool = False
    patience: int = PATIENCE  # polls for which a finished run waits on quick answers
    overdue: bool = False
    gathering: bool = False  # its last hit's forces are still coming in

    def note_hit(self, hit: Hit, speed_m_s: float | None) -> None:
        self.collisions += 1
        if len(self.hits) < MAX_HITS:
            self.hits.append((hit, speed_m_s))
            self.course.hits.append(self.course.position)

    def follow(self) -> None:
        """Note where the robot is, which may at last place the goal."""
        course = self.course
        before = (course.frame, course.goals)
        course.follow()
        if (course.frame, course.goals) != before:
            self.steer()

    def steer(self, *, again: bool = False) -> None:
        """Aim at the best-known goal, and ask for its optimal length."""
        context, plan = self.context, self.plans.first
        aims = {
            "via": context.via and Aim(context.via, context.frame),
            "context": context.goals and Aim(context.goals, context.frame),
            "sent": self.sent_goal,
            "plan": plan and Aim(plan.points[-1:], plan.frame),
        }
        self.course.aim({name: aim for name, aim in aims.items() if aim})
        if self.knows_route and not self.late:
            self.lengths.ask(self.course.routes(), self.course.frame or "", again=again)

    @property
    def knows_route(self) -> bool:
        """A route through poses that nobody named is not the direct path to its last one."""
        return self.kind is not Kind.THROUGH_POSES or bool(self.course.via)

    @property
    def waiting(self) -> bool:
        return self.lengths.waiting or self.result_token is not None

    def carry_on_as(self, resent: "Trip") -> None:
        """Reopen this run for a goal that was sent again to the same place."""
        self.goal_id, self.nav_status, self.ending = resent.goal_id, "executing", resent.ending
        self.end, self.error_code, self.result_token = None, None, None
        self.unpublished, self.patience = False, PATIENCE
        self.collisions += resent.collisions
        fresh = [i for i, hit in enumerate(resent.hits) if hit not in self.hits]
        self.collisions -= len(resent.hits) - len(fresh)  # both were open for a moment
        for index in fresh[: MAX_HITS - len(self.hits)]:
            self.hits.append(resent.hits[index])
            self.course.hits.append(resent.course.hits[index])
        self.recoveries = {self.id: sum(self.recoveries.values()), **resent.recoveries}
