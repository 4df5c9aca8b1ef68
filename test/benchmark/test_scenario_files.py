import pytest

from navmetrics_ros.benchmark.scenarios import (
    Scenario,
    ScenarioPose,
    read_scenarios,
    scenarios_text,
)
from navmetrics_ros.errors import NavmetricsError


@pytest.fixture
def read(tmp_path):
    def read(text):
        path = tmp_path / "scenarios.yaml"
        path.write_bytes(text.encode())
        return read_scenarios(path)

    return read


def test_what_is_written_is_read_back(read):
    scenarios = [
        Scenario(
            "no: 1 # küche",
            ScenarioPose(1.5, -2.0, 3.14),
            ScenarioPose(0.0, 1e-3),
            "r1/map",
            note="2 m",
        ),
        Scenario("007", ScenarioPose(0.0, 0.0), ScenarioPose(-4.0, 5.0, -1.0), "r1/map"),
    ]
    assert read(scenarios_text(scenarios, ["a heading"])) == scenarios


def test_a_file_as_people_type_it(read):
    first, second, third = read(
        "\ufeffTimeout_s: 60\r\nscenarios:\r\n"
        "- {id: 010, start: [0, 0], goal: {x: 1e1, y: -.5, yaw: +1.57}}\r\n"
        "- {id: no, goal: [2, 3], timeout_s: 5, optimal_length_m: 9}\r\n"
        "- goal: [4, 5]\r\n  deadline_s:\r\n"
    )
    assert first == Scenario(
        "010", ScenarioPose(0, 0), ScenarioPose(10, -0.5, 1.57), rules={"timeout_s": 60}
    )
    assert (second.id, second.start) == ("no", first.goal)
    assert second.rules == {"timeout_s": 5, "optimal_length_m": 9}
    assert (third.start, third.rules) == (ScenarioPose(2, 3), {"timeout_s": 60})


def test_an_id_that_is_left_out_follows_the_poses_and_not_the_order(read):
    a, b = "- {start: [0, 0], goal: [1, 1]}\n", "- {start: [0, 0], goal: [1, 2]}\n"
    assert [s.id for s in read(a + b)] == [s.id for s in reversed(read(b + a))]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs a list"),
        ("scenarios: []", "needs a list"),
        ("image: room.pgm", "this is a map"),
        ("- {goal: [1, 1]}", "scenario 1: start must be"),
        ("- {start: [0, 0], gaol: [1, 1]}", "the nearest is goal"),
        ("- {start: [0, 0], goal: [1,5, 2,5]}", "decimal points"),
        ("- {start: [0, 0], goal: [1, .nan]}", "goal y must be a number"),
        ("- {start: [0, 0], goal: [1, inf]}", "goal y must be from"),
        ("- {start: [0, 0], goal: [1, [2]]}", "goal y must be a number"),
        ("- {start: [0, 0], goal: {x: 1}}", "goal y must be a number"),
        ("- {start: [0, 0], goal: [1, 1, 90]}", "radians"),
        ("- {start: [0, 0], goal: [1, 1], timeout_s: 0}", "timeout_s must be from"),
        ("- {id: a, start: [0, 0], goal: [1, 1]}\n- {id: a, goal: [2, 2]}", "the id 'a'"),
        ("- start: [0, 0]\n  goal: [1, 1]\n  start: [1, 1]\n  goal: [2, 2]", "twice"),
        ("- [0, 0", "not valid YAML"),
        ("- &a {start: [0, 0], goal: [1, 1]}\n" + "- *a\n" * 2000, "more than 2000"),
    ],
    ids=lambda value: value[:40],
)
def test_a_fault_is_named(read, text, cause):
    with pytest.raises(NavmetricsError, match=cause):
        read(text)


@pytest.mark.parametrize("goal", ["[4,5, 2]", "[4, 2,5]", "[-1,25, 3]", "{x: 4,5, y: 2}"])
def test_a_comma_that_may_be_a_decimal_mark_is_named(read, goal):
    with pytest.raises(NavmetricsError, match=r"the comma in -?\d,\d"):
        read(f"- start: [0, 0]\n  goal: {goal}")


@pytest.mark.parametrize(
    ("goal", "pose"),
    [
        ("[4,5]", (4, 5, 0)),
        ("[4,5,2]", (4, 5, 2)),
        ("[4.5,2, 1]", (4.5, 2, 1)),
        ("[4,-5, 2]", (4, -5, 2)),
        ("[4, 5,0]", (4, 5, 0)),
        ("{x: 4,y: 5}", (4, 5, 0)),
    ],
)
def test_commas_that_have_one_reading(read, goal, pose):
    assert read(f"- start: [0,0, 0]\n  goal: {goal}")[0].goal == pose
