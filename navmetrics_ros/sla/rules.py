"""SLA rules, and their YAML file."""

import hashlib
import math
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from pathlib import Path
from typing import Any

from navmetrics_ros.core.metrics import HIGHER, Metric, Unit, by_any_name
from navmetrics_ros.core.values import nearest
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.exchange.dates import UNITS_S, seconds_from_text
from navmetrics_ros.sla import rule_values
from navmetrics_ros.sla.service_figures import JUDGED, ON_HEARTBEATS, ON_RESCUES, SERVICE_FIGURES
from navmetrics_ros.sla.service_hours import ALL_HOURS, ServiceHours
from navmetrics_ros.yaml_file import read_yaml

MAX_WINDOW_RUNS = 100_000
MAX_WINDOWS = 10
DEFAULT_SILENCE_S = 300.0
HEARTBEAT_WINDOW = "30d"  # over a day, one restart would breach most targets
_SHARED = ("window", "min_runs", "at_risk_burn")
_TOP = (
    *(*_SHARED, "robot", "fleet", "silent_after", "no_arrival_after", "expected", "retired"),
    *("timezone", "service_hours", "customer", "monthly_fee", "max_credit"),
)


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
    # A period whose figure is worse than a limit earns that limit's share of the fee.
    credits: tuple[tuple[float, float], ...] = ()


def bound_of(metric: Metric) -> str:
    """Whether its target is a least or a greatest value."""
    return "min" if metric.better == HIGHER else "max"


@dataclass(frozen=True)
class Scope:
    """The objectives of each robot, or of the fleet. Its figures are shown over `window`."""

    window: Window = Objective.window
    objectives: tuple[Objective, ...] = ()
    # Those on SERVICE_FIGURES, such as availability.
    service: tuple[Objective, ...] = ()

    def without_money(self) -> "Scope":
        kept = (item for item in self.objectives if item.metric.unit is not Unit.MONEY)
        return replace(self, objectives=tuple(kept))

    @property
    def on_heartbeats(self) -> tuple[Objective, ...]:
        return tuple(item for item in self.service if item.metric in ON_HEARTBEATS)

    @property
    def on_rescues(self) -> tuple[Objective, ...]:
        return tuple(item for item in self.service if item.metric in ON_RESCUES)

    @property
    def rolling(self) -> tuple[Objective, ...]:
        """All that a rolling window can judge."""
        return self.objectives + self.on_rescues + self.on_heartbeats

    @property
    def windows(self) -> list[Window]:
        """Those that hold runs."""
        return [self.window, *(item.window for item in self.objectives + self.on_rescues)]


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
    zone: tzinfo | None = None
    service_hours: ServiceHours = ALL_HOURS
    customer: str = ""
    # An amount and its currency.
    monthly_fee: tuple[float, str] | None = None
    max_credit: float = 1.0
    # The file as it was read. It may be edited while a site that judges by it is running.
    file_name: str = field(default="", compare=False)
    file_sha256: str = field(default="", compare=False)

    def without_money(self) -> "Rules":
        return replace(self, robot=self.robot.without_money(), fleet=self.fleet.without_money())

    @property
    def all_objectives(self) -> tuple[Objective, ...]:
        robot, fleet = self.robot, self.fleet
        return (*fleet.objectives, *fleet.service, *robot.objectives, *robot.service)


def read_rules(path: str | Path) -> Rules:
    file = Path(path).expanduser()
    document = read_yaml(file)
    # A pipe cannot be read twice.
    digest = hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else "unknown"
    try:
        return replace(rules_from(document), file_name=file.name, file_sha256=digest)
    except SettingsError as error:
        raise SettingsError(f"{path}: {error}") from error


def rules_from(document: Any) -> Rules:
    """Rules from a YAML document whose scalars are text."""
    top = _section(document, _TOP, "the rules")
    silence = top.get("silent_after")
    rules = Rules(
        robot=_scope(top, "robot"),
        fleet=_scope(top, "fleet"),
        silent_after_s=None
        if silence is None
        else rule_values.limit_s_from(silence, "silent_after"),
        no_arrival_after_s=rule_values.limit_s_from(
            top.get("no_arrival_after", "never"), "no_arrival_after"
        ),
        expected=_names(top, "expected"),
        retired=_names(top, "retired"),
        zone=rule_values.zone_from(top["timezone"]) if "timezone" in top else None,
        service_hours=rule_values.hours_from(top.get("service_hours", "24/7")),
        customer=rule_values.line_from(top.get("customer", ""), "customer")[:200],
        monthly_fee=rule_values.fee_from(top["monthly_fee"]) if "monthly_fee" in top else None,
        max_credit=rule_values.share_from(top.get("max_credit", "100%"), "max_credit"),
    )
    alerts = top.keys() & {"silent_after", "no_arrival_after", "expected"}
    if not (rules.all_objectives or alerts):
        raise SettingsError("no objectives: put some under `robot:` or `fleet:`")
    return rules


def _section(value: Any, known: Collection[str], where: str) -> dict[str, Any]:
    if not isinstance(value or {}, dict):
        raise SettingsError(f"{where} must be `key: value` lines")
    section = {key.strip().lower(): item for key, item in (value or {}).items()}
    for key in section:
        if key not in known:
            hint = f"the nearest is {nearest(key, known)}"
            if key in by_any_name(JUDGED.values()):
                hint = "put it under `robot:` or `fleet:`"
            raise SettingsError(f"unknown key {key[:60]!r} in {where}; {hint}")
    return section


def _scope(top: Mapping[str, Any], name: str) -> Scope:
    metrics = by_any_name(JUDGED.values())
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
    credited = [item.metric.name for item in objectives if item.credits]
    if len(set(credited)) < len(credited):
        raise SettingsError(f"{name} has credits twice for one figure; put all under one objective")
    service = tuple(item for item in objectives if item.metric.name in SERVICE_FIGURES)
    return Scope(window, tuple(item for item in objectives if item not in service), service)


def _objective(metric: Metric, item: Any, shared: Mapping[str, Any], where: str) -> Objective:
    bound = bound_of(metric)
    keys = (*_SHARED, "min", "max", "credits")
    own = _section(item if isinstance(item, dict) else {bound: item}, keys, where)
    if own.keys() & {"min", "max"} != {bound}:
        raise SettingsError(f"{where} takes its target as `{bound}`")
    chosen = {**shared, **({"window": HEARTBEAT_WINDOW} if metric in ON_HEARTBEATS else {}), **own}
    window = _window(chosen["window"], f"{where}.window")
    if window.runs and metric in ON_HEARTBEATS:
        raise SettingsError(f"{where}.window must be a time, such as {HEARTBEAT_WINDOW}")
    most = window.runs or MAX_WINDOW_RUNS
    min_runs = rule_values.number_from(
        chosen.get("min_runs", min(most, Objective.min_runs)), f"{where}.min_runs"
    )
    if not 1 <= min_runs <= most or min_runs % 1:
        raise SettingsError(
            f"{where}: min_runs must be a whole number from 1 to {most}, for a window of {window}"
        )
    burn = rule_values.number_from(
        chosen.get("at_risk_burn", Objective.at_risk_burn), f"{where}.at_risk_burn"
    )
    if burn < 1:
        raise SettingsError(f"{where}: at_risk_burn must be at least 1")
    target = rule_values.target_from(metric, own[bound], where)
    credits = rule_values.credits_from(metric, target, own.get("credits", {}), f"{where}.credits")
    return Objective(metric, target, window, int(min_runs), burn, credits)


def _window(value: Any, where: str) -> Window:
    text = rule_values.text_from(value, where)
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
