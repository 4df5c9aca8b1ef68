"""The two questions that the evaluator puts to Nav2: a reference path, and a goal's error code.

Both go through an action's plain services. No navigation goal is ever sent.
"""

import math
import uuid
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

from navmetrics_ros.core import geometry
from navmetrics_ros.core.goals.actions import ACTIONS
from navmetrics_ros.core.goals.nav2_errors import NAV2_ERRORS, NO_SUCH_PLANNER
from navmetrics_ros.core.observations import GoalState, is_position
from navmetrics_ros.core.robot.setup import PathRules
from navmetrics_ros.core.run import Point
from navmetrics_ros.core.settings.sections import ReferenceSettings
from navmetrics_ros.core.tracking.queries import Answer, Query, ResultQuery, RouteQuery
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs.decoder import MessageError
from navmetrics_ros.inputs.fields import plan_from_ros
from navmetrics_ros.ros.calls import Calls, Conversation
from navmetrics_ros.ros.rclpy_private import action_services
from navmetrics_ros.ros.reference_planner import ReferencePlanner

_RESULT_WAIT_S = 3.0
_MAX_WAITING = 8
_END_SLACK_M = 0.25
_OWN_PLANNER = "the robot's own planner, and asking that aborts navigations"


class _NoPathError(Exception):
    """The reference planner gave no usable path for a leg."""


