"""The way that was driven against the shortest one: detours, and what stood in the way."""

import math
from collections.abc import Iterator

import numpy as np

from navmetrics_ros.core import walls
from navmetrics_ros.core.causes.account import Account, Trace, as_point
from navmetrics_ros.core.causes.budget import Budget
from navmetrics_ros.core.filters import Signal, stretches
from navmetrics_ros.core.run import Event, EventKind, Kind, Point, Run, Source
from navmetrics_ros.core.time_split import progress_m

_SPACING_M, _MOST_POINTS = 0.1, 500
_ON_IT_M, _OFF_IT_M = 0.1, 0.5
_FAR_M = 1.0  # a planner that keeps clear of walls stays nearer than this to the shortest way
_AISLE_M, _HUGS_M = 2.0, 0.3
_LONGER_M, _LONGER_SHARE = 1.0, 0.15
_WASTED_SHARE = 0.05  # of a course 18° off
_SAME_PLACE_M = 0.2
_AHEAD_M, _SAME_THING_M = 6.0, 0.5
_SEEN_S, _SIGHTINGS = 2.0, 3


def lidar_note(obstacle: Point | None) -> str:
    if obstacle is None:
        return ""
    return f"; the lidar saw something at ({obstacle[0]:.1f}, {obstacle[1]:.1f}) that the map lacks"


def optimal_path_of(run: Run) -> tuple[Point, ...]:
    """A length that came with no path still gives one, if only a straight line is so short."""
    if run.optimal_path or not (run.start and run.goal and run.optimal_length_m):
        return run.optimal_path
    straight = run.optimal_length_m < math.dist(run.start, run.goal) + _ON_IT_M
    return (run.start, run.goal) if straight else ()


def _evenly(along_m: Signal) -> Signal:
    count = min(_MOST_POINTS, 2 + int(along_m[-1] / _SPACING_M))
    return np.linspace(0.0, along_m[-1], count)


