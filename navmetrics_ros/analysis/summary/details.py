"""What a summary of whole runs can say, and running sums cannot."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from navmetrics_ros.analysis.summary.intervals import Interval, intervals
from navmetrics_ros.analysis.summary.scores import barn_score, collisions_per_km, wh_per_km
from navmetrics_ros.core.run import Run


@dataclass(frozen=True)
class Details:
    intervals: Mapping[str, Interval | None]
    barn_score: float | None
    collisions_per_km: float | None
    wh_per_km: float | None

    @classmethod
    def of(cls, runs: Sequence[Run]) -> "Details":
        return cls(intervals(runs), barn_score(runs), collisions_per_km(runs), wh_per_km(runs))

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self)
