"""Prices. The defaults are CostNav's (Seong et al. 2025)."""

from dataclasses import dataclass

from navmetrics_ros.core.settings.schema import setting


@dataclass(frozen=True)
class CostSettings:
    model: str = setting(
        "measured",
        "The model behind the headline cost and profit.",
        choices=("measured", "costnav"),
        scoring=True,
    )
    hardware: float = setting(11589.0, "The price of the robot.", scoring=True)
    fee: float = setting(3.49, "What an arrival earns.", scoring=True)
    electricity_per_kwh: float = setting(0.20, "The price of energy.", scoring=True)
    shock_coefficient: float = setting(
        0.00001, "The share of the hardware's price that one N·s wears.", high=1.0, scoring=True
    )
    billed_hours: float = setting(
        1.0, "Hours of power that the costnav recipe bills a run.", high=1e4, scoring=True
    )
    training_episodes: int = setting(0, "Training runs, for break-even.", scoring=True)
    training_collision_rate: float = setting(
        0.0, "The share of training runs that collided.", high=1.0, scoring=True
    )
    currency: str = setting("$", "The label of money. Nothing is converted.", scoring=True)
