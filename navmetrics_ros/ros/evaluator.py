"""The node `navmetrics`."""

import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import Trigger
from visualization_msgs.msg import MarkerArray

from navmetrics_ros.analysis.summary.figures import summary_of
from navmetrics_ros.bags.recorder import Recorder
from navmetrics_ros.core.cost.doubts import price_doubts
from navmetrics_ros.core.cost.models import model_lines
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.pose.sources import Origin
from navmetrics_ros.core.record import to_json
from navmetrics_ros.core.run import Outcome, Run, Source
from navmetrics_ros.core.warnings import Warn
from navmetrics_ros.inputs.contacts import condition
from navmetrics_ros.inputs.nav2_file import read_nav2_file
from navmetrics_ros.inputs.specs import NAV2_PARAMETERS
from navmetrics_ros.present.formats import cost_scope, scope_note
from navmetrics_ros.ros.backlog import Backlog
from navmetrics_ros.ros.calls import Calls
from navmetrics_ros.ros.diagnostics import ERROR, OK, WARN, Check, Diagnostics, InputHealth
from navmetrics_ros.ros.feed import LiveFeed, NodeClock
from navmetrics_ros.ros.graph import Graph
from navmetrics_ros.ros.markers import markers_of
from navmetrics_ros.ros.nav2_parameters import Nav2Reader
from navmetrics_ros.ros.outputs import Outputs, latched
from navmetrics_ros.ros.parameters import NODE_OPTIONS, settings_of
from navmetrics_ros.ros.rclpy_private import PARKED
from navmetrics_ros.ros.references import References
from navmetrics_ros.ros.spin import Spinner, ros_session
from navmetrics_ros.store.buffered import BufferedStore

if TYPE_CHECKING:
    from navmetrics_ros.present.robot_watch import RobotWatch

TICK_S = 0.2
_QUICK_TICK_S = 0.04
_UNWATCHED_TICK_S = 0.25  # waking costs as much as the work
_MOST_SHARE = 0.02  # of a core, for finding events under way
_PERIODS_S = {"diagnostics": 1.0, "events": 1.0, "checkpoint": 4.5}


