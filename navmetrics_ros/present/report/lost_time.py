"""The places where runs lost their time and money, as the report numbers and draws them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from navmetrics_ros.analysis.explain.overview import Overview, first_of_each
from navmetrics_ros.analysis.explain.places import TroublePlace
from navmetrics_ros.present.report.places import Place

_NUMBERED = 6, 3  # on one map: the room kept for places that lost time, and that lost none
_MOST_CIRCLES = 100


class LostTimeMap(NamedTuple):
    """A map's `worst` places, each with its number, and the `others` that are only drawn."""

    place: Place
    worst: dict[TroublePlace, int]
    others: Sequence[TroublePlace]


def lost_time_maps(overview: Overview, places: Sequence[Place], most: int) -> list[LostTimeMap]:
    """The map with the worst place comes first."""
    by_venue, found = {place.venue: place for place in places}, defaultdict(list)
    for trouble in overview.places:
        if place := by_venue.get(trouble.venue):
            found[place].append(trouble)
    maps: list[LostTimeMap] = []
    for place, troubles in list(found.items())[:most]:
        chosen = list(dict.fromkeys([*first_of_each(troubles, *_NUMBERED), *troubles]))
        chosen = sorted(chosen[: sum(_NUMBERED)], key=troubles.index)
        first = 1 + sum(len(earlier.worst) for earlier in maps)
        worst = {trouble: number for number, trouble in enumerate(chosen, first)}
        others = [trouble for trouble in troubles if trouble not in worst]
        maps.append(LostTimeMap(place, worst, others[:_MOST_CIRCLES]))
    return maps