class Nav2Client:
    """Asks Nav2. Each query gets one answer through `deliver`, whatever the servers do.

    `own` is the launch file's planner, unless the settings name another.
    """

    def __init__(
        self,
        node: Any,
        settings: ReferenceSettings,
        calls: Calls,
        own: ReferencePlanner | None,
        deliver: Callable[[Answer], None],
    ) -> None:
        self.missing: str | None = None
        self.has_planned = False
        self._node, self._settings, self._deliver = node, settings, deliver
        self._calls, self._own = calls, own
        self._routes: deque[RouteQuery] = deque()
        self._planning = False
        self.planner = _checked_planner(node, settings.planner_action)
        try:
            self._action = action_services("nav2_msgs/action/ComputePathToPose")
            results = {k: action_services(f"nav2_msgs/action/{n}") for k, n in ACTIONS.items()}
        except MessageError as error:
            self.missing = str(error)
            return
        self._send_goal = node.create_client(
            self._action.SendGoalService, f"{self.planner}/_action/send_goal"
        )
        self._get_path = node.create_client(
            self._action.GetResultService, f"{self.planner}/_action/get_result"
        )
        self._results = {
            kind: node.create_client(action.GetResultService, f"{kind}/_action/get_result")
            for kind, action in results.items()
        }

    def planner_problem(self, rules: PathRules | None = None) -> str | None:
        """Why the reference planner cannot be asked now."""
        if self.missing:
            return self.missing
        if self._own and self._own.is_there and (problem := self._own.problem(rules)):
            return problem
        if not (self._send_goal.service_is_ready() and self._get_path.service_is_ready()):
            return f"no reference planner at {self.planner}"
        return f"{self.planner} is {_OWN_PLANNER}" if self._serves_a_robot() else None

    def _serves_a_robot(self) -> bool:
        """Under any name, a planner is a robot's own if a navigator is beside it or uses it."""
        beside = f"{self.planner.rpartition('/')[0]}/navigate_to_pose/_action/status"
        clients = self._node.get_subscriptions_info_by_topic(f"{self.planner}/_action/feedback")
        return bool(self._node.count_publishers(beside)) or any(
            "navigator" in client.node_name for client in clients
        )

    def ask(self, query: RouteQuery | ResultQuery) -> None:
        if isinstance(query, RouteQuery):
            self._routes.append(query)
            if len(self._routes) > _MAX_WAITING:
                self._deliver(
                    Answer(self._routes.popleft().token, reason="the planner is too slow")
                )
            self.plan_next()
        elif not self.missing and self._results[query.kind].service_is_ready():
            done = partial(self._finish, query, _RESULT_WAIT_S)
            self._calls.start(self._error_code(query), _RESULT_WAIT_S, done)
        else:
            self._deliver(Answer(query.token))

    def plan_next(self) -> None:
        """Call it at every tick too: queries wait for a planner that is being adjusted."""
        own, wait_s = self._own, self._settings.timeout_s
        # One at a time: when two requests meet, the server gives one the other's path.
        while not self._planning and self._routes and not (own and own.is_adjusting):
            query = self._routes.popleft()
            if problem := self.planner_problem(query.rules):
                self._deliver(Answer(query.token, reason=problem))
            else:
                self._planning = True
                done = partial(self._finish, query, wait_s)
                self._calls.start(self._shortest(query), wait_s, done)

    def _finish(self, query: Query, wait_s: float, answer: Answer | None) -> None:
        self._deliver(answer or Answer(query.token, reason=f"no answer in {wait_s:g} s"))
        if isinstance(query, RouteQuery):
            self._planning = False
            self.has_planned |= bool(answer and answer.path)
            self.plan_next()

    def _error_code(self, query: ResultQuery) -> Conversation[Answer]:
        client = self._results[query.kind]
        request = client.srv_type.Request()
        request.goal_id.uuid = list(bytes.fromhex(query.goal_id))
        response = yield client, request
        # Humble's results have no code, and a server that has forgotten the goal sends a blank.
        code = getattr(response.result, "error_code", None) if response.status else None
        return Answer(query.token, error_code=code)

    def _shortest(self, query: RouteQuery) -> Conversation[Answer]:
        best = Answer(query.token, reason="there is no route")
        for route in query.routes:
            path: list[Point] = []
            try:
                for start, goal in pairwise(route):
                    path += yield from self._leg(start, goal, query.frame)
            except _NoPathError as error:
                best = best if best.path else Answer(query.token, reason=str(error))
                continue
            if best.length_m is None or geometry.length(path) < best.length_m:
                best = Answer(query.token, geometry.length(path), tuple(path))
        return best

    def _leg(self, start: Point, goal: Point, frame: str) -> Conversation[list[Point]]:
        request = self._action.SendGoalService.Request()
        request.goal_id.uuid = list(uuid.uuid4().bytes)
        request.goal.use_start, request.goal.planner_id = True, self._settings.planner_id
        for pose, point in ((request.goal.start, start), (request.goal.goal, goal)):
            pose.header.frame_id = frame
            pose.pose.position.x, pose.pose.position.y = point
        if not (yield self._send_goal, request).accepted:
            raise _NoPathError("the planner refused the request; it may not be active yet")
        response = yield (
            self._get_path,
            self._action.GetResultService.Request(goal_id=request.goal_id),
        )
        points = plan_from_ros(response.result.path).points
        if response.status != GoalState.SUCCEEDED or not points:
            code = getattr(response.result, "error_code", 0)  # Humble's has none
            other = f"the planner failed (error {code})" if code else "the planner gave no path"
            hint = " (reference.planner_id)" if code == NO_SUCH_PLANNER else ""
            raise _NoPathError(NAV2_ERRORS.get(code, other) + hint)
        gaps = (math.dist(points[0], start), math.dist(points[-1], goal))
        if max(gaps) > _END_SLACK_M or not all(is_position(*point) for point in points):
            raise _NoPathError("the planner's path does not join the start to the goal")
        return [start, *points[1:-1], goal]  # its own ends are snapped to cells


def _checked_planner(node: Any, name: str) -> str:
    """The action's full name, after remapping. Refuses the robot's own planner."""
    suffix = "/_action/send_goal"
    try:
        remapped = node.resolve_topic_name(name)
        full: str = node.resolve_service_name(remapped + suffix).removesuffix(suffix)
    except (RuntimeError, ValueError) as error:
        raise SettingsError(f"reference.planner_action {name!r} is no valid name") from error
    folder = full.rpartition("/")[0]
    if folder in ("", node.get_namespace()) and full.endswith("/compute_path_to_pose"):
        raise SettingsError(f"reference.planner_action {full} is {_OWN_PLANNER}")
    return full
