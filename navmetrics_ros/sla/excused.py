"""Which robots' hours an excluded span takes out, and which robots a filter means."""

from collections.abc import Collection

from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.groups import CALENDAR
from navmetrics_ros.core.run import Run
from navmetrics_ros.store.history import History, RunFilter

# A condition on one of these picks runs, and says nothing of a robot between them.
_OF_RUNS = ("outcome", "scenario", *CALENDAR)
_EVER_S = 1e12


def belongs(robot: str, last: Run | None, where: RunFilter) -> bool:
    """Between its runs, a robot has the label, map and tags of the last one."""
    if not where.is_met_by_robot(robot):
        return False
    asked = [each for each in where.conditions if each.name not in ("robot", *CALENDAR)]
    if not (asked or where.labels):
        return True
    labelled = last is not None and (not where.labels or last.label in where.labels)
    return labelled and all(last and each.holds(last, where.zone) for each in asked)


def nearest_runs(history: History, robots: Collection[str], moment_s: float) -> dict[str, Run]:
    """Each robot's last run by then or, if all its runs came later, its newest."""
    last = history.last_runs(robots, moment_s) if robots else {}
    later = set(robots) - last.keys()
    return last | (history.last_runs(later, _EVER_S) if later else {})


def excused_by(span: Exclusion, robots: Collection[str], history: History) -> dict[str, Run | None]:
    """The robots whose hours it takes out, each with the run by which a tag means it, if one does.

    A robot with runs during the span that still count is not one that it means by a tag.
    """
    if any(condition.name in _OF_RUNS for condition in span.conditions):
        return {}
    where = RunFilter(conditions=span.conditions, zone=span.zone)
    named = set(filter(where.is_met_by_robot, robots))
    if all(condition.name == "robot" for condition in span.conditions):
        return dict.fromkeys(named)
    named -= history.working_robots(span.since, span.until)
    last = nearest_runs(history, named, span.until.timestamp())
    return {robot: last.get(robot) for robot in named if belongs(robot, last.get(robot), where)}
