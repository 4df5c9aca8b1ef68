"""`navmetrics demo`."""

import argparse
import shlex
import shutil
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
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.explain_text import run_text
from navmetrics_ros.present.formats import money, short_id
from navmetrics_ros.ros.demo.robot import DemoRobot
from navmetrics_ros.ros.demo.session import SPEED_UP, run_demo
from navmetrics_ros.ros.demo.world import GOALS, room
from navmetrics_ros.store.sqlite import Store

MAX_RUNS, MAX_ROBOTS = 1000, 8
DEFAULT_STORE = "navmetrics-demo.db"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="goals a robot (5)")
    parser.add_argument("--robots", type=int, default=1, metavar="N", help="a fleet, with its SLA")
    parser.add_argument(
        "--goal",
        type=int,
        choices=range(1, GOALS + 1),
        metavar="N",
        help=f"drive only this goal of the {GOALS}, from the same start each time",
    )
    parser.add_argument(
        "--no-pallet", action="store_true", help="take away the pallet that blocks goal 3"
    )
    parser.add_argument(
        "--store",
        metavar="FILE",
        help=f"add the runs to this store (else they replace {DEFAULT_STORE}, beside the report)",
    )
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

    def __init__(self, runs: int, currency: str) -> None:
        self._runs, self._currency = runs, currency
        self._shown_s, self._in_place = 0.0, sys.stderr.isatty()

    def __call__(self, robots: Sequence[DemoRobot]) -> None:
        live, every_s = robots[0].live, 0.2 if self._in_place else 1.0
        if "path_length" not in live or time.monotonic() - self._shown_s < every_s:
            return
        self._shown_s = time.monotonic()
        line = f"goal {robots[0].number} of {self._runs}   path {live['path_length']:5.2f} m"
        if "spl" in live:
            line += f"   SPL {live['spl']:.3f}"
        if "cost" in live:
            line += f"   cost {money(live['cost'])} {self._currency}"
        sys.stderr.write(f"\r{line}\x1b[K" if self._in_place else f"{line}\n")
        sys.stderr.flush()

    def end(self) -> None:
        sys.stderr.write("\r\x1b[K\n" if self._in_place else "\n")


def run(args: argparse.Namespace) -> int:
    if not (1 <= args.runs <= MAX_RUNS and 1 <= args.robots <= MAX_ROBOTS):
        raise NavmetricsError(f"--runs takes 1 to {MAX_RUNS}, and --robots 1 to {MAX_ROBOTS}")
    if not args.report.parent.is_dir():
        raise NavmetricsError(f"there is no folder {args.report.parent} for the report")
    store = Path(args.store or args.report.with_name(DEFAULT_STORE))
    if args.store:
        runs = _drive(args, store)
    else:
        with tempfile.TemporaryDirectory() as folder:  # an interrupted demo replaces nothing
            runs = _drive(args, Path(folder) / DEFAULT_STORE)
            _replace_store(Path(folder), store.parent)
    print_runs(runs, as_json=args.json)
    sys.stdout.flush()
    from navmetrics_ros.report import write_report

    write_report(runs, args.report, title="navmetrics demo", grid=room())
    with redirect_stdout(sys.stderr if args.json else sys.stdout):
        source = [str(store), "--rules", str(shipped("sla", "demo.yaml"))]
        if args.robots > 1:
            print("\n$ navmetrics sla")
            main(["sla", *source])
        print(_closing_text(runs, store, args.report))
        if args.robots > 1 and sys.stdin.isatty() and not args.json:
            print("\n$ navmetrics fleet    (Ctrl-C ends the demo)")
            main(["fleet", *source])
    return 0


def _drive(args: argparse.Namespace, store: Path) -> list[Run]:
    settings = options.settings_from(args)
    Store(store, create=True).close()
    who = "A simulated robot drives" if args.robots == 1 else "Simulated robots drive"
    print(f"{who} at {SPEED_UP} times real time, scored live at example prices.", file=sys.stderr)
    goals = [args.goal - 1 if args.goal else number % GOALS for number in range(args.runs)]
    line = _LiveLine(args.runs, settings.cost.currency)
    with native_output_to_stderr():
        runs = run_demo(
            settings, store, goals=goals, robots=args.robots, pallet=not args.no_pallet, show=line
        )
    line.end()
    return runs


def _replace_store(fresh: Path, folder: Path) -> None:
    """A store's side files belong to it, so the old ones go and the new ones come along."""
    for path in [*folder.glob(DEFAULT_STORE), *folder.glob(f"{DEFAULT_STORE}-aside-*")]:
        path.unlink()
    for path in fresh.iterdir():
        shutil.copyfile(path, folder / path.name)


def _closing_text(runs: Sequence[Run], store: Path, report: Path) -> str:
    """The run whose events lost most, in words, and where to look next."""
    worst = max(runs, key=lambda run: sum(event.lost_s or 0.0 for event in run.events or ()))
    explain, page = f"navmetrics explain {shlex.quote(str(store))}", report.resolve().as_uri()
    return (
        f"\n$ {explain} {short_id(worst.id)}\n{run_text(worst)}\n\n"
        f"Where all the runs lost time:  {explain}\n"
        f"That run on its map:           {page}#run={worst.id}\n"
        f"Report:                        {page}"
    )
