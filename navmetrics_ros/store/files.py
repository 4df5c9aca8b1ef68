"""Runs in CSV and JSON Lines files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from navmetrics_ros.core.record import run_from_json, run_to_json
from navmetrics_ros.core.run import Run


def read_runs(path: Path) -> Iterator[Run]:
    with path.open(encoding="utf-8-sig") as file:
        yield from (run_from_json(line) for line in file if line.strip())


def write_runs(runs: Sequence[Run], path: Path) -> None:
    path.write_text("".join(run_to_json(run) + "\n" for run in runs), encoding="utf-8")
