"""The node `fleet_monitor`."""

import contextlib
import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, wait
from dataclasses import replace
from datetime import timezone
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from std_msgs.msg import Float64, String

from navmetrics_ros.config import default_store
from navmetrics_ros.core.record import to_json
from navmetrics_ros.core.values import MAX_TEXT
from navmetrics_ros.errors import SettingsError, StoreError
from navmetrics_ros.present import sla_text
from navmetrics_ros.present.site.pages import Site
from navmetrics_ros.present.site.server import Server
from navmetrics_ros.ros.diagnostics import ERROR, OK, Check, Diagnostics
from navmetrics_ros.ros.fleet_link import RUN_TOPIC, RobotConnection, messages, parked
from navmetrics_ros.ros.outputs import latched
from navmetrics_ros.ros.parameters import NODE_OPTIONS, settings_of
from navmetrics_ros.ros.spin import Spinner, ros_session
from navmetrics_ros.sla.monitor import Monitor
from navmetrics_ros.sla.rules import Rules, read_rules
from navmetrics_ros.sla.service import Service, Snapshot
from navmetrics_ros.sla.status import WINDOW_FIGURES
from navmetrics_ros.store.history import RunFilter
from navmetrics_ros.store.sources import is_postgres
from navmetrics_ros.store.sqlite import Store
from navmetrics_ros.store.sqlite.forwarding import note_alive
from navmetrics_ros.store.startup import check_store
from navmetrics_ros.store.threaded import ThreadedStore
from navmetrics_ros.store.watched import WatchedSource

TICK_S = 0.25
_SURVEY_S = 1.0
_REFRESH_S = 2.0
_NAMED = 10
_FINISH_S = 3.0


