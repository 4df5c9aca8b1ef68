"""A whole benchmark: resumes it, asks before the robot moves, and reports."""

import re
import signal
import sys
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from navmetrics_ros.benchmark.options import BenchmarkOptions
from navmetrics_ros.benchmark.progress import (
    BenchmarkError,
    Progress,
    Trial,
    set_aside,
    trials_of,
    was_cut_short,
)
from navmetrics_ros.benchmark.scenarios import read_scenarios
from navmetrics_ros.core.run import Run
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.present.benchmark_text import results_output, trial_text
from navmetrics_ros.present.formats import printable

_MAX_TRIALS = 20_000


def run_benchmark(scenarios: Path, options: BenchmarkOptions) -> None:
    trials = _trials(scenarios, options)
    path = (
        Path(options.store).expanduser()
        if options.store
        else _default_store(scenarios, options.label)
    )
    if options.restart and path.exists():
        _say(f"The earlier runs are now in {set_aside(path)}")
    conditions = {
        "--label": options.label,
        "--driver": "nav2" if options.goal_topic is None else "topic",
        "--timeout": options.timeout_s,
        "--stop-on-collision": options.stop_on_collision,
    }
    with closing(Progress(path, trials, conditions)) as progress:
        if progress.outdated:
            _say(f"{len(progress.outdated)} earlier runs are left out: their scenarios were edited")
        if not progress.remaining:
            _say(f"All {len(trials)} runs are already in {path}; --restart drives them again")
        try:
            if progress.remaining:
                _drive(options, progress)
        except (KeyboardInterrupt, NavmetricsError):
            if progress.results:
                _print_results(options, progress)
            if progress.begun:
                _say_stopped(progress)
            raise
        _print_results(options, progress)
        if left := progress.remaining:
            raise BenchmarkError(
                f"{len(left)} of {len(trials)} runs are missing, first {left[0]}, because their "
                "starts were not reached; the same command tries them again"
            )


def _trials(path: Path, options: BenchmarkOptions) -> list[Trial]:
    scenarios = read_scenarios(path.expanduser())
    if len(scenarios) * options.repeats > _MAX_TRIALS:
        raise BenchmarkError(f"a benchmark has at most {_MAX_TRIALS:,} runs; lower --repeats")
    if options.timeout_s is not None:
        scenarios = [
            replace(s, rules={**s.rules, "timeout_s": options.timeout_s}) for s in scenarios
        ]
    return trials_of(scenarios, options.repeats)


def _default_store(scenarios: Path, label: str | None) -> Path:
    suffix = "." + re.sub(r"[^\w.-]+", "_", label)[:80] if label else ""
    return Path(f"{scenarios.stem}{suffix}.db")


def _drive(options: BenchmarkOptions, progress: Progress) -> None:
    from navmetrics_ros.ros.benchmark.session import connected  # a finished one needs no ROS

    with connected(progress, options) as runner:
        total, done = len(progress.trials), len(progress.results)
        if done:
            _say(f"Resuming {progress.path}: {done} of {total} runs are done")
        if not options.confirmed:
            _confirm(total - done)
        with tqdm(total=total, initial=done, unit="run", file=sys.stderr, disable=None) as bar:

            def report(trial: Trial, result: Run | str) -> None:
                finished = len(progress.results)
                bar.update(finished - bar.n)
                _say(f"[{finished}/{total}] {trial}: {trial_text(result)}")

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


def _print_results(options: BenchmarkOptions, progress: Progress) -> None:
    left = [(trial.scenario.id, trial.repeat) for trial in progress.remaining]
    if progress.results or options.as_json:
        print(results_output(progress.results, left, progress.path, as_json=options.as_json))
