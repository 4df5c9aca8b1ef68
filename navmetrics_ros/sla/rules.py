"""SLA rules, and their YAML file."""

import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from navmetrics_ros.core.metrics import HIGHER, METRICS, SHARE, Metric, Unit, by_any_name
from navmetrics_ros.core.values import nearest
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.exchange.dates import UNITS_S, seconds_from_text
from navmetrics_ros.yaml_file import read_yaml

MAX_WINDOW_RUNS = 100_000
MAX_WINDOWS = 10
DEFAULT_SILENCE_S = 300.0
_SHARED = ("window", "min_runs", "at_risk_burn")
_TOP = (*_SHARED, "robot", "fleet", "silent_after", "no_arrival_after", "expected", "retired")


@dataclass(frozen=True)
class Window:
    """The last `runs` scored runs or, where that is 0, those of the last `seconds`."""

    runs: int = 0
    seconds: float = 0.0

    def __str__(self) -> str:
        if self.runs:
            return f"{self.runs} runs"
        units = "dhm" if self.seconds > UNITS_S["d"] else "hm"
        unit = next((u for u in units if self.seconds % UNITS_S[u] == 0), "s")
        return f"{self.seconds / UNITS_S[unit]:g}{unit}"


@dataclass(frozen=True)
class Objective:
    """A target for one metric over one window."""

    metric: Metric
    target: float
    window: Window = Window(runs=50)
    min_runs: int = 10
    at_risk_burn: float = 2.0


def bound_of(metric: Metric) -> str:
    """Whether its target is a least or a greatest value."""
    return "min" if metric.better == HIGHER else "max"


@dataclass(frozen=True)
class Scope:
    """The objectives of each robot, or of the fleet. Its figures are shown over `window`."""

    window: Window = Objective.window
    objectives: tuple[Objective, ...] = ()

    @property
    def windows(self) -> list[Window]:
        return [self.window, *(objective.window for objective in self.objectives)]


@dataclass(frozen=True)
class Rules:
    """The contents of a rules file."""

    robot: Scope = Scope()
    fleet: Scope = Scope(Window(seconds=86400.0))
    # None: the default, and only for robots that send heartbeats. Infinity: never.
    silent_after_s: float | None = None
    no_arrival_after_s: float = math.inf
    expected: frozenset[str] = frozenset()
    retired: frozenset[str] = frozenset()


def read_rules(path: str | Path) -> Rules:
    document = read_yaml(Path(path).expanduser())
    try:
        return rules_from(document)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def rules_from(document: Any) -> Rules:
    """Rules from a YAML document whose scalars are text."""
    top = _section(document, _TOP, "the rules")
    silence = top.get("silent_after")
    rules = Rules(
        robot=_scope(top, "robot"),
        fleet=_scope(top, "fleet"),
        silent_after_s=None if silence is None else _limit_s(silence, "silent_after"),
        no_arrival_after_s=_limit_s(top.get("no_arrival_after", "never"), "no_arrival_after"),
        expected=_names(top, "expected"),
        retired=_names(top, "retired"),
    )
    alerts = top.keys() & {"silent_after", "no_arrival_after", "expected"}
    if not (rules.robot.objectives or rules.fleet.objectives or alerts):
        raise SettingsError("no objectives: put some under `robot:` or `fleet:`")
    return rules


def _section(value: Any, known: Collection[str], where: str) -> dict[str, Any]:
    if not isinstance(value or {}, dict):
        raise SettingsError(f"{where} must be `key: value` lines")
    section = {key.strip().lower(): item for key, item in (value or {}).items()}
    for key in section:
        if key not in known:
            hint = f"the nearest is {nearest(key, known)}"
            if key in by_any_name(METRICS.values()):
                hint = "put it under `robot:` or `fleet:`"
            raise SettingsError(f"unknown key {key[:60]!r} in {where}; {hint}")
    return section


