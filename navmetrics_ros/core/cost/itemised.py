"""One run's part in CostNav's itemised model (worv-ai/CostNav, commit 144b293)."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, NamedTuple

from navmetrics_ros.core import values as check
from navmetrics_ros.core.cost.bill import billed_hours
from navmetrics_ros.core.run import Impact, Outcome, Run
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import CostSettings

# This model's own values of three settings that all models share, used until those are set.
HARDWARE = 8000.0
ELECTRICITY_PER_KWH = 0.2704
BILLED_HOURS = 0.3667
MASS_KG = 50.0  # of the robot that its limits and its injury scale are for

PERSON, OTHER, UNNAMED = "person", "other", "unnamed"
_MPH_PER_M_S = 2.23694
# P(injury level ≥ k) = logistic(a + b · mph), for levels 1 to 5 and death.
_INJURY_LOGITS = (
    (-1.3925, 0.0815),
    (-5.1331, 0.1479),
    (-6.9540, 0.1637),
    (-8.2070, 0.1564),
    (-8.7927, 0.1598),
    (-8.9819, 0.1603),
)


def _share(value: Any) -> float:
    return float(value) if isinstance(value, bool) else check.share(value)


# What the evaluator cannot measure, and a run's `extra` may say.
INPUTS: Mapping[str, Callable[[Any], float]] = {
    "spoiled": _share,
    "assisted": _share,
    "tilt_rad": check.number,
    "pedestrian_cost": check.amount,
    "property_cost": check.amount,
}


class Items(NamedTuple):
    """A run's lines. Service is `losses` (spoilage, timeouts) and `refund` (for assistance)."""

    hardware: float
    training: float
    energy: float | None
    revenue: float
    losses: float
    assisted: float | None
    repair: float | None
    refund: float | None
    pedestrian: float | None
    property: float | None
    contacts: tuple[str, ...]
    unread: tuple[str, ...]


def itemise(run: Run, rules: Settings) -> Items:
    """The lines of one scored run."""
    prices, said = rules.cost, _inputs(run.extra)
    robot = prices.hardware if "cost.hardware" in rules.given else HARDWARE
    is_order = run.on_time is not None  # the earlier legs of a job are not
    fee = prices.fee if is_order else 0.0
    timed_out = run.outcome is Outcome.TIMEOUT
    spoiled = said.get("spoiled", prices.spoiled_share if is_order else 0.0)
    delivered = 1 - said.get("spoiled", 0.0) if run.on_time else 0.0
    assisted = _assisted(run, said, prices)
    pedestrian, damage = _contact_costs(run, rules)
    return Items(
        hardware=robot + prices.lidar + prices.gps,
        training=prices.collection_hours * prices.collector_per_hour,
        energy=_electricity(run, rules),
        revenue=fee if prices.flat_fee else fee * delivered,
        losses=spoiled * prices.goods + fee * timed_out,
        assisted=assisted,
        repair=_times(assisted, robot / prices.life_runs * prices.repair_factor),
        refund=_times(assisted, 0.0 if timed_out else fee),  # a fee is refunded once
        pedestrian=said.get("pedestrian_cost", pedestrian),
        property=said.get("property_cost", damage),
        contacts=tuple(classify(impact.other, prices)[0] for impact in run.impacts),
        unread=tuple(n for n in INPUTS if n not in said and run.extra.get(n) is not None),
    )


def _times(share: float | None, price: float) -> float | None:
    return None if share is None else share * price


def _inputs(extra: Mapping[str, Any]) -> dict[str, float]:
    said = {}
    for name in INPUTS.keys() & extra.keys():
        try:
            said[name] = INPUTS[name](extra[name])
        except ValueError:
            continue  # `extra` is the sender's own, and may use the word for something else
    return said


def _electricity(run: Run, rules: Settings) -> float | None:
    if run.mean_power_w is None:
        return None
    prices = rules.cost
    chosen = "cost.electricity_per_kwh" in rules.given
    efficiency = prices.drivetrain_efficiency if run.energy_source == "mechanical" else 1.0
    kwh = run.mean_power_w / 1000 / efficiency * billed_hours(rules, BILLED_HOURS)
    return kwh * (prices.electricity_per_kwh if chosen else ELECTRICITY_PER_KWH)


def _assisted(run: Run, said: Mapping[str, float], prices: CostSettings) -> float | None:
    if "assisted" in said:
        return said["assisted"]
    if abs(said.get("tilt_rad", 0.0)) > prices.assistance_tilt_rad:
        return 1.0
    if run.impulse_n_s is None:
        return 0.0 if run.collided is False else None
    if not _needs_assistance(counted_impulse(run, prices), prices):
        return 0.0
    return 1.0 if _least_counted_impulse(run, prices) else None


