"""What a graph or a bag lacks for a full score, and the setting that fixes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import yaml

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.cost.doubts import price_doubts
from navmetrics_ros.core.engine import Engine
from navmetrics_ros.core.meters.lidar import LidarMeter
from navmetrics_ros.core.pose.geodesy import LOCAL_FRAME
from navmetrics_ros.core.pose.sources import TF, Origin
from navmetrics_ros.core.robot.setup import FoundIn, RobotSetup
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import EXAMPLE_PRICES, CostSettings
from navmetrics_ros.core.tracking.open_run import OpenRun
from navmetrics_ros.core.warnings import RunWarning, Warn, paired
from navmetrics_ros.inputs.declaration import Find, Input, InputSpec
from navmetrics_ros.inputs.fields import MapMessage
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.inputs.nav2_file import read_nav2_file
from navmetrics_ros.inputs.selection import Selection, record_command
from navmetrics_ros.inputs.specs import BATTERY, CONTACT, MAP, ODOM

_PRICED = {
    "cost.life_hours": "hours of runs in the robot's life",
    "cost.upkeep_per_hour": "service, software, lease and insurance",
    "cost.battery_per_kwh": "the pack's price over the kWh of its life",
    "cost.rescue": "someone helps after an abort, a timeout or a collision",
}
_RADIUS = "robot.radius_m"
# What the meters can find, by the input that is to blame.
_FINDINGS = {
    **dict.fromkeys(
        (
            Warn.ODOMETRY_ERRATIC.code,
            Warn.ODOMETRY_STRAYS.code,
            Warn.ODOMETRY_DISPUTED.code,
            Warn.POSE_FROZEN.code,
            Warn.POSE_FROM_TF.code,
            Warn.POSE_HELD.code,
            Warn.POSE_WANDERS.code,
            Warn.POSE_COARSE.code,
            Warn.TWIST_DISAGREES.code,
        ),
        ODOM.role,
    ),
    **dict.fromkeys((Warn.POWER_IMPLAUSIBLE.code, Warn.VOLTAGE_IMPLAUSIBLE.code), BATTERY.role),
}


@dataclass(frozen=True)
class Traffic:
    """What came on one input. Its publishers and their QoS are known only live."""

    input: Input
    count: int
    rate_hz: float | None
    problem: RunWarning | None = None
    reliable: bool | None = None
    latched: bool | None = None
    publishers: int | None = None


@dataclass(frozen=True)
class Diagnosis:
    """What the doctor found."""

    traffic: Sequence[Traffic]
    problems: Sequence[str]
    params_file: str
    record_command: str
    setup: RobotSetup
    pose_source: str | None = None


class Examination:
    """Watches the observations for what the topics' names cannot tell."""

    def __init__(self, settings: Settings, namespace: str) -> None:
        self._settings, self._namespace = settings, namespace
        self._engine = Engine(settings, Origin("", namespace=namespace), goal_sources=())
        self._locator, self.robot = self._engine.locator, self._engine.robot
        self.robot.on_parameters(read_nav2_file(settings, namespace))
        self._stretch: OpenRun | None = None
        self._maps = LatestMap(settings)
        self._stamped = self._current = self._forces = False
        self._charges: set[float] = set()

    def feed(self, source: Input, decoded: object, node_s: float) -> None:
        """Call it in order of arrival."""
        engine = self._engine
        engine.advance(node_s, 0.0)
        if source.spec is ODOM:
            engine.poses.use_topic(source.topic, guessed=source.guessed)
        engine.feed(self._maps.feed(decoded) if isinstance(decoded, MapMessage) else decoded)
        if pose := self._locator.pose:
            self._stretch = self._stretch or engine.goals.begin_stretch()
            self._stamped = self._stamped or pose.stamp_s > 0
        if isinstance(decoded, obs.Battery):
            self._current = self._current or abs(decoded.current_a) > 0
            if decoded.charge_ah > 0 and len(self._charges) < 3:
                self._charges.add(decoded.charge_ah)
        elif isinstance(decoded, obs.Contact):
            self._forces = self._forces or bool(decoded.forces_n)

    def diagnosis(
        self,
        selection: Selection,
        traffic: Sequence[Traffic],
        *,
        simulated: bool,
        ros1: bool = False,
    ) -> Diagnosis:
        namespace, pose_source = self._namespace, self._engine.origin.pose_source
        if pose_source == TF:
            selection.take_pose_from_tf()
        problems = [f"{role}: {text}" for role, text in selection.problems.items()]
        problems += (problem for item in traffic for problem in _topic_problems(item))
        problems += self._problems({item.input.spec: item for item in traffic})
        problems += self._findings()
        return Diagnosis(
            traffic,
            problems,
            self._params_file(traffic, namespace, simulated),
            record_command(selection, namespace, simulated, ros1=ros1),
            self.robot.setup,
            pose_source,
        )

    def _findings(self) -> Iterator[str]:
        """What a run over all that was heard would be warned of."""
        if self._stretch:
            run = self._engine.runs.snapshot(self._stretch, plots=False)
            for code, text in paired(run.warnings, run.warning_codes):
                if code in _FINDINGS:
                    yield f"{_FINDINGS[code]}: {text}"

    def _problems(self, heard: dict[InputSpec, Traffic]) -> Iterator[str]:
        settings, pose = self._settings, self._locator.pose
        if pose and not self._stamped:
            yield "odom: its stamps are zero, so arrival time is used; see topics.odom"
        if pose and self._locator.correction() is None and pose.frame != LOCAL_FRAME:
            yield (
                f"tf: no transform from {pose.frame} to {self._locator.map_frame}, so the robot "
                f"cannot be placed on the map; start the localiser, or set frames.map: {pose.frame}"
            )
        if frame := self._engine.meter(LidarMeter).unplaced:
            yield (
                f"scan: no transform from the robot's base to {frame}, so clearance comes from the "
                "map; publish or record tf_static"
            )
        if grid := self._maps.grid():
            yield from (f"map: {warning}" for warning in grid.warnings)
        else:
            yield f"map: {self._maps.problem}"
        served = self._current or len(self._charges) > 2 or settings.energy.idle_power_w is not None
        if BATTERY in heard and heard[BATTERY].count and not served:
            yield "battery: no current, so energy is unknown; set energy.idle_power_w for a model"
        if settings.robot.mass_kg is None and not self._forces:
            yield "mass: not set, so the impulse of a bumper hit is unknown; set robot.mass_kg"
        if not any(spec.opens_runs for spec in heard):
            yield (
                "goals: no Nav2 action status and no navmetrics/start; start Nav2, or for a bag "
                "record with the command below. Without them a bag's goals are inferred from "
                "goal_pose and plan"
            )
        yield from (f"robot: {doubt.text}" for doubt in self.robot.setup.doubts())
        yield from (f"prices: {doubt}" for doubt in price_doubts(settings))
        if assumed := [key for key in settings.robot.assumed if key != _RADIUS]:
            yield f"profile: these values are assumptions: {', '.join(assumed)}"

    def _params_file(self, traffic: Sequence[Traffic], namespace: str, simulated: bool) -> str:
        values: dict[str, object] = {"use_sim_time": simulated}
        values |= {k: v for k, v in self._settings.own().items() if v is not None and v != ()}
        values.pop("topics.namespace", None)
        bumpers = []
        for source in (item.input for item in traffic):
            name = source.topic.removeprefix(f"{namespace}/")
            if source.spec is ODOM and self._engine.origin.pose_source == TF:
                values[ODOM.setting] = "tf"
            elif source.spec.find is Find.ONE:
                values[source.spec.setting] = name
            elif source.spec is CONTACT and source.trusted:
                bumpers.append(name)
        values |= {"topics.contact": bumpers} if bumpers else {}
        plain = {k: list(v) if isinstance(v, tuple) else v for k, v in values.items()}
        text = yaml.safe_dump({"/**/navmetrics": {"ros__parameters": plain}}, allow_unicode=True)
        # What was found stays unset, so that it follows Nav2.
        setup = self.robot.setup
        where, radius_m = setup.sources["radius_m"], setup.paths.radius_m
        found = "assumed, not found" if where is FoundIn.ASSUMED else f"found in {where.value}"
        text += "" if _RADIUS in values else f"    # {_RADIUS}: {radius_m:g}  # {found}\n"
        for key, what in (("robot.mass_kg", "your robot's mass"), ("cost.hardware", "its price")):
            text += "" if key in self._settings.given else f"    # {key}: {what}\n"
        return text + _example_prices(self._settings)


