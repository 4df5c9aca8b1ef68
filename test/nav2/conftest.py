"""Tests beside real Nav2, started by the real `ros2 launch`. They skip where Nav2 is absent."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import real_nav2
from support.graph import Graph, Process

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture(scope="session")
def setup_script(tmp_path_factory):
    """This checkout, built with colcon."""
    if not (real_nav2.available() and shutil.which("ros2") and shutil.which("colcon")):
        pytest.skip("needs Nav2, ros2 and colcon: source a ROS installation that has them")
    workspace = tmp_path_factory.mktemp("workspace")
    ignore = shutil.ignore_patterns(".*", "test", "*.egg-info", "__pycache__")
    shutil.copytree(ROOT, workspace / "src" / "navmetrics_ros", ignore=ignore)
    subprocess.run(["colcon", "build"], cwd=workspace, check=True, capture_output=True)
    return workspace / "install" / "setup.bash"


@pytest.fixture
def ros2(setup_script, tmp_path, monkeypatch):
    """Starts `ros2 ARGUMENTS` with this package sourced."""
    processes = []

    def start(*arguments, env=None):
        command = ["bash", "-c", 'source "$0" && exec ros2 "$@"', setup_script, *arguments]
        env = {**(env or os.environ), "ROS_LOG_DIR": str(tmp_path / "ros_log")}
        processes.append(Process(command, tmp_path / f"ros2_{len(processes)}.log", env))
        return processes[-1]

    monkeypatch.chdir(tmp_path)
    yield start
    for process in processes:
        process.end()
        print(process.output)


@pytest.fixture
def beside_nav2(ros2, tmp_path):
    """Brings up Nav2 and the evaluator's launch file; returns the stack and a listener."""
    with contextlib.ExitStack() as stack:

        def bring_up(namespace="", *arguments, **options):
            nav2 = stack.enter_context(real_nav2.Nav2Stack(tmp_path, namespace, **options))
            graph = stack.enter_context(Graph(tmp_path, nav2.domain_id))
            given = [f"store:={graph.store}", *arguments]
            given += [f"namespace:={namespace}"] if namespace else []
            launch = ros2(
                "launch", "navmetrics_ros", "evaluator.launch.py", *given, env=nav2.environment
            )
            stack.callback(launch.end)
            listener = graph.listen(nav2.prefix)
            listener.diagnostic("odom", "Hz")
            listener.diagnostic("reference", "comes from nav2")
            return nav2, listener

        yield bring_up