class Evaluator(Node):
    """Scores each run of one robot. It sends no goal, no velocity and no initial pose.

    In: odometry, battery, contacts, tf, map, plan, goal_pose, the status and feedback of Nav2's
    navigate actions, navmetrics/{start, stop, context}; for causes, scan, cmd_vel, the behaviours'
    status, behavior_tree_log, collision_monitor_state and speed_limit; for the robot's size and
    limits, Nav2's parameters, published_footprint and the keep-out mask.
    Out: the score topics under navmetrics/, navmetrics/{run, events, summary, markers,
    nav2_parameters} and /diagnostics.
    Services: navmetrics/{cancel, reset}.
    """

    def __init__(self, chosen: Mapping[str, object]) -> None:
        super().__init__("navmetrics", **NODE_OPTIONS)
        settings = self._settings = settings_of(self, chosen)
        for text in settings.contact.fields:
            condition(text)  # a mistake shows now, not when the topic appears
        self._time = NodeClock(self)
        self._calls = Calls()
        self._references = References(self, settings, self._calls)
        told = self.create_publisher(
            String, NAV2_PARAMETERS.usual, latched(), callback_group=PARKED
        )
        self._nav2 = Nav2Reader(self, self._calls, lambda n: told.publish(String(data=to_json(n))))
        graph = Graph(self, settings)
        store = self._store = BufferedStore(settings, settings.robot.name or graph.namespace[1:])
        self._engine = Engine(
            settings,
            Origin(store.robot, namespace=graph.namespace),
            sources=(Source.NAV2, Source.MAP),
            salt=uuid.uuid4().hex,
            is_stored=store.is_stored,
        )
        self._engine.feed(read_nav2_file(settings, graph.namespace))
        self._watch: RobotWatch | None = None
        if settings.sla.rules_file or settings.metrics.port:
            from navmetrics_ros.present import robot_watch

            self._watch = robot_watch.RobotWatch(settings, store.path, store.robot)
        self._recorder = Recorder(settings.record, store.robot) if settings.record.folder else None
        last_started_s = store.last_started_s
        self._feed = LiveFeed(
            graph, self._time, self._engine, self._references.maps, last_started_s, self._recorder
        )
        self._inputs = InputHealth(graph, settings)
        self._diagnostics = Diagnostics(self, store.robot)
        self._outputs = Outputs(self)
        Backlog(self, store.threaded, store.robot)
        self._markers = self.create_publisher(
            MarkerArray, "navmetrics/markers", latched(), callback_group=PARKED
        )
        self.create_service(Trigger, "navmetrics/cancel", self._on_cancel)
        self.create_service(Trigger, "navmetrics/reset", self._on_reset)
        self._due_s = dict.fromkeys(_PERIODS_S, 0.0)
        self._scores = Check("scores", OK, "no scored runs yet")
        for line, reason in store.side.unreadable.items():
            self.get_logger().warning(f"cannot recover {line}: {reason}")
        self._publish(store.poll())
        self.get_logger().info(f"Scoring {store.robot} as '{settings.label}' into {store.path}")
        self.get_logger().info(f"The {scope_note(model_lines(settings.cost), settings.cost.model)}")
        for doubt in price_doubts(settings):
            self.get_logger().warning(doubt)

    @property
    def calling(self) -> bool:
        return bool(self._calls)

    def tick(self) -> float:
        """Do what is due, and return the time until the next tick."""
        tracker = self._engine.runs
        self._calls.tick()
        self._nav2.tick()
        self._feed.drain()
        if tracker.open and self._needs_way_left():
            tracker.ask_left()
        self._references.exchange(self._engine)
        self._finish(tracker.poll())
        if tracker.open:
            self._show_progress()
        self._publish(self._store.poll())
        if self._is_due("diagnostics"):
            self._diagnostics.publish(list(self._checks()))
        if tracker.holding_back or self._store.hurried:
            return _QUICK_TICK_S
        return TICK_S if self._outputs.current_wanted else _UNWATCHED_TICK_S

    def close(self) -> None:
        self._feed.drain()
        self._references.exchange(self._engine)
        self._engine.runs.end_all(Outcome.INTERRUPTED, Warn.NODE_STOPPED())
        self._finish(self._engine.runs.poll(flush=True))
        self._publish(self._store.close())
        if kept := self._store.waiting().aside:
            self.get_logger().warning(
                f"{kept} runs are kept in {self._store.path}-aside-*, until the node starts again"
            )
        self._references.close()
        if self._recorder:
            self._recorder.close()
        if self._watch:
            self._watch.close()
        self._store.check_kept()

    def _is_due(self, task: str) -> bool:
        now_s = time.monotonic()
        due = now_s >= self._due_s[task]
        if due:
            self._due_s[task] = now_s + _PERIODS_S[task] - TICK_S / 2
        return due

    def _needs_way_left(self) -> bool:
        """It costs a search of the map, and only subscribers and the next checkpoint read it."""
        soon = self._due_s["checkpoint"] - time.monotonic() < 1.0
        outputs = self._outputs
        return soon or outputs.current_wanted or outputs.events_wanted or self._is_drawn()

    def _finish(self, runs: Sequence[Run]) -> None:
        if not runs:
            return
        self._store.save(runs, self._engine.runs.maps.values())
        for run in runs:
            self._outputs.events(run, finished=True)
        if not self._engine.runs.open:
            self._outputs.current(runs[-1], self._engine.live() | {"power_w": None})
            self._draw(runs[-1], finished=True)
        self._due_s["checkpoint"] = 0.0  # the next run is kept from its first tick

    def _publish(self, saved: Sequence[Run]) -> None:
        """Runs that are on disk, then the scores, which go on even while the disk does not."""
        store, settings = self._store, self._settings
        for run in saved:
            self._outputs.run(run)
            spl = "unknown" if run.spl is None else f"{run.spl:.3f}"
            score = f"SPL {spl}" if run.scored else "not scored"
            self.get_logger().info(f"Run {run.id[:8]}: {run.outcome}, {score}")
        if (scores := store.new_scores()) is None:
            return
        overall, recent = (summary_of(t, cost_model=settings.cost.model) for t in scores.tallies())
        about = {"robot": store.robot, "label": settings.label, "store_id": scores.store_id}
        self._outputs.summary(overall, recent, about)
        doubts = "; ".join(overall.warnings) or f"{overall.scored} scored runs"
        money = overall.headline
        known = money.cost_per_run is not None
        scope = cost_scope(money.known_lines if known else model_lines(settings.cost))
        doubts += f"; cost covers {scope}" if known or not overall.scored else "; cost is unknown"
        missing = money.incomplete
        level = WARN if overall.scored and missing else OK
        self._scores = Check("scores", level, doubts, cause=missing)
        if self._watch:
            self._watch.update(overall, saved)

    def _show_progress(self) -> None:
        tracker = self._engine.runs
        watched = self._is_due("events") and (self._is_drawn() or self._outputs.events_wanted)
        began_s, cpu_s = time.monotonic(), time.thread_time()
        if watched or self._outputs.current_wanted:
            run = tracker.snapshot(tracker.open[-1], plots=watched)
            self._outputs.current(run, self._engine.live())
        if watched:
            self._outputs.events(run, finished=False)
            if self._is_drawn():
                self._draw(run, finished=False)
            # A run of hours takes longer to read, and so is read less often.
            later_s = began_s + (time.thread_time() - cpu_s) / _MOST_SHARE
            self._due_s["events"] = max(self._due_s["events"], min(later_s, began_s + 5.0))
        if self._is_due("checkpoint"):
            unsaved = tracker.unsaved()
            runs, ran_on = list(map(tracker.snapshot, unsaved)), unsaved[-1].map
            self._store.checkpoint(runs, ran_on.grid() if ran_on else None)

    def _is_drawn(self) -> bool:
        return bool(self._markers.get_subscription_count())

    def _draw(self, run: Run, *, finished: bool) -> None:
        currency = self._settings.cost.currency
        self._markers.publish(markers_of(run, finished=finished, currency=currency))

    def _checks(self) -> Iterator[Check]:
        yield from self._inputs.checks()
        if not self._time.started:
            yield Check("clock", WARN, "use_sim_time is set, but nothing publishes /clock")
        yield self._setup_check()
        yield self._references.check()
        yield self._store_check()
        if recorder := self._recorder:
            level = WARN if recorder.problem else OK
            yield Check("recording", level, recorder.problem or f"into {recorder.path}")
        yield self._scores
        yield Check("sla", *self._watch.status()) if self._watch else Check("sla", OK, "no rules")

    def _setup_check(self) -> Check:
        setup = self._engine.robot.setup
        values = {name: f"{e['value']} ({e['source']})" for name, e in setup.as_field().items()}
        doubts = "; ".join(doubt.text for doubt in setup.doubts())
        message = doubts or f"a radius of {setup.paths.radius_m:g} m"
        return Check("robot", WARN if doubts else OK, message, values, doubts)

    def _store_check(self) -> Check:
        store = self._store
        trouble, (aside, unsaved) = store.threaded.trouble(), store.waiting()
        values = {"path": str(store.path), "unsaved runs": str(unsaved), "runs aside": str(aside)}
        if not trouble:
            return Check("store", OK, "saving", values)
        if store.side.problem:
            return Check("store", ERROR, f"{trouble}; runs wait in memory", values, trouble)
        level = ERROR if store.threaded.problem and not store.threaded.locked else WARN
        message = f"{trouble}; {aside} runs are kept beside it" if aside else trouble
        return Check("store", level, message, values, trouble)

    def _on_cancel(self, _: Any, response: Any) -> Any:
        self._feed.drain()
        response.success = (
            self._engine.runs.end_all(Outcome.CANCELED, Warn.CANCELED_BY_SERVICE()) > 0
        )
        response.message = "the run is cancelled" if response.success else "no run is under way"
        return response

    def _on_reset(self, _: Any, response: Any) -> Any:
        self._feed.drain()
        self._finish(self._engine.runs.poll(flush=True))
        response.success = self._store.reset()
        begun = "a new tally has begun; every run is kept"
        response.message = begun if response.success else self._store.threaded.problem or ""
        self._publish(self._store.poll())
        return response


def run_evaluator(ros_args: Sequence[str], chosen: Mapping[str, object]) -> None:
    """Run the node until SIGINT or SIGTERM. Raises StoreError if runs were lost."""
    with ros_session(ros_args) as stop:
        node = Evaluator(chosen)
        spinner = Spinner(node)
        try:
            while not stop.is_set():
                began_s = time.monotonic()
                left_s = node.tick() - (time.monotonic() - began_s)
                (spinner.spin_for if node.calling else spinner.serve_for)(left_s)
        finally:
            try:
                node.close()
            finally:
                node.destroy_node()
