"""A simulated week of 20,000 runs through the real node: nothing may grow with the history."""

import statistics
import tempfile
import time
from pathlib import Path

from _process import cpu_s, memory_mb, verdict

from support.fake_nav2 import Robot, pose_stamped
from support.graph import Graph, need_ros, until

RUNS, BATCH, WINDOW = 20_000, 50, 2000
STEP_S = 7 * 86400 / RUNS / 8
SETTINGS = {"reference.sources": "[straight]"}


def start_up_s(graph, store):
    node = graph.evaluator({**SETTINGS, "store.path": store})
    used_s = cpu_s(node.popen.pid)
    node.stop()
    return used_s


def main():
    need_ros()
    from std_msgs.msg import Empty

    with tempfile.TemporaryDirectory() as folder, Graph(Path(folder), quiet=True) as graph:
        node, listener = graph.evaluator(SETTINGS), graph.listen()
        robot = Robot(graph, speed_up=1e6).ready(listener)
        marks = {}
        for number in range(1, RUNS + 1):
            direction = 1 if number % 2 else -1
            robot.starts.publish(pose_stamped((robot.position[0] + 8 * direction, 0)))
            for _ in range(8):
                robot.time_s += STEP_S
                robot.position = (robot.position[0] + direction, 0.0)
                robot.step()
            robot.stops.publish(Empty())
            time.sleep(0.001)
            if number % BATCH == 0:
                until(lambda n=number: listener.summaries[-1]["runs"] >= n, f"run {number}")
                listener.records.clear()
            if number % WINDOW == 0:
                marks[number] = (cpu_s(node.popen.pid), memory_mb(node.popen.pid))
        node.stop()
        early_s = marks[2 * WINDOW][0] - marks[WINDOW][0]
        late_s = marks[RUNS][0] - marks[RUNS - WINDOW][0]
        print(f"{RUNS} runs in {(robot.time_s - 100) / 86400:.1f} simulated days")
        print(f"  {marks[RUNS][1]:.0f} MB, {1000 * late_s / WINDOW:.1f} ms of CPU a run at the end")
        print(f"  the store holds {graph.store.stat().st_size / RUNS / 1000:.1f} kB a run")
        verdict(
            f"memory, run {RUNS} over run {WINDOW}", marks[RUNS][1] / marks[WINDOW][1], most=1.05
        )
        verdict("CPU a run, last tenth over second tenth", late_s / early_s, most=1.3)
        stores = (graph.store, Path(folder) / "empty.db")
        ratios = [start_up_s(graph, stores[0]) / start_up_s(graph, stores[1]) for _ in range(5)]
        verdict("start-up CPU, full store over empty", statistics.median(ratios), most=1.3)


if __name__ == "__main__":
    main()
