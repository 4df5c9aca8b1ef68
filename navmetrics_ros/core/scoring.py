"""Scores and bills from a run's measurements, under the settings of then or of now."""

import json
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from navmetrics_ros.core import ratios
from navmetrics_ros.core.cost.bill import bill, energy_cost, wear_cost
from navmetrics_ros.core.cost.lines import Consumption, running_costs
from navmetrics_ros.core.run import Bill, Impact, Kind, Outcome, Run, Source
from navmetrics_ros.core.settings import Settings
from navmetrics_ros.core.time_split import time_figures
from navmetrics_ros.core.warnings import Warn, as_fields, paired

_DERIVED = {
    kind.code for kind in (Warn.LENGTH_FROM_PLAN, Warn.NO_LENGTH, Warn.NO_MASS, Warn.PATH_TOO_SHORT)
}
_LENGTH_WITHDRAWN = {k.code for k in (Warn.LOCALISER_JUMPED, Warn.MAP_REPLACED, Warn.SEVERAL_LEGS)}
_DEFAULTS = Settings()


@lru_cache(maxsize=256)
def _cached_settings(values: str) -> Settings:
    return _DEFAULTS.updated(json.loads(values))


def settings_with(values: Mapping[str, Any]) -> Settings:
    """The defaults with `values`. `settings_with(run.settings)` is what a run was scored under."""
    return _cached_settings(json.dumps(values)) if values else _DEFAULTS


def score(run: Run, overrides: Mapping[str, Any] | None = None) -> Run:
    """The run with every derived field worked out, under its own settings and `overrides`.

    A later release scored by rules that this one may lack, so only `overrides` change its scores.
    """
    if run.later and run.deadline_s is not None and not overrides:
        return run
    chosen = {**run.settings, **(overrides or {})}
    rules = settings_with(chosen)
    source, optimal_m = _optimal(run, rules)
    impacts = tuple(_with_momentum(impact, rules.robot.mass_kg) for impact in run.impacts)
    impulse, impulse_source = _impulse(run, impacts)
    outcome = _outcome(run, impacts, rules)
    arrived = outcome is Outcome.ARRIVED
    scored = not run.excluded and _is_scored(outcome, rules)
    deadline_s = deadline(optimal_m, rules)
    unsettled = run.later and run.job  # a verdict would pass for its own release's on the job
    energy_wh, power_w = _energy(run)

    spl = soft = efficiency = None
    too_short = _too_short(run, source, optimal_m, rules)
    if optimal_m is not None and run.path_length_m is not None and not too_short:
        spl = ratios.path_ratio(optimal_m, run.path_length_m)
        if run.remaining_m is not None and run.ending is not Outcome.INTERRUPTED:
            soft = ratios.soft_spl(optimal_m, run.path_length_m, run.remaining_m)
            efficiency = ratios.efficiency(optimal_m, run.path_length_m, run.remaining_m)
    # An excluded run keeps what only another tool's row can tell, for when it counts again.
    only_told = bool(run.excluded) and run.ending is None and run.arrived
    told_spl = run.spl if only_told and spl is None else None
    told_late = only_told and not run.job and run.duration_s is None and run.on_time is False
    on_time = False if told_late else None
    if scored and not unsettled:
        on_time = arrived and _in_time(run, deadline_s)
    if run.ending is None:  # another tool's figures stand where they cannot be worked out
        spl = run.spl if spl is None else spl
        soft = run.soft_spl if soft is None else soft
        efficiency = run.efficiency if efficiency is None else efficiency

    warnings = [w for w in paired(run.warnings, run.warning_codes) if w.code not in _DERIVED]
    if source == Source.PLAN:
        warnings.append(Warn.LENGTH_FROM_PLAN())
    explained = not _LENGTH_WITHDRAWN.isdisjoint(run.warning_codes)
    if optimal_m is None and arrived and run.ending is not None and not explained:
        warnings.append(Warn.NO_LENGTH())
    if too_short:
        warnings.append(Warn.PATH_TOO_SHORT(run.path_length_m, optimal_m))
    if impulse is None and impacts and rules.robot.mass_kg is None:
        warnings.append(Warn.NO_MASS())
    return replace(
        run,
        outcome=outcome,
        scored=scored,
        deadline_s=deadline_s,
        on_time=on_time,
        optimal_length_m=optimal_m,
        optimal_source=source,
        spl=(spl if arrived else 0.0) if scored else told_spl,
        soft_spl=soft,
        efficiency=efficiency,
        **time_figures(run, None if too_short else optimal_m, arrived if scored else None, rules),
        impacts=impacts,
        impulse_n_s=impulse,
        impulse_source=impulse_source,
        energy_wh=energy_wh,
        mean_power_w=power_w,
        cost=_bill(run, energy_wh, impulse, outcome, rules),
        settings=rules.scoring(),
        **as_fields(warnings),
    )


def with_exclusion(run: Run, reason: str | None) -> Run:
    """The run left out of every score for this reason, or with none counted again."""
    ours = score(replace(run, excluded=reason, later={}))
    if not run.later:
        return ours
    cost = run.cost.earning(ours.cost.revenue or 0.0)
    on_time = None if run.job else ours.on_time
    return replace(
        run, excluded=reason, scored=ours.scored, spl=ours.spl, on_time=on_time, cost=cost
    )


