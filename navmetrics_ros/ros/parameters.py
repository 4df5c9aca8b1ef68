"""The settings as ROS parameters."""

from collections.abc import Mapping
from typing import Any

from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor

from navmetrics_ros.config import load_settings
from navmetrics_ros.core.settings import SPECS, Settings
from navmetrics_ros.core.settings.schema import Spec
from navmetrics_ros.core.settings.tags import PREFIX

_ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")
# Without these a misspelt parameter would be dropped in silence.
NODE_OPTIONS = {"automatically_declare_parameters_from_overrides": True}


def settings_of(node: Any, chosen: Mapping[str, object] | None = None) -> Settings:
    """Check the parameters of a node made with NODE_OPTIONS, and declare every setting.

    Parameters outrank what is `chosen` on the command line.
    """
    given = {
        name: parameter.value
        for name, parameter in node.get_parameters_by_prefix("").items()
        if not name.startswith(_ROS_OWN)
    }
    # YAML's `[]` has no type, and reaches a node as no value.
    values = {key: value for key, value in given.items() if value is not None}
    settings = load_settings(overrides={**(chosen or {}), **values})
    tags = {PREFIX + name: Spec(str, "", "A tag on every run.") for name in settings.tags}
    for key, spec in (SPECS | tags).items():
        if key in given:
            node.undeclare_parameter(key)
        value = settings.value(key)
        shown = (list(value) or None) if isinstance(value, tuple) else value
        node.declare_parameter(key, shown, _descriptor(spec), ignore_override=True)
    return settings


def _descriptor(spec: Spec) -> Any:
    descriptor = ParameterDescriptor(
        description=spec.description, read_only=True, dynamic_typing=True
    )
    if spec.kind is float:
        span = FloatingPointRange(from_value=float(spec.low), to_value=float(spec.high))
        descriptor.floating_point_range = [span]
    elif spec.kind is int:
        descriptor.integer_range = [IntegerRange(from_value=int(spec.low), to_value=int(spec.high))]
    elif spec.choices:
        descriptor.additional_constraints = f"from: {', '.join(spec.choices)}"
    return descriptor
