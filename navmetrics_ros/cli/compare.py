"""`navmetrics compare`."""

import argparse
import dataclasses
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from navmetrics_ros.analysis.compare import gates, planning
from navmetrics_ros.analysis.compare.comparison import (
    CONFIDENCE,
    MOST_CONFIDENT,
    Comparison,
    compare,
    compare_groups,
)
from navmetrics_ros.analysis.compare.margins import CompareError, Margins
from navmetrics_ros.analysis.run_table import RunTable
from navmetrics_ros.cli import configurations, options, outputs, sides
from navmetrics_ros.core.groups import GroupKey
from navmetrics_ros.present import compare_text
from navmetrics_ros.present.blocks import blocks_markdown, blocks_text
from navmetrics_ros.present.series import key_text
from navmetrics_ros.present.tables import as_latex


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s A [B [C ...]] [options]"
    parser.add_argument(
        "sources",
        metavar="A B C",
        nargs="*",
        help=f"each is set against A, which is simulation, or before: {options.SOURCE_HELP}",
    )
    sides.add_side_options(parser)
    options.add_by_option(parser, "compare within these groups; of one source, compare the groups")
    parser.add_argument(
        "--within",
        metavar="NAME[,NAME]",
        action="append",
        default=[],
        help="set only runs of the same group against each other",
    )
    parser.add_argument("--baseline", metavar="NAME", help="the source or group that is A")
    parser.add_argument(
        "--confidence",
        type=float,
        default=CONFIDENCE,
        metavar="LEVEL",
        help="of differences and verdicts (default: %(default)s)",
    )
    parser.add_argument(
        "--margin",
        metavar="[METRIC=]SIZE",
        action="append",
        default=[],
        help="what is too small to matter: 2%%, time=5%%, spl=0.02 or 0 (default: mostly 1%%)",
    )
    parser.add_argument(
        "--fail-if",
        metavar="RULE",
        action="append",
        default=[],
        help=f"exit with 1 if this holds: {gates.EXAMPLES.replace('%', '%%')}",
    )
    parser.add_argument(
        "--allow-undecided", action="store_true", help="exit with 0 where the runs cannot decide"
    )
    parser.add_argument("--junit", metavar="FILE", type=Path, help="write the gates as JUnit XML")
    parser.add_argument(
        "--runs-for",
        metavar="METRIC=SIZE",
        action="append",
        default=[],
        help="only say how many runs it takes to show a difference, such as time=5%%, from A's",
    )
    options.add_filter_options(parser)
    outputs.add_output_options(parser)


def run(args: argparse.Namespace) -> int:
    rules = [gates.parse_gate(text) for text in args.fail_if]
    margins = Margins.parse(args.margin)
    if not 0.5 <= args.confidence <= MOST_CONFIDENT:
        raise CompareError(f"--confidence runs from 0.5 to 0.999, not {args.confidence:g}")
    if args.junit and not rules:
        raise CompareError("--junit writes the results of gates: add one, such as --fail-if worse")
    if args.runs_for:
        return _plan(args, margins)
    outputs.check_outputs(args, args.sources)
    if args.junit:
        sides.check_output(args.junit, args.sources)
    found = configurations.read(args, estimated=bool(args.latex or args.csv or args.output))

    first, *others = found.tables
    comparisons, results = {}, []
    for key in others:
        comparisons[key], own = _against_a(args, found, key, margins, rules)
        results += [replace(r, configuration=key_text(key)) if others[1:] else r for r in own]
    marks = compare_text.marks(comparisons)
    if others[1:]:
        blocks = compare_text.many(found.names, found.estimates, comparisons, args.metrics)
    else:
        names = key_text(first), key_text(others[0])
        blocks = compare_text.two(comparisons[others[0]], names, args.metrics)
    if args.junit:
        args.junit.parent.mkdir(parents=True, exist_ok=True)
        xml = gates.junit_xml(results, blocks_text(blocks), allow_undecided=args.allow_undecided)
        args.junit.write_bytes(xml)
    verdict = compare_text.gate_lines(results, allow_undecided=args.allow_undecided)

    def markdown() -> str:
        lead = compare_text.gate_lines(results, allow_undecided=args.allow_undecided, prose=True)
        return blocks_markdown([lead, *blocks])

    def latex() -> str:
        table = compare_text.side_by_side(found.names, found.estimates, marks, args.metrics)
        return as_latex(table)

    if outputs.hand_over(args, found.names, found.estimates, marks, markdown=markdown, latex=latex):
        if not args.markdown:  # a table of numbers has no room for them
            notes = blocks_text([compare_text.warning_lines(comparisons), verdict])
            print(notes, file=sys.stderr, end="\n" * bool(notes))
    elif args.json:
        gated = [result.to_dict(args.allow_undecided) for result in results]
        options.print_json(_document(found, comparisons) | {"gates": gated})
    else:
        print(blocks_text([*blocks, verdict]))
    return int(any(result.stops_the_job(args.allow_undecided) for result in results))


def _against_a(
    args: argparse.Namespace,
    found: configurations.Configurations,
    key: GroupKey,
    margins: Margins,
    rules: list[gates.Gate],
) -> tuple[Comparison, list[gates.GateResult]]:
    a, b = next(iter(found.tables.values())), found.tables[key]
    how: dict[str, Any] = {"pair": not args.unpaired, "margins": margins, "meant": found.meant}

    @cache
    def at(confidence: float) -> Comparison:
        return compare(a, b, confidence=confidence, within=found.within.names, **how)

    comparison = at(args.confidence)
    if found.within:
        groups = compare_groups(a, b, confidence=args.confidence, within=found.within.names, **how)
        comparison = replace(comparison, groups=groups)
    return comparison, [gates.check(rule, comparison, at) for rule in rules]


def _document(
    found: configurations.Configurations, comparisons: dict[GroupKey, Comparison]
) -> dict[str, Any]:
    names = list(map(key_text, found.tables))
    if len(comparisons) == 1:
        return next(iter(comparisons.values())).to_dict() | {"names": names}
    return {
        "names": names,
        "configurations": {key_text(key): own.to_dict() for key, own in found.estimates.items()},
        "comparisons": {key_text(key): own.to_dict() for key, own in comparisons.items()},
        "warnings": list(compare_text.warnings_of(comparisons)),
    }


def _plan(args: argparse.Namespace, margins: Margins) -> int:
    questions = [planning.parse_question(text) for text in args.runs_for]
    if args.sources[1:] or args.fail_if or args.by or args.latex or args.csv or args.output:
        raise CompareError(
            "--runs-for takes at most one source, and no gates, groups, files, --latex or --csv"
        )
    pilot = None
    if args.sources:
        with sides.open_sides(args, *args.sources) as (history,):
            pilot = RunTable.of(history.runs())
    plans = [planning.plan(*question, pilot, args.confidence, margins) for question in questions]
    if args.json:
        options.print_json({"plans": list(map(dataclasses.asdict, plans))})
    else:
        print((blocks_markdown if args.markdown else blocks_text)(compare_text.plans(plans)))
    return 0
