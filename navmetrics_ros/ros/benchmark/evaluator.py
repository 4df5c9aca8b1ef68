"""The benchmark's side of the evaluator's topics."""

import time
import uuid
from collections.abc import Callable, Mapping
from typing import Any

from geometry_msgs.msg import PoseStamped
from rclpy.duration import Duration
from std_msgs.msg import Empty, Float64, String
from std_srvs.srv import Trigger

from navmetrics_ros.benchmark.progress import BenchmarkError
from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.core.record import run_from_json, to_json
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import RecordError
from navmetrics_ros.ros.benchmark.waiting import Waiter
from navmetrics_ros.ros.outputs import RUN_HISTORY, latched

# Messages on different topics keep their order only if they are sent some time apart.
_APART_S = 0.25


def stamped(pose: ScenarioPose, frame: str, quaternion: tuple[float, float, float, float]) -> Any:
    """With a zero stamp, which means the latest transform on a simulated clock or a real one."""
    message = PoseStamped()
    message.header.frame_id = frame
    message.pose.position.x, message.pose.position.y = pose.x, pose.y
    turn = message.pose.orientation
    turn.x, turn.y, turn.z, turn.w = map(float, quaternion)
    return message


class EvaluatorLink:
    """Announces one run at a time. `run` is that run's latest record, once there is one."""

    def __init__(self, waiter: Waiter, on_run: Callable[[Run], None]) -> None:
        self.run: Run | None = None
        self.collided = False
        self._waiter, self._on_run, self._node = waiter, on_run, waiter.node
        self._token = ""
        self._heard_s = 0.0
        node = waiter.node
        # At depth 1 Fast DDS asks for an acknowledgement at once, not at its next heartbeat.
        self._context = node.create_publisher(String, "navmetrics/context", latched())
        self._start = node.create_publisher(PoseStamped, "navmetrics/start", 1)
        self._stop = node.create_publisher(Empty, "navmetrics/stop", 1)
        self._cancel = node.create_client(Trigger, "navmetrics/cancel")
        self._runs = node.create_subscription(
            String, "navmetrics/run", self._take, latched(RUN_HISTORY)
        )
        node.create_subscription(Float64, "navmetrics/current/collisions", self._take_hits, 1)

    def connect(self) -> None:
        def evaluators() -> int:
            return int(self._node.count_publishers(self._runs.topic_name))

        def ready() -> bool:
            inputs = (self._context, self._start, self._stop)
            heard = all(publisher.get_subscription_count() for publisher in inputs)
            return heard and self._cancel.service_is_ready() and evaluators() == 1

        if self._waiter.until(ready):
            return
        if evaluators() > 1:
            raise BenchmarkError(f"{evaluators()} evaluators publish {self._runs.topic_name}")
        raise BenchmarkError(
            f"no evaluator is listening on {self._context.topic_name}; start `navmetrics node` "
            "in the same namespace and ROS domain"
        )

    def announce(self, context: Mapping[str, Any]) -> None:
        """Describe the next run."""
        self.connect()
        self.run, self._token = None, uuid.uuid4().hex
        extra = {**context.get("extra", {}), "attempt": self._token}
        self._send(self._context, String(data=to_json({**context, "extra": extra})))
        self.expect_news()

    def expect_news(self) -> None:
        """Forget the progress reports of earlier runs."""
        self.collided, self._heard_s = False, time.monotonic()

    def withdraw(self) -> None:
        """Keep a context that no run took from labelling somebody else's next goal."""
        if self._token and self.run is None:
            self._context.publish(String(data="{}"))
            self._context.wait_for_all_acked(Duration(seconds=1))

    def open(self, goal: Any) -> None:
        """The run's clock starts now, so the caller must not wait before it sends the goal."""
        self._start.publish(goal)

    def open_and_close(self, goal: Any, hold_s: float) -> None:
        self._send(self._start, goal)
        if not self._waiter.until(lambda: self.run, hold_s, shield=True):  # it may end at rest
            self._send(self._stop, Empty())

    def give_up(self) -> None:
        """End the run in the evaluator. This does not stop the robot."""
        if self._cancel.service_is_ready():
            answer = self._cancel.call_async(Trigger.Request())
            self._waiter.until(lambda: answer.done() or self.silent, shield=True)

    @property
    def silent(self) -> bool:
        """Whether the evaluator has stopped reporting on a run, or never began to."""
        gone = not self._node.count_publishers(self._runs.topic_name)
        return gone or time.monotonic() - self._heard_s > self._waiter.patience_s

    def _send(self, publisher: Any, message: Any) -> None:
        publisher.publish(message)
        # Bounded, because a recorder that died on the same topic would never acknowledge.
        publisher.wait_for_all_acked(Duration(seconds=2))
        self._waiter.until(lambda: False, _APART_S, shield=True)

    def _take(self, message: Any) -> None:
        try:
            run = run_from_json(message.data)
        except RecordError as error:
            raise BenchmarkError(f"{self._runs.topic_name}: {error}") from error
        self._on_run(run)
        if run.extra.get("attempt") == self._token:
            self.run, self._heard_s = run, time.monotonic()

    def _take_hits(self, message: Any) -> None:
        self.collided, self._heard_s = message.data > 0, time.monotonic()
