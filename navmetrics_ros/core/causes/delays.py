"""Time in which the robot was not driving: recoveries, blockages, stops and turns on the spot."""

import math
from collections.abc import Iterator

import numpy as np

from navmetrics_ros.core.causes.account import Account, Spell, Trace
from navmetrics_ros.core.causes.budget import Budget
from navmetrics_ros.core.causes.way import Way, lidar_note
from navmetrics_ros.core.filters import joined
from navmetrics_ros.core.meters.ticks import STILL_M_S, STILL_RAD_S
from navmetrics_ros.core.run import Event, EventKind

_STOP_S = 1.0
_EDGE_STOP_S = 2.0  # the first plan takes a moment, and so does seeing that the goal is reached
_CREEP_S, _CREEP_M = 0.6, 0.04
_BRIEF_S, _BRIEF_APART_S, _BRIEF_STOPS, _BRIEF_LOST_S = 0.25, 4.0, 4, 2.0
_TURNS = ((0.0, 2.0), (2.0, 1.75), (4.5, 0.5))  # least seconds and radians; a corner is none
_RETRY_S = 3.0  # of driving, after which a failure is another blockage
_BRAKING_S = 1.5
_COMMAND_HOLDS_S = 0.6
_FAILED = {
    "planner": "the planner found no way through",
    "controller": "the controller could not follow the path",
}


def recoveries(account: Account, blockages: list[list[Spell]]) -> Iterator[Event]:
    done_s = 0.0
    for start_s, end_s, name in account.recoveries or ():
        before = [
            [failure for failure in failures if failure.start_s <= start_s + 0.2]
            for failures in blockages
        ]
        last = next((failures[-1] for failures in reversed(before) if failures), None)
        related = last and _driving_s(account, last.start_s, start_s) < _RETRY_S
        cause = f", after {_FAILED[last.name]}" if last and related else ""
        lost_s, done_s = end_s - max(start_s, done_s), max(done_s, end_s)
        detail = name.replace("_", " ") + cause
        yield account.event(EventKind.RECOVERY, start_s, end_s, lost_s, detail)


def _driving_s(account: Account, start_s: float, end_s: float) -> float:
    trace = account.trace
    if trace is None or trace.stopped is None or trace.turning is None:
        busy_s = sum(spell.overlap_s(start_s, end_s) for spell in account.recoveries or ())
        return end_s - start_s - busy_s
    steps = slice(trace.index(start_s), trace.index(end_s))
    idle = trace.stopped[steps] + trace.turning[steps] + account.recovering[steps]
    return float(np.maximum(0.0, 1 - idle) @ trace.steps_s[steps])


def blockages_of(account: Account) -> list[list[Spell]]:
    """The failures, in groups between which the robot hardly drove."""
    groups: list[list[Spell]] = []
    for failure in account.failures:
        if not groups or _driving_s(account, groups[-1][-1].start_s, failure.start_s) > _RETRY_S:
            groups.append([])
        groups[-1].append(failure)
    return groups


def blocked(
    account: Account, failures: list[Spell], budget: Budget | None, way: Way | None
) -> Event:
    """From the first failure until the robot drives again. It takes the standing in between."""
    start_s, end_s, lost_s = failures[0].start_s, failures[-1].start_s, None
    if budget:
        end_s = budget.drives_again_s(end_s, _BRAKING_S)
        lost_s = budget.take(budget.stopped_s, start_s, end_s)
    servers = {failure.name for failure in failures}
    detail = ", and ".join(text for server, text in _FAILED.items() if server in servers)
    obstacle = way.obstacle_ahead(start_s, end_s) if way else None
    return account.event(
        EventKind.BLOCKED, start_s, end_s, lost_s, detail + lidar_note(obstacle), obstacle
    )


def stops(account: Account, budget: Budget, blockages: list[list[Spell]]) -> Iterator[Event]:
    """Those that a failure came before are the blockage's."""
    trace = budget.trace
    times = _blocked_times(budget, blockages)
    edge_s = max(
        _EDGE_STOP_S, account.settings.run.stop_at_rest * (account.settings.run.rest_s + 1)
    )
    for first, end in _joined(trace, budget.stretches_of(budget.stopped_s), _CREEP_S):
        start_s, end_s = budget.times_of(budget.stopped_s, first, end)
        at_an_edge = start_s < 0.3 or end_s > account.duration_s - 0.3
        if budget.stopped_s[first:end].sum() < (edge_s if at_an_edge else _STOP_S):
            continue
        if not any(from_s <= start_s < until_s for from_s, until_s in times):
            lost_s = budget.take(budget.stopped_s, start_s, end_s)
            detail = _why_stopped(account, start_s, end_s) + _counted(account, start_s, end_s)
            yield account.event(EventKind.STOP, start_s, end_s, lost_s, detail)


