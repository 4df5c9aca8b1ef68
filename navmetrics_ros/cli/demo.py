"""`navmetrics demo`."""

import argparse
import math
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

from navmetrics_ros.cli import options
from navmetrics_ros.cli.main import main
from navmetrics_ros.cli.native import native_output_to_stderr
from navmetrics_ros.cli.summary import print_runs
from navmetrics_ros.config import shipped
from navmetrics_ros.core.run import EventKind, Run
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.explain_text import run_text
from navmetrics_ros.present.formats import figure, money, short_id
from navmetrics_ros.ros.demo.robot import DemoRobot
from navmetrics_ros.ros.demo.session import run_demo
from navmetrics_ros.ros.demo.world import room
from navmetrics_ros.store.sqlite import Store

MAX_RUNS, MAX_ROBOTS = 1000, 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="goals a robot (5)")
    parser.add_argument("--robots", type=int, default=1, metavar="N", help="a fleet, with its SLA")
    parser.add_argument("--store", metavar="FILE", help="keep the runs in this store")
    parser.add_argument(
        "--report",
        type=Path,
        default=Path("navmetrics-demo.html"),
        metavar="FILE.html",
        help="where the report goes (%(default)s)",
    )
    options.add_settings_options(parser)
    options.add_json_option(parser)


class _LiveLine:
    """On standard error: rewritten in place on a terminal, and a line a second in a log."""

    def __init__(self, runs: int) -> None:
        self._runs, self._shown_s, self._in_place = runs, 0.0, sys.stderr.isatty()

    def __call__(self, robots: Sequence[DemoRobot]) -> None:
        if (
            time.monotonic() - self._shown_s < (0.2 if self._in_place else 1.0)
            or not robots[0].live
        ):
            return
        self._shown_s = time.monotonic()
        live = {name: None if math.isnan(v) else v for name, v in robots[0].live.items()}
        line = (
            f"goal {robots[0].number} of {self._runs}"
            f"   path {figure(live.get('path_length'), '5.2f')} m"
            f"   SPL {figure(live.get('spl'))}   cost {money(live.get('cost'))}"
        )
        sys.stderr.write(f"\r{line}\x1b[K" if self._in_place else f"{line}\n")
        sys.stderr.flush()


def run(args: argparse.Namespace) -> int:
    if not (1 <= args.runs <= MAX_RUNS and 1 <= args.robots <= MAX_ROBOTS):
        raise NavmetricsError(f"--runs takes 1 to {MAX_RUNS}, and --robots 1 to {MAX_ROBOTS}")
    settings = options.settings_from(args)
    with tempfile.TemporaryDirectory() as folder:
        store = Path(args.store or Path(folder) / "demo.db")
        Store(store, create=True).close()
        print(
            "A simulated robot drives at 4 times real time; the evaluator scores it, "
            "at example prices that --set changes.",
            file=sys.stderr,
        )
        with native_output_to_stderr():
            runs = run_demo(
                settings, store, runs=args.runs, robots=args.robots, show=_LiveLine(args.runs)
            )
        print("\n", file=sys.stderr)
        print_runs(runs, as_json=args.json)
        sys.stdout.flush()
        from navmetrics_ros.report import write_report

        write_report(runs, args.report, title="navmetrics demo", grid=room())
        with redirect_stdout(sys.stderr if args.json else sys.stdout):
            _explain(runs)
            print(f"\nReport: {args.report.resolve().as_uri()}")
            if args.robots > 1:
                _show_fleet(store, serve=sys.stdin.isatty() and not args.json)
    return 0


def _explain(runs: Sequence[Run]) -> None:
    """The first run with a stop and the first with a detour."""
    firsts = (
        next((run for run in runs if any(event.kind == kind for event in run.events or ())), None)
        for kind in (EventKind.STOP, EventKind.DETOUR)
    )
    for run_id, found in {run.id: run for run in firsts if run}.items():
        print(f"\n$ navmetrics explain {short_id(run_id)}\n{run_text(found)}")


def _show_fleet(store: Path, *, serve: bool) -> None:
    source = [str(store), "--rules", str(shipped("sla", "demo.yaml"))]
    print("\n$ navmetrics sla")
    main(["sla", *source])
    if serve:
        print("\n$ navmetrics fleet    (Ctrl-C ends the demo)")
        main(["fleet", *source])
