"""A footprint as Nav2 spells it: "[[x, y], [x, y], ...]"."""

import re

MAX_CORNERS = 100
_MOST_M = 50.0
_NUMBER = r"([-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)"
_PAIR = rf"\[{_NUMBER},{_NUMBER}\]"
_PAIRS = re.compile(rf"\[(?:{_PAIR},?)*\]")


def corners_from_text(text: str) -> tuple[tuple[float, float], ...]:
    """Empty for "" and "[]". Raises ValueError with the cause."""
    text = "".join(text.split())
    if text in ("", "[]"):
        return ()
    if text.count("[") > MAX_CORNERS + 1:
        raise ValueError(f"must have at most {MAX_CORNERS} corners")
    if not _PAIRS.fullmatch(text):
        raise ValueError('must be like "[[0.3, 0.2], [-0.3, 0.2], [0, -0.2]]", with decimal points')
    corners = tuple((float(x), float(y)) for x, y in re.findall(_PAIR, text))
    if len(set(corners)) < 3:
        raise ValueError("must have at least three corners")
    if not all(abs(x) <= _MOST_M and abs(y) <= _MOST_M for x, y in corners):
        raise ValueError(f"must be in metres, within {_MOST_M:g} of the base")
    return corners
