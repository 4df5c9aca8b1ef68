"""The results of the BARN challenge (Daffan/the-barn-challenge): six numbers a line, no header."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from navmetrics_ros.errors import StoreError

_LINE = r"\s*(\d+)" + r"[ \t]+([01])" * 3 + r"[ \t]+(\d+\.\d+)" * 2 + r"[ \t]*$"
BARN_START = re.compile(rf"(?:\s*#.*\n)*{_LINE}", re.ASCII | re.MULTILINE)
_NAMES = ("world_idx", "success", "collided", "timed_out", "duration_s", "nav_metric")


def barn_rows(lines: Iterable[str], path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each run's place in the file, and its values."""
    for number, line in enumerate(lines, 1):
        if found := re.match(_LINE, line, re.ASCII):
            values = (found[1], *map(float, found.groups()[1:]))
            yield f"line {number}", dict(zip(_NAMES, values, strict=True))
        elif line.strip() and not line.lstrip().startswith("#"):
            raise StoreError(f"{path}, line {number}: BARN's results have {', '.join(_NAMES)}")
