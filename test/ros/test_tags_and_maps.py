"""Live runs carry their tags, and name the map that they ran on."""

import array
import json

import numpy as np

from navmetrics_ros.reference.grid import OccupancyMap
from support.fake_nav2 import Robot, heard
from support.graph import STRAIGHT, qos


def test_tags_from_parameters_and_context_and_a_map_swap(graph):
    from nav_msgs.msg import OccupancyGrid
    from std_msgs.msg import String

    settings = {"tags.site": "depot", "tags.floor": 3}
    graph.evaluator({**STRAIGHT, **settings})
    listener, robot = graph.listen(), Robot(graph)
    maps = robot.publisher(OccupancyGrid, "map", qos(1, latched=True))
    context = robot.publisher(String, "navmetrics/context")
    heard(maps, context)
    robot.ready(listener)
    context.publish(String(data=json.dumps({"tags": {"site": "yard"}})))
    for index, side in enumerate((4, 5)):
        message = OccupancyGrid(data=array.array("b", bytes(side * side)))
        message.info.width, message.info.height, message.info.resolution = side, side, 1.0
        maps.publish(message)
        robot.wait(0.5)
        robot.start((index + 1, 0))
        robot.drive((index + 1, 0))
        robot.stop()
        run = listener.run(index)
        assert run["map_id"] == OccupancyMap(np.zeros((side, side), np.int8), 1.0, (0, 0)).id
        assert run["tags"] == {"site": ("yard", "depot")[index], "floor": "3"}
