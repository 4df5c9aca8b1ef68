"""Prices that are not the user's own, and the sentences that say so."""

from collections.abc import Iterator

from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.settings.cost import EXAMPLE_PRICES, CostSettings

_DOLLARS = ("$", "us$", "usd", "dollar", "dollars")
DOLLAR_FEE = (
    f"cost.currency is changed, but the fee is still CostNav's {CostSettings.fee} dollars, "
    "and nothing is converted; set cost.fee"
)
EXAMPLES_IN_USE = (
    f"the running prices are examples, not your robot's; change {', '.join(EXAMPLE_PRICES)}"
)


def has_dollar_fee(rules: Settings) -> bool:
    """Whether CostNav's fee stands under the label of another currency."""
    dollars = rules.cost.currency.strip().lower() in _DOLLARS
    return not dollars and "cost.fee" not in rules.given


def has_example_prices(rules: Settings) -> bool:
    return all(rules.given.get(key) == price for key, price in EXAMPLE_PRICES.items())


def default_hardware(price: float = CostSettings.hardware, *, depreciated: bool) -> str:
    return (
        f"the hardware price is CostNav's default ({price:,.0f} $), not your robot's"
        f"{', and depreciation rests on it' * depreciated}; set cost.hardware"
    )


def running_doubts(rules: Settings) -> Iterator[str]:
    """What makes the running lines of a bill those of another robot."""
    if has_example_prices(rules):
        yield EXAMPLES_IN_USE
    if rules.cost.life_hours and "cost.hardware" not in rules.given:
        yield default_hardware(depreciated=True)


def price_doubts(rules: Settings) -> Iterator[str]:
    """All that can be said of the prices before any run."""
    yield from running_doubts(rules)
    if has_dollar_fee(rules):
        yield DOLLAR_FEE
