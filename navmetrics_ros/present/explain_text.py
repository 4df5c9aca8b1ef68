"""Explanations in words: of one run, and of many."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from navmetrics_ros.analysis.explain.findings import Finding, findings_of, unknowns_of
from navmetrics_ros.analysis.explain.losses import RESCUE, Pricing, Total
from navmetrics_ros.analysis.explain.overview import Overview, first_of_each
from navmetrics_ros.analysis.explain.places import TroublePlace, Venue
from navmetrics_ros.core.cost.bill import known_total
from navmetrics_ros.core.cost.lines import (
    TIME_LINES,
    is_unpriced,
    known_lines_of,
    line_words,
    unknown_words,
)
from navmetrics_ros.core.metrics import TIME_PARTS, seconds_in
from navmetrics_ros.core.run import Event, EventKind, Point, Run
from navmetrics_ros.core.scoring import settings_with
from navmetrics_ros.present.formats import (
    SET_PRICES,
    Per,
    cost_scope,
    counted,
    figure,
    listed,
    money,
    printable,
    sentence,
    short_id,
)
from navmetrics_ros.present.tables import Table, as_text
from navmetrics_ros.present.text import split_text

_MOST_FINDINGS = 12
_MOST_DETAILS = 3
_MOST_VENUES = 10
_PLACES_A_VENUE = 15, 5  # that lost time, and that lost none
_DETAIL_WIDTH = 80
# After "Lost 3.0 s", and alone.
_WORDS: dict[str, tuple[str, str]] = {
    EventKind.STOP: ("standing still", "A stop"),
    EventKind.RECOVERY: ("in recoveries", "Recoveries"),
    EventKind.BLOCKED: ("blocked", "Blocked"),
    EventKind.DETOUR: ("on a detour", "A detour"),
    EventKind.SLOW: ("driving slowly", "Slow"),
    EventKind.TURN: ("turning on the spot", "A turn on the spot"),
    EventKind.WEAVE: ("weaving", "Weaving"),
    EventKind.NEAR_MISS: ("in a near miss", "A near miss"),
    EventKind.LOCALISATION_JUMP: ("to a localisation jump", "A localisation jump"),
    EventKind.MISLOCALISED: ("while mislocalised", "Mislocalised"),
    EventKind.COLLISION: ("in a collision", "A collision"),
    RESCUE: ("in a rescue", "A rescue"),
}
_NEXT_STEP = "Add a run's id to see what happened in it, and what would tell more."
_SOURCES = {"scan": "the lidar", "lidar": "the lidar", "map": "the map"}


def point_text(point: Point) -> str:
    x, y = (round(axis, 1) + 0.0 for axis in point)
    return f"({x:.1f}, {y:.1f})"


def run_lines(run: Run) -> list[str]:
    """A run in a few sentences. They hold users' text as it is."""
    return [text for text, _ in run_sentences(run, findings_of(run))]


def run_sentences(run: Run, findings: Sequence[Finding]) -> list[tuple[str, Finding | None]]:
    """Each with the finding that it tells of, if it tells of one."""
    rest = ["No events: nothing stood out."] * (run.events == ())
    rest += [*_split(run), *_motion(run), *_cost(run, findings)]
    rest += [text for _, text in unknowns_of(run)]
    return [(_duration(run), None), *_findings(findings), *((text, None) for text in rest)]


def run_text(run: Run) -> str:
    started = f"{run.started_at:%Y-%m-%d %H:%M:%S} UTC" if run.started_at else None
    about = [run.robot, run.scenario, started]
    named = f" ({', '.join(filter(None, about))})" * any(about)
    excluded = f", excluded: {run.excluded}" * bool(run.excluded)
    head = f"Run {short_id(run.id)}{named}: {run.outcome}{excluded}"
    notes = [f"Note: {warning}" for warning in run.warnings]
    return "\n".join(map(printable, [head, *run_lines(run), *notes]))


def _duration(run: Run) -> str:
    if run.duration_s is None:
        return "Its duration is unknown."
    if (ideal_s := seconds_in("ideal", run)) is None:
        return f"{run.duration_s:.1f} s."
    partly = "" if run.arrived else " for the progress that it made"
    return f"{run.duration_s:.1f} s, against an ideal {ideal_s:.1f}{partly}."


