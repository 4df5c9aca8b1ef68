"""What each exclusion took out of a period, and what the results would be without it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from navmetrics_ros.core.cost.lines import STRANDED
from navmetrics_ros.core.exclusions import Exclusion
from navmetrics_ros.core.jobs import job_key, settle_jobs
from navmetrics_ros.core.metrics import Aggregate, Metric
from navmetrics_ros.core.run import Run
from navmetrics_ros.core.scoring import with_exclusion
from navmetrics_ros.core.spans import Span, merged, overlap, without
from navmetrics_ros.core.tally import Tally
from navmetrics_ros.core.terms import terms_of
from navmetrics_ros.sla.excused import belongs
from navmetrics_ros.sla.period.evidence import PeriodEvidence
from navmetrics_ros.sla.period.parts import GroupPart
from navmetrics_ros.sla.service_figures import OBSERVED, UNOBSERVED, UP, UTILISATION
from navmetrics_ros.sla.windows import figure_of
from navmetrics_ros.store.history import History, RunFilter

ELSEWHERE = "excluded while the robot worked elsewhere"


@dataclass(frozen=True)
class ExclusionEffect:
    """Of one span, or with none of the runs that were excluded for one reason.

    A run or a moment that several spans cover belongs to the oldest of them.
    """

    span: Exclusion | None
    reason: str
    runs: Sequence[Run]
    rescues: int
    # Service hours, added up over the robots, and those of them in which a robot was down.
    excluded_s: float
    down_s: float
    # By name, the figures of all robots together, had these runs and hours counted.
    if_counted: Mapping[str, float | None]


def effects_of(
    part: GroupPart,
    where: RunFilter,
    runs: Sequence[Run],
    evidence: PeriodEvidence,
    metrics: Sequence[Metric],
) -> list[ExclusionEffect]:
    """`runs` are the group's excluded ones. Its tally must hold the service hours."""
    taken: dict[Exclusion | str, list[Run]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.started_at, run.id)):
        spans = (span for span, _ in evidence.exclusions if span.covers(run))
        taken[next(spans, run.excluded or "")].append(run)

    def effect(span: Exclusion | None, reason: str, own: list[Run], time: Tally) -> ExclusionEffect:
        counted = _if_counted(part.tally, own, where, evidence)
        counted.merge(time)
        settled = all(job_key(run) in evidence.legs for run in own if run.job)
        return ExclusionEffect(
            span=span,
            reason=reason,
            runs=own,
            rescues=sum(run.outcome in STRANDED for run in own),
            excluded_s=time.total(OBSERVED) + time.total(UNOBSERVED),
            down_s=round(time.total(OBSERVED) - time.total(UP), 6),
            if_counted={m.name: figure_of(m, counted) for m in metrics if _follows(m, settled)},
        )

    effects = []
    earlier: dict[str, list[Span]] = defaultdict(list)
    for span, excused in evidence.exclusions:
        time, hours = Tally(), span.seconds
        names = sorted(excused.keys() & part.robots.keys())
        for name in names:
            new = without([hours], earlier[name])
            time.add(part.robots[name].whole_time.within(new).terms())
            earlier[name] = merged([*earlier[name], hours])
        own = taken.pop(span, [])
        if not (own or (overlap(part.spans, [hours]) and (names or not span.conditions))):
            continue
        # A robot that also works elsewhere brings that place's spans, which are not for these eyes.
        here = (excused[name] is None or belongs(name, excused[name], where) for name in names)
        ours = own or not names or any(here)
        shown = (
            _within(span, where, part) if ours else replace(span, conditions=(), reason=ELSEWHERE)
        )
        effects.append(effect(shown, shown.reason, own, time))
    return effects + [effect(None, str(reason), own, Tally()) for reason, own in taken.items()]


def _follows(metric: Metric, settled: bool) -> bool:
    """Whether sums tell it. A percentile and the utilisation need each run, and some need jobs."""
    of_jobs = metric.name in ("sla_compliance", "profit_per_run")
    return (
        metric.aggregate is not Aggregate.P95
        and metric is not UTILISATION
        and (settled or not of_jobs)
    )


def _if_counted(
    tally: Tally, runs: Sequence[Run], where: RunFilter, evidence: PeriodEvidence
) -> Tally:
    """The tally with these runs. The verdict of a job may then move from another of its runs."""
    ids, jobs = {run.id for run in runs}, {job for run in runs if (job := job_key(run))}
    legs = [leg for job in jobs for leg in evidence.legs.get(job, ()) if leg.id not in ids]
    inside = {leg.id for leg in History(filter(lambda r: r.started_at, legs), where).runs()} | ids
    found = Tally(tally.sums)
    for leg in legs:
        if leg.id in inside and not leg.excluded:
            found.add(terms_of(leg).items(), sign=-1)
    for run in settle_jobs([*legs, *(with_exclusion(run, None) for run in runs)]):
        if run.id in inside and not run.excluded:
            found.add(terms_of(run).items())
    return found


def _within(span: Exclusion, where: RunFilter, part: GroupPart) -> Exclusion:
    """The span, naming no robot or value that the filter leaves out."""
    if not (where.conditions or where.labels):
        return span
    conditions = []
    for condition in span.conditions:
        values = [v for v in condition.values if condition.name != "robot" or v in part.robots]
        for asked in where.conditions:
            if asked.name == condition.name:
                values = list(filter(asked.admits, values))
        conditions += [replace(condition, values=tuple(values))] * bool(values)
    return replace(span, conditions=tuple(conditions))
