"""The CPU and memory of every process of evaluator.launch.py. It needs Nav2 and `ros2` sourced."""

import shutil
import subprocess

from _process import memory_mb, shares_mb
from live import USUAL, Load, check, measure, on_a_graph

from support.fake_nav2 import heard
from support.graph import need_ros


def show(when, launch):
    shares = shares_mb(launch.popen.pid)
    parts = ", ".join(f"{name} {share_mb:.0f}" for name, share_mb in shares)
    resident = f"{memory_mb(launch.popen.pid):.0f} MB resident"
    print(f"  {when}: {sum(mb for _, mb in shares):.0f} MB PSS ({parts}); {resident}")


def whole_launch(graph, planner):
    load = Load(graph, USUAL)
    arguments = [f"store:={graph.store}", f"reference_planner:={planner}"]
    launch = graph.start("ros2", "launch", "navmetrics_ros", "evaluator.launch.py", *arguments)
    heard(*load.out.values())
    listener = graph.listen()
    load.run(0.1)
    listener.diagnostic("reference", "comes from nav2" if planner else "comes from map")
    show("before the first goal", launch)
    (share,) = measure(load, [launch])
    show("during a run", launch)
    load.end("CANCELED")
    load.run(1)
    run = listener.run(1)
    print(f"  {share:.1%} of a core; the length is from {run['optimal_source']}")
    check(run)


def main():
    need_ros(nav2_msgs=True)
    prefix = ["ros2", "pkg", "prefix", "navmetrics_ros"]
    if not shutil.which("ros2") or subprocess.run(prefix, capture_output=True).returncode:
        print("Not measured: it needs `ros2` and this package sourced.")
        return
    for planner in (True, False):
        on_a_graph(f"reference_planner:={planner}", whole_launch, planner)


if __name__ == "__main__":
    main()
