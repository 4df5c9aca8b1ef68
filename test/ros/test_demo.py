import json
import subprocess
import sys

from pytest import approx

from navmetrics_ros.cli.main import COMMANDS


def demo(graph, *arguments):
    command = [sys.executable, "-m", "navmetrics_ros", "demo", *arguments]
    return subprocess.run(
        command,
        env=graph.environment(nav2_msgs=False),
        cwd=graph.folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
        check=True,
    )


def test_the_demo_explains_a_stop_and_a_detour_has_a_collision_and_ends_in_a_report(graph, cli):
    result = demo(graph, "--json", "--store", graph.store)
    document = json.loads(result.stdout)
    runs = document["runs"]
    assert document["summary"]["outcomes"] == {"arrived": 4, "collision": 1}
    assert {run["optimal_source"] for run in runs} == {"map"}
    assert runs[2]["spl"] < 0.7 and "radius_assumed" not in runs[2]["warning_codes"]
    assert runs[3]["impulse_n_s"] == approx(12 * 0.6)
    assert runs[4]["path_length_m"] == approx(2 * (0.3**2 + 2**2) ** 0.5, rel=0.01)
    assert cli.json("summary", graph.store)["spl"] == approx(document["summary"]["spl"])
    (stop,), (detour,) = runs[1]["events"], runs[2]["events"]
    assert (stop["kind"], stop["lost_s"]) == ("stop", approx(4.0, abs=0.3))
    assert stop["position"] == approx([6.25, 3.35], abs=0.3)
    assert (detour["kind"], detour["obstacle"]) == ("detour", approx([5.6, 2.1], abs=0.3))
    assert [run["cost"]["rescue"] for run in runs] == [0, 0, 0, 6, 0]
    assert runs[0]["cost"]["depreciation"] == approx(2500 / 6700 * runs[0]["duration_s"] / 3600)
    assert "the running prices are examples" in result.stderr.lower()
    assert runs[0]["events"] == runs[4]["events"] == []
    assert "motion was commanded" in result.stderr and "that the map lacks" in result.stderr
    assert "SPL 0." in result.stderr
    assert "<html" in (graph.folder / "navmetrics-demo.html").read_text(encoding="utf-8")


def test_no_command_but_score_loads_what_apt_does_not_install(graph):
    modules = [f"cli.{name}" for name in COMMANDS if name != "score"]
    modules += ["ros.evaluator", "ros.doctor", "report", "launching.evaluator"]
    imports = "; ".join(f"import navmetrics_ros.{module}" for module in modules)
    command = [sys.executable, "-c", f"{imports}; import sys; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not {"rosbags", "zstandard", "lz4"} & set(loaded)


def test_a_fleet_of_three_has_one_robot_in_breach(graph):
    lines = demo(graph, "--robots", "3").stdout.partition("navmetrics sla")[2].splitlines()
    states = dict(line.split()[:2] for line in lines if line[:5] == "robot" and line[6] == " ")
    assert [name for name, state in states.items() if state == "breached"] == ["robot3"]
    assert {"robot1", "robot2"} <= set(states)
