"""Stands in for ros_gz_bridge, which only a ROS installation has, and reads the same config.

Usage: bridge.py BRIDGE.yaml PYTHON, where PYTHON has Gazebo's bindings and runs relay.py.
"""

import importlib
import json
import os
import signal
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import rclpy
import yaml


def ros_type(name):
    package, *_, message = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), message)


def filled(message, fields):
    for name, value in fields.items():
        if isinstance(value, dict):
            filled(getattr(message, name), value)
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            item = message.get_fields_and_field_types()[name].removeprefix("sequence<").rstrip(">")
            setattr(message, name, [filled(ros_type(item)(), one) for one in value])
        else:
            setattr(message, name, value)
    return message


def main():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    entries = yaml.safe_load(Path(sys.argv[1]).read_text())
    entries = [e for e in entries if find_spec(e["ros_type_name"].partition("/")[0])]
    for entry in entries:
        for side in ("ros", "gz"):
            entry.setdefault(f"{side}_topic_name", entry.get("topic_name"))
    topics = [[e["gz_topic_name"], e["gz_type_name"], e["direction"]] for e in entries]
    relay = subprocess.Popen(
        [sys.argv[2], "-I", Path(__file__).with_name("relay.py"), json.dumps(topics)],
        env={name: value for name, value in os.environ.items() if name.startswith(("GZ_", "HOME"))},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )

    def command(topic):
        def send(message):
            twist = getattr(message, "twist", message)
            print(
                json.dumps([topic, twist.linear.x, twist.angular.z]), file=relay.stdin, flush=True
            )

        return send

    rclpy.init(signal_handler_options=rclpy.SignalHandlerOptions.NO)
    node, publishers = rclpy.create_node("ros_gz_bridge"), {}
    for entry in entries:
        kind, name = ros_type(entry["ros_type_name"]), entry["ros_topic_name"]
        if entry["direction"] == "ROS_TO_GZ":
            node.create_subscription(kind, name, command(entry["gz_topic_name"]), 1)
        else:
            depth = entry.get("publisher_queue", 10)
            publishers[entry["gz_topic_name"]] = node.create_publisher(kind, name, depth)
    threading.Thread(target=rclpy.spin, args=(node,), daemon=True).start()
    for line in relay.stdout:
        topic, fields = json.loads(line)
        publishers[topic].publish(filled(publishers[topic].msg_type(), fields))


if __name__ == "__main__":
    main()
