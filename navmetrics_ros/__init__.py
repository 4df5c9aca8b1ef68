"""SPL and cost per run for ROS 2 robots. The names in `__all__` are the whole public API."""

from typing import TYPE_CHECKING, Any

from navmetrics_ros.errors import NavmetricsError

if TYPE_CHECKING:
    from navmetrics_ros.api import (
        CostSummary,
        Outcome,
        Run,
        Summary,
        cost,
        load_runs,
        run_to_dict,
        score_bag,
        spl,
        summarise,
    )

__all__ = [
    "CostSummary",
    "NavmetricsError",
    "Outcome",
    "Run",
    "Summary",
    "cost",
    "load_runs",
    "run_to_dict",
    "score_bag",
    "spl",
    "summarise",
]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that the command starts without them."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from navmetrics_ros import api

    return getattr(api, name)
