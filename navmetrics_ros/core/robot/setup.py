"""The robot as it is known at one time, and who said so."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

from navmetrics_ros.core.observations import FilterMask
from navmetrics_ros.core.robot.footprint import Footprint
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.warnings import RunWarning, Warn

SAME_RADIUS_M = 0.03
# A goal checker stops looking once it is inside, and the robot may drift as it turns.
_BEYOND_TOLERANCE_M = 0.1
_OFF_CENTRE_M = 0.05
_ALWAYS_TOLD = ("radius_m", "goal_tolerance_m", "top_speed_m_s")  # by a Nav2, once it is heard


class FoundIn(str, Enum):
    """Where a value came from."""

    SETTING = "setting"
    NAV2 = "nav2"
    PARAMS_FILE = "params_file"
    PUBLISHED = "published_footprint"
    PROFILE = "profile"
    ASSUMED = "assumed"


class PathRules(NamedTuple):
    """What a shortest path has to keep clear of, apart from the map."""

    radius_m: float = Settings().robot.radius_m
    masks: tuple[FilterMask, ...] = ()


@dataclass(frozen=True)
class RobotSetup:
    """`sources` has an entry for each value that is known, by its name in a run's `robot_setup`."""

    chosen: Settings
    paths: PathRules
    footprint: Footprint
    sources: Mapping[str, FoundIn]
    goal_tolerance_m: float | None = None
    top_speed_m_s: float | None = None
    nav2_radius_m: float | None = None
    unheard_masks: tuple[str, ...] = ()

    @cached_property
    def settings(self) -> Settings:
        """The chosen settings, with what was learnt in place of those that are unset."""
        chosen, learnt = self.chosen, {"robot.radius_m": min(self.paths.radius_m, 10.0)}
        reach_m = round((self.goal_tolerance_m or 0.0) + _BEYOND_TOLERANCE_M, 4)
        if "run.success_radius_m" not in chosen.given and reach_m > chosen.run.success_radius_m:
            learnt["run.success_radius_m"] = reach_m
        return chosen.updated(learnt)

    def as_field(self) -> dict[str, dict[str, Any]]:
        masks = ", ".join(mask.topic for mask in self.paths.masks)
        values = {
            "radius_m": self.paths.radius_m,
            "footprint": list(map(list, self.footprint.corners)),
            "clearance_radius_m": self.footprint.radius_m,
            "goal_tolerance_m": self.goal_tolerance_m,
            "top_speed_m_s": self.top_speed_m_s,
            "keepout": masks or self.chosen.reference.keepout_file,
        }
        return {n: {"value": values[n], "source": s.value} for n, s in self.sources.items()}

    def doubts(self) -> Iterator[RunWarning]:
        """Of any length or clearance that rests on it."""
        radius_m, nav2_m = self.paths.radius_m, self.nav2_radius_m
        half_m = self.footprint.width_m / 2
        meant = self.footprint.corners and abs(half_m - radius_m) <= SAME_RADIUS_M
        if self.sources["radius_m"] is FoundIn.ASSUMED:
            yield Warn.RADIUS_ASSUMED(radius_m)
        elif nav2_m is not None and abs(nav2_m - radius_m) > SAME_RADIUS_M and not meant:
            yield Warn.RADIUS_DISAGREES(radius_m, nav2_m)
        elif half_m > radius_m + _OFF_CENTRE_M:
            yield Warn.FOOTPRINT_OFF_CENTRE(radius_m, self.footprint.width_m)
        for topic in self.unheard_masks:
            yield Warn.KEEPOUT_UNHEARD(topic[:200])

    def knows_more_than(self, old: "RobotSetup") -> bool:
        """Whether it differs because something was heard at last, and not because it changed."""
        guessed = (FoundIn.ASSUMED, FoundIn.PROFILE, FoundIn.PARAMS_FILE, None)
        news = ((old.sources.get(name), self.sources.get(name)) for name in _ALWAYS_TOLD)
        came = len(self.unheard_masks) < len(old.unheard_masks)
        return came or any(was in guessed and was is not now for was, now in news)
