"""The settings of measuring and scoring a run."""

from dataclasses import dataclass

from navmetrics_ros.core.settings.corners import corners_from_text
from navmetrics_ros.core.settings.schema import setting


@dataclass(frozen=True)
class RobotSettings:
    """`robot.*`: what the robot is."""

    name: str = setting("", "The robot's name in runs. Empty: its namespace, else the host name.")
    profile: str = setting("", "A shipped robot profile, or the path of your own.")
    mass_kg: float | None = setting(
        None, "Mass, for the impulse of a hit with no force.", low=0.001, high=1e6, scoring=True
    )
    radius_m: float = setting(
        0.22, "Radius of the disc for the shortest path. Unset: Nav2's, else this.", high=10.0
    )
    footprint: str = setting(
        "",
        'The outline for clearance, in quotes: `"[[x, y], ...]"`. Empty: Nav2\'s, else the disc.',
        check=corners_from_text,
    )
    nav2_params_file: str = setting("", "Nav2's params file, for what no running Nav2 tells.")
    cruise_speed_m_s: float | None = setting(
        None,
        "The speed that the ideal time is driven at. Unset: Nav2's top speed, else its best.",
        low=0.001,
        high=200.0,
        scoring=True,
    )
    max_speed_m_s: float = setting(
        3.0,
        "A faster step in pose is a jump, unless odometry reports that speed.",
        low=0.01,
        high=200.0,
    )
    simulated: str = setting(
        "auto",
        "Whether runs are simulated. auto: they are when there is a /clock.",
        choices=("auto", "true", "false"),
    )
    assumed: tuple[str, ...] = setting((), "The settings of a profile that are assumptions.")


@dataclass(frozen=True)
class TopicSettings:
    """`topics.*`: where the inputs are."""

    odom: str = setting(
        "", "Odometry, a stamped pose, NavSatFix, or `tf`. Empty: found by type, else tf."
    )
    battery: str = setting("", "BatteryState. Empty: found by type; `none`: not used.")
    voltage: str = setting("", "Volts as Float32 or Float64, where there is no BatteryState.")
    current: str = setting("", "Amperes as Float32 or Float64, beside topics.voltage.")
    contact: tuple[str, ...] = setting(
        (), "Bumper and contact topics. Empty: found by type; `none`: not used."
    )
    scan: str = setting("", "LaserScan. Empty: found by type; `none`: not used.")
    cmd_vel: str = setting(
        "", "The Twist or TwistStamped that the base obeys. Empty: found by name; `none`: not used."
    )
    map: str = setting("map", "The occupancy map.")
    keepout: tuple[str, ...] = setting(
        (), "Keep-out masks. Empty: those of Nav2's keep-out filters; `none`: not used."
    )
    plan: str = setting("plan", "The navigator's plan.")
    goal_pose: str = setting("goal_pose", "Goals sent to Nav2 as a topic.")
    namespace: str = setting("", "For `score` and `doctor`: which robot, of several.")


@dataclass(frozen=True)
class FrameSettings:
    """`frames.*`: the names of tf frames."""

    map: str = setting("", "The frame of the map. Empty: as the map or the plan names it.")
    base: str = setting("", "The robot's own frame. Empty: base_link or base_footprint.")


@dataclass(frozen=True)
class RunSettings:
    """`run.*`: how runs begin, end and are judged."""

    timeout_s: float = setting(600.0, "A longer run fails.", low=0.001, high=1e7, scoring=True)
    success_radius_m: float = setting(
        0.5,
        "Success declared farther from the goal is a miss. Unset: at least Nav2's tolerance.",
        high=1e4,
        scoring=True,
    )
    collision_fails: bool = setting(True, "A collision fails the run.", scoring=True)
    collision_min_impulse_n_s: float = setting(
        0.0, "A lighter brush does not fail the run.", high=1e6, scoring=True
    )
    score_canceled: bool = setting(True, "A cancelled run is a failure.", scoring=True)
    score_preempted: bool = setting(False, "A preempted run is a failure.", scoring=True)
    deadline_s: float | None = setting(
        None, "The SLA deadline. Unset: the timeout.", high=1e7, scoring=True
    )
    deadline_s_per_m: float = setting(
        0.0, "Added to run.deadline_s for each metre of optimal length.", high=1e4, scoring=True
    )
    near_miss_m: float = setting(0.15, "Less clearance is a near miss.", high=10.0)
    follow_nav2: bool = setting(True, "Each Nav2 goal opens a run.")
    stop_at_rest: bool = setting(
        False, "A run opened by navmetrics/start ends once the robot rests inside the radius."
    )
    rest_s: float = setting(1.0, "How long the robot must stand still to rest.", high=600.0)
    resend_continues: bool = setting(
        False, "A goal re-sent to the same place after an abort or a cancel continues its run."
    )
    recent: int = setting(20, "How many scored runs the recent topics cover.", low=1, high=1000)


