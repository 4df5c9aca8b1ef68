"""One metric on two sides: its difference, its verdict, and that in words."""

import dataclasses
from dataclasses import dataclass
from decimal import ROUND_CEILING, Context
from enum import Enum
from typing import Any

from navmetrics_ros.core.metrics import Unit

_MOST_DIFFERENT = 5


class Verdict(str, Enum):
    """What B is, against A."""

    BETTER = "better"
    WORSE = "worse"
    SAME = "no change"
    UNCLEAR = "too few runs to tell"
    INCOMPARABLE = "not comparable"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Pair:
    """One scenario's mean on each side."""

    scenario: str
    a: float
    b: float
    difference: float


@dataclass(frozen=True)
class Change:
    """One metric on both sides. `difference` is B − A; `pairs` has the largest first.

    `b_left_out` is what B has beyond `b`, in lines of the cost that A lacks. `reason` is why it
    is not comparable, and `undecided` why no gate may pass on it.
    """

    verdict: Verdict = Verdict.UNKNOWN
    a: float | None = None
    b: float | None = None
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    runs_a: int = 0
    runs_b: int = 0
    runs_needed: int | None = None
    scenarios_needed: int | None = None
    b_left_out: float = 0.0
    margin: float | None = None
    reason: str | None = None
    undecided: str | None = None
    pairs: tuple[Pair, ...] = ()
    unit: Unit = Unit.NONE

    @property
    def most_different(self) -> list[Pair]:
        return [pair for pair in self.pairs[:_MOST_DIFFERENT] if pair.difference]

    @property
    def bound(self) -> float | None:
        """The largest change, either way, that the interval allows."""
        return None if self.low is None or self.high is None else max(-self.low, self.high) + 0.0

    @property
    def is_shown(self) -> bool:
        return self.verdict in (Verdict.BETTER, Verdict.WORSE)

    @property
    def words(self) -> str:
        """The verdict, with its bound, its reason, or what it would take to reach one."""
        if self.verdict is Verdict.SAME:
            return f"{self.verdict.value} beyond ±{self._size(self.bound or 0.0)}"
        if self.verdict is not Verdict.UNCLEAR:
            return str(self.verdict.value) + f" ({self.reason})" * bool(self.reason)
        if self.runs_needed is None:
            return f"{self.verdict.value} (no difference seen)"
        amount = f"{self.runs_needed:,} runs a side"
        if self.scenarios_needed:
            amount = f"{self.scenarios_needed:,} scenarios"
        about = "at least" if self.low is None else "about"
        return f"{self.verdict.value} (needs {about} {amount})"

    def _size(self, size: float) -> str:
        """Rounded up, so that the words stay true. Money is shown for one run or for many."""
        of_a = self.unit is Unit.MONEY and self.a
        size = 100 * size / abs(of_a) if of_a else size * (100 if self.unit is Unit.PERCENT else 1)
        digits = Context(2, ROUND_CEILING).create_decimal(f"{round(size, 12):.9g}").normalize()
        symbols = {Unit.PERCENT: "%", Unit.MONEY: "% of A" if of_a else ""}
        return f"{digits:f}{symbols.get(self.unit, f' {self.unit.symbol}')}".rstrip()

    def to_dict(self) -> dict[str, Any]:
        fields = {k: value for k, value in vars(self).items() if k not in ("pairs", "unit")}
        differing = list(map(dataclasses.asdict, self.most_different))
        return fields | {"bound": self.bound, "words": self.words, "most_different": differing}
