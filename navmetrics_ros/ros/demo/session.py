"""Runs the demo's robots beside their evaluators, each of which is a process of its own."""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import rclpy

from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import EXAMPLE_PRICES
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.ros.demo import world
from navmetrics_ros.ros.demo.robot import DemoRobot
from navmetrics_ros.ros.spin import Spinner, StopFlag, ros_session

NAMESPACE = "/navmetrics_demo"
SPEED_UP = 5
_PATIENCE_S = 60.0
_DEFAULTS = {
    "label": "demo",
    "robot.mass_kg": world.MASS_KG,
    "robot.radius_m": world.RADIUS_M,
    "robot.simulated": "true",
    "reference.sources": "map",
    "cost.hardware": 2500.0,
    **EXAMPLE_PRICES,
}


def _stay_on_loopback() -> None:
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    os.environ.pop("ROS_STATIC_PEERS", None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    os.environ.setdefault("ROS_DOMAIN_ID", str(random.randint(1, 100)))


@contextmanager
def _evaluator(namespace: str, values: dict[str, object]) -> Iterator[Callable[[], None]]:
    """Yields a check that it is still running."""
    texts = {k: ",".join(v) if isinstance(v, tuple) else v for k, v in values.items()}
    command = [sys.executable, "-m", "navmetrics_ros", "node"]
    command += [f"--set={key}={value}" for key, value in texts.items()]
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            [*command, "--ros-args", "-r", f"__ns:={namespace}"], stdout=log, stderr=log
        )

        def check() -> None:
            if process.poll() is not None:
                log.seek(0)
                last = log.read().strip().rpartition("\n")[2].removeprefix("navmetrics: ")
                raise NavmetricsError(f"the evaluator stopped: {last}")

        try:
            yield check
        finally:
            process.send_signal(signal.SIGINT)
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


class _Loop:
    """Steps simulated time, and stops on Ctrl-C or when an evaluator dies."""

    def __init__(self, spinner: Spinner, stop: StopFlag, show: Callable[[], None]) -> None:
        self.checks: list[Callable[[], None]] = []
        self._spinner, self._stop, self._show = spinner, stop, show
        self._due_s = time.monotonic()

    def step(self) -> None:
        self._due_s = max(self._due_s + world.STEP_S / SPEED_UP, time.monotonic())
        self._spinner.spin_for(self._due_s - time.monotonic())
        if self._stop.is_set():
            raise KeyboardInterrupt
        for check in self.checks:
            check()
        self._show()

    def drive(self, fleet: Sequence[DemoRobot]) -> None:
        while sum(robot.step() for robot in fleet):
            self.step()

    def until(
        self, condition: Callable[[], bool], what: str, standing: Sequence[DemoRobot] = ()
    ) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while not condition():
            if time.monotonic() > deadline_s:
                raise NavmetricsError(f"no {what} after {_PATIENCE_S:.0f} s; is loopback up?")
            for robot in standing:
                robot.step()
            self.step()


def run_demo(
    settings: Settings,
    store: Path,
    *,
    goals: Sequence[int],
    robots: int,
    pallet: bool,
    show: Callable[[Sequence[DemoRobot]], None],
) -> list[Run]:
    """The runs as the evaluators published them. The last of several robots is badly localised.

    `goals` are places in the tour, from 0.
    """
    _stay_on_loopback()
    names = [f"robot{number}" for number in range(1, robots + 1)]
    namespaces = [NAMESPACE] if robots == 1 else [f"{NAMESPACE}/{name}" for name in names]
    with ros_session() as stop, ExitStack() as stack:
        node = rclpy.create_node("robots", namespace=NAMESPACE, start_parameter_services=False)
        stack.callback(node.destroy_node)
        lost = namespaces[-1] if robots > 1 else None
        fleet = [
            DemoRobot(node, n, world.TourDriver(lost=n == lost, pallet=pallet)) for n in namespaces
        ]
        loop = _Loop(Spinner(node), stop, lambda: show(fleet))
        for name, namespace in zip(names, namespaces, strict=True):
            chosen = {k: v for k, v in settings.given.items() if not k.startswith("topics.")}
            own = {"robot.name": name, "robot.profile": "", "store.path": store}
            loop.checks.append(stack.enter_context(_evaluator(namespace, _DEFAULTS | chosen | own)))
        loop.until(lambda: all(robot.is_watched for robot in fleet), "evaluator")
        loop.drive(fleet)
        for index in goals:
            for robot in fleet:
                robot.go_to(index)
            loop.drive(fleet)
            loop.until(lambda: all(robot.is_scored for robot in fleet), "scores", fleet)
    return [run for robot in fleet for run in robot.runs.values()]
