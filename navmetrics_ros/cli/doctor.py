"""`navmetrics doctor`."""

import argparse
import sys
from pathlib import Path

from navmetrics_ros.cli import options
from navmetrics_ros.cli.native import native_output_to_stderr
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.doctor_text import diagnosis_document, diagnosis_text
from navmetrics_ros.present.formats import printable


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

        with native_output_to_stderr():
            found = examine_graph(settings, args.seconds, args.ros_args)
    if args.output:
        args.output.write_text(found.params_file, encoding="utf-8")
    if args.json:
        options.print_json(diagnosis_document(found))
    else:
        print(diagnosis_text(found), flush=True)
        if args.output:
            print(f"Wrote {printable(str(args.output))}", file=sys.stderr)
    return 0
