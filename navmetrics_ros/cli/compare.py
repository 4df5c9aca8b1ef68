"""`navmetrics compare`."""

import argparse
import dataclasses
from pathlib import Path

from navmetrics_ros.analysis.compare import gates
from navmetrics_ros.analysis.compare.columns import RunTable
from navmetrics_ros.analysis.compare.comparison import CONFIDENCE, CompareError, Comparison, compare
from navmetrics_ros.cli import options, sides
from navmetrics_ros.present.compare_text import comparison_text
from navmetrics_ros.present.formats import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("a", metavar="A", help=f"simulation, or before: {options.SOURCE_HELP}")
    parser.add_argument(
        "b", metavar="B", nargs="?", help="reality, or after (default: A, for two labels of it)"
    )
    sides.add_side_options(parser)
    parser.add_argument(
        "--confidence",
        type=float,
        default=CONFIDENCE,
        metavar="LEVEL",
        help="of intervals and verdicts (default: %(default)s)",
    )
    parser.add_argument(
        "--fail-if",
        metavar="RULE",
        action="append",
        default=[],
        help=f"exit with 1 if this holds: {gates.EXAMPLES.replace('%', '%%')}",
    )
    parser.add_argument("--junit", metavar="FILE", type=Path, help="write the gates as JUnit XML")
    options.add_filter_options(parser)
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    rules = [gates.parse_gate(text) for text in args.fail_if]
    if args.b is None and not (args.label_a and args.label_b):
        raise CompareError("give a second source, or both --label-a and --label-b")
    if not 0.5 <= args.confidence <= 0.999:
        raise CompareError(f"--confidence runs from 0.5 to 0.999, not {args.confidence:g}")
    if args.junit and not rules:
        raise CompareError("--junit writes the results of gates: add one, such as --fail-if worse")
    sources = args.a, args.b or args.a
    if args.junit:
        sides.check_output(args.junit, sources)
    with sides.open_sides(args, *sources) as histories:
        a, b = (RunTable.of(history.runs()) for history in histories)
    names = sides.side_names(args, *sources)
    for name, runs in zip(names, (a, b), strict=True):
        if not runs:
            raise CompareError(f"{printable(name)} has no scored runs to compare")

    def at(confidence: float) -> Comparison:
        return compare(a, b, confidence=confidence, pair=not args.unpaired)

    comparison = at(args.confidence)
    results = [gates.check(rule, comparison, at) for rule in rules]
    text = comparison_text(comparison, names)
    if args.junit:
        args.junit.parent.mkdir(parents=True, exist_ok=True)
        args.junit.write_bytes(gates.junit_xml(results, text))
    if args.json:
        options.print_json(comparison.to_dict() | {"gates": list(map(dataclasses.asdict, results))})
    else:
        lines = [f"{'FAIL' if r.failed else 'ok  '}  fail if {r.rule}: {r.reason}" for r in results]
        print("\n\n".join([text, "\n".join(lines)]).rstrip())
    return int(any(result.failed for result in results))
