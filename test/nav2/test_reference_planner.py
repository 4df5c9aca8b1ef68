"""The reference planner's parameters suit the installed Nav2, whichever distro that is from."""

import math

from pytest import approx

from support.fake_nav2 import Robot
from support.graph import call, until


def test_it_goes_round_a_wall_at_the_robots_radius(ros2, graph):
    is_active = graph.trigger_client("navmetrics_reference/lifecycle_manager/is_active")
    ros2("launch", "navmetrics_ros", "evaluator.launch.py", env=graph.environment())
    listener, robot = graph.listen(), Robot(graph)
    robot.publish_map(wall_top_m=1)
    listener.diagnostic("reference", "comes from nav2")
    until(lambda: call(is_active).success, "the planner to be active")
    robot.ready(listener).trip((0, 2), (2.1, 2), (2.1, 0))

    # On each side a tangent to the corner (1, 1) and an arc round it, then the wall's top.
    radius, corner = 0.22, math.sqrt(2)
    side = math.sqrt(corner**2 - radius**2) + radius * (math.pi / 4 + math.asin(radius / corner))
    run = listener.run(0, lambda run: run["optimal_source"] == "nav2")
    assert run["optimal_length_m"] == approx(2 * side + 0.1, rel=0.04)
