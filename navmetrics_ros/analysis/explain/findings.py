"""One run's events, grouped into the few things that happened, and what is not known of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from navmetrics_ros.analysis.explain.losses import Loss, Total, losses_of
from navmetrics_ros.analysis.explain.places import PLACE_RADIUS_M
from navmetrics_ros.core.run import EventKind, Point, Run
from navmetrics_ros.core.warnings import Warn

_AFTER = ", after "  # between a recovery's behaviour and its cause
_RECOVERING = (EventKind.RECOVERY, EventKind.BLOCKED)
_LOOKED_BACK = 20
_MOST_CLAUSES = 50


@dataclass
class Finding:
    """Events of one kind at one place. Recoveries take in the failures that set them off."""

    losses: list[Loss] = field(default_factory=list)
    total: Total = field(default_factory=Total)

    def add(self, loss: Loss) -> None:
        self.losses.append(loss)
        self.total.add(loss)

    def of_kind(self, kind: str) -> list[Loss]:
        return [loss for loss in self.losses if loss.event.kind == kind]

    @property
    def kind(self) -> str:
        return str((self.of_kind(EventKind.RECOVERY) or self.losses)[0].event.kind)

    @property
    def position(self) -> Point | None:
        return self.of_kind(self.kind)[0].place

    @property
    def start_s(self) -> float:
        return self.losses[0].event.start_s

    @property
    def has_start(self) -> bool:
        return self.losses[0].has_start

    @property
    def behaviours(self) -> list[str]:
        names = (loss.event.detail.partition(_AFTER)[0] for loss in self.of_kind("recovery"))
        return list(dict.fromkeys(filter(None, names)))

    @property
    def details(self) -> list[str]:
        """Each distinct account of what happened. For a recovery, that is its cause."""
        details = (
            event.detail.partition(_AFTER)[2] if event.kind == EventKind.RECOVERY else event.detail
            for event, *_ in self.losses
        )
        clauses = list(dict.fromkeys(part for text in details for part in text.split("; ") if part))
        clauses = clauses[:_MOST_CLAUSES]
        return [c for c in clauses if not any(c != other and c in other for other in clauses)]

    def takes(self, loss: Loss) -> bool:
        last = self.losses[-1]
        kinds = last.event.kind, loss.event.kind
        if kinds[0] != kinds[1] and not all(kind in _RECOVERING for kind in kinds):
            return False
        if last.place is None or loss.place is None:
            return last.place == loss.place
        first = self.losses[0].place or last.place
        return math.dist(first, loss.place) <= PLACE_RADIUS_M

    def to_dict(self) -> dict[str, Any]:
        totals = {name: value for name, value in self.total.to_dict().items() if name != "runs"}
        return {
            "kind": self.kind,
            "start_s": self.start_s if self.has_start else None,
            "position": self.position and list(self.position),
            **totals,
            "details": self.details,
            "behaviours": self.behaviours,
        }


def findings_of(run: Run) -> list[Finding]:
    """In the order in which they began."""
    findings: list[Finding] = []
    for loss in losses_of(run):
        finding = next((f for f in reversed(findings[-_LOOKED_BACK:]) if f.takes(loss)), None)
        if finding is None:
            findings.append(finding := Finding())
        finding.add(loss)
    return findings


def unknowns_of(run: Run) -> Iterator[tuple[str, str]]:
    """Each field or part of the split that is unknown, and a sentence on what would tell."""
    split = run.time_split_s
    if not split and run.events is None:
        why = "it comes from an earlier release or another tool. Scoring its bag would tell"
        if run.ending is not None and run.path_length_m is None:
            why = "it has no usable odometry. See topics.odom"
        yield "time_split_s", f"Where its time went is unknown: {why}."
        return
    if not split or split.get("stopped") is None:
        why = "they need odometry that is believed, and that covers the whole run"
        yield "stopped", f"Stops and turns are unknown: {why}."
    if split and split.get("recovery") is None:
        yield (
            "recovery",
            "Recoveries are unknown, and count as stops, turns or driving: "
            "Nav2's behavior_tree_log or its behaviours' status topics would tell.",
        )
    if split and split.get("ideal") is None:
        yield "ideal", f"The ideal time and the detour are unknown: {_why_no_ideal(run)}."
    if Warn.LIDAR_UNPLACED.is_on(run):  # the warning says what would tell
        return
    if run.min_clearance_m is None:
        yield (
            "min_clearance_m",
            "Clearance is unknown: a LaserScan (topics.scan) or a map would tell, once it drives.",
        )
    if run.scan_fit is None:
        yield (
            "scan_fit",
            "Whether it was well localised is unknown: that needs both a LaserScan and a map.",
        )


def _why_no_ideal(run: Run) -> str:
    if run.path_length_m is None:
        return "they need the length that was driven"
    if not run.cruise_speed_m_s:
        return "they need a cruise speed; set robot.cruise_speed_m_s"
    if run.goal is None and run.optimal_length_m is None:
        return "they need a goal"
    hint = "" if run.map_id else ", which a map would give"
    if run.optimal_length_m is None:
        return f"they need the optimal length{hint}"
    if run.remaining_m is None:
        return f"they need the shortest length that was left at the end{hint}"
    return "the optimal length does not fit the length that was driven"
