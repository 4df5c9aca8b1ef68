"""Single values of a rules file, from their text. `where` names one in a message."""

import math
import re
from datetime import tzinfo
from itertools import pairwise
from typing import Any

from navmetrics_ros.core.metrics import SHARE, Metric, Unit
from navmetrics_ros.core.periods import zone_from_name
from navmetrics_ros.errors import SettingsError
from navmetrics_ros.exchange.dates import seconds_from_text
from navmetrics_ros.sla.service_hours import ServiceHours, service_hours_from


def line_from(value: Any, where: str) -> str:
    if isinstance(value, list | dict):
        raise SettingsError(f"{where} takes one value")
    return " ".join(str(value).split())


def text_from(value: Any, where: str) -> str:
    return line_from(value, where).lower()[:60]


def number_from(value: Any, where: str) -> float:
    text = text_from(value, where)
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)?", text):
        hint = " (write a decimal point, and no separators)" if "," in text else ""
        raise SettingsError(f"{where} must be a number, not {text!r}{hint}")
    return float(text)


def target_from(metric: Metric, value: Any, where: str) -> float:
    text = text_from(value, where)
    if metric.unit is Unit.SECONDS and text[-1:].isalpha():
        return seconds_from(text, where)
    if metric.unit is Unit.METRES and (found := re.fullmatch(r"(.*?) ?(k?)m", text)):
        text = repr(number_from(found[1], where) * (1000 if found[2] else 1))
    low, high = metric.limits
    per_cent = metric.limits == SHARE and text.endswith("%")
    target = number_from(text[:-1], where) / 100 if per_cent else number_from(text, where)
    if not low <= target <= high:
        hint = ": write 0.95 or 95%" if metric.limits == SHARE and target > high else ""
        upper = "up" if high == math.inf else f"to {high:g}"
        raise SettingsError(f"{where} runs from {low:g} {upper}, not {text}{hint}")
    return target


def seconds_from(value: Any, where: str) -> float:
    text = text_from(value, where)
    if not (seconds := seconds_from_text(text)):
        raise SettingsError(f"{where} must be a time such as 90s, 15m, 24h or 7d, not {text!r}")
    return seconds


def limit_s_from(value: Any, where: str) -> float:
    return math.inf if text_from(value, where) in ("never", "off") else seconds_from(value, where)


def share_from(value: Any, where: str) -> float:
    """Only with its sign: a credit of 1 could be all of the fee, or a hundredth."""
    text = text_from(value, where)
    if not text.endswith("%") or not 0 <= (share := number_from(text[:-1], where) / 100) <= 1:
        raise SettingsError(f"{where} must be a share of the fee from 0% to 100%, not {text!r}")
    return share


def credits_from(
    metric: Metric, target: float, value: Any, where: str
) -> tuple[tuple[float, float], ...]:
    """From the mildest miss to the worst. One share alone is owed for any miss."""
    if isinstance(value, list):
        raise SettingsError(f"{where} takes limits and shares, as in {{99%: 10%, 95%: 25%}}")
    if not isinstance(value, dict):
        return ((target, share_from(value, where)),)
    tiers = [
        (target_from(metric, key, where), share_from(share, where)) for key, share in value.items()
    ]
    tiers.sort(key=lambda tier: -metric.better * tier[0])
    if tiers and metric.better * (tiers[0][0] - target) > 1e-12:
        raise SettingsError(f"{where} has a limit that would pay while the target is met")
    if any(a[0] == b[0] or a[1] > b[1] for a, b in pairwise(tiers)):
        raise SettingsError(f"{where} must give each limit one share, and a worse result no less")
    return tuple(tiers)


def fee_from(value: Any) -> tuple[float, str]:
    text = line_from(value, "monthly_fee")[:60]
    found = re.fullmatch(r"([^\d\s.,-]*)\s*(\d+(?:\.\d\d?)?)\s*([^\d\s.,]*)", text)
    if not found or bool(found[1]) == bool(found[3]) or found[3].lower() in ("k", "m"):
        raise SettingsError(
            "monthly_fee must be an amount with no separators, and its currency, "
            f"as in 12000.50 EUR, not {text!r}"
        )
    return float(found[2]), found[1] or found[3]


def zone_from(value: Any) -> tzinfo:
    try:
        return zone_from_name(line_from(value, "timezone"))
    except ValueError as error:
        raise SettingsError(f"timezone: {error}") from error


def hours_from(value: Any) -> ServiceHours:
    def hours(item: Any) -> str:
        parts = item if isinstance(item, list) else [item]
        return ", ".join(line_from(part, "service_hours") for part in parts)

    if isinstance(value, dict):
        return service_hours_from(f"{days} {hours(item)}" for days, item in value.items())
    return service_hours_from(map(hours, value if isinstance(value, list) else [value]))
