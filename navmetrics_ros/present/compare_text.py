"""Comparisons, gates and plans as tables and lines."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from navmetrics_ros.analysis.compare.changes import Change, Verdict
from navmetrics_ros.analysis.compare.comparison import Comparison
from navmetrics_ros.analysis.compare.gates import GateResult, Result
from navmetrics_ros.analysis.compare.mismatches import some
from navmetrics_ros.analysis.compare.planning import RunsNeeded
from navmetrics_ros.analysis.run_table import RANKED
from navmetrics_ros.core.groups import GroupKey
from navmetrics_ros.core.metrics import METRICS, Metric, Unit, averaged
from navmetrics_ros.present.blocks import Block, Lines
from navmetrics_ros.present.estimate_tables import configurations_table, groups_table
from navmetrics_ros.present.formats import Per, cost_scope, figure, heading, shortened, shown
from navmetrics_ros.present.origins_text import origin_lines
from navmetrics_ros.present.series import NONE, Estimates, Marks, key_text, main_metrics
from navmetrics_ros.present.tables import Table

Comparisons = Mapping[GroupKey, Comparison]
_MARKED = (Verdict.BETTER, Verdict.WORSE, Verdict.INCOMPARABLE)
_GATE_WORDS = {Result.PASSED: "ok", Result.FAILED: "FAIL", Result.UNDECIDED: "UNDECIDED"}
_MOST_GROUPS = 40
_MOST_COLUMNS = 6
_MOST_WARNINGS = 20


class ChangeText:
    """How one metric's figures are written. Small sums of money are for 1,000 runs."""

    def __init__(self, metric: Metric, comparison: Comparison) -> None:
        self.metric, self.change = metric, comparison.measures[metric.name]
        is_money = metric.unit is Unit.MONEY
        self._per = Per.fitting(self.change.a, self.change.b) if is_money else Per(1)
        self.title = self._per.title(heading(metric, comparison.currency))

    def value(self, value: float | None, *, change: bool = False) -> str:
        return "-" if value is None else shown(self.metric, self._per.scaled(value), change=change)

    @property
    def difference(self) -> str:
        return self.value(self.change.difference, change=True)

    @property
    def interval(self) -> str:
        ends = (self.value(end, change=True) for end in (self.change.low, self.change.high))
        return "-" if self.change.low is None else " to ".join(ends)


def change_texts(
    comparison: Comparison, metrics: Sequence[Metric] | None = None
) -> list[ChangeText]:
    """Of these metrics; by default of the main ones, and of the others where they are known."""
    texts = [ChangeText(m, comparison) for m in metrics or averaged() if m in averaged()]
    return [t for t in texts if metrics or not t.metric.minor or t.change.difference is not None]


def scope_line(comparison: Comparison) -> list[str]:
    known = comparison.measures["cost_per_run"].difference is not None
    return [f"Cost covers {cost_scope(comparison.cost_lines)}."] * known


def two(
    comparison: Comparison, names: Sequence[str], metrics: Sequence[Metric] | None
) -> list[Block]:
    counts = comparison.scored_a, comparison.scored_b
    head = [
        f"{side}: {name}, scored runs: {count:,}"
        for side, name, count in zip("AB", names, counts, strict=True)
    ]
    texts = change_texts(comparison, metrics)
    rows = [
        [
            t.title,
            t.value(t.change.a),
            t.value(t.change.b),
            t.difference,
            t.interval,
            t.change.words,
        ]
        for t in texts
    ]
    titles = ["", "A", "B", "B − A", f"{100 * comparison.confidence:g}% interval", "B is"]
    return [
        Lines([*head, f"{comparison.method}."]),
        Table(titles, rows, (0, 5), scope_line(comparison)),
        Lines(origin_lines(comparison.origins), "Where the difference in time comes from:"),
        *_groups(comparison, metrics),
        Lines(list(_scenarios(texts)), "Scenarios that differ most:"),
        *_ranking(comparison),
        warning_lines({(): comparison}),
    ]


def many(
    names: Sequence[str],
    estimates: Estimates,
    comparisons: Comparisons,
    metrics: Sequence[Metric] | None,
) -> list[Block]:
    first = key_text(next(iter(estimates)))
    methods = defaultdict(list)
    for key, comparison in comparisons.items():
        methods[comparison.method].append(key_text(key))
    how = [
        f"{method}: {some(keys, 8)}." if len(methods) > 1 else f"{method}."
        for method, keys in methods.items()
    ]
    marked = f"Each is set against {first}, and marked where it is shown to differ."
    origins = [
        Lines(origin_lines(c.origins), f"Where the time of {key_text(key)} differs from {first}'s:")
        for key, c in comparisons.items()
    ]
    return [
        Lines([marked, *how]),
        side_by_side(names, estimates, marks(comparisons), metrics),
        *[block for block in origins if block.lines][:_MOST_COLUMNS],
        warning_lines(comparisons),
    ]


def side_by_side(
    names: Sequence[str], estimates: Estimates, marks: Marks, metrics: Sequence[Metric] | None
) -> Table:
    """A few configurations get a column each, and more a row."""
    table = configurations_table if len(estimates) <= _MOST_COLUMNS else groups_table
    return table(names, estimates, marks, metrics=metrics)