class Way:
    """Samples of the trace, each with how far it is along the optimal path, and how far off it."""

    def __init__(self, account: Account, trace: Trace, optimal: tuple[Point, ...]) -> None:
        self._account, self._trace = account, trace
        corners = np.array([complex(*point) for point in optimal])
        corners_m = np.append(0.0, np.cumsum(np.abs(np.diff(corners))))
        self._path_m = _evenly(corners_m)
        self._path = np.interp(self._path_m, corners_m, corners)
        at = np.searchsorted(trace.driven_m, _evenly(trace.driven_m), side="right") - 1
        self._at = np.unique(np.append(0, at))
        away_m = np.abs(trace.place[self._at, None] - self._path)
        nearest = self._in_order(away_m) if account.record.via else away_m.argmin(axis=1)
        self._along_m = self._path_m[nearest]
        half_m = self._path_m[1] / 2  # the samples of a long path lie far apart
        self._off_m = np.sqrt(
            np.maximum(0.0, away_m[np.arange(len(nearest)), nearest] ** 2 - half_m**2)
        )
        self._slack_m = 2 * half_m

    def _in_order(self, away_m: Signal) -> Signal:
        """A route may pass a place twice, and then the pass that is due is meant."""
        nearest, due_m = [], 0.0
        steps_m = np.diff(self._trace.driven_m[self._at], append=0.0)
        for distances_m, step_m in zip(away_m, steps_m, strict=True):
            leaps_m = np.abs(self._path_m - due_m) + 4 * (self._path_m < due_m - 2 * step_m)
            nearest.append(int((distances_m + 0.1 * np.minimum(leaps_m, 6.0)).argmin()))
            due_m = self._path_m[nearest[-1]] + step_m
        return np.array(nearest)

    def detours(self, budget: Budget | None) -> Iterator[Event]:
        """Where it left the optimal path, or went back along it, and the way grew much longer."""
        account, along_m, off_m, back_m = self._account, self._along_m, self._off_m, self._back_m()
        astray = (off_m > _OFF_IT_M) | (back_m > _OFF_IT_M)
        driven_m, done = account.driven_m[self._at], 0
        for out, home in stretches(astray):
            first, last = out, min(home, len(off_m) - 1)
            while first > done and (
                back_m[first] > 0 or _ON_IT_M < off_m[first] > off_m[first - 1]
            ):
                first -= 1
            while last < len(off_m) - 1 and (
                back_m[last] > 0 or _ON_IT_M < off_m[last] > off_m[last + 1]
            ):
                last += 1
            if out < done:
                continue
            # It leaves the path a little before that shows, and is back a little after.
            first, last = max(done, first - 2), min(last + 2, len(off_m) - 1)
            done, gained_m = last, self._gained_m(first, last)
            extra_m = driven_m[last] - driven_m[first] - gained_m
            if extra_m < _LONGER_M:
                continue
            start_s, end_s = self._times_s(first, last, budget)
            obstacle = self._obstacle(
                along_m[first], along_m[first : last + 1].max(), start_s, end_s
            )
            far = back_m[out:home].max() > _OFF_IT_M or self._is_another_way(out, home)
            if obstacle or (far and extra_m >= _LONGER_SHARE * gained_m):
                yield detour(account, start_s, end_s, extra_m, obstacle)

    def _back_m(self) -> Signal:
        """How far it is behind the farthest that it has come. Shuttling at one place adds up."""
        farthest_m = np.maximum.accumulate(self._along_m)
        back_m: Signal = farthest_m - self._along_m - self._slack_m
        since, total_m = 0, 0.0
        for first, end in stretches(back_m > _ON_IT_M):
            if not total_m or farthest_m[first] - farthest_m[since] > _OFF_IT_M:
                since, total_m = first, 0.0
            total_m += back_m[first:end].max()
            if since < first:
                back_m[since:end] = total_m
        return back_m

    def _is_another_way(self, out: int, home: int) -> bool:
        """Not if it only keeps to the middle of an aisle where the shortest way hugs a corner."""
        account, at = self._account, out + int(self._off_m[out:home].argmax())
        off_m, radius_m = self._off_m[at], account.settings.robot.radius_m
        if not _FAR_M <= off_m <= _AISLE_M or account.grid is None:
            return bool(off_m >= _FAR_M)
        on_path = np.interp(self._along_m[at], self._path_m, self._path)
        places = np.array([self._trace.place[self._at[at]], on_path])
        own_m, shortest_m = np.abs(walls.to_nearest(account.grid, places))
        return not (shortest_m < radius_m + _HUGS_M and own_m > off_m / 2 + radius_m)

    def _times_s(self, first: int, last: int, budget: Budget | None) -> tuple[float, float]:
        """From where its way starts to be wasted, or it turns on the spot for that, to its end."""
        trace, at = self._trace, self._at[first : last + 1]
        driven_m = self._account.driven_m
        wasted_m = (1 - _WASTED_SHARE) * driven_m[at] - self._along_m[first : last + 1]
        wasted_m = wasted_m[: 1 + wasted_m.argmax()]
        start = at[np.flatnonzero(wasted_m <= wasted_m.min() + 0.02)[-1]]
        if budget:
            lately = int(np.searchsorted(driven_m, driven_m[start] - _OFF_IT_M))
            turning = budget.stretches_of(budget.turning_s, slice(lately, start))
            start = lately + turning[-1][0] if turning else start
        end = np.searchsorted(driven_m, driven_m[at[-1]] - 0.005)
        return float(trace.edges_s[start]), float(trace.edges_s[max(start, end)])

    def _gained_m(self, first: int, last: int) -> float:
        """How much nearer the goal it came. Only the way left tells that of an end off the path."""
        record, along_m = self._account.record, self._along_m
        ends_off_it = self._off_m[last] > _OFF_IT_M and last == len(along_m) - 1
        known_m = progress_m(record, record.optimal_length_m) if ends_off_it else None
        return float((along_m[last] if known_m is None else known_m) - along_m[first])

    def obstacle_ahead(self, start_s: float, end_s: float) -> Point | None:
        sample = int(np.searchsorted(self._at, self._trace.index(start_s)))
        from_m = self._along_m[min(sample, len(self._at) - 1)]
        return self._obstacle(from_m, from_m + _AHEAD_M, start_s, end_s)

    def _obstacle(self, from_m: float, to_m: float, start_s: float, end_s: float) -> Point | None:
        """The first thing that the lidar kept seeing on this piece of the optimal path."""
        rows = self._account.unmapped
        rows = rows[(rows[:, 0] > start_s - _SEEN_S) & (rows[:, 0] <= end_s)][:2000]
        path = self._path[(self._path_m >= from_m) & (self._path_m <= to_m)]
        if not (len(rows) and len(path)):
            return None
        places = rows[:, 1] + 1j * rows[:, 2]
        away_m = np.abs(places[:, None] - path)
        in_the_way = away_m.min(axis=1) < self._account.settings.robot.radius_m + self._slack_m
        order = np.flatnonzero(in_the_way)[np.argsort(away_m.argmin(axis=1)[in_the_way])]
        for place in places[order[:: 1 + len(order) // 20]]:
            same = in_the_way & (np.abs(places - place) < _SAME_THING_M)
            if len(np.unique(rows[same, 0])) >= _SIGHTINGS:
                return as_point(complex(places[same].mean()))
        return None


def detour(
    account: Account, start_s: float, end_s: float, extra_m: float, obstacle: Point | None = None
) -> Event:
    own_plan = account.record.optimal_source == Source.PLAN
    detail = f"took another way than {'its first plan' if own_plan else 'the shortest'}"
    detail += f", {extra_m:.1f} m longer{lidar_note(obstacle)}"
    lost_s = extra_m / account.cruise_m_s if account.cruise_m_s else None
    return account.event(EventKind.DETOUR, start_s, end_s, lost_s, detail, obstacle)


def detours_with_no_path(account: Account, trace: Trace) -> Iterator[Event]:
    """An optimal length alone does not tell where the way left it. With none, only loops show."""
    record = account.record
    if (gained_m := progress_m(record, record.optimal_length_m)) is not None:
        extra_m = account.driven_m[-1] - gained_m
        if extra_m >= max(1.5 * _LONGER_M, 2 * _LONGER_SHARE * gained_m):
            yield detour(account, 0.0, account.duration_s, extra_m)
    elif record.kind in (Kind.TO_POSE, Kind.START, Kind.MOVE_BASE) and not record.via:
        yield from _loops(account, trace)


def _loops(account: Account, trace: Trace) -> Iterator[Event]:
    """No shortest way to one goal passes a place twice."""
    at = np.unique(np.searchsorted(account.driven_m, _evenly(account.driven_m)))
    places, driven_m = trace.place[at], account.driven_m[at]
    away_m = np.abs(places[:, None] - places)
    again = (away_m < _SAME_PLACE_M) & (driven_m - driven_m[:, None] >= 2 * _LONGER_M)
    done = 0
    for first in np.flatnonzero(again.any(axis=1)):
        if first >= done:
            done = np.flatnonzero(again[first])[-1]
            extra_m = driven_m[done] - driven_m[first] - away_m[first, done]
            lost_s = extra_m / account.cruise_m_s if account.cruise_m_s else None
            start_s, end_s = trace.edges_s[at[[first, done]]]
            detail = f"came back to where it had been, after {extra_m:.1f} m"
            yield account.event(EventKind.DETOUR, start_s, end_s, lost_s, detail)
