"""The stand-in interface packages equal Nav2 Jazzy's on the wire, and a child can use them."""

import json
import os
import subprocess
import sys

import pytest

from support import standins
from support.needs import need

# From nav2_msgs 1.3.13. A hash covers every field's name, type and position.
TYPE_HASHES = {
    "action/NavigateToPose": "a56dba8a3234a1215e610180dc703ae25bbf406dded8b54887891c9732857eab",
    "action/NavigateThroughPoses": (
        "4e680a34fd27772095da6ffdb32ae348adbc3d948248d38cf8d5ca3fc7a3a6c4"
    ),
    "action/ComputePathToPose": "b11d50c914791956069419b8f4ad441e3c66fcfbd9461f8e87110b77dc6febe9",
    "msg/BehaviorTreeLog": "9335ecb688a4f61b7eb82a7c10f23eea5f4e8bbdb7edfa048e3539aa928f51b7",
    "msg/CollisionMonitorState": "848f43f40716d6b3ac12a698cc3974a7eb2bf00158c5fca7bb93a128850d5a1e",
    "msg/SpeedLimit": "83d8e4e842559f4d9a988b19d31b162216ec738536389f98438d1a166f91845a",
}

ROUND_TRIP = """
from geometry_msgs.msg import TransformStamped
from nav2_msgs.action import NavigateToPose
from rclpy.serialization import deserialize_message, serialize_message
from ros_gz_interfaces.msg import Contact, Contacts, Entity, JointWrench
from tf2_msgs.msg import TFMessage

for message in (
    NavigateToPose.Feedback(number_of_recoveries=3),
    TFMessage(transforms=[TransformStamped(child_frame_id="odom")]),
    Contacts(contacts=[Contact(collision1=Entity(name="wall"), wrenches=[JointWrench()])]),
):
    assert deserialize_message(serialize_message(message), type(message)) == message
"""


@pytest.fixture(autouse=True)
def _built():
    if standins.real_nav2_msgs():
        pytest.skip("the real nav2_msgs is installed, so the stand-ins are not used")
    need(standins.available(), "the stand-ins are not built: run test/support/build_interfaces.py")


@pytest.mark.parametrize("name", TYPE_HASHES)
def test_type_hash_is_that_of_nav2(name):
    path = standins.PREFIX / "share" / "nav2_msgs" / f"{name}.json"
    hashes = {h["type_name"]: h["hash_string"] for h in json.loads(path.read_text())["type_hashes"]}
    assert hashes[f"nav2_msgs/{name}"] == f"RIHS01_{TYPE_HASHES[name]}"


def test_child_process_serialises_a_message_of_each_package():
    environment = {**os.environ, **standins.environment()}
    subprocess.run([sys.executable, "-c", ROUND_TRIP], env=environment, check=True, timeout=60)
