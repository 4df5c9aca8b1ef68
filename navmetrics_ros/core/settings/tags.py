"""Tags: names of the user's own, each with a text, by which runs are grouped and filtered."""

import re
from collections.abc import Mapping

from navmetrics_ros.errors import SettingsError

PREFIX = "tags."
MAX_TAGS = 32
MAX_NAME = 64
MAX_VALUE = 200


def checked_tags(tags: Mapping[str, object]) -> dict[str, str]:
    """Names in lower case, as every setting's is, and values as text."""
    if len(tags) > MAX_TAGS:
        raise SettingsError(f"there can be at most {MAX_TAGS} tags, not {len(tags)}")
    result = {}
    for name, value in tags.items():
        if not re.fullmatch(rf"[\w-]{{1,{MAX_NAME}}}", name):
            raise SettingsError(
                f"a tag's name is 1 to {MAX_NAME} letters, digits, _ or -, not {name[:80]!r}"
            )
        text = str(value).lower() if isinstance(value, bool) else str(value)
        if not (isinstance(value, str | int | float) and text.isprintable()):
            raise SettingsError(f"{PREFIX}{name} must be one line of text")
        if len(text) > MAX_VALUE:
            raise SettingsError(f"{PREFIX}{name} must be at most {MAX_VALUE} characters")
        result[name.lower()] = text
    return result
