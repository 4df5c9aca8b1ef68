"""What `navmetrics doctor` prints."""

from collections.abc import Iterable, Iterator

from navmetrics_ros.core.robot.setup import FoundIn, RobotSetup
from navmetrics_ros.inputs.doctor import Diagnosis, Traffic
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.tables import Table, as_text

_TITLES = {
    "radius_m": "radius {:g} m",
    "footprint": "footprint {}",
    "clearance_radius_m": "radius for clearance {:g} m",
    "goal_tolerance_m": "goal tolerance {:g} m",
    "top_speed_m_s": "top speed {:g} m/s",
    "keepout": "keep-out mask {}",
}
_PLACES = {
    FoundIn.SETTING: "your settings",
    FoundIn.NAV2: "Nav2",
    FoundIn.PARAMS_FILE: "Nav2's params file",
    FoundIn.PUBLISHED: "published_footprint",
    FoundIn.PROFILE: "the robot's profile",
}


def _found(setup: RobotSetup) -> Iterator[str]:
    for name, entry in setup.as_field().items():
        if place := _PLACES.get(setup.sources[name]):
            yield f"{_TITLES[name].format(entry['value'])}, from {place}"


def _assumed(setup: RobotSetup) -> Iterator[str]:
    sources, settings = setup.sources, setup.settings
    if sources["radius_m"] is FoundIn.ASSUMED:
        yield f"a disc of radius {setup.paths.radius_m:g} m"
    if "goal_tolerance_m" not in sources and "run.success_radius_m" not in settings.given:
        yield f"an arrival is within {settings.run.success_radius_m:g} m of its goal"
    if "top_speed_m_s" not in sources and not settings.robot.cruise_speed_m_s:
        yield "the cruise speed is the most that the robot sustains"
    if "keepout" not in sources:
        yield "there are no keep-out zones"


def _listed(title: str, lines: Iterable[str]) -> str:
    items = "".join(f"\n- {printable(line)}" for line in lines)
    return items and f"{title}:{items}"


def _qos(item: Traffic) -> str | None:
    if item.reliable is None:
        return None
    return ("reliable" if item.reliable else "best effort") + (", latched" if item.latched else "")


def diagnosis_document(found: Diagnosis) -> dict[str, object]:
    topics = [
        {
            "role": item.input.spec.role,
            "topic": item.input.topic,
            "type": item.input.type,
            "messages": item.count,
            "rate_hz": item.rate_hz,
            "qos": _qos(item),
        }
        for item in found.traffic
    ]
    return {
        "topics": topics,
        "pose_source": found.pose_source,
        "robot_setup": found.setup.as_field(),
        "found": list(_found(found.setup)),
        "assumed": list(_assumed(found.setup)),
        "problems": found.problems,
        "params_file": found.params_file,
        "record_command": found.record_command,
    }


def diagnosis_text(found: Diagnosis) -> str:
    rows = [
        [
            item.input.spec.role,
            item.input.topic,
            _qos(item) or "",
            str(item.count),
            "-" if item.rate_hz is None else f"{item.rate_hz:.1f}",
        ]
        for item in found.traffic
    ]
    head = ["input", "topic", "QoS" if any(row[2] for row in rows) else "", "messages", "Hz"]
    parts = (
        as_text(Table(head, rows, range(3)))
        if rows
        else "No usable topics. Is ROS_DOMAIN_ID right?",
        f"The robot's pose comes from {printable(found.pose_source or 'nowhere')}.",
        _listed("Found", _found(found.setup)),
        _listed("Assumed", _assumed(found.setup)),
        _listed("Fix", found.problems) or "Nothing to fix.",
        f"The params file that -o FILE.yaml saves:\n\n{found.params_file.rstrip()}",
        f"To record a bag that scores in full:\n\n{found.record_command}",
    )
    return "\n\n".join(filter(None, parts))
