"""`navmetrics benchmark` as a user runs it, in a test's ROS graph."""

import json
import shlex
import shutil
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
import yaml

from support.graph import until

DEADLINE_S = 300
ROOT = Path(__file__).resolve().parents[2]


class Benchmark:
    """One scenario file and its store. Each `start` is the same command again."""

    def __init__(self, graph, scenarios, *options):
        self.folder = graph.folder / uuid.uuid4().hex
        self.folder.mkdir()
        self.label = self.folder.name  # which tells its runs from other tests' in a shared graph
        self.store = self.folder / f"scenarios.{self.label}.db"
        self.file = self.folder / "scenarios.yaml"
        self.file.write_text(scenarios if isinstance(scenarios, str) else yaml.safe_dump(scenarios))
        self._graph, self._options, self.process = graph, options, None

    def start(self, *options, answer="y\n"):
        command = [sys.executable, "-m", "navmetrics_ros", "benchmark", self.file.name, "--json"]
        command += map(str, ["--label", self.label, *options, *self._options])
        with (self.folder / "out").open("w") as out, (self.folder / "err").open("w") as err:
            self.process = subprocess.Popen(
                command,
                env=self._graph.environment(),
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=out,
                stderr=err,
            )
        with self.process.stdin as keyboard:
            keyboard.write(answer.encode())
        return self

    @property
    def said(self):
        return (self.folder / "err").read_text()

    def wait_for(self, condition, what):
        until(lambda: condition() or self.process.poll() is not None, what, DEADLINE_S)
        assert self.process.poll() is None, self.said

    def finish(self, code=0):
        """Its JSON document, or None if it printed none."""
        try:
            assert self.process.wait(DEADLINE_S) == code, self.said
        finally:
            self.process.kill()
        assert "Traceback" not in self.said, self.said
        return json.loads((self.folder / "out").read_text() or "null")

    def seen_by(self, listener):
        return [run for run in listener.runs if run["label"] == self.label]


def script(path, command):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\nexec {command}\n")
    path.chmod(0o755)
    return path


def launch(graph, name, programs=None, **arguments):
    """`ros2 launch` on this checkout, with `programs` standing in for "package/executable"s."""
    if not shutil.which("ros2"):
        pytest.skip("`ros2 launch` is not installed")
    prefix, python = graph.folder / "prefix", shlex.quote(sys.executable)
    own = {
        "navmetrics_ros/navmetrics": f'{python} -m navmetrics_ros "$@"',
        "navmetrics_ros/evaluator": f'{python} -m navmetrics_ros node "$@"',
    }
    index = prefix / "share" / "ament_index" / "resource_index" / "packages"
    index.mkdir(parents=True, exist_ok=True)
    for program, command in (own | (programs or {})).items():
        (index / script(prefix / "lib" / program, command).parent.name).touch()
    return graph.start(
        *("env", f"AMENT_PREFIX_PATH={prefix}:{graph.environment()['AMENT_PREFIX_PATH']}"),
        *(f"ROS_LOG_DIR={graph.folder}", "ros2", "launch", ROOT / "launch" / name),
        *(f"{key}:={value}" for key, value in arguments.items()),
    )


def verdicts(runs):
    return [(run["scenario"], run["outcome"]) for run in runs]
