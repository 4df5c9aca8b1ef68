"""The fields of a run that tell where its time went."""

from dataclasses import replace
from typing import Any

import numpy as np

from navmetrics_ros.core.causes import delays, driving, hazards
from navmetrics_ros.core.causes.account import Account, overlaps
from navmetrics_ros.core.causes.budget import Budget
from navmetrics_ros.core.causes.timeline import timeline_of
from navmetrics_ros.core.causes.way import Way, detours_with_no_path, optimal_path_of
from navmetrics_ros.core.run import Event, EventKind, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.core.warnings import Warn, as_fields, paired

MAX_EVENTS = 200


def explained(account: Account) -> Run:
    """The account's record with these fields. Scoring it then completes the split."""
    trace, budget = account.trace, None
    if trace and trace.stopped is not None and trace.turning is not None:
        budget = Budget(account, trace, trace.stopped, trace.turning)
    fields = _split(account, budget) | _smoothness(account, budget)
    lost, jumps = list(hazards.mislocalised(account)), hazards.jumps_of(account)
    clearance = hazards.clearance_of(account, mislocalised=bool(lost))
    events = [*_losses(account, budget, lost), *lost, *hazards.collisions(account)]
    events += hazards.localisation_jumps(account, jumps or [])
    events += hazards.near_misses(account, clearance)
    if least := clearance and clearance.least():
        fields |= {"min_clearance_m": round(least[0], 3), "clearance_source": least[1]}
    if jumps is not None:
        fields["localisation_jump_m"] = round(max((j.size_m for j in jumps), default=0.0), 3)
    if len(account.fits):
        fields["scan_fit"] = round(float(account.fits[:, 1].mean()), 3)
    if trace:
        fields["timeline"] = timeline_of(trace, clearance, events)
    fields["events"] = _kept(events) if events or budget else None
    return _with_warnings(replace(account.record, **fields), account, lost, len(events))


def _split(account: Account, budget: Budget | None) -> dict[str, Any]:
    trace, spells = account.trace, account.recoveries
    recovery_s = length_m = None
    if spells is not None:
        ends_s = np.maximum.accumulate([0.0, *(spell.end_s for spell in spells)])
        starts_s = np.maximum(ends_s[:-1], [spell.start_s for spell in spells])
        recovery_s = float(np.maximum(0.0, ends_s[1:] - starts_s).sum())
        if trace and account.record.path_length_m is not None:
            length_m = round(float(np.diff(trace.driven_m) @ account.recovering), 3)
    split = {"recovery": recovery_s, "stopped": None, "turning": None}
    if budget:
        split["stopped"] = float(budget.stopped_s.sum())
        split["turning"] = float(budget.turning_s.sum()) if account.has_heading else None
    cruise_m_s = account.cruise_m_s
    return {"time_split_s": split, "recovery_length_m": length_m, "cruise_speed_m_s": cruise_m_s}


def _smoothness(account: Account, budget: Budget | None) -> dict[str, Any]:
    if budget is None:
        return {}
    trace = budget.trace
    turned_rad = round(max(0.0, float(trace.turn_rad_s @ trace.steps_s)), 3)
    jerk = float(trace.jerk_m_s3 @ trace.steps_s) / max(account.duration_s, 1e-9)
    return {
        "heading_change_rad": turned_rad if account.has_heading else None,
        "jerk_m_s3": round(jerk, 4) if jerk < 1e6 else None,
    }


def _losses(account: Account, budget: Budget | None, lost: list[Event]) -> list[Event]:
    """In the order in which they take their seconds."""
    trace, record, way = account.trace, account.record, None
    detours: list[Event] = []
    if trace and record.path_length_m is not None and not Warn.PATH_TOO_SHORT.is_on(record):
        if trace.placed and len(set(optimal := optimal_path_of(record))) > 1:
            way = Way(account, trace, optimal)
        found = way.detours(budget) if way else detours_with_no_path(account, trace)
        # The shortest way of a robot that is elsewhere tells nothing.
        detours += [e for e in found if not overlaps(lost, e.start_s, e.start_s + e.duration_s)]
    blockages = delays.blockages_of(account)
    events = [*detours, *delays.recoveries(account, blockages)]
    if budget:
        events += delays.stops(account, budget, blockages)
        events += delays.turns(account, budget)
        events += delays.brief_stops(account, budget, blockages)
        events += driving.slowness(account, budget)
        events += driving.weaves(account, budget, detours)
    return events + [delays.blocked(account, failures, budget, way) for failures in blockages]


def _kept(events: list[Event]) -> tuple[Event, ...]:
    """In order of time. Of too many, the first of each kind and then the costliest are kept."""
    events = sorted(events, key=lambda event: (event.start_s, event.kind))
    if len(events) > MAX_EVENTS:
        firsts = [e for kind in EventKind for e in [e for e in events if e.kind == kind][:10]]
        ranked = sorted(events, key=lambda event: (event not in firsts, -(event.lost_s or 0.0)))
        events = sorted(ranked[:MAX_EVENTS], key=lambda event: (event.start_s, event.kind))
    return tuple(events)


def _with_warnings(run: Run, account: Account, lost: list[Event], events: int) -> Run:
    warnings = paired(run.warnings, run.warning_codes)
    if account.unplaced_lidar:
        warnings.append(Warn.LIDAR_UNPLACED(account.unplaced_lidar[:100]))
    if events > MAX_EVENTS:
        warnings.append(Warn.EVENTS_LEFT_OUT(events - MAX_EVENTS, events))
    to_the_end = lost and lost[-1].start_s + lost[-1].duration_s > (run.duration_s or 0.0) - 0.02
    if to_the_end and not Warn.LOCALISER_JUMPED.is_on(run):
        warnings.append(Warn.MISLOCALISED())
        # A miss by the localiser's own account stays one.
        near = (run.goal_distance_m or 0.0) <= settings_with(run.settings).run.success_radius_m
        run = replace(run, remaining_m=None, goal_distance_m=None if near else run.goal_distance_m)
    return replace(run, **as_fields(warnings))
