"""A publisher with ROS's default QoS is heard without a warning, and a latching one still is."""

import json

from support.fake_nav2 import Robot, heard, pose_stamped
from support.graph import STRAIGHT, Graph, qos, until

CONTEXT = "navmetrics/context"


def context(scenario):
    from std_msgs.msg import String

    return String(data=json.dumps({"scenario": scenario}))


def latch(graph, scenario):
    message = context(scenario)
    graph.node.create_publisher(type(message), CONTEXT, qos(1, latched=True)).publish(message)


def default_publisher(graph, kind, topic, mismatches):
    """Notes the event for which rclpy and rclcpp would log that no message will be sent."""
    from rclpy.publisher import PublisherEventCallbacks

    events = PublisherEventCallbacks(incompatible_qos=lambda _: mismatches.append(topic))
    return graph.node.create_publisher(kind, topic, 10, event_callbacks=events)


def test_default_publishers_meet_no_incompatible_subscription(graph):
    from action_msgs.msg import GoalStatusArray
    from geometry_msgs.msg import PoseStamped
    from std_msgs.msg import Empty, String

    kinds = {
        CONTEXT: String,
        "navmetrics/start": PoseStamped,
        "navmetrics/stop": Empty,
        "navigate_to_pose/_action/status": GoalStatusArray,
    }
    mismatches = []
    early = [default_publisher(graph, kind, name, mismatches) for name, kind in kinds.items()]
    node, listener = graph.evaluator(STRAIGHT), graph.listen()
    robot = Robot(graph).ready(listener)
    late = [default_publisher(graph, kind, name, mismatches) for name, kind in kinds.items()]
    for index, publishers in enumerate((late, early)):
        heard(*publishers)
        publishers[0].publish(context(f"first of {index}"))
        robot.trip((index + 1, 0))
        assert listener.run(index)["scenario"] == f"first of {index}"
    assert mismatches == []
    assert "incompatible" not in node.output


def test_a_context_latched_before_the_start_labels_one_run_and_warns_no_later_publisher(graph):
    from std_msgs.msg import String

    latch(graph, "latched")
    node, listener = graph.evaluator(STRAIGHT), graph.listen()
    robot = Robot(graph).ready(listener)
    robot.trip((1, 0))
    assert listener.run(0)["scenario"] == "latched"

    until(lambda: robot.step() or graph.node.count_subscribers(CONTEXT) == 1, "one subscription")
    mismatches = []
    publisher = default_publisher(graph, String, CONTEXT, mismatches)
    heard(publisher)
    publisher.publish(context("default"))
    robot.trip((2, 0))
    assert (listener.run(1)["scenario"], mismatches) == ("default", [])

    graph.node.create_publisher(String, CONTEXT, qos(1, latched=True))  # fetches the first again
    robot.trip((3, 0))
    assert listener.run(2)["scenario"] is None
    assert "incompatible" not in node.output


def test_a_context_latched_before_discovery_is_in_time_for_a_goal_sent_upon_it(graph):
    from geometry_msgs.msg import PoseStamped
    from std_msgs.msg import String

    graph.evaluator(STRAIGHT)
    listener = graph.listen()
    robot = Robot(graph, speed_up=2).ready(listener)
    for index in range(3):
        with Graph(graph.folder, graph.domain) as sender:  # has discovered nobody yet
            contexts = sender.node.create_publisher(String, CONTEXT, qos(1, latched=True))
            contexts.publish(context(f"goal {index}"))
            starts = sender.node.create_publisher(PoseStamped, "navmetrics/start", 10)
            until(lambda starts=starts: robot.step() or starts.get_subscription_count())
            starts.publish(pose_stamped((index + 1, 0)))
            robot.wait(8)  # a fetch may have to wait for Fast DDS's heartbeat, every 3 s
            robot.drive((index + 1, 0))
            robot.stop()
            assert listener.run(index)["scenario"] == f"goal {index}"
