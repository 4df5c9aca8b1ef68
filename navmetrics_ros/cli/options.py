"""Options that several commands share."""

import argparse
import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from datetime import timezone, tzinfo

from navmetrics_ros.cli.times import moment, moment_text, zone_named
from navmetrics_ros.config import chosen_settings, default_store, load_settings
from navmetrics_ros.core.conditions import conditions
from navmetrics_ros.core.groups import Grouping
from navmetrics_ros.core.observations import is_position
from navmetrics_ros.core.run import Point
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.errors import NavmetricsError, SettingsError
from navmetrics_ros.store.history import History, RunFilter
from navmetrics_ros.store.sources import open_history

__all__ = ["conditions", "moment"]  # beside what is defined here
NAMES_HELP = "robot, label, scenario, outcome, map, day, week, month, a tag or a file's column"
SOURCE_HELP = "a store, a postgresql:// URL, or a CSV or JSON Lines file of runs"


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="FILE", help="a settings or ROS params file")
    parser.add_argument("--robot", metavar="PROFILE", help="a robot profile, such as turtlebot4")
    parser.add_argument(
        "--set", metavar="KEY=VALUE", action="append", default=[], help="change one setting"
    )


def overrides_from(args: argparse.Namespace) -> dict[str, object]:
    overrides: dict[str, object] = {}
    for item in args.set:
        key, equals, value = item.partition("=")
        if not equals:
            raise SettingsError(f"--set takes KEY=VALUE, not {item!r}")
        overrides[key.removesuffix(":")] = value  # KEY:=VALUE, as ROS has it
    if columns := getattr(args, "column", None):
        overrides["table.columns"] = columns
    return overrides


def chosen_from(args: argparse.Namespace) -> dict[str, object]:
    """What --config, --robot and --set choose, before any profile is laid under it."""
    return chosen_settings(config=args.config, robot=args.robot, overrides=overrides_from(args))


def settings_from(args: argparse.Namespace) -> Settings:
    return load_settings(overrides=chosen_from(args))


def add_bag_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--map", metavar="MAP.yaml", help="the map, if the bag holds none")
    parser.add_argument(
        "--goal",
        nargs=2,
        type=float,
        metavar=("X", "Y"),
        help="the goal, if the bag holds none; with NavSatFix, also latitude and longitude",
    )


def goal_from(args: argparse.Namespace) -> Point | None:
    goal = (args.goal[0], args.goal[1]) if args.goal else None
    if goal and not is_position(*goal):
        raise NavmetricsError(f"--goal {goal[0]} {goal[1]} is not a position")
    return goal


def add_baseline_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--baseline", metavar="LABEL", help="normalise scores: this label is 0")
    parser.add_argument("--reference", metavar="LABEL", help="and this label is 1")


def baselines_from(args: argparse.Namespace) -> tuple[str, str] | None:
    """The labels that normalised scores take as 0 and 1, if they are asked for."""
    if (args.baseline is None) != (args.reference is None):
        raise NavmetricsError("--baseline and --reference go together; give both")
    return None if args.baseline is None else (args.baseline, args.reference)


def add_json_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))


def add_where_options(parser: argparse.ArgumentParser) -> None:
    """--where and --timezone."""
    parser.add_argument(
        "--where",
        metavar="NAME=VALUE",
        action="append",
        default=[],
        help=f"runs with this value, or with != without it; NAME is {NAMES_HELP}",
    )
    parser.add_argument(
        "--timezone",
        metavar="ZONE",
        type=zone_named,
        default=timezone.utc,
        help="where days begin, such as Europe/Berlin (default: UTC)",
    )


def add_by_option(parser: argparse.ArgumentParser, help: str) -> None:
    """`help` says what the command makes of each group."""
    parser.add_argument(
        "--by", metavar="NAME[,NAME]", action="append", default=[], help=f"{help}: {NAMES_HELP}"
    )


def zone_from(args: argparse.Namespace) -> tzinfo:
    zone: tzinfo = args.timezone
    return zone


def grouping_from(args: argparse.Namespace) -> Grouping:
    return Grouping(tuple(name for text in args.by for name in text.split(",")), zone_from(args))


def add_filter_options(parser: argparse.ArgumentParser) -> None:
    """--since, --until, --label, --where, --timezone and --column, with the settings options."""
    when = "a date or time (in --timezone unless it says), or an age such as 7d"
    parser.add_argument("--since", type=moment_text, help=f"runs started from then: {when}")
    parser.add_argument("--until", type=moment_text, help="runs started before then")
    parser.add_argument("--label", action="append", default=[], help="runs with this label")
    add_where_options(parser)
    parser.add_argument(
        "--column",
        metavar="FIELD=COLUMN",
        action="append",
        help="in another tool's table: duration_s=time, duration_s=ms*0.001 or success=status:4",
    )
    add_settings_options(parser)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", metavar="SOURCE", nargs="*", help=f"{SOURCE_HELP} (default: the node's store)"
    )
    add_filter_options(parser)


def filter_from(args: argparse.Namespace) -> RunFilter:
    zone = zone_from(args)
    since, until = (moment(text, zone) if text else None for text in (args.since, args.until))
    return RunFilter(since, until, args.label or None, conditions(args.where), zone)


def sources_from(args: argparse.Namespace) -> list[str]:
    named: list[str] = args.sources or list(filter(None, [settings_from(args).store.path]))
    if not named and not default_store().exists():
        raise NavmetricsError(
            f"no runs yet: the evaluator has not written {default_store()}. "
            "Start it and send a goal, or name a store, a bag or a table"
        )
    return named or [str(default_store())]


def history_from(
    args: argparse.Namespace, sources: Iterable[str] = (), *, plots: bool = False
) -> AbstractContextManager[History]:
    """The filtered runs of `sources`, by default those on the command line."""
    chosen = sources or sources_from(args)
    return open_history(chosen, filter_from(args), settings_from(args), plots=plots)
