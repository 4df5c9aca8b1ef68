"""What commands, limits, behaviours and the tree's log tell of the reason for lost time."""

import math
from itertools import product

import pytest
from pytest import approx

from navmetrics_ros.core import observations as obs
from support.sim_robot import SimRobot, kinds, only, parts


def stood(robot, *before, told=None):
    robot.start((4, 0))
    robot.go(2)
    robot.feed(*before)
    robot.wait(4, told=told)
    robot.feed(obs.SafetyState(0, ""))
    robot.go(2)
    return only(robot.stop(), "stop").detail


def test_a_stop_tells_what_was_commanded():
    assert "held or stuck" in stood(SimRobot(), told=obs.Command(0.5, 0.0))
    assert stood(SimRobot()) == "nothing was commanded"
    assert "but zero velocity" in stood(SimRobot(), told=obs.Command(0.0, 0.0))
    assert "cmd_vel would tell" in stood(SimRobot(cmd_vel=False))
    safety = stood(SimRobot(), obs.SafetyState(1, "Front"), told=obs.Command(0.5, 0.0))
    assert safety == "a safety stop of the collision monitor was on (Front)"


@pytest.mark.parametrize(
    ("on", "off", "told", "why"),
    [
        (obs.SpeedLimit(30, True), obs.SpeedLimit(0, True), None, "a speed limit of 30 %"),
        (obs.SpeedLimit(0.15, False), obs.SpeedLimit(0, False), None, "a speed limit of 0.15 m/s"),
        (obs.SafetyState(2, "Wide"), obs.SafetyState(0, ""), None, "monitor's slowdown (Wide)"),
        (None, None, None, ", as commanded"),
        (None, None, obs.Command(0.5, 0.0), "though 0.50 was commanded"),
    ],
)
def test_slowness_tells_its_reason(on, off, told, why):
    robot = SimRobot()
    robot.start((5, 0))
    robot.cruise(4)
    robot.told = told
    robot.feed(on)
    robot.cruise(8, 0.15)
    robot.told = None
    robot.feed(off)
    robot.cruise(4)
    robot.brake()
    assert only(robot.stop(), "slow").detail.endswith(why)


def behave(robot, name, act, *, by):
    """Tell of a behaviour by its action's status, by the tree's log, or by both."""
    node = {"spin": "Spin", "wait": "Wait", "backup": "BackUp"}[name]

    def tell(state, before, status):
        if by != "log":
            robot.feed(obs.Behaviour(name, (obs.GoalStatus(f"{name}1", obs.GoalState[state]),)))
        if by != "status":
            robot.feed(obs.TreeLog(((node, before, status),)))

    tell("EXECUTING", "IDLE", "RUNNING")
    act()
    tell("SUCCEEDED", "RUNNING", "SUCCESS")


PLANNER_FAILS = obs.TreeLog((("ComputePathToPose", "RUNNING", "FAILURE"),))
GOAL_BEGINS = (("NavigateRecovery", "IDLE", "RUNNING"), ("FollowPath", "IDLE", "RUNNING"))


@pytest.mark.parametrize(("by", "hz"), list(product(["status", "log", "both"], [5, 50])))
def test_recoveries_take_their_own_time_and_distance(by, hz):
    robot = SimRobot(hz=hz)
    robot.start((5, 0))
    robot.feed(obs.Behaviour("spin") if by == "status" else obs.TreeLog(GOAL_BEGINS))
    robot.go(2)
    robot.feed(None if by == "status" else PLANNER_FAILS)
    behave(robot, "spin", lambda: robot.turn(math.tau), by=by)
    behave(robot, "wait", lambda: robot.wait(5), by=by)
    behave(robot, "backup", lambda: robot.go(0.3, 0.15, towards=-1), by=by)
    robot.go(3.3)
    run = robot.stop()
    seconds = [math.tau + 1 / 3, 5, 2.15]
    recoveries = [event for event in run.events if event.kind == "recovery"]
    assert [event.lost_s for event in recoveries] == approx(seconds, abs=0.3)
    assert [event.detail.split(",")[0] for event in recoveries] == ["spin", "wait", "backup"]
    assert set(kinds(run)) == {"recovery"} | ({"blocked"} if by != "status" else set())
    assert ("the planner found no way" in recoveries[0].detail) == (by != "status")
    found = parts(run, "recovery", "turning", "ideal", "detour")
    assert found == approx([sum(seconds), 0, 10, 0.6], abs=0.3)
    assert sum(event.lost_s for event in run.events) <= run.duration_s - 10


def test_what_the_log_tells_late_of_the_goal_before_is_not_this_runs():
    robot = SimRobot()
    robot.start((2, 0))
    left_over = (*PLANNER_FAILS.changes, ("Wait", "IDLE", "RUNNING"))
    robot.feed(obs.TreeLog((*left_over, ("NavigateRecovery", "FAILURE", "IDLE"), *GOAL_BEGINS)))
    robot.go(2)
    run = robot.stop()
    assert (run.events, run.time_split_s["recovery"]) == ((), 0)


@pytest.mark.parametrize(("node", "recovery_s"), [("WaitRecovery", approx(5)), ("Pause", None)])
def test_a_recovery_that_nav2_counts_and_nothing_names_is_not_zero_seconds(node, recovery_s):
    robot = SimRobot()

    def count(recoveries):
        pose = obs.Pose(0.0, robot.at.real, 0.0, frame="map")
        robot.feed(obs.Feedback("goal", recoveries, 1.0, pose))

    robot.status(goal="EXECUTING")
    robot.feed(obs.TreeLog(GOAL_BEGINS), obs.Behaviour("spin"))
    robot.go(2)
    robot.feed(obs.TreeLog((("ClearLocalCostmap-Context", "IDLE", "SUCCESS"),)))
    count(1)
    robot.wait(1)
    robot.feed(obs.TreeLog(((node, "IDLE", "RUNNING"),)))
    count(2)
    robot.wait(5)
    robot.feed(obs.TreeLog(((node, "RUNNING", "SUCCESS"),)))
    robot.go(2)
    robot.status(goal="SUCCEEDED")
    robot.wait(2)
    assert robot.runs[-1].time_split_s["recovery"] == recovery_s


def test_recovery_time_is_unknown_where_nothing_would_tell():
    robot = SimRobot()
    robot.start((2, 0))
    robot.go(2)
    assert robot.stop().time_split_s["recovery"] is None