def _findings(findings: Sequence[Finding]) -> Iterator[tuple[str, Finding | None]]:
    """In the order of time. Of very many, collisions and those that lost most."""
    ranked = sorted(findings, key=lambda f: (f.kind != EventKind.COLLISION, -(f.total.lost_s or 0)))
    for finding in sorted(ranked[:_MOST_FINDINGS], key=lambda f: f.start_s):
        yield _finding(finding), finding
    if rest := ranked[_MOST_FINDINGS:]:
        events = counted(sum(finding.total.events for finding in rest), "more event")
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in rest))[:200]
        lost_s = sum(finding.total.lost_s or 0.0 for finding in rest)
        yield f"{events} ({kinds}) lost {lost_s:.1f} s; explain --json lists them.", None


def _lost_s(finding: Finding, kind: str) -> float:
    return sum(loss.event.lost_s or 0.0 for loss in finding.of_kind(kind))


def _finding(finding: Finding) -> str:
    kind, own = finding.kind, finding.of_kind(finding.kind)
    losing, alone = _WORDS.get(kind, (f"to {kind}", f"An event of the kind {kind}"))
    lost_s = _lost_s(finding, kind)
    text = f"Lost {lost_s:.1f} s {losing}" if lost_s >= 0.05 else alone
    details = finding.details
    text += _where(own[0].event, details)
    more = ["..."] * (len(details) > _MOST_DETAILS)
    text += f": {'; '.join(details[:_MOST_DETAILS] + more)}" * bool(details)
    asides = [f"{finding.start_s:.1f} s in" if finding.has_start else "at an unknown time"]
    if finding.behaviours:
        asides.append(", ".join(finding.behaviours[:10]))
    elif len(own) > 1:
        asides.append(f"{len(own)} times")
    if kind == EventKind.RECOVERY and (blocked_s := _lost_s(finding, EventKind.BLOCKED)) >= 0.05:
        asides.append(f"{blocked_s:.1f} s more lost while blocked")
    return f"{text} ({'; '.join(asides)})."


def _where(event: Event, details: Sequence[str]) -> str:
    if event.kind != EventKind.DETOUR:
        return f" at {point_text(event.position)}" if event.position else ""
    text = f" from {point_text(event.position)}" if event.position else ""
    if event.obstacle and not any("lidar" in detail for detail in details):
        text += f" round something at {point_text(event.obstacle)}"
    return text


def _split(run: Run) -> Iterator[str]:
    seconds = {part: seconds_in(part, run) or 0.0 for part in TIME_PARTS}
    if parts := [f"{part} {s:.1f}" for part, s in seconds.items() if s >= 0.05]:
        speed = run.cruise_speed_m_s and f", at a cruise speed of {run.cruise_speed_m_s:.2f} m/s"
        yield f"Its seconds{speed or ''}: {', '.join(parts)}."


def _motion(run: Run) -> Iterator[str]:
    if run.min_clearance_m is not None:
        source = _SOURCES.get(run.clearance_source or "", run.clearance_source)
        yield f"Its least clearance was {run.min_clearance_m:.2f} m" + (
            f", by {source}." if source else "."
        )


def _cost(run: Run, findings: Sequence[Finding]) -> Iterator[str]:
    if known_total(run.cost) is None:
        yield "Its cost is unknown" + (
            f": {unknown_words(run.cost.missing)}." if run.cost.missing else "."
        )
        return
    currency, lost = settings_with(run.settings).cost.currency, Total()
    for finding in findings:
        for loss in finding.losses:
            lost.add(loss)
    per, pricing = Per.fitting(run.cost.total), Pricing.of(run)
    text = f"It cost {per.money(run.cost.total)} {currency}"
    text += f" per {per.runs:,} such runs" * (per.runs > 1)
    if run.cost.missing:
        text += f" ({' and '.join(run.cost.missing)} unknown)"
    if lost.cost:
        text += f", {'at least ' * lost.incomplete}{per.money(lost.cost)} of it in these events"
    yield f"{text}. That covers {cost_scope(known_lines_of(run.cost))}."
    yield from map(sentence, pricing.doubts)


