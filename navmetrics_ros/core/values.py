"""Checks on the values of JSON that came from outside. Each raises ValueError with the reason."""

import difflib
import json
import math
from collections.abc import Callable, Iterable
from itertools import chain
from typing import Any, TypeVar

from navmetrics_ros.core.run import Point
from navmetrics_ros.errors import RecordError

T = TypeVar("T")
LARGEST = 1e15
MAX_TEXT = 2000
MAX_DEPTH = 300  # well short of Python's limit on recursion
_WRAPPING = 3  # a run's `extra` stands this deep in what `--json` prints
_TOO_DEEP = f"JSON nested over {MAX_DEPTH} deep"


def number(value: Any) -> float:
    if type(value) not in (int, float) or not -LARGEST <= value <= LARGEST:
        raise ValueError("must be a finite number")
    return float(value)


def amount(value: Any) -> float:
    if number(value) < 0:
        raise ValueError("must not be negative")
    return float(value)


def share(value: Any) -> float:
    if amount(value) > 1:
        raise ValueError("must be from 0 to 1")
    return float(value)


def count(value: Any) -> int:
    if amount(value) != math.floor(value):
        raise ValueError("must be a whole number")
    return int(value)


def flag(value: Any) -> bool:
    if value not in (True, False):
        raise ValueError("must be true or false")
    return bool(value)


def text(value: Any) -> str:
    if type(value) not in (str, int, float):
        raise ValueError("must be text")
    result = str(value)
    if len(result) > MAX_TEXT or "\0" in result:
        raise ValueError(f"must be at most {MAX_TEXT} characters, none of them NUL")
    result.encode()  # a lone surrogate is valid JSON, but no database takes it
    return result


def point(value: Any) -> Point:
    """[x, y], [x, y, yaw] or {"x": ..., "y": ...}."""
    if isinstance(value, dict):
        value = [value.get("x"), value.get("y")]
    if not isinstance(value, list | tuple) or len(value) not in (2, 3):
        raise ValueError("must be [x, y]")
    return number(value[0]), number(value[1])


def points(value: Any) -> tuple[Point, ...]:
    """A list of points. Tracks are long, so their usual form is checked all at once."""
    if type(value) is list and set(map(type, value)) == {list} and set(map(len, value)) == {2}:
        numbers = list(chain.from_iterable(value))
        if set(map(type, numbers)) == {float} and sum(map(abs, numbers)) <= LARGEST:
            return tuple(map(tuple, value))
    return listed(point)(value)


def series(value: Any) -> tuple[float | None, ...]:
    """A list of numbers and nulls, checked all at once where it has its usual form."""
    usual = type(value) is list and set(map(type, value)) <= {float, type(None)}
    if usual and sum(map(abs, filter(None, value))) <= LARGEST:
        return tuple(value)
    return listed(lambda item: None if item is None else number(item))(value)


def mapping(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ValueError("must be an object")
    return value


def plain(value: Any) -> dict[str, Any]:
    """An object of the sender's own, with NaN and infinity as null so that it stays JSON."""
    if not mapping(value):
        return {}
    if _is_deeper(value, MAX_DEPTH):
        raise ValueError(f"must be nested at most {MAX_DEPTH} deep")
    return mapping(json.loads(json.dumps(value), parse_constant=lambda _: None))


def decoded(text: str, decode: Callable[[str], Any] = json.loads) -> Any:
    """A JSON document that is shallow enough for any code to walk."""
    try:
        value = decode(text)
    except RecursionError:
        raise RecordError(_TOO_DEEP) from None
    # A bound on the depth, which spares records and tracks the walk.
    openings = text.count("{") + text.count("[") - text.count("],[")
    if openings > MAX_DEPTH and _is_deeper(value, MAX_DEPTH + _WRAPPING):
        raise RecordError(_TOO_DEEP)
    return value


def _is_deeper(value: Any, depth: int) -> bool:
    level: list[Any] = [[value]]
    for _ in range(depth + 1):
        inner = (item.values() if isinstance(item, dict) else item for item in level)
        level = [item for item in chain.from_iterable(inner) if isinstance(item, (dict, list))]
        if not level:
            return False
    return True


def listed(check: Callable[[Any], T]) -> Callable[[Any], tuple[T, ...]]:
    def check_all(value: Any) -> tuple[T, ...]:
        if not isinstance(value, list | tuple):
            raise ValueError("must be a list")
        return tuple(map(check, value))

    return check_all


def nearest(typed: str, known: Iterable[str]) -> str:
    """The known key that a mistyped one is most like."""
    return difflib.get_close_matches(typed[:100], known, n=1, cutoff=0.0)[0]
