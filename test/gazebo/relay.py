"""The Gazebo half of the test bridge. It runs in the bindings' own Python, which has no ROS.

Each message is a JSON line of a topic and its ROS fields, filled in as ros_gz_bridge fills them.
The argument is a JSON list of [Gazebo topic, type, direction].
"""

import importlib
import json
import os
import queue
import signal
import sys
import threading

from gz.transport import Node

MODULES = {"BatteryState": "battery_state", "Pose_V": "pose_v"}
CLOCK_EVERY_NS = 20_000_000  # the real bridge passes on every step, which Python cannot afford


def stamp(time):
    return {"sec": time.sec, "nanosec": time.nsec}


def label(gz_header, key):
    return next((item.value[0] for item in gz_header.data if item.key == key), "")


def header(message):
    return {"stamp": stamp(message.header.stamp), "frame_id": label(message.header, "frame_id")}


def named(message, names):
    return {name: getattr(message, name) for name in names}


def odometry(m):
    pose = {
        "position": named(m.pose.position, "xyz"),
        "orientation": named(m.pose.orientation, "xyzw"),
    }
    twist = {"linear": named(m.twist.linear, "xyz"), "angular": named(m.twist.angular, "xyz")}
    child = label(m.header, "child_frame_id")
    return {
        "header": header(m),
        "child_frame_id": child,
        "pose": {"pose": pose},
        "twist": {"twist": twist},
    }


def transforms(m):
    return {
        "transforms": [
            {
                "header": header(pose),
                "child_frame_id": label(pose.header, "child_frame_id"),
                "transform": {
                    "translation": named(pose.position, "xyz"),
                    "rotation": named(pose.orientation, "xyzw"),
                },
            }
            for pose in m.pose
        ]
    }


def battery(m):
    fields = ("voltage", "current", "charge", "capacity", "percentage", "power_supply_status")
    return {"header": header(m), "present": True, **named(m, fields)}


def scan(m):
    limits = named(m, ("angle_min", "angle_max", "range_min", "range_max"))
    return {
        "header": header(m) | {"frame_id": m.frame},
        "angle_increment": m.angle_step,
        "ranges": list(m.ranges),
        **limits,
    }


def contact(c):
    def wrenches(joint):
        sides = named(joint, ("body_1_wrench", "body_2_wrench"))
        return {
            side: {"force": named(wrench.force, "xyz"), "torque": named(wrench.torque, "xyz")}
            for side, wrench in sides.items()
        }

    return {
        "collision1": named(c.collision1, ("id", "name")),
        "collision2": named(c.collision2, ("id", "name")),
        "positions": [named(position, "xyz") for position in c.position],
        "normals": [named(normal, "xyz") for normal in c.normal],
        "depths": list(c.depth),
        "wrenches": [wrenches(joint) for joint in c.wrench],
    }


CONVERTERS = {
    "Clock": lambda m: None if m.sim.nsec % CLOCK_EVERY_NS else {"clock": stamp(m.sim)},
    "Odometry": odometry,
    "Pose_V": transforms,
    "BatteryState": battery,
    "LaserScan": scan,
    "Contacts": lambda m: {"header": header(m), "contacts": [contact(c) for c in m.contact]},
}


def message_type(name):
    return getattr(importlib.import_module(f"gz.msgs.{MODULES.get(name, name.lower())}_pb2"), name)


def write(received):
    while True:
        topic, name, message = received.get()
        if fields := CONVERTERS[name](message):
            print(json.dumps([topic, fields]), flush=True)


def main():
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    node, received, publishers = Node(), queue.SimpleQueue(), {}
    for topic, gz_type, direction in json.loads(sys.argv[1]):
        name = gz_type.removeprefix("gz.msgs.")
        if direction == "ROS_TO_GZ":
            publishers[topic] = node.advertise(topic, message_type(name))
        else:
            node.subscribe(
                message_type(name), topic, lambda m, t=topic, n=name: received.put((t, n, m))
            )
    threading.Thread(target=write, args=(received,), daemon=True).start()
    for line in sys.stdin:
        topic, speed, turn = json.loads(line)
        publishers[topic].publish(message_type("Twist")(linear={"x": speed}, angular={"z": turn}))
    os._exit(0)  # the bindings may abort on a normal exit


if __name__ == "__main__":
    main()