def deadline(optimal_m: float | None, rules: Settings) -> float:
    """The SLA deadline. One that scales is the timeout where the length is unknown."""
    base, per_m = rules.run.deadline_s, rules.run.deadline_s_per_m
    if per_m and optimal_m is not None:
        return (base or 0.0) + per_m * optimal_m
    return rules.run.timeout_s if base is None or per_m else base


def _in_time(run: Run, deadline_s: float) -> bool:
    if run.duration_s is None:  # another tool's arrival is on time unless its row says otherwise
        return not (run.ending is None and run.arrived and run.on_time is False)
    return run.duration_s <= deadline_s


def _optimal(run: Run, rules: Settings) -> tuple[str | None, float | None]:
    chosen = run.optimal_length_m is not None and "reference.sources" not in rules.given
    if run.ending is None and (chosen or not run.lengths_m):  # the other tool's choice stands
        return run.optimal_source, run.optimal_length_m
    sources = rules.reference.sources
    if run.kind is Kind.THROUGH_POSES and not run.via:
        sources = (Source.PLAN.value,)  # the others would measure a route that nobody asked for
    for source in (Source.CONTEXT.value, *sources):
        if source in run.lengths_m:
            return source, run.lengths_m[source]
    return None, None


def _too_short(run: Run, source: str | None, optimal_m: float | None, rules: Settings) -> bool:
    """An arrival that beats the optimal length by far proves one of the two lengths wrong."""
    if run.ending is not Outcome.ARRIVED or optimal_m is None or run.path_length_m is None:
        return False
    left_m = run.goal_distance_m if run.remaining_m is None else run.remaining_m
    covered_m = run.path_length_m + (rules.run.success_radius_m if left_m is None else left_m)
    if (run.goal_distance_m or 0.0) > rules.run.success_radius_m:
        return False
    # A navigator's plan may go the long way round something that has since moved.
    least_m = 0.6 * optimal_m if source == Source.PLAN else optimal_m
    return ratios.is_too_short(covered_m, least_m, len(run.via))


def _with_momentum(impact: Impact, mass_kg: float | None) -> Impact:
    if impact.source == "force" or mass_kg is None or impact.speed_m_s is None:
        return impact
    return replace(impact, impulse_n_s=mass_kg * impact.speed_m_s, source="momentum")


def _impulse(run: Run, impacts: tuple[Impact, ...]) -> tuple[float | None, str | None]:
    if not impacts or len(impacts) != run.collisions:
        unhurt = run.impulse_n_s is None and run.collisions == 0
        return (0.0 if unhurt else run.impulse_n_s), run.impulse_source
    if any(impact.impulse_n_s is None for impact in impacts):
        return None, None
    source = "force" if all(impact.source == "force" for impact in impacts) else "momentum"
    return sum(impact.impulse_n_s or 0.0 for impact in impacts), source


def _energy(run: Run) -> tuple[float | None, float | None]:
    """Energy and mean power, either from the other."""
    energy_wh, power_w = run.energy_wh, run.mean_power_w
    if energy_wh is None and power_w is not None and run.duration_s is not None:
        energy_wh = power_w * run.duration_s / 3600
    if power_w is None and energy_wh is not None and run.duration_s:
        power_w = energy_wh * 3600 / run.duration_s
    return energy_wh, power_w


def _outcome(run: Run, impacts: tuple[Impact, ...], rules: Settings) -> Outcome:
    ending = run.ending or run.outcome

    def applies(key: str) -> bool:
        # Another tool had rules of its own: ours overrule it only where someone asks for that.
        return run.ending is not None or key in rules.given

    if ending is Outcome.NO_GOAL or ending is Outcome.COLLISION:
        return ending
    if run.collisions and rules.run.collision_fails and applies("run.collision_fails"):
        impulses = [impact.impulse_n_s for impact in impacts] or [run.impulse_n_s]
        if any(i is None or i >= rules.run.collision_min_impulse_n_s for i in impulses):
            return Outcome.COLLISION
    if (run.duration_s or 0.0) > rules.run.timeout_s and applies("run.timeout_s"):
        return Outcome.TIMEOUT
    if ending is Outcome.ARRIVED and (run.goal_distance_m or 0.0) > rules.run.success_radius_m:
        return Outcome.MISSED if applies("run.success_radius_m") else ending
    return ending


def _is_scored(outcome: Outcome, rules: Settings) -> bool:
    if outcome is Outcome.CANCELED:
        return rules.run.score_canceled
    if outcome is Outcome.PREEMPTED:
        return rules.run.score_preempted
    return outcome not in (Outcome.INTERRUPTED, Outcome.NO_GOAL)


def _bill(
    run: Run, energy_wh: float | None, impulse: float | None, outcome: Outcome, rules: Settings
) -> Bill:
    given, prices = run.cost if run.ending is None else Bill(), rules.cost
    lines = {
        "energy": given.energy if energy_wh is None else energy_cost(energy_wh, prices),
        "maintenance": given.maintenance if impulse is None else wear_cost(impulse, prices),
        **running_costs(Consumption.of(run.duration_s, energy_wh, outcome), prices),
    }
    return bill(lines, prices.fee if outcome is Outcome.ARRIVED and not run.excluded else 0.0)