def overview_text(overview: Overview) -> str:
    if not overview.runs:
        return "\n".join(["No runs to explain.", *overview_notes(overview)])
    split_runs = overview.time_split_runs
    blocks = [
        split_text(f"Time of {counted(split_runs)}", overview.time_split_s) if split_runs else "",
        _kinds(overview),
        *_venues(overview),
        _worst_runs(overview),
        "\n".join([*overview_notes(overview), _NEXT_STEP]),
    ]
    return "\n\n".join(filter(None, blocks))


def _cells(total: Total) -> list[str]:
    return [f"{total.runs:,}", figure(total.lost_s, ",.1f"), money(total.cost, total.incomplete)]


def _kinds(overview: Overview) -> str:
    if not overview.kinds:
        known = overview.runs_with_events_known
        return f"No events in {counted(known)}: nothing stood out." if known else ""
    head = ["Trouble", "Events", "Runs", "Lost, s", f"Cost, {overview.currency}"]
    rows = [[kind, f"{total.events:,}", *_cells(total)] for kind, total in overview.kinds.items()]
    return as_text(Table(head, rows))


def _venue_title(venue: Venue) -> str:
    if venue.map_id:
        return f"Places on the map {venue.map_id}"
    whose = f" of {venue.robot}" * bool(venue.robot) + f", label {venue.label}" * bool(venue.label)
    return f"Places with no map, in the frame {venue.frame or 'unknown'}{whose}"


def _venues(overview: Overview) -> Iterator[str]:
    """The venue with the worst place comes first."""
    venues: dict[Venue, list[TroublePlace]] = defaultdict(list)
    for place in overview.places:
        venues[place.venue].append(place)
    hidden = len(overview.places) + overview.places_left_out
    for venue, places in list(venues.items())[:_MOST_VENUES]:
        first = list(first_of_each(places, *_PLACES_A_VENUE))
        hidden -= len(first)
        head = ["At", "Trouble", "Worst run", "Runs", "Lost, s", f"Cost, {overview.currency}"]
        rows = [
            [
                point_text(place.position),
                place.kind,
                short_id(place.run_ids[0]),
                *_cells(place.total),
            ]
            for place in first
        ]
        details = ["In that run", *(_cut(printable(place.detail)) for place in first)]
        lines = zip(as_text(Table(head, rows, range(3))).splitlines(), details, strict=True)
        title = printable(f"{_venue_title(venue)}, worst first:")
        yield "\n".join([title, *("  ".join(line).rstrip() for line in lines)])
    if hidden:
        yield f"And {counted(hidden, 'more place')}; --json lists more."


def _cut(text: str) -> str:
    return text if len(text) <= _DETAIL_WIDTH else text[: _DETAIL_WIDTH - 1] + "…"


def _worst_runs(overview: Overview) -> str:
    rows = [[short_id(r.id), r.outcome, r.kind, f"{r.lost_s:,.1f}"] for r in overview.worst_runs]
    head = ["Worst runs", "Outcome", "Mostly", "Lost, s"]
    return as_text(Table(head, rows, range(3))) if rows else ""


def _pricing_notes(pricings: Collection[Pricing], star: str) -> Iterator[str]:
    lines = {name for pricing in pricings for name in pricing.lines}
    known = {name for pricing in pricings for name in pricing.lines if name not in pricing.missing}
    timed = [line_words(name) for name in TIME_LINES if name in known]
    parts = [f"the {listed(timed)} of the lost seconds"] if timed else []
    parts += ["the wear of collisions"] * ("maintenance" in known) + ["rescues"] * (RESCUE in known)
    parts[-1] = "and " * (len(parts) > 1) + parts[-1]
    yield f"Cost is {', '.join(parts)}.{star}"
    if is_unpriced(lines):
        yield f"So it covers {cost_scope(known)}; {SET_PRICES}."
    elif len({pricing.lines for pricing in pricings}) > 1:
        yield "Note: only some of the runs have these prices; --set prices them all"
    doubts = sorted({doubt for pricing in pricings for doubt in pricing.doubts})
    yield from (f"Note: {doubt}" for doubt in doubts)


def overview_notes(overview: Overview) -> Iterator[str]:
    """What its costs cover, and what it lacks."""
    totals = overview.kinds.values()
    if any(total.cost is not None for total in totals):
        star = " A star marks a sum with an unknown part." * any(
            total.incomplete and total.cost is not None for total in totals
        )
        yield from _pricing_notes({p for total in totals for p in total.pricings}, star)
    yield from (f"Note: {printable(warning)}" for warning in overview.warnings)
