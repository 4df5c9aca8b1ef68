"""Dates as people and spreadsheets spell them."""

import re
from datetime import datetime, timezone

from dateutil import parser

_DEFAULTS = (datetime(2001, 1, 1), datetime(2002, 3, 3))


def moment_from_text(text: str) -> datetime:
    """A time in UTC. Raises ValueError where the day and the month could be either way round."""
    text = text.strip()
    if re.fullmatch(r"\d{9,10}([.,]\d+)?", text):
        return datetime.fromtimestamp(float(text.replace(",", ".")), timezone.utc)
    if re.match(r"\d{4}-\d\d-\d\d(T|$)", text):
        moment = parser.isoparse(text)
    else:
        year_first = bool(re.match(r"\d{4}\b", text))
        moment = parser.parse(text, default=_DEFAULTS[0])
        if moment != parser.parse(text, default=_DEFAULTS[1], dayfirst=not year_first):
            raise ValueError("the date is ambiguous or incomplete; write it as 2026-03-01")
    return moment.astimezone(timezone.utc) if moment.tzinfo else moment.replace(tzinfo=timezone.utc)
