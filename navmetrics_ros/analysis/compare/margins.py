"""What is too small to matter, for each metric."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from navmetrics_ros.core.metrics import Aggregate, Metric, averaged, by_any_name
from navmetrics_ros.errors import NavmetricsError

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_AMOUNT = re.compile(rf"(?:(?P<name>\w+)\s*[:=]\s*)?(?P<size>{NUMBER})\s*(?P<percent>%)?")
_DEFAULT, _DEFAULT_OF_RATES = 0.01, 0.001


class CompareError(NavmetricsError):
    """Two sets of runs that cannot be compared, or a gate or margin that cannot be read."""


def metric_named(name: str) -> Metric:
    if name not in (known := by_any_name(averaged())):
        raise CompareError(
            f"no metric {name!r}; there are: {', '.join(m.word for m in averaged())}"
        )
    return known[name]


def is_share(metric: Metric) -> bool:
    """A score or a rate, whose differences are in points."""
    return math.isfinite(metric.limits[1] - metric.limits[0])


class Amount(NamedTuple):
    """A size of difference: in the metric's own unit, or as a share of A's value."""

    size: float
    relative: bool

    def of(self, value_a: float) -> float:
        return self.size * abs(value_a) if self.relative else self.size


def parse_amount(text: str, flag: str) -> tuple[Metric | None, Amount]:
    """`spl=0.02`, `time=5%`, or a bare `5%`. Per cent of a score or rate are points."""
    found = _AMOUNT.fullmatch(text.strip().lower()) if len(text) < 100 else None
    if not found or not 0 <= (size := float(found["size"])) < math.inf:
        raise CompareError(
            f"{flag} takes a size of 0 or more, such as time=5%, time=0.5 or spl=0.02; "
            f"not {text[:100]!r}"
        )
    metric = metric_named(found["name"]) if found["name"] else None
    size /= 100 if found["percent"] else 1
    if size >= 1 and (metric is None or is_share(metric)):
        raise CompareError(f"{flag} {text}: that is 100 % or more; for per cent, add %")
    return metric, Amount(size, bool(found["percent"]) and not (metric and is_share(metric)))


@dataclass(frozen=True)
class Margins:
    """`share` is that of every metric without its own, but collisions: any more of those matter."""

    own: Mapping[str, Amount] = field(default_factory=dict)
    share: float | None = None

    @classmethod
    def parse(cls, texts: Iterable[str]) -> "Margins":
        own, share = {}, None
        for metric, amount in (parse_amount(text, "--margin") for text in texts):
            if metric:
                own[metric.name] = amount
            else:
                share = amount.size
        return cls(own, share)

    def of(self, metric: Metric) -> Amount:
        if metric.name in self.own or metric.name == "collision_rate":
            return self.own.get(metric.name, Amount(0.0, False))
        default = _DEFAULT_OF_RATES if metric.aggregate is Aggregate.RATE else _DEFAULT
        return Amount(default if self.share is None else self.share, not is_share(metric))