@dataclass(frozen=True)
class ContactSettings:
    """`contact.*`: what counts as a collision."""

    fields: tuple[str, ...] = setting(
        (),
        "For a message type of your own, the fields that mean contact: "
        "`left`, `bits&3`, `hazards.type==1`, `pressure>0.5`.",
    )
    force_field: str = setting("", "For a type of your own, a force in newtons or a vector.")
    zone_field: str = setting("", "For a type that reports one switch a message, its number.")
    layouts: tuple[str, ...] = setting(
        (), "For bags without definitions: `pkg/msg/Type: uint8 left; uint8 right`."
    )
    min_force_n: float = setting(5.0, "A force sensor reading less is not in contact.", high=1e6)
    force_axes: str = setting(
        "xy", "The axes of a force sensor that hits act on.", choices=("xy", "xyz", "x", "y", "z")
    )
    ignore: tuple[str, ...] = setting(
        ("wheel", "caster"), "Simulated contacts of links with these words in their name."
    )
    gap_s: float = setting(0.3, "Contact after this long without is a new collision.", high=60.0)
    physics_step_s: float | None = setting(
        None, "The simulator's step. Unset: from the stamps.", low=1e-6, high=0.1
    )


@dataclass(frozen=True)
class EnergySettings:
    """`energy.*`: how power is read or modelled."""

    discharge_sign: str = setting(
        "auto",
        "The sign of the current while discharging.",
        choices=("auto", "negative", "positive"),
    )
    current_scale: float | None = setting(
        None, "Amperes for each unit of the battery's current: 0.001 for mA.", low=1e-9, high=1e3
    )
    voltage_scale: float = setting(
        1.0, "Volts for each unit of its voltage: 0.001 for mV.", low=1e-9, high=1e3
    )
    hold_s: float = setting(15.0, "How long a power reading holds.", low=0.01, high=3600.0)
    idle_power_w: float | None = setting(
        None, "The power model, for a robot that measures none: watts at rest.", high=1e6
    )
    drive_j_per_m: float = setting(0.0, "The power model: added joules a metre.", high=1e6)


@dataclass(frozen=True)
class ReferenceSettings:
    """`reference.*`: where the optimal length comes from."""

    sources: tuple[str, ...] = setting(
        ("nav2", "map", "plan"),
        "The optimal length is the first of these that answers.",
        choices=("nav2", "map", "plan", "straight"),
        scoring=True,
    )
    map_file: str = setting("", "A map YAML to use in place of the map topic.")
    keepout_file: str = setting("", "A keep-out mask as a map YAML, in place of Nav2's.")
    allow_unknown: bool = setting(False, "The shortest path may cross unknown cells.")
    keep_unknown: bool = setting(False, "Grey (205) in a map file is unknown at any free_thresh.")
    snap_m: float = setting(0.5, "How far a start or goal is moved to free space.", high=10.0)
    planner_action: str = setting(
        "navmetrics_reference/compute_path_to_pose",
        "The reference planner's action. Never the robot's own planner.",
    )
    planner_id: str = setting("", "The reference planner's plugin, if it has several.")
    start_planner: bool = setting(True, "The launch file starts the reference planner.")
    timeout_s: float = setting(
        5.0, "How long the reference planner has for a path.", low=0.01, high=600.0
    )


@dataclass(frozen=True)
class RecordSettings:
    """`record.*`: the node's own bag."""

    folder: str = setting("", "Record the node's inputs as a bag in this folder. Empty: off.")
    max_mb: float = setting(1000.0, "Recording stops when the folder holds this much.", low=0.01)


@dataclass(frozen=True)
class StoreSettings:
    """`store.*`: where runs are kept."""

    path: str = setting("", "The SQLite store. Empty: navmetrics/runs.db in your data folder.")
