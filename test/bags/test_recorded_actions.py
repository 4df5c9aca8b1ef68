"""Bags as `ros2 bag record --actions` writes them, from Kilted on."""

import sqlite3

import pytest
from pytest import approx

from support.bags import TYPES, Recording

ACTION = "nav2_msgs/action/NavigateToPose"
PREFIX = "/navigate_to_pose/_action"
TOPICS = {
    f"{PREFIX}/status": "action_msgs/msg/GoalStatusArray",
    f"{PREFIX}/feedback": f"{ACTION}_FeedbackMessage",
    f"{PREFIX}/send_goal/_service_event": f"{ACTION}_SendGoal_Event",
    f"{PREFIX}/get_result/_service_event": f"{ACTION}_GetResult_Event",
    f"{PREFIX}/cancel_goal/_service_event": "action_msgs/srv/CancelGoal_Event",
}
RULE = "=" * 80
POSE = TYPES.generate_msgdef("geometry_msgs/msg/PoseStamped", ros_version=2)[0]
# rosbag2 gives each of these topics, the status too, the whole action's definition. A topic that
# it finds before it knows the action's type gets none.
DEFINITIONS = {
    "ros2msg": f"{RULE}\nACTION: {ACTION}\n#goal\ngeometry_msgs/PoseStamped pose\n"
    "string behavior_tree\n---\nuint16 NONE=0\nuint16 error_code\n---\n"
    f"geometry_msgs/PoseStamped current_pose\n\n{RULE}\nMSG: geometry_msgs/PoseStamped\n{POSE}",
    "unknown": "",
}


def navigation():
    """A goal 2 m ahead that succeeds after two recoveries."""
    bag, goal = Recording().drive(1, 0), {"uuid": [7] * 16}

    def tell(state):
        statuses = [{"goal_info": {"goal_id": goal, "stamp": accepted}, "status": state}]
        for topic in list(TOPICS)[2:]:
            bag.add(topic, "std_msgs/msg/String", data="bytes that are never read")
        bag.add(f"{PREFIX}/status", TOPICS[f"{PREFIX}/status"], status_list=statuses)

    accepted, place = bag.header()["stamp"], {"position": {"x": 2.0}}
    bag.add("/goal_pose", "geometry_msgs/msg/PoseStamped", header=bag.header(), pose=place)
    tell(2)
    feedback = {"current_pose": {"header": bag.drive(4).header(), "pose": place}}
    feedback["number_of_recoveries"] = 2
    bag.add(f"{PREFIX}/feedback", "nav2_msgs/msg/ProgressMessage", goal_id=goal, feedback=feedback)
    tell(4)
    bag.drive(1, 0).topics.update(TOPICS)
    return bag


def as_mcap(bag, path, encoding):
    schema = (encoding, DEFINITIONS[encoding])
    return bag.mcap(path.with_suffix(".mcap"), schemas=dict.fromkeys(TOPICS, schema))


def as_db3(bag, path, encoding):
    db = sqlite3.connect(bag.db3(path.with_suffix(".db3")))
    with db:
        db.execute("CREATE TABLE message_definitions (topic_type, encoded_message_definition)")
        db.execute("INSERT INTO message_definitions VALUES (?, ?)", (ACTION, DEFINITIONS[encoding]))
    db.close()
    return path.with_suffix(".db3")


@pytest.mark.parametrize("encoding", DEFINITIONS)
@pytest.mark.parametrize("write", [as_mcap, as_db3])
def test_the_goal_is_scored(cli, tmp_path, write, encoding):
    path = write(navigation(), tmp_path / "a", encoding)
    (run,) = cli.json("score", path, "--set", "reference.sources=straight")["runs"]
    assert (run["outcome"], run["kind"], run["recoveries"]) == ("arrived", "navigate_to_pose", 2)
    assert (run["path_length_m"], run["spl"]) == approx((2, 1), abs=0.03)
    assert not [code for code in run["warning_codes"] if code.startswith("topic_")]
    assert not [text for text in cli.json("doctor", path)["problems"] if "_action" in text]
