"""Commas in a typed list, each of which may part two items or stand inside one number."""

import re
from collections.abc import Iterable
from itertools import pairwise

from navmetrics_ros.errors import SettingsError

_WITH_COMMA = re.compile(r"(?:.*=\s*)?[+-]?\d+(?:,\d+|(?:,\d{3})+(?:\.\d+)?)", re.ASCII)


class TypedList(list[str]):
    """A list from a file. `text` is the list as typed, with a space after a comma that had one."""

    def __init__(self, items: Iterable[str], text: str) -> None:
        super().__init__(items)
        self.text = text


def check_spacing(key: str, text: str) -> None:
    """Refuse `4,5, 2`. In `4,5,2` and `4, 5, 2` all commas are alike, and so all part items."""
    parts = re.split(r",\s+", text)
    for part in parts if len(parts) > 1 else ():
        if _WITH_COMMA.fullmatch(part.strip()):
            raise _unclear(key, part)


def check_rising(key: str, text: str) -> None:
    """Refuse `380,8,487` and `1,000` in a list whose numbers should rise."""
    for left, right in pairwise(text.split(",")):
        if re.fullmatch(r"\s*\d+,\d+(\.\d+)?\s*", pair := f"{left},{right}"):
            padded = re.match(r"0\d", right)
            if padded or 0 < float(right) < float(left):
                raise _unclear(key, pair)


def _unclear(key: str, part: str) -> SettingsError:
    return SettingsError(
        f"{key}: the comma in {part.strip()[:60]} may be inside a number or between two; write "
        "decimal points, no thousands separators, and a space after each comma"
    )
