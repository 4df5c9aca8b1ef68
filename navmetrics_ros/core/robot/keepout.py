"""Which of the masks that were heard are keep-out zones. A speed mask looks just the same."""

import re

from navmetrics_ros.core.observations import FilterInfo, FilterMask

KEEPOUT_WORD = re.compile("keep_?out", re.IGNORECASE)
_MAX_TOPICS = 50


def same_topic(full: str, given: str) -> bool:
    """What a relative name is relative to differs between Nav2's releases."""
    return full.endswith("/" + given.rpartition(">")[2].lstrip("/"))  # as in <robot_namespace>/x


class Keepouts:
    """Follows a keep-out filter to its info topic, and that to its mask."""

    def __init__(self) -> None:
        self._infos: dict[str, FilterInfo] = {}
        self._masks: dict[str, FilterMask] = {}

    def on_info(self, info: FilterInfo) -> None:
        if len(self._infos) < _MAX_TOPICS or info.topic in self._infos:
            self._infos[info.topic] = info

    def on_mask(self, mask: FilterMask) -> None:
        """A mask that is sent again is no news."""
        old = self._masks.get(mask.topic)
        before, after = old and old.grid(), old and mask.grid()
        if not (before and after and before.id == after.id):
            self._masks[mask.topic] = mask

    def heard(self) -> tuple[FilterMask, ...]:
        return tuple(self._masks.values())

    def topics(self, filters: tuple[str, ...] | None) -> list[str]:
        """The masks that Nav2 obeys. `filters` are its filters' info topics, if known."""
        if filters == ():
            return []
        if not self._infos:
            return [topic for topic in self._masks if KEEPOUT_WORD.search(topic)]
        infos = [info for info in self._infos.values() if info.keepout]
        used = [i for i in infos if any(same_topic(i.topic, name) for name in filters or ())]
        return [info.mask_topic for info in used or infos]

    def mask_on(self, topic: str) -> FilterMask | None:
        """A relative name is the robot's own before it is the root's."""
        found = [name for name in self._masks if same_topic(name, topic)]
        return self._masks.get(topic) or self._masks.get(max(found, key=len, default=""))
