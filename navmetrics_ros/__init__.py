"""SPL and cost per run for ROS 2 robots. The names in `__all__` are the whole public API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from navmetrics_ros.errors import NavmetricsError

if TYPE_CHECKING:
    from navmetrics_ros.api import (
        CostSummary,
        Outcome,
        Run,
        Summary,
        cost,
        dataframe,
        load_runs,
        run_to_dict,
        score_bag,
        spl,
        summarise,
    )
    from navmetrics_ros.reference.map_file import load_map
    from navmetrics_ros.reference.planner import Planner
    from navmetrics_ros.report import write_report

__all__ = [
    "CostSummary",
    "NavmetricsError",
    "Outcome",
    "Planner",
    "Run",
    "Summary",
    "cost",
    "dataframe",
    "load_map",
    "load_runs",
    "run_to_dict",
    "score_bag",
    "spl",
    "summarise",
    "write_report",
]
_HOMES = {
    "load_map": "reference.map_file",
    "Planner": "reference.planner",
    "write_report": "report",
}


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that the command starts without them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES.get(name, 'api')}"), name)
