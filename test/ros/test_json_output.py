"""What the middleware says stays out of a command's JSON."""

import json
import subprocess
import sys

from support.needs import need


def test_an_error_of_fast_dds_goes_to_standard_error(graph):
    import rclpy
    from std_msgs.msg import String

    need("fastrtps" in rclpy.get_rmw_implementation_identifier(), "the middleware is not Fast DDS")
    missing = str(graph.folder / "no_profiles.xml")
    names = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
    command = [sys.executable, "-m", "navmetrics_ros", "doctor", "--json", "--seconds", "0.1"]
    graph.node.create_publisher(String, "/chatter", 1)  # or it waits for a graph to appear
    result = subprocess.run(
        command,
        env=graph.environment() | dict.fromkeys(names, missing),
        capture_output=True,
        text=True,
        timeout=60,
        check=True,
    )
    assert "XMLPARSER" in result.stderr
    assert json.loads(result.stdout)["topics"] == []
