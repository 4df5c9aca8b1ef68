"""One schema for ROS parameters, YAML files and --set."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from navmetrics_ros.core.settings.cost import CostSettings
from navmetrics_ros.core.settings.fleet import MetricsSettings, SlaSettings
from navmetrics_ros.core.settings.schema import Spec, Value, setting
from navmetrics_ros.core.settings.sections import (
    ContactSettings,
    EnergySettings,
    FrameSettings,
    RecordSettings,
    ReferenceSettings,
    RobotSettings,
    RunSettings,
    StoreSettings,
    TopicSettings,
)
from navmetrics_ros.core.settings.table import TableSettings
from navmetrics_ros.core.settings.tags import PREFIX, checked_tags
from navmetrics_ros.core.values import nearest
from navmetrics_ros.errors import SettingsError


@dataclass(frozen=True)
class Settings:
    """Every setting. `given` holds those that someone chose, by dotted key.

    `suggested` are those of them that only a shipped profile chose, for all robots of a make.
    """

    label: str = setting("default", "Names this configuration; each label has its own tally.")
    robot: RobotSettings = field(default_factory=RobotSettings)
    topics: TopicSettings = field(default_factory=TopicSettings)
    frames: FrameSettings = field(default_factory=FrameSettings)
    run: RunSettings = field(default_factory=RunSettings)
    contact: ContactSettings = field(default_factory=ContactSettings)
    energy: EnergySettings = field(default_factory=EnergySettings)
    reference: ReferenceSettings = field(default_factory=ReferenceSettings)
    cost: CostSettings = field(default_factory=CostSettings)
    store: StoreSettings = field(default_factory=StoreSettings)
    record: RecordSettings = field(default_factory=RecordSettings)
    table: TableSettings = field(default_factory=TableSettings)
    sla: SlaSettings = field(default_factory=SlaSettings)
    metrics: MetricsSettings = field(default_factory=MetricsSettings)
    tags: Mapping[str, str] = field(default_factory=dict)
    given: Mapping[str, Value] = field(default_factory=dict)
    suggested: frozenset[str] = frozenset()

    def updated(self, values: Mapping[str, object]) -> "Settings":
        """These settings with `values`, by dotted key, checked and laid over them."""
        parsed = dict(_parse(key, value) for key, value in values.items())
        changes: dict[str, Any] = {"given": {**self.given, **parsed}}
        changes["suggested"] = self.suggested.difference(parsed)
        for key, value in parsed.items():
            section, _, name = key.partition(".")
            if key.startswith(PREFIX):
                changes["tags"] = checked_tags({**changes.get("tags", self.tags), name: value})
            elif name:
                current = changes.get(section, getattr(self, section))
                changes[section] = dataclasses.replace(current, **{name: value})
            else:
                changes[key] = value
        return dataclasses.replace(self, **changes)

    def value(self, key: str) -> Value:
        """The value in force for a dotted key."""
        return self.given[key] if key in self.given else SPECS[key].default

    def own(self) -> dict[str, Value]:
        """What was chosen for this robot. With the profile among them, they give these settings."""
        return {key: value for key, value in self.given.items() if key not in self.suggested}

    def scoring(self) -> dict[str, Value]:
        """The chosen settings that scores and bills depend on."""
        return {k: value for k, value in self.given.items() if k in SPECS and SPECS[k].scoring}


def _specs(section: Any, prefix: str = "") -> dict[str, Spec]:
    specs = {}
    for item in dataclasses.fields(section):
        if "spec" in item.metadata:
            specs[prefix + item.name] = item.metadata["spec"]
        elif dataclasses.is_dataclass(item.type):
            specs.update(_specs(item.type, f"{item.name}."))
    return specs


SPECS = _specs(Settings)


def _parse(typed: str, value: object) -> tuple[str, Value]:
    key = typed.strip().lower()
    if key.startswith(PREFIX):
        (text,) = checked_tags({key.removeprefix(PREFIX): value}).values()
        return key, text
    if key not in SPECS:
        hint = nearest(key, [*SPECS, f"{PREFIX}NAME"])
        raise SettingsError(f"unknown setting {typed!r}; the nearest is {hint}")
    return key, SPECS[key].parse(key, value)
