"""What `navmetrics doctor` prints."""

from navmetrics_ros.inputs.doctor import Diagnosis, Traffic
from navmetrics_ros.present.formats import printable
from navmetrics_ros.present.text import table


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
    problems = "\n".join(f"- {printable(problem)}" for problem in found.problems)
    return "\n\n".join(
        (
            table([head, *rows], left=3) if rows else "No usable topics. Is ROS_DOMAIN_ID right?",
            f"The robot's pose comes from {printable(found.pose_source or 'nowhere')}.",
            f"Fix:\n{problems}" if problems else "Nothing to fix.",
            f"A params file (-o FILE.yaml saves it):\n\n{found.params_file.rstrip()}",
            f"To record a bag that scores in full:\n\n{found.record_command}",
        )
    )