class FleetMonitor(Node):
    """Stores the runs of every evaluator on the graph, and judges them by the SLA rules.

    In: each namespace's navmetrics/{run, summary, backlog}, and /diagnostics.
    Out: navmetrics/fleet/{status, robots, robots_breached} and one topic a figure, /diagnostics,
    and each namespace's navmetrics/backlog/request.
    """

    def __init__(self, chosen: Mapping[str, object], stack: contextlib.ExitStack) -> None:
        super().__init__("fleet_monitor", **NODE_OPTIONS)
        stack.callback(self.destroy_node)
        settings = settings_of(self, chosen)
        rules = read_rules(settings.sla.rules_file) if settings.sla.rules_file else Rules()
        path = settings.store.path or default_store().with_name("fleet.db")
        if is_postgres(path):
            raise SettingsError("the monitor's store is a file; `navmetrics sync` forwards it")
        self._store = ThreadedStore(Path(path).expanduser())
        stack.callback(self._store.close)
        check_store(self._store.path)
        every_run = RunFilter(zone=rules.zone or timezone.utc)
        watched = WatchedSource(self._store.path, where=every_run, own=True)
        self._service = Service(watched, Monitor(rules), period_s=_REFRESH_S)
        self._collected_s = time.monotonic()
        stack.callback(self._service.close)
        if settings.metrics.port:
            site = Site(self._service, shown=self._for_pages)
            server = Server(settings.metrics.host, settings.metrics.port, site.routes)
            stack.callback(server.close)
            self.get_logger().info(f"Serving {server.url}/")
        self._links: dict[str, RobotConnection] = {}
        self._heard: dict[str, float] = {}
        self._met: set[str] = set()
        self._surveyed_s = self._published_s = -math.inf
        self._collecting: Future[None] | None = None
        self._shown: Snapshot | None = None
        self._beats = parked(self, DiagnosticArray, "/diagnostics", 4000)
        self._diagnostics = Diagnostics(self, "")  # no robot's name, so it is no heartbeat
        self._floats = {
            name: self.create_publisher(Float64, f"navmetrics/fleet/{name}", latched())
            for name in (*(figure.name for figure in WINDOW_FIGURES), "robots", "robots_breached")
        }
        self._status = self.create_publisher(String, "navmetrics/fleet/status", latched())
        self.get_logger().info(f"Collecting the fleet's runs into {self._store.path}")

    def tick(self) -> None:
        """All but publishing is left to the store's thread."""
        if self._collecting is None or self._collecting.done():
            with contextlib.suppress(StoreError):  # diagnostics tell of it
                if self._collecting:
                    self._collecting.result()
            self._collecting = self._store.submit(self._collect)
        if time.monotonic() - self._published_s >= _SURVEY_S:
            self._published_s = time.monotonic()
            self._publish(self._service.snapshot)

    def finish(self) -> None:
        """What this does not store in time, the robots still hold."""
        wait([self._store.submit(self._collect)], timeout=_FINISH_S)

    def _for_pages(self) -> Snapshot:
        """A store that can be read but not written holds an old state too."""
        snapshot, trouble = self._service.snapshot, self._store.trouble()
        if snapshot.read_s is None or not trouble:
            return snapshot
        return replace(snapshot, problem=trouble, read_s=min(snapshot.read_s, self._collected_s))

    def _collect(self, store: Store) -> None:
        for array in messages(self._beats, holding=b"navmetrics: "):
            names = {s.hardware_id for s in array.status if s.name.startswith("navmetrics: ")}
            self._heard |= {name: time.time() for name in names if 0 < len(name) <= MAX_TEXT}
        for link in self._links.values():
            self._heard |= dict.fromkeys(link.work(store), time.time())
        if time.monotonic() - self._surveyed_s >= _SURVEY_S:
            self._survey(store)
            self._surveyed_s = time.monotonic()
        self._collected_s = time.monotonic()

    def _survey(self, store: Store) -> None:
        """Find new evaluators, and record which are alive."""
        for topic, types in self.get_topic_names_and_types():
            namespace = topic.removesuffix(RUN_TOPIC)
            is_evaluator = topic.endswith(f"/{RUN_TOPIC}") and types == ["std_msgs/msg/String"]
            if is_evaluator and namespace not in self._links:
                monitor = store.meta("store_id") or ""
                self._links[namespace] = RobotConnection(self, namespace, monitor)
                self.get_logger().info(f"Found an evaluator in {namespace}")
        origins = defaultdict(list)
        for link in self._links.values():
            for robot, store_id in link.evaluators():
                origins[robot].append(store_id)
        self._heard |= dict.fromkeys(origins.keys() - self._met, time.time())
        note_alive(store, self._heard, origins)
        self._met.update(self._heard)
        self._heard = {}

    def _publish(self, snapshot: Snapshot) -> None:
        status = snapshot.status
        if snapshot is not self._shown:
            self._shown = snapshot
            figures = {f.name: status.fleet.figures.values[f.name] for f in WINDOW_FIGURES}
            figures |= {"robots": len(status.robots), "robots_breached": status.counts["breached"]}
            for name, value in figures.items():
                self._floats[name].publish(
                    Float64(data=math.nan if value is None else float(value))
                )
            self._status.publish(
                String(data=to_json(status.to_dict() | {"problem": snapshot.problem}))
            )
        worst = [robot for robot in status.robots[:_NAMED] if sla_text.LEVELS[robot.state]]
        values = {r.name: "; ".join(sla_text.reasons(r, status.now_s)) for r in worst}
        values["(fleet)"] = "; ".join(sla_text.troubles(status.fleet)) or status.fleet.state.words
        message = f"{status.state.words}. {sla_text.headcount(status)}"
        problem = self._store.trouble() or snapshot.problem
        self._diagnostics.publish(
            [
                Check("fleet sla", sla_text.LEVELS[status.state], message, values, list(values)),
                Check("fleet store", ERROR if problem else OK, problem or "saving", cause=problem),
            ]
        )


def run_monitor(ros_args: Sequence[str], chosen: Mapping[str, object]) -> None:
    """Run the node until SIGINT or SIGTERM."""
    with ros_session(ros_args) as stop, contextlib.ExitStack() as stack:
        node = FleetMonitor(chosen, stack)
        spinner = Spinner(node)
        while not stop.is_set():
            node.tick()
            spinner.spin_for(TICK_S)
        node.finish()
