"""Launch files that leave nothing behind for the one that is included next."""

from collections.abc import Callable, Mapping
from typing import Any

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction


def scoped_launch(
    arguments: Mapping[str, tuple[str | None, str]], actions: Callable[..., Any]
) -> Any:
    """`arguments` are each a default and a description. `actions` is called with the context.

    Outside a group they are global, and an empty `params_file` would replace Nav2's default.
    """
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=text)
        for name, (default, text) in arguments.items()
    ]
    return LaunchDescription([GroupAction([*declared, OpaqueFunction(function=actions)])])
