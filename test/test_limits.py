"""Input past a limit is refused in one line, without being read into memory."""

import json
import resource
import struct
import subprocess
import sys

import pytest

from navmetrics_ros import NavmetricsError, load_map, load_runs
from navmetrics_ros.benchmark.scenarios import read_scenarios
from navmetrics_ros.config import read_settings
from navmetrics_ros.core.context import context_from_json
from navmetrics_ros.core.record import run_from_json
from navmetrics_ros.sla.rules import read_rules
from support.fake_nav2 import Robot, heard
from support.graph import STRAIGHT
from support.needs import need_bags

MAGIC = b"\x89MCAP0\r\n"
CAP_BYTES = 700 << 20
HUGE_BYTES = 3 << 30


def sparse(path, head):
    with path.open("wb") as file:
        file.write(head)
        file.truncate(HUGE_BYTES)
    return path


def huge_map(folder):
    sparse(folder / "map.pgm", b"P5\n50000 50000\n255\n")
    (folder / "map.yaml").write_text(
        "image: map.pgm\nresolution: 0.05\norigin: [0, 0, 0]\nnegate: 0\n"
        "occupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )
    return ["shortest", folder / "map.yaml", "--radius", 0.2, "--from", 1, 1, "--to", 2, 2]


def chunk(size, unpacked):
    return MAGIC + struct.pack("<BQQQQII4sQ", 6, size, 0, 0, unpacked, 0, 4, b"zstd", 0)


CASES = {
    "map": huge_map,
    "settings": lambda folder: ["summary", "--config", sparse(folder / "a.yaml", b"label: a\n")],
    "csv": lambda folder: ["summary", sparse(folder / "a.csv", b"outcome\narrived\n")],
    "json lines": lambda folder: ["summary", sparse(folder / "a.jsonl", b'{"outcome":')],
    "mcap record": lambda folder: ["score", sparse(folder / "a.mcap", chunk(2 << 30, 9))],
    "mcap chunk": lambda folder: ["score", sparse(folder / "a.mcap", chunk(44, 1 << 40))],
}


@pytest.mark.parametrize("case", CASES)
def test_refused_under_a_memory_cap(tmp_path, case):
    if case.startswith("mcap"):
        need_bags()
    code, (line,) = capped(CAP_BYTES, "-m", "navmetrics_ros", *CASES[case](tmp_path))
    assert code == 2
    assert any(word in line for word in ("limit", "larger", "over")), line


def capped(cap_bytes, *args):
    """The exit code, and the lines of standard error."""
    result = subprocess.run(
        [sys.executable, *map(str, args)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap_bytes, cap_bytes)),
        capture_output=True,
        text=True,
        timeout=120,
    )
    return result.returncode, result.stderr.splitlines()


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("bytearray(1 << 40)", "navmetrics: out of memory"),
        (
            "exec('raise ImportError(\"a.so: failed to map segment from shared object\")')",
            "navmetrics: out of memory, or a library is on a noexec mount: failed to map it",
        ),
        ("1 / 0", "navmetrics: unexpected ZeroDivisionError in __main__, line 1: division by zero"),
        ("(print('no memory', file=sys.stderr), ctypes.CDLL(None).exit(1))", "no memory"),
    ],
)
def test_no_failure_has_the_exit_code_of_a_gate(fault, said):
    script = (
        "import ctypes, sys; from navmetrics_ros.cli import main, exclude; "
        f"exclude.run = lambda _: {fault}; sys.exit(main.main(['exclude', 'a', 'b', '--undo']))"
    )
    assert capped(CAP_BYTES, "-c", script) == (2, [said])


def test_too_little_memory_to_load_numpy(tmp_path):
    (table := tmp_path / "a.csv").write_text("outcome\narrived\n")
    for megabytes in (40, 90):
        code, lines = capped(megabytes << 20, "-m", "navmetrics_ros", "summary", table)
        assert (code, len(lines)) in ((2, 1), (0, 0))


def aliases(levels):
    return "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
        f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, levels)
    )


@pytest.mark.parametrize("read", [read_settings, read_rules, read_scenarios, load_map])
@pytest.mark.parametrize(
    ("text", "limit"),
    [
        (aliases(9) + "*a8 : 1", "over 100,000 values"),
        (f"a: &a {'x' * 50_000}\nb: [{'*a, ' * 300}]", "over 100,000 values"),
        ("[" * 900 + "]" * 900, "nested over 50 deep"),
        ("{a: " * 100_000, "nested over 50 deep"),
    ],
    ids=lambda value: value[:20],
)
def test_yaml_past_a_limit(tmp_path, read, text, limit):
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(NavmetricsError, match=limit):
        read(path)


def test_a_long_key_is_not_repeated_for_each_key_below_it(tmp_path):
    (path := tmp_path / "a.yaml").write_text(f"? {'k' * 2000}\n: {{a: 1, b: 2}}")
    with pytest.raises(NavmetricsError, match="a key of over 1000 characters"):
        read_settings(path)


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


@pytest.mark.parametrize("depth", [310, 900, 990, 5000])
@pytest.mark.parametrize("key", ["extra", "settings", "goal", "label", "unknown"])
def test_json_nested_too_deep(cli, tmp_path, depth, key):
    record = f'{{"schema": 1, "id": "a", "outcome": "arrived", "{key}": {nested(depth)}}}'
    with pytest.raises(NavmetricsError, match="nested over 300 deep"):
        run_from_json(record)
    (problem,) = context_from_json(record).problems
    assert "nested over 300 deep" in problem.text
    (lines := tmp_path / "a.jsonl").write_text(record)
    assert "line 1: JSON nested over 300 deep" in cli.error("summary", lines)


def test_the_deepest_context_passes_through_every_format(cli, tmp_path):
    from support.bags import Recording

    bag = Recording().drive(1)
    bag.add("/navmetrics/context", "std_msgs/msg/String", data=f'{{"extra": {nested(300)}}}')
    bag.start(1).drive(1).stop().drive(1).mcap(tmp_path / "a.mcap")
    (source := tmp_path / "a.json").write_text(cli("score", tmp_path / "a.mcap", "--json"))
    for name in ("a.db", "a.csv", "a.jsonl"):
        cli("export", source, "-o", source := tmp_path / name)
    assert [run.extra for run in load_runs(source)] == [json.loads(nested(300))]


def test_the_node_outlives_deep_contexts(graph):
    from std_msgs.msg import String

    node = graph.evaluator(STRAIGHT)
    listener, robot = graph.listen(), Robot(graph)
    heard(contexts := robot.publisher(String, "navmetrics/context"))
    robot.ready(listener)
    for index, depth in enumerate((900, 300)):
        contexts.publish(String(data=f'{{"extra": {nested(depth)}}}'))
        robot.wait(0.5)
        robot.trip((index + 1, 0))
        run = listener.run(index)
        assert run["outcome"] == "arrived"
        assert ("context_ignored" in run["warning_codes"], bool(run["extra"])) == (not index, index)
    assert node.stop() == 0
