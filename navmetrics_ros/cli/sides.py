"""The sides of a comparison, as `compare` and `report` take them."""

import argparse
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from navmetrics_ros.cli import options
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.store.history import History
from navmetrics_ros.store.sources import is_postgres


def add_side_options(parser: argparse.ArgumentParser) -> None:
    for side in "AB":
        parser.add_argument(
            f"--label-{side.lower()}",
            metavar="LABEL",
            action="append",
            default=[],
            help=f"side {side} is the runs with this label",
        )
        parser.add_argument(
            f"--where-{side.lower()}",
            metavar="NAME=VALUE",
            action="append",
            default=[],
            help=f"side {side} is the runs with this value, as for --where",
        )
    parser.add_argument("--unpaired", action="store_true", help="do not pair runs by scenario")


def source_names(sources: Sequence[str]) -> list[str]:
    """Names to show. No part of a URL is shown: a password can stand anywhere in one."""
    files = [Path(source).name for source in sources]
    return [
        "PostgreSQL" if is_postgres(source) else file if files.count(file) == 1 else source
        for source, file in zip(sources, files, strict=True)
    ]


def picks(args: argparse.Namespace) -> tuple[list[str], list[str]]:
    """What was typed to pick the runs of A, and those of every other side."""
    return args.label_a + args.where_a, args.label_b + args.where_b


def picked_by(args: argparse.Namespace) -> set[str]:
    """The names that are meant to tell the sides apart."""
    return {condition.name for condition in options.conditions(args.where_a + args.where_b)}


def side_names(args: argparse.Namespace, *sources: str) -> list[str]:
    distinct = list(dict.fromkeys(sources))
    names = dict(zip(distinct, source_names(distinct), strict=True))
    typed = (", ".join(picks(args)[bool(number)]) for number in range(len(sources)))
    return [
        f"{names[source]} ({text})" if text else names[source]
        for source, text in zip(sources, typed, strict=True)
    ]


@contextmanager
def open_sides(
    args: argparse.Namespace, *sources: str, plots: bool = False
) -> Iterator[list[History]]:
    """Each side's runs. The sources are read apart, since two files may use the same ids."""
    with ExitStack() as stack:
        found = {
            source: stack.enter_context(options.history_from(args, [source], plots=plots))
            for source in dict.fromkeys(sources)
        }
        first, *others = (found[source] for source in sources)
        yield [
            first.only(args.label_a).matching(options.conditions(args.where_a)),
            *(h.only(args.label_b).matching(options.conditions(args.where_b)) for h in others),
        ]


def check_output(path: Path, inputs: Sequence[str]) -> None:
    """Refuse to write over a file that is being read."""
    files = (Path(name).expanduser() for name in inputs if not is_postgres(name))
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise NavmetricsError(f"{path} is an input; write to another file")
