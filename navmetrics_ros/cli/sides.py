"""The two sides of a comparison, as `compare` and `report` take them."""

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
    parser.add_argument("--unpaired", action="store_true", help="do not pair runs by scenario")


def source_names(sources: Sequence[str]) -> list[str]:
    """Names to show. No part of a URL is shown: a password can stand anywhere in one."""
    files = [Path(source).name for source in sources]
    return [
        "PostgreSQL" if is_postgres(source) else file if files.count(file) == 1 else source
        for source, file in zip(sources, files, strict=True)
    ]


def side_names(args: argparse.Namespace, a: str, b: str) -> list[str]:
    names = source_names([a]) * 2 if a == b else source_names([a, b])
    return [
        f"{name} ({', '.join(labels)})" if labels else name
        for name, labels in zip(names, (args.label_a, args.label_b), strict=True)
    ]


@contextmanager
def open_sides(
    args: argparse.Namespace, a: str, b: str, *, plots: bool = False
) -> Iterator[list[History]]:
    """Each side's runs. The sources are read apart, since two files may use the same ids."""
    with ExitStack() as stack:
        found = {
            source: stack.enter_context(options.history_from(args, [source], plots=plots))
            for source in dict.fromkeys((a, b))
        }
        yield [found[a].only(args.label_a), found[b].only(args.label_b)]


def check_output(path: Path, inputs: Sequence[str]) -> None:
    """Refuse to write over a file that is being read."""
    files = (Path(name).expanduser() for name in inputs if not is_postgres(name))
    if path.exists() and any(file.exists() and path.samefile(file) for file in files):
        raise NavmetricsError(f"{path} is an input; write to another file")
