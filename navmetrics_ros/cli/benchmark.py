"""`navmetrics benchmark`."""

import argparse
import re
import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from navmetrics_ros.analysis.summary.figures import summarise
from navmetrics_ros.benchmark.progress import (
    BenchmarkError,
    Progress,
    Trial,
    set_aside,
    trials_of,
    was_cut_short,
)
from navmetrics_ros.benchmark.scenarios import read_scenarios
from navmetrics_ros.benchmark.teleport import Teleport
from navmetrics_ros.cli import options
from navmetrics_ros.cli.numbers import add_number
from navmetrics_ros.core.record import RUN_CHECKS, checked, run_to_dict
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.settings import SPECS
from navmetrics_ros.core.settings.schema import Spec
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.formats import figure, printable
from navmetrics_ros.present.text import runs_text, summary_text

_MAX_TRIALS = 20_000
_TIMEOUT = replace(
    SPECS["run.timeout_s"],
    default=None,
    description="for each run (default: the file's timeout_s, else the evaluator's)",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("scenarios", metavar="SCENARIOS.yaml", help="see `navmetrics scenarios`")
    parser.add_argument("--label", help="names this configuration (default: the evaluator's)")
    parser.add_argument("--driver", choices=("nav2", "topic"), default="nav2")
    parser.add_argument(
        "--goal-topic",
        metavar="TOPIC",
        default="navmetrics/goal",
        help="where the topic driver sends each PoseStamped (default: %(default)s)",
    )
    parser.add_argument(
        "--teleport",
        metavar="COMMAND",
        help="puts the robot at each start: `gazebo`, `gazebo:WORLD/MODEL`, or a command with "
        "{x}, {y}, {yaw}, {qz} and {qw}",
    )
    for flag, metavar, spec in (
        ("--repeats", "N", Spec(int, 1, "passes through the scenarios", low=1, high=1000)),
        ("--timeout", "S", _TIMEOUT),
        ("--travel-timeout", "S", replace(_TIMEOUT, description="for a trip to a start")),
        ("--start-tolerance", "M", Spec(float, 0.5, "how near its start a run must begin")),
        ("--settle", "S", Spec(float, 1.0, "the wait after a teleport", high=3600)),
        ("--wait", "S", Spec(float, 30.0, "for a node to appear or answer", low=1, high=3600)),
    ):
        add_number(parser, flag, metavar, spec)
    parser.add_argument(
        "--stop-on-collision", action="store_true", help="end a run at its first collision"
    )
    parser.add_argument(
        "--store",
        metavar="FILE",
        help="keeps this benchmark's runs, to resume from (default: SCENARIOS[.LABEL].db, here)",
    )
    parser.add_argument("--restart", action="store_true", help="set the store aside, start again")
    parser.add_argument("-y", "--yes", action="store_true", help="move the robot without asking")
    options.add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    checked({"--label": args.label}, {"--label": RUN_CHECKS["label"]})
    trials = _trials(args)
    teleport = Teleport(args.teleport) if args.teleport is not None else None
    path = Path(args.store).expanduser() if args.store else _default_store(args)
    if args.restart and path.exists():
        _say(f"The earlier runs are now in {set_aside(path)}")
    conditions = {
        "--label": args.label,
        "--driver": args.driver,
        "--timeout": args.timeout,
        "--stop-on-collision": args.stop_on_collision,
    }
    with closing(Progress(path, trials, conditions)) as progress:
        if progress.outdated:
            _say(f"{len(progress.outdated)} earlier runs are left out: their scenarios were edited")
        if not progress.remaining:
            _say(f"All {len(trials)} runs are already in {path}; --restart drives them again")
        try:
            if progress.remaining:
                _drive(args, progress, teleport)
        except (KeyboardInterrupt, NavmetricsError):
            if progress.results:
                _print_results(args, progress)
            if progress.begun:
                _say_stopped(progress)
            raise
        _print_results(args, progress)
        if left := progress.remaining:
            raise BenchmarkError(
                f"{len(left)} of {len(trials)} runs are missing, first {left[0]}, because their "
                "starts were not reached; the same command tries them again"
            )
    return 0


def _trials(args: argparse.Namespace) -> list[Trial]:
    scenarios = read_scenarios(Path(args.scenarios).expanduser())
    if len(scenarios) * args.repeats > _MAX_TRIALS:
        raise BenchmarkError(f"a benchmark has at most {_MAX_TRIALS:,} runs; lower --repeats")
    if args.timeout is not None:
        scenarios = [replace(s, rules={**s.rules, "timeout_s": args.timeout}) for s in scenarios]
    return trials_of(scenarios, args.repeats)


def _default_store(args: argparse.Namespace) -> Path:
    label = "." + re.sub(r"[^\w.-]+", "_", args.label)[:80] if args.label else ""
    return Path(f"{Path(args.scenarios).stem}{label}.db")


def _drive(args: argparse.Namespace, progress: Progress, teleport: Teleport | None) -> None:
    from navmetrics_ros.ros.benchmark.runner import Conduct  # --help needs no ROS
    from navmetrics_ros.ros.benchmark.session import connected

    conduct = Conduct(
        label=args.label,
        stop_on_collision=args.stop_on_collision,
        start_tolerance_m=args.start_tolerance,
        settle_s=args.settle,
        teleport=teleport,
        travel_timeout_s=args.travel_timeout,
    )
    with connected(
        progress,
        conduct,
        goal_topic=args.goal_topic if args.driver == "topic" else None,
        patience_s=args.wait,
        ros_args=args.ros_args,
    ) as runner:
        total, done = len(progress.trials), len(progress.results)
        if done:
            _say(f"Resuming {progress.path}: {done} of {total} runs are done")
        if not args.yes:
            _confirm(total - done)
        with tqdm(total=total, initial=done, unit="run", file=sys.stderr, disable=None) as bar:

            def report(trial: Trial, result: Run | str) -> None:
                finished = len(progress.results)
                bar.update(finished - bar.n)
                _say(f"[{finished}/{total}] {trial}: {_verdict(result)}")

            try:
                runner.run(report)
            finally:
                _offer_to_exclude(runner.last_run)


def _confirm(count: int) -> None:
    question = f"Runs to drive: {count}, with the trips to their starts. Move the robot now? [y/N] "
    print(question, end="", file=sys.stderr, flush=True)
    # While ROS runs, these are only noted for later, and the question would stay open.
    held = {
        s: signal.signal(s, signal.default_int_handler) for s in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        answer = sys.stdin.readline()
    finally:
        for number, handler in held.items():
            signal.signal(number, handler)
    if not sys.stdin.isatty():
        print(file=sys.stderr)
    if answer.strip().lower() not in ("y", "yes"):
        raise BenchmarkError("the robot was not moved; --yes answers for a script")


def _verdict(result: Run | str) -> str:
    if isinstance(result, str):
        return f"not driven: {result}"
    return f"{result.outcome}, {figure(result.duration_s, '.1f')} s, SPL {figure(result.spl)}"


def _say(line: str) -> None:
    tqdm.write(printable(line), file=sys.stderr)


def _say_stopped(progress: Progress) -> None:
    done, total = len(progress.results), len(progress.trials)
    _say(f"Stopped after {done} of {total} runs; the same command resumes from {progress.path}")


def _offer_to_exclude(run: Run | None) -> None:
    if run and run.scored and was_cut_short(run):
        _say(
            "The run under way will be driven again. The evaluator's own store counts it as a "
            f"failure until: navmetrics exclude STORE {run.id} --reason 'benchmark stopped'"
        )


def _print_results(args: argparse.Namespace, progress: Progress) -> None:
    runs, left = progress.results, progress.remaining
    summary = summarise(runs)
    if left:
        note = (
            f"the benchmark is incomplete: {len(left)} of {len(progress.trials)} runs are missing"
        )
        summary = replace(summary, warnings=(note, *summary.warnings))
    if args.json:
        options.print_json(
            {
                "runs": [run_to_dict(run) for run in runs],
                "summary": summary.to_dict(),
                "remaining": [{"scenario": t.scenario.id, "repeat": t.repeat} for t in left],
                "store": str(progress.path),
            }
        )
    elif runs:
        print(f"{runs_text(runs)}\n\n{summary_text(summary)}")
        print(f"\nThe runs are in {printable(str(progress.path))}")
