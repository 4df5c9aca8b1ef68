"""`navmetrics doctor`."""

import argparse
from pathlib import Path

from navmetrics_ros.cli import options
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.inputs.doctor import Diagnosis, Traffic
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.text import table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bag", metavar="BAG", nargs="?", help="without one, the live graph")
    parser.add_argument("--seconds", type=float, default=4.0, help="how long to listen (4)")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.yaml", help="save the params")
    options.add_settings_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_from(args)
    if not 0 < args.seconds <= 600:
        raise NavmetricsError("--seconds takes up to 600")
    if args.output and args.output.exists():
        raise NavmetricsError(f"{args.output} exists; it is not overwritten")
    if args.bag:
        from navmetrics_ros.bags.doctor import examine_bag

        found = examine_bag(args.bag, settings)
    else:
        from navmetrics_ros.ros.doctor import examine_graph

        found = examine_graph(settings, args.seconds, args.ros_args)
    if args.output:
        args.output.write_text(found.params_file, encoding="utf-8")
    if args.json:
        options.print_json(_document(found))
    else:
        print(_text(found))
    return 0


def _qos(item: Traffic) -> str | None:
    if item.reliable is None:
        return None
    return ("reliable" if item.reliable else "best effort") + (", latched" if item.latched else "")


def _document(found: Diagnosis) -> dict[str, object]:
    topics = [
        {
            "role": item.input.role.value,
            "topic": item.input.topic,
            "type": item.input.type,
            "messages": item.count,
            "rate_hz": item.rate_hz,
            "qos": _qos(item),
        }
        for item in found.traffic
    ]
    return {
        "topics": topics,
        "problems": found.problems,
        "params_file": found.params_file,
        "record_command": found.record_command,
    }


def _text(found: Diagnosis) -> str:
    rows = [
        [
            item.input.role.value,
            item.input.topic,
            _qos(item) or "",
            str(item.count),
            "-" if item.rate_hz is None else f"{item.rate_hz:.1f}",
        ]
        for item in found.traffic
    ]
    head = ["input", "topic", "QoS" if any(row[2] for row in rows) else "", "messages", "Hz"]
    problems = "\n".join(f"- {printable(problem)}" for problem in found.problems)
    return "\n\n".join(
        (
            table([head, *rows], left=3) if rows else "No usable topics. Is ROS_DOMAIN_ID right?",
            f"To mend:\n{problems}" if problems else "Nothing to mend.",
            f"A params file (-o FILE.yaml saves it):\n\n{found.params_file.rstrip()}",
            f"To record a bag that scores in full:\n\n{found.record_command}",
        )
    )
