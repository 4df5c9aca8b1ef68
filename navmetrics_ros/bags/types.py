"""Message objects from a bag's bytes, by its own definitions or else by known layouts."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from navmetrics_ros.bags.storage import Topic
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.inputs.decoder import MessageError

_HEADER = "std_msgs/Header header; "
# Humble's db3 bags hold no definitions. Trailing fields matter: a decoder checks the length.
LAYOUTS = (
    "nav2_msgs/msg/CollisionMonitorState: uint8 action_type; string polygon_name",
    f"nav2_msgs/msg/SpeedLimit: {_HEADER}bool percentage; float64 speed_limit",
    f"nav2_msgs/msg/CostmapFilterInfo: {_HEADER}uint8 type; string filter_mask_topic; "
    "float32 base; float32 multiplier",
    "neato2_interfaces/msg/Bump: uint8 left_front; uint8 left_side; uint8 right_front; "
    "uint8 right_side",
    "kobuki_ros_interfaces/msg/BumperEvent: uint8 bumper; uint8 state",
    f"irobot_create_msgs/msg/HazardDetection: {_HEADER}uint8 type",
    f"irobot_create_msgs/msg/HazardDetectionVector: {_HEADER}HazardDetection[] detections",
    f"create_msgs/msg/Bumper: {_HEADER}bool is_left_pressed; bool is_right_pressed; "
    "bool[6] is_light; uint16[6] light_signal",
    f"turtlebot3_msgs/msg/SensorState: {_HEADER}uint8 bumper; float32 cliff; float32 sonar; "
    "float32 illumination; uint8 led; uint8 button; bool torque; int32 left_encoder; "
    "int32 right_encoder; float32 battery",
    "gazebo_msgs/msg/ContactState: string info; string collision1_name; string collision2_name; "
    "geometry_msgs/Wrench[] wrenches; geometry_msgs/Wrench total_wrench; "
    "geometry_msgs/Vector3[] contact_positions; geometry_msgs/Vector3[] contact_normals; "
    "float64[] depths",
    f"gazebo_msgs/msg/ContactsState: {_HEADER}ContactState[] states",
)
_IDL_HEADER = re.compile(r"^=+\nIDL: .*\n", re.MULTILINE)


class Deserializer:
    """Builds one topic's messages. rosbags is loaded only when needed: it takes a while."""

    def __init__(self, topic: Topic, layouts: Sequence[str]) -> None:
        self._topic, self._layouts = topic, layouts

    def __call__(self, raw: bytes) -> Any:
        from rosbags.serde import SerdeError

        topic, store = self._topic, self._store
        try:
            if topic.encoding == "ros1":
                return store.deserialize_ros1(raw, topic.type)
            return store.deserialize_cdr(raw, topic.type)
        except KeyError as error:
            raise MessageError(f"the bag does not define {error}; see contact.layouts") from error
        except (SerdeError, AssertionError, IndexError, MemoryError) as error:
            raise MessageError(f"its bytes are not a {topic.type}") from error

    @cached_property
    def _store(self) -> Any:
        from rosbags import typesys

        topic = self._topic
        try:
            store = typesys.get_typestore(typesys.Stores.EMPTY)
            if _IDL_HEADER.search(topic.definition):
                for part in filter(str.strip, _IDL_HEADER.split(topic.definition)):
                    store.register(typesys.get_types_from_idl(part))
            else:
                store.register(typesys.get_types_from_msg(topic.definition, topic.type))
            if topic.definition.strip() and store.get_msgdef(topic.type):
                return store
        except (typesys.TypesysError, KeyError):
            pass  # recorders do write definitions that are empty or incomplete
        store = typesys.get_typestore(typesys.Stores.ROS2_HUMBLE)
        if topic.type not in store.fielddefs:
            layouts = dict(layout.partition(":")[::2] for layout in (*LAYOUTS, *self._layouts))
            for name, fields in layouts.items():
                try:
                    store.register(typesys.get_types_from_msg(fields.replace(";", "\n"), name))
                except typesys.TypesysError as error:
                    problem = f"contact.layouts: {name} is not like `pkg/msg/Type: uint8 a; bool b`"
                    raise SettingsError(problem) from error
        return store
