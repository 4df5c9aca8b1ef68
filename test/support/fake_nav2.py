"""A stand-in for Nav2 that replays the status sequences of the real one, and a scripted robot."""

import array
import math
import threading
import time
import uuid

from support.graph import qos, until

STATES = {"EXECUTING": 2, "CANCELING": 3, "SUCCEEDED": 4, "CANCELED": 5, "ABORTED": 6}


def pose_stamped(point, frame="map"):
    from geometry_msgs.msg import PoseStamped

    message = PoseStamped()
    message.header.frame_id = frame
    message.pose.position.x, message.pose.position.y = map(float, point)
    return message


def path_of(points):
    from nav_msgs.msg import Path

    path = Path(poses=[pose_stamped(point) for point in points])
    path.header.frame_id = "map"
    return path


def heard(*publishers):
    for publisher in publishers:
        until(publisher.get_subscription_count, f"a subscriber on {publisher.topic_name}")


class Robot:
    """20 Hz odometry at `speed_up` times real time, drawing 48 W. It publishes only when driven."""

    def __init__(self, graph, namespace="", *, frame="map", reliable=True, odom="odom", speed_up=8):
        from geometry_msgs.msg import PoseStamped
        from nav_msgs.msg import Odometry
        from sensor_msgs.msg import BatteryState
        from std_msgs.msg import Empty

        self.position, self.time_s, self.sent = (0.0, 0.0), 100.0, 0
        self.frame, self.on_step = frame, lambda: None
        self._node, self._namespace, self._pause_s = graph.node, namespace, 0.05 / speed_up
        self.odom = odom and self.publisher(Odometry, odom, qos(200, reliable=reliable))
        self.battery = self.publisher(BatteryState, "battery_state", qos(200, reliable=reliable))
        self.starts = self.publisher(PoseStamped, "navmetrics/start")
        self.stops = self.publisher(Empty, "navmetrics/stop")

    def publisher(self, kind, name, profile=10):
        return self._node.create_publisher(kind, f"{self._namespace}/{name}", profile)

    def stamp(self, offset_s=0.0):
        from builtin_interfaces.msg import Time

        sec, nanosec = divmod(round((self.time_s + offset_s) * 1e9), 10**9)
        return Time(sec=sec, nanosec=nanosec)

    def ready(self, listener):
        """Stand still until the evaluator is hearing odometry and the battery."""
        heard(self.odom, self.battery, self.starts, self.stops)

        def hearing():
            self.wait(0.2)
            return all("Hz" in str(listener.diagnostics.get(part)) for part in ("odom", "battery"))

        listener.diagnostics.clear()
        until(hearing, "the evaluator to hear the robot")
        return self

    def step(self, speed=0.0):
        from nav_msgs.msg import Odometry
        from sensor_msgs.msg import BatteryState

        self.time_s += 0.05
        self.sent += 1
        message = Odometry(child_frame_id="base_link")
        message.header.stamp, message.header.frame_id = self.stamp(), self.frame
        message.pose.pose.position.x, message.pose.pose.position.y = map(float, self.position)
        message.twist.twist.linear.x = speed
        if self.odom:
            self.odom.publish(message)
        if self.sent % 4 == 0:
            battery = BatteryState(voltage=24.0, current=-2.0)
            battery.header.stamp = self.stamp()
            self.battery.publish(battery)
        self.on_step()
        time.sleep(self._pause_s)  # the robot's own pace

    def wait(self, seconds):
        for _ in range(round(seconds / 0.05)):
            self.step()

    def drive(self, *waypoints, speed=0.5):
        for x, y in waypoints:
            x0, y0 = self.position
            steps = round(math.hypot(x - x0, y - y0) / (speed * 0.05))
            for step in range(1, steps + 1):
                self.position = (x0 + (x - x0) * step / steps, y0 + (y - y0) * step / steps)
                self.step(speed)

    def start(self, goal, frame="map"):
        self.starts.publish(pose_stamped(goal, frame))
        self.wait(0.2)

    def stop(self):
        from std_msgs.msg import Empty

        self.wait(0.2)
        self.stops.publish(Empty())
        self.wait(0.1)

    def trip(self, *waypoints, goal=None):
        self.start(goal or waypoints[-1])
        self.drive(*waypoints)
        self.stop()

    def publish_map(self, *, wall_top_m, size_m=8):
        """A square from (−4, −4), with a wall from x = 1 to 1.1 up to `wall_top_m`."""
        from nav_msgs.msg import OccupancyGrid

        grid, side = OccupancyGrid(), size_m * 10
        grid.header.frame_id = "map"
        grid.info.resolution, grid.info.width, grid.info.height = 0.1, side, side
        grid.info.origin.position.x = grid.info.origin.position.y = -4.0
        rows = round((wall_top_m + 4) * 10)
        cells = (
            100 * (column == 50 and row < rows) for row in range(side) for column in range(side)
        )
        grid.data = array.array("b", cells)
        if not hasattr(self, "_map"):
            self._map = self.publisher(OccupancyGrid, "map", qos(1, latched=True))
        self._map.publish(grid)


