"""What a reader chose to see, as it stands in a page's address."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

from navmetrics_ros.errors import NavmetricsError
from navmetrics_ros.sla.objectives import SlaState
from navmetrics_ros.sla.service_figures import JUDGED
from navmetrics_ros.sla.status import WINDOW_FIGURES

Query = Mapping[str, str]
WORST_FIRST = "-state"
_TAG = "tag."
_STATES = {state.value: state for state in SlaState}
_SORTS = {"robot", "state", "seen", "runs", "rescues", *JUDGED, *(f.name for f in WINDOW_FIGURES)}


class AddressError(NavmetricsError):
    """An address that asks for what cannot be."""


@dataclass(frozen=True)
class Choice:
    """With no `period`, the live state. `sort` names a column, after a minus if it descends."""

    period: str = ""
    search: str = ""
    state: SlaState | None = None
    tags: Mapping[str, str] = field(default_factory=dict)
    sort: str = WORST_FIRST
    page: int = 1

    @classmethod
    def of(cls, query: Query) -> "Choice":
        state, sort = query.get("state", ""), query.get("sort") or WORST_FIRST
        page, period = query.get("page") or "1", query.get("period", "").strip()
        if state and state not in _STATES:
            raise AddressError(f"there is no state {state[:100]!r}; there are {', '.join(_STATES)}")
        if sort.removeprefix("-") not in _SORTS:
            raise AddressError(f"there is no column {sort[:100]!r} to sort by")
        if not re.fullmatch(r"[1-9][0-9]{0,8}", page):
            raise AddressError(f"a page's number is 1 or more, not {page[:100]!r}")
        return cls(
            period="" if period == "live" else period,
            search=query.get("q", "").strip(),
            state=_STATES.get(state),
            tags={k[len(_TAG) :]: text for k, text in query.items() if k.startswith(_TAG) and text},
            sort=sort,
            page=int(page),
        )

    @property
    def narrows(self) -> bool:
        return bool(self.search or self.state or self.tags)

    @property
    def filters(self) -> dict[str, str]:
        """What holds in another period too. A state does not, since no period has "at risk"."""
        sort = "" if self.sort == WORST_FIRST else self.sort
        own = {"q": self.search, **self._tag_values, "sort": sort}
        return {name: text for name, text in own.items() if text}

    @property
    def _tag_values(self) -> dict[str, str]:
        return {_TAG + name: value for name, value in self.tags.items()}

    def fleet(self, **changes: Any) -> str:
        """The fleet's page after these changes. Any but that of `page` leads to the first one."""
        chosen = replace(self, **{"page": 1, **changes})
        return address(
            "./",
            period=chosen.period or None,
            q=chosen.search or None,
            state=chosen.state and chosen.state.value,
            **chosen._tag_values,
            sort=None if chosen.sort == WORST_FIRST else chosen.sort,
            page=chosen.page if chosen.page > 1 else None,
        )

    def robot(self, name: str, **changes: Any) -> str:
        return address("robot", name=name, period=replace(self, **changes).period or None)

    def statement(self, period: str) -> str:
        return address("statement", period=period, **self._tag_values)


def address(path: str, /, **values: object) -> str:
    """Relative, so that the site also works under a proxy's path."""
    query = urlencode({key: value for key, value in values.items() if value is not None})
    return f"{path}?{query}" if query else path
