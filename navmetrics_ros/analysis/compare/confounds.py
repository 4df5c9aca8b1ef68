"""Sides that drove at other times, in other places or on other robots, and what that explains."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from navmetrics_ros.analysis.circumstances import Mix, distinct, own_names, place_names
from navmetrics_ros.analysis.compare.changes import Change, Verdict
from navmetrics_ros.analysis.compare.judge import Judge
from navmetrics_ros.analysis.compare.matching import Matching
from navmetrics_ros.analysis.compare.mismatches import some
from navmetrics_ros.core.metrics import METRICS

_TITLES = {"day": "period", "robot": "robots"}
_ONE_SITTING_S = 6 * 3600  # runs on both sides of a midnight are no two periods
_MOST_SHARES = 4
_FEWEST_ALIKE = 10


def differing(matching: Matching, meant: Collection[str]) -> list[Mix]:
    """The circumstances in which the sides differ, but for those `meant` to tell them apart."""
    sides, weights = matching.sides, matching.weights()
    names = [name for name in ("day", "map", *own_names(sides), "robot") if name not in meant]
    mixes = [mix for name in names if (mix := Mix.of(name, sides, weights)).differs]
    starts_s = np.concatenate([side.started_s for side in sides])
    dated = starts_s[~np.isnan(starts_s)]
    at_once = len(dated) and np.ptp(dated) < _ONE_SITTING_S
    return [mix for mix in mixes if not (mix.name == "day" and at_once)]


def _is_shared(mix: Mix) -> bool:
    return bool(mix.held(0).keys() & mix.held(1).keys())


def mix_warnings(mixes: Sequence[Mix]) -> Iterator[str]:
    for mix in mixes:
        a, b = (_side_text(mix, side) for side in (0, 1))
        advice = "" if _is_shared(mix) else "; a difference may be due to that alone"
        if mix.name == "day" and min(len(mix.held(side)) for side in (0, 1)) > 1:
            advice += "; explain --change looks for another cause"
        yield f"the sides differ in {_TITLES.get(mix.name, mix.name)} (A: {a}; B: {b}){advice}"


def _side_text(mix: Mix, side: int) -> str:
    held, others = mix.held(side), mix.held(1 - side)
    if mix.name == "day":
        days = list(held)
        middle = days[int(np.searchsorted(np.cumsum(list(held.values())), sum(held.values()) / 2))]
        return days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}, half of it by {middle}"
    if len(held.keys() | others.keys()) <= _MOST_SHARES and _is_shared(mix):
        return ", ".join(f"{value[:60]} in {share:.0%}" for value, share in held.items())
    if len(held) <= _MOST_SHARES:
        return some(held)
    if own := held.keys() - others.keys():
        return f"{len(held):,}, of which {len(own):,} only there"
    return f"{len(held):,}" + ", in other shares" * (side and held.keys() == others.keys())


def like_for_like(matching: Matching, mixes: Sequence[Mix]) -> tuple[list[str], Matching] | None:
    """The names within which the sides differ least, and the runs that then have a partner.

    A robot that is updated never runs both releases on one day, so the last names may have to go.
    """
    shared = [mix.name for mix in mixes if _is_shared(mix)]
    names = list(dict.fromkeys([*place_names(matching.sides), *shared]))
    if "map" in names and len(names) > 1:
        others = [name for name in names if name != "map"]
        places = [name for name in others if name not in ("day", "robot")]
        same = distinct(matching.sides, [*places, "map"]) == distinct(matching.sides, places)
        names = others if same else names
    names = [name for name in names if name in shared or not any(m.name == name for m in mixes)]
    fewest = max(_FEWEST_ALIKE, min(map(len, matching.sides)) / 10)
    while set(names) & set(shared):
        within = matching.within_names(names)
        if within and min(map(len, within.sides)) >= fewest:
            return names, within
        names.pop()
    return None


def checked(
    judge: Judge, changes: Mapping[str, Change], names: Sequence[str], within: Matching
) -> dict[str, Change]:
    """A verdict stands only if like for like gives it too. If either is worse, no gate passes."""
    fair = replace(judge, matching=within).changes(map(METRICS.__getitem__, changes))
    among = f"with the same {', '.join(names)}"
    result = dict(changes)
    for name, change in changes.items():
        own = fair[name]
        if own.low is None:
            continue
        if change.is_shown and own.verdict is not change.verdict:
            reason = "like for like does not show it"
            worse = change.verdict is Verdict.WORSE
            doubt = f"B looks worse, but not among runs {among}" if worse else None
            change = replace(change, verdict=Verdict.INCOMPARABLE, reason=reason, undecided=doubt)
        if own.verdict is Verdict.WORSE and change.verdict is not Verdict.WORSE:
            change = replace(change, undecided=f"B is worse among runs {among}")
        result[name] = change
    return result
