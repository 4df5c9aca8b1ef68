"""Prices. The defaults are CostNav's (Seong et al. 2025)."""

from dataclasses import dataclass
from functools import cached_property

from navmetrics_ros.core.settings.schema import Spec, setting
from navmetrics_ros.errors import SettingsError

_PRICE = Spec(float, 0.0, "A price in a list.")
# In dollars, for the doctor's params file and the demo. docs/costs.md says where each comes from.
EXAMPLE_PRICES = {
    "cost.life_hours": 6700.0,
    "cost.upkeep_per_hour": 0.5,
    "cost.battery_per_kwh": 0.3,
    "cost.rescue": 6.0,
}


@dataclass(frozen=True)
class CostSettings:
    """`cost.*`: the prices, and the model that uses them."""

    model: str = setting(
        "measured",
        "The model behind the headline cost and profit.",
        choices=("measured", "costnav", "itemised"),
        scoring=True,
    )
    hardware: float = setting(
        11589.0, "The robot's price. Unset, itemised takes 8000.", scoring=True
    )
    fee: float = setting(3.49, "What an arrival earns.", scoring=True)
    life_hours: float | None = setting(
        None,
        "Hours of runs in the robot's life, for depreciation.",
        low=1e-3,
        scoring=True,
    )
    upkeep_per_hour: float | None = setting(
        None, "Service, software, lease and insurance, per hour of a run.", scoring=True
    )
    battery_per_kwh: float | None = setting(
        None, "Battery wear: the pack's price over the kWh that it gives in its life.", scoring=True
    )
    rescue: float | None = setting(
        None, "The price of helping a robot after an abort, a timeout or a collision.", scoring=True
    )
    electricity_per_kwh: float = setting(
        0.20, "The price of energy. Unset, itemised takes 0.2704.", scoring=True
    )
    shock_coefficient: float = setting(
        0.00001, "The share of the hardware's price that one N·s wears.", high=1.0, scoring=True
    )
    billed_hours: float = setting(
        1.0,
        "Hours of power that the costnav recipe bills a run. Unset, itemised takes 0.3667.",
        high=1e4,
        scoring=True,
    )
    training_episodes: int = setting(0, "Training runs, for break-even.", scoring=True)
    training_collision_rate: float = setting(
        0.0, "The share of training runs that collided.", high=1.0, scoring=True
    )
    currency: str = setting("$", "The label of money. Nothing is converted.", scoring=True)
    delivery_km: float | None = setting(
        None, "A real delivery's length, to scale costs to.", low=1e-3, high=1e4, scoring=True
    )
    delivery_hours: float | None = setting(
        None, "A real delivery's time, to scale costs to.", low=1e-4, high=1e4, scoring=True
    )
    top_speed_m_s: float | None = setting(
        None, "The robot's top speed, for the BARN score.", low=0.01, high=200.0, scoring=True
    )

    lidar: float = setting(0.0, "Itemised: a lidar's price (CostNav's: 3000).", scoring=True)
    gps: float = setting(0.0, "Itemised: a GPS's price (CostNav's: 2000).", scoring=True)
    collection_hours: float = setting(
        0.0, "Itemised: hours of collecting training data (CostNav's: 65.63).", scoring=True
    )
    collector_per_hour: float = setting(33.0, "Itemised: the wage for that.", scoring=True)
    drivetrain_efficiency: float = setting(
        0.73, "Itemised: mechanical power over battery power.", low=0.01, high=1.0, scoring=True
    )
    life_runs: int = setting(18250, "Itemised: runs in the robot's life.", low=1, scoring=True)
    repair_factor: float = setting(
        75.0, "Itemised: the repair rate over the baseline assistance rate.", scoring=True
    )
    flat_fee: bool = setting(
        False, "Itemised: every order earns the fee, as in the published table.", scoring=True
    )
    spoiled_share: float = setting(
        0.0, "Itemised: the share of orders that spoil, unless runs say.", high=1.0, scoring=True
    )
    goods: float = setting(31.93, "Itemised: the price of a spoiled order.", scoring=True)
    assistance_impulse_n_s: float = setting(
        177.8, "Itemised: a run with this much impulse needs assistance.", scoring=True
    )
    assistance_tilt_rad: float = setting(
        0.5, "Itemised: a run with more tilt needs assistance.", scoring=True
    )
    min_impulse_n_s: float = setting(50.0, "Itemised: lighter contacts are free.", scoring=True)
    min_property_impulse_n_s: float = setting(
        100.0, "Itemised: lighter contacts damage no property.", scoring=True
    )
    people: tuple[str, ...] = setting(
        ("person", "people", "pedestrian", "human", "actor"),
        "Itemised: name patterns of people.",
        scoring=True,
    )
    property_prices: tuple[str, ...] = setting(
        ("mail*box=50", "trash*=50", "glass=300", "bollard=65"),
        "Itemised: `name pattern=price` of one contact. The first that fits counts.",
        scoring=True,
    )
    injury_prices: tuple[str, ...] = setting(
        ("380", "8487", "60464", "261200"),
        "Itemised: the price of injury levels 0 to 5 and death; those left out are 0.",
        rising=True,
        scoring=True,
    )
    injury_scale: float = setting(
        0.011, "Itemised: scales the price of injury. The default is for 50 kg.", scoring=True
    )

    def __post_init__(self) -> None:
        # Reading the lists here refuses a bad one when it is set, not at the first contact.
        if not all(pattern for pattern, _ in self.price_by_pattern):
            raise SettingsError(
                "cost.property_prices takes pattern=price, such as bollard=65, "
                "with no comma inside a price"
            )
        if len(self.price_by_injury) > 7:
            raise SettingsError(
                "cost.injury_prices takes at most 7 prices, with no comma inside one"
            )

    @cached_property
    def price_by_pattern(self) -> tuple[tuple[str, float], ...]:
        parts = (entry.rpartition("=") for entry in self.property_prices)
        return tuple(
            (pattern.strip(), _price("cost.property_prices", price) if pattern else 0.0)
            for pattern, _, price in parts
        )

    @cached_property
    def price_by_injury(self) -> tuple[float, ...]:
        return tuple(_price("cost.injury_prices", price) for price in self.injury_prices)


def _price(key: str, text: str) -> float:
    return float(str(_PRICE.parse(f"a price in {key}", text)))
