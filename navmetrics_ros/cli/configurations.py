"""What `compare` sets side by side: its sources, two parts of one, or the groups of one."""

import argparse
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from navmetrics_ros.analysis.compare.margins import CompareError
from navmetrics_ros.analysis.compare.mismatches import some
from navmetrics_ros.analysis.run_table import RunTable
from navmetrics_ros.analysis.summary.intervals import Estimate, estimates
from navmetrics_ros.cli import options, sides
from navmetrics_ros.core.groups import Grouping, GroupKey
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.series import key_text

_MOST = 100


@dataclass(frozen=True)
class Configurations:
    """The first is A. `names` head the keys, and `meant` are those that tell them apart."""

    names: tuple[str, ...]
    tables: Mapping[GroupKey, RunTable]
    # Empty where only two sides are compared and no table of their own figures is asked for.
    estimates: Mapping[GroupKey, Estimate]
    within: Grouping
    meant: Collection[str]


def read(args: argparse.Namespace, *, estimated: bool) -> Configurations:
    by, picks = options.grouping_from(args), sides.picks(args)
    within = [name for text in args.within for name in text.split(",")]
    if len(args.sources) == 1 and by and not any(picks):
        return _groups(args, by, Grouping(tuple(within), by.zone), estimated)
    if len(args.sources) < 2 and not (args.sources and all(picks)):
        raise CompareError(
            "give a second source, or part one with --by NAME, with both --label-a and --label-b, "
            "or with both --where-a and --where-b"
        )
    return _sources(args, Grouping((*by.names, *within), by.zone), estimated)


def _sources(args: argparse.Namespace, within: Grouping, estimated: bool) -> Configurations:
    sources = args.sources * 2 if len(args.sources) == 1 else args.sources
    _check_count(len(sources))
    names = sides.side_names(args, *sources)
    keys: list[GroupKey] = [
        (name if names.count(name) == 1 else f"{name} ({number})",)
        for number, name in enumerate(names, 1)
    ]
    tables, found = {}, {}
    with sides.open_sides(args, *sources) as histories:
        for key, history in zip(keys, histories, strict=True):
            history.check_grouping(within)
            tables[key] = RunTable.of(history.runs(), within)
            if not tables[key]:
                raise CompareError(f"{printable(key[0])} has no scored runs to compare")
            if estimated or len(sources) > 2:
                found[key] = estimates(history)[0]
    return _ordered(args, Configurations(("source",), tables, found, within, sides.picked_by(args)))


def _groups(
    args: argparse.Namespace, by: Grouping, within: Grouping, estimated: bool
) -> Configurations:
    with options.history_from(args) as history:
        history.check_grouping(by)
        history.check_grouping(within)
        tables = RunTable.each(history.runs(), by, within)
        for key in [key for key, table in tables.items() if not table]:
            problem = f"{printable(key_text(key))} has no scored runs to compare"
            if args.fail_if:
                raise CompareError(problem)
            print(f"warning: {problem}", file=sys.stderr)
            del tables[key]
        if len(tables) < 2:
            raise CompareError(
                f"a comparison takes two groups with scored runs; by {', '.join(by.names)} there "
                f"is {'only ' + printable(key_text(*tables)) if tables else 'none'}"
            )
        _check_count(len(tables))
        found = estimates(history, by)[1] if estimated or len(tables) > 2 else {}
    return _ordered(args, Configurations(by.names, tables, found, within, by.names))


def _check_count(count: int) -> None:
    if count > _MOST:
        raise CompareError(
            f"{count:,} configurations are over the limit of {_MOST}; summary --by lists more"
        )


def _ordered(args: argparse.Namespace, found: Configurations) -> Configurations:
    """With that of --baseline first."""
    keys = list(found.tables)
    if args.baseline is not None:
        named = [key for key in keys if args.baseline in (key_text(key), ",".join(key))]
        if not named:
            known = printable(some(list(map(key_text, keys)), 10))
            raise CompareError(f"--baseline {args.baseline[:100]!r} is none of: {known}")
        keys = list(dict.fromkeys([named[0], *keys]))
    tables = {key: found.tables[key] for key in keys}
    figures = {key: found.estimates[key] for key in keys if key in found.estimates}
    return Configurations(found.names, tables, figures, found.within, found.meant)
