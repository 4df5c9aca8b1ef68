import math
import sys

import pytest

from navmetrics_ros.benchmark.scenarios import ScenarioPose
from navmetrics_ros.benchmark.teleport import Teleport, TeleportError

PYTHON = f"'{sys.executable}' -S -c"


def test_only_the_placeholders_are_filled_in(tmp_path):
    script = "import sys; open(sys.argv[1], 'w').write(sys.argv[2])"
    command = (
        f"{PYTHON} \"{script}\" '{tmp_path}/said' " + "'{x: {x}} {y} {yaw} {qz} {qw} {z} $HOME'"
    )
    Teleport(command).to(ScenarioPose(1.5, -2, math.pi / 3), 60)
    said = (tmp_path / "said").read_text()
    assert said == "{x: 1.500000} -2.000000 1.047198 0.500000 0.866025 {z} $HOME"


@pytest.mark.parametrize(
    ("script", "timeout_s", "cause"),
    [("raise SystemExit('no model')", 60, "1 no model"), ("while 1: pass", 0.2, "took over 0.2")],
)
def test_a_failure_is_reported(script, timeout_s, cause):
    with pytest.raises(TeleportError, match=cause):
        Teleport(f'{PYTHON} "{script}" {{x}} {{y}}').to(ScenarioPose(0, 0), timeout_s)


@pytest.mark.parametrize(
    ("command", "cause"),
    [("", "takes"), ("true", "takes"), ("no-such-tool {x} {y}", "no command"), ("a '{x}", "quot")],
)
def test_a_command_that_cannot_work_is_refused(command, cause):
    with pytest.raises(TeleportError, match=cause):
        Teleport(command)


def test_only_a_command_that_turns_the_robot_knows_its_heading():
    assert Teleport("true {x} {y} {yaw}").sets_yaw and Teleport("true {x} {y} {qz} {qw}").sets_yaw
    assert not Teleport("true {x} {y}").sets_yaw
