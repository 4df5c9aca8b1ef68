"""Every input, declared once for both feeds, the doctor, the diagnostics and the recorder."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.context import context_from_json
from navmetrics_ros.core.goals.actions import ACTIONS, Nav2Goals
from navmetrics_ros.core.meters.navigator import BEHAVIOURS
from navmetrics_ros.core.robot.keepout import KEEPOUT_WORD
from navmetrics_ros.core.robot.nav2_parameters import COSTMAPS
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.inputs import cdr, contacts, fields
from navmetrics_ros.inputs.declaration import Find, Input, InputSpec, Readers

ODOMETRY = "nav_msgs/msg/Odometry"
FIX = "sensor_msgs/msg/NavSatFix"
_POSE = "geometry_msgs/msg/PoseStamped"
_PATH = "nav_msgs/msg/Path"
_STATUSES = "action_msgs/msg/GoalStatusArray"
_FLOATS = ("std_msgs/msg/Float32", "std_msgs/msg/Float64")


_GOAL_POSE = Readers(lambda message: obs.GoalPose(*fields.place_from_ros(message)))
_PLAN = Readers(fields.plan_from_ros, cdr.read_plan)


def _pose_readers(source: Input, _: Settings) -> Readers:
    if source.type == FIX:
        return Readers(fields.fix_from_ros)
    return Readers(fields.pose_from_ros, cdr.odometry_reader() if source.type == ODOMETRY else None)


def _contact_readers(source: Input, settings: Settings) -> Readers:
    reader = contacts.ContactReader(source.topic, source.type, settings.contact)
    if source.type == contacts.GZ:
        return Readers(reader, lambda raw: reader.of_touches(*cdr.read_gz_contacts(raw)))
    return Readers(reader)


def _tf(role: str, *, static: bool, depth: int) -> InputSpec:
    readers = Readers(
        lambda message: obs.Transforms(fields.links_from_ros(message), static),
        lambda raw: obs.Transforms(cdr.read_links(raw), static),
    )
    types = ("tf2_msgs/msg/TFMessage",)
    return InputSpec(role, "tf", types, readers, role, shared=True, latched=static, depth=depth)


def _goals(role: str, type_name: str, readers: Readers, usual: str = "", **more: Any) -> InputSpec:
    return InputSpec(role, "goals", (type_name,), readers, usual, **more)


def _nav2() -> Iterator[InputSpec]:
    spec = partial(_goals, used=lambda settings: settings.run.follow_nav2)
    yield spec("goal_pose", _POSE, _GOAL_POSE)
    for kind in Nav2Goals.kinds:
        yield spec(
            "status",
            _STATUSES,
            Readers(partial(fields.statuses_from_ros, kind=kind)),
            f"{kind}/_action/status",
            latched=True,
            urgent=True,
            opens_runs=True,
            action=kind,
        )
    for kind, action in ACTIONS.items():
        yield spec(
            "feedback",
            f"nav2_msgs/action/{action}_FeedbackMessage",
            Readers(
                partial(fields.feedback_from_ros, kind=kind), partial(cdr.read_feedback, kind=kind)
            ),
            f"{kind}/_action/feedback",
        )


def _move_base() -> Iterator[InputSpec]:
    spec = partial(
        _goals, "move_base", used=lambda s: s.run.follow_nav2, find=Find.IF_THERE, ros1=True
    )
    statuses = Readers(fields.statuses_from_ros1)
    yield spec("actionlib_msgs/msg/GoalStatusArray", statuses, "move_base/status", opens_runs=True)
    goal = Readers(lambda message: _GOAL_POSE.message(message.goal.target_pose))
    yield spec("move_base_msgs/msg/MoveBaseActionGoal", goal, "move_base/goal")
    for name in ("move_base/current_goal", "move_base_simple/goal"):
        yield spec(_POSE, _GOAL_POSE, name)
    for planner in ("NavfnROS", "GlobalPlanner"):
        yield spec(_PATH, _PLAN, f"move_base/{planner}/plan")


def _command_readers(source: Input, _: Settings) -> Readers:
    stamped = source.type.endswith("Stamped")
    return Readers(fields.command_from_ros, partial(cdr.read_command, stamped=stamped))


def _behaviour(name: str, message: Any) -> obs.Behaviour:
    return obs.Behaviour(name, fields.goals_from_ros(message))


def _causes() -> Iterator[InputSpec]:
    spec = partial(InputSpec, part="causes", find=Find.IF_THERE, optional=True)
    yield spec(
        "cmd_vel",
        types=("geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"),
        readers=_command_readers,
        usual="cmd_vel",
        find=Find.ONE,
        loose=True,
        reliable=False,
    )
    for name in BEHAVIOURS:
        readers, usual = Readers(partial(_behaviour, name)), f"{name}/_action/status"
        yield spec("behaviour", types=(_STATUSES,), readers=readers, usual=usual, behaviour=name)
    safety = Readers(lambda message: obs.SafetyState(message.action_type, message.polygon_name))
    limit = Readers(lambda message: obs.SpeedLimit(message.speed_limit, bool(message.percentage)))
    for name, kind, readers in (
        (
            "behavior_tree_log",
            "BehaviorTreeLog",
            Readers(fields.tree_log_from_ros, cdr.read_tree_log),
        ),
        ("collision_monitor_state", "CollisionMonitorState", safety),
        ("speed_limit", "SpeedLimit", limit),
    ):
        yield spec(name, types=(f"nav2_msgs/msg/{kind}",), readers=readers, usual=name)


def _footprint(costmap: str) -> InputSpec:
    return InputSpec(
        "footprint",
        "costmaps",
        ("geometry_msgs/msg/PolygonStamped",),
        Readers(partial(fields.footprint_from_ros, costmap=costmap)),
        f"{costmap}/published_footprint",
        Find.IF_THERE,
        reliable=False,
        optional=True,
    )


def _filter_info_readers(source: Input, _: Settings) -> Readers:
    return Readers(
        lambda info: obs.FilterInfo(source.topic, info.type == 0, info.filter_mask_topic)
    )


def _mask_readers(source: Input, _: Settings) -> Readers:
    return Readers(lambda message: obs.FilterMask(source.topic, fields.MapMessage(message).grid))


ODOM = InputSpec(
    "odom",
    "odom",
    (ODOMETRY, "geometry_msgs/msg/PoseWithCovarianceStamped", FIX, _POSE),
    _pose_readers,
    "odom",
    Find.ONE,
    reliable=False,
    depth=4000,
    absent="no nav_msgs/msg/Odometry topic, nor tf to the base; see topics.odom and frames.base",
    required=True,
    silence_s=lambda _: 2.0,
)
BATTERY = InputSpec(
    "battery",
    "battery",
    ("sensor_msgs/msg/BatteryState",),
    Readers(fields.battery_from_ros, cdr.read_battery),
    "battery_state",
    Find.ONE,
    # A profile's voltage and current stand in for a battery topic, unless one is named as well.
    used=lambda settings: settings.topics.battery or not settings.topics.current,
    reliable=False,
    absent="no sensor_msgs/msg/BatteryState topic; see topics.battery",
    silence_s=lambda settings: settings.energy.hold_s,
)
CONTACT = InputSpec(
    "contact",
    "contact",
    contacts.CONTACT_TYPES,
    _contact_readers,
    find=Find.ALL,
    depth=4000,
    absent="no bumper found; set topics.contact",
)
MAP = InputSpec(
    "map",
    "map",
    ("nav_msgs/msg/OccupancyGrid",),
    Readers(fields.MapMessage),
    shared=True,
    used=lambda settings: not settings.reference.map_file,
    latched=True,
    depth=1,
    max_bytes=64 << 20,
)
SCAN = InputSpec(
    "scan",
    "scan",
    ("sensor_msgs/msg/LaserScan",),
    Readers(fields.scan_from_ros, cdr.read_scan),
    "scan",
    Find.ONE,
    reliable=False,
    depth=100,
    optional=True,
    silence_s=lambda _: 2.0,
)
TF = _tf("tf", static=False, depth=2000)
CONTEXT = _goals(
    "context",
    "std_msgs/msg/String",
    Readers(lambda message: context_from_json(message.data)),
    "navmetrics/context",
    latched=True,
    urgent=True,
)
FILTER_INFO = InputSpec(
    "filter_info",
    "costmaps",
    ("nav2_msgs/msg/CostmapFilterInfo",),
    _filter_info_readers,
    find=Find.ALL,
    used=lambda settings: not (settings.reference.keepout_file or settings.topics.keepout),
    latched=True,
    depth=1,
    optional=True,
    recognises=bool,
)
KEEPOUT = InputSpec(
    "keepout",
    "costmaps",
    MAP.types,
    _mask_readers,
    find=Find.ALL,
    used=lambda settings: not settings.reference.keepout_file,
    latched=True,
    depth=1,
    max_bytes=MAP.max_bytes,
    optional=True,
    recognises=KEEPOUT_WORD.search,
)
# What the evaluator has read from Nav2. It listens to itself, so that a bag gives the same runs.
NAV2_PARAMETERS = InputSpec(
    "nav2_parameters",
    "costmaps",
    ("std_msgs/msg/String",),
    Readers(fields.nav2_parameters_from_ros),
    "navmetrics/nav2_parameters",
    Find.IF_THERE,
    latched=True,
    depth=1,
    optional=True,
)
_VOLTS = Readers(lambda message: obs.Voltage(float(message.data)))
_AMPS = Readers(lambda message: obs.Battery(0.0, math.nan, float(message.data)))
_START = Readers(lambda message: obs.Start(*fields.place_from_ros(message)))

INPUTS = (
    ODOM,
    InputSpec("voltage", "battery", _FLOATS, _VOLTS, find=Find.ONE),
    InputSpec("current", "battery", _FLOATS, _AMPS, find=Find.ONE),
    BATTERY,
    CONTACT,
    TF,
    _tf("tf_static", static=True, depth=500),
    MAP,
    _goals("plan", _PATH, _PLAN, depth=20),
    _goals("start", _POSE, _START, "navmetrics/start", opens_runs=True),
    _goals("stop", "std_msgs/msg/Empty", Readers(lambda _: obs.Stop()), "navmetrics/stop"),
    CONTEXT,
    *_nav2(),
    *_move_base(),
    SCAN,
    *_causes(),
    NAV2_PARAMETERS,
    *map(_footprint, COSTMAPS),
    FILTER_INFO,
    KEEPOUT,
)
