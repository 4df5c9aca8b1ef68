"""One way to write each kind of number, for the terminal, the pages and RViz alike."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.cost.lines import ALWAYS, LINES, RUNNING, is_unpriced, line_words
from navmetrics_ros.core.metrics import Figure, Unit, averaged
from navmetrics_ros.core.run import Bill, Run

INCOMPLETE = "* incomplete: a line of the cost is unknown"
MIXED_CURRENCIES = "Money in mixed currencies is unknown."
ENERGY_AND_WEAR = "energy and wear only"
SET_PRICES = f"for the running costs, set {', '.join(line.setting for line in RUNNING.values())}"
_SMALL_SUM = 0.01


def figure(value: float | None, form: str = ".3f") -> str:
    """What rounds to nothing has no minus sign."""
    if value is None:
        return "unknown"
    text = format(value, form)
    return format(0.0, form) if re.fullmatch(r"-[0.]+%?", text) else text


def sentence(text: str) -> str:
    """With a capital and a full stop. A setting's name keeps its letters."""
    is_name = re.match(r"\w+[._]\w", text)
    return f"{text if is_name else text[:1].upper() + text[1:]}."


def incomplete_note(partly_priced: object = False) -> str:
    """What the star on a cost of many runs means."""
    return INCOMPLETE + ", or only some runs have its price" * bool(partly_priced)


def _significant(value: float, decimals: int, digits: int = 3) -> str:
    """At least `decimals`, and more where that leaves fewer than `digits`."""
    value = round(value, 12) + 0.0
    needed = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    whole, _, part = f"{value:,.{max(decimals, needed)}f}".partition(".")
    return f"{whole}.{part.rstrip('0').ljust(decimals, '0')}".rstrip(".")


def money(value: float | None, missing: object = False) -> str:
    """Energy costs a fraction of a cent a run, so small amounts keep their digits.

    A star marks an amount whose lines are not all known.
    """
    return "unknown" if value is None else _significant(value, 2) + "*" * bool(missing)


class Per(NamedTuple):
    """The number of runs that amounts are shown for. JSON is always per run."""

    runs: int

    @classmethod
    def fitting(cls, *amounts: float | None) -> "Per":
        """Per 1,000 runs if every one of these amounts a run is under a cent."""
        largest = max((abs(amount) for amount in amounts if amount), default=0.0)
        return cls(1000 if 0 < largest < _SMALL_SUM else 1)

    @property
    def words(self) -> str:
        return "per run" if self.runs == 1 else f"per {self.runs:,} runs"

    def title(self, title: str) -> str:
        """`Cost per run` as `Cost per 1,000 runs`."""
        many = rf"per {self.runs:,} \1s"
        return title if self.runs == 1 else re.sub(r"per (run|job)\b", many, title)

    def scaled(self, per_run: float | None) -> float | None:
        return None if per_run is None else per_run * self.runs

    def money(self, per_run: float | None, missing: object = False) -> str:
        return money(self.scaled(per_run), missing)


def bill_text(cost: Bill) -> str:
    """A run's total, in a table of runs."""
    return money(known_total(cost), cost.missing)


def cost_scope(lines: Iterable[str]) -> str:
    """What a cost of these lines covers, to follow the word "covers".

    The lines are the known ones of a bill or a model, or `billed_lines(settings.cost)`.
    """
    names = dict.fromkeys(lines)
    ordered = [*(name for name in LINES if name in names), *(n for n in names if n not in LINES)]
    little = is_unpriced(names) or len(names) == 1
    return listed(map(line_words, ordered or ALWAYS)) + " only" * little


def scope_note(
    lines: Collection[str], model: str = "measured", missing: Collection[str] = ()
) -> str:
    """A sentence on what a model's cost covers, and how to bill more where that is little."""
    scope = cost_scope(line for line in lines if line not in missing)
    hint = f"; {SET_PRICES}" * (is_unpriced(lines) and model == "measured")
    return f"cost covers {scope}{hint}"


def robot_name(name: str) -> str:
    return name or "(unnamed)"


def listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last


def percent(value: float | None) -> str:
    """A rare event never reads as 0%, nor a rare failure as 100%."""
    rare = value is not None and 1e-12 < min(abs(value), abs(1 - value)) < 0.001
    return figure(value, ".3%" if rare else ".1%")


def shown(of: Figure, value: float | None, *, change: bool = False, unit: bool = False) -> str:
    """A figure's value, or with its sign a change in it. Money is left without its currency."""
    if value is None:
        return "unknown"
    if of.unit is Unit.PERCENT:
        text = percent(value)
    elif of.unit is Unit.MONEY:
        text = money(value)
    elif of.unit is Unit.SCORE and (abs(value) >= 1e-3 or not value):
        text = figure(value)
    else:
        text = _significant(value, 0) + f" {of.unit.symbol}".rstrip() * unit
    return "+" * (change and value > 0) + text


def between(of: Figure, low: float, high: float) -> str:
    """An interval, with the digits that it takes to tell its ends apart."""
    ends = [shown(of, low), shown(of, high)]
    for digits in range(4, 7) if of.unit is not Unit.PERCENT else ():
        if ends[0] == ends[1]:
            ends = [_significant(end, 0, digits) for end in (low, high)]
    return " to ".join(ends)


def heading(of: Figure, currency: str) -> str:
    """A figure's title with its unit."""
    symbol = currency if of.unit is Unit.MONEY else of.unit.symbol
    return f"{of.title}, {symbol}" if symbol and of.unit is not Unit.PERCENT else of.title


def counted(count: int, noun: str = "run") -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def short_id(run_id: str) -> str:
    """The start of a random id tells it from others. Any other id needs all of itself."""
    return run_id[:8] if re.fullmatch(r"[0-9a-f-]{32,}", run_id) else run_id


def shortened(text: str, longest: int) -> str:
    """Without its middle, since long names mostly differ at their ends."""
    tail = (longest - 1) // 2
    return text if len(text) <= longest else f"{text[: longest - 1 - tail]}…{text[-tail:]}"


def printable(text: str) -> str:
    """Users' text without the control characters that a terminal would act on."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


class RunColumn(NamedTuple):
    """A column of numbers in a table of runs."""

    title: str
    value: Callable[[Run], float | None]
    digits: int

    def text(self, run: Run) -> str:
        if self.title == "SPL" and not run.scored:
            return "-"
        return figure(self.value(run), f".{self.digits}f")


def run_columns(runs: Sequence[Run] | None = None) -> list[RunColumn]:
    """The main measurements, then each metric that they, the outcome and the bill do not show.

    With `runs`, a metric that none of them has is left out.
    """
    plain = ("spl", "duration_s", "cost_per_run")
    return [
        RunColumn("SPL", lambda run: run.spl, 3),
        RunColumn("Time, s", lambda run: run.duration_s, 1),
        RunColumn("Driven, m", lambda run: run.path_length_m, 2),
        RunColumn("Optimal, m", lambda run: run.optimal_length_m, 2),
        RunColumn("Hits", lambda run: run.collisions, 0),
        RunColumn("N·s", lambda run: run.impulse_n_s, 2),
        RunColumn("Wh", lambda run: run.energy_wh, 3),
        *(
            RunColumn(heading(m, ""), m.parts[0].value, 2 * (m.unit is not Unit.NONE))
            for m in averaged()
            if not (m.minor or m.name in plain or m.unit is Unit.PERCENT)
            if runs is None or any(m.parts[0].value(run) is not None for run in runs)
        ),
    ]
