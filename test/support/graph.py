"""A real ROS graph for tests: the evaluator in a process, and a peer node in this one."""

import contextlib
import ctypes
import json
import os
import random
import re
import signal
import subprocess
import sys
import threading
import time
from importlib.util import find_spec

from support import standins
from support.needs import need

DEADLINE_S = 40.0
STRAIGHT = {"reference.sources": "[straight]"}


def need_ros(*, nav2_msgs=False):
    need(find_spec("rclpy"), "rclpy is not installed")
    if nav2_msgs:
        need(standins.available(), "nav2_msgs is missing: `make setup` builds stand-ins for it")
        _load_standins()


def _load_standins():
    """Into this process, whose library path was fixed when it started."""
    if standins.real_nav2_msgs() or str(standins.SITE_PACKAGES) in sys.path:
        return
    libraries = sorted((standins.PREFIX / "lib").glob("*.so"))
    for _ in range(6):  # each pass loads those whose own needs are met
        for library in libraries:
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(library))
    sys.path.append(str(standins.SITE_PACKAGES))


def own_domain():
    """Never 0, which a robot on this computer may use, and never a parallel test worker's."""
    workers = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1))
    worker = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0")[2:])
    return random.SystemRandom().choice(range(1 + worker, 101, workers))


def until(condition, what="the condition", deadline_s=DEADLINE_S):
    """The condition's first true value."""
    end_s = time.monotonic() + deadline_s
    while not (value := condition()):
        assert time.monotonic() < end_s, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.02)
    return value


def qos(depth=10, *, latched=False, reliable=True):
    from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

    return QoSProfile(
        depth=depth,
        durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
    )


def call(client, **fields):
    until(client.service_is_ready, client.srv_name)
    future = client.call_async(client.srv_type.Request(**fields))
    until(future.done, client.srv_name)
    return future.result()


class Process:
    """A child with its output in a file, which is killed if the test itself dies."""

    def __init__(self, command, log, env):
        self.log = log
        with log.open("w") as output:
            self.popen = subprocess.Popen(
                ["timeout", "-s", "KILL", "900", *map(str, command)],
                env=env,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )

    @property
    def output(self):
        """Both streams, less what Fast DDS says when it loses a race for a shared-memory port."""
        return re.sub(r".*RTPS_TRANSPORT_SHM.*\n", "", self.log.read_text())

    def wait(self):
        return self.popen.wait(DEADLINE_S)

    def stop(self, number=signal.SIGINT):
        """Signal the whole group, as a terminal does, and return the exit code."""
        if self.popen.poll() is None:
            os.killpg(self.popen.pid, number)
        return self.wait()

    def end(self):
        """`ros2 launch` can hang on the second SIGINT that `timeout` passes on."""
        try:
            self.stop()
        except subprocess.TimeoutExpired:
            self.stop(signal.SIGKILL)


class Listener:
    """What an evaluator publishes."""

    def __init__(self, node, namespace=""):
        from diagnostic_msgs.msg import DiagnosticArray
        from std_msgs.msg import String

        self.records, self.summaries, self.diagnostics = [], [], {}
        self._node, self._prefix, self._floats = node, f"{namespace}/navmetrics/", {}
        for name, into in (("run", self.records), ("summary", self.summaries)):
            keep = lambda message, into=into: into.append(json.loads(message.data))  # noqa: E731
            node.create_subscription(String, self._prefix + name, keep, qos(100, latched=True))
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)

    def _on_diagnostics(self, array):
        self.diagnostics |= {s.name.removeprefix("navmetrics: "): s for s in array.status}

    def floats(self, name):
        """Every value of a Float64 topic, as a list that grows."""
        from std_msgs.msg import Float64

        if name not in self._floats:
            values = self._floats[name] = []
            profile = qos(100, latched=not name.startswith("current/"))
            keep = lambda message: values.append(message.data)  # noqa: E731
            self._node.create_subscription(Float64, self._prefix + name, keep, profile)
        return self._floats[name]

    @property
    def runs(self):
        """The latest record of each run, in order of first appearance."""
        return list({record["id"]: record for record in list(self.records)}.values())

    def run(self, index, condition=lambda run: True):
        def found():
            runs = self.runs
            return len(runs) > index and condition(runs[index]) and runs[index]

        return until(found, lambda: f"run {index}; there are {self.runs}")

    def diagnostic(self, part, text):
        def found():
            status = self.diagnostics.get(part)
            return status and text in f"{status.message} {status.values}" and status

        return until(found, lambda: f"{text!r} in {self.diagnostics.get(part)}")