def marks(comparisons: Comparisons) -> Marks:
    return {
        (key, name): str(change.verdict.value)
        for key, comparison in comparisons.items()
        for name, change in comparison.measures.items()
        if change.verdict in _MARKED
    }


def warnings_of(comparisons: Comparisons) -> Iterator[str]:
    """Each once, with the configurations that it is about unless that is all of them."""
    about = defaultdict(list)
    for key, comparison in comparisons.items():
        for warning in comparison.warnings:
            about[warning].append(key_text(key))
    for warning, keys in about.items():
        yield (warning if len(keys) == len(comparisons) else f"with {some(keys)} as B, {warning}")


def warning_lines(comparisons: Comparisons) -> Lines:
    lines = [f"Warning: {warning}" for warning in warnings_of(comparisons)]
    more = f"And {len(lines) - _MOST_WARNINGS:,} more warnings; --json lists them."
    return Lines(lines[:_MOST_WARNINGS] + [more] * (len(lines) > _MOST_WARNINGS))


def gate_lines(
    results: Sequence[GateResult], *, allow_undecided: bool, prose: bool = False
) -> Lines:
    """In a terminal their results line up."""
    width = max([4, *(len(_GATE_WORDS[r.result]) for r in results)])
    lines = [
        f"{r.result.value.upper()} ({r.title}): {r.reason}"
        if prose
        else f"{_GATE_WORDS[r.result]:{width}}  {r.title}: {r.reason}"
        for r in results
    ]
    if any(result.result is Result.UNDECIDED for result in results):
        lines.append(
            "Undecided gates pass here, by --allow-undecided."
            if allow_undecided
            else "An undecided gate exits with 1, unless you add --allow-undecided."
        )
    return Lines(lines, "Gates" * prose)


def _group_cell(text: ChangeText, change: Change) -> str:
    mark = f" {change.verdict.value}" * (change.verdict in _MARKED)
    return text.value(change.difference, change=True) + mark


def _groups(comparison: Comparison, metrics: Sequence[Metric] | None) -> Iterator[Block]:
    """Of very many, those that differ."""
    groups = comparison.groups
    differing = [k for k, g in groups.items() if any(c.is_shown for c in g.measures.values())]
    keys = list(groups) if len(groups) <= _MOST_GROUPS else differing[:_MOST_GROUPS]
    note = (
        f"B is better or worse in {len(differing):,} of {len(groups):,} groups, which share the "
        "chance of a false alarm." + " --json lists them all." * (len(keys) < len(groups))
    )
    texts = [
        text
        for text in change_texts(comparison, metrics or main_metrics())
        if text.change.difference is not None and not text.metric.diagnostic
    ]
    rows = [
        [
            *(value or NONE for value in key),
            *(f"{groups[key].scored_a:,}", f"{groups[key].scored_b:,}"),
            *(_group_cell(text, groups[key].measures[text.metric.name]) for text in texts),
        ]
        for key in keys
    ]
    head = [*comparison.within, "Runs, A", "B", *(text.title for text in texts)]
    named = len(comparison.within)
    if rows:
        left = [*range(named), *range(named + 2, len(head))]
        yield Table(head, rows, left, [f"The figures are B − A. {note}"])
    elif groups:
        yield Lines([note])


def _scenarios(texts: Sequence[ChangeText]) -> Iterator[str]:
    for text in texts:
        if text.metric.gated and (pairs := text.change.most_different[:3]):
            each = (
                f"{shortened(p.scenario, 40)} ({text.value(p.a)} → {text.value(p.b)})"
                for p in pairs
            )
            yield f"{text.title}: {', '.join(each)}"


def _ranking(comparison: Comparison) -> Iterator[Table]:
    sim = "B" if comparison.real_side == "A" else "A"
    head = [f"Does {sim} predict {comparison.real_side}?", "labels", "SRCC", "interval", "MMRV"]
    rows = []
    for metric in map(METRICS.__getitem__, RANKED):
        r = comparison.srcc[metric.name]
        rows.append(
            [
                metric.title,
                str(len(comparison.scores[metric.name])),
                f"{r.value:.3f}" if r else "undefined",
                f"{r.low:.2f} to {r.high:.2f}" if r else "-",
                figure(comparison.mmrv[metric.name]),
            ]
        )
    if any(comparison.scores.values()):
        yield Table(head, rows)


def plans(found: Sequence[RunsNeeded]) -> list[Block]:
    def runs(alone: int | None, paired: int | None) -> str:
        return "-" if alone is None else f"{alone:,}" + f" ({paired or 0:,})" * bool(paired)

    rows = [
        [
            heading(metric := METRICS[plan.metric], ""),
            "-" if plan.a is None else shown(metric, plan.a),
            shown(metric, plan.difference),
            runs(plan.runs, plan.runs_paired),
            runs(plan.runs_for_gate, plan.runs_paired_for_gate),
        ]
        for plan in found
    ]
    legend = ["So many runs show that difference four times in five."]
    if any(plan.runs_paired for plan in found):
        legend.append("In brackets: if both sides drive the same scenarios, each as often.")
    elif any(plan.a is not None for plan in found):
        legend.append("The same scenarios on both sides can take fewer; repeats in A would tell.")
    notes = dict.fromkeys(f"Note: {note}" for plan in found for note in plan.notes)
    head = ["", "A", "B worse by", "Runs a side", "For --fail-if worse"]
    return [Table(head, rows, legend=legend), Lines(list(notes))]
