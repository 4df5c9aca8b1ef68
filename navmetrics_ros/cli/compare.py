"""`navmetrics compare`."""

import argparse
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from navmetrics_ros.analysis.compare import gates
from navmetrics_ros.analysis.compare.columns import MEASURES
from navmetrics_ros.analysis.compare.comparison import (
    CONFIDENCE,
    RANKED,
    CompareError,
    Comparison,
    compare,
)
from navmetrics_ros.cli import options, sides
from navmetrics_ros.present.text import figure, printable, table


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
    a, b = sides.load_sides(args, *sources)
    names = sides.side_names(args, *sources)
    for name, runs in zip(names, (a, b), strict=True):
        if not any(run.scored for run in runs):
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


def comparison_text(comparison: Comparison, names: Sequence[str]) -> str:
    counts = comparison.scored_a, comparison.scored_b
    head = [
        f"{side}: {printable(name)}, scored runs: {count:,}"
        for side, name, count in zip("AB", names, counts, strict=True)
    ]
    blocks = [
        "\n".join([*head, f"{comparison.method}."]),
        _verdicts(comparison),
        _scenarios(comparison),
        _ranking(comparison),
        "\n".join(f"Warning: {printable(warning)}" for warning in comparison.warnings),
    ]
    return "\n\n".join(filter(None, blocks))


def _verdicts(comparison: Comparison) -> str:
    rows = [["", "A", "B", "B − A", f"{100 * comparison.confidence:g}% interval"]]
    verdicts = ["B is"]
    for measure in MEASURES:
        change = comparison.measures[measure.key]
        low, high = (measure.text(end, change=True) for end in (change.low, change.high))
        cells = [
            *map(measure.text, (change.a, change.b)),
            measure.text(change.difference, change=True),
            "-" if change.low is None else f"{low} to {high}",
        ]
        rows.append([comparison.title(measure), *(c.replace("unknown", "-") for c in cells)])
        verdicts.append(change.words)
    return "\n".join(map("  ".join, zip(table(rows).splitlines(), verdicts, strict=True)))


def _scenarios(comparison: Comparison) -> str:
    lines = [
        f"  {comparison.title(measure)}: "
        + ", ".join(
            f"{pair.scenario[:40]} ({measure.text(pair.a)} → {measure.text(pair.b)})"
            for pair in pairs
        )
        for measure in MEASURES
        if (pairs := comparison.measures[measure.key].most_different[:3])
    ]
    return "\n".join(["Scenarios that differ most:", *map(printable, lines)]) if lines else ""


def _ranking(comparison: Comparison) -> str:
    if not any(comparison.scores.values()):
        return ""
    sim = "B" if comparison.real_side == "A" else "A"
    rows = [[f"Does {sim} predict {comparison.real_side}?", "labels", "SRCC", "interval", "MMRV"]]
    for measure in (measure for measure in MEASURES if measure.key in RANKED):
        r = comparison.srcc[measure.key]
        rows.append(
            [
                measure.title,
                str(len(comparison.scores[measure.key])),
                f"{r.value:.3f}" if r else "undefined",
                f"{r.low:.2f} to {r.high:.2f}" if r else "-",
                figure(comparison.mmrv[measure.key]),
            ]
        )
    return table(rows)
