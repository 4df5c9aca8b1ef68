"""The scenario file: start and goal poses that people can edit."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from navmetrics_ros.core.settings import SPECS
from navmetrics_ros.core.settings.commas import TypedList, check_spacing
from navmetrics_ros.core.settings.schema import Spec
from navmetrics_ros.core.values import nearest
from navmetrics_ros.errors import NavmetricsError, SettingsError
from navmetrics_ros.yaml_file import read_yaml

MAX_SCENARIOS = 2000
_MAX_NAME = 200
_COORDINATE = Spec(float, 0.0, "metres", low=-1e7, high=1e7)
_YAW = Spec(float, 0.0, "radians", low=-6.3, high=6.3)
# Passed on to the evaluator under these names. At the top of a file, the first two are defaults.
_RULES = {
    "timeout_s": SPECS["run.timeout_s"],
    "deadline_s": SPECS["run.deadline_s"],
    "optimal_length_m": Spec(float, None, "metres", high=1e7),
}
_SHARED_RULES = ("timeout_s", "deadline_s")


class ScenarioError(NavmetricsError):
    """Scenarios that cannot be read or drawn."""


class ScenarioPose(NamedTuple):
    """A start or a goal, in metres and radians."""

    x: float
    y: float
    yaw: float = 0.0


@dataclass(frozen=True)
class Scenario:
    """A start and a goal to drive between. `note` is written to the file as a comment."""

    id: str
    start: ScenarioPose
    goal: ScenarioPose
    frame: str = "map"
    rules: Mapping[str, float] = field(default_factory=dict)
    note: str = field(default="", compare=False)


def checksum(start: ScenarioPose, goal: ScenarioPose) -> str:
    return f"{zlib.crc32(repr([*start, *goal]).encode()):08x}"


def read_scenarios(path: Path) -> list[Scenario]:
    document = read_yaml(path)
    try:
        return _scenarios({"scenarios": document} if isinstance(document, list) else document)
    except (ScenarioError, SettingsError) as error:
        raise ScenarioError(f"{path}: {error}") from error


def _scenarios(document: Any) -> list[Scenario]:
    if isinstance(document, dict) and "image" in document:
        raise ScenarioError("this is a map; draw scenarios from it with `navmetrics scenarios`")
    top = _entries(document or {}, ("scenarios", "frame", *_SHARED_RULES))
    items = top.get("scenarios")
    if not isinstance(items, list) or not items:
        raise ScenarioError("it needs a list under `scenarios:`, each with a start and a goal")
    if len(items) > MAX_SCENARIOS:
        raise ScenarioError(f"it has more than {MAX_SCENARIOS} scenarios")
    frame, shared = _name("frame", top.get("frame", "map")).lstrip("/"), _rules(top)
    scenarios: list[Scenario] = []
    for number, item in enumerate(items, 1):
        try:
            entries = _entries(item, ("id", "start", "goal", *_RULES))
            chained = scenarios and "start" not in entries
            start = scenarios[-1].goal if chained else pose_from("start", entries.get("start"))
            goal = pose_from("goal", entries.get("goal"))
            name = _name("id", entries.get("id", checksum(start, goal)))
            scenarios.append(Scenario(name, start, goal, frame, shared | _rules(entries)))
        except (ScenarioError, SettingsError) as error:
            raise ScenarioError(f"scenario {number}: {error}") from error
    ((name, count),) = Counter(scenario.id for scenario in scenarios).most_common(1)
    if count > 1:
        raise ScenarioError(f"{count} scenarios have the id {name!r}; each needs its own")
    return scenarios


def _entries(item: Any, known: Collection[str]) -> dict[str, Any]:
    if not isinstance(item, dict):
        raise ScenarioError(f"expected `key: value` lines, with the keys {', '.join(known)}")
    entries = {key.strip().lower(): value for key, value in item.items()}
    for key in entries:
        if key not in known:
            raise ScenarioError(f"unknown key {key[:60]!r}; the nearest is {nearest(key, known)}")
    return {key: value for key, value in entries.items() if value not in ("", "~", "null")}


def _name(key: str, value: Any) -> str:
    name = value.strip() if isinstance(value, str) else ""
    if not (0 < len(name) <= _MAX_NAME and name.isprintable()):
        raise ScenarioError(f"{key} must be a name of 1 to {_MAX_NAME} characters, on one line")
    return name


def _number(spec: Spec, key: str, value: Any) -> float | None:
    if not isinstance(value, str):
        raise ScenarioError(f"{key} must be a number")
    number = spec.parse(key, value)
    return number if isinstance(number, float) else None


def _rules(entries: Mapping[str, Any]) -> dict[str, float]:
    rules = {
        key: _number(spec, key, entries[key]) for key, spec in _RULES.items() if key in entries
    }
    return {key: value for key, value in rules.items() if value is not None}


def pose_from(key: str, value: Any) -> ScenarioPose:
    if isinstance(value, dict):
        named = _entries(value, ScenarioPose._fields)
        value = [named.get("x"), named.get("y"), named.get("yaw", "0")]
    # Both readings of [3, 2,0] and of [0,0, 0] give one pose.
    if isinstance(value, TypedList) and not re.fullmatch(r"[^,]+, [^,]+,0|[^,]+,0, 0", value.text):
        check_spacing(key, value.text)
    if not isinstance(value, list) or len(value) not in (2, 3):
        raise ScenarioError(f"{key} must be [x, y] or [x, y, yaw], with decimal points, not commas")
    parts = ((_COORDINATE, "x"), (_COORDINATE, "y"), (_YAW, "yaw, in radians,"))
    numbers = (
        _number(spec, f"{key} {name}", item)
        for (spec, name), item in zip(parts, value, strict=False)
    )
    return ScenarioPose(*(number or 0.0 for number in numbers))


def scenarios_text(scenarios: Sequence[Scenario], heading: Sequence[str] = ()) -> str:
    """The file for drawn scenarios, which share a frame and have no rules of their own."""
    lines = [f"# {line}" for line in heading]
    lines += [
        "# Poses are [x, y, yaw], in metres and radians. Runs are paired by id, so give a",
        "# scenario a new id when you move its start or goal.",
        _line("frame", scenarios[0].frame),
        "scenarios:",
    ]
    for scenario in scenarios:
        lines += [
            f"  - {_line('id', scenario.id)}" + (scenario.note and f"  # {scenario.note}"),
            f"    start: {_pose_text(scenario.start)}",
            f"    goal: {_pose_text(scenario.goal)}",
        ]
    return "\n".join(lines) + "\n"


def write_scenarios(text: str, path: Path, *, force: bool) -> None:
    if path.is_file() and path.read_bytes() != text.encode() and not force:
        raise ScenarioError(f"{path} exists and may hold edits; --force replaces it")
    path.write_text(text, encoding="utf-8")


def _line(key: str, text: str) -> str:
    return yaml.safe_dump({key: text}, allow_unicode=True, width=math.inf).strip()


def _pose_text(pose: ScenarioPose) -> str:
    return f"[{', '.join(str(number + 0.0) for number in pose)}]"
