"""What a graph or a bag lacks for a full score, and the setting that fixes it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import yaml

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.frames import Locator
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import RunWarning
from navmetrics_ros.inputs.fields import MapMessage
from navmetrics_ros.inputs.maps import LatestMap
from navmetrics_ros.inputs.selection import Selection, record_command
from navmetrics_ros.inputs.specs import BATTERY, CONTACT, MAP, Find, Input, InputSpec


@dataclass(frozen=True)
class Traffic:
    """What came on one input. Reliability and durability are known only live."""

    input: Input
    count: int
    rate_hz: float | None
    problem: RunWarning | None = None
    reliable: bool | None = None
    latched: bool | None = None


@dataclass(frozen=True)
class Diagnosis:
    """What the doctor found."""

    traffic: Sequence[Traffic]
    problems: Sequence[str]
    params_file: str
    record_command: str


class Examination:
    """Watches the observations for what the topics' names cannot tell."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._locator = Locator(settings.frames.map)
        self._maps = LatestMap(settings)
        self._stamped = self._current = self._forces = False
        self._charges: set[float] = set()

    def feed(self, decoded: object) -> None:
        if isinstance(decoded, obs.Pose):
            self._locator.place(decoded)
            self._stamped = self._stamped or decoded.stamp_s > 0
        elif isinstance(decoded, obs.Transforms):
            self._locator.feed(decoded)
        elif isinstance(decoded, MapMessage):
            self._locator.use_map(self._maps.feed(decoded))
        elif isinstance(decoded, obs.Battery):
            self._current = self._current or abs(decoded.current_a) > 0
            if decoded.charge_ah > 0 and len(self._charges) < 3:
                self._charges.add(decoded.charge_ah)
        elif isinstance(decoded, obs.Contact):
            self._forces = self._forces or bool(decoded.forces_n)

    def diagnosis(
        self, selection: Selection, traffic: Sequence[Traffic], namespace: str, *, simulated: bool
    ) -> Diagnosis:
        problems = [f"{role}: {text}" for role, text in selection.problems.items()]
        problems += (problem for item in traffic for problem in _topic_problems(item))
        problems += self._problems({item.input.spec: item for item in traffic})
        return Diagnosis(
            traffic,
            problems,
            self._params_file(traffic, namespace, simulated),
            record_command(selection, namespace, simulated),
        )

    def _problems(self, heard: dict[InputSpec, Traffic]) -> Iterator[str]:
        settings, pose = self._settings, self._locator.pose
        if pose and not self._stamped:
            yield "odom: its stamps are zero, so arrival time is used; see topics.odom"
        if pose and self._locator.correction() is None:
            yield (
                f"tf: no transform from {pose.frame} to {self._locator.map_frame}, so the robot "
                f"cannot be placed on the map; start the localiser, or set frames.map: {pose.frame}"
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
                "record with the command below"
            )
        if settings.robot.assumed:
            yield f"profile: these values are assumptions: {', '.join(settings.robot.assumed)}"

    def _params_file(self, traffic: Sequence[Traffic], namespace: str, simulated: bool) -> str:
        values: dict[str, object] = {"use_sim_time": simulated}
        values["robot.radius_m"] = self._settings.robot.radius_m
        values |= {k: v for k, v in self._settings.given.items() if v is not None and v != ()}
        values.pop("topics.namespace", None)
        bumpers = []
        for source in (item.input for item in traffic):
            name = source.topic.removeprefix(f"{namespace}/")
            if source.spec.find is Find.ONE:
                values[source.spec.setting] = name
            elif source.spec is CONTACT and source.trusted:
                bumpers.append(name)
        values |= {"topics.contact": bumpers} if bumpers else {}
        plain = {k: list(v) if isinstance(v, tuple) else v for k, v in values.items()}
        text = yaml.safe_dump({"/**/navmetrics": {"ros__parameters": plain}}, allow_unicode=True)
        for key, what in (("robot.mass_kg", "your robot's mass"), ("cost.hardware", "its price")):
            text += "" if key in values else f"    # {key}: {what}\n"
        return text


def _topic_problems(item: Traffic) -> Iterator[str]:
    spec, topic = item.input.spec, item.input.topic
    if item.problem:
        yield f"{spec.role}: {item.problem.text}"
    elif not item.count and spec.find is Find.ONE:
        yield f"{spec.role}: {topic} is silent; check its driver, or set {spec.setting}"
    if spec is CONTACT and item.reliable is False:
        yield f"contact: {topic} has best-effort QoS: it is heard, but a brief hit can be lost"
    if spec is MAP and item.latched is False:
        yield f"map: {topic} has volatile QoS, so a late start misses it; set reference.map_file"
