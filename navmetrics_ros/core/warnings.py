"""Every warning that a run can carry. Programs test the code; people read the sentence."""

import re
from collections.abc import Iterable, Sequence
from enum import Enum, unique
from functools import lru_cache
from typing import Any, NamedTuple

from navmetrics_ros.core.run import Run


class RunWarning(NamedTuple):
    """One warning. The code is text, so that those of a later release pass through."""

    code: str
    text: str


@unique
class Warn(Enum):
    """A kind of warning: its name in lower case is its code, and its value is its sentence."""

    # How a run began and ended.
    START_NOT_SEEN = "the goal's start was not seen"
    START_FROM_PLAN = "no tf or feedback: the start is where the first plan began"
    NO_STOP = "the next start came before any stop"
    NAVIGATOR_RESTARTED = "the navigator restarted"
    ARRIVAL_UNCONFIRMED = "odometry was lost, so nothing confirms the arrival"
    TOO_MANY_GOALS = "more than {} goals at once"
    TIME_RESET = "time ran backwards"
    NODE_STOPPED = "the node was stopped"
    CANCELED_BY_SERVICE = "given up by navmetrics/cancel"
    NAVIGATOR_GONE = "the navigator went away before the goal had ended"
    NODE_STALLED = "the node could not listen for {:.1f} s; what it may have missed is left unknown"
    GOAL_INFERRED = "no action status was recorded: the run's start, end and outcome are inferred"
    GOAL_REPEATED = "the goal was sent again after the robot had arrived, and counts once"
    # Its goal.
    GOAL_MAYBE_MOVED = (
        "the goal is where the plan ended, {:.2f} m from an obstacle: "
        "the planner may have moved it there; send the true one on navmetrics/context"
    )
    ROUTE_SKIPPED = "success was declared after {:.2f} m of a route of {:.2f} m"
    LOCALISER_JUMPED = (
        "the robot's place on the map jumped by {:.2f} m, so its start or its end is wrong: "
        "the optimal length is unknown"
    )
    END_UNSURE = "the poses are only good to {:.1f} m, too little to call the arrival a miss"
    GOAL_UNKNOWN = "the goal is unknown: no plan was published for it"
    GOAL_NOT_LINKED = (
        "no transform links the goal to the robot's frame ({}); "
        "publish tf, or set frames.map if the two frames are the same"
    )
    GOAL_IN_DEGREES = (
        "the goal is in latitude and longitude, but no satellite fix was near it; "
        "set topics.odom to the NavSatFix topic"
    )
    VIA_UNKNOWN = (
        "the via poses are unknown; send them on navmetrics/context for a true optimal length"
    )
    CONTEXT_IGNORED = "navmetrics/context was ignored: {}"
    CONTEXT_KEY_IGNORED = "navmetrics/context: {}"
    MISLOCALISED = (
        "the scan did not fit the map at the end, so the robot was not where it believed: "
        "its distance from the goal is unknown"
    )
    LIDAR_UNPLACED = (
        "the lidar is not used: no transform links the robot's base to {}; "
        "publish or record tf_static"
    )
    EVENTS_LEFT_OUT = "{} of its {} events are left out, those that lost the least time"
    # Its path.
    NO_ODOMETRY = "path length unknown: no odometry during the run"
    ODOMETRY_LATE = "path length unknown: odometry began after the run did"
    ODOMETRY_STOPPED = "path length unknown: odometry stopped during the run"
    ODOMETRY_ERRATIC = "path length unknown: {} of {} poses jump; see robot.max_speed_m_s"
    ODOMETRY_GAP = "odometry was silent for {:.0f} s; a straight line fills in"
    ODOMETRY_JUMPS = "jumps in odometry left out: {}"
    ODOMETRY_STRAYS = "poses beside the track left out: {}; has the topic a second publisher?"
    ODOMETRY_DISPUTED = "path length unknown: the poses give {:.2f} m, and {} {:.2f} m"
    POSE_FROZEN = "path length unknown: the pose stood still while the twist drove {:.2f} m"
    POSE_FROM_TF = "the odometry's pose stood still while tf moved on, so tf is used"
    POSE_HELD = "the pose is updated seldom and gives {:.2f} m; the twist's length is used"
    POSE_WANDERS = "the pose wanders and gives {:.2f} m; the twist's length is used"
    POSE_COARSE = "the poses scatter, so turns within {:.1f} m are not measured"
    TWIST_DISAGREES = "the twist gives {:.2f} m, as when wheels slip; the poses' length is used"
    # Its collisions.
    NO_CONTACT_TOPIC = "collisions unknown: no contact topic; see topics.contact"
    CONTACT_GAP = "collisions unknown: no contact sensor for part of the run"
    CONTACT_STOPPED = "a contact sensor stopped during the run"
    FORCE_IMPLAUSIBLE = "a hit's forces give {:.2g} times mass × speed; check the sensor"
    PHYSICS_STEP_ASSUMED = (
        "the impulse takes the physics step to be 1 ms; see contact.physics_step_s"
    )
    NO_MASS = "impulse unknown: the hit has no force; set robot.mass_kg"
    # Its energy.
    NO_BATTERY = (
        "energy unknown: no battery messages; "
        "set topics.battery, or energy.idle_power_w for a model"
    )
    NO_CURRENT = (
        "energy unknown: the battery reports no current; set energy.idle_power_w for a model"
    )
    NO_DISCHARGE = "energy unknown: no reading shows a discharge; see energy.discharge_sign"
    BATTERY_COVERAGE = "energy unknown: the battery's readings cover too little of the run"
    BATTERY_GAP = "the battery was silent for part of the run; the mean power of the rest is used"
    BATTERY_SPARSE = "energy rests on fewer than two battery readings in the run"
    POWER_IMPLAUSIBLE = (
        "the battery's readings give {:.3g} kW and are not used: if its current is in mA, "
        "set energy.current_scale to 0.001; if it is right, to 1"
    )
    VOLTAGE_IMPLAUSIBLE = (
        "the battery reports {:.0f} V and is not used: if that is mV, "
        "set energy.voltage_scale to 0.001"
    )
    # Its optimal length.
    PATH_TOO_SHORT = (
        "no SPL: {:.2f} m cannot have covered an optimal length of {:.2f} m; "
        "check the map, robot.radius_m and the odometry"
    )
    LENGTHS_DISAGREE = "the reference planner gives {:.2f} m and the map {:.2f} m; {} is used"
    SEVERAL_LEGS = "optimal length unknown: the plans led to one goal, and from there to another"
    MAP_REPLACED = "optimal length unknown: the map was replaced on the way"
    NO_LENGTH = "optimal length unknown: none of reference.sources answered"
    LENGTH_PENDING = (
        "a source of the optimal length has not answered yet; a revision follows if it does"
    )
    LENGTH_FROM_PLAN = (
        "the optimal length is the navigator's own plan, which is too long: SPL reads high"
    )
    LENGTH_SOURCE_FAILED = "no optimal length from {}: {}"
    NEAR_WALL = "the start or goal is nearer a wall than robot.radius_m; the way out is added"
    RADIUS_ASSUMED = (
        "the robot's radius is assumed to be {:g} m, so the optimal length and the clearance may "
        "be wrong; set robot.radius_m or robot.nav2_params_file"
    )
    RADIUS_DISAGREES = "the radius is set to {:g} m, but Nav2's is {:g} m; the setting is used"
    FOOTPRINT_OFF_CENTRE = (
        "the optimal path is for a radius of {:g} m about the base, as Nav2's is, but the robot is "
        "{:g} m wide and may not fit where it leads; set robot.radius_m to half that"
    )
    KEEPOUT_UNHEARD = (
        "Nav2's keep-out mask ({}) was not heard, so the optimal path may cross a zone; "
        "record it, or set reference.keepout_file"
    )
    MAP_FRAME_ASSUMED = "no transform to the map file, so its frame is taken to be {}"
    # The bag that it came from.
    BAG_ENDED = "the bag ended"
    BAG_DAMAGED = "the bag is damaged or was cut short; it was read up to the damage"
    BAG_HAS_NO_GOALS = "the bag has no goals; to have them, record with: {}"
    GIVEN_GOAL_UNUSED = "the bag has goals of its own, so the given goal was not used"
    TOPIC_UNREADABLE = "cannot read {}: {}"
    TOPIC_MISSING = "nothing on {} ({}){}"
    TOPIC_WRONG_TYPE = "{} is a {}; skipped{}"
    TOPIC_AMBIGUOUS = "several candidates ({}); pick one with {}"
    # Sentences that are made elsewhere. They are spelt apart, or Enum would merge them.
    OTHER = "{0}"
    MAP_DOUBTFUL = "{0!s}"

    @property
    def code(self) -> str:
        return self.name.lower()

    def __call__(self, *details: object) -> RunWarning:
        return RunWarning(self.code, self.value.format(*details))

    def is_on(self, run: Run) -> bool:
        return self.code in run.warning_codes


@lru_cache(maxsize=4096)
def _code_of(sentence: str) -> str:
    """The upgrade of records that have no codes: the first kind whose sentence fits.

    A sentence that is reworded needs its first wording here, or old records get OTHER for it.
    """
    return next(kind.code for kind in Warn if _fits(sentence, kind.value))


def _fits(sentence: str, template: str) -> bool:
    first, *others = re.split("{.*?}", template)
    if not others:
        return sentence == template
    return sentence.startswith(first) and all(part in sentence for part in others)


def paired(sentences: Sequence[str], codes: Sequence[str]) -> list[RunWarning]:
    """A record's warnings. The first release, other tools and edited files lack their codes."""
    if len(codes) != len(sentences):
        codes = [_code_of(sentence) for sentence in sentences]
    return list(map(RunWarning, codes, sentences))


def as_fields(warnings: Iterable[RunWarning]) -> dict[str, Any]:
    """The two parallel fields of a run."""
    codes, sentences = tuple(zip(*warnings, strict=True)) or ((), ())
    return {"warnings": sentences, "warning_codes": codes}
