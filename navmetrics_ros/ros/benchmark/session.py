"""A benchmark's ROS node, from start-up to shutdown."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from rclpy.exceptions import InvalidTopicNameException

from navmetrics_ros.benchmark.options import BenchmarkOptions
from navmetrics_ros.benchmark.progress import BenchmarkError, Progress
from navmetrics_ros.ros.benchmark.drivers import Driver, TopicDriver
from navmetrics_ros.ros.benchmark.evaluator import EvaluatorLink
from navmetrics_ros.ros.benchmark.runner import Runner
from navmetrics_ros.ros.benchmark.waiting import Waiter
from navmetrics_ros.ros.spin import ros_session

_NAME = "navmetrics_benchmark"


@contextmanager
def connected(progress: Progress, options: BenchmarkOptions) -> Iterator[Runner]:
    """A runner that has found its evaluator, and Nav2 or the policy on the goal topic."""
    goal_topic = options.goal_topic
    if goal_topic is None:
        from navmetrics_ros.ros.benchmark import nav2  # a policy's computer need not have Nav2

    with ros_session(options.ros_args) as stop:
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, lambda *_: stop.set())  # a dropped ssh session
        node = nav2.navigator_node(_NAME) if goal_topic is None else rclpy.create_node(_NAME)
        waiter = Waiter(node, options.patience_s, stop)
        link = EvaluatorLink(waiter, progress.add)
        driver: Driver
        try:
            driver = (
                nav2.Nav2Driver(waiter)
                if goal_topic is None
                else TopicDriver(waiter, link, goal_topic)
            )
        except InvalidTopicNameException as error:
            raise BenchmarkError(f"--goal-topic {goal_topic!r} is not a topic name") from error
        link.connect()
        driver.connect()
        try:
            yield Runner(waiter, link, driver, progress, options)
        finally:
            link.withdraw()
            node.destroy_node()
