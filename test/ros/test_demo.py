import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress

import pytest
from pytest import approx

from navmetrics_ros.cli.main import COMMANDS

DEMO = [sys.executable, "-m", "navmetrics_ros", "demo"]


def started(graph, arguments, **streams):
    environment = graph.environment(nav2_msgs=False)
    options = {"env": environment, "cwd": graph.folder, "stdin": subprocess.DEVNULL, "text": True}
    return subprocess.Popen([*DEMO, *map(str, arguments)], **options, **streams)


def demo(graph, *arguments):
    """Standard output, and standard error."""
    process = started(graph, arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    try:
        out, err = process.communicate(timeout=180)
    finally:
        process.kill()
    assert process.returncode == 0, err
    return out, err


def demo_on_a_terminal(graph, *arguments):
    ours, its = pty.openpty()
    process = started(graph, arguments, stdout=its, stderr=its)
    os.close(its)
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as terminal, suppress(OSError):  # EIO at its end
        while chunk := terminal.read(4096):
            shown += chunk
    assert process.wait(10) == 0, shown
    return shown.decode()


def assert_each_goal_shows_its_own_path(text, goals):
    """A figure left from the goal before would be followed by a smaller one."""
    lines = re.findall(r"goal (\d) of \d +path +([\d.]+) m", text)
    assert {int(goal) for goal, _ in lines} == set(range(1, goals + 1))
    shown = [(int(goal), float(path_m)) for goal, path_m in lines]
    assert shown == sorted(shown)


def test_the_tutorial_finds_the_pallet_and_shows_what_moving_it_saves(graph, cli):
    out, err = demo(graph, "--json", "--store", graph.store)
    document = json.loads(out)
    runs = document["runs"]
    assert document["summary"]["outcomes"] == {"arrived": 4, "collision": 1}
    assert {run["optimal_source"] for run in runs} == {"map"}
    assert runs[2]["spl"] < 0.7 and "radius_assumed" not in runs[2]["warning_codes"]
    assert runs[3]["impulse_n_s"] == approx(12 * 0.6)
    assert runs[4]["path_length_m"] == approx(2 * (0.3**2 + 2**2) ** 0.5, rel=0.01)
    assert cli.json("summary", graph.store)["spl"] == approx(document["summary"]["spl"])
    (stop,) = runs[1]["events"]
    assert (stop["kind"], stop["lost_s"]) == ("stop", approx(4.0, abs=0.3))
    assert stop["position"] == approx([6.25, 3.35], abs=0.3)
    assert "motion was commanded" in stop["detail"]
    detour, wait = sorted(runs[2]["events"], key=lambda event: event["kind"])
    assert (detour["kind"], detour["obstacle"]) == ("detour", approx([5.6, 2.1], abs=0.3))
    assert (wait["kind"], wait["lost_s"]) == ("recovery", approx(3.0, abs=1.0))
    assert None not in runs[2]["timeline"]["clearance_m"] + runs[2]["timeline"]["speed_m_s"]
    assert [run["cost"]["rescue"] for run in runs] == [0, 0, 0, 6, 0]
    assert runs[0]["cost"]["depreciation"] == approx(2500 / 6700 * runs[0]["duration_s"] / 3600)
    assert runs[0]["events"] == runs[4]["events"] == []

    assert "unknown" not in err
    assert_each_goal_shows_its_own_path(err, 5)
    assert "SPL 0." in err and "the running prices are examples" in err.lower()
    assert f"$ navmetrics explain {graph.store} {runs[2]['id'][:8]}" in err
    assert "that the map lacks" in err and f"navmetrics-demo.html#run={runs[2]['id']}" in err
    assert "<html" in (graph.folder / "navmetrics-demo.html").read_text(encoding="utf-8")
    places = cli.json("explain", graph.store)["places"]
    assert max(places, key=lambda place: place["lost_s"])["run_ids"] == [runs[2]["id"]]

    after = graph.folder / "navmetrics-demo.db"
    after.write_bytes(graph.store.read_bytes())  # as an earlier demo left it
    shown = demo_on_a_terminal(graph, "--goal", 3, "--runs", 2, "--no-pallet")
    assert_each_goal_shows_its_own_path(shown, 2)
    assert "unknown" not in shown.partition("Outcome")[0] and "±" not in shown
    assert "navmetrics explain navmetrics-demo.db\r\n" in shown and "No events" in shown
    summary = cli.json("summary", after)
    assert (summary["outcomes"], summary["events_per_run"]) == ({"arrived": 2}, 0)
    saved = cli.json("compare", graph.store, after)["measures"]["duration_s"]["difference"]
    assert saved == approx(-13, abs=2)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [(["--goal", "6"], "invalid choice"), (["--report", "none/a.html"], "no folder none")],
)
def test_a_mistake_is_refused_before_the_robot_drives(tmp_path, arguments, said):
    result = subprocess.run([*DEMO, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert said in result.stderr and not list(tmp_path.iterdir())


def test_no_command_but_score_loads_what_apt_does_not_install(graph):
    modules = [f"cli.{name}" for name in COMMANDS if name != "score"]
    modules += ["ros.evaluator", "ros.doctor", "report", "launching.evaluator"]
    imports = "; ".join(f"import navmetrics_ros.{module}" for module in modules)
    command = [sys.executable, "-c", f"{imports}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"rosbags", "zstandard", "lz4"} & set(loaded)


def test_a_fleet_of_three_has_one_robot_in_breach(graph):
    table, _, status = demo(graph, "--robots", "3")[0].partition("navmetrics sla")
    assert re.findall(r"(robot\d) +missed", table) == ["robot3"] * 2
    lines = status.splitlines()
    states = dict(line.split()[:2] for line in lines if line[:5] == "robot" and line[6] == " ")
    assert [name for name, state in states.items() if state == "breached"] == ["robot3"]
    assert {"robot1", "robot2"} <= set(states)