def _needs_assistance(impulse_n_s: float, prices: CostSettings) -> bool:
    return impulse_n_s > 0 and impulse_n_s >= prices.assistance_impulse_n_s


def is_assistance_in_doubt(run: Run, prices: CostSettings) -> bool:
    """Whether it depends on how a summed impulse is shared among the contacts."""
    most, least = counted_impulse(run, prices), _least_counted_impulse(run, prices)
    if not _needs_assistance(most, prices) or _needs_assistance(least, prices):
        return False
    said = _inputs(run.extra)
    return "assisted" not in said and abs(said.get("tilt_rad", 0.0)) <= prices.assistance_tilt_rad


def _listed_impulses(run: Run) -> list[float | None]:
    """Of every contact, or of none."""
    each = [impact.impulse_n_s for impact in run.impacts]
    return [] if None in each or len(each) < (run.collisions or 0) else each


def _least_counted_impulse(run: Run, prices: CostSettings) -> float:
    """With as much of it as can be in light contacts, where they are not listed."""
    impulse, contacts = counted_impulse(run, prices), run.collisions or 1
    if _listed_impulses(run):
        return impulse
    if impulse < contacts * prices.min_impulse_n_s:
        return 0.0
    return impulse - (contacts - 1) * prices.min_impulse_n_s


def counted_impulse(run: Run, prices: CostSettings) -> float:
    """The impulse without the light contacts. A sum whose contacts are not listed counts as one."""
    each = _listed_impulses(run) or [run.impulse_n_s]
    return sum(impulse for impulse in each if impulse and impulse >= prices.min_impulse_n_s)


def _contact_costs(run: Run, rules: Settings) -> tuple[float | None, float | None]:
    """The pedestrian and the property line."""
    impacts = run.impacts
    if not impacts and run.collided is False:
        return 0.0, 0.0
    if not impacts or len(impacts) < (run.collisions or 0):
        impacts = (Impact(0.0, impulse_n_s=run.impulse_n_s),)  # the sum bounds each contact
    people, things = zip(*(_contact_cost(impact, rules) for impact in impacts), strict=True)
    return _sum(people), _sum(things)


def _sum(costs: Iterable[float | None]) -> float | None:
    listed = list(costs)
    return None if None in listed else sum(cost or 0.0 for cost in listed)


def _contact_cost(impact: Impact, rules: Settings) -> tuple[float | None, float | None]:
    prices, impulse, mass_kg = rules.cost, impact.impulse_n_s, rules.robot.mass_kg
    kind, price = classify(impact.other, prices)
    injury: float | None = 0.0
    damage: float | None = 0.0
    if kind in (PERSON, UNNAMED) and (impulse is None or impulse >= prices.min_impulse_n_s):
        injury = None
        if kind == PERSON and impulse is not None and mass_kg:
            injury = injury_cost(impulse / mass_kg, prices)
    limit = max(prices.min_impulse_n_s, prices.min_property_impulse_n_s)
    if price != 0 and (impulse is None or impulse >= limit):
        damage = None if impulse is None else price
    return injury, damage


def classify(name: str | None, prices: CostSettings) -> tuple[str, float | None]:
    """The class of what was hit, and the price of damaging it (None: it has no name)."""
    if not name:
        return UNNAMED, None
    if any(_fits(name, pattern) for pattern in prices.people):
        return PERSON, 0.0
    for pattern, price in prices.price_by_pattern:
        if _fits(name, pattern):
            return pattern.replace("*", ""), price
    return OTHER, 0.0


@lru_cache(maxsize=4096)
def _fits(name: str, pattern: str) -> bool:
    """Whole words only, so that a tractor is no actor."""
    return fnmatchcase(f" {_words(name)} ", f"* {_words(pattern)} *")


def _words(text: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return " ".join(re.findall(r"(?:[^\W\d_]|\*)+|\d+", spaced.lower()))


def injury_cost(delta_v_m_s: float, prices: CostSettings) -> float:
    """The expected cost of hitting a person with this change of speed."""
    at_least = [1.0]
    for a, b in _INJURY_LOGITS:
        logistic = 1 / (1 + math.exp(-(a + b * delta_v_m_s * _MPH_PER_M_S)))
        at_least.append(min(at_least[-1], logistic))
    levels = zip(prices.price_by_injury, at_least, [*at_least[1:], 0.0], strict=False)
    return prices.injury_scale * sum(price * (this - worse) for price, this, worse in levels)