class Navigator:
    """The topics and the result service of one of Nav2's navigate actions."""

    def __init__(self, graph, namespace="", action="NavigateToPose"):
        import nav2_msgs.action
        from action_msgs.msg import GoalStatusArray
        from nav_msgs.msg import Path

        self._node, self._action = graph.node, getattr(nav2_msgs.action, action).Impl
        name = "navigate_to_pose" if action == "NavigateToPose" else "navigate_through_poses"
        prefix, create = f"{namespace}/{name}/_action", graph.node.create_publisher
        self._status = create(GoalStatusArray, f"{prefix}/status", qos(1, latched=True))
        self._feedback = create(self._action.FeedbackMessage, f"{prefix}/feedback", 10)
        self._plan = create(Path, f"{namespace}/plan", 10)
        self._service = graph.node.create_service(
            self._action.GetResultService, f"{prefix}/get_result", self._on_result
        )
        self._goals, self._errors = {}, {}

    def ready(self):
        heard(self._status, self._feedback, self._plan)
        return self

    def die(self):
        for publisher in (self._status, self._feedback, self._plan):
            self._node.destroy_publisher(publisher)
        self._node.destroy_service(self._service)

    def _on_result(self, request, response):
        goal = bytes(request.goal_id.uuid).hex()
        response.status = self._goals.get(goal, 0)
        if hasattr(response.result, "error_code"):
            response.result.error_code = self._errors.get(goal, 0)
        return response

    def set(self, goal, state, error_code=0):
        from action_msgs.msg import GoalStatus, GoalStatusArray

        self._goals[goal], self._errors[goal] = STATES[state], error_code
        message = GoalStatusArray()
        for name, status in self._goals.items():
            message.status_list.append(GoalStatus(status=status))
            message.status_list[-1].goal_info.goal_id.uuid = list(bytes.fromhex(name))
        self._status.publish(message)
        time.sleep(0.008)  # as far apart as the real one's come at the closest

    def accept(self, *plan):
        goal = uuid.uuid4().hex
        self.set(goal, "EXECUTING")
        if plan:
            self.plan(*plan)
        return goal

    def plan(self, *points):
        self._plan.publish(path_of(points))

    def feedback(self, goal, position, recoveries=0):
        message = self._action.FeedbackMessage()
        message.goal_id.uuid = list(bytes.fromhex(goal))
        message.feedback.current_pose = pose_stamped(position)
        message.feedback.number_of_recoveries = recoveries
        self._feedback.publish(message)


class Planner:
    """A real ComputePathToPose action server. Its paths bend 1 m to the side at their middle."""

    def __init__(self, graph, name):
        from nav2_msgs.action import ComputePathToPose
        from rclpy.action import ActionServer

        self.requests, self.error_code = [], 0
        self.may_answer = threading.Event()
        self.may_answer.set()
        self._type = ComputePathToPose
        self._server = ActionServer(
            graph.node, ComputePathToPose, name, self._plan, handle_accepted_callback=self._take
        )

    def _take(self, handle):
        self.requests.append(handle.request)

        def execute():
            if self.may_answer.wait(30):
                handle.execute()

        threading.Thread(target=execute, daemon=True).start()

    def _plan(self, handle):
        result = self._type.Result()
        if self.error_code:
            if hasattr(result, "error_code"):
                result.error_code = self.error_code
            handle.abort()
            return result
        a, b = handle.request.start.pose.position, handle.request.goal.pose.position
        result.path = path_of([(a.x, a.y), ((a.x + b.x) / 2, (a.y + b.y) / 2 + 1), (b.x, b.y)])
        handle.succeed()
        return result

    def die(self):
        self._server.destroy()
