"""`navmetrics report`."""

import argparse
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

from navmetrics_ros.cli import options, sides
from navmetrics_ros.config import default_store
from navmetrics_ros.core.jobs import settle_jobs
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.report.page import TITLE, Side, write_report
from navmetrics_ros.present.report.places import KeptMap
from navmetrics_ros.present.text import printable
from navmetrics_ros.reference.grid import OccupancyMap
from navmetrics_ros.reference.map_file import load_map
from navmetrics_ros.store.maps import stored_map


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_source_options(parser)
    parser.add_argument(
        "-o", "--output", metavar="FILE.html", type=Path, default="report.html", help="the page"
    )
    parser.add_argument("--title", default=TITLE, help="the page's heading")
    parser.add_argument("--map", metavar="MAP.yaml", help="the map of runs whose store kept none")
    sides.add_side_options(parser)
    parser.add_argument("--no-compare", action="store_true", help="take two sources as one set")
    options.add_baseline_options(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.settings_from(args)
    sources = args.sources or [settings.store.path or str(default_store())]
    output = args.output.expanduser()
    if output.suffix.lower() not in (".html", ".htm"):
        raise NavmetricsError(f"{output}: the name must end in .html")
    sides.check_output(output, sources)
    baselines = options.baselines_from(args)
    compared = _compared(args, sources)
    map_file = args.map or settings.reference.map_file
    grid = load_map(map_file, keep_unknown=settings.reference.keep_unknown) if map_file else None

    both: list[Side] = []
    if compared:
        loaded = sides.load_sides(args, *compared, plots=True)
        both = list(map(Side, sides.side_names(args, *compared), loaded))
    else:
        loaded = [options.runs_from(args, [source], plots=True) for source in sources]
    latest = {
        run.id: (run, source)
        for source, runs in zip(compared or sources, loaded, strict=True)
        for run in runs
    }
    runs = [run for run, _ in latest.values()]
    if len(sources) > 1 and not compared:  # the legs of one job may lie in several sources
        runs = settle_jobs(runs)
    write_report(
        runs,
        output,
        title=args.title,
        grid=grid,
        kept_map=_kept_maps({key: source for key, (_, source) in latest.items()}),
        sources=sides.source_names(sources),
        sides=both,
        pair=not args.unpaired,
        baselines=baselines,
    )
    print(f"Wrote {printable(str(output))}, runs: {len(runs):,}")
    return 0


def _compared(args: argparse.Namespace, sources: Sequence[str]) -> tuple[str, str] | None:
    """The sources of A and B, where there is a comparison."""
    if len(sources) == 2 and not args.no_compare:
        return sources[0], sources[1]
    if len(sources) == 1 and args.label_a and args.label_b:
        return sources[0], sources[0]
    if args.label_a or args.label_b:
        raise NavmetricsError("a comparison takes two sources, or one with --label-a and --label-b")
    return None


def _kept_maps(source_of: Mapping[str, str]) -> KeptMap:
    """Each run's map comes from its own store: another store's may be of another site."""

    @cache
    def kept(source: str, robot: str, label: str) -> OccupancyMap | None:
        return stored_map([source], robot, label)

    def of(run: Run) -> OccupancyMap | None:
        return kept(source_of[run.id], run.robot, run.label)

    return of
