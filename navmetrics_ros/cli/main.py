"""Picks the subcommand and turns errors into one line and an exit code."""

import argparse
import contextlib
import importlib
import io
import os
import shlex
import sys
import traceback
from collections.abc import Sequence
from typing import NoReturn

from navmetrics_ros.cli.native import native_exit_as
from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.version import VERSION

# Only the chosen command's module is imported, so that --help loads neither numpy nor rclpy.
COMMANDS = {
    "demo": "score a small simulated robot, live",
    "node": "run the evaluator node",
    "score": "score recorded bags",
    "doctor": "check a live graph or a bag, and suggest settings",
    "summary": "summarise runs",
    "explain": "say why and where runs lost their time",
    "export": "write runs to CSV, JSON Lines or a store",
    "report": "write an HTML report",
    "compare": "compare two or more sets of runs, and gate on them",
    "shortest": "the shortest path on a map",
    "scenarios": "draw start and goal pairs from a map",
    "benchmark": "drive the robot through scenarios",
    "sla": "check runs against service-level rules, now or over a period",
    "sync": "forward a store to PostgreSQL",
    "fleet": "serve a fleet's status page and metrics",
    "exclude": "leave runs or a span of time out of the scores, with a reason",
    "prune": "delete old tracks and runs",
}
_BAG_PACKAGES = ("rosbags", "zstandard", "lz4")  # rosdep has no apt package for these


class _Parser(argparse.ArgumentParser):
    """A parser whose errors are one line, like all others."""

    def error(self, message: str) -> NoReturn:
        raise NavmetricsError(f"{message} (see {self.prog} --help)")


def _dispatch(argv: list[str]) -> int:
    parser = _Parser(prog="navmetrics", description="SPL and cost per run for ROS 2 robots.")
    parser.add_argument("--version", action="version", version=f"%(prog)s {VERSION}")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=text, description=text)
        for name, text in COMMANDS.items()
    }
    if not argv or argv[0] not in COMMANDS:
        parser.parse_args(argv or ["--help"])
    module = importlib.import_module(f"navmetrics_ros.cli.{argv[0]}")
    module.add_arguments(parsers[argv[0]])
    split = argv.index("--ros-args") if "--ros-args" in argv else len(argv)
    args = parser.parse_args(argv[:split])
    args.ros_args = argv[split:]
    return int(module.run(args))


def main(argv: Sequence[str] | None = None) -> int:
    """Exit 0: done; 1: a gate or SLA failed; 2: bad input, or any other failure."""
    # No matrix here is large, and idle BLAS threads cost a small computer CPU and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with native_exit_as(2):
            return _dispatch(list(sys.argv[1:] if argv is None else argv))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return 130
    except ModuleNotFoundError as error:
        problem = _missing(error.name or "")
    except (NavmetricsError, OSError) as error:
        problem = str(error)
    except MemoryError:
        problem = "out of memory"
    except Exception as error:  # Python's own code for these is 1, which is that of a failed gate
        problem = _unexpected(error)
    with contextlib.suppress(OSError):
        print("navmetrics:", *problem.split(), file=sys.stderr)
    return 2


def _unexpected(error: Exception) -> str:
    if isinstance(error, ImportError) and "failed to map segment" in str(error):
        return "out of memory, or a library is on a noexec mount: failed to map it"
    *_, (frame, line) = traceback.walk_tb(error.__traceback__)
    where = f"{frame.f_globals.get('__name__')}, line {line}"
    cause = str(error).strip().rpartition("\n")[2][:300]  # numpy's run to a page
    return f"unexpected {type(error).__name__} in {where}: {cause}"


def _missing(module: str) -> str:
    package = module.partition(".")[0]
    if package == "rclpy" or package.endswith(("_msgs", "_srvs", "_interfaces")):
        return (
            f"this command needs ROS 2 ({package}): source your ROS installation, "
            "or install this package with its [ros] extra"
        )
    problem = f"this command needs the Python package {package}, which is not installed"
    if package in _BAG_PACKAGES:
        return f"{problem}; run: {_pip_install()} {' '.join(_BAG_PACKAGES)}"
    return problem


def _pip_install() -> str:
    pip = f"{shlex.quote(sys.executable)} -m pip install"
    # Ubuntu 24.04's pip refuses even --user without this, and 22.04's does not know it as a flag.
    return pip if sys.prefix != sys.base_prefix else f"PIP_BREAK_SYSTEM_PACKAGES=1 {pip} --user"