class Graph:
    """A domain of its own on loopback, with a node that is spun in the background."""

    def __init__(self, folder, domain=None, *, quiet=False):
        import rclpy
        from rclpy.executors import SingleThreadedExecutor

        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
        if os.environ.get("ROS_DISTRO") == "humble":
            os.environ["ROS_LOCALHOST_ONLY"] = "1"
        self.folder, self.store, self._quiet = folder, folder / "runs.db", quiet
        self.domain = domain or own_domain()
        self.context = rclpy.Context()
        self.context.init(args=[], domain_id=self.domain)
        self.node = rclpy.create_node("peer", context=self.context)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._processes, self._closing = [], threading.Event()
        self._thread = threading.Thread(target=self._spin, daemon=True)
        self._thread.start()

    def _spin(self):
        from rclpy.exceptions import InvalidHandle

        while not self._closing.is_set():
            with contextlib.suppress(InvalidHandle):  # a test destroyed something meanwhile
                self._executor.spin_once(timeout_sec=0.05)

    def spin_also(self, node):
        self._executor.add_node(node)

    def environment(self, *, nav2_msgs=True):
        extra = standins.environment() if nav2_msgs and standins.available() else {}
        return {**os.environ, **extra, "ROS_DOMAIN_ID": str(self.domain)}

    def start(self, *command, nav2_msgs=True):
        log = self.folder / f"process{len(self._processes)}.log"
        self._processes.append(Process(command, log, self.environment(nav2_msgs=nav2_msgs)))
        return self._processes[-1]

    def navmetrics(self, *arguments, nav2_msgs=True):
        return self.start(sys.executable, "-m", "navmetrics_ros", *arguments, nav2_msgs=nav2_msgs)

    def evaluator(self, parameters=None, *, namespace="", ready=True, nav2_msgs=True, remaps=()):
        """Start the evaluator, and by default wait until it says that it is scoring."""
        values = {"store.path": self.store, **(parameters or {})}
        rules = [*remaps, f"__ns:={namespace or '/'}"]
        flags = [("-p", f"{k}:={v}") for k, v in values.items()] + [("-r", rule) for rule in rules]
        arguments = [part for flag in flags for part in flag]
        process = self.navmetrics("node", "--ros-args", *arguments, nav2_msgs=nav2_msgs)
        if ready:
            until(lambda: "Scoring" in process.output, lambda: f"the node: {process.output}")
        return process

    def restart(self, process, parameters=None):
        """Kill an evaluator and start another. The dead one's subscriptions linger for a while,
        so a publisher's count of them does not say that the new one can hear it."""

        def subscriptions(topic):
            found = self.node.get_subscriptions_info_by_topic(topic)
            return {bytes(s.endpoint_gid) for s in found if s.node_name != self.node.get_name()}

        dead = {p.topic_name: subscriptions(p.topic_name) for p in self.node.publishers}
        process.stop(signal.SIGKILL)
        process = self.evaluator(parameters)
        for topic, old in dead.items():
            until(lambda: not old or subscriptions(topic) - old, topic)  # noqa: B023
        return process

    def listen(self, namespace=""):
        return Listener(self.node, namespace)

    def trigger_client(self, name):
        """Make it early: Fast DDS can drop the reply to a client that it has only just found."""
        from std_srvs.srv import Trigger

        return self.node.create_client(Trigger, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            process.end()
            if not self._quiet:
                print(process.output)
        self._closing.set()
        self._thread.join()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()
        for process in self._processes:
            assert "Traceback" not in process.output, process.output
