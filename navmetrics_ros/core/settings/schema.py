"""How one setting is declared, and how a typed value is checked against it."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from navmetrics_ros.core.settings.commas import TypedList, check_rising, check_spacing
from navmetrics_ros.errors import SettingsError

T = TypeVar("T")
Value = bool | int | float | str | tuple[str, ...] | None

_BOOLS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)
_UNSET = (None, "", "~", "null", "none")


@dataclass(frozen=True)
class Spec:
    """One setting. `scoring` ones are kept with each run, and can be changed afterwards."""

    kind: type
    default: Value
    description: str
    low: float = 0.0
    high: float = 1e12
    choices: tuple[str, ...] = ()
    scoring: bool = False
    rising: bool = False  # a list of numbers, each usually above the one before
    check: Callable[[str], object] = str  # of a text. It raises ValueError with the cause

    def parse(self, key: str, value: object) -> Value:
        """The value in this setting's type, from text or from a YAML or ROS value."""
        word = value.strip().lower() if isinstance(value, str) else value
        if self.default is None and word in _UNSET:
            return None
        if self.kind is bool:
            if str(word).lower() not in _BOOLS:
                raise SettingsError(f"{key} must be true or false, not {value!r}")
            return _BOOLS[str(word).lower()]
        if self.kind is str:
            return self._text(key, value)
        if self.kind is tuple:
            return self._list(key, value)
        return self._number(key, value)

    def _list(self, key: str, value: object) -> tuple[str, ...]:
        if isinstance(value, str):
            text = value.strip().strip("[]")
            value = TypedList((item.strip(" '\"") for item in text.split(",")), text)
        if isinstance(value, TypedList):
            check_spacing(key, value.text)
            if self.rising:
                check_rising(key, value.text)
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(self._text(key, item) for item in items if item != "")

    def _text(self, key: str, value: object) -> str:
        if not isinstance(value, str | int | float):
            quotes = "; put it in quotes" if isinstance(value, list) else ""
            raise SettingsError(f"{key} must be text, not {value!r}{quotes}")
        try:
            self.check(str(value))
        except ValueError as error:
            raise SettingsError(f"{key} {error}") from error
        if not self.choices:
            return str(value)
        word = str(value).strip().lower()
        if word not in self.choices:
            raise SettingsError(f"{key} takes {', '.join(self.choices)}; not {value!r}")
        return word

    def _number(self, key: str, value: object) -> float:
        try:
            number = float(str(value))
        except ValueError:
            hint = " (write a decimal point, and no separators)" if "," in str(value) else ""
            raise SettingsError(f"{key} must be a number, not {value!r}{hint}") from None
        if math.isnan(number) or not self.low <= number <= self.high:
            raise SettingsError(f"{key} must be from {self.low:g} to {self.high:g}, not {value}")
        if self.kind is int and number != int(number):
            raise SettingsError(f"{key} must be a whole number, not {value}")
        return int(number) if self.kind is int else number


def setting(default: T, description: str, **rules: Any) -> T:
    """A dataclass field that is a setting. A default of None is a number that may be unset."""
    kind = float if default is None else type(default)
    value: Any = default
    spec = Spec(kind, value, description, **rules)
    return dataclasses.field(default=default, metadata={"spec": spec})
