"""The record command, in the form that each distro's rosbag2 takes."""

import argparse
import re
import shlex

import pytest

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs.selection import record_command, select_inputs

ACTIONS = {
    f"/r1/{name}"
    for name in ("navigate_to_pose", "navigate_through_poses", "spin", "backup", "wait")
}
STATUSES = {f"{name}/_action/status" for name in ACTIONS}
FEEDBACK = "/r1/navigate_to_pose/_action/feedback"


@pytest.fixture
def options(monkeypatch):
    def parse(distro):
        monkeypatch.setenv("ROS_DISTRO", distro)
        selection = select_inputs({"/r1/odom": "nav_msgs/msg/Odometry"}, Settings(), "/r1")
        parser = argparse.ArgumentParser()
        parser.add_argument("--include-hidden-topics", action="store_true", required=True)
        parser.add_argument("positional", nargs="*")
        parser.add_argument("--regex")
        for flag in ("--topics", "--actions"):
            parser.add_argument(flag, nargs="+")
        words = shlex.split(record_command(selection, "/r1", simulated=False))
        assert words[:3] == ["ros2", "bag", "record"]
        given = vars(parser.parse_args(words[3:]))
        del given["include_hidden_topics"]
        return {name: value for name, value in given.items() if value}

    return parse


@pytest.mark.parametrize(
    ("distro", "flag"), [("humble", "positional"), ("iron", "positional"), ("jazzy", "topics")]
)
def test_up_to_jazzy_an_actions_topics_are_named_like_others(options, distro, flag):
    given = options(distro)
    assert list(given) == [flag]
    assert {"/r1/odom", FEEDBACK, *STATUSES} <= set(given[flag])


@pytest.mark.parametrize("distro", ["kilted", "lyrical", "rolling"])
def test_from_kilted_on_actions_are_named(options, distro):
    given = options(distro)
    assert set(given) == {"topics", "actions"}
    assert set(given["actions"]) >= ACTIONS
    as_topics = {name for name in options("jazzy")["topics"] if name not in given["topics"]}
    assert {re.sub("/_action/(status|feedback)$", "", n) for n in as_topics} == {*given["actions"]}
    assert "/r1/odom" in given["topics"]


def test_with_no_ros_sourced_it_suits_both_jazzy_and_kilted(options):
    given = options("")
    assert set(given) == {"topics", "regex"}
    assert given["topics"] == options("jazzy")["topics"]
    assert all(re.search(given["regex"], name) for name in options("kilted")["actions"])
    assert not re.search(given["regex"], "/r2/r1/spin")
    assert not re.search(given["regex"], "/r1/spin/debug")