def _scope(top: Mapping[str, Any], name: str) -> Scope:
    metrics = by_any_name(METRICS.values())
    section = _section(top.get(name), (*_SHARED, *metrics), name)
    shared = {key: layer[key] for layer in (top, section) for key in _SHARED if key in layer}
    default: Scope = getattr(Rules, name)
    window = _window(shared.setdefault("window", str(default.window)), f"{name}.window")
    objectives = []
    for key in (key for key in section if key in metrics):
        items = section[key] if isinstance(section[key], list) else [section[key]]
        if len(items) > MAX_WINDOWS:
            raise SettingsError(f"{name}.{key} has more than {MAX_WINDOWS} windows")
        objectives += [_objective(metrics[key], item, shared, f"{name}.{key}") for item in items]
    if len({(item.metric.name, item.window) for item in objectives}) < len(objectives):
        raise SettingsError(f"{name} has two objectives on one figure and window")
    return Scope(window, tuple(objectives))


def _objective(metric: Metric, item: Any, shared: Mapping[str, Any], where: str) -> Objective:
    bound = bound_of(metric)
    own = _section(
        item if isinstance(item, dict) else {bound: item}, (*_SHARED, "min", "max"), where
    )
    if own.keys() & {"min", "max"} != {bound}:
        raise SettingsError(f"{where} takes its target as `{bound}`")
    chosen = {**shared, **own}
    window = _window(chosen["window"], f"{where}.window")
    most = window.runs or MAX_WINDOW_RUNS
    min_runs = _number(chosen.get("min_runs", min(most, Objective.min_runs)), f"{where}.min_runs")
    if not 1 <= min_runs <= most or min_runs % 1:
        raise SettingsError(
            f"{where}: min_runs must be a whole number from 1 to {most}, for a window of {window}"
        )
    burn = _number(chosen.get("at_risk_burn", Objective.at_risk_burn), f"{where}.at_risk_burn")
    if burn < 1:
        raise SettingsError(f"{where}: at_risk_burn must be at least 1")
    return Objective(metric, _target(metric, own[bound], where), window, int(min_runs), burn)


def _text(value: Any, where: str) -> str:
    if isinstance(value, list | dict):
        raise SettingsError(f"{where} takes one value")
    return str(value).strip().lower()[:60]


def _number(value: Any, where: str) -> float:
    text = _text(value, where)
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", text):
        hint = " (write a decimal point, and no separators)" if "," in text else ""
        raise SettingsError(f"{where} must be a number, not {text!r}{hint}")
    return float(text)


def _target(metric: Metric, value: Any, where: str) -> float:
    text = _text(value, where)
    if metric.unit is Unit.SECONDS and text[-1:].isalpha():
        return _seconds(text, where)
    low, high = metric.limits
    per_cent = metric.limits == SHARE and text.endswith("%")
    target = _number(text[:-1], where) / 100 if per_cent else _number(text, where)
    if not low <= target <= high:
        hint = ": write 0.95 or 95%" if metric.limits == SHARE and target > high else ""
        upper = "up" if high == math.inf else f"to {high:g}"
        raise SettingsError(f"{where} runs from {low:g} {upper}, not {text}{hint}")
    return target


def _seconds(value: Any, where: str) -> float:
    text = _text(value, where)
    if not (seconds := seconds_from_text(text)):
        raise SettingsError(f"{where} must be a time such as 90s, 15m, 24h or 7d, not {text!r}")
    return seconds


def _limit_s(value: Any, where: str) -> float:
    return math.inf if _text(value, where) in ("never", "off") else _seconds(value, where)


def _window(value: Any, where: str) -> Window:
    text = _text(value, where)
    if found := re.fullmatch(r"(\d+)\s*(runs?)?", text):
        if not 1 <= int(found[1]) <= MAX_WINDOW_RUNS:
            raise SettingsError(f"{where} must be from 1 to {MAX_WINDOW_RUNS} runs")
        return Window(runs=int(found[1]))
    if not (seconds := seconds_from_text(text)):
        raise SettingsError(f"{where} must be like `50 runs` or `24h`, not {text!r}")
    return Window(seconds=seconds)


def _names(top: Mapping[str, Any], key: str) -> frozenset[str]:
    names = top.get(key) or []
    if isinstance(names, str):
        names = [name.strip() for name in names.split(",")]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise SettingsError(f"{key} must be a list of robots' names")
    return frozenset(names)
