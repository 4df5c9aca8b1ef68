"""Runs the planner server that the launch file started for the evaluator alone.

Doing so here saves a lifecycle manager and up to three map servers, and lets that planner follow
what is learnt of the robot. No other node is ever sent a transition or a parameter.
"""

import array
import time
from typing import Any

from lifecycle_msgs.msg import State, Transition
from lifecycle_msgs.srv import ChangeState, GetState
from nav_msgs.msg import OccupancyGrid
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from std_srvs.srv import Trigger

from navmetrics_ros.core.robot.setup import PathRules
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.launching.planner import NAMESPACE, SERVER, size_parameters
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.source import Terrain
from navmetrics_ros.ros.calls import Calls, Conversation
from navmetrics_ros.ros.outputs import latched
from navmetrics_ros.ros.rclpy_private import PARKED

_WAIT_S, _RETRY_S = 10.0, 1.0
_COSTMAP_S = 1.3  # its costmap takes in a change at its next update, once a second
_CHECK_S = 30.0
_NEXT = {
    State.PRIMARY_STATE_UNCONFIGURED: Transition.TRANSITION_CONFIGURE,
    State.PRIMARY_STATE_INACTIVE: Transition.TRANSITION_ACTIVATE,
}


class ReferencePlanner:
    """Activates it once there is a map, and gives it that map, the zones and the robot's radius."""

    def __init__(self, node: Any, calls: Calls, maps: LatestMap, frame: str) -> None:
        self.frame, self.is_there = frame, False
        self._node, self._calls, self._maps = node, calls, maps
        self._state = node.create_client(GetState, f"{NAMESPACE}/{SERVER}/get_state")
        self._change = node.create_client(ChangeState, f"{NAMESPACE}/{SERVER}/change_state")
        costmap = f"{NAMESPACE}/global_costmap/global_costmap"
        self._set = node.create_client(SetParameters, f"{costmap}/set_parameters")
        self._publisher: Any = None
        self._is_active: Any = None
        self._sent: Terrain | None = None
        self._wanted = PathRules()
        self._radius_m: float | None = None  # that it is known to have
        self._asking, self._failed = False, False
        self._due_s = self._ready_s = 0.0

    def follow(self, rules: PathRules) -> None:
        """Call it at every tick."""
        self._wanted, self.is_there = rules, self._state.service_is_ready()
        if not self.is_there:
            self._radius_m = None
            return
        self._is_active = self._is_active or self._node.create_service(
            Trigger, f"{NAMESPACE}/lifecycle_manager/is_active", self._on_is_active
        )
        if (terrain := self._maps.terrain(rules.masks)) is None:
            return
        now_s, sent = time.monotonic(), self._sent
        if terrain != sent:
            if sent is None or sent.keepouts != terrain.keepouts:
                self._ready_s = now_s + _COSTMAP_S
            self._send(terrain)
        resized = rules.radius_m != self._radius_m and not self._failed
        answers = self._change.service_is_ready() and self._set.service_is_ready()
        if answers and not self._asking and (resized or now_s >= self._due_s):
            self._asking = True
            self._calls.start(self._prepare(rules.radius_m), _WAIT_S, self._prepared)

    @property
    def is_adjusting(self) -> bool:
        """Whether it is about to be ready."""
        if not self.is_there or self._failed or self._sent is None or self._maps.problem:
            return False
        return self._radius_m != self._wanted.radius_m or time.monotonic() < self._ready_s

    def problem(self, rules: PathRules | None) -> str | None:
        """Why it cannot plan under these rules, or under the present ones."""
        if self._maps.problem:
            return "the reference planner has no map"
        if self._failed:
            return "the reference planner does not start; see its log"
        if self.is_adjusting or self._radius_m is None:
            return "the reference planner is starting"
        return None if rules in (None, self._wanted) else "the robot's size or zones have changed"

    def _on_is_active(self, _: Any, response: Any) -> Any:
        """As Nav2's lifecycle manager answers, for scripts that wait for the planner."""
        response.message = self.problem(None) or ""
        response.success = not response.message
        return response

    def _send(self, terrain: Terrain) -> None:
        self._publisher = self._publisher or self._node.create_publisher(
            OccupancyGrid, f"{NAMESPACE}/map", latched(), callback_group=PARKED
        )
        self._publisher.publish(_grid_to_ros(terrain.walled(), self.frame))
        self._sent = terrain

    def _prepare(self, radius_m: float) -> Conversation[float | None]:
        """Returns the radius if it is active and has that."""
        state = (yield self._state, GetState.Request()).current_state.id
        if state == State.PRIMARY_STATE_ACTIVE and radius_m == self._radius_m:
            return radius_m
        self._radius_m = None
        for _ in _NEXT:
            if state in _NEXT:
                yield self._change, ChangeState.Request(transition=Transition(id=_NEXT[state]))
                state = (yield self._state, GetState.Request()).current_state.id
        if state != State.PRIMARY_STATE_ACTIVE:
            return None
        sizes = size_parameters(radius_m).items()
        values = [Parameter(name, value=value).to_parameter_msg() for name, value in sizes]
        results = (yield self._set, SetParameters.Request(parameters=values)).results
        self._ready_s = time.monotonic() + _COSTMAP_S
        return radius_m if results and all(result.successful for result in results) else None

    def _prepared(self, radius_m: float | None) -> None:
        self._asking, self._radius_m, self._failed = False, radius_m, radius_m is None
        self._due_s = time.monotonic() + (_RETRY_S if self._failed else _CHECK_S)


def _grid_to_ros(grid: OccupancyMap, frame: str) -> Any:
    message = OccupancyGrid(data=array.array("b", grid.cells.tobytes()))
    message.header.frame_id, info = frame, message.info
    info.height, info.width = grid.cells.shape
    info.resolution = grid.resolution_m
    info.origin.position.x, info.origin.position.y = grid.origin
    return message
