"""Puts together what the settings, Nav2's parameters and its topics say of the robot."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from navmetrics_ros.core import observations as obs
from navmetrics_ros.core.geometry import Placement
from navmetrics_ros.core.robot.footprint import Footprint
from navmetrics_ros.core.robot.keepout import Keepouts
from navmetrics_ros.core.robot.nav2_parameters import (
    COSTMAPS,
    DEFAULT_PADDING_M,
    Nav2Setup,
    nav2_setup,
)
from navmetrics_ros.core.robot.published import PublishedOutline
from navmetrics_ros.core.robot.setup import SAME_RADIUS_M, FoundIn, PathRules, RobotSetup
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.corners import corners_from_text

_RADIUS = "robot.radius_m"
Shape = tuple[Footprint, FoundIn]
BaseFinder = Callable[[str, float], Placement | None]  # the base in a frame, at a stamp


class SetupLearner:
    """`setup` is the robot as known now. A setting outranks Nav2, and Nav2 its params file."""

    def __init__(self, settings: Settings, base_at: BaseFinder = lambda *_: None) -> None:
        self.watchers: list[Callable[[RobotSetup], None]] = []
        self._settings, self._base_at = settings, base_at
        self._told = dict.fromkeys((FoundIn.NAV2, FoundIn.PARAMS_FILE), Nav2Setup())
        self._published = {name: PublishedOutline() for name in COSTMAPS}
        self._keepouts = Keepouts()
        self._file_masks: tuple[obs.FilterMask, ...] = ()
        self.setup = self._worked_out()

    def takes(self) -> dict[type, Callable[[Any], None]]:
        return {
            obs.Nav2Parameters: self.on_parameters,
            obs.PublishedFootprint: self._on_footprint,
            obs.FilterInfo: self._on_info,
            obs.FilterMask: self._on_mask,
        }

    def on_parameters(self, parameters: obs.Nav2Parameters) -> None:
        source = FoundIn.PARAMS_FILE if parameters.from_file else FoundIn.NAV2
        before, self._told[source] = self._told[source], nav2_setup(parameters.nodes)
        for name, footprint in before.footprints.items():
            if footprint != self._told[source].footprints.get(name):  # what was published is old
                self._published[name] = PublishedOutline()
        self._file_masks = parameters.masks or self._file_masks
        self._update()

    def _on_footprint(self, seen: obs.PublishedFootprint) -> None:
        outline, corners = self._published[seen.costmap], np.array(seen.corners)
        before = outline.state
        if outline.wants_pose(corners) and (base := self._base_at(seen.frame, seen.stamp_s)):
            outline.view(corners, base)
        if outline.state is not before:
            self._update()

    def _on_info(self, info: obs.FilterInfo) -> None:
        self._keepouts.on_info(info)
        self._update()

    def _on_mask(self, mask: obs.FilterMask) -> None:
        self._keepouts.on_mask(mask)
        self._update()

    def _update(self) -> None:
        if (setup := self._worked_out()) != self.setup:
            self.setup = setup
            for watch in self.watchers:
                watch(setup)

    def _first(self, read: Callable[[Nav2Setup], Any]) -> tuple[Any, FoundIn | None]:
        found = ((read(told), source) for source, told in self._told.items())
        return next((item for item in found if item[0] is not None), (None, None))

    def _worked_out(self) -> RobotSetup:
        shapes = list(self._nav2_shapes())
        # The robot goes nowhere that either costmap forbids.
        widest = max(shapes, key=lambda shape: shape[0].radius_m, default=None)
        outline = min(shapes, key=lambda shape: not shape[0].corners, default=None)
        (disc, radius_from), (footprint, outline_from) = self._shapes(widest, outline)
        tolerance_m, tolerance_from = self._first(lambda told: told.goal_tolerance_m)
        speed_m_s, speed_from = self._first(lambda told: told.top_speed_m_s)
        masks, masks_from, unheard = self._masks()
        sources = {
            "radius_m": radius_from,
            "footprint": outline_from if footprint.corners else None,
            "clearance_radius_m": None if footprint.corners or footprint == disc else outline_from,
            "goal_tolerance_m": tolerance_from,
            "top_speed_m_s": speed_from,
            "keepout": masks_from,
        }
        return RobotSetup(
            self._settings,
            PathRules(disc.radius_m, masks),
            footprint,
            {name: source for name, source in sources.items() if source},
            tolerance_m,
            speed_m_s,
            widest[0].radius_m if widest else None,
            unheard,
        )

    def _nav2_shapes(self) -> Iterator[Shape]:
        """Each costmap's. A footprint that is set through a topic shows in no parameter."""
        for name in COSTMAPS:
            told, source = self._first(lambda told: told.footprints.get(name))  # noqa: B023
            padding_m, _ = self._first(lambda told: told.paddings_m.get(name))  # noqa: B023
            padding_m = DEFAULT_PADDING_M if padding_m is None else padding_m
            seen = self._published[name].footprint(padding_m)
            if seen and not (told and told.resembles(seen)):
                yield seen, FoundIn.PUBLISHED
            elif told and source:
                yield told, source

    def _shapes(self, widest: Shape | None, outline: Shape | None) -> tuple[Shape, Shape]:
        """The one for paths, and the one for clearance."""
        settings = self._settings
        robot, disc = settings.robot, Footprint(settings.robot.radius_m)
        assumed = _RADIUS not in settings.given or _RADIUS in robot.assumed
        chosen = not assumed and _RADIUS not in settings.suggested
        if corners := corners_from_text(robot.footprint):
            own = (Footprint.polygon(corners), FoundIn.SETTING)
            return (disc, FoundIn.SETTING) if chosen else own, own
        if chosen:
            own = (disc, FoundIn.SETTING)
            return own, outline if outline and _fits(outline[0], disc.radius_m) else own
        best = widest or (disc, FoundIn.ASSUMED if assumed else FoundIn.PROFILE)
        return best, outline or best

    def mask_topics(self) -> list[str]:
        """Those that Nav2's keep-out filters name, as it spells them."""
        return self._keepouts.topics(self._first(lambda told: told.keepouts)[0])

    def _masks(self) -> tuple[tuple[obs.FilterMask, ...], FoundIn | None, tuple[str, ...]]:
        """The masks, their source, and the topics of those that have not come."""
        if self._settings.reference.keepout_file:
            return (), FoundIn.SETTING, ()
        if self._settings.topics.keepout:
            heard = self._keepouts.heard()
            return heard, FoundIn.SETTING if heard else None, ()
        found = {topic: self._keepouts.mask_on(topic) for topic in self.mask_topics()}
        masks = tuple(dict.fromkeys(mask for mask in found.values() if mask and mask.grid()))
        if not masks and self._file_masks and self._told[FoundIn.NAV2].keepouts != ():
            return self._file_masks, FoundIn.PARAMS_FILE, ()
        unheard = tuple(topic for topic, mask in found.items() if mask not in masks)
        from_file = self._told[FoundIn.PARAMS_FILE]
        # Where a running Nav2's filter has no info, it has no mask either.
        if not found and from_file.has_zones and self._told[FoundIn.NAV2].keepouts is None:
            unheard = from_file.keepouts or ()
        return masks, FoundIn.NAV2 if masks else None, unheard


def _fits(footprint: Footprint, radius_m: float) -> bool:
    """Whether it is a polygon that someone who set this radius may have meant."""
    low_m, high_m = footprint.radius_m - SAME_RADIUS_M, footprint.width_m / 2 + SAME_RADIUS_M
    return bool(footprint.corners) and low_m <= radius_m <= high_m
