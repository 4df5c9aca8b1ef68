"""Launch files that leave nothing behind for the one that is included next."""

from collections.abc import Mapping
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction


def scoped_launch(arguments: Mapping[str, tuple[str | None, str]], *actions: Any) -> Any:
    """`arguments` are each a default and a description. An action may be a function of the context.

    Outside a group they are global, and an empty `params_file` would replace Nav2's default.
    """
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    steps = [OpaqueFunction(function=step) if callable(step) else step for step in actions]
    return LaunchDescription([GroupAction([*declared, *steps])])