def _example_prices(settings: Settings) -> str:
    """The running prices that nobody chose, each marked as an example."""
    unset = {key: price for key, price in EXAMPLE_PRICES.items() if key not in settings.given}
    lines = ["# EXAMPLE prices in dollars, not your robot's. Change or delete each of them."]
    if "cost.life_hours" in unset and "cost.hardware" not in settings.given:
        price = f"{CostSettings.hardware:,.0f} $"
        lines.append(f"# Depreciation takes CostNav's {price} until you set cost.hardware.")
    lines += [f"{key}: {price}  # example: {_PRICED[key]}" for key, price in unset.items()]
    return "".join(f"    {line}\n" for line in lines) if unset else ""


def _topic_problems(item: Traffic) -> Iterator[str]:
    spec, topic = item.input.spec, item.input.topic
    if item.problem:
        yield f"{spec.role}: {item.problem.text}"
    elif not item.count and spec.find is Find.ONE and not spec.loose:  # commands may pause
        yield f"{spec.role}: {topic} is silent; check its driver, or set {spec.setting}"
    if spec is ODOM and (item.publishers or 0) > 1:
        yield f"odom: {topic} has {item.publishers} publishers; stop or remap all but one"
    if spec is CONTACT and item.reliable is False:
        yield f"contact: {topic} has best-effort QoS: it is heard, but a brief hit can be lost"
    if spec is MAP and item.latched is False:
        yield f"map: {topic} has volatile QoS, so a late start misses it; set reference.map_file"