def _blocked_times(budget: Budget, blockages: list[list[Spell]]) -> list[tuple[float, float]]:
    return [
        (failures[0].start_s - _STOP_S, budget.drives_again_s(failures[-1].start_s, _BRAKING_S))
        for failures in blockages
    ]


def brief_stops(account: Account, budget: Budget, blockages: list[list[Spell]]) -> Iterator[Event]:
    """Stop and go: a series of those that are too short to be events alone."""
    blocked_s = _blocked_times(budget, blockages)
    series: list[list[tuple[float, float]]] = []
    for first, end in budget.stretches_of(budget.stopped_s):
        start_s, end_s = budget.times_of(budget.stopped_s, first, end)
        inside = start_s > 0.3 and end_s < account.duration_s - 0.3
        if (
            inside
            and end_s - start_s >= _BRIEF_S
            and not any(a <= start_s < b for a, b in blocked_s)
        ):
            if not series or start_s - series[-1][-1][1] > _BRIEF_APART_S:
                series.append([])
            series[-1].append((start_s, end_s))
    for times in series:
        if len(times) >= _BRIEF_STOPS and sum(b - a for a, b in times) >= _BRIEF_LOST_S:
            lost_s = sum(budget.take(budget.stopped_s, *each) for each in times)
            longest = max(times, key=lambda each: each[1] - each[0])
            detail = f"{len(times)} brief stops; in the longest, {_why_stopped(account, *longest)}"
            yield account.event(EventKind.STOP, times[0][0], times[-1][1], lost_s, detail)


def _joined(trace: Trace, found: list[tuple[int, int]], gap_s: float) -> list[tuple[int, int]]:
    """A twitch does not end a stop or a turn."""
    edges_s, driven_m = trace.edges_s, trace.driven_m
    return joined(
        found, lambda a, b: edges_s[b] - edges_s[a] < gap_s and driven_m[b] - driven_m[a] < _CREEP_M
    )


def _why_stopped(account: Account, start_s: float, end_s: float) -> str:
    half_s = (end_s - start_s) / 2
    safety = [(spell.overlap_s(start_s, end_s), spell.name) for spell in account.safety_stops]
    if sum(seconds for seconds, _ in safety) >= half_s:
        return f"a safety stop of the collision monitor was on{max(safety)[1]}"
    if account.commands is None:
        return "the robot stood still; cmd_vel would tell whether it was told to"
    times_s, speed, turn = account.commands.T
    holds_s = min(_COMMAND_HOLDS_S, 0.6 * half_s)  # or the last one before a brief stop fills it
    until_s = np.minimum(np.append(times_s[1:], math.inf), times_s + holds_s)
    held_s = np.clip(until_s, start_s, end_s) - np.clip(times_s, start_s, end_s)
    if held_s[(speed >= STILL_M_S) | (np.abs(turn) >= STILL_RAD_S)].sum() >= half_s:
        return "motion was commanded, but the robot did not move: held or stuck"
    if held_s[speed > 1e-3].sum() >= half_s:
        return f"less than {STILL_M_S} m/s was commanded"
    zeros = held_s.sum() >= half_s
    return "nothing was commanded" + (" but zero velocity" if zeros else "")


def _counted(account: Account, start_s: float, end_s: float) -> str:
    """With no word from the behaviours, the navigator's count is the only sign of them."""
    times_s = account.counted[:, 0]
    count = np.count_nonzero((times_s > start_s - 0.5) & (times_s < end_s - 0.2))
    if account.recoveries is not None or not count:
        return ""
    return f"; Nav2 counted {count} {'recovery' if count == 1 else 'recoveries'} meanwhile"


def turns(account: Account, budget: Budget) -> Iterator[Event]:
    trace = budget.trace
    for first, end in _joined(trace, budget.stretches_of(budget.turning_s), _STOP_S):
        start_s, end_s = budget.times_of(budget.turning_s, first, end)
        turned_rad = float(trace.turn_rad_s[first:end] @ trace.steps_s[first:end])
        seconds = budget.turning_s[first:end].sum()
        if any(seconds >= least_s and turned_rad >= least_rad for least_s, least_rad in _TURNS):
            to_and_fro = abs(trace.yaw[end] - trace.yaw[first]) < turned_rad / 2
            detail = f"turned {turned_rad:.1f} rad ({math.degrees(turned_rad):.0f}°) on the spot"
            detail += ", to and fro" * bool(to_and_fro) + _counted(account, start_s, end_s)
            lost_s = budget.take(budget.turning_s, start_s, end_s)
            yield account.event(EventKind.TURN, start_s, end_s, lost_s, detail)
